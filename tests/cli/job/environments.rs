//! Which Python a bare check takes, and that it runs nothing which it only found.

use std::fs;

use super::*;

const NO_KERNELS: &str = "fail no-kernels-for-gpu";

#[test]
fn each_kind_is_known_by_its_content_and_never_run() {
    type Make = fn(&Machine, &str) -> String;
    let kinds: [(&str, Make); 6] = [
        ("app/.venv", Machine::venv),
        ("app/backend/any name", Machine::venv),
        ("app/installer_files/env", Machine::conda_environment),
        ("app/.pixi/envs/cuda", Machine::conda_environment),
        ("app/python_embeded", Machine::embedded_python),
        ("app", Machine::venv),
    ];
    for (folder, make) in kinds {
        let machine = new_gpu();
        machine.torch("2.3.1+cu121", "12.1", TARGETS);
        machine.triton("2.3.1", "12.3.52", "89");
        let banner = "Cuda compilation tools, release 12.3, V12.3.52";
        machine.trap(&format!("{SITE}/triton/backends/nvidia/bin/ptxas"), banner);
        let made = make(&machine, folder);
        for arguments in [&[][..], &["."], &[&made]] {
            let run = check_in(&machine, "app", arguments).expect(&[NO_KERNELS]);
            assert_eq!(prefix(&run), made);
            assert_eq!(run.fact("/frameworks/1/ptxas/0/candidates/0/version/value"), "12.3.52");
            assert!(run.summary("project").contains(&made), "{run:?}");
            assert!(run.fix("no-kernels-for-gpu").contains(&made), "{run:?}");
        }
        check_in(&machine, "app", &["--deep"]).says(&["may be a stranger's", "--deep --python"]);
        for command in ["snapshot", "recommend"] {
            let run = Run::of(machine.command(&[command]).current_dir(machine.path("app")));
            assert!(run.stdout.contains(&made), "{run:?}");
        }
        assert!(!machine.path("was-run").exists(), "{folder}");
    }
}

#[test]
fn no_ptxas_that_a_folder_brings_is_run() {
    let machine = Machine::healthy().with_python();
    machine.tensorflow("2.18.0", "12.5", 9, WHEELS);
    machine.cuda_wheels([9, 3, 0], "12.9.86");
    machine.trap("app/cuda_sdk_lib/bin/ptxas", "Cuda compilation tools, release 12.5, V12.5.82");
    assert!(check_in(&machine, "app", &[]).summary("ptxas").contains("12.5.82"));

    // The packages themselves can name any folder.
    machine.trap(&format!("{SITE}/nvidia/cuda_nvcc/bin/ptxas"), "");
    machine.venv("app/.venv");
    fs::rename(machine.path("app/.venv/lib/python3.12/site-packages"), machine.path("elsewhere"))
        .unwrap();
    machine.write("app/.venv/lib/python3.12/site-packages/a.pth", machine.text("elsewhere"));
    fs::remove_dir_all(machine.path("app/cuda_sdk_lib")).unwrap();
    assert_eq!(software(&check_in(&machine, "app", &[])), ["tensorflow unknown"]);
    assert!(!machine.path("was-run").exists());
}

#[test]
fn it_is_found_from_a_folder_below_the_root_but_not_beyond_a_repository() {
    let machine = new_gpu();
    let venv = machine.venv_with_torch("app/.venv");
    machine.write("app/pyproject.toml", "");
    machine.write("app/docs/requirements.txt", "sphinx");
    for folder in ["app/src/models", "app/docs"] {
        assert_eq!(prefix(&check_in(&machine, folder, &[])), venv);
    }
    machine.write("app/vendor/other/.git", "");
    assert_eq!(prefix(&check_in(&machine, "app/vendor/other", &[])), machine.text("env"));
}

#[test]
fn the_users_own_choice_comes_first_and_the_other_is_named() {
    let mut machine = new_gpu();
    let venv = machine.venv_with_torch("app/.venv");
    let usual = machine.text("env");
    assert_eq!(prefix(&check_in(&machine, "app", &["--python", &usual]).expect(&[])), usual);
    assert_eq!(prefix(&check_in(&machine, "app", &["--skip", "project,host"])), usual);

    // It has no GPU software, so the job may well be in the other.
    machine.set("VIRTUAL_ENV", &usual);
    let run = check_in(&machine, "app", &[]).expect(&["warn not-checked"]);
    assert!(headline(&run).starts_with("Not sure") && prefix(&run) == usual);
    assert_eq!(run.fix("not-checked"), format!("cuda-preflight {venv}"));

    machine.env.remove("VIRTUAL_ENV");
    machine.torch("2.7.1+cu128", "12.8", "sm_100");
    let run = check_in(&machine, "app", &[]).expect(&[]).says(&[&venv]);
    assert!(run.findings().contains(&"note environment-left-out".into()) && prefix(&run) == usual);
    assert_eq!(prefix(&check_in(&machine, "app", &["."])), venv);
}

#[test]
fn condas_base_is_nobodys_choice() {
    let mut machine = new_gpu();
    let venv = machine.venv_with_torch("app/.venv");
    machine.write("env/condabin/conda", "");
    machine.set("CONDA_PREFIX", machine.text("env"));
    assert_eq!(prefix(&check_in(&machine, "app", &[])), venv);
}

#[test]
fn of_several_it_takes_dot_venv_or_the_only_one_with_gpu_software_or_asks() {
    let machine = new_gpu();
    machine.venv("app/docs-env");
    let first = machine.venv_with_torch("app/cu121");
    assert_eq!(prefix(&check_in(&machine, "app", &[]).says(&["docs-env"])), first);

    let second = machine.venv_with_torch("app/cu124");
    machine.write("app/requirements.txt", "torch");
    let run = check_in(&machine, "app", &[]).expect(&["warn not-checked"]).says(&[&first, &second]);
    assert!(headline(&run).starts_with("Not sure") && software(&run).is_empty(), "{run:?}");

    let venv = machine.venv_with_torch("app/.venv");
    let run = check_in(&machine, "app", &[]).expect(&[NO_KERNELS]).says(&[&first, &second]);
    assert_eq!(prefix(&run), venv);
}

#[test]
fn one_that_cannot_start_is_not_passed_over() {
    let machine = new_gpu();
    machine.venv_with_torch("app/.venv");
    let python = machine.path("app/.venv/bin/python");
    for (target, reason) in [("/gone/python3", "is gone"), ("python3.13", "now starts Python 3.13")]
    {
        machine.script("app/.venv/bin/python3.13", "");
        fs::remove_file(&python).unwrap();
        std::os::unix::fs::symlink(target, &python).unwrap();
        let run = check_in(&machine, "app", &[]).expect(&["warn not-checked"]).says(&[reason]);
        assert!(headline(&run).starts_with("Not sure"));
    }
}

#[test]
fn what_activation_may_bring_is_not_proved_missing() {
    let machine = Machine::healthy().with_python();
    machine.onnxruntime("sm_89", "cuda");
    machine.conda_environment("app/env");
    check_in(&machine, "app", &[]).expect(&["fail library-missing"]);
    machine.write("app/env/etc/conda/activate.d/cuda.sh", "export LD_LIBRARY_PATH=/somewhere");
    check_in(&machine, "app", &[]).expect(&["warn library-missing"]).says(&["Activate it"]);
}

#[test]
fn a_home_folder_and_a_wide_tree_are_not_searched_through() {
    let machine = new_gpu();
    machine.venv_with_torch("home/old project/.venv");
    machine.write("home/requirements.txt", "torch==2.1.0");
    machine.write("home/.git/HEAD", "");
    for folder in ["home", "home/notes"] {
        let run = check_in(&machine, folder, &[]).expect(&[]);
        assert_eq!(headline(&run), "The GPU works, but no GPU software was found.");
    }
    for number in 0..3000 {
        fs::create_dir_all(machine.path(&format!("data/{number}"))).unwrap();
    }
    let venv = machine.venv_with_torch("data/.venv");
    machine.link("data/0/loop", machine.path("data"));
    assert_eq!(prefix(&check_in(&machine, "data", &[])), venv);
}

#[test]
fn run_keeps_to_its_command() {
    let machine = new_gpu();
    machine.venv_with_torch(".venv");
    machine.write("requirements.txt", "torch==2.1.0");
    let run = machine.run(&["run", "--", "python"]);
    assert!(run.code == 0 && !run.stderr.contains("torch"), "{run:?}");
}

#[test]
fn the_environment_that_only_runs_this_program_does_not_count() {
    for (folder, mark, other) in [
        ("cache/uv/archive-v0/x", "cache/uv/CACHEDIR.TAG", "rich"),
        ("tools/x", "tools/x/uv-receipt.toml", "rich"),
        ("pipx/x", "pipx/x/pipx_metadata.json", "rich"),
        ("any/x", "unrelated", "cuda_preflight"),
    ] {
        let mut machine = new_gpu();
        machine.distribution(other, "0.1.0", "");
        machine.venv(folder);
        machine.write(mark, "");
        machine.torch("2.3.1+cu121", "12.1", TARGETS);
        let program = machine.text(&format!("{folder}/bin/cuda-preflight"));
        assert!(
            std::process::Command::new("cp").args([BINARY, &program]).status().unwrap().success()
        );
        machine.prepend("PATH", &format!("{folder}/bin"));
        fs::create_dir(machine.path("work")).unwrap();
        let mut command = machine.command_for(&program);
        let run =
            Run::of(command.arg("--json").current_dir(machine.path("work"))).expect(&[NO_KERNELS]);
        // `python` is the tool's only while the tool runs.
        assert!(run.fix("no-kernels-for-gpu").starts_with("python -m pip"), "{run:?}");
    }
}

#[test]
fn under_uvx_run_checks_and_starts_the_python_that_was_first_before() {
    let tools = "cache/archive-v0/x";
    for (beside_us, activated, started) in [
        ("cuda_preflight", None, "env"),
        ("rich", None, tools),
        ("cuda_preflight", Some(tools), tools),
    ] {
        let mut machine = new_gpu();
        if let Some(prefix) = activated {
            machine.set("VIRTUAL_ENV", machine.text(prefix));
        }
        machine.distribution(beside_us, "0.1.0", "");
        machine.venv("cache/archive-v0/x");
        machine.write("cache/CACHEDIR.TAG", "");
        machine.torch("2.3.1+cu121", "12.1", TARGETS);
        let program = machine.text("cache/archive-v0/x/bin/cuda-preflight");
        machine.command_for("/bin/cp").args([BINARY, &program]).status().unwrap();
        machine.prepend("PATH", "cache/archive-v0/x/bin");
        let run = |words: &[&str]| Run::of(machine.command_for(&program).args(words));
        let found = run(&["run", "--warn-only", "--", "/bin/sh", "-c", "command -v python"]);
        assert_eq!(found.stdout.trim(), machine.text(&format!("{started}/bin/python")));
        if started == "env" {
            assert_eq!(run(&["run", "--", "python", "-c", "import torch"]).code, 125);
        }
    }
}

#[test]
fn a_framework_whose_folder_is_gone_is_not_overlooked() {
    let machine = with_torch();
    fs::remove_dir_all(machine.path(&format!("{SITE}/torch"))).unwrap();
    let run = machine.check(&[]).expect(&["warn environment-unreadable"]);
    assert_eq!(software(&run), ["torch unknown"]);
}

#[test]
fn another_projects_environment_is_not_the_jobs() {
    let machine = new_gpu();
    machine.write("all/.git/HEAD", "");
    machine.write("all/x/requirements.txt", "torch==2.8.0");
    machine.write("all/y/requirements.txt", "torch");
    machine.write("all/x/vendor/.git", "");
    machine.venv_with_torch("all/y/.venv");
    machine.venv_with_torch("all/x/vendor/.venv");
    assert_eq!(prefix(&check_in(&machine, "all/x", &["."]).expect(&[])), machine.text("env"));
}

#[test]
fn data_beside_the_environment_does_not_hide_it() {
    let machine = new_gpu();
    for number in 0..1500 {
        fs::create_dir_all(machine.path(&format!("app/data/{number}"))).unwrap();
        machine.write(&format!("app/{number}.jpg"), "");
    }
    let venv = machine.venv_with_torch("app/installer_files/env");
    assert_eq!(prefix(&check_in(&machine, "app", &[])), venv);
}

#[test]
fn a_named_folder_is_checked_whatever_is_skipped_and_is_never_run() {
    let machine = new_gpu();
    machine.venv_with_torch("download");
    machine.check(&["download", "--skip", "project,host"]).expect(&[NO_KERNELS]);
    machine.check(&["download", "--deep"]).says(&["--deep --python"]);
    assert!(!machine.path("was-run").exists());
}

#[test]
fn a_fix_for_pixi_first_gets_it_a_pip() {
    let machine = new_gpu();
    machine.cpu_torch();
    machine.conda_environment("app/.pixi/envs/default");
    machine.write("app/.pixi/envs/default/conda-meta/pixi", "");
    assert!(check_in(&machine, "app", &[]).fix("cpu-only-build").starts_with("pixi add pip\n"));
}
