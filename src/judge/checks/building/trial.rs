//! What came of the compilations of `--build`.

use super::label;
use crate::judge::checks::unexamined::{self, was_cut_short};
use crate::judge::fixes::{compiler, nvcc as nvcc_fix};
use crate::judge::stack::Stack;
use crate::report::{CheckId, Finding, Fix, Status, Step, codes};
use crate::snapshot::{Cause, Fact, FactKey, Failure, Nvcc, Outcome};
use crate::util::text;
use crate::util::units::Capability;

/// The row's status if it has no finding, and the end of its summary.
pub fn result(stack: &Stack, nvcc: &Nvcc) -> (Status, String) {
    if nvcc.compilations.is_empty() {
        let why = if is_described(stack) { "a described machine" } else { "a saved snapshot" };
        return (Status::Unknown, format!("nothing was compiled on {why}"));
    }
    let passed: Vec<_> =
        nvcc.compilations.iter().filter(|one| one.outcome == Outcome::Ok).collect();
    let targets = text::list(passed.iter().filter_map(|one| Some(one.compute_capability?.sm())));
    match (passed.is_empty(), targets.is_empty()) {
        (true, _) if failures(nvcc).all(never_ran) => (Status::Unknown, "not tested".to_owned()),
        (true, _) => (Status::Skip, "could not compile a test file".to_owned()),
        (false, true) => (Status::Pass, "compiled a test file".to_owned()),
        (false, false) => (Status::Pass, format!("compiled a test file for {targets}")),
    }
}

fn failures(nvcc: &Nvcc) -> impl Iterator<Item = &Failure> {
    nvcc.compilations.iter().filter_map(|compilation| compilation.outcome.failure())
}

fn never_ran(failure: &Failure) -> bool {
    was_cut_short(failure) || failure.cause == Cause::Unreadable
}

/// The first failure that is neither a refused GPU nor our own.
pub fn error(nvcc: &Nvcc) -> Option<&Failure> {
    failures(nvcc).find(|failure| !never_ran(failure) && failure.cause != Cause::UnknownTarget)
}

pub fn quote(error: &Failure) -> String {
    match error.cause {
        Cause::Exit(_) if !error.detail.is_empty() => format!("Error: {}", error.detail),
        _ => format!("Error: {error}"),
    }
}

pub fn failed(stack: &Stack, nvcc: &Nvcc) -> Option<Finding> {
    // With no architecture of ours, a refused one comes from nvcc's own flags.
    let untargeted = nvcc.compilations.iter().find(|one| one.compute_capability.is_none());
    let refusal = untargeted.and_then(|one| one.outcome.failure()).filter(|one| !never_ran(one));
    Some(
        codes::BUILD_FAILED
            .fail(format!("{} could not compile a small test file.", label(nvcc)))
            .detail(quote(error(nvcc).or(refusal)?))
            .detail(format!("nvcc: {}", nvcc.path))
            .fixes(compiler::without_flags(stack.machine))
            .fixes(nvcc.version.as_ref().map(|cuda| nvcc_fix::install(stack, cuda))),
    )
}

pub fn unfinished(stack: &Stack, nvcc: &Nvcc) -> Option<Finding> {
    if nvcc.compilations.is_empty() {
        return not_recorded(stack);
    }
    if let Some(failure) = failures(nvcc).find(|failure| never_ran(failure)) {
        return Some(cut_short(stack, failure));
    }
    let was_tried =
        |gpu: Capability| nvcc.compilations.iter().any(|one| one.compute_capability == Some(gpu));
    let untried = stack.gpus_where(|gpu| !was_tried(gpu));
    let headline = format!("Compiling for {} could not be checked.", untried.models());
    let finding = codes::NOT_CHECKED
        .warn(headline)
        .detail("The snapshot was saved with other GPUs.")
        .fix(Fix::advice(format!(
            "Use {} on the machine itself, with the same {}.",
            stack.caller().flag("build"),
            stack.caller().option("assume")
        )));
    (!untried.is_empty()).then_some(finding)
}

pub fn cut_short(stack: &Stack, failure: &Failure) -> Finding {
    const WHAT: &str = "Compiling CUDA code";
    if failure.cause != Cause::Unreadable {
        return unexamined::not_checked(stack.machine, CheckId::Build, WHAT, failure);
    }
    codes::NOT_CHECKED
        .warn(format!("{WHAT} could not be checked."))
        .detail(format!("Reason: {failure}"))
        .fix(Fix::advice("Set TMPDIR (on Windows, TMP) to a folder that you can write to."))
}

/// What was left out of a described machine is no finding: the row says it.
pub fn not_recorded(stack: &Stack) -> Option<Finding> {
    let save = Step::run("cuda-preflight snapshot --build");
    let finding = codes::NOT_CHECKED
        .warn("Compiling CUDA code could not be checked.")
        .detail("The snapshot was saved without --build.")
        .fix(Fix::new("Save it again, on that machine.", [save]));
    (!is_described(stack)).then_some(finding)
}

fn is_described(stack: &Stack) -> bool {
    let machine = stack.machine;
    machine.toolkits == Fact::Skipped || machine.assumed.iter().copied().any(FactKey::replaces_nvcc)
}
