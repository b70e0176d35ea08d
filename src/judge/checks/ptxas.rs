//! Can the ptxas in use compile for the GPUs?

use super::toolkit;
use crate::judge::fixes::limits;
use crate::judge::fixes::{ptxas as fix, toolkit as toolkit_fix};
use crate::judge::stack::Stack;
use crate::report::symptoms::PTXAS_NOT_FOUND;
use crate::report::{CheckId, Diagnostics, Finding, Fix, Severity, Status, codes, in_order};
use crate::snapshot::{Cause, FactKey, Failure, Framework, Origin, Outcome, Ptxas};
use crate::util::text;
use crate::util::units::Version;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let in_frameworks: Vec<(&Framework, &Ptxas)> = stack
        .frameworks
        .iter()
        .flat_map(|framework| stack.ptxas_of(framework).map(move |ptxas| (framework, ptxas)))
        .collect();
    let is_systems = |ptxas: &Ptxas| stack.ptxas.is_some_and(|system| system.path == ptxas.path);
    if let Some(ptxas) = stack.ptxas {
        let (status, mut summary) = summary(stack, ptxas);
        let is_used = in_frameworks.iter().any(|(_, ptxas)| is_systems(ptxas));
        // Its faults are then only notes.
        if status == Status::Skip && !stack.frameworks.is_empty() && !is_used {
            summary = format!("{}, not used by your frameworks", version_label(ptxas));
        }
        diagnostics.row(CheckId::Ptxas, status, summary);
    } else if in_frameworks.is_empty() {
        let (status, summary) = super::row_without(stack, FactKey::Ptxas, &stack.machine.ptxas);
        diagnostics.row(CheckId::Ptxas, status, summary);
    }
    for (framework, ptxas) in in_frameworks.iter().filter(|(_, ptxas)| !is_systems(ptxas)) {
        let searches = || framework.ptxas.iter().filter(|search| search.candidates.contains(ptxas));
        let served = stack.gpus_where(|gpu| searches().any(|search| search.serves(gpu)));
        let (status, summary) = summary(&stack.only(served), ptxas);
        diagnostics.row(CheckId::Ptxas, status, format!("{}'s {summary}", framework.id));
    }
    match stack.ptxas {
        // A framework that runs it has the finding, with the severity that its use gives it.
        Some(_) if in_frameworks.iter().any(|(_, ptxas)| is_systems(ptxas)) => {}
        Some(ptxas) => diagnostics.extend(of_systems_ptxas(stack, ptxas)),
        None if stack.frameworks.is_empty() => diagnostics.extend(missing_from_toolkit(stack)),
        None => {}
    }
}

/// The problems of the ptxas that this shell runs.
fn of_systems_ptxas(stack: &Stack, ptxas: &Ptxas) -> Vec<Finding> {
    let major = ptxas.version.known().or(stack.toolkit_version()).map(Version::major);
    let complete = |mut finding: Finding| {
        let stack = &toolkit_fix::for_finding(stack, &finding);
        finding = finding.fixes(first_on_path(stack, major));
        if *finding.kind == codes::PTXAS_TOO_OLD {
            finding = finding.fixes(toolkit_fix::another(stack, |_| true));
        }
        if toolkit::says_too_new(&finding) && major <= stack.toolkit_version().map(Version::major) {
            // Another toolkit brings another ptxas, and a driver for this toolkit runs this one.
            finding = finding.hidden_if(|cause, _| is_too_new_toolkit(cause));
        }
        if !stack.frameworks.is_empty() {
            finding = finding.detail("Your frameworks do not use this ptxas.");
        }
        finding.or_advise(&without_wheel(stack)).needed(stack.need_of_toolkit())
    };
    unusable(stack, ptxas, Severity::Fail, Severity::Fail).into_iter().map(complete).collect()
}

fn is_too_new_toolkit(finding: &Finding) -> bool {
    finding.check() == CheckId::Toolkit && toolkit::says_too_new(finding)
}

fn first_on_path(stack: &Stack, major: Option<u32>) -> Option<Fix> {
    Some(fix::replacement(stack, major, |_| true)?.first_on_path(stack.machine))
}

/// The advice when none of NVIDIA's wheels has a ptxas for this machine.
pub fn without_wheel(stack: &Stack) -> String {
    match toolkit_fix::best_release(stack, |_| true) {
        Some(cuda) => format!("Install CUDA {cuda} from {}", toolkit_fix::ARCHIVE),
        None => toolkit_fix::no_release(stack).to_owned(),
    }
}

/// "ptxas 11.7.99".
pub fn label(ptxas: &Ptxas) -> String {
    ptxas.version.known().map_or("ptxas".to_owned(), |version| format!("ptxas {version}"))
}

fn version_label(ptxas: &Ptxas) -> String {
    let version = ptxas.version.known().map_or("unknown version".to_owned(), ToString::to_string);
    if ptxas.origin == Origin::Assumed { version + " (assumed)" } else { version }
}

fn summary(stack: &Stack, ptxas: &Ptxas) -> (Status, String) {
    if let Some(failure) = breakage(ptxas) {
        return (Status::Unknown, failure.without_detail().to_string());
    }
    let (version, label) = (ptxas.version.known(), version_label(ptxas));
    let too_old = stack.not_yet_supported(version, &ptxas.trials);
    if let Some(refused) = too_old.or_else(|| stack.no_longer_supported(version, &ptxas.trials)) {
        return (
            Status::Skip,
            format!("{label}, does not support {}", refused.gpus.architectures()),
        );
    }
    if version.is_some_and(|version| stack.is_driver_too_old_for(version)) {
        return (Status::Skip, format!("{label}, too new for the driver"));
    }
    let passed = ptxas.trials.iter().filter(|trial| trial.outcome == Outcome::Ok);
    let targets = text::list(passed.map(|trial| trial.compute_capability.sm()));
    if !targets.is_empty() {
        return (Status::Pass, format!("{label}, compiled a test kernel for {targets}"));
    }
    if stack.gpus.is_empty() {
        return (Status::Skip, format!("{label}, not tested without a GPU"));
    }
    match version {
        Some(_) => (Status::Pass, format!("{label}, only its version was checked")),
        None => (Status::Unknown, label),
    }
}

/// A version that we cannot read is no problem in a ptxas that works.
fn breakage(ptxas: &Ptxas) -> Option<&Failure> {
    let trials = ptxas.trials.iter().filter_map(|trial| trial.outcome.failure());
    let version = ptxas.version.failure().filter(|failure| failure.cause != Cause::Unreadable);
    trials
        .chain(version)
        .find(|failure| failure.cause != Cause::UnknownTarget && !failure.cause.prevents_check())
}

/// `unsupported` is the severity when it refuses a GPU, which some callers survive.
pub fn unusable(
    stack: &Stack,
    ptxas: &Ptxas,
    unsupported: Severity,
    severity: Severity,
) -> Vec<Finding> {
    let (label, version) = (label(ptxas), ptxas.version.known());
    let mut findings = Vec::new();
    if let Some(failure) = breakage(ptxas) {
        let slow = "If this machine is only slow, allow more time.";
        let finding =
            codes::PTXAS_BROKEN.finding(severity, format!("{label} does not work.")).fixes(
                (failure.cause == Cause::Timeout).then(|| limits::more_time(stack.machine, slow)),
            );
        findings.push(finding.detail(format!("Error: {failure}")).about_shared_file(&ptxas.path));
    }
    findings.extend(too_old(stack, ptxas, unsupported));
    if let Some(version) = version {
        findings.extend(toolkit::dropped_gpu(stack, &label, version, &ptxas.trials, unsupported));
        // Code that it refuses to compile never reaches the driver.
        let is_refused = |index| findings.iter().any(|finding| finding.gpus.contains(&index));
        let refuses_all =
            !stack.gpus.is_empty() && stack.gpus.iter().all(|gpu| is_refused(gpu.index));
        let severity = if refuses_all { unsupported } else { severity };
        findings.extend(super::driver::too_old_for(stack, &label, version, severity));
    }
    let place = |finding: Finding| finding.detail(format!("ptxas: {}", ptxas.path));
    in_order(findings.into_iter().map(|finding| place(finding).under(CheckId::Ptxas)))
}

fn too_old(stack: &Stack, ptxas: &Ptxas, severity: Severity) -> Option<Finding> {
    let refused = stack.not_yet_supported(ptxas.version.known(), &ptxas.trials)?;
    let gpus = &refused.gpus;
    let headline = format!("{} is too old for {}.", label(ptxas), gpus.models());
    let needs = refused.nearest_release.map(|first| format!(" You need {first} or newer."));
    Some(
        codes::PTXAS_TOO_OLD
            .finding(severity, headline)
            .needed(gpus.need())
            .detail(format!(
                "It cannot compile for {}.{}",
                gpus.architectures(),
                needs.unwrap_or_default()
            ))
            .on_gpus(gpus.indices())
            .rests_on(refused.unverified),
    )
}

/// Libraries alone are a healthy install; an nvcc without its ptxas is not.
fn missing_from_toolkit(stack: &Stack) -> Option<Finding> {
    let toolkit = stack.toolkit?;
    if !stack.machine.ptxas.is_absent() {
        return None;
    }
    let place = format!("Toolkit: {}", toolkit.root);
    if toolkit.nvcc.is_none() {
        let finding = codes::PTXAS_MISSING.note("The CUDA toolkit has no ptxas.");
        return Some(
            finding.detail("This matters only to programs that compile kernels.").detail(place),
        );
    }
    Some(
        codes::PTXAS_MISSING
            .fail("The CUDA toolkit has nvcc, but no ptxas.")
            .needed(stack.need_of_toolkit())
            .detail("nvcc cannot compile CUDA code without it.")
            .detail(place)
            .typical(PTXAS_NOT_FOUND)
            .fixes(first_on_path(stack, toolkit.version.as_ref().map(Version::major)))
            .fix(toolkit_fix::reinstall(stack, toolkit)),
    )
}
