use std::process::Stdio;

use simulated_driver::Gpu;

use crate::support::*;

fn crowded() -> Machine {
    Machine::with(driver535().gpu(rtx4090().process(999_999_999, Some(20000))))
}

#[test]
fn strict_ignore_and_skip() {
    let machine = crowded();
    assert_eq!(machine.check(&[]).code, 0);
    assert_eq!(machine.check(&["--strict"]).code, 1);
    assert!(machine.run(&["--strict"]).stdout.contains("Not ready: 1 warning"));
    assert_eq!(
        machine.check(&["--strict", "--ignore", "vram-low"]).expect(&[]).finding("vram-low")["ignored"],
        true
    );
    assert_eq!(machine.check(&["--strict", "--skip", "vram"]).expect(&[]).status("vram"), "skip");
}

#[test]
fn skipping_the_jit_makes_no_context() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("calls");
    Machine::with(driver535().gpu(rtx4090()).call_log(&log)).check(&["--skip", "jit"]).expect(&[]);
    let calls = std::fs::read_to_string(log).unwrap();
    assert!(calls.contains("cuInit") && !calls.contains("Ctx"), "{calls}");
}

#[test]
fn options_come_from_the_environment_unless_given() {
    let mut machine = Machine::healthy();
    machine
        .set("CUDA_PREFLIGHT_MIN_VRAM", "\"100 GB\"")
        .set("CUDA_PREFLIGHT_STRICT", "")
        .set("CUDA_PREFLIGHT_GPUS", "");
    machine.check(&[]).expect(&["fail vram-low"]);
    machine.check(&["check", "--min-vram", "1g"]).expect(&[]);
    machine
        .set("CUDA_PREFLIGHT_MIN_VRAM", "")
        .set("CUDA_PREFLIGHT_REQUIRE", "driver>=600;\ncc>=8,<8.5\n");
    machine.check(&[]).expect(&["fail requirement-unmet"; 2]);
    machine
        .check(&["check", "--require", "driver>=600", "--require", "cc>=9"])
        .expect(&["fail requirement-unmet"; 2]);
    machine
        .set("CUDA_PREFLIGHT_MIN_VRAM", "lots")
        .run(&[])
        .refused("CUDA_PREFLIGHT_MIN_VRAM: invalid value 'lots'");
}

#[test]
fn bad_options_name_their_cause() {
    let machine = Machine::bare();
    for (arguments, cause) in [
        (["--min-vram", "4"], "has no unit"),
        (["--gpus", "0"], "from 1 up"),
        (["--require", "cuda"], "in quotes"),
        (["--require", "gcc>=9"], "not one of"),
        (["--require", "cuda>=twelve"], "not a version"),
        (["--skip", "everything"], "possible values"),
        (["--ignore", "vram-lo"], "did you mean 'vram-low'"),
        (["--timeout", "inf"], "seconds"),
        (["matrix", "cudda"], "possible values"),
    ] {
        machine.run(&arguments).refused(cause);
    }
}

#[test]
fn piped_text_is_plain_and_narrow() {
    let machine = crowded();
    machine.ptxas("bin/ptxas", "11.7.99", "86");
    for arguments in
        [&[][..], &["matrix"], &["explain"], &["explain", "ptxas-too-old"], &["--help"]]
    {
        let text = machine.run(arguments).stdout;
        assert!(text.is_ascii() && !text.contains('\x1b') && !text.is_empty(), "{text}");
        let prose =
            text.lines().filter(|line| !line.starts_with("         ") || arguments == ["matrix"]);
        prose.for_each(|line| assert!(line.len() <= 100, "{line}"));
    }
}

#[test]
fn quiet_verbose_and_colour() {
    let mut machine = Machine::healthy();
    assert_eq!(machine.run(&["-q"]).stdout, "");
    assert!(crowded().run(&["-q"]).stdout.starts_with("warn[vram-low]"));
    let verbose = machine.run(&["-v"]).stdout;
    assert!(verbose.contains("/opt/cuda") && verbose.contains("ms  cuda"), "{verbose}");
    assert!(machine.set("CLICOLOR_FORCE", "1").run(&[]).stdout.contains("\x1b[32mok"));
    assert!(!machine.set("NO_COLOR", "1").run(&[]).stdout.contains('\x1b'));
    assert!(machine.run(&["--color", "always"]).stdout.contains('\x1b'));
}

#[test]
fn text_from_the_machine_cannot_steer_the_terminal() {
    let machine = Machine::with(driver535().gpu(Gpu::new("GPU\x1b]0;x\x07\u{9b}2J", (8, 9), 8192)));
    for arguments in [&["-v", "--color", "always"][..], &["--json"]] {
        let text = machine.run(arguments).stdout;
        assert!(
            text.contains("]0;x") && !text.contains(['\x07', '\u{9b}']) && !text.contains("\x1b]"),
            "{text}"
        );
    }
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    for (machine, code) in [(Machine::healthy(), 0), (Machine::bare(), 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = machine.command(&[]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(code), Vec::new()));
    }
}

#[test]
fn completions_and_explanations() {
    let machine = Machine::bare();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(machine.run(&["completions", shell]).stdout.contains("min-vram"), "{shell}");
    }
    assert!(machine.run(&["explain", "ptxas-too-old"]).stdout.contains("gpu-name"));
    machine.run(&["explain", "ptxas-to-old"]).refused("did you mean 'ptxas-too-old'");
}

/// `UPDATE_DOCS=1 cargo test` writes the page again.
#[test]
fn the_findings_page_is_current() {
    let mut page = "# Findings\n\n`cuda-preflight explain CODE` prints the same.\n\n\
         Each fix here is the general one: a report gives the exact command for your machine. \
         Scope `machine` means that every GPU job meets the problem; `job` means that it depends \
         on the packages, options or environment.\n"
        .to_owned();
    let mut seen = std::collections::HashSet::new();
    for kind in Machine::bare().run(&["explain", "--json"]).json()["codes"].as_array().unwrap() {
        let text = |field: &str| kind[field].as_str().unwrap_or("any").to_owned();
        assert!(seen.insert(text("code")) && text("explanation").ends_with('.'), "{kind}");
        page += &format!(
            "\n## {}\n\n**{}** (check: {}; scope: {}). {}\n",
            text("code"),
            text("title"),
            text("check"),
            text("scope"),
            text("explanation")
        );
        let fix = &kind["fix"][0];
        page += &format!("\n**Fix:** {}\n", fix["text"].as_str().unwrap());
        if let Some(command) = fix["command"].as_str() {
            page += &format!("\n```sh\n{command}\n```\n");
        }
        let errors = kind["typical_errors"].as_array().unwrap();
        if !errors.is_empty() {
            page += "\nTypical errors:\n\n";
        }
        for error in errors {
            page += &format!("- `` {} ``\n", error.as_str().unwrap());
        }
    }
    assert_current("docs/findings.md", &page);
}

#[test]
fn a_variable_that_pins_our_version_is_no_option() {
    Machine::healthy().set("CUDA_PREFLIGHT_VERSION", "0.1.0").check(&[]).expect(&[]);
}
