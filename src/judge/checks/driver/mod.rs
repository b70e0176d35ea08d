//! Is there a driver, and does it start?

mod crashes;
mod init;
mod libraries;
mod module;
mod next_boot;
mod search_path;
mod startup;
mod wsl;

use super::cuda_errors as errors;
use super::unexamined::never_started;
use crate::judge::fixes::{driver as fix, ptx};
use crate::judge::stack::Stack;
use crate::matrix::DriverFit;
use crate::report::symptoms::Placeholder;
use crate::report::{CheckId, Diagnostics, Finding, JobNeed, Scope, Severity, Status};
use crate::report::{codes, in_order};
use crate::snapshot::{Fact, Failure, Outcome};
use crate::util::text;
use crate::util::units::{Capability, Version};

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let (status, summary) = summary(stack);
    diagnostics.row(CheckId::Driver, status, summary);
    let cause = startup::why_no_gpu(stack);
    let init_error = cause.as_ref().and_then(|cause| startup::error_behind(stack, cause));
    let problems = [
        crashes::of_needed_call(stack),
        cause,
        init_error,
        fabric_at_context(stack),
        libraries::nvml_mismatch(stack),
        wrong_branch(stack),
    ];
    let mut findings: Vec<Finding> = problems.into_iter().flatten().collect();
    if stack.gpus.is_empty() {
        findings = findings.into_iter().map(Finding::explaining_missing_gpus).collect();
    }
    findings.extend(libraries::stub_under_link_name(stack).or_else(|| wsl::linux_link_name(stack)));
    findings.extend(search_path::only_for_own_packages(stack));
    let findings = in_order(once_each(findings));
    let failures = findings.iter().filter(|finding| finding.is_failure());
    let optional = crashes::of_optional_call(stack).map(|finding| finding.hidden_by(failures));
    diagnostics.extend(findings.into_iter().chain(optional).chain(next_boot::fault(stack)));
}

/// The reason why CUDA did not start is often one that a later rule finds too.
fn once_each(findings: Vec<Finding>) -> Vec<Finding> {
    let mut distinct: Vec<Finding> = Vec::new();
    for finding in findings {
        if distinct.iter().all(|earlier| earlier.kind != finding.kind) {
            distinct.push(finding);
        }
    }
    distinct
}

fn summary(stack: &Stack) -> (Status, String) {
    let driver = &stack.machine.driver;
    let briefly = |failure: &Failure| failure.without_detail().to_string();
    if search_path::off_path(stack).is_some() {
        return (Status::Unknown, "installed, but not on the library path".to_owned());
    }
    match (&driver.libcuda, &driver.version) {
        (Fact::Absent, None) => return (Status::Skip, "not installed".to_owned()),
        (Fact::Absent, Some(version)) => {
            return (Status::Skip, format!("{version}, without its CUDA library"));
        }
        (Fact::Failed(_), _) => return (Status::Unknown, "its CUDA library does not load".into()),
        (Fact::Known(library), _) if libraries::is_stub(&library.file, &driver.cuda) => {
            return (Status::Unknown, "a placeholder (stub) is loaded instead".to_owned());
        }
        (Fact::Known(_) | Fact::Skipped, _) => {}
    }
    if let Some(failure) = driver.cuda.failure() {
        if never_started(&driver.cuda).is_some() {
            return (Status::Unknown, super::NOT_CHECKED.to_owned());
        }
        // Hidden GPUs make CUDA fail with a healthy driver.
        if driver.gpus_without_mask.is_none() {
            let version = driver.version.iter().map(ToString::to_string);
            return (Status::Unknown, text::join(version.chain([briefly(failure)]), ": "));
        }
    }
    if driver.version.is_none() && driver.cuda_version.is_none() {
        return (Status::Unknown, "version unknown".to_owned());
    }
    let parts = [stack.driver_label()].into_iter().chain(driver.nvml.failure().map(briefly));
    (Status::Pass, text::join(parts, "; "))
}

fn fabric_at_context(stack: &Stack) -> Option<Finding> {
    let mut contexts = stack.gpus.iter().map(|gpu| &gpu.facts.context);
    let refused = contexts.find(|context| context.code() == Some(errors::SYSTEM_NOT_READY))?;
    Some(init::fabric_not_ready(stack, refused.failure()?).also_seen_by(CheckId::Jit))
}

/// A driver that cannot run the GPUs at all.
pub fn unsupported_by_driver(stack: &Stack) -> Option<Finding> {
    wrong_branch(stack).filter(Finding::is_failure)
}

/// By the table, and so only when the driver has not itself listed a GPU.
fn wrong_branch(stack: &Stack) -> Option<Finding> {
    if stack.machine.driver.cuda == Outcome::Ok && !stack.gpus.is_empty() {
        return None;
    }
    let mut findings = Vec::new();
    for (model, capability) in stack.hardware() {
        // An old card for the display is no problem beside one that the driver supports.
        findings.push(wrong_branch_for(stack, &model, capability)?);
    }
    findings.into_iter().next()
}

fn wrong_branch_for(stack: &Stack, model: &str, capability: Capability) -> Option<Finding> {
    let branch = stack.matrix.cuda.branch_of(stack.machine.driver.version.as_ref()?);
    let row = stack.matrix.architectures.get(capability)?;
    let finding = match (row.first_driver, row.last_driver) {
        (Some(first), _) if branch < first => codes::DRIVER_TOO_OLD
            .fail(format!("The driver is too old for {model}."))
            .detail(format!("This GPU needs driver {first} or newer. {}", stack.your_driver()))
            .without_symptoms()
            .with_scope(Scope::Machine)
            .fixes(fix::upgrade(stack, Some(Version::new(&[first]))))
            .or_advise("No single driver supports all of these GPUs. Remove the oldest one."),
        (_, Some(last)) if branch > last => codes::DRIVER_DROPPED_GPU
            .fail(format!("The driver no longer supports {model}."))
            .detail(format!("The last driver for this GPU is {last}. {}", stack.your_driver()))
            .error_value(Placeholder::Needed, last)
            .fix(fix::downgrade(stack, last)),
        _ => return None,
    };
    Some(finding.rests_on(row.unverified))
}

/// The finding for `label`, which is built with `cuda`, if the driver cannot run it.
pub fn too_old_for(
    stack: &Stack,
    label: &str,
    cuda: &Version,
    severity: Severity,
) -> Option<Finding> {
    let DriverFit::TooOld(unverified) = stack.driver_fit(cuda) else { return None };
    let needed = stack.matrix.cuda.minimum_driver(cuda, stack.machine.host.os);
    let needs = match &needed {
        Some(version) => format!("CUDA {} needs driver {version} or newer.", cuda.release()),
        None => format!("It needs a driver for CUDA {}.", cuda.major()),
    };
    let mut finding = codes::DRIVER_TOO_OLD
        .finding(severity, format!("The driver is too old for {label}."))
        .detail(format!("{needs} {}", stack.your_driver()));
    if let Some(found) = stack.driver_cuda() {
        let as_cuda_prints = u64::from(found.major()) * 1000 + u64::from(found.minor()) * 10;
        finding = finding.error_value(Placeholder::Found, as_cuda_prints);
    }
    finding = finding.rests_on(unverified);
    let dropped = stack.no_longer_supported(Some(cuda), &[]).map(|dropped| dropped.gpus);
    if let Some(gpus) = dropped.filter(|gpus| gpus.need() == JobNeed::Yes) {
        let (major, models) = (cuda.major(), gpus.models());
        return Some(
            finding.detail(format!("No driver helps: CUDA {major} has dropped {models}.")),
        );
    }
    Some(finding.fixes(ptx::upgrade_driver(stack, needed)))
}
