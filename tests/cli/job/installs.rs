//! `pip install …`, as the command of `run` and as lines of a README.

use super::*;

const INDEX: &str = "https://download.pytorch.org/whl";

fn with_installers() -> Machine {
    let mut machine = new_gpu();
    machine.script("env/bin/pip", "");
    machine.write("env/bin/pip", format!("#!{}", machine.text("env/bin/python")));
    machine.link("bin/uv", "/bin/true");
    machine.set("VIRTUAL_ENV", machine.text("env"));
    machine
}

/// The exit code, and the release of the first piece of software.
fn install(machine: &Machine, line: &str) -> (i32, Value) {
    let run =
        machine.run(&Vec::from_iter(["run", "--json", "--"].into_iter().chain(line.split(' '))));
    let report: Value = serde_json::from_str(run.stderr.lines().last().unwrap()).unwrap();
    (run.code, report["software"][0]["version"].clone())
}

#[test]
fn run_checks_what_would_be_installed() {
    let machine = with_installers();
    machine.write("r.txt", "torch==2.3.1");
    for (line, code, version) in [
        ("pip install torch==2.3.1".to_owned(), 125, "2.3.1+cu121"),
        ("python -m pip -q install -r r.txt".to_owned(), 125, "2.3.1+cu121"),
        ("uv pip install torch==2.7.1".to_owned(), 125, "2.7.1+cu126"),
        (format!("pip install --no-cache-dir torch==2.7.1 -i {INDEX}/cu128"), 0, "2.7.1+cu128"),
        ("uv pip install torch==2.7.1 --torch-backend cu128".to_owned(), 0, "2.7.1+cu128"),
        // These may install something else, or somewhere else.
        ("uv pip install torch==2.7.1 --torch-backend=auto".to_owned(), 0, "2.7.1+cu126"),
        ("pip install torch==2.3.1 --target vendor".to_owned(), 0, "2.3.1+cu121"),
        ("pip install torch==2.3.1 --brand-new-option".to_owned(), 0, "2.3.1+cu121"),
    ] {
        assert_eq!(install(&machine, &line), (code, version.into()), "{line}");
    }
    for line in
        ["pip install --dry-run torch==2.3.1", "pip install -r gone.txt", "pip install torch=2"]
    {
        assert_eq!(install(&machine, line), (0, Value::Null), "{line}");
    }
}

#[test]
fn an_installed_release_stays_unless_the_command_replaces_it() {
    let machine = Machine::with(driver580().gpu(gtx1080())).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    assert_eq!(install(&machine, "python -m pip install torch"), (0, "2.3.1+cu121".into()));
    assert_eq!(install(&machine, "python -m pip install -U torch<2.4"), (0, "2.3.1+cu121".into()));
    assert_eq!(
        install(&machine, "python -m pip install -U torch<2.9"),
        (125, "2.8.0+cu128".into())
    );
}

#[test]
fn uv_installs_into_the_environment_that_it_finds() {
    let mut machine = with_installers();
    machine.env.remove("VIRTUAL_ENV");
    machine.real_environment(".venv");
    let run = machine.run(&["run", "--", "uv", "pip", "install", "torch==2.7.1"]);
    assert!(run.code == 125 && run.stderr.contains(&machine.text(".venv/bin/python")), "{run:?}");
}

#[test]
fn pasted_lines_are_followed_in_their_order() {
    let machine = new_gpu();
    machine.write("requirements.txt", "torch>=2\nrich");
    machine.write("pinned.txt", "torch==2.8.0");
    let first = format!("pip3 install torch==2.7.1 torchvision --index-url {INDEX}/cu128");
    for (text, version) in [
        (first.clone(), "2.7.1+cu128"),
        (format!("```bash\r\n$ {first}\r\n```\r\n"), "2.7.1+cu128"),
        (
            format!("!pip install -q \\\n  'torch==2.7.1' \\\n  -i {INDEX}/cu128  # CUDA 12.8"),
            "2.7.1+cu128",
        ),
        (
            format!(
                "git clone https://example.org/a && cd a\n{first}\npip install -r requirements.txt\npython app.py"
            ),
            "2.7.1+cu128",
        ),
        (format!("{first}\npip install torch --index-url {INDEX}/cpu"), "2.7.1+cu128"),
        (
            format!("pip install torch==2.3.1 -i {INDEX}/cu118\nuv pip install -r pinned.txt"),
            "2.8.0+cu128",
        ),
        ("pip install torch==2.3.1\npip install vllm==0.11.0".to_owned(), "2.8.0+cu128"),
    ] {
        machine.write("pasted", &text);
        let run = machine.check(&["-r", "pasted"]);
        assert_eq!(run.json()["software"][0]["version"], version, "{text}");
        assert!(headline(&run).starts_with("Ready for torch"), "{text}: {run:?}");
    }
    machine.write("pasted", format!("conda create -n a python=3.8\n{first}"));
    machine.check(&["-r", "pasted"]).expect(&["warn not-checked"]).says(&["line 1"]);
    machine
        .write("pasted", format!("# Install\n\n```\n{first}\n```\nOr:\n```\npip install jax\n```"));
    machine.run(&["-r", "pasted"]).refused("Markdown");
    machine.write("pasted", "cd a\npip install torch=2.1");
    machine.run(&["-r", "pasted"]).refused("line 2");
    machine.write("pasted", "pip install a\n".repeat(1001));
    machine.run(&["-r", "pasted"]).refused("limit of 1000 commands");
}

#[test]
fn a_later_line_keeps_or_replaces_as_pip_does() {
    let machine = with_cpu_torch(Machine::with(driver580().gpu(b200())));
    let cu128 = format!("pip install torch==2.7.1 -i {INDEX}/cu128");
    for (text, version) in [
        (
            format!("pip uninstall -y torch\npip install 'torch<2.8' -i {INDEX}/cu128"),
            "2.7.1+cu128",
        ),
        (format!("{cu128}\npip uninstall torch\npip install torch==2.8.0"), "2.8.0+cu128"),
        (format!("{cu128}\npip install -U torch==2.7.1"), "2.7.1+cu128"),
        (format!("{cu128} > log 2>&1"), "2.7.1+cu128"),
        ("pip install 'torch<2.4'\npip install 'torch>2.7.1,<2.9'".to_owned(), "2.8.0+cu128"),
        ("torch == 2.8.0\npip install rich".to_owned(), "2.8.0+cu128"),
        ("python3.9 -m pip install torch".to_owned(), "2.8.0+cu128"),
    ] {
        machine.write("pasted", &text);
        assert_eq!(
            machine.check(&["-r", "pasted"]).expect(&[]).json()["software"][0]["version"],
            version,
            "{text}"
        );
    }
}

#[test]
fn a_line_that_is_not_followed_leaves_the_result_unknown() {
    let machine = new_gpu();
    for line in [
        "export PIP_INDEX_URL=https://example.org",
        "bash get.sh",
        "python setup.py develop",
        "pip install a || true",
    ] {
        for (torch, count) in [("2.8.0", 1), ("2.3.1", 2)] {
            machine.write("pasted", format!("{line}\npip install torch=={torch}"));
            let run = machine.check(&["-r", "pasted"]).says(&["line 1 of pasted"]);
            assert_eq!(
                (run.code, run.alarms().len(), &*software(&run)[0]),
                (0, count, "torch unknown"),
                "{line}"
            );
        }
    }
}

#[test]
fn any_spelling_of_the_command_is_checked_or_says_that_it_was_not() {
    let mut machine = with_installers();
    machine.write("r.txt", "torch==2.3.1");
    machine.script("env/bin/pip", "exec some-version-manager pip \"$@\"");
    for line in ["pip install -r r.txt", "uv -q pip install -r r.txt", "uv pip sync r.txt"] {
        assert_eq!(install(&machine, line), (125, "2.3.1+cu121".into()), "{line}");
    }
    machine.env.remove("VIRTUAL_ENV");
    let run = machine.run(&["run", "--", "uv", "pip", "install", "torch==2.3.1"]);
    assert!(run.code == 0 && run.stderr.contains("was not checked: it is not clear"), "{run:?}");
    machine.venv(".venv");
    assert_eq!(install(&machine, "uv pip install torch==2.3.1").0, 125);
    assert!(!machine.path("was-run").exists());
}
