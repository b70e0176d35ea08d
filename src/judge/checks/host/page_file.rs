//! Windows backs every byte of GPU memory with a promise of memory or page file.

use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::{Finding, codes};
use crate::util::units::Size;

pub fn too_small(stack: &Stack) -> Option<Finding> {
    let commit = stack.machine.host.commit.as_ref()?;
    let limit = commit.page_file_limit_bytes?;
    let room = commit.available_bytes.plus(limit.minus(commit.page_file_bytes));
    let gpus = stack.used_gpus().filter(|gpu| !gpu.facts.tcc);
    // Few jobs fill a GPU, so without --min-vram half of it must be unusable.
    let need =
        |gpu: &VisibleGpu| stack.job.min_vram.or(gpu.facts.free_bytes.map(|free| Size(free.0 / 2)));
    let wanted = gpus.filter_map(need).fold(Size(0), Size::plus);
    if room >= wanted {
        return None;
    }
    let state = if limit.0 == 0 { "is off".to_owned() } else { format!("is limited to {limit}") };
    Some(
        codes::PAGE_FILE_SMALL
            .warn(format!("The Windows page file {state}."))
            .detail(format!("Programs can use only {room} of GPU memory, even if more is free."))
            .fix(codes::PAGE_FILE_SMALL.fix.to_fix()),
    )
}
