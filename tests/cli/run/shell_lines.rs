//! `run` in front of shell lines and scripts: it stops only what it is sure of.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Two RTX 4090s, and a model `big` that fits only on both.
fn with_big_model() -> Machine {
    let mut machine = Machine::with(driver535().gpus(2, rtx4090()));
    machine.model(
        "big",
        changed(llama(), serde_json::json!({"max_position_embeddings": 8192})),
        30 * GIB,
    );
    machine.script("bin/vllm", "echo started");
    machine.link("bin/cp", "/bin/cp");
    machine.link("bin/env", "/usr/bin/env");
    machine.link("bin/bash", "/bin/bash");
    machine.set("TP", "2").set("EXTRA_ARGS", "--port 80 -tp 2");
    machine
}

/// A B200, and a torch with no code for it.
fn with_unusable_torch() -> Machine {
    let machine = Machine::with(driver580().gpu(b200())).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    machine.link("bin/bash", "/bin/bash");
    machine
}

fn shell(machine: &Machine, line: &str) -> Run {
    machine.run(&["run", "--", "/bin/sh", "-c", line, "sh", "-tp", "2"])
}

fn script(machine: &Machine, text: &str) -> Run {
    let path = machine.write("start.sh", text);
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    machine.run(&["run", "--", &path])
}

#[track_caller]
fn expect_ready(run: Run) {
    assert!(
        run.stdout.ends_with("started\n")
            && run.stderr.starts_with("cuda-preflight: The GPU works"),
        "{run:?}"
    );
}

#[track_caller]
fn expect_doubt(run: Run, code: &str, reason: &str) {
    let said = Vec::from_iter(run.stderr.split_whitespace()).join(" ");
    assert!(
        run.code != 125 && said.contains(&format!("warn[{code}]")) && said.contains(reason),
        "{run:?}"
    );
    assert!(
        said.contains("cuda-preflight: ") && !said.contains("Ready") && !said.contains(" fits."),
        "{run:?}"
    );
}

#[test]
fn words_are_read_as_the_shell_reads_them() {
    let machine = with_big_model();
    for line in [
        "vllm serve big \\\n  -tp 2",
        "vllm serve big -tp $TP",
        "vllm serve big -tp \"${UNSET:-2}\"",
        "vllm serve big $EXTRA_ARGS",
        "exec vllm serve big \"$@\"",
        "vllm serve big --chat-template 'a | b; c' -tp 2",
    ] {
        expect_ready(shell(&machine, line));
    }
    for line in
        ["vllm serve big \\\n  --port 80", "TP=1; vllm serve big -tp $TP", "vllm serve big # -tp 2"]
    {
        assert_eq!(shell(&machine, line).code, 125, "{line}");
    }
    expect_doubt(
        shell(&machine, "vllm serve big -tp $(echo 2)"),
        "model-too-large",
        "value of -tp",
    );
}

#[test]
fn the_folder_is_the_one_that_the_job_gets() {
    let machine = with_big_model();
    machine.model("sub/big", llama(), GIB).model("other/m", llama(), 30 * GIB);
    expect_ready(shell(&machine, "cd sub && vllm serve big"));
    let options =
        ["run", "--output", "report.json", "--", "/bin/sh", "-c", "cd other; vllm serve m"];
    assert_eq!(machine.run(&options).code, 125);
    assert!(machine.path("report.json").is_file());
}

#[test]
fn an_earlier_step_may_bring_the_model() {
    let machine = with_big_model();
    machine.model("store", llama(), 1 << 20).model("m", llama(), 1 << 20);
    machine.resize("m/model.safetensors", 500);
    assert_eq!(shell(&machine, "vllm serve m").code, 125);
    expect_doubt(
        shell(&machine, "cp -r store/. m/ && vllm serve m"),
        "model-incomplete",
        "first runs cp",
    );
}

#[test]
fn a_variable_counts_only_where_the_job_gets_it() {
    let mut machine = with_big_model();
    let serve = "vllm serve big -tp 2";
    for first in [
        "CUDA_VISIBLE_DEVICES= true && ",
        "CUDA_VISIBLE_DEVICES= cp /dev/null empty && ",
        "[ -n \"$CPU\" ] && export CUDA_VISIBLE_DEVICES=; ",
        "if [ -n \"$CPU\" ]; then export CUDA_VISIBLE_DEVICES=; fi; ",
        "CUDA_VISIBLE_DEVICES=; ",
        "(export CUDA_VISIBLE_DEVICES=); ",
    ] {
        expect_ready(shell(&machine, &format!("{first}{serve}")));
    }
    assert_eq!(shell(&machine, &format!("export CUDA_VISIBLE_DEVICES=; {serve}")).code, 125);

    machine.set("CUDA_VISIBLE_DEVICES", "").set("CUDA_PREFLIGHT_MIN_VRAM", "8GiB");
    for first in ["unset CUDA_VISIBLE_DEVICES; ", "env -u CUDA_VISIBLE_DEVICES "] {
        expect_ready(shell(&machine, &format!("{first}{serve}")));
    }
    // No other program can change the shell's variables.
    assert_eq!(shell(&machine, &format!("cp /dev/null empty; {serve}")).code, 125);
    let on_condition = format!("[ -d big ] && unset CUDA_VISIBLE_DEVICES; {serve}");
    expect_doubt(shell(&machine, &on_condition), "gpu-hidden", "only on a condition");
}

#[test]
fn a_plain_script_is_as_good_as_its_last_command() {
    let machine = with_unusable_torch();
    machine.write("settings.sh", "export EPOCHS=3\n");
    for text in [
        "#!/bin/sh\nexec python train.py\n",
        "#!/bin/bash -e\n# caf\u{e9}\necho \"on $(hostname)\"\nnvidia-smi || true\npython train.py \"$@\"\necho done",
        "#!/usr/bin/env bash\nset -euo pipefail\n. ./settings.sh\ncd env\nmkdir -p out\nbin/python -u train.py --epochs $EPOCHS",
    ] {
        let run = script(&machine, text);
        assert!(
            run.code == 125 && run.stderr.contains("fail[no-kernels-for-gpu]"),
            "{text}: {run:?}"
        );
    }
    assert_eq!(machine.run(&["run", "--", "bash", "start.sh"]).code, 125);
}

#[test]
fn a_script_that_may_change_the_environment_starts_and_is_not_called_ready() {
    let machine = with_unusable_torch();
    for (first, reason) in [
        ("pip install -U torch", "first runs pip"),
        (". env/bin/activate", "the script activate"),
        ("eval \"$(conda shell.bash hook)\"", "the shell's eval"),
        ("if [ -d new ]; then PATH=new:$PATH; fi", "an if or a case"),
        ("./start.sh again", "too many steps"),
        ("echo 'unclosed", "could not be read"),
    ] {
        let text = format!("#!/bin/sh\n[ -z \"$1\" ] || exit 1\n{first}\nexec python train.py\n");
        expect_doubt(script(&machine, &text), "no-kernels-for-gpu", reason);
    }
    let login = machine.run(&["run", "--", "bash", "-lc", &machine.text("env/bin/python")]);
    expect_doubt(login, "no-kernels-for-gpu", "reads a profile");
}

#[test]
fn a_fault_of_the_machine_or_an_unmet_option_stops_any_script() {
    let line = "eval true; echo started";
    assert_eq!(shell(&Machine::bare(), line).code, 125);
    let mut machine = with_big_model();
    assert_eq!(shell(machine.set("CUDA_PREFLIGHT_MIN_VRAM", "40GiB"), line).code, 125);
    assert_eq!(
        shell(machine.set("CUDA_PREFLIGHT_MIN_VRAM", "").set("CUDA_PREFLIGHT_GPUS", "4"), line)
            .code,
        125
    );
}

#[test]
fn a_script_that_may_choose_its_gpu_needs_only_one_that_works() {
    let mut machine = Machine::with(driver535().gpu(rtx4090().prohibited()).gpu(rtx4090()));
    assert_eq!(shell(&machine, "/bin/true").code, 125);
    expect_doubt(shell(&machine, "eval true; /bin/true"), "gpu-busy", "eval");
    for choice in ["--device=cuda:1", "--gpu-ids", "--gpu_index", "--cuda"] {
        expect_doubt(machine.run(&["run", "/bin/test", choice, "1"]), "gpu-busy", "other GPUs");
    }
    assert_eq!(shell(machine.set("CUDA_PREFLIGHT_GPUS", "2"), "eval true; /bin/true").code, 125);
}

#[test]
fn an_installer_is_not_judged_by_what_it_will_replace() {
    let mut machine = with_unusable_torch();
    machine.script("env/bin/pip", "");
    machine.write("env/bin/pip", format!("#!{}", machine.text("env/bin/python")));
    machine.script("bin/conda", "");
    machine.script("bin/uv", "");
    machine
        .set("CUDA_PREFLIGHT_STRICT", "1")
        .set("CUDA_PREFLIGHT_PYTHON", "env")
        .set("CUDA_PREFLIGHT_FOR", "torch");
    for line in [
        "pip uninstall torch",
        "uv pip install torch",
        "conda install pytorch",
        "python -m poetry add torch",
        "python -m conda env update -f environment.yml",
    ] {
        let words = Vec::from_iter(["run", "--"].into_iter().chain(line.split(' ')));
        expect_doubt(machine.run(&words), "no-kernels-for-gpu", "installs software");
    }
    let planned = ["run", "--for", "torch==2.2.0", "--", "pip", "install", "torch==2.2.0"];
    assert_eq!(machine.run(&planned).code, 125);

    let without_driver = Machine::bare();
    without_driver.script("bin/apt-get", "");
    expect_doubt(
        without_driver.run(&["run", "apt-get", "install", "nvidia-driver"]),
        "no-gpu",
        "installs software",
    );
}

#[test]
fn an_earlier_step_may_bring_the_driver_or_its_libraries() {
    let machine = Machine::bare();
    machine.script("bin/apt-get", "");
    let check = |facts: &[(&str, serde_json::Value)], line: &str| {
        let mut snapshot = machine.snapshot();
        facts.iter().for_each(|(name, value)| snapshot["driver"][name] = value.clone());
        let file = machine.write("machine.json", snapshot.to_string());
        machine.run(&["run", "--from", &file, "--", "/bin/sh", "-c", line])
    };
    let card = [("cards", card(0x2684, None))];
    assert_eq!(check(&card, "eval true; train").code, 125);
    expect_doubt(
        check(&card, "apt-get install -y driver && train"),
        "driver-missing",
        "first runs apt-get",
    );
    let module = [card[0].clone(), ("kernel_module", module("535.129.03"))];
    assert_eq!(check(&module, "train").code, 125);
    expect_doubt(check(&module, "ldconfig; train"), "driver-missing", "first runs ldconfig");
}

#[test]
fn a_helper_after_the_job_does_not_take_its_place() {
    let machine = with_big_model();
    for line in [
        "vllm serve big 2>&1 | sed s/a/b/",
        "vllm serve big & python ui.py",
        "vllm serve big && notify",
    ] {
        assert_eq!(shell(&machine, line).code, 125, "{line}");
    }
    expect_doubt(
        shell(&machine, "vllm serve big || fallback"),
        "model-too-large",
        "on a condition",
    );
    let on_cpu = shell(&machine, "train; CUDA_VISIBLE_DEVICES= report");
    assert!(on_cpu.stderr.starts_with("cuda-preflight: The GPU works"), "{on_cpu:?}");
    let hidden = shell(&machine, "if true; then vllm serve big; fi");
    assert!(hidden.stderr.ends_with("could not follow all of the command)\n"), "{hidden:?}");
}

#[test]
fn an_option_that_cannot_change_the_python_leaves_it_certain() {
    let machine = with_unusable_torch();
    machine.script("env/bin/accelerate", "");
    machine.write("env/bin/accelerate", format!("#!{}", machine.text("env/bin/python")));
    for line in [
        "accelerate launch --config_file a.yaml train.py",
        "python -uB train.py",
        "python -um train",
    ] {
        assert_eq!(shell(&machine, line).code, 125, "{line}");
    }
    for (line, option) in
        [("accelerate launch --no_python a.sh", "--no_python"), ("python -I train.py", "-I")]
    {
        expect_doubt(shell(&machine, line), "no-kernels-for-gpu", option);
    }
}

#[test]
fn a_script_past_the_limits_is_not_followed() {
    let machine = with_unusable_torch();
    let long = format!("#!/bin/sh\n{}exec python train.py\n", "# a comment\n".repeat(6000));
    expect_doubt(script(&machine, &long), "no-kernels-for-gpu", "a very long script");
    for (open, close) in [("{ ", "; }"), ("( ", " )"), ("$(", ")"), ("if ", "; then :; fi")] {
        for (depth, reason) in [(499, "not certain"), (4000, "a very long script")] {
            let deep = format!(
                "#!/bin/sh\neval exit\n{}:{}\npython\n",
                open.repeat(depth),
                close.repeat(depth)
            );
            expect_doubt(script(&machine, &deep), "no-kernels-for-gpu", reason);
        }
    }
}
