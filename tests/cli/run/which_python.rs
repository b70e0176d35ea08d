//! Which Python `run` checks for its command, and what its one line says.

use crate::support::*;

#[test]
fn the_commands_own_python_is_checked() {
    let mut machine = Machine::healthy().with_python();
    machine.cpu_torch();
    let python = machine.text("env/bin/python");
    machine.set("PATH", machine.text("bin"));
    assert_eq!(machine.run(&["run", "--", "/bin/true"]).code, 0);
    assert_eq!(machine.run(&["run", "--", &python, "train.py"]).code, 125);
    for start in [
        format!("#!{python} -u"),
        format!("#!/usr/bin/env -S {python}"),
        format!("#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\""),
    ] {
        machine.script("bin/torchrun", "");
        machine.write("bin/torchrun", &start);
        assert_eq!(machine.run(&["run", "--", "torchrun"]).code, 125, "{start}");
    }
}

#[test]
fn wrappers_are_looked_through() {
    let mut machine = with_cpu_torch(Machine::healthy());
    machine.set("PATH", machine.text("bin"));
    for wrapper in ["env", "nice", "tini", "timeout", "bash"] {
        machine.script(&format!("bin/{wrapper}"), "");
    }
    let path = format!("PATH={}", machine.text("env/bin"));
    for command in [
        &["env", "A=1", "env/bin/python"][..],
        &["env", &path, "python"],
        &["tini", "--", "nice", "-n", "5", "timeout", "9h", "env/bin/python"],
        &["env", "CUDA_VISIBLE_DEVICES=0", "PYTHONPATH=.", "env/bin/python"],
        &["bash", "-c", "exec env/bin/python train.py"],
        &["bash", "-ec", "cd env && bin/python train.py 2>&1 | tee log"],
    ] {
        let run = machine.run(&[&["run", "--"], command].concat());
        assert!(run.code == 125 && run.stderr.contains("fail[cpu-only-build]"), "{command:?}");
    }
}

#[test]
fn the_commands_variables_are_checked_and_left_for_it_to_set() {
    let machine = Machine::healthy();
    machine.script("bin/env", "echo ${CUDA_VISIBLE_DEVICES-unset}");
    let run = |mask| machine.run(&["run", "--", "env", mask, "/bin/true"]);
    assert_eq!(run("CUDA_VISIBLE_DEVICES=7").code, 125);
    assert_eq!(run("CUDA_VISIBLE_DEVICES=0").stdout, "unset\n");
}

#[test]
fn uv_run_uses_the_projects_environment() {
    let machine = with_torch();
    machine.real_environment(".venv");
    machine.script("bin/uv", "");
    let run = machine.run(&["run", "--", "uv", "run", "train.py"]);
    assert!(
        run.stderr.contains(&format!("Python {}", machine.text(".venv/bin/python"))),
        "{run:?}"
    );
}

#[test]
fn the_python_on_path_cannot_fail_a_command_that_is_not_python() {
    let machine = with_cpu_torch(Machine::healthy());
    let run = machine.run(&["run", "--", "/bin/true"]);
    assert!(run.code == 0 && run.stderr.starts_with("warn[cpu-only-build]"), "{run:?}");
    assert_eq!(machine.run(&["run", "--for", "torch", "--", "/bin/true"]).code, 125);
    assert_eq!(machine.run(&["run", "--python", "env", "--", "/bin/true"]).code, 125);
}

#[test]
fn the_line_names_the_python_and_its_frameworks() {
    let machine = with_torch_and_triton();
    let python = machine.text("env/bin/python");
    assert_eq!(
        machine.run(&["run", "--", "python"]).stderr,
        format!(
            "cuda-preflight: Ready for torch 2.3.1+cu121 and triton 2.3.1. (NVIDIA GeForce RTX 4090, \
             driver 535.129.03; checked the Python {python}; not checked: host)\n"
        )
    );
}

#[test]
fn the_line_says_what_was_only_assumed() {
    let run = Machine::bare().set("CUDA_PREFLIGHT_ASSUME", "gpu=H100").run(&["run", "/bin/true"]);
    assert!(
        run.stderr.contains("The GPU should work, but no GPU software was found. (H100 (assumed)"),
        "{run:?}"
    );
    let run = Machine::healthy().run(&["run", "--skip", "jit", "/bin/true"]);
    assert!(run.stderr.contains("RTX 4090 (not tested)"), "{run:?}");
    let run = Machine::healthy().run(&["run", "--for", "torch==2.99.0", "/bin/true"]);
    assert!(run.stderr.ends_with("checked no Python; not checked: host and torch)\n"), "{run:?}");
}
