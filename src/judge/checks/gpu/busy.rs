//! GPUs that refuse another process.

use crate::judge::checks::{cuda_errors as errors, refusals, vram};
use crate::judge::fixes::{gpus as fix, processes};
use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::{CheckId, Finding, Fix, Step, codes};
use crate::snapshot::{ComputeMode, Gpu, Kernel, Outcome, Process};
use crate::util::units::Size;

pub fn is_busy(gpu: &Gpu) -> bool {
    let is_restricted = gpu.compute_mode.is_some_and(|mode| mode != ComputeMode::Shared);
    match gpu.context.code() {
        Some(errors::DEVICE_UNAVAILABLE) => true,
        Some(errors::INVALID_DEVICE) => is_restricted,
        _ => false,
    }
}

/// The program that started us is the job, unless `run` is to start another.
pub fn is_held_by_caller(stack: &Stack, gpu: &Gpu) -> bool {
    let is_caller = |process: &Process| process.is_caller || process.kernel == Some(Kernel::This);
    gpu.compute_mode == Some(ComputeMode::Exclusive)
        && stack.job.command.is_none()
        && processes::visible(stack, gpu).iter().any(is_caller)
}

/// For a GPU that was not tried.
fn is_idle(gpu: &Gpu) -> bool {
    gpu.left_alone && gpu.processes.as_ref().is_some_and(Vec::is_empty)
}

pub fn in_use(stack: &Stack, gpu: &VisibleGpu) -> Option<Finding> {
    if !is_busy(gpu.facts) {
        return None;
    }
    if is_held_by_caller(stack, gpu.facts) {
        let note = codes::GPU_BUSY
            .note(format!("Your program already uses {}.", gpu.label()))
            .detail("It is in exclusive mode, so the test kernel could not run beside it.");
        return Some(note.without_symptoms().on_gpus([gpu.index]));
    }
    let headline = format!("{} does not accept your job.", gpu.label());
    let finding = codes::GPU_BUSY.fail(headline).needed(gpu.need());
    let users = vram::users(stack, gpu.facts).map(|users| format!("It is used by {users}."));
    let finding = match gpu.facts.compute_mode {
        Some(ComputeMode::Prohibited) => {
            finding.detail("It is in prohibited mode, so no process can use it.")
        }
        Some(ComputeMode::Exclusive) => finding
            .detail("It is in exclusive mode, so only one process can use it at a time.")
            .details(users)
            .temporary(),
        Some(ComputeMode::Shared) | None => {
            finding.detail("It is busy or unavailable (error 46).").details(users).temporary()
        }
    };
    let finding = finding
        .on_gpus([gpu.index])
        .also_seen_by(CheckId::Jit)
        .fixes(fix::use_others(stack, |other| other.context == Outcome::Ok || is_idle(other)));
    // MPS wants exclusive mode, so that every job goes through it.
    if processes::visible(stack, gpu.facts).iter().any(processes::is_mps_server) {
        return Some(finding.fixes_first([refusals::connect_to_mps()]));
    }
    let share = fix::selector(stack, [gpu.facts])
        .map(|which| Step::RunAsRoot(format!("nvidia-smi {which} -c DEFAULT")));
    Some(
        finding
            .fixes(processes::stop(stack, gpu.facts, Size(0)))
            .fix(Fix::new("Let processes share this GPU.", share).on_host()),
    )
}
