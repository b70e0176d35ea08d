//! `--model`: its files, its figures, and whether it fits.

mod cache;
mod damaged;
mod engines;
mod features;
mod files;
mod folders;
mod verdicts;

use serde_json::{Value, json};
use simulated_driver::Gpu;

use crate::support::*;

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// The report's `model`, whatever the machine.
fn figures(machine: &Machine, options: &str) -> Value {
    machine.check(&words(&format!("--no-probe --model {options}"))).json()["model"].take()
}

/// So many RTX 4090s, and a Llama `m` with so many GiB of weights.
fn with_llama(gpus: usize, gib: u64) -> Machine {
    let machine = Machine::with(driver535().gpus(gpus, rtx4090()));
    machine.model("m", llama(), gib * GIB);
    machine
}
