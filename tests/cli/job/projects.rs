//! A project's files, and its CUDA sources.

use super::*;

const EXTENSION: &str = "from torch.utils.cpp_extension import CUDAExtension\nsetup(ext_modules=[CUDAExtension('a', ['a.cu'])])";

#[test]
fn files_that_were_only_found_warn_and_those_that_were_named_fail() {
    let machine = new_gpu();
    machine.write("app/requirements.txt", "torch==2.3.1\n");
    let run = check_in(&machine, "app/src", &[]).expect(&["warn no-kernels-for-gpu"]);
    assert!(run.summary("project").contains("because no GPU software is installed"));
    assert!(headline(&run).starts_with("The GPU works, but torch 2.3.1+cu121"), "{run:?}");
    run.says(&["only if you install this project", "torch==2.7.1+cu128"]);
    for arguments in [&["."][..], &["-r", "."], &["check", "requirements.txt"], &["src"]] {
        check_in(&machine, "app", arguments).expect(&["fail no-kernels-for-gpu"]);
    }
    let run = machine.run(&["recommend", "app"]);
    assert!(run.code == 0 && run.stdout.contains("torch==2.7.1+cu128"), "{run:?}");
}

#[test]
fn the_lock_comes_first_and_a_file_without_gpu_software_last() {
    let machine = new_gpu();
    let torch = |run: Run| run.json()["software"][0]["version"].take();
    machine.write("app/pyproject.toml", "[project]\nname = 'a'\ndependencies = ['rich']");
    machine.write("app/environment.yml", "dependencies:\n- pip:\n  - torch==2.7.1");
    assert_eq!(torch(check_in(&machine, "app", &[])), "2.7.1+cu126");
    machine.write("app/requirements.txt", "torch==2.8.0");
    assert_eq!(torch(check_in(&machine, "app", &[])), "2.8.0+cu128");
    let lock = "version = 1\nrequires-python = '>=3.10'\n\
        [[package]]\nname = 'a'\nsource = { virtual = '.' }\ndependencies = [{ name = 'torch' }]\n\
        [[package]]\nname = 'torch'\nversion = '2.9.0'\nsource = { registry = 'https://pypi.org/simple' }";
    machine.write("app/uv.lock", lock);
    assert_eq!(torch(check_in(&machine, "app", &[])), "2.9.0+cu128");
}

#[test]
fn a_project_with_nothing_for_the_gpu_does_not_trouble_a_bare_check() {
    let machine = new_gpu();
    machine.write("app/requirements.txt", "flask\ngit+https://example.org/a.git\n");
    machine.write("app/notes/sample.cu", "");
    machine.write("app/tests/test_a.py", "import torch");
    assert!(check_in(&machine, "app", &[]).findings().is_empty());
}

#[test]
fn what_is_installed_counts_and_the_rest_is_planned() {
    let machine = Machine::healthy().with_python();
    machine.jax("0.6.2", "0.6.2");
    machine.cuda_wheels([9, 10, 2], "12.9.86");
    machine.venv("app/.venv");
    machine.write("app/requirements.txt", "cupy-cuda13x\n");
    let run = check_in(&machine, "app", &["."]);
    assert_eq!(software(&run), ["cupy fails", "jax works"]);
    assert_eq!(software(&check_in(&machine, "app", &[])), ["jax works"]);

    // The job runs with what is there, whatever Python and release the file would choose.
    machine.write("app/requirements.txt", "");
    let file = "[project]\nname = 'a'\nrequires-python = '<3.10'\ndependencies = ['jax==0.4.1']";
    machine.write("app/pyproject.toml", file);
    let run = check_in(&machine, "app", &["."]).expect(&[]).says(&["asks for jax==0.4.1"]);
    assert_eq!(headline(&run), "Ready for jax 0.6.2.");
}

#[test]
fn the_systems_framework_does_not_stand_in_for_the_projects() {
    let machine = new_gpu();
    machine.torch("2.7.1+cu128", "12.8", "sm_100");
    machine.write("app/requirements.txt", "torch==2.3.1\n");
    machine.check(&["app"]).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn without_a_usual_file_it_is_not_sure_and_gives_the_next_command() {
    for (file, text, next) in [
        ("train.py", "import os\nimport torch.nn as nn", "recommend torch"),
        ("setup.py", "setup(install_requires=['torch>=2.5.1'])", "recommend 'torch>=2.5.1'"),
        ("requirements/cuda.txt", "torch", "-r requirements/cuda.txt"),
        ("requirements-gpu.txt", "vllm", "-r requirements-gpu.txt"),
    ] {
        let machine = new_gpu();
        machine.write("app/.git/HEAD", "");
        machine.write(&format!("app/{file}"), text);
        for arguments in [&[][..], &["."]] {
            let run = check_in(&machine, "app", arguments).expect(&["warn not-checked"]);
            assert!(headline(&run).starts_with("Not sure: "), "{run:?}");
            let command = run.fix("not-checked");
            assert!(command.ends_with(next), "{command}");
            let typed = format!("cd app; {}", command.replace("cuda-preflight", BINARY));
            let after = Run::of(machine.command_for("/bin/sh").args(["-c", &typed]));
            assert!(
                after.stdout.contains("torch") && !after.stdout.contains("Not sure"),
                "{after:?}"
            );
        }
    }
    let machine = new_gpu();
    machine.write("app/Pipfile", "[packages]\ntorch = '*'");
    check_in(&machine, "app", &[]).expect(&["warn not-checked"]).says(&["pipenv requirements"]);
    check_in(&machine, "empty", &["."]).expect(&["warn not-checked"]).says(&["No GPU job"]);
}

#[test]
fn cuda_sources_need_nvcc_and_fail_only_if_the_build_has_no_way_around() {
    for (file, text, alarm) in [
        ("setup.py", EXTENSION, "fail nvcc-missing"),
        ("CMakeLists.txt", "project(a LANGUAGES CXX CUDA)", "fail nvcc-missing"),
        ("Makefile", "gpu: a.cu\n\tnvcc a.cu", "warn nvcc-missing"),
    ] {
        let machine = with_torch();
        machine.write("app/src/a.cu", "");
        machine.write(&format!("app/{file}"), text);
        let run = machine.check(&["app"]).expect(&[alarm]).says(&["src/a.cu"]);
        assert_eq!(software(&run), ["torch works", "app fails"]);
        machine.check(&["app", "--build"]).expect(&["fail nvcc-missing"]);

        let mut machine = with_nvcc(machine, "12.1.105");
        machine.gcc("bin", "", 12);
        machine.set("CUDA_HOME", machine.text("cuda"));
        assert_eq!(software(&machine.check(&["app"]).expect(&[])), ["torch works", "app works"]);
    }
}

#[test]
fn only_an_extension_needs_the_nvcc_of_torch() {
    let machine = with_nvcc(with_torch(), "11.8.89");
    machine.gcc("bin", "", 12);
    machine.write("c/a.cu", "");
    machine.write("c/Makefile", "nvcc a.cu");
    assert!(machine.check(&["c"]).expect(&[]).findings().iter().all(|one| one.starts_with("note")));
    machine.write("extension/setup.py", EXTENSION);
    machine.check(&["extension"]).expect(&["fail nvcc-mismatch"]);
}

#[test]
fn source_code_among_the_requirements_is_read_or_not_checked() {
    let machine = Machine::healthy().with_python();
    machine.write("ext/setup.py", EXTENSION);
    machine.write("plain/pyproject.toml", "[project]\nname = 'plain'\ndependencies = []");
    machine.place("empty/none");
    let check = |line: &str| {
        machine.write("r.txt", format!("torch==2.5.1\n{line}\n"));
        machine.check(&["-r", "r.txt"])
    };
    for line in ["./ext", "-e ext", "ext @ file:ext"] {
        assert!(
            software(&check(line).expect(&["fail nvcc-missing"])).contains(&"ext fails".into())
        );
    }
    for (line, name) in [
        (
            "git+https://example.org/NVlabs/tiny-cuda-nn/#subdirectory=bindings/torch",
            "tiny-cuda-nn",
        ),
        ("pytorch3d @ git+https://example.org/pytorch3d.git@stable", "pytorch3d"),
        ("./empty", "empty"),
    ] {
        let run = check(line).expect(&["warn not-checked"]).says(&["nvcc is not found"]);
        assert_eq!(headline(&run), format!("Not sure: {name} could not be checked."));
        assert!(software(&run).contains(&format!("{name} unknown")));
    }
    check("./plain").expect(&[]);
    machine.distribution("pytorch3d", "0.7.8", "");
    check("pytorch3d @ git+https://example.org/pytorch3d.git").expect(&[]);
}

#[test]
fn a_projects_paths_start_in_its_own_folder() {
    let machine = new_gpu();
    machine.write("app/requirements.txt", "-e .\ngit+https://example.org/a.git");
    machine.write("app/pyproject.toml", "[project]\nname = 'app'\ndependencies = ['torch<2.4']");
    machine.write("pyproject.toml", "[project]\nname = 'other'\ndependencies = ['torch==2.8.0']");
    let run = machine.check(&["app", "-r", "app/requirements.txt"]);
    let run = run.expect(&["fail no-kernels-for-gpu", "warn not-checked"]);
    assert_eq!(run.fix("not-checked"), "cd app\npython -m pip install -r requirements.txt");
}

#[test]
fn a_more_exact_file_is_never_passed_over_in_silence() {
    let machine = new_gpu();
    machine
        .write("app/pyproject.toml", "[project]\nname = 'a'\ndependencies = ['torch', 'gsplat']");
    let run = machine.check(&["app"]).expect(&[]);
    assert!(run.json()["basis"].as_str().unwrap().contains("1 other package can be checked only"));
    machine.write("app/uv.lock", "version = 1\nrequires-python = '>=3.10'\n[[package");
    machine.check(&["app"]).expect(&["warn not-checked"]).says(&["uv.lock"]);
    std::fs::remove_file(machine.path("app/uv.lock")).unwrap();
    machine.write("app/requirements.txt", "torch==2.3.1");
    machine.check(&["app"]).expect(&["fail no-kernels-for-gpu"]);
    machine.write("app/pixi.toml", "[workspace]\nchannels = []");
    machine.run(&["app/pixi.toml"]).refused("pixi workspace export");
}

#[test]
fn imports_count_where_python_is_the_job() {
    let machine = new_gpu();
    machine.write("app/requirements.txt", "torch==2.8.0");
    machine.write("app/other.py", "import jax");
    machine.write("app/config.json", llama().to_string());
    machine.check(&["app"]).expect(&[]);
    let run = machine.check(&["app/other.py"]).expect(&["warn not-checked"]);
    assert!(software(&run).contains(&"jax unknown".into()));

    machine.write("native/CMakeLists.txt", "option(WITH_CUDA)");
    machine.write("native/src/a.cu", "");
    machine.write("native/models/convert.py", "import torch");
    machine.check(&["native"]).expect(&["warn nvcc-missing"]);
}

#[test]
fn a_found_file_cannot_take_standard_input_or_block() {
    let machine = new_gpu();
    let pipe = machine.place("app/pipe");
    assert!(std::process::Command::new("mkfifo").arg(pipe).status().unwrap().success());
    machine.write("app/requirements.txt", "torch\n-r pipe");
    check_in(&machine, "app", &[]).expect(&["warn not-checked"]).says(&["no regular file"]);
}

#[test]
fn redact_takes_the_users_name_out_of_the_projects() {
    let mut machine = new_gpu();
    machine.set("USER", "zorblat").write("home/zorblat-kernels/a.cu", "");
    let run = machine.check(&["home/zorblat-kernels", "--redact"]).expect(&["warn nvcc-missing"]);
    assert!(!run.stdout.contains("zorblat"), "{run:?}");
    assert!(software(&run)[0].ends_with("-kernels unknown"));
}
