//! Does nvcc's CUDA release suit the GPUs, the driver and the packages?

use super::label;
use crate::judge::checks::{driver, toolkit as toolkit_check};
use crate::judge::fixes::{nvcc as fix, toolkit};
use crate::judge::stack::Stack;
use crate::report::symptoms::Placeholder;
use crate::report::{Finding, Severity, codes};
use crate::snapshot::{Cause, Compilation, Nvcc, Outcome, Trial};
use crate::util::units::Version;

/// All that is wrong with its release, in the order in which to fix it.
pub fn faults(stack: &Stack, nvcc: &Nvcc) -> impl Iterator<Item = Finding> + use<> {
    [against_gpus(stack, nvcc, None), against_framework(stack, nvcc), against_driver(stack, nvcc)]
        .into_iter()
        .flatten()
}

pub fn against_gpus(stack: &Stack, nvcc: &Nvcc, oldest: Option<&Version>) -> Option<Finding> {
    let trials: Vec<Trial> = nvcc.compilations.iter().filter_map(about_target).collect();
    let dropped = || {
        let cuda = nvcc.version.as_ref()?;
        toolkit_check::dropped_gpu(stack, &label(nvcc), cuda, &trials, Severity::Fail)
    };
    let finding = too_old(stack, nvcc, &trials).or_else(dropped)?;
    Some(with_another(stack, nvcc, finding, oldest))
}

/// Any other failure says nothing of the architecture.
fn about_target(compilation: &Compilation) -> Option<Trial> {
    let outcome = compilation.outcome.clone();
    let is_refusal = outcome.failure().is_some_and(|one| one.cause == Cause::UnknownTarget);
    let compute_capability = compilation.compute_capability?;
    (is_refusal || outcome == Outcome::Ok).then_some(Trial { compute_capability, outcome })
}

fn too_old(stack: &Stack, nvcc: &Nvcc, trials: &[Trial]) -> Option<Finding> {
    let refused = stack.not_yet_supported(nvcc.version.as_ref(), trials)?;
    let gpus = &refused.gpus;
    let headline = format!("{} is too old for {}.", label(nvcc), gpus.models());
    let first = refused
        .nearest_release
        .map(|first| format!("The first CUDA version for {} is {first}.", gpus.architectures()));
    Some(
        codes::NVCC_TOO_OLD
            .fail(headline)
            .needed(gpus.need())
            .details(first)
            .on_gpus(gpus.indices())
            .rests_on(refused.unverified),
    )
}

/// PyTorch refuses another major, and only warns of another minor.
pub fn against_framework(stack: &Stack, nvcc: &Nvcc) -> Option<Finding> {
    let (framework, own) = stack.extension_builder()?;
    let cuda = nvcc.version.as_ref().filter(|cuda| cuda.major() != own.major())?;
    let finding = codes::NVCC_MISMATCH
        .fail(format!("{} is built with CUDA {own}, but nvcc is {cuda}.", framework.label()))
        .detail("It refuses to build extensions with an nvcc of another major version.")
        .error_value(Placeholder::Needed, own)
        .error_value(Placeholder::Found, cuda);
    Some(with_another(stack, nvcc, finding, None))
}

pub fn against_driver(stack: &Stack, nvcc: &Nvcc) -> Option<Finding> {
    let finding = driver::too_old_for(stack, &label(nvcc), nvcc.version.as_ref()?, Severity::Fail)?;
    Some(with_another(stack, nvcc, finding, None))
}

pub fn older_than(stack: &Stack, nvcc: &Nvcc, who: &str, oldest: &Version) -> Option<Finding> {
    let cuda = nvcc.version.as_ref().filter(|cuda| **cuda < oldest.release())?;
    let finding = codes::NVCC_TOO_OLD
        .fail(format!("nvcc {cuda} is too old for {who}."))
        .detail(format!("It needs nvcc {oldest} or newer."))
        .without_symptoms();
    Some(with_another(stack, nvcc, finding, Some(oldest)))
}

fn with_another(stack: &Stack, nvcc: &Nvcc, finding: Finding, oldest: Option<&Version>) -> Finding {
    let stack = &toolkit::for_finding(stack, &finding);
    let is_wanted = |cuda: &Version| {
        oldest.is_none_or(|oldest| cuda >= oldest) && nvcc.version != Some(cuda.release())
    };
    finding
        .detail(format!("nvcc: {}", nvcc.path))
        .fixes(fix::another(stack, is_wanted))
        .or_advise(&fix::no_release(stack))
}
