//! Each command has its own options.

use crate::support::*;

#[test]
fn help_lists_only_the_commands_own_options() {
    let help = |command: &str| Machine::bare().run(&[command, "--help"]).stdout;
    assert!(help("summarize").contains("--strict") && !help("summarize").contains("--deep"));
    assert!(help("run").contains("--warn-only") && !help("check").contains("--warn-only"));
}

#[test]
fn an_option_of_another_command_is_refused() {
    let machine = Machine::bare();
    for (line, cause) in [
        ("check --warn-only", "the check command does not use --warn-only. It is an option of run"),
        ("--warn-only", "the check command does not use --warn-only"),
        ("matrix cuda --min-vram 8g --deep", "the matrix command does not use --min-vram"),
        ("--min-vram 8g --deep matrix cuda", "the matrix command does not use --min-vram"),
        ("recommend torch --assume gpu=1080 --require cc>=9", "does not use --require"),
        ("--quiet matrix", "does not use --quiet"),
        ("run --expect 2 -- /bin/echo", "does not use --expect"),
        ("explain --warn-only run -- /bin/echo", "does not use --warn-only"),
    ] {
        machine.run(&Vec::from_iter(line.split(' '))).refused(cause);
    }
}

#[test]
fn only_output_options_stand_before_the_command() {
    let machine = Machine::healthy();
    let run = |line: &str| machine.run(&Vec::from_iter(line.split(' ')));
    assert_eq!(run("--json matrix cuda").json(), run("matrix cuda --json").json());
    assert_eq!(run("-q --redact --color never run /bin/echo started").stdout, "started\n");
    assert_eq!((run("--output run check").code, machine.path("run").is_file()), (0, true));
    run("--gpus 2 check").refused("put --gpus after the command");
    run("--gpus 2 run /bin/echo").refused("put --gpus after the command");
    let anyway = run("--warn-only run /bin/echo started");
    assert!(
        anyway.stdout == "started\n" && anyway.stderr.contains("put --warn-only"),
        "{anyway:?}"
    );
}

#[test]
fn a_variable_is_meant_for_every_command_and_gets_no_warning() {
    let run = Machine::bare().set("CUDA_PREFLIGHT_MIN_VRAM", "8g").run(&["matrix", "cuda"]);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
}

#[test]
fn what_has_no_effect_gets_one_warning_line() {
    let machine = Machine::bare();
    for (line, warning) in [
        (
            "--no-probe --min-vram 9g --skip vram",
            "--min-vram does nothing together with --skip vram",
        ),
        ("--no-probe --deep", "--deep does nothing together with --no-probe"),
        ("--assume gpu=H100 --wait 9", "--wait does nothing together with an assumed GPU"),
    ] {
        let run = machine.run(&line.split(' ').collect::<Vec<_>>());
        assert_eq!((run.code, run.stderr.lines().count()), (0, 1), "{run:?}");
        assert!(run.stderr.starts_with("warning: ") && run.stderr.contains(warning), "{run:?}");
    }
}

#[test]
fn a_mistyped_variable_gets_one_warning_line() {
    let run = Machine::healthy().set("CUDA_PREFLIGHT_MINVRAM", "200GiB").check(&[]).expect(&[]);
    assert_eq!(
        run.stderr,
        "warning: CUDA_PREFLIGHT_MINVRAM is not a known variable, and does nothing; \
         did you mean CUDA_PREFLIGHT_MIN_VRAM?\n"
    );
    assert_eq!(Machine::bare().set("CUDA_PREFLIGHT_MIN_VRAM", "1g").run(&["matrix"]).stderr, "");
}

#[test]
fn a_variable_that_swaps_the_facts_is_pointed_out() {
    let mut machine = Machine::healthy();
    machine.write("saved.json", machine.snapshot().to_string());
    assert_eq!(machine.run(&["--from", "saved.json"]).stderr, "");
    let run = machine.set("CUDA_PREFLIGHT_FROM", "saved.json").run(&[]);
    assert!(run.stderr.contains("saved.json is checked, and not this machine"), "{run:?}");
}

#[test]
fn the_default_timeout_grows_with_the_gpus() {
    let timeout = |machine: &Machine| machine.run(&["snapshot"]).json()["timeout_seconds"].take();
    let mut machine = Machine::healthy();
    assert_eq!(timeout(&machine), 30);
    for bus in 1..=8 {
        machine.system_file(&format!("/proc/driver/nvidia/gpus/0000:0{bus}:00.0/information"), "");
    }
    assert_eq!(timeout(&machine), 72);
}

#[test]
fn a_time_may_have_a_unit() {
    let machine = Machine::healthy();
    for (time, seconds) in [("90", 90), ("90s", 90), ("2m", 120), ("2 min", 120), ("1.5h", 5400)] {
        let run = machine.check(&["--timeout", time, "--wait", time]);
        assert_eq!(run.fact("/timeout_seconds"), seconds);
    }
    machine.run(&["--wait", "500ms"]).refused("such as 2m");
}
