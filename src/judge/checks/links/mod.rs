//! Can the job's GPUs talk to each other, and to other machines?

mod network;
mod nvlink;
mod trials;

use crate::judge::stack::Stack;
use crate::report::{CheckId, Diagnostics, Status};
use crate::util::text;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    if stack.gpus.is_empty() || stack.machine.is_described() {
        return;
    }
    let mut findings = nvlink::not_working(stack);
    findings.extend(network::misconfigured(stack));
    let of_trials = trials::failures(stack, &findings);
    findings.extend(of_trials);
    if stack.gpus_of_job() < 2 && findings.is_empty() {
        return;
    }
    let (status, mut tested) = trials::summary(stack);
    if stack.machine.link_tests.is_none() {
        tested = findings
            .first()
            .map_or(tested, |first| vec![first.headline.trim_end_matches('.').to_owned()]);
    }
    let parts = nvlink::summary(stack).into_iter().chain(network::summary(stack)).chain(tested);
    let summary = text::join(parts, "; ");
    match summary.is_empty() {
        true => diagnostics.row(CheckId::Links, Status::Skip, "the job has one GPU"),
        false => diagnostics.row(CheckId::Links, status, summary),
    }
    diagnostics.extend(findings.into_iter().map(|finding| finding.under(CheckId::Links)));
}
