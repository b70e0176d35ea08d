//! Turns `--for` and `-r` into the frameworks and packages that pip would leave installed. These are
//! the same types as those read from files, so they get the same checks.

pub mod catalogue;
mod choose;
mod dependencies;
mod edit;
mod local_wheel;
pub mod pins;
mod plan;
pub mod planned;
mod request;
mod resolve;
mod software;
mod sources;
mod system;
pub mod wheel_tags;
mod wheels;

use crate::matrix::libraries::is_on_top;
use crate::requirements::{
    CudaSources, Index, Project, SourceCode, Spec, Tool, Unread, UsedSettings, is_relevant,
    leading_name,
};
use crate::snapshot::{Snapshot, Source};
pub use choose::Planner;
pub use local_wheel::LocalWheel;
use plan::Plan;
pub use plan::{has_variant, is_installed, is_met_by};
pub use request::{Request, Wanted};
pub use resolve::{owner, satisfies, wheel_of};
pub use software::PlannedPackage;
pub use system::use_system_of;

pub const TORCH: &str = "torch";

/// The packages that the user wants to install on one machine.
#[derive(Clone, Debug, Default)]
pub struct PackageSpecs {
    /// From `--for`.
    pub named: Vec<Spec>,
    /// From files.
    listed: Vec<Spec>,
    /// The packages that are no framework: those of `--for`, and those of files.
    pub other_named: Vec<Spec>,
    pub other_listed: Vec<Spec>,
    pub constraints: Vec<Spec>,
    /// The packages whose pins in other packages do not count.
    overridden: Vec<String>,
    indexes: Vec<Index>,
    other_indexes: Vec<String>,
    wheels: Vec<LocalWheel>,
    /// The files of `-r`, as they were typed.
    pub files: Vec<String>,
    pub unread: Vec<Unread>,
    pub settings: UsedSettings,
    pub tool: Option<Tool>,
    /// The folder that the files belong to, if the job is a whole project.
    pub project: Option<Project>,
    /// Whether the installed frameworks are the job's too, and not only those that are asked for.
    pub keeps_installed: bool,
    /// What that project asks for and has in another version, which is checked in its place.
    pub installed_otherwise: Vec<Spec>,
    /// The minor releases of Python 3 that the files allow. None if they name none.
    pythons: Option<Vec<u32>>,
    /// Empty until `with_plan`.
    pub plan: Plan,
}

impl PackageSpecs {
    pub fn of(specs: Vec<Spec>) -> Self {
        let (named, other_named) = specs.into_iter().partition(is_of_framework);
        Self { named, other_named, ..Self::default() }
    }

    /// Packages that are installed on another machine. Nothing else comes with them, and only a pin
    /// on a framework can be broken.
    pub fn as_installed(specs: Vec<Spec>) -> Self {
        let is_part = |name: &String| name.starts_with("nvidia-") || name.contains("triton");
        let overridden = specs.iter().map(|spec| spec.name.clone()).filter(is_part).collect();
        let locked = specs.into_iter().map(|spec| Spec { is_locked: true, ..spec });
        let (listed, other_listed) = locked.partition(is_of_framework);
        Self { listed, other_listed, overridden, ..Self::default() }
    }

    pub fn allows_python(&self, minor: u32) -> bool {
        self.pythons.as_ref().is_none_or(|allowed| allowed.contains(&minor))
    }

    /// Those that are no framework.
    pub fn others(&self) -> impl Iterator<Item = &Spec> {
        self.other_named.iter().chain(&self.other_listed)
    }

    /// Whether the command line names this package, which is no framework.
    pub fn names_other(&self, name: &str) -> bool {
        self.other_named.iter().any(|spec| spec.name == name)
    }

    /// All that the user names, frameworks first.
    pub fn all(&self) -> impl Iterator<Item = &Spec> {
        self.named.iter().chain(&self.listed).chain(self.others())
    }

    /// The CUDA code that is still to be compiled: of requirements, and of the project itself.
    pub fn to_compile(&self, machine: &Snapshot) -> Vec<&CudaSources> {
        let new = self.all().filter(|spec| !is_installed(spec, machine));
        let mut all = Vec::from_iter(new.filter_map(|spec| match &spec.source_code {
            Some(SourceCode::Cuda(sources)) => Some(sources),
            Some(SourceCode::Unread) | None => None,
        }));
        // Its example may be that of a requirement in a folder below it.
        let own = self.project.as_ref().and_then(|project| project.cuda_sources.as_ref());
        let is_listed = |own: &CudaSources| {
            self.all().any(|spec| {
                matches!(&spec.source_code, Some(SourceCode::Cuda(other))
                    if own.folder.join(&own.example).starts_with(&other.folder))
            })
        };
        all.extend(own.filter(|own| !is_listed(own)));
        all.retain(|sources| !is_built(sources, machine));
        all
    }

    fn wanted<'a>(&'a self, machine: &'a Snapshot) -> impl Iterator<Item = &'a Spec> {
        let own = self.named.iter().chain(&self.listed).filter(|spec| spec.applies_to(machine));
        own.chain(&self.plan.torch)
    }

    /// All that is said of one distribution, as one spec.
    fn merged(&self, name: &str, machine: &Snapshot) -> Option<Spec> {
        let mut specs =
            self.wanted(machine).chain(&self.constraints).filter(|spec| spec.name == name);
        let mut merged = specs.next()?.clone();
        for spec in specs.cloned() {
            merged.extras.extend(spec.extras);
            merged.range.extend(spec.range);
            merged.written.extend(spec.written);
            merged.wheels.extend(spec.wheels);
            merged.variant = merged.variant.or(spec.variant);
            merged.index = merged.index.or(spec.index);
            merged.file = merged.file.or(spec.file);
            merged.from_source |= spec.from_source;
            merged.replaces = merged.replaces.max(spec.replaces);
        }
        Some(merged)
    }
}

fn is_built(sources: &CudaSources, machine: &Snapshot) -> bool {
    machine.packages.items().iter().filter(|package| !package.files.is_empty()).any(|package| {
        let is_from_there = matches!(&package.source, Source::Folder { path, .. }
            if sources.folder.join(&sources.example).starts_with(path));
        is_from_there || package.name == leading_name(&sources.name)
    })
}

/// A framework, or a part of the toolkit that one uses.
fn is_of_framework(spec: &Spec) -> bool {
    is_relevant(&spec.name) && !is_on_top(&spec.name)
}
