//! `-r` with project files, lock files and conda environments.

mod conda;
mod foreign;
mod locks;
mod pyproject;
mod requirements_txt;
mod settings;

use crate::support::*;

const LINUX: &str = "os=linux arch=x86_64 python=3.11 gpu=A100";
const WINDOWS: &str = "os=windows arch=x86_64 python=3.11 gpu=A100";

fn sample(name: &str) -> String {
    format!("{}/tests/fixtures/projects/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn check(facts: &str, file: &str, more: &[&str]) -> Run {
    Machine::bare().check(&[&assuming(facts)[..], &["-r", file], more].concat())
}

fn check_text(facts: &str, text: &str) -> Run {
    let machine = Machine::bare();
    check(facts, &machine.write("any-name", text), &[])
}

#[track_caller]
fn torch(run: &Run) -> String {
    run.summary("torch").split(' ').next().unwrap().to_owned()
}

const WITH_CU118: [&str; 5] = [
    "poetry/pyproject.toml",
    "poetry/poetry.lock",
    "pylock.toml",
    "report.json",
    "environment.yml",
];

#[test]
fn every_format_is_known_by_its_content_however_it_was_saved() {
    for name in WITH_CU118 {
        let text = std::fs::read_to_string(sample(name)).unwrap();
        let of_windows = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"));
        let utf16 = of_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into_bytes(), of_windows.into_bytes(), utf16] {
            let machine = Machine::bare();
            let run = check(LINUX, &machine.write("requirements.txt", bytes), &[]).expect(&[]);
            assert_eq!(torch(&run), "2.5.1+cu118", "{name}");
        }
    }
}

#[test]
fn every_format_can_come_from_a_pipe() {
    let piped = |path: &str| {
        let arguments = [&assuming(LINUX)[..], &["--json", "-r", "-"]].concat();
        Run::of(Machine::bare().command(&arguments).stdin(std::fs::File::open(path).unwrap()))
    };
    for name in WITH_CU118 {
        assert_eq!(torch(&piped(&sample(name))), "2.5.1+cu118", "{name}");
    }
    piped("/dev/null").refused("Did the command before the pipe fail?");
    Machine::bare().run(&["-r", "-", "--from", "-"]).refused("cannot both be standard input");
}

#[test]
fn a_file_that_was_cut_short_is_never_ready_with_another_torch() {
    for name in WITH_CU118.into_iter().filter(|name| name.contains("lock") || name.contains("json"))
    {
        let text = std::fs::read_to_string(sample(name)).unwrap();
        let machine = Machine::bare();
        for end in (1..text.len()).step_by(37) {
            let file = machine.write("cut", &text[..end]);
            let run = machine.run(&[&assuming(LINUX)[..], &["--json", "-r", &file]].concat());
            let is_right =
                run.code == 2 || !run.findings().is_empty() || torch(&run) == "2.5.1+cu118";
            assert!(is_right, "{name} at {end}: {run:?}");
        }
    }
}
