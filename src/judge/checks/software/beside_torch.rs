//! What else the requirements say that a planned PyTorch cannot take.

use crate::install::{TORCH, is_installed};
use crate::judge::stack::Stack;
use crate::report::symptoms::{BUILT_WITH_NUMPY_1, RESOLUTION_IMPOSSIBLE};
use crate::report::{Finding, Fix, JobNeed, PYTORCH_INDEX, Step, codes};
use crate::requirements::Spec;
use crate::snapshot::{Framework, FrameworkId, Listing};
use crate::util::units::Version;

pub fn conflicts(stack: &Stack) -> Vec<Finding> {
    let torch = stack.framework(FrameworkId::Torch);
    let Some(torch) = torch.filter(|torch| torch.listing == Listing::Listed) else {
        return Vec::new();
    };
    [triton(stack, torch), numpy(stack, torch), without_index(stack, torch)]
        .into_iter()
        .flatten()
        .collect()
}

fn asked<'a>(stack: &Stack<'a>, name: &str) -> Option<&'a Spec> {
    stack.job.packages.all().find(|spec| spec.name == name)
}

/// pip would go back to another release of a PyTorch that is not pinned.
fn triton(stack: &Stack, torch: &Framework) -> Option<Finding> {
    let spec = asked(stack, "triton").filter(|spec| !spec.is_locked && !spec.from_source)?;
    let (id, release) = (FrameworkId::Torch, asked(stack, TORCH)?.pinned()?);
    let builds = stack.matrix.framework(id).published(id, |own| *own == release);
    let build = builds.iter().find(|build| {
        build.is_for(&stack.machine.host.platform())
            && torch.variant().as_ref() == Some(&build.key.variant)
    })?;
    // With its newest Python, a release may not ask for Triton at all.
    let is_certain = Some(&stack.machine.python_version()?.release()) < build.newest_python();
    let pin = build.wheel.triton.as_ref()?.release();
    let triton = stack.framework(FrameworkId::Triton)?.release()?.release();
    if !is_certain || pin == triton || stack.job.packages.overrides("triton") {
        return None;
    }
    let finding = codes::PACKAGE_MISMATCH
        .fail("The requirements for triton contradict each other.")
        .detail(format!(
            "{} requires triton {pin}, but you ask for {}.",
            torch.label(),
            spec.as_requirement()
        ))
        .typical(RESOLUTION_IMPOSSIBLE)
        .fix(Fix::advice("Do not ask for triton. PyTorch installs the one that it needs."));
    Some(finding.about("triton"))
}

/// PyTorch is built for NumPy 2 from 2.3 on. Before Python 3.9 there is no NumPy 2 to get.
pub fn must_avoid_numpy_2(stack: &Stack, torch: &Framework) -> bool {
    torch.release().is_some_and(|release| release < Version::new(&[2, 3]))
        && stack.machine.python_version().is_none_or(|own| own.minor() >= 9)
}

fn numpy(stack: &Stack, torch: &Framework) -> Option<Finding> {
    let spec = asked(stack, "numpy").filter(|spec| !is_installed(spec, stack.machine))?;
    if !must_avoid_numpy_2(stack, torch) {
        return None;
    }
    let allows = |major| {
        spec.pinned().map_or_else(
            || (0..30).any(|minor| spec.allows(&Version::new(&[major, minor, 1]))),
            |pinned| pinned.major() == major,
        )
    };
    if !allows(2) {
        return None;
    }
    let finding = codes::PACKAGE_MISMATCH
        .fail(format!("NumPy 2 does not work with {}.", torch.label()))
        .detail(format!("It was built for NumPy 1, and you ask for {}.", spec.as_requirement()))
        .typical(BUILT_WITH_NUMPY_1)
        .fix(Fix::new("Ask for NumPy 1.", [Step::install("numpy", "<2")]));
    let finding = finding.about("numpy");
    if !allows(1) {
        return Some(finding);
    }
    // Most releases that are as old as this PyTorch ask for NumPy 1 themselves. New ones do not.
    let Some(older) = stack.job.packages.others().find(|other| may_limit_numpy(stack, other))
    else {
        return Some(finding.uncertain("Another package may still hold NumPy back."));
    };
    let reason = format!(
        "It does no harm if {} holds NumPy back, or another package does.",
        older.as_requirement()
    );
    Some(finding.uncertain(reason).needed(JobNeed::No))
}

/// Whether it is held to an older release. PyTorch's own packages take any NumPy.
fn may_limit_numpy(stack: &Stack, spec: &Spec) -> bool {
    let is_of_torch = stack.follows_torch(&spec.name);
    spec.name != "numpy" && !is_of_torch && !spec.allows(&Version::new(&[u32::MAX]))
}

/// The index may well be on the command line, or in pip's settings.
fn without_index(stack: &Stack, torch: &Framework) -> Option<Finding> {
    let tag = stack.job.packages.tag_without_index()?;
    let finding = codes::NO_MATCHING_WHEEL
        .note(format!("{} is not on PyPI, and your requirements name no index.", torch.label()))
        .without_symptoms()
        .fix(Fix::advice(format!("Add this line: --extra-index-url {PYTORCH_INDEX}/{tag}")));
    Some(finding.about(TORCH))
}
