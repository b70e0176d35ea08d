use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use simulated_driver::Effect;

use crate::support::*;

#[test]
fn the_command_keeps_the_pid_streams_environment_and_status() {
    let mut machine = Machine::healthy();
    let script = "read line; echo $$ $line $KEPT ${CUDA_CACHE_DISABLE-unset} $1; /bin/cat \
                  /proc/$$/task/*/children; exit 7";
    let mut command =
        machine.set("KEPT", "yes").command(&["run", "--", "/bin/sh", "-c", script, "sh", "--json"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let pid = child.id();
    child.stdin.take().unwrap().write_all(b"typed\n").unwrap();
    let output = child.wait_with_output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let (said, children) = stdout.split_once('\n').unwrap();
    assert_eq!(
        (output.status.code(), said),
        (Some(7), format!("{pid} typed yes unset --json").as_str())
    );
    assert!(children.split_whitespace().count() <= 1, "only cat may be left: {children}");
    assert_eq!(
        output.stderr,
        b"cuda-preflight: The GPU works, but no GPU software was found. (NVIDIA GeForce RTX 4090, driver 535.129.03; checked no Python; not checked: host)\n"
    );
}

#[test]
fn an_ignored_signal_stays_ignored_and_no_other_is() {
    let show = "/bin/grep -E 'Sig(Ign|Blk)' /proc/self/status";
    let signals = |prefix: &str| {
        Run::of(
            Machine::healthy()
                .command_for("/bin/bash")
                .args(["-c", &format!("trap '' HUP PIPE CHLD; exec {prefix} {show}")]),
        )
        .stdout
    };
    // Above 31 are the C library's own.
    let masks = |prefix: &str| {
        signals(prefix)
            .lines()
            .map(|line| u64::from_str_radix(&line[8..], 16).unwrap() & 0x7fff_ffff)
            .collect::<Vec<_>>()
    };
    assert_eq!(masks(&format!("{BINARY} run --")), masks(""));
    assert_eq!(masks("")[1] & 1, 1);
}

#[test]
fn an_ignored_sigchld_costs_no_probe_its_answer() {
    let mut machine = Machine::healthy();
    machine.ptxas("bin/ptxas", "12.2.140", "89");
    let script = format!("trap '' CHLD; exec {BINARY} --json");
    let run = Run::of(
        machine.set("CUDA_PREFLIGHT_TIMEOUT", "10").command_for("/bin/bash").args(["-c", &script]),
    );
    assert_eq!(run.into_report().expect(&[]).status("ptxas"), "pass");
}

#[test]
fn exit_codes() {
    let mut machine = Machine::healthy();
    let refused = machine.run(&["run", "--min-vram", "99g", "/bin/echo", "started"]);
    assert!(
        refused.code == 125
            && refused.stdout.is_empty()
            && refused.stderr.contains("fail[vram-low]"),
        "{refused:?}"
    );
    assert_eq!(machine.run(&["run", "--", "no-such-program"]).code, 127);
    assert_eq!(machine.run(&["run", "--", &machine.write("plain", "")]).code, 126);
    let anyway = machine
        .set("CUDA_PREFLIGHT_WARN_ONLY", "1")
        .set("CUDA_PREFLIGHT_MIN_VRAM", "99g")
        .run(&["run", "--", "/bin/echo", "started"]);
    assert!(
        anyway.code == 0 && anyway.stdout == "started\n" && anyway.stderr.contains("vram-low"),
        "{anyway:?}"
    );
}

#[test]
fn an_old_system_ptxas_does_not_stop_a_command() {
    let machine = Machine::healthy();
    machine.ptxas("bin/ptxas", "11.7.99", "86");
    let run = machine.run(&["run", "--", "/bin/true"]);
    assert!(run.code == 0 && run.stderr.starts_with("warn[ptxas-too-old]"), "{run:?}");
}

/// Starts a wait on a fabric that is not ready, and returns once it has said so.
fn waiting(machine: &Machine) -> Child {
    let mut child =
        machine.command(&["--wait", "600", "-q"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.contains("for fabric-not-ready to go away"), "{line}");
    child
}

#[test]
fn wait_ends_when_the_fault_clears_the_time_is_up_or_a_signal_comes() {
    let machine = Machine::with(driver535().gpu(rtx4090()).fault("cuInit", Effect::Code(802)));
    machine.check(&["--wait", "1"]).expect(&["fail fabric-not-ready"]);

    let mut interrupted = waiting(&machine);
    machine
        .command_for("/bin/sh")
        .args(["-c", &format!("kill -TERM {}", interrupted.id())])
        .status()
        .unwrap();
    assert_eq!(interrupted.wait().unwrap().signal(), Some(15));

    let mut patient = waiting(&machine);
    driver535().gpu(rtx4090()).install(&machine.path("mended"));
    std::fs::rename(machine.path("driver"), machine.path("broken")).unwrap();
    std::fs::rename(machine.path("mended"), machine.path("driver")).unwrap();
    assert_eq!(patient.wait().unwrap().code(), Some(0));
}

#[test]
fn the_gpu_is_still_tested_after_the_binary_was_replaced_during_a_wait() {
    let machine = faulty("cuInit", Effect::Code(802));
    // A child makes the copy: a file that this process had open for writing could not be run.
    machine.command_for("/bin/cp").args([BINARY, "preflight"]).status().unwrap();
    let mut command = machine.command_for(&machine.text("preflight"));
    command.args(["run", "--wait", "600", "--", "/bin/true"]).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("to go away"));

    std::fs::rename(machine.script("newer", "exit 1"), machine.path("preflight")).unwrap();
    driver535().gpu(rtx4090()).install(&machine.path("mended"));
    std::fs::rename(machine.path("driver"), machine.path("broken")).unwrap();
    std::fs::rename(machine.path("mended"), machine.path("driver")).unwrap();
    assert!(lines.last().unwrap().contains("(NVIDIA GeForce RTX 4090, driver"));
    assert!(child.wait().unwrap().success());
}

#[test]
fn wait_is_advised_only_to_someone_who_did_not_wait() {
    let machine = faulty("cuInit", Effect::Code(802));
    assert!(machine.check(&[]).stdout.contains("--wait"));
    assert!(!machine.check(&["--wait", "1"]).stdout.contains("--wait"));
}

#[test]
fn a_driver_that_is_slow_to_start_is_waited_for() {
    let run = faulty("cuInit", Effect::Hang).check(&["--timeout", "1", "--wait", "5"]);
    assert!(run.stderr.contains("driver-hung to go away"), "{run:?}");
    run.says(&["nvidia-smi -pm 1"]);
}

#[test]
fn wait_fails_at_once_on_what_cannot_clear() {
    let run = Machine::healthy()
        .check(&["--wait", "600", "--min-vram", "99g"])
        .expect(&["fail vram-low"]);
    assert_eq!(run.stderr, "");
}

#[test]
fn disable_starts_the_command_whatever_else_is_set() {
    let mut machine = Machine::bare();
    machine.set("CUDA_PREFLIGHT_DISABLE", "1").set("CUDA_PREFLIGHT_MIN_VRAM", "nonsense");
    for words in [
        "run /bin/echo a --",
        "run --min-vram bad /bin/echo a --",
        "--strict run --gpus none --unknown -- /bin/echo a --",
    ] {
        let run = machine.run(&Vec::from_iter(words.split(' ')));
        assert!(run.stdout == "a --\n" && run.stderr.contains("nothing was checked"), "{run:?}");
    }
    machine.env.remove("CUDA_PREFLIGHT_MIN_VRAM");
    let check = machine.run(&[]);
    assert_eq!((check.code, check.stderr.as_str()), (1, ""));
    let run = machine.set("CUDA_PREFLIGHT_DISABLE", "please").run(&["run", "/bin/true"]);
    assert!(run.code == 125 && run.stderr.contains("DISABLE: 'please' is not valid"), "{run:?}");
    assert_eq!(machine.set("CUDA_PREFLIGHT_DISABLE", "0").run(&["run", "/bin/true"]).code, 125);
}
