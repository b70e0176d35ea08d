//! The Windows build under Wine, on the simulated driver. `tools/test/windows` runs this.

mod frameworks;
mod machine;
#[path = "../support/mod.rs"]
mod support;
mod windows;
