//! Ranks, the health of GPUs and their links, and the tests of `--deep` between them.

mod health;
mod launchers;
mod network;
mod ranks;
mod trials;

use simulated_driver::{Driver, Gpu};

use crate::support::*;

/// Eight H100s, of which the sixth may differ.
fn node(sixth: Gpu) -> Driver {
    driver580().gpus(5, h100()).gpu(sixth).gpus(2, h100()).peer_access()
}

fn with_variables(mut machine: Machine, variables: &str) -> Machine {
    for (name, value) in variables.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        machine.set(name, value);
    }
    machine
}

/// The GPUs on which the test kernel ran.
fn tested(run: &Run) -> Vec<u64> {
    let gpus = run.fact("/gpus/value");
    let passed = gpus.as_array().unwrap().iter().filter(|gpu| gpu["jit"]["state"] == "ok");
    passed.map(|gpu| gpu["cuda_index"].as_u64().unwrap()).collect()
}
