//! Input at each limit is read, and input past it is refused with the limit named.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

const MIB: usize = 1 << 20;

fn padded(text: &str, length: usize) -> String {
    text.to_owned() + &" ".repeat(length - text.len())
}

#[test]
fn a_file_may_have_16_mib() {
    let machine = Machine::bare();
    let snapshot = machine.run(&["snapshot", "--no-probe"]).stdout;
    machine.check(&["--from", &machine.write("a", padded(&snapshot, 16 * MIB))]).expect(&[]);
    machine.write("a", padded(&snapshot, 16 * MIB + 1));
    for option in ["--from", "-r"] {
        machine.run(&[option, "a"]).refused("a: larger than the limit of 16 MiB");
    }
    machine.link("compat/cuda.toml", "../a");
    machine.run(&["--compat", "compat"]).refused("cuda.toml: larger than the limit of 16 MiB");
}

#[test]
fn a_deeply_nested_snapshot_is_refused() {
    let machine = Machine::bare();
    machine.run(&["--from", &machine.write("a", "[".repeat(MIB))]).refused("recursion limit");
}

#[test]
fn includes_may_go_32_files_deep() {
    let machine = Machine::bare();
    for level in 1..=32 {
        machine.write(&level.to_string(), format!("-r {}", level + 1));
    }
    machine.write("33", "torch==2.3.1");
    assert_eq!(machine.check(&["--no-probe", "-r", "2"]).json()["planned"][0]["id"], "torch");
    machine
        .run(&["-r", "1"])
        .refused("33: too many files are included with -r or -c; the limit is 32 levels");
}

#[test]
fn includes_may_reach_1000_files() {
    let machine = Machine::bare();
    machine.write("b", "torch");
    machine.check(&["--no-probe", "-r", &machine.write("a", "-r b\n".repeat(999))]).expect(&[]);
    machine.run(&["-r", &machine.write("a", "-r b\n".repeat(1000))]).refused("1000 files");
}

#[test]
fn a_line_of_requirements_may_have_1_mib() {
    let machine = Machine::bare();
    machine.check(&["--no-probe", "-r", &machine.write("a", padded("torch", MIB))]).expect(&[]);
    machine.write("a", padded("numpy", MIB) + "\\\n ");
    machine.run(&["-r", "a"]).refused("a: line 1: longer than the limit of 1 MiB");
}

#[test]
fn a_line_with_no_end_is_refused_without_waiting_for_one() {
    for arguments in [&["explain", "--no-probe", "-"][..], &["summarize"]] {
        let machine = Machine::bare();
        let mut command = machine.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut pipe, block) = (child.stdin.take().unwrap(), vec![b'x'; MIB]);
        let taken = (0..64).take_while(|_| pipe.write_all(&block).is_ok()).count();
        drop(pipe);
        let output = child.wait_with_output().unwrap();
        assert_eq!((taken, output.status.code()), (16, Some(2)));
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(error.contains("line 1 is longer than the limit of 16 MiB"), "{error}");
    }
}

#[test]
fn a_bad_option_is_quoted_without_its_control_characters() {
    for option in ["--require", "--min-vram", "--for", "--assume", "--from", "--\x1b[2J"] {
        let run = Machine::bare().set("CLICOLOR_FORCE", "1").run(&[option, "a\x1b[2J\r\u{9b}"]);
        assert_eq!(run.code, 2);
        assert!(
            !run.stderr.contains(['\r', '\u{9b}']) && !run.stderr.contains("\x1b[2J"),
            "{run:?}"
        );
    }
}
