//! Packages that are not installed yet: from the table, and from their wheels.

mod beside_torch;
mod certainty;
mod frameworks;
mod pins;
mod reported;
mod sets;
mod unknown;
mod verdicts;
mod wheels;

use crate::support::*;

const RTX_5090: &str = "gpu=5090 driver=580.95.05 python=3.11";

/// The report on a described machine, for a requirements file.
fn with_file(facts: &str, contents: &str) -> Run {
    let machine = Machine::bare();
    machine.write("requirements.txt", contents);
    machine.check(
        &[&assuming(&format!("arch=x86_64 {facts}"))[..], &["-r", "requirements.txt"]].concat(),
    )
}

/// The requirements of every pip command, as words for `described`.
fn requirements_in(commands: &str) -> String {
    let words = commands.split_whitespace().map(|word| word.trim_matches('\''));
    words.filter(|word| word.contains("==")).collect::<Vec<_>>().join(" ")
}
