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
        let is_named = stack.job.packages.names_other(&spec.name);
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
    let needs = stack.runtime_needs(software).cloned().unwrap_or_default();
    let runs_nvcc = needs.nvcc.is_some()
        || software.runs_nvcc
        || subject.planned.is_some_and(|one| one.release.row.compiled);
    let has_gpu_code = software.uses_gpu_or_framework()
        || software.is_cpu_build
        || (software.is_ffmpeg() && (stack.is_asked_about(software) || stack.job.requires_video()))
        || runs_nvcc
        || !needs.nvvm_wheels.is_empty();
    let is_listed = has_gpu_code
        || software.faults().next().is_some()
        || stack.job.packages.names_other(&software.name)
        || stack.users_of(FrameworkId::Triton).any(|one| one.name == software.name)
        || !software.runs_on.is_empty()
        || !needs.runs_on.is_empty();
    if !is_listed || FrameworkId::of_distribution(&software.name).is_some() {
        return None;
    }
    let Helpers { runs_on, may_need } = Helpers::of(stack, subject, all, has_gpu_code);
    let has_helpers = !runs_on.is_empty() || !may_need.is_empty();

    let lacking = |reason: &str| Basis::Lacking(reason.to_owned());
    let basis = if software.is_cpu_build {
        Basis::CpuBuild
    } else if !has_gpu_code && !has_helpers {
        lacking("No GPU code was found in it.")
    } else if let Some(reason) = doubt(software, runs_nvcc || has_helpers) {
        lacking(&reason)
    } else if runs_nvcc && !stack.nvcc().is_settled() {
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

pub fn of_program(stack: &Stack, software: &Software) -> Basis {
    if software.is_cpu_build {
        return Basis::CpuBuild;
    }
    if software.wrapper.as_ref().is_some_and(|wrapper| wrapper.has_choice) {
        return Basis::Lacking("Its script chooses among several programs.".to_owned());
    }
    // The video check says what stands against it.
    if software.is_ffmpeg() && !software.has_kernels() {
        return Basis::Examined;
    }
    // A command that only calls CUDA may be a launcher, such as mpirun.
    let is_named = stack.job.programs.contains(&software.name);
    let compiles = run_time::main_file(software).and_then(run_time::nvrtc_of).is_some();
    let reason = match software.has_kernels() || compiles || (is_named && software.has_gpu_code()) {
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
    let file = run_time::main_file(software).filter(|_| !gets_kernels && !software.is_ffmpeg())?;
    match file.driver_use? {
        DriverUse::Calls => None,
        DriverUse::Opens | DriverUse::Unknown => {
            Some("It uses the driver, but its GPU code was not found.".to_owned())
        }
        _ if run_time::nvrtc_of(file).is_some() => None,
        _ => Some("It compiles its kernels with NVRTC, whose release is unknown.".to_owned()),
    }
}

/// The names of the other software here that does a package's GPU work.
struct Helpers {
    runs_on: Vec<String>,
    may_need: Vec<String>,
}

impl Helpers {
    fn of(stack: &Stack, subject: &Subject, all: &[Subject], has_gpu_code: bool) -> Self {
        let software = subject.software;
        let mut runs_on = software.runs_on.clone();
        let by_row = stack.runtime_needs(software).map(|needs| &needs.runs_on);
        runs_on
            .extend(by_row.into_iter().flatten().filter(|name| stack.has_package(name)).cloned());
        let is_required = |other: &&Subject| {
            let one = other.software;
            let needs_nvvm =
                stack.runtime_needs(one).is_some_and(|own| !own.nvvm_wheels.is_empty());
            one.needed_by.contains(&software.name)
                && (one.has_gpu_code() || !one.runs_on.is_empty() || needs_nvvm)
                && other.need_of_gpu_code() != JobNeed::No
        };
        let may_need =
            all.iter().filter(is_required).map(|one| one.software.name.clone()).collect();
        let mut helpers = Self { runs_on, may_need };
        helpers.add_frameworks(stack, subject, has_gpu_code);
        helpers
    }

    fn add_frameworks(&mut self, stack: &Stack, subject: &Subject, has_gpu_code: bool) {
        let software = subject.software;
        let planned =
            subject.planned.map(|one| parsed(&one.release.row.requires)).unwrap_or_default();
        let has_own_work = software.has_kernels() || !self.runs_on.is_empty();
        let has_other_way = has_gpu_code || !self.runs_on.is_empty() || !self.may_need.is_empty();
        for id in FrameworkId::ALL.into_iter().filter(|id| stack.framework(*id).is_some()) {
            let name = id.to_string();
            let is_required = software.frameworks.contains(&id);
            let is_tied = software.links(id)
                || software.pin(id).is_some()
                || planned.iter().any(|spec| spec.name == name && spec.applies_to(stack.machine));
            let list = match id {
                _ if stack.row_runs_on(&software.name, &name) => &mut self.runs_on,
                FrameworkId::Triton if is_required && !software.has_kernels() => &mut self.may_need,
                // It mostly serves a package that has another way to the GPU.
                FrameworkId::Onnxruntime if software.frameworks == [id] && !has_other_way => {
                    &mut self.runs_on
                }
                _ if !id.stands_alone() => continue,
                _ if is_tied || (is_required && !has_own_work) => &mut self.runs_on,
                _ if is_required => &mut self.may_need,
                _ => continue,
            };
            list.push(name);
        }
    }
}
