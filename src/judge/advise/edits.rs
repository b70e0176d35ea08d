//! What a change's commands cannot do: the edits that the user's own files and settings need.

use super::change::Change;
use super::members::pins_torch;
use super::trial::specs_of;
use crate::install::planned::{ChosenRelease, torch_in_tag};
use crate::judge::stack::Stack;
use crate::matrix::profiles::profile;
use crate::requirements::Spec;
use crate::snapshot::FrameworkId;
use crate::util::text;

/// One sentence for each.
pub fn needed(stack: &Stack, change: &Change) -> Vec<String> {
    let sentences = [
        of_python(stack, change),
        of_constraints(stack, change),
        of_index(stack, change),
        of_requirements(stack, change),
        of_tied_pins(stack, change),
        of_unknown_pins(stack, change),
    ];
    sentences.into_iter().flatten().collect()
}

fn of_python(stack: &Stack, change: &Change) -> Option<String> {
    let packages = &stack.job.packages;
    if let Some(python) = change.python.as_ref().filter(|own| !packages.allows_python(own.minor()))
    {
        return Some(format!("First let your project's files allow Python {python}."));
    }
    // uv locks for every Python that the project allows.
    stack.machine.uv_project.as_ref()?;
    let of_builds = change.builds.iter().map(|build| &build.release.python_from);
    let of_packages = change.packages.iter().flat_map(|one| &one.release.row.python_from);
    let oldest = of_builds.chain(of_packages).max()?;
    let has_range = !packages.allows_python(0);
    (has_range && packages.allows_python(oldest.minor().checked_sub(1)?))
        .then(|| format!("First raise the project's requires-python to {oldest}."))
}

fn of_constraints(stack: &Stack, change: &Change) -> Option<String> {
    let moved = specs_of(&change.moved);
    let forbids = |limit: &&Spec| {
        let mut own = moved.iter().filter(|new| new.name == limit.name).filter_map(Spec::pinned);
        own.any(|release| !limit.allows(&release))
    };
    let limits = stack.job.packages.constraints.iter().filter(forbids);
    let limits = text::list(limits.map(Spec::as_requirement));
    (!limits.is_empty()).then(|| format!("First change your constraint on {limits}."))
}

/// A command that names no index gets the user's.
fn of_index(stack: &Stack, change: &Change) -> Option<String> {
    let build = change.builds.first().filter(|_| stack.machine.uv_project.is_none())?;
    let own = stack.job.packages.only_variant_of(build.id)?;
    (*own != build.key.variant)
        .then(|| format!("Your index has only {own} builds, so stop using it."))
}

/// `uv add` changes the project's files itself.
fn of_requirements(stack: &Stack, change: &Change) -> Option<String> {
    let packages = &stack.job.packages;
    if packages.files.is_empty() || change.moved.is_empty() || stack.machine.uv_project.is_some() {
        return None;
    }
    let replaces_wheels = change.builds.iter().any(|one| profile(one.id).libraries.pins_wheels);
    if replaces_wheels && packages.pinned_parts().any(|spec| !spec.is_locked) {
        let text = "Change your requirements too. Take out their pins on nvidia-* and triton.";
        return Some(text.to_owned());
    }
    Some("Change your requirements too.".to_owned())
}

/// Packages that are built for one PyTorch, and whose releases the tables lack.
fn of_tied_pins(stack: &Stack, change: &Change) -> Option<String> {
    let build = change.builds.iter().find(|build| build.id == FrameworkId::Torch)?;
    let old = stack.framework(FrameworkId::Torch)?.release()?;
    let is_left = |spec: &&Spec| {
        let is_tied = stack.follows_torch(&spec.name)
            || spec.variant.iter().any(|tag| torch_in_tag(tag).is_some());
        let is_chosen = change.packages.iter().any(|one| one.release.name == spec.name)
            || change.tied.iter().chain(&change.stuck).any(|one| one.name == spec.name);
        is_tied
            && !is_chosen
            && !change.left_out.contains(&spec.name)
            && spec.pinned().is_some()
            && old.release() != build.version.release()
    };
    let names = text::list(stack.job.packages.others().filter(is_left).map(|spec| &spec.name));
    (!names.is_empty()).then(|| format!("You then need a build of {names} for this PyTorch too."))
}

/// The tables have only the pins between GPU packages.
fn of_unknown_pins(stack: &Stack, change: &Change) -> Option<String> {
    let is_moved = |name: &str| change.moved.iter().any(|item| item.name() == Some(name));
    let mut packages = stack.job.packages.others();
    packages.find(|spec| !spec.range.is_empty() && !spec.is_locked && !is_moved(&spec.name))?;
    // An engine, which pins PyTorch, has close limits on many other packages too.
    let is_engine = |release: &&ChosenRelease| {
        pins_torch(&release.row.requires)
            && is_moved(&release.name)
            && !stack.follows_torch(&release.name)
    };
    let releases = change.packages.iter().map(|package| &package.release);
    let names = text::list(releases.filter(is_engine).map(|release| &release.name));
    (!names.is_empty())
        .then(|| format!("The new {names} may need newer releases of your other pins."))
}
