//! What the user says that the job needs.

mod command;
mod requirement;
mod serving;

use std::path::PathBuf;

use crate::install::{PackageSpecs, PlannedPackage, Planner};
use crate::matrix::Matrix;
use crate::report::CheckId;
use crate::snapshot::{Framework, FrameworkId, GpuRequest, Snapshot};
use crate::util::units::Size;
pub use command::{Command, Installer};
pub use requirement::{Feature, Requirement, Subject};
pub use serving::{CacheType, Context, Engine, Serving, tokens};

/// The options that describe the job.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub min_vram: Option<Size>,
    pub gpus: GpuRequest,
    pub requirements: Vec<Requirement>,
    /// What `--for` and `-r` ask for.
    pub packages: PackageSpecs,
    /// The packages that this would install, apart from the frameworks.
    pub planned: Vec<PlannedPackage>,
    /// The frameworks that `--for` names, and which must therefore use the GPU.
    pub gpu_frameworks: Vec<FrameworkId>,
    /// The command of `run`.
    pub command: Option<Command>,
    /// The file names of `--program`.
    pub programs: Vec<String>,
    /// The project or the environment that the user named.
    pub folder: Option<PathBuf>,
    /// Whether `--python` and `--model` were given.
    pub names_python: bool,
    pub names_model: bool,
    pub serving: Serving,
    pub deep: bool,
    /// Whether the job compiles CUDA code.
    pub build: bool,
    /// Whether `--wait` was given.
    pub waits: bool,
    /// The day of the check, as days since 1970. None in a trial.
    pub today: Option<u64>,
    /// The checks of `--skip`.
    pub skipped: Vec<CheckId>,
}

impl Job {
    /// The job once these packages are installed, and the frameworks that it then has.
    pub fn installing(
        &self,
        packages: PackageSpecs,
        machine: &Snapshot,
        matrix: &Matrix,
    ) -> (Self, Vec<Framework>) {
        let packages = packages.with_plan(machine, matrix);
        let frameworks = packages.frameworks(machine, matrix);
        let mut all = frameworks.iter().chain(&machine.frameworks);
        let torch = all.find(|framework| framework.id == FrameworkId::Torch);
        let planner = Planner { packages: &packages, machine, matrix };
        let planned = packages.plan.packages.iter().map(|one| one.beside(torch, planner)).collect();
        (Self { planned, packages, ..self.clone() }, frameworks)
    }
}
