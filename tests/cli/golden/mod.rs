//! Whole reports, compared with the files in `snapshots`. docs/testing.md says how to update them.

mod building;
mod case;
mod clusters;
mod commands;
mod complete;
mod cudnn;
mod distributions;
mod driver;
mod driver_installs;
mod driver_upgrades;
mod explain;
mod fabric;
mod frameworks;
mod gpus;
mod host;
mod host_services;
mod kernel_module;
mod libraries;
mod links;
mod memory;
mod models;
mod old_gpus;
mod packages;
mod planned;
mod projects;
mod reported;
mod run_time_compilers;
mod toolkits;
mod unexamined;

use case::Case;
use serde_json::{Value, json};
use simulated_driver::{Driver, Effect, Gpu};

use crate::support::*;

/// CUDA 11's wheel writes a library made of `code` over the NCCL of CUDA 12's.
fn overwrite_nccl(machine: &Machine, code: &str) {
    let file = "nvidia/nccl/lib/libnccl.so.2";
    let path = machine.path(&format!("{SITE}/{file}"));
    Library::new(code).build(&path);
    machine.record("nvidia_nccl_cu12-2.27.3", file, 1);
    machine.record("nvidia_nccl_cu11-2.14.3", file, path.metadata().unwrap().len());
}
