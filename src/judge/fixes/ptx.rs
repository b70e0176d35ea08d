//! A driver that can also compile the PTX that the frameworks depend on.

use super::driver;
use crate::judge::stack::{Coverage, Stack};
use crate::report::Fix;
use crate::util::units::Version;

/// The oldest driver of a CUDA major runs its compiled kernels, but refuses its later PTX.
pub fn upgrade_driver(stack: &Stack, needed: Option<Version>) -> Option<Fix> {
    let for_ptx = stack.frameworks.iter().filter_map(|framework| {
        let build = framework.build.known()?;
        let gpus = stack.gpus_where(|gpu| stack.coverage(build, gpu) == Coverage::Ptx);
        let cuda = build.cuda.as_ref().filter(|_| !gpus.is_empty())?;
        stack.paired_driver(cuda)
    });
    let higher = for_ptx.max().filter(|ptx| needed.as_ref().is_some_and(|needed| ptx > needed));
    higher
        .and_then(|ptx| driver::upgrade(stack, Some(ptx)))
        .or_else(|| driver::upgrade(stack, needed))
}
