//! `--for` and `-r`, before the machine is known.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{PackageSpecs, is_of_framework};
use crate::requirements::Spec;
use crate::requirements::{Files, Load, PlanFor};
use crate::snapshot::{FactKey, Snapshot};
use crate::util::input::{self, BadInput};

#[derive(Clone, Debug)]
pub struct Request {
    named: Vec<Spec>,
    paths: Vec<String>,
    files: Files,
}

impl Request {
    pub fn read(
        named: &[Spec],
        paths: &[PathBuf],
        extras: &[String],
        plan_for: PlanFor,
    ) -> Result<Self, BadInput> {
        Self::read_with(named, paths, extras, plan_for, &input::read_text)
    }

    pub fn read_with(
        named: &[Spec],
        paths: &[PathBuf],
        extras: &[String],
        plan_for: PlanFor,
        load: Load,
    ) -> Result<Self, BadInput> {
        for file in named.iter().filter_map(|spec| spec.file.as_ref()) {
            std::fs::metadata(file).map_err(|error| BadInput::in_file(file, error))?;
        }
        let installs_any = !named.is_empty() || !paths.is_empty();
        Ok(Self {
            named: named.to_vec(),
            paths: paths.iter().map(|path| path.display().to_string()).collect(),
            files: Files::read(paths, extras, plan_for, installs_any, load)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.paths.is_empty()
    }

    /// Also takes from the machine what the project will not use: its Python, or its CUDA.
    pub fn on(&self, machine: &mut Snapshot) -> PackageSpecs {
        let mut files = self.files.on(machine);
        if let Some(version) = files.python.take() {
            machine.use_new_python(Some(version));
        }
        if files.brings_cuda {
            forget_systems_cuda(machine);
        }
        let mut named = self.named.clone();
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
        let (listed, other_listed) = files.wanted.into_iter().partition(is_of_framework);
        PackageSpecs {
            listed,
            other_listed,
            constraints: files.constraints,
            overridden: files.overridden,
            settings: files.settings,
            indexes: files.indexes,
            other_indexes: files.other_indexes,
            files: self.paths.clone(),
            unread: files.unread,
            tool: files.tool,
            pythons: files.pythons,
            ..PackageSpecs::of(named)
        }
    }
}

/// What the job gets in its place is unknown until conda has installed it.
fn forget_systems_cuda(machine: &mut Snapshot) {
    (machine.toolkits, machine.nvcc, machine.ptxas, machine.cudnn) = Default::default();
    machine.runtimes.clear();
    machine.assumed.retain(|key| !matches!(key, FactKey::Cuda | FactKey::Cudnn | FactKey::Ptxas));
}
