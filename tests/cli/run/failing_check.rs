//! Whatever happens to the check, it ends, and `--warn-only` starts the command.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use simulated_driver::Effect;

use crate::support::*;

const ECHO: [&str; 3] = ["--", "/bin/echo", "started"];

/// Any look at a path with `hung` in it waits for ever.
fn with_hung_mount(mut machine: Machine) -> Machine {
    Library::new(include_str!("../../support/hung_mount.c")).build(&machine.place("mount.so"));
    machine.prepend("LD_PRELOAD", "mount.so").set("CUDA_PREFLIGHT_TIMEOUT", "1");
    machine
}

fn run(machine: &Machine, options: &str) -> Run {
    machine.run(&Vec::from_iter(["run"].into_iter().chain(options.split_whitespace()).chain(ECHO)))
}

#[test]
fn bad_input_stops_the_command_only_without_warn_only() {
    let mut machine = Machine::healthy();
    machine.write("bad/config.json", "{");
    for options in [
        "--model not-downloaded",
        "--model bad",
        "--python missing",
        "--program missing",
        "--ignore no-such-code",
        "--min-vram",
        "--no-such-option 3",
    ] {
        run(&machine, options).refused("error: ");
        let anyway = run(&machine, &format!("--warn-only {options}"));
        assert!(anyway.stdout == "started\n" && anyway.stderr.contains("error: "), "{anyway:?}");
        assert!(anyway.stderr.ends_with("starting /bin/echo anyway\n"), "{anyway:?}");
    }
    assert_eq!(run(&machine, "--warn-only=true").stdout, "started\n");
    machine.set("CUDA_PREFLIGHT_MIN_VRAM", "lots");
    // The command's own arguments are not ours.
    machine.run(&["run", "/bin/echo", "--warn-only"]).refused("CUDA_PREFLIGHT_MIN_VRAM");
    assert_eq!(run(machine.set("CUDA_PREFLIGHT_WARN_ONLY", "1"), "").stdout, "started\n");
    assert!(!run(&machine, "--help").stdout.ends_with("started\n"));
}

#[test]
fn every_named_file_is_read_under_the_deadline() {
    let machine = with_hung_mount(Machine::healthy());
    std::thread::scope(|scope| {
        for option in [
            "--model hung",
            "-r hung",
            "--for hung/a-1-py3-none-any.whl",
            "--python hung",
            "--program hung",
            "--from hung",
            "--compat hung",
            "--output hung",
        ] {
            let machine = &machine;
            scope.spawn(move || {
                let check = machine.run(&Vec::from_iter(option.split(' ')));
                assert!(
                    check.code == 2 && check.stderr.contains("did not end within 1 s"),
                    "{option}: {check:?}"
                );
                assert_eq!(
                    run(machine, &format!("--warn-only {option}")).stdout,
                    "started\n",
                    "{option}"
                );
            });
        }
    });
    for command in ["snapshot", "recommend", "explain CUDA_ERROR_NO_DEVICE"] {
        let words = Vec::from_iter(command.split(' ').chain(["--python", "hung"]));
        machine.run(&words).refused("reading hung did not end");
    }
}

#[test]
fn what_nobody_asked_us_to_read_or_save_cannot_stop_the_command() {
    let mut machine = with_hung_mount(Machine::healthy());
    // The GPU test needs its time on a busy host too.
    machine.set("CUDA_PREFLIGHT_TIMEOUT", "4").script("bin/vllm", "echo started");
    let saved = run(&machine, "--output hung");
    assert!(saved.stdout == "started\n" && saved.stderr.contains("hung: writing it"), "{saved:?}");

    let cached = machine.set("HF_HOME", "hung").run(&["run", "vllm", "serve", "org/model"]);
    assert!(
        cached.stdout == "started\n" && cached.stderr.contains("model was not checked"),
        "{cached:?}"
    );

    let searched = machine.prepend("PATH", "hung").run(&["run", "--warn-only", "vllm"]);
    assert!(
        searched.stdout == "started\n" && searched.stderr.contains("not followed"),
        "{searched:?}"
    );
}

/// A `run` whose check waits for the fabric manager, and the pid of that check.
fn waiting(machine: &Machine, options: &[&str]) -> (Child, String) {
    let mut command = machine.command(&[&["run"], options, &ECHO].concat());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let children = format!("/proc/{0}/task/{0}/children", child.id());
    (child, std::fs::read_to_string(children).unwrap().trim().to_owned())
}

fn signal(machine: &Machine, name: &str, pid: &str) {
    let kill = format!("kill -{name} {pid}");
    assert!(machine.command_for("/bin/sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn a_check_that_dies_or_freezes_stops_the_command_only_without_warn_only() {
    let machine = faulty("cuInit", Effect::Code(802));
    for (name, options, code, said) in [
        ("ABRT", "--wait 600 --warn-only", 0, "SIGABRT"),
        ("KILL", "--wait 600", 125, "was not started"),
        ("STOP", "--wait 4 --timeout 1 --warn-only", 0, "did not end within 12 s"),
    ] {
        let (child, checker) = waiting(&machine, &Vec::from_iter(options.split(' ')));
        signal(&machine, name, &checker);
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), output.stdout.is_empty()),
            (Some(code), code != 0),
            "{output:?}"
        );
        assert!(String::from_utf8_lossy(&output.stderr).contains(said), "{output:?}");
    }
}

#[test]
fn too_little_memory_never_keeps_the_command_from_starting() {
    let machine = Machine::healthy();
    for kib in [60_000, 100_000, 150_000, 200_000, 300_000, 400_000] {
        let line = format!("ulimit -v {kib}; exec {BINARY} run --warn-only -- /bin/echo started");
        let run = Run::of(machine.command_for("/bin/sh").args(["-c", &line]));
        assert_eq!(run.stdout, "started\n", "{kib}: {run:?}");
    }
}

#[test]
fn sigterm_ends_the_check_too_and_starts_nothing() {
    let machine = faulty("cuInit", Effect::Code(802));
    let (child, _) = waiting(&machine, &["--wait", "600", "--warn-only"]);
    signal(&machine, "TERM", &child.id().to_string());
    // The pipes close only when the check has ended as well.
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), output.stdout), (Some(15), Vec::new()));
}

#[test]
fn a_hung_folder_below_does_not_keep_a_bare_check_from_the_gpu() {
    let machine = with_hung_mount(Machine::healthy());
    machine.write("hung/a", "");
    let run = machine.check(&[]).expect(&["warn not-checked"]).says(&["could not be searched"]);
    assert_eq!(run.status("jit"), "pass");
}
