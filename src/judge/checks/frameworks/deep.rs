//! `--deep`: a real run outranks what the files suggest.

use crate::judge::checks::gpu::busy::is_held_by_caller;
use crate::judge::checks::unexamined::never_reached_gpu;
use crate::judge::stack::Stack;
use crate::matrix::profiles::profile;
use crate::report::{Finding, Fix, codes};
use crate::snapshot::{Cause, DeepStage, Failure, Framework, Outcome};

pub fn summary(framework: &Framework) -> Option<&'static str> {
    match &framework.deep {
        Outcome::Ok if profile(framework.id).deep_test_computes => {
            Some("ran a small test on the GPU")
        }
        Outcome::Ok => Some("imported without errors"),
        Outcome::Failed(failure) if failure.cause == Cause::OutOfTime => {
            Some("no time was left for --deep")
        }
        Outcome::Failed(_) | Outcome::Skipped => None,
    }
}

pub fn weigh(stack: &Stack, framework: &Framework, findings: Vec<Finding>) -> Vec<Finding> {
    match &framework.deep {
        Outcome::Ok if profile(framework.id).deep_test_computes => {
            findings.into_iter().map(|finding| after_success(stack, finding)).collect()
        }
        Outcome::Failed(failure) if !never_reached_gpu(failure) => {
            after_failure(stack, framework, failure, findings)
        }
        Outcome::Ok | Outcome::Failed(_) | Outcome::Skipped => findings,
    }
}

fn after_success(stack: &Stack, finding: Finding) -> Finding {
    let tried = stack.gpus.first().map_or(0, |gpu| gpu.index);
    if !finding.is_failure() || finding.gpus.iter().any(|gpu| *gpu != tried) {
        return finding;
    }
    finding.uncertain("However, the small test of --deep did run.")
}

fn after_failure(
    stack: &Stack,
    framework: &Framework,
    failure: &Failure,
    mut findings: Vec<Finding>,
) -> Vec<Finding> {
    let needs_gpu = DeepStage::of(failure) != DeepStage::Import;
    if needs_gpu && stack.gpus.first().is_some_and(|gpu| is_held_by_caller(stack, gpu.facts)) {
        let finding = codes::NOT_CHECKED
            .warn(format!("The test of --deep could not run for {}.", framework.label()))
            .detail("The GPU is in exclusive mode, and the program that started this check has it.")
            .fix(Fix::advice(format!(
                "Use {} before your program first uses the GPU.",
                stack.caller().flag("deep")
            )));
        findings.push(finding);
        return findings;
    }
    if let Some(cause) = findings.iter_mut().find(|finding| finding.is_failure()) {
        cause.details.push(format!("The test of --deep failed too: {failure}"));
    }
    let finding = codes::DEEP_FAILED
        .fail(format!("{} failed a real test.", framework.label()))
        .detail(format!("Error: {failure}"))
        .fix(Fix::reinstall(framework.id))
        .hidden_by(findings.iter().filter(|finding| finding.is_failure()));
    let lacked_gpu = needs_gpu && stack.gpus.is_empty();
    findings.push(if lacked_gpu { finding.hidden_by_missing_gpus() } else { finding });
    findings
}
