//! Which GPUs get a context. One on another job's GPU can lock that job out, or take its last memory.

use std::collections::BTreeMap;

use super::join;
use crate::snapshot::{Allocation, ComputeMode, Gpu};
use crate::util::units::Size;

/// A context takes some hundreds of MiB, and a running job may want more at any moment.
const NEARLY_FULL: Size = Size::mib(2048);

/// Returns the numbers of the GPUs to test, and marks the others as left alone.
pub fn choose(
    allocation: Allocation,
    of_cuda: &mut BTreeMap<usize, Gpu>,
    of_nvml: &[Gpu],
) -> Vec<usize> {
    let own = allocation.own(of_cuda.len());
    for (_, gpu) in of_cuda.iter_mut().filter(|(index, _)| !own.contains(index)) {
        // Without NVML, free memory can be read only by making a context.
        let may_be_full = of_nvml.is_empty()
            || of_nvml.iter().any(|other| join::is_same(gpu, other) && is_nearly_full(other));
        let is_exclusive = gpu.compute_mode == Some(ComputeMode::Exclusive);
        gpu.left_alone = allocation.rank.is_some() || is_exclusive || may_be_full;
    }
    of_cuda.iter().filter(|(_, gpu)| !gpu.left_alone).map(|(index, _)| *index).collect()
}

fn is_nearly_full(gpu: &Gpu) -> bool {
    let sizes = gpu.free_bytes.zip(gpu.total_bytes);
    sizes.is_some_and(|(free, total)| free < NEARLY_FULL && free < total.minus(free))
}
