//! No password, key or token reaches a message or a snapshot.

use crate::support::*;

const URL: &str = "https://me:hunter2@index.example/simple";

#[track_caller]
fn assert_hidden(run: &Run) {
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(said.contains("index.example") && !said.contains("hunter2"), "{said}");
}

#[test]
fn in_what_a_failing_child_prints() {
    for program in ["python", "ptxas"] {
        let machine = Machine::healthy();
        machine.script(&format!("bin/{program}"), &format!("echo cannot reach {URL}; exit 1"));
        assert_hidden(&machine.run(&[]));
        assert_hidden(&machine.run(&["snapshot"]));
    }
}

#[test]
fn wherever_the_secret_stands_in_the_url() {
    for url in [
        "me:12/hunter2@index.example/x",
        "me:p@ss/hunter2@index.example/x",
        "index.example/t/hunter2/main",
        "index.example/x?key=hunter2",
        "index.example/x#token=hunter2",
    ] {
        let machine = Machine::bare();
        machine.script("bin/python", &format!("echo 'https://{url}'; exit 1"));
        assert_hidden(&machine.run(&["snapshot"]));
    }
}

#[test]
fn in_a_bad_option() {
    for option in ["-r", "--from", "--for", "--python", "--compat", "--assume", "--require"] {
        assert_hidden(&Machine::bare().run(&[option, URL]));
    }
}

#[test]
fn in_a_requirements_file() {
    let machine = Machine::bare();
    for line in [
        format!("-r {URL}/base.txt"),
        format!("torch @ {URL}/torch.whl ; ???"),
        format!("torch ; {URL}"),
    ] {
        machine.write("requirements.txt", line);
        let run = machine.run(&["--no-probe", "--json", "-r", "requirements.txt"]);
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
    machine.write("requirements.txt", format!("--index-url {URL}/cu118\ntorch==2.3.1"));
    let run = machine.check(&["--no-probe", "--assume", "gpu=5090", "-r", "requirements.txt"]);
    assert!(run.code == 1 && !run.stdout.contains("hunter2"), "{run:?}");
}

const ERROR: &str = "CUDA error: no kernel image is available";

#[test]
fn in_a_line_that_explain_quotes() {
    let machine = Machine::bare();
    let long = "hunter2".repeat(100);
    for log in [
        format!("vllm serve m --api-key hunter2 --host index.example: {ERROR}"),
        format!("HF_TOKEN=hunter2 train index.example {ERROR}"),
        format!(r#"{{"log":"https:\/\/me:hunter2@index.example\/x {ERROR}\n"}}"#),
        format!(r#"{{"log":"{{\"api_key\": \"hunter2\"}} index.example {ERROR}\n"}}"#),
        format!("Authorization: Bearer {long} index.example {ERROR} {}", "x ".repeat(600)),
        format!("hf_{long} index.example {ERROR}"),
        format!("--token {long} index.example CUDA error: no kernel\nimage is available"),
    ] {
        machine.write("log", log);
        for form in ["text", "json", "markdown"] {
            let run = machine.run(&["explain", "--no-probe", "log", "--format", form]);
            assert_hidden(&run);
            assert!(run.stdout.contains("CUDA error: no kernel"), "{run:?}");
        }
    }
}

#[test]
fn a_secret_variables_value_is_hidden_wherever_it_shows() {
    let mut machine = Machine::healthy();
    machine.set("WANDB_API_KEY", "hunter2hunter2").set("DB_PASSWORD", "python");
    machine.script("bin/python", "echo index.example refused $WANDB_API_KEY; exit 1");
    for words in ["check", "snapshot", "--format=markdown", "--from=index.example/hunter2hunter2"] {
        assert_hidden(&machine.run(&[words]));
    }
    assert_hidden(&machine.run(&["run", "--", "index.example --password hunter2"]));
    assert!(machine.run(&[]).stdout.contains("\npython "));
}

#[test]
fn in_a_variable_of_a_requirements_file() {
    for (name, value, line) in [
        ("TOKEN", "hunter2", "-r https://index.example/${TOKEN}/r.txt"),
        ("TEAM", "hunter2", "-c https://index.example/${TEAM}.txt"),
        ("TOKEN", "hunter2", "-r index.example/${TOKEN}/r.txt"),
    ] {
        let mut machine = Machine::bare();
        machine.set(name, value).write("r.txt", line);
        assert_hidden(&machine.run(&["--no-probe", "--assume", "gpu=T4", "--json", "-r", "r.txt"]));
    }
    let mut machine = Machine::bare();
    machine.set("CUDA", "cu118").set("TOKEN", "hunter2");
    machine.write("r.txt", "-i https://index.example/${TOKEN}/${CUDA}/\ntorch==2.3.1");
    let run = machine.check(&["--no-probe", "--assume", "gpu=5090", "-r", "r.txt"]);
    assert!(!run.says(&["2.3.1+cu118"]).stdout.contains("hunter2"));
}
