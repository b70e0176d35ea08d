//! What was seen of each package, for the report's list of software.

use super::subject::Subject;
use super::unknown;
use crate::install::catalogue::parsed;
use crate::install::planned::Role;
use crate::judge::stack::Stack;
use crate::report::{Basis, CheckId, Importance, SoftwareRow, Status};
use crate::snapshot::FrameworkId;

pub fn of_packages(stack: &Stack, subjects: &[Subject]) -> Vec<SoftwareRow> {
    let mut rows = Vec::from_iter(subjects.iter().filter_map(|subject| row(stack, subject)));
    for spec in unknown::unseen_specs(stack) {
        let version = spec.pinned().map(|version| version.to_string()).unwrap_or_default();
        let basis = Basis::Lacking("It is not installed, and no table describes it.".to_owned());
        let is_named = stack.job.packages.other_named.iter().any(|own| own.name == spec.name);
        let row = SoftwareRow::new(CheckId::Packages, &spec.name, &version, basis).planned(true);
        rows.push(row.with_importance(if is_named {
            Importance::Aside
        } else {
            Importance::Dependency
        }));
    }
    rows
}

/// None for a package that has nothing to do with the GPU, unless the user named it.
fn row(stack: &Stack, subject: &Subject) -> Option<SoftwareRow> {
    let software = subject.software;
    let is_typed = stack.job.packages.other_named.iter().any(|spec| spec.name == software.name);
    let needs = stack.runtime_needs(software).cloned().unwrap_or_default();
    let runs_nvcc =
        needs.nvcc.is_some() || subject.planned.is_some_and(|one| one.release.row.compiled);
    let has_gpu_code =
        software.uses_gpu_or_framework() || runs_nvcc || !needs.nvvm_wheels.is_empty();
    let is_unreadable = software.faults().next().is_some();
    let is_listed = has_gpu_code || is_unreadable || is_typed || !needs.runs_on.is_empty();
    if !is_listed || FrameworkId::of_distribution(&software.name).is_some() {
        return None;
    }
    let mut runs_on = frameworks_of(stack, subject);
    runs_on.extend(needs.runs_on.iter().filter(|name| stack.has_package(name)).cloned());

    let lacking = |reason: &str| Basis::Lacking(reason.to_owned());
    let basis = if software.is_cpu_build {
        Basis::CpuBuild
    } else if !has_gpu_code && runs_on.is_empty() {
        lacking("No GPU code was found in it.")
    } else if runs_nvcc && stack.nvcc().known().is_none() && !stack.nvcc().is_absent() {
        lacking("It runs nvcc, which is unknown.")
    } else if super::status(stack, &[subject]) != Status::Pass {
        lacking("Not all that it needs could be examined.")
    } else {
        Basis::Examined
    };
    let is_brought = match subject.planned {
        Some(planned) => planned.release.role != Role::Named,
        None => !software.needed_by.is_empty() && !stack.is_named(software),
    };
    let importance = match (has_gpu_code || !runs_on.is_empty(), is_brought) {
        (false, _) => Importance::Aside,
        (true, true) => Importance::Dependency,
        (true, false) => Importance::Main,
    };
    let row = SoftwareRow::new(CheckId::Packages, &software.name, &software.version, basis);
    Some(SoftwareRow {
        runs_on,
        ..row.planned(subject.planned.is_some()).with_importance(importance)
    })
}

/// The frameworks here that it links or requires. Triton only serves some of a package's features.
fn frameworks_of(stack: &Stack, subject: &Subject) -> Vec<String> {
    let required = subject.planned.map(|one| parsed(&one.release.row.requires)).unwrap_or_default();
    let is_needed = |id: &FrameworkId| {
        subject.software.links(*id)
            || subject.software.pin(*id).is_some()
            || required
                .iter()
                .any(|spec| spec.name == id.to_string() && spec.applies_to(stack.machine))
    };
    let main = FrameworkId::ALL.into_iter().filter(|id| id.stands_alone());
    main.filter(|id| stack.framework(*id).is_some())
        .filter(is_needed)
        .map(|id| id.to_string())
        .collect()
}
