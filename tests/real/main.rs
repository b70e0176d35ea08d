//! NVIDIA's real binaries, with no GPU. `tools/test-real` fetches them and runs this.

mod building;
mod compilers;
mod containers;
mod installer_settings;
mod interpreters;
mod libraries;
mod nccl;
mod packages;
mod pip;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;

use support::part;
