//! Did the driver compile the test kernel, and did each GPU run it correctly?

use super::cuda_errors::{self as errors, describe, ended_process};
use super::{gpu, refusals, vram};
use crate::judge::fixes::driver as fix;
use crate::judge::stack::{GpuSet, Stack, VisibleGpu};
use crate::report::symptoms::NO_JIT_LIBRARY;
use crate::report::{CheckId, Diagnostics, Finding, Fix, Scope, Status, Step, codes};
use crate::snapshot::{Cause, Failure, Outcome};
use crate::util::text;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    if stack.gpus.is_empty() {
        return super::row_without_gpu(stack, diagnostics, CheckId::Jit);
    }
    if stack.machine.is_described() {
        return diagnostics.row(CheckId::Jit, Status::Skip, "not tested: the machine is assumed");
    }
    for (failure, gpus) in failures(stack) {
        let mut finding = finding(stack, failure, &gpus).on_gpus(gpus.indices());
        // Failing memory can cause any error, but a wrong result must always be seen.
        if failure.cause != Cause::WrongResult {
            finding = finding.hidden_if(|cause, own| {
                *cause.kind == codes::GPU_UNHEALTHY
                    && own.gpus.iter().all(|index| cause.gpus.contains(index))
            });
        }
        diagnostics.add(finding);
    }
    let (status, summary) = summary(stack);
    diagnostics.row(CheckId::Jit, status, summary);
}

/// Each distinct failure, with the GPUs that had it.
fn failures<'a>(stack: &Stack<'a>) -> Vec<(&'a Failure, GpuSet<'a>)> {
    let mut failures: Vec<(&Failure, GpuSet)> = Vec::new();
    for gpu in &stack.gpus {
        let Some(failure) = own_failure(gpu) else { continue };
        match failures.iter_mut().find(|(other, _)| *other == failure) {
            Some((_, gpus)) => gpus.0.push(*gpu),
            None => failures.push((failure, GpuSet(vec![*gpu]))),
        }
    }
    failures
}

fn summary(stack: &Stack) -> (Status, String) {
    let (mut passed, mut failed, mut untested) = (Vec::new(), Vec::new(), Vec::new());
    for gpu in &stack.gpus {
        if own_failure(gpu).is_some() {
            failed.push(gpu.index);
        } else if gpu.facts.jit == Outcome::Ok {
            passed.push(gpu.index);
        } else {
            untested.push(gpu.index);
        }
    }
    // Another check reports why a GPU was not tested.
    let job_is_untested = stack.gpus.iter().any(|gpu| gpu.used && untested.contains(&gpu.index));
    let status = if passed.is_empty() || job_is_untested { Status::Skip } else { Status::Pass };
    let groups =
        [("compiled and ran a test kernel", passed), ("failed", failed), ("not tested", untested)];
    let parts = groups
        .into_iter()
        .filter(|(_, gpus)| !gpus.is_empty())
        .map(|(result, gpus)| format!("{result} on {}", text::gpus(&gpus)));
    (status, text::join(parts, "; "))
}

/// A failure that has no code of its own in another check.
fn own_failure<'a>(gpu: &VisibleGpu<'a>) -> Option<&'a Failure> {
    let failure = gpu.facts.context.failure().or(gpu.facts.jit.failure())?;
    let has_other_code = ended_process(failure)
        || gpu.facts.context.code() == Some(errors::SYSTEM_NOT_READY)
        || vram::ran_out(gpu.facts)
        || gpu::busy::is_busy(gpu.facts)
        || gpu::health::hit_ecc_error(gpu.facts);
    if has_other_code { None } else { Some(failure) }
}

fn finding(stack: &Stack, failure: &Failure, gpus: &GpuSet) -> Finding {
    let on = text::list(gpus.0.iter().map(VisibleGpu::label));
    let error = format!("Error: {}", describe(failure));
    let failed = || {
        let headline = format!("A small test kernel did not run on {on}.");
        codes::JIT_FAILED.fail(headline).needed(gpus.need())
    };
    match failure.cause {
        Cause::Code(errors::JIT_COMPILATION_DISABLED) => codes::JIT_FAILED
            .warn(format!("The driver is not allowed to compile kernels for {on}."))
            .detail("Kernels that are already compiled still run.")
            .detail(error)
            .without_symptoms()
            .with_scope(Scope::Job)
            .fix(Fix::new("Allow it.", [Step::UnsetVariable("CUDA_DISABLE_PTX_JIT")])),
        Cause::Code(errors::JIT_COMPILER_NOT_FOUND) => failed()
            .detail("A part of the driver is missing: libnvidia-ptxjitcompiler.so.1.")
            .detail(error)
            .typical(NO_JIT_LIBRARY)
            .fix(fix::install(stack, "the complete driver")),
        // Wrong arithmetic is failing hardware, whichever GPU the job uses.
        Cause::WrongResult => codes::JIT_FAILED
            .fail(format!("A small test kernel gave a wrong result on {on}."))
            .detail("This points to a hardware problem.")
            .detail(error)
            .without_symptoms()
            .fix(fix::read_kernel_log(stack.machine))
            .fix(Fix::advice(
                "Turn off any overclocking. If it happens again, have the GPU tested.",
            )),
        _ => refusals::explain(&failed(), failure)
            .unwrap_or_else(|| {
                failed().fix(fix::read_kernel_log(stack.machine)).fix(fix::reinstall(stack))
            })
            .detail(error),
    }
}
