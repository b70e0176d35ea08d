//! `--for`, `-r`, a project and an install command, before the machine is known.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{PackageSpecs, is_met_by, is_of_framework};
use crate::requirements::{Files, InstallCommand, Load, PlanFor, Project, Spec};
use crate::snapshot::{FactKey, PythonSource, Snapshot};
use crate::util::input::BadInput;

/// What the user wants to install, as they gave it.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub named: Vec<Spec>,
    pub paths: Vec<PathBuf>,
    pub extras: Vec<String>,
    pub command: Option<InstallCommand>,
    pub project: Option<Project>,
    /// Whether what the project's environment has counts before what its files ask for.
    pub keeps_installed: bool,
    pub plan_for: PlanFor,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub wanted: Wanted,
    files: Files,
}

impl Request {
    pub fn read(mut wanted: Wanted, load: Load) -> Result<Self, BadInput> {
        for file in wanted.named.iter().filter_map(|spec| spec.file.as_ref()) {
            std::fs::metadata(file).map_err(|error| BadInput::in_file(file, error))?;
        }
        wanted.paths.extend(wanted.project.as_ref().and_then(|project| project.file.clone()));
        let Wanted { named, paths, extras, command, plan_for, .. } = &wanted;
        let installs_any = !named.is_empty() || !paths.is_empty() || command.is_some();
        let folder = wanted.project.as_ref().map(Project::working_folder).unwrap_or_default();
        let mut files = Files::read(paths, &folder, extras, *plan_for, installs_any, load)?;
        command.iter().try_for_each(|command| files.add_command(command, load))?;
        Ok(Self { wanted, files })
    }

    pub fn is_empty(&self) -> bool {
        let Wanted { named, paths, command, project, .. } = &self.wanted;
        named.is_empty() && paths.is_empty() && command.is_none() && project.is_none()
    }

    /// Also takes from the machine what the project will not use: its Python, or its CUDA.
    pub fn on(&self, machine: &mut Snapshot) -> PackageSpecs {
        let keeps_installed = self.wanted.keeps_installed && has_jobs_environment(machine);
        let mut files = match keeps_installed {
            true => self.files.in_any_python().on(machine),
            false => self.files.on(machine),
        };
        if let Some(version) = files.python.take() {
            machine.use_new_python(Some(version));
        }
        if files.brings_cuda && !keeps_installed {
            forget_systems_cuda(machine);
        }
        let mut named = self.wanted.named.clone();
        named.retain(|spec| spec.applies_to(machine));
        // The first of each name counts.
        let overrides: BTreeMap<&String, &Spec> =
            files.overrides.iter().rev().map(|spec| (&spec.name, spec)).collect();
        for spec in named.iter_mut().chain(&mut files.wanted) {
            if let Some(&other) = overrides.get(&spec.name) {
                let (extras, index) = (spec.extras.clone(), spec.index.take());
                *spec = other.clone();
                spec.extras.extend(extras);
                spec.index = spec.index.take().or(index);
            }
        }
        files.constraints.extend(files.overrides);
        let mut installed_otherwise = Vec::new();
        if keeps_installed {
            installed_otherwise = take_as_installed(&mut files.wanted, machine);
            files.constraints.retain(|spec| version_of(&spec.name, machine).is_none());
        }
        let (listed, other_listed) = files.wanted.into_iter().partition(is_of_framework);
        PackageSpecs {
            listed,
            other_listed,
            constraints: files.constraints,
            overridden: files.overridden,
            settings: files.settings,
            indexes: files.indexes,
            other_indexes: files.other_indexes,
            files: self.wanted.paths.iter().map(|path| path.display().to_string()).collect(),
            project: self.wanted.project.clone(),
            keeps_installed,
            installed_otherwise,
            unread: files.unread,
            tool: files.tool,
            pythons: files.pythons,
            ..PackageSpecs::of(named)
        }
    }
}

/// A framework in the system's Python says nothing of what a project will get.
fn has_jobs_environment(machine: &Snapshot) -> bool {
    let is_chosen = machine.chosen_environment().is_some();
    let source = machine.python.known().map(|python| python.source);
    machine.has_gpu_software() && (is_chosen || source.is_some_and(|own| own != PythonSource::Path))
}

fn version_of<'a>(name: &str, machine: &'a Snapshot) -> Option<&'a str> {
    let name = if name == "pytorch" { super::TORCH } else { name };
    let part = machine.python.known().and_then(|python| python.package(name));
    part.map(|package| package.version.as_str()).or_else(|| machine.installed_version(name))
}

/// Lets each installed package meet its spec. Gives the specs of GPU software that it did not meet.
fn take_as_installed(specs: &mut [Spec], machine: &Snapshot) -> Vec<Spec> {
    let mut unmet = Vec::new();
    for spec in specs {
        let Some(version) = version_of(&spec.name, machine) else { continue };
        let is_gpu_software = machine.frameworks.iter().any(|one| one.distribution == spec.name)
            || machine
                .packages
                .items()
                .iter()
                .any(|one| one.name == spec.name && !one.files.is_empty());
        if is_gpu_software && !is_met_by(&Spec { variant: None, ..spec.clone() }, version) {
            unmet.push(spec.clone());
        }
        if let Ok(any) = Spec::named(&spec.name) {
            *spec = Spec { is_locked: spec.is_locked, source_code: spec.source_code.take(), ..any };
        }
    }
    unmet
}

/// What the job gets in its place is unknown until conda has installed it.
fn forget_systems_cuda(machine: &mut Snapshot) {
    (machine.toolkits, machine.nvcc, machine.ptxas, machine.cudnn) = Default::default();
    machine.runtimes.clear();
    machine.assumed.retain(|key| !matches!(key, FactKey::Cuda | FactKey::Cudnn | FactKey::Ptxas));
}
