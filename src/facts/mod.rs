//! Where the facts come from: a probe, `--from` or nowhere, and then `--assume`.

pub mod assume;
pub mod pasted;
pub mod redact;
pub mod saved;

use std::sync::Arc;

use crate::install::{PackageSpecs, Request, Wanted};
use crate::matrix::Matrix;
use crate::probe::{self, Plan, Search};
use crate::snapshot::{Caller, Model, Snapshot};
use crate::util::input::BadInput;
use crate::util::privacy;
use assume::Assumed;
use pasted::Pasted;

/// All that is needed to make a snapshot, once or repeatedly.
pub struct Facts {
    pub matrix: Arc<Matrix>,
    pub assumed: Assumed,
    pub source: Source,
    /// Its facts replace those of the source, and the assumptions replace both.
    pub pasted: Option<Pasted>,
    /// Read from this machine, whichever one the rest describes.
    pub model: Option<Model>,
    pub redacts: bool,
    pub caller: Caller,
}

/// Where the snapshot comes from, before any assumption.
pub enum Source {
    Probe(Plan),
    File {
        machine: Box<Snapshot>,
        /// How to find the packages that take the place of the file's.
        packages: Option<Plan>,
    },
    Nothing,
}

impl Facts {
    /// For commands that do not check the GPU's health, and so need make no context.
    pub fn without_gpu_tests(mut self) -> Self {
        if let Source::Probe(plan) = &mut self.source {
            plan.jit = false;
            plan.links = false;
            plan.build = false;
            plan.deep.clear();
            plan.imports_packages = false;
        }
        self
    }

    /// Whether gathering again could give anything new.
    pub fn are_live(&self) -> bool {
        matches!(&self.source, Source::Probe(plan) if plan.driver)
            && !self.assumed.replaces_driver_probe()
    }

    pub fn request_on(
        &self,
        mut machine: Snapshot,
        request: &Request,
    ) -> Result<(Snapshot, PackageSpecs), BadInput> {
        // The one that the files belong to counts before the one that the Python belongs to.
        let Wanted { paths, extras, command, .. } = &request.wanted;
        let own = machine.uv_project.filter(|_| command.is_none());
        machine.uv_project = probe::uv_project_of(paths, extras).or(own);
        let mut packages = match &self.pasted {
            Some(pasted) if request.is_empty() => PackageSpecs::as_installed(pasted.specs()),
            _ => request.on(&mut machine),
        };
        // The files of a saved machine are not here.
        let is_here = match &self.source {
            Source::Probe(_) => true,
            Source::File { packages, .. } => packages.as_ref().is_some_and(|plan| {
                plan.interpreter.is_some() || matches!(plan.search, Search::In(_))
            }),
            Source::Nothing => false,
        };
        let installed = Some(&machine).filter(|_| is_here);
        let read = |path: &_| probe::read_wheel(path, &self.matrix, &machine.host, installed);
        packages.read_wheels(&machine, &read)?;
        if self.redacts {
            packages.to_compile(&machine).iter().for_each(|own| privacy::add_work(&own.name));
            machine = redact::redacted(machine)?;
        }
        machine.host.caller = self.caller;
        Ok((machine, packages))
    }

    pub fn of_source(&self) -> Snapshot {
        match &self.source {
            Source::Probe(plan) => probe::machine(plan, &self.matrix),
            Source::File { machine, packages: None } => (**machine).clone(),
            Source::File { machine, packages: Some(plan) } => {
                let mut machine = (**machine).clone();
                // The local packages are checked against what the text says.
                self.pasted.iter().for_each(|pasted| pasted.apply(&mut machine, &self.matrix));
                saved::with_local_packages(machine, plan, &self.matrix)
            }
            Source::Nothing => Snapshot::unknown(),
        }
    }

    pub fn completed(&self, mut machine: Snapshot) -> Snapshot {
        let is_applied = matches!(self.source, Source::File { packages: Some(_), .. });
        if let (Some(pasted), false) = (&self.pasted, is_applied) {
            pasted.apply(&mut machine, &self.matrix);
        }
        self.assumed.apply(&mut machine, &self.matrix);
        machine.model = self.model.clone().or(machine.model);
        machine
    }
}
