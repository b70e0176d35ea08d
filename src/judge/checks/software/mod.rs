//! Will the packages on top of the frameworks, and native programs, load and use the GPU?
//!
//! The rules ask only what the files say, so they also serve a package that nobody here has heard of.

mod beside_torch;
mod cpu_build;
mod dependencies;
mod driver;
mod installing;
mod kernels;
mod libraries;
mod mismatch;
mod plan_certainty;
mod programs;
mod rows;
mod run_time;
mod subject;
mod system;
mod unknown;

use super::NOT_CHECKED;
use crate::install::PlannedPackage;
use crate::install::planned::Evidence;
use crate::judge::stack::Stack;
use crate::report::{Certainty, CheckId, Diagnostics, Finding, JobNeed, Severity, Status, codes};
use crate::snapshot::{FrameworkId, LoadFault, Outcome, Software};
use crate::util::text;
pub use beside_torch::must_avoid_numpy_2;
pub use plan_certainty::weigh as weigh_plan;
pub use programs::check_programs;
use subject::Subject;
pub use unknown::unknown_among_files;

pub fn check_packages(stack: &Stack, diagnostics: &mut Diagnostics) {
    let mut subjects: Vec<_> = stack.job.planned.iter().map(Subject::planned).collect();
    subjects.extend(stack.packages().map(|one| Subject::package(stack, one)));
    // The first of a group is the one that its finding is about.
    subjects.sort_by_key(|subject| std::cmp::Reverse(subject.need));
    let mut refusals = installing::refusals(stack);
    // Another set of releases has another PyTorch.
    if !stack.job.packages.plan.torch.is_empty() {
        refusals = refusals.into_iter().map(|refusal| refusal.hiding_if(replaces_torch)).collect();
    }
    let mut findings = refusals.clone();
    for mut finding in faults_of(stack, &subjects) {
        let subject = subjects.iter().find(|one| finding.is_about(&one.software.name));
        let is_tied = subject.is_some_and(|Subject { software, .. }| {
            software.links(FrameworkId::Torch) || software.pin(FrameworkId::Torch).is_some()
        });
        if is_tied {
            finding = finding.hidden_if(is_mended_with_torch);
        }
        let is_planned = subject.is_some_and(|subject| subject.planned.is_some());
        findings.push(finding.hidden_by(refusals.iter().filter(|_| is_planned)));
    }
    findings.extend(beside_torch::conflicts(stack));
    findings.extend(unknown::not_checked(stack));

    let compiled: Vec<_> =
        subjects.iter().filter(|one| one.is_compiled() || stack.is_named(one.software)).collect();
    let under = |finding: Finding| match finding.kind == &codes::NO_FRAMEWORK_NAMED {
        true => finding,
        false => finding.under(CheckId::Packages),
    };
    let findings: Vec<Finding> = findings.into_iter().map(under).collect();
    if !compiled.is_empty() {
        diagnostics.row(
            CheckId::Packages,
            status(stack, &compiled),
            summary(stack, &compiled, &findings),
        );
    } else if stack.machine.packages.failure().is_some()
        || findings.iter().any(|finding| finding.kind == &codes::NOT_CHECKED)
    {
        diagnostics.row(CheckId::Packages, Status::Unknown, NOT_CHECKED);
    } else if findings.iter().any(|finding| finding.check() == CheckId::Packages) {
        diagnostics.row(CheckId::Packages, Status::Skip, "none with GPU code");
    }
    diagnostics.software.extend(rows::of_packages(stack, &subjects));
    diagnostics.extend(findings);
}

/// The installed packages and the programs, each with whether the job needs it to load.
pub fn with_needs<'a>(stack: &Stack<'a>) -> Vec<(&'a Software, JobNeed)> {
    let packages = stack.packages().map(|one| Subject::package(stack, one));
    let all = packages.chain(stack.machine.programs.items().iter().map(Subject::program));
    all.map(|subject| (subject.software, subject.need_of_gpu_code())).collect()
}

fn replaces_torch(refusal: &Finding, other: &Finding) -> bool {
    refusal.is_failure() && other.framework == Some(FrameworkId::Torch)
}

/// The fix for PyTorch changes the packages that are tied to it.
fn is_mended_with_torch(cause: &Finding, own: &Finding) -> bool {
    cause.is_failure()
        && cause.framework == Some(FrameworkId::Torch)
        && (cause.kind == own.kind || cause.kind == &codes::CPU_ONLY_BUILD)
}

/// What is wrong with the planned packages, if pip can install them.
pub fn planned_findings(stack: &Stack) -> Vec<Finding> {
    faults_of(stack, &Vec::from_iter(stack.job.planned.iter().map(Subject::planned)))
}

fn faults_of(stack: &Stack, subjects: &[Subject]) -> Vec<Finding> {
    // Another build has other libraries and kernels, so nothing more is said of this one.
    let (mut findings, rest) = mismatch::with_frameworks(stack, subjects);
    findings.extend(dependencies::conflicts(stack, &rest));
    let mut rest = Vec::from_iter(rest.into_iter().map(|subject| subject.within_whole(stack)));
    rest.sort_by_key(|subject| std::cmp::Reverse(subject.need_of_gpu_code()));
    findings.extend(system::libraries_too_old(stack, &rest));
    findings.extend(driver::too_old(stack, &rest));
    for subject in &rest {
        for finding in faults_of_one(stack, subject) {
            let repeat = findings.iter().find(|earlier| is_repeated_by(earlier, &finding));
            findings.push(finding.clone().hidden_by(repeat));
        }
    }
    // A library that is not found says the same, and more surely.
    let of_libraries = [&codes::LIBRARY_MISSING, &codes::CUDNN_MISSING, &codes::CUDA_MISMATCH];
    for gap in dependencies::incomplete(stack, &rest) {
        let is_same = |other: &&Finding| {
            of_libraries.contains(&other.kind)
                && other.severity() >= gap.severity()
                && other.subject().is_some_and(|name| gap.concerns(&name))
        };
        let gap = gap.clone().hidden_by(findings.iter().filter(is_same));
        findings.push(gap);
    }
    for subject in subjects {
        let is_about_it = |finding: &&Finding| finding.concerns(&subject.software.name);
        let is_mismatched = !rest.iter().any(|other| other.software == subject.software);
        let worst = findings.iter().filter(is_about_it).map(Finding::severity).max();
        if !is_mismatched
            && worst < Some(Severity::of(Severity::Fail, &Certainty::Certain, subject.need))
        {
            findings.extend(failed_import(stack, subject).map(|finding| subject.own(finding)));
        }
    }
    findings
}

/// Those that it does not share with other subjects.
fn faults_of_one(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let mut own = Vec::from_iter(damaged(subject).or_else(|| unreadable(stack, subject)));
    own.extend(cpu_build::check(stack, subject));
    own.extend(run_time::unmet_needs(stack, subject));
    own.extend(installing::failures_after_choosing(stack, subject));
    let of_kernels = kernels::missing_for_gpus(stack, subject);
    // A release without kernels must go, and the next one needs other libraries.
    let of_libraries = libraries::not_loading(stack, subject).into_iter();
    let failures = || of_kernels.iter().filter(|one| one.is_failure() && subject.planned.is_some());
    let mut of_files = Vec::from_iter(of_libraries.map(|one| one.hidden_by(failures())));
    of_files.extend(of_kernels);
    own.extend(of_files.into_iter().map(|finding| finding.needed(subject.need_of_gpu_code())));
    own.into_iter().map(|finding| subject.own(finding)).collect()
}

/// The parts of one package mostly have the same faults, and so do all that run nvcc.
fn is_repeated_by(earlier: &Finding, later: &Finding) -> bool {
    (earlier.kind, &earlier.headline) == (later.kind, &later.headline)
        && earlier.severity() >= later.severity()
}

fn damaged(subject: &Subject) -> Option<Finding> {
    let reason = subject.software.faults().find_map(|fault| match fault {
        LoadFault::Damaged { reason } => Some(reason),
        _ => None,
    })?;
    Some(codes::PROGRAM_DAMAGED.fail(format!("{} cannot start.", subject.label())).detail(reason))
}

fn unreadable(stack: &Stack, subject: &Subject) -> Option<Finding> {
    let failure = subject.software.faults().find_map(|fault| match fault {
        LoadFault::Unreadable { failure } => Some(failure),
        _ => None,
    })?;
    let finding = codes::NOT_CHECKED
        .warn(format!("{} could not be checked.", subject.label()))
        .detail(format!("Reason: {failure}"));
    Some(finding.fix(subject.reinstall(stack)))
}

fn failed_import(stack: &Stack, subject: &Subject) -> Option<Finding> {
    let (failure, label) = (subject.software.deep.failure()?, subject.label());
    if super::unexamined::never_reached_gpu(failure) {
        let what = format!("The import of {label}");
        return Some(super::unexamined::not_checked(
            stack.machine,
            CheckId::Packages,
            &what,
            failure,
        ));
    }
    // The framework has a finding of its own.
    if FrameworkId::ALL.iter().any(|id| failure.stage == format!("import {id}")) {
        return None;
    }
    let finding = codes::DEEP_FAILED
        .fail(format!("{label} cannot be imported."))
        .detail(format!("Error: {failure}"))
        .needed(subject.need_of_gpu_code());
    Some(finding.fix(subject.reinstall(stack)))
}

/// The status if no finding is about them.
fn status(stack: &Stack, subjects: &[&Subject]) -> Status {
    if stack.gpus.is_empty() {
        return if super::cuda_was_asked(stack) { Status::Skip } else { Status::Unknown };
    }
    let is_known = |subject: &&Subject| {
        let is_unsure = |planned: &PlannedPackage| {
            planned.needs_unknown_system || planned.release.evidence == Evidence::Unknown
        };
        subject.will_get_installed_frameworks(stack) && !subject.planned.is_some_and(is_unsure)
    };
    if subjects.iter().all(is_known) { Status::Pass } else { Status::Unknown }
}

/// Only those that have a problem, if any has. The row's status is theirs.
fn summary(stack: &Stack, subjects: &[&Subject], findings: &[Finding]) -> String {
    const MAX_NAMED: usize = 6;
    let imported = subjects.iter().filter(|one| one.software.deep == Outcome::Ok).count();
    let problems = || findings.iter().filter(|finding| finding.severity() > Severity::Note);
    let has_problem =
        |one: &&Subject| problems().any(|finding| finding.concerns(&one.software.name));
    let (faulty, rest): (Vec<&Subject>, Vec<_>) = subjects.iter().copied().partition(has_problem);
    // A package with no GPU code can have a problem too, such as a pin.
    let mut others = Vec::from_iter(problems().filter_map(Finding::subject));
    if faulty.is_empty() && !others.is_empty() {
        others.dedup();
        return text::few(others, MAX_NAMED);
    }
    let mut subjects = if faulty.is_empty() { rest } else { faulty };
    subjects.sort_by_key(|one| (std::cmp::Reverse(one.need), !one.software.needed_by.is_empty()));
    let label = |subject: &&Subject| {
        let one = subject.software;
        match one.does_gpu_work()
            || stack.runtime_needs(one).is_some()
            || one.faults().next().is_some()
        {
            _ if subject.planned.is_some() => format!("{} (planned)", one.label()),
            true => one.label(),
            false => format!("{} (no GPU code was found in it)", one.label()),
        }
    };
    let imported = (imported > 0).then(|| format!("; imported {imported} without errors"));
    text::few(subjects.iter().map(label), MAX_NAMED) + &imported.unwrap_or_default()
}
