//! The checks take a planned package for the one that will be installed. This says when that is not
//! sure, and so turns a failure into a warning.

use std::collections::BTreeSet;

use crate::install::catalogue::{Obstacle, parsed};
use crate::install::planned::ChosenRelease;
use crate::install::{TORCH, wheel_of};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::report::{Certainty, Finding, Severity, codes};
use crate::requirements::{Effect, Spec, UnfollowedSetting, leading_name};
use crate::snapshot::FrameworkId;
use crate::util::text;

const MAX_NAMED: usize = 4;

pub fn weigh(stack: &Stack, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.kind != &codes::NOT_CHECKED) {
        let subjects = planned_subjects(stack, finding);
        let Some(first) = subjects.first() else { continue };
        let certainty = of_settings(stack, &subjects)
            .and(of_origin(stack, finding, first))
            .and(of_variables(stack, finding, first))
            .and(of_shared_cudnn(stack, finding, first));
        let followed = stack.job.packages.settings.followed.iter();
        let followed = followed.filter(|(_, name)| subjects.iter().any(|own| is_of(name, own)));
        let followed = few(followed.map(|(label, _)| label));
        let followed = followed.filter(|_| finding.severity() > Severity::Note);
        *finding = finding
            .clone()
            .details(followed.map(|labels| format!("This follows from {labels}.")))
            .rests_on(certainty);
    }
}

/// The planned packages that a setting may change, and those settings as a short list.
pub fn all_in_doubt(stack: &Stack) -> Option<(Vec<String>, String)> {
    if stack.job.packages.settings.unfollowed.is_empty() {
        return None;
    }
    let frameworks = stack.frameworks.iter().filter(|one| one.is_planned() && one.named);
    let packages = stack
        .job
        .planned
        .iter()
        .filter(|one| !one.software.files.is_empty() || one.release.row.compiled);
    let names = frameworks.map(|one| one.id.to_string());
    let (mut in_doubt, mut labels) = (Vec::new(), Vec::new());
    for name in names.chain(packages.map(|one| one.release.name.clone())) {
        let own = unfollowed_for(stack, &name);
        in_doubt.extend((!own.is_empty()).then_some(name));
        labels.extend(own);
    }
    Some((in_doubt, few(labels)?))
}

/// The planned packages on which a finding rests, the one that it is about first.
fn planned_subjects(stack: &Stack, finding: &Finding) -> Vec<String> {
    let is_planned = |id| stack.frameworks.iter().any(|one| one.id == id && one.is_planned());
    let mut names = Vec::from_iter(finding.subject());
    names.retain(|name| match FrameworkId::of_distribution(name) {
        Some(id) => is_planned(id),
        None => {
            stack.packages().all(|installed| installed.name != *name) && is_asked_for(stack, name)
        }
    });
    let is_beside_torch =
        [&codes::PACKAGE_MISMATCH, &codes::LIBRARY_MISSING].contains(&finding.kind);
    if is_beside_torch && finding.framework.is_none() && is_planned(FrameworkId::Torch) {
        names.push(TORCH.to_owned());
    }
    // Two pins that contradict each other may both be those of other packages.
    if finding.kind == &codes::PACKAGE_MISMATCH {
        let conflicts = stack.job.packages.plan.conflicts.iter();
        let conflicts = conflicts.filter(|conflict| finding.is_about(&conflict.package));
        names.extend(conflicts.map(|conflict| conflict.pin.spec.name.clone()));
    }
    names
}

fn is_asked_for(stack: &Stack, name: &str) -> bool {
    release_of(stack, name).is_some() || specs_of(stack, name).next().is_some()
}

fn of_settings(stack: &Stack, subjects: &[String]) -> Certainty {
    match few(subjects.iter().flat_map(|name| unfollowed_for(stack, name))) {
        Some(labels) => Certainty::uncertain(format!(
            "This is not sure: {labels} may change what is installed."
        )),
        None => Certainty::Certain,
    }
}

/// The tables describe the wheels of PyPI and PyTorch, and no other builds.
fn of_origin(stack: &Stack, finding: &Finding, name: &str) -> Certainty {
    // The name of conda's build says whether it has CUDA and which, and its pins are the wheel's.
    let holds_for_conda =
        [&codes::CPU_ONLY_BUILD, &codes::DRIVER_TOO_OLD, &codes::PACKAGE_MISMATCH];
    if specs_of(stack, name).any(|spec| spec.is_from_conda)
        && !holds_for_conda.contains(&finding.kind)
    {
        return Certainty::uncertain("This is true of the pip wheel. conda's build may differ.");
    }
    if specs_of(stack, name).any(|spec| spec.is_reported)
        && finding.kind == &codes::NO_MATCHING_WHEEL
    {
        return Certainty::uncertain("The text lists it as installed, so it may be another build.");
    }
    // The table has the source archive only of a release with no wheel at all.
    let is_plain =
        |own: &ChosenRelease| own.obstacle == Some(Obstacle::Platform) && !own.row.has_binaries();
    if finding.kind == &codes::NO_MATCHING_WHEEL && release_of(stack, name).is_some_and(is_plain) {
        return Certainty::uncertain("pip may build it from its source code.");
    }
    Certainty::Certain
}

fn of_variables(stack: &Stack, finding: &Finding, name: &str) -> Certainty {
    let needs = stack.matrix.packages().package.get(name);
    let depends_on_variable = needs.is_some_and(|needs| needs.cmake_args.is_some())
        && release_of(stack, name).is_some_and(|release| release.row.compiled);
    if finding.kind != &codes::CPU_ONLY_BUILD
        || !depends_on_variable
        || stack.machine.knows_variables()
    {
        return Certainty::Certain;
    }
    Certainty::uncertain(
        "This is true only if CMAKE_ARGS does not ask for CUDA. Its value is unknown.",
    )
}

/// Beside a PyTorch that pins cuDNN, an installer goes back to a release that accepts that pin.
fn of_shared_cudnn(stack: &Stack, finding: &Finding, name: &str) -> Certainty {
    let is_of_cudnn = [&codes::CUDNN_MISMATCH, &codes::CUDNN_DROPPED_GPU].contains(&finding.kind);
    let own = finding.framework.filter(|id| is_of_cudnn && *id != FrameworkId::Torch);
    let own = own.and_then(|id| stack.framework(id));
    let torch = stack.framework(FrameworkId::Torch).filter(|torch| torch.named);
    let Some((own, torch)) = own.zip(torch) else { return Certainty::Certain };
    let wheel = |framework| wheel_of(framework, Library::Cudnn).map(|file| &file.path);
    let is_loose = specs_of(stack, name).all(|spec| spec.pinned().is_none());
    let is_shared = wheel(own).is_some() && wheel(own) == wheel(torch);
    let pin = torch.build.known().and_then(|build| build.cudnn.as_ref());
    let gets = wheel_of(own, Library::Cudnn).and_then(|file| file.version.as_ref());
    if !is_loose || !is_shared || pin == gets {
        return Certainty::Certain;
    }
    Certainty::uncertain(format!(
        "pip may go back to an older {name}, which suits PyTorch's cuDNN."
    ))
}

/// The labels of the settings that may change a package, or one that decides its release.
fn unfollowed_for<'a>(stack: &Stack<'a>, name: &str) -> Vec<&'a String> {
    let settings = &stack.job.packages.settings.unfollowed;
    if settings.is_empty() {
        return Vec::new();
    }
    let (mut labels, mut seen, mut open) = (Vec::new(), BTreeSet::new(), vec![name.to_owned()]);
    while let Some(name) = open.pop() {
        let is_settled = |spec: &Spec| spec.is_from_conda || !spec.wheels.is_empty();
        if !seen.insert(name.clone()) || specs_of(stack, &name).any(is_settled) {
            continue;
        }
        let mut is_pinned = specs_of(stack, &name).any(|spec| spec.pinned().is_some());
        if !is_pinned {
            let deciding = deciding_packages(stack, &name);
            is_pinned = deciding.iter().any(|(_, is_exact)| *is_exact);
            open.extend(deciding.into_iter().map(|(name, _)| name));
        }
        let changes_it = |setting: &&UnfollowedSetting| match setting.effect {
            Effect::Release => !is_pinned && is_for(setting, &name),
            Effect::Compiling => {
                is_for(setting, &name)
                    && release_of(stack, &name).is_some_and(|own| own.row.compiled)
            }
            Effect::Index => is_for(setting, &name) && !specs_of(stack, &name).any(has_own_source),
            Effect::Files => is_for(setting, &name),
        };
        labels.extend(settings.iter().filter(changes_it).map(|setting| &setting.label));
    }
    labels
}

fn has_own_source(spec: &Spec) -> bool {
    spec.index.is_some() || spec.other_index.is_some() || spec.variant.is_some()
}

/// The planned packages that limit its release, each with whether it pins one exactly.
fn deciding_packages(stack: &Stack, name: &str) -> Vec<(String, bool)> {
    if FrameworkId::of_distribution(name) == Some(FrameworkId::Triton) {
        let has_torch = stack.framework(FrameworkId::Torch).is_some_and(|torch| torch.is_planned());
        return Vec::from_iter(has_torch.then(|| (TORCH.to_owned(), true)));
    }
    if stack.job.packages.overrides(name) {
        return Vec::new();
    }
    let limit = |release: &ChosenRelease| {
        let of_it = release.row.requires.iter().filter(|text| leading_name(text) == name);
        let mut limits = parsed(&Vec::from_iter(of_it.cloned()));
        limits.retain(|spec| !spec.range.is_empty() && spec.applies_to(stack.machine));
        let is_exact = limits.iter().any(|spec| spec.pinned().is_some());
        (!limits.is_empty()).then(|| (release.name.clone(), is_exact))
    };
    stack.job.planned.iter().filter_map(|planned| limit(&planned.release)).collect()
}

fn is_for(setting: &UnfollowedSetting, subject: &str) -> bool {
    let Some(names) = &setting.packages else { return true };
    // Without one of NVIDIA's wheels, a framework loads other libraries.
    let is_framework = FrameworkId::of_distribution(subject).is_some();
    let is_its_library = |name: &str| {
        is_framework && setting.effect == Effect::Files && name.starts_with("nvidia-cu")
    };
    names.iter().any(|name| is_of(name, subject) || is_its_library(name))
}

/// Whether a distribution is the subject or, as jaxlib is of JAX, a part of it.
fn is_of(distribution: &str, subject: &str) -> bool {
    let is_part_of_jax = ["jaxlib", "jax-cuda"].iter().any(|start| distribution.starts_with(start));
    let framework =
        FrameworkId::of_distribution(distribution).or(is_part_of_jax.then_some(FrameworkId::Jax));
    distribution == subject || framework.is_some_and(|id| id.to_string() == subject)
}

fn specs_of<'a>(stack: &Stack<'a>, subject: &'a str) -> impl Iterator<Item = &'a Spec> {
    let packages = &stack.job.packages;
    packages.all().chain(&packages.constraints).filter(move |spec| is_of(&spec.name, subject))
}

fn release_of<'a>(stack: &Stack<'a>, name: &str) -> Option<&'a ChosenRelease> {
    stack.job.planned.iter().map(|planned| &planned.release).find(|release| release.name == name)
}

/// The first distinct ones as a list. None if there are none.
fn few<'a>(all: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let mut seen = BTreeSet::new();
    let names = Vec::from_iter(all.into_iter().filter(|name| seen.insert(*name)));
    (!names.is_empty()).then(|| text::few(names, MAX_NAMED))
}
