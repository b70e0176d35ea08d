//! `cuda-preflight PATH` is the option that the path's content calls for.

use super::*;

#[test]
fn each_kind_of_path_gives_the_report_of_its_option() {
    let machine = with_torch();
    machine.program(&kernels_for("sm_50"), &["libcuda.so.1"]);
    machine.model("llm", llama(), GIB);
    machine.write("llm/requirements.txt", "transformers");
    machine.gguf("blobs/sha256-1", "llama", llama_settings(), &[("blk.0.a", 1 << 20)]);
    machine.write("no ending", "torch==2.1.0");
    let wheel = "a-1.0-py3-none-any.whl";
    let zip = "import zipfile; zipfile.ZipFile('a-1.0-py3-none-any.whl', 'w').writestr('a-1.0.dist-info/METADATA', 'Name: a')";
    let mut python = std::process::Command::new("python3");
    assert!(python.args(["-c", zip]).current_dir(machine.path("")).status().unwrap().success());
    for (option, path) in [
        ("--program", "app/bin/server"),
        ("--model", "llm"),
        ("--model", "llm/config.json"),
        ("--model", "llm/model.safetensors"),
        ("--model", "blobs/sha256-1"),
        ("-r", "no ending"),
        ("--for", wheel),
        ("--python", "env/bin/python"),
    ] {
        let expected = machine.run(&[option, path]);
        assert!(expected.code < 2, "{expected:?}");
        assert_eq!(machine.run(&[path]).stdout, expected.stdout, "{path}");
        assert_eq!(machine.run(&["check", path]).stdout, expected.stdout, "{path}");
        let by_variable = Run::of(machine.command(&[]).env("CUDA_PREFLIGHT_PATH", path));
        assert_eq!((by_variable.stdout, by_variable.stderr), (expected.stdout, String::new()));
    }
}

#[test]
fn a_script_stands_for_its_project() {
    let machine = new_gpu();
    machine.venv_with_torch("app/.venv");
    machine.write("app/requirements.txt", "torch");
    machine.write("app/scripts/train.py", "import torch");
    machine.check(&["app/scripts/train.py"]).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn a_word_that_is_nothing_gets_a_suggestion() {
    let machine = Machine::healthy();
    machine.script("bin/llama-server", "");
    for (word, hint) in [
        ("recomend", "cuda-preflight recommend"),
        ("torch", "cuda-preflight --for torch"),
        ("vllm>=0.11", "cuda-preflight --for 'vllm>=0.11'"),
        ("llama-server", "cuda-preflight --program llama-server"),
        ("./gone\u{1b}[2J", "is no file, folder or command"),
    ] {
        let run = machine.run(&[word]);
        assert!(!run.stderr.contains('\u{1b}'));
        run.refused(hint);
    }
    machine.run(&[".", "recommend"]).refused("after the command");
    machine.run(&["recommend", "bin/llama-server"]).refused("Use check");
}

#[test]
fn a_folder_does_not_take_a_packages_name_from_recommend() {
    let machine = new_gpu();
    let expected = machine.run(&["recommend", "torch"]).stdout;
    machine.write("torch/requirements.txt", "jax");
    assert_eq!(machine.run(&["recommend", "torch"]).stdout, expected);
    assert!(machine.run(&["recommend", "./torch"]).stdout.contains("jax"));
}

#[test]
fn short_help_fits_a_screen_and_starts_with_examples() {
    for command in ["", "check", "run", "recommend", "explain", "snapshot", "summarize"] {
        let words = Vec::from_iter(command.split_whitespace().chain(["-h"]));
        let help = Machine::bare().run(&words).stdout;
        assert!(help.starts_with("Examples:\n") && help.lines().count() <= 24, "{help}");
        assert!(help.lines().all(|line| line.len() <= 100), "{help}");
    }
    assert!(Machine::bare().run(&["--help"]).stdout.contains("--kv-cache-dtype"));
}
