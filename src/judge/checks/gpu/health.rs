//! GPUs whose hardware is failing.

use crate::judge::checks::cuda_errors::ECC_UNCORRECTABLE;
use crate::judge::fixes::{driver, gpus};
use crate::judge::stack::Stack;
use crate::report::{CheckId, Condition, Finding, Fix, JobNeed, Step, codes, errors};
use crate::snapshot::{Gpu, RecoveryAction, RowRemap, Xid};
use crate::util::text;

pub fn label(gpu: &Gpu) -> String {
    let model = gpu.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    match gpu.cuda_index {
        Some(index) => format!("GPU {index}{model}"),
        None => format!("GPU {} of nvidia-smi{model}", gpu.nvml_index.unwrap_or(0)),
    }
}

/// Whether the test kernel was stopped by a memory error.
pub fn hit_ecc_error(gpu: &Gpu) -> bool {
    [&gpu.context, &gpu.jit].iter().any(|step| step.code() == Some(ECC_UNCORRECTABLE))
}

pub fn faults(stack: &Stack) -> Vec<Finding> {
    let mut unwell: Vec<(&Gpu, Fault)> = Vec::new();
    // A GPU in MIG mode is listed again as its instances, which all repeat its counters.
    for gpu in stack.machine.gpus.items().iter().filter(|gpu| gpu.mig_instances.is_none()) {
        let is_other_ranks =
            gpu.left_alone && stack.allocation.rank.is_some() && !is_jobs(stack, gpu);
        let Some(fault) = fault_of(stack, gpu).filter(|_| !is_other_ranks) else { continue };
        let is_repeat = |(other, same): &(&Gpu, Fault)| {
            gpu.is_mig_instance && other.nvml_index == gpu.nvml_index && *same == fault
        };
        if !unwell.iter().any(is_repeat) {
            unwell.push((gpu, fault));
        }
    }
    unwell.into_iter().map(|(gpu, fault)| finding(stack, gpu, fault)).collect()
}

/// Whether this process answers for it.
fn is_jobs(stack: &Stack, gpu: &Gpu) -> bool {
    let (allocation, visible) = (stack.allocation, stack.machine.visible_gpus());
    let ranges = [allocation.own(visible), allocation.unowned(visible)];
    gpu.cuda_index.is_some_and(|index| ranges.iter().any(|range| range.contains(&index)))
}

/// What is wrong with a GPU that can still be reached.
#[derive(Clone, Copy, PartialEq)]
enum Fault<'a> {
    RemapFailed,
    SramWornOut,
    StoppedKernel,
    Needs(RecoveryAction),
    /// It may have been reset since.
    Logged(&'a Xid),
    /// The driver contains each to the program that met it.
    PastErrors(u64),
    RemapPending,
}

/// The sentence about one entry in the kernel's log.
pub fn logged(xid: &Xid) -> String {
    let time = match xid.minutes_ago as usize {
        minutes @ ..120 => text::count(minutes, "minute"),
        minutes => text::count(minutes / 60, "hour"),
    };
    let meaning = errors::fatal_xid(xid.number).map_or("", |error| error.meaning);
    format!("The driver logged Xid {} {time} ago. {meaning}", xid.number).trim_end().to_owned()
}

fn fault_of<'a>(stack: &Stack<'a>, gpu: &Gpu) -> Option<Fault<'a>> {
    if gpu.row_remap == Some(RowRemap::Failed) {
        return Some(Fault::RemapFailed);
    }
    if gpu.sram_threshold_exceeded {
        return Some(Fault::SramWornOut);
    }
    if hit_ecc_error(gpu) {
        return Some(Fault::StoppedKernel);
    }
    if let Some(action) = gpu.recovery_action {
        return Some(Fault::Needs(action));
    }
    let is_own =
        |xid: &&Xid| gpu.pci_address.as_ref().is_some_and(|at| at.starts_with(&xid.address));
    if let Some(xid) = stack.machine.driver.xids.items().iter().rfind(is_own) {
        return Some(Fault::Logged(xid));
    }
    if let Some(count @ 1..) = gpu.uncorrected_ecc_errors {
        return Some(Fault::PastErrors(count));
    }
    (gpu.row_remap == Some(RowRemap::Pending)).then_some(Fault::RemapPending)
}

fn finding(stack: &Stack, gpu: &Gpu, fault: Fault) -> Finding {
    let (kind, label) = (&codes::GPU_UNHEALTHY, label(gpu));
    let errors = format!("{label} has memory errors.");
    let finding = match fault {
        Fault::RemapFailed => {
            kind.fail(errors).detail("It could not replace the bad part of its memory.")
        }
        Fault::SramWornOut => kind
            .fail(errors)
            .detail("Those in its on-chip memory (SRAM) have passed NVIDIA's limit."),
        Fault::Logged(xid) => kind
            .warn(format!("{label} has had a serious error."))
            .detail(logged(xid))
            .without_symptoms(),
        Fault::StoppedKernel => kind
            .fail(errors)
            .detail("An uncorrectable ECC error stopped the test kernel.")
            .also_seen_by(CheckId::Jit),
        Fault::Needs(RecoveryAction::Reset) => {
            kind.fail(format!("The driver says that {label} needs a reset.")).without_symptoms()
        }
        Fault::Needs(RecoveryAction::DrainPeers) => kind
            .warn(format!("The driver asks for a pause in direct copies to and from {label}."))
            .without_symptoms(),
        Fault::Needs(RecoveryAction::Reboot) => {
            kind.fail(format!("The driver says that {label} needs a reboot.")).without_symptoms()
        }
        Fault::PastErrors(count) => {
            kind.warn(format!("{label} has had memory errors.")).detail(format!(
                "It has had {} since the driver started. New jobs can still run on it.",
                text::count(count as usize, "uncorrected ECC error")
            ))
        }
        Fault::RemapPending => {
            kind.warn(errors).detail("It needs a reset to replace the bad part of its memory.")
        }
    };
    finding
        .needed(need(stack, gpu))
        .on_gpus(gpu.cuda_index)
        .fixes(gpus::use_others(stack, |other| fault_of(stack, other).is_none()))
        .fix(repair(stack, gpu, fault))
}

fn need(stack: &Stack, gpu: &Gpu) -> JobNeed {
    // One that CUDA does not see is another job's.
    if gpu.cuda_index.is_none() {
        return JobNeed::No;
    }
    // Without a command, the machine itself is what is checked.
    JobNeed::unless_known(stack.job.command.is_none() || is_jobs(stack, gpu), Condition::UsesGpu)
}

fn repair(stack: &Stack, gpu: &Gpu, fault: Fault) -> Fix {
    match fault {
        Fault::RemapFailed | Fault::SramWornOut => {
            return Fix::advice("Have the GPU replaced. A reset does not repair it.").on_host();
        }
        Fault::Needs(RecoveryAction::Reboot) => return driver::reboot("Reboot the machine."),
        _ => {}
    }
    let reset = gpus::selector(stack, [gpu])
        .map(|which| Step::RunAsRoot(format!("nvidia-smi {which} --gpu-reset")));
    let text = "When no job uses the GPU, reset it. If the problem comes back, have it replaced.";
    Fix::new(text, reset).on_host()
}
