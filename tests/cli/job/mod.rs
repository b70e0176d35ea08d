//! One command finds the job, and says what the machine is ready for.

mod environments;
mod installs;
mod interpreters;
mod paths;
mod projects;
mod report_rows;
mod results;

use serde_json::Value;

use crate::support::*;

/// A B200, and on PATH a Python with nothing in it.
fn new_gpu() -> Machine {
    Machine::with(driver580().gpu(b200())).with_python()
}

fn headline(run: &Run) -> String {
    run.json()["headline"].as_str().unwrap().to_owned()
}

/// Each as "torch works".
fn software(run: &Run) -> Vec<String> {
    let word = |one: &Value, field: &str| one[field].as_str().unwrap().to_owned();
    let all = run.json()["software"].take();
    all.as_array()
        .unwrap()
        .iter()
        .map(|one| word(one, "name") + " " + &word(one, "result"))
        .collect()
}

fn prefix(run: &Run) -> Value {
    run.fact("/python/value/prefix")
}

fn check_in(machine: &Machine, folder: &str, arguments: &[&str]) -> Run {
    std::fs::create_dir_all(machine.path(folder)).unwrap();
    Run::of(machine.command(arguments).arg("--json").current_dir(machine.path(folder)))
        .into_report()
}
