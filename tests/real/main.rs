//! NVIDIA's real binaries, with no GPU. `tools/test/real` fetches them and runs this.

mod building;
mod compilers;
mod containers;
mod errors;
mod graphics;
mod installer_settings;
mod interpreters;
mod libraries;
mod nccl;
mod packages;
mod pip;
mod podman;
mod reboot;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;
mod video;

use simulated_driver::{Driver, Gpu};
use support::{Machine, part};

/// What follows `start` in a file's name. Debian's updates change a driver's version.
fn version_in(folder: &str, start: &str) -> String {
    let names = std::fs::read_dir(part(folder)).unwrap().map(|file| file.unwrap().file_name());
    let ends = names.filter_map(|name| Some(name.to_str()?.strip_prefix(start)?.to_owned()));
    ends.max_by_key(String::len).unwrap()
}

/// A simulated libcuda and NVML, to stand beside real libraries of that version.
fn machine_on(version: &str, gpu: Gpu) -> Machine {
    let cuda = if version.starts_with("470.") { (11, 4) } else { (12, 2) };
    Machine::with(Driver::new(version, cuda).gpu(gpu))
}
