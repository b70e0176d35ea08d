//! `--require`.

use super::features;
use crate::judge::fixes::{cudnn, driver, gpus, ptxas, toolkit};
use crate::judge::job::{Requirement, Subject};
use crate::judge::stack::Stack;
use crate::report::{CheckId, Diagnostics, Finding, Fix, Severity, codes};
use crate::snapshot::{Fact, Gpu};
use crate::util::units::Version;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    for requirement in &stack.job.requirements {
        diagnostics.extend(match requirement.subject {
            Subject::Cuda | Subject::Cudnn | Subject::Ptxas if stack.job.is_only_image() => {
                of_image(stack, requirement)
            }
            Subject::Driver => of_driver(stack, requirement),
            Subject::Cuda => of_toolkit(stack, requirement),
            Subject::Cudnn => of_cudnn(stack, requirement),
            Subject::Ptxas => of_ptxas(stack, requirement),
            Subject::Capability | Subject::Vram => of_gpus(stack, requirement),
            Subject::Feature(feature) => features::lacking(stack, feature, Severity::Fail)
                .map(|finding| finding.fix(Fix::advice("Use a machine with a newer GPU.")))
                .or_else(|| of_gpus(stack, requirement)),
            // These have checks of their own.
            Subject::Api(..) | Subject::Containers => None,
        });
    }
}

const NO_RELEASE: &str = "No version that meets it works with your GPU and driver. Update the \
                          driver, or change the requirement.";

/// None when `found` meets the requirement.
fn unmet(
    requirement: &Requirement,
    name: &str,
    found: Option<&Version>,
    is_absent: bool,
) -> Option<Finding> {
    Some(match found {
        Some(version) if requirement.accepts(version) => return None,
        Some(version) => not_met(requirement, format!("Your {name} is {version}.")),
        None if is_absent => not_met(requirement, format!("There is no {name} on this machine.")),
        None => not_checked(requirement, format!("The version of your {name} is unknown.")),
    })
}

fn not_met(requirement: &Requirement, detail: String) -> Finding {
    codes::REQUIREMENT_UNMET
        .fail(format!("The requirement {requirement} is not met."))
        .detail(detail)
}

fn not_checked(requirement: &Requirement, detail: String) -> Finding {
    let headline = format!("The requirement {requirement} could not be checked.");
    codes::REQUIREMENT_UNMET.fail(headline).detail(detail)
}

/// Whether the search ended, and gave nothing that would be used.
fn found_none<T, U>(search: &Fact<T>, in_use: Option<U>) -> bool {
    in_use.is_none() && search.is_settled()
}

fn of_driver(stack: &Stack, requirement: &Requirement) -> Option<Finding> {
    let facts = &stack.machine.driver;
    let finding = unmet(requirement, "driver", facts.version.as_ref(), facts.libcuda.is_absent())?;
    let what = format!("a driver that meets {requirement}");
    let fix = driver::install_accepted(stack, &what, |version| requirement.accepts(version));
    let finding = finding.under(CheckId::Driver).fix(fix);
    Some(if facts.version.is_none() { finding.hidden_by_missing_gpus() } else { finding })
}

/// Its variables tell only its CUDA.
fn of_image(stack: &Stack, requirement: &Requirement) -> Option<Finding> {
    let cuda = stack.job.image.as_ref()?.cuda().filter(|_| requirement.subject == Subject::Cuda);
    let name = match requirement.subject {
        Subject::Cuda => "image's CUDA",
        Subject::Cudnn => "image's cuDNN",
        _ => "image's ptxas",
    };
    let fix = Fix::advice("Use another image, or check this requirement inside the container.");
    Some(unmet(requirement, name, cuda.as_ref(), false)?.under(CheckId::Containers).fix(fix))
}

fn of_toolkit(stack: &Stack, requirement: &Requirement) -> Option<Finding> {
    let is_absent = found_none(&stack.machine.toolkits, stack.toolkit);
    let finding = unmet(requirement, "CUDA toolkit", stack.toolkit_version(), is_absent)?;
    let fix = toolkit::another(stack, |cuda| requirement.accepts(cuda));
    Some(finding.under(CheckId::Toolkit).fixes(fix).or_advise(NO_RELEASE))
}

fn of_cudnn(stack: &Stack, requirement: &Requirement) -> Option<Finding> {
    // Each major has its own file name, so the first copy of each can be loaded.
    let mut loadable: Vec<&Version> = Vec::new();
    for version in stack.machine.cudnn.items().iter().filter_map(|cudnn| cudnn.version.known()) {
        if loadable.iter().all(|earlier| earlier.major() != version.major()) {
            loadable.push(version);
        }
    }
    let found = loadable.iter().find(|version| requirement.accepts(version)).or(loadable.first());
    let is_absent = found_none(&stack.machine.cudnn, stack.cudnn);
    let finding = unmet(requirement, "cuDNN", found.copied(), is_absent)?;
    let fix = cudnn::install(stack, stack.cudnn, |version| requirement.accepts(version));
    Some(finding.under(CheckId::Cudnn).fix(fix))
}

fn of_ptxas(stack: &Stack, requirement: &Requirement) -> Option<Finding> {
    let found = stack.ptxas.and_then(|ptxas| ptxas.version.known());
    let finding =
        unmet(requirement, "ptxas", found, found_none(&stack.machine.ptxas, stack.ptxas))?;
    let other = ptxas::replacement(stack, None, |version| requirement.accepts(version));
    let fix = other.map(|other| other.first_on_path(stack.machine));
    Some(finding.under(CheckId::Ptxas).fixes(fix).or_advise(NO_RELEASE))
}

fn of_gpus(stack: &Stack, requirement: &Requirement) -> Option<Finding> {
    let meets = |gpu: &Gpu| match requirement.subject {
        Subject::Vram => gpu.nominal_bytes().is_some_and(|size| requirement.accepts_size(size)),
        Subject::Feature(feature) => gpu.compute_capability >= Some(feature.oldest_gpu()),
        _ => gpu.compute_capability.is_some_and(|own| requirement.accepts(&own.to_version())),
    };
    let failing: Vec<_> = stack.used_gpus().filter(|gpu| !meets(gpu.facts)).collect();
    let finding = if stack.gpus.is_empty() {
        not_checked(requirement, super::why_no_gpu(stack).to_owned()).hidden_by_missing_gpus()
    } else {
        let first = failing.first()?;
        let gpu = first.label();
        let (fact, own) = match requirement.subject {
            Subject::Vram => ("memory", first.facts.nominal_bytes().map(|size| size.to_string())),
            _ => {
                let own = first.facts.compute_capability;
                ("compute capability", own.map(|own| format!("compute capability {own}")))
            }
        };
        match own {
            Some(own) => not_met(requirement, format!("{gpu} has {own}.")),
            None => not_checked(requirement, format!("The {fact} of {gpu} is unknown.")),
        }
    };
    Some(
        finding
            .under(CheckId::Gpu)
            .on_gpus(failing.iter().map(|gpu| gpu.index))
            .fixes(gpus::use_others(stack, meets))
            .fix(Fix::advice(format!("Use a machine whose GPU meets {requirement}."))),
    )
}
