//! What was seen of each package, for the report's list of software.

use super::subject::Subject;
use super::{run_time, unknown};
use crate::install::catalogue::parsed;
use crate::install::planned::Role;
use crate::judge::stack::Stack;
use crate::report::{Basis, CheckId, Importance, JobNeed, SoftwareRow, Status};
use crate::snapshot::{DriverUse, FrameworkId, Software};

pub fn of_packages(stack: &Stack, subjects: &[Subject]) -> Vec<SoftwareRow> {
    let mut rows =
        Vec::from_iter(subjects.iter().filter_map(|subject| row(stack, subject, subjects)));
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
fn row(stack: &Stack, subject: &Subject, all: &[Subject]) -> Option<SoftwareRow> {
    let software = subject.software;
    let is_typed = stack.job.packages.other_named.iter().any(|spec| spec.name == software.name);
    let needs = stack.runtime_needs(software).cloned().unwrap_or_default();
    let runs_nvcc = needs.nvcc.is_some()
        || software.runs_nvcc
        || subject.planned.is_some_and(|one| one.release.row.compiled);
    let has_gpu_code = software.uses_gpu_or_framework()
        || software.is_cpu_build
        || runs_nvcc
        || !needs.nvvm_wheels.is_empty();
    let mut runs_on = software.runs_on.clone();
    runs_on.extend(needs.runs_on.iter().filter(|name| stack.has_package(name)).cloned());
    let is_unreadable = software.faults().next().is_some();
    let needs_triton = stack.users_of(FrameworkId::Triton).any(|one| one.name == software.name);
    let is_listed = has_gpu_code
        || is_unreadable
        || is_typed
        || needs_triton
        || !runs_on.is_empty()
        || !needs.runs_on.is_empty();
    if !is_listed || FrameworkId::of_distribution(&software.name).is_some() {
        return None;
    }
    let is_required = |other: &&Subject| {
        other.software.needed_by.contains(&software.name)
            && (other.software.has_gpu_code()
                || !other.software.runs_on.is_empty()
                || stack
                    .runtime_needs(other.software)
                    .is_some_and(|own| !own.nvvm_wheels.is_empty()))
            && other.need_of_gpu_code() != JobNeed::No
    };
    let may_need =
        Vec::from_iter(all.iter().filter(is_required).map(|one| one.software.name.clone()));
    let does_without = has_gpu_code || !runs_on.is_empty() || !may_need.is_empty();
    runs_on.extend(frameworks_of(stack, subject, does_without));
    runs_on.extend(needs_triton.then(|| FrameworkId::Triton.to_string()));
    let has_helpers = !runs_on.is_empty() || !may_need.is_empty();

    let lacking = |reason: &str| Basis::Lacking(reason.to_owned());
    let basis = if software.is_cpu_build {
        Basis::CpuBuild
    } else if !has_gpu_code && !has_helpers {
        lacking("No GPU code was found in it.")
    } else if let Some(reason) = doubt(software, runs_nvcc || has_helpers) {
        lacking(&reason)
    } else if runs_nvcc && stack.nvcc().known().is_none() && !stack.nvcc().is_absent() {
        lacking("It runs nvcc, which is unknown.")
    } else if !needs.nvvm_wheels.is_empty()
        && run_time::nvvm_releases(stack, &needs.nvvm_wheels).is_empty()
    {
        lacking("It compiles its kernels with NVVM, whose release is unknown.")
    } else if super::status(stack, &[subject]) != Status::Pass {
        lacking("Not all that it needs could be examined.")
    } else {
        Basis::Examined
    };
    let is_brought = match subject.planned {
        Some(planned) => planned.release.role != Role::Named,
        None => !software.needed_by.is_empty() && !stack.is_named(software),
    };
    let importance = match (has_gpu_code || has_helpers, is_brought) {
        _ if subject.planned.is_none() && stack.does_without_package(software) => Importance::Aside,
        (false, _) => Importance::Aside,
        (true, true) => Importance::Dependency,
        (true, false) => Importance::Main,
    };
    let row = SoftwareRow::new(CheckId::Packages, &software.name, &software.version, basis);
    Some(SoftwareRow {
        runs_on,
        may_need,
        ..row.planned(subject.planned.is_some()).with_importance(importance)
    })
}

pub fn of_program(software: &Software) -> Basis {
    if software.is_cpu_build {
        return Basis::CpuBuild;
    }
    let reason = match software.has_gpu_code() {
        true => doubt(software, false),
        false => Some("No kernels were found in it.".to_owned()),
    };
    reason.map_or(Basis::Examined, Basis::Lacking)
}

/// What its own files leave open. `gets_kernels`: another package or a compiler gives it those.
fn doubt(software: &Software, gets_kernels: bool) -> Option<String> {
    if let Some(library) = software.files.iter().flat_map(|file| &file.unfound_by_name).next() {
        return Some(format!("It may open {}, which is not found.", library.name));
    }
    let file = run_time::main_file(software).filter(|_| !gets_kernels)?;
    match file.driver_use? {
        DriverUse::Calls => None,
        DriverUse::Opens | DriverUse::Unknown => {
            Some("It uses the driver, but its GPU code was not found.".to_owned())
        }
        _ if run_time::nvrtc_of(file).is_some() => None,
        _ => Some("It compiles its kernels with NVRTC, whose release is unknown.".to_owned()),
    }
}

/// The frameworks here that it links or requires. ONNX Runtime counts only for a package with no
/// other way to the GPU.
fn frameworks_of(stack: &Stack, subject: &Subject, has_helpers: bool) -> Vec<String> {
    let required = subject.planned.map(|one| parsed(&one.release.row.requires)).unwrap_or_default();
    // cuDF requires CuPy for some of its functions, and does its work without.
    let has_own_work = subject.software.has_kernels() || !subject.software.runs_on.is_empty();
    let is_needed = |id: &FrameworkId| {
        subject.software.links(*id)
            || subject.software.pin(*id).is_some()
            || (subject.software.frameworks.contains(id) && !has_own_work)
            || required
                .iter()
                .any(|spec| spec.name == id.to_string() && spec.applies_to(stack.machine))
    };
    let is_only = |id| subject.software.frameworks == [id] && id != FrameworkId::Triton;
    let main = FrameworkId::ALL
        .into_iter()
        .filter(|id| id.stands_alone() || (is_only(*id) && !has_helpers));
    main.filter(|id| stack.framework(*id).is_some())
        .filter(is_needed)
        .map(|id| id.to_string())
        .collect()
}
