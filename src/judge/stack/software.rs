//! Which installed packages the job keeps, and what the tables say of them.

use super::Stack;
use crate::install::is_met_by;
use crate::matrix::packages::RuntimeNeeds;
use crate::requirements::Spec;
use crate::snapshot::{Framework, FrameworkId, Software, Source};
use crate::util::units::Variant;

impl<'a> Stack<'a> {
    /// Without those that the job's requirements would replace.
    pub fn packages(&self) -> impl Iterator<Item = &'a Software> {
        self.machine.packages.items().iter().filter(|package| {
            self.specs_of(package).all(|spec| is_met_by(spec, &package.version))
                && self.job.planned.iter().all(|planned| planned.software.name != package.name)
                && !self.is_checked_as_program(package)
        })
    }

    fn is_checked_as_program(&self, package: &Software) -> bool {
        let mut programs = self.machine.programs.items().iter();
        programs.any(|program| program.conda.is_some() && program.conda == package.conda)
            && package.needed_by.is_empty()
            && package.modules.is_empty()
            && self.specs_of(package).next().is_none()
    }

    /// Whether the job will have it, installed or planned.
    pub fn has_package(&self, name: &str) -> bool {
        self.job.packages.others().any(|spec| spec.name == name)
            || self.job.planned.iter().any(|planned| planned.software.name == name)
            || self.packages().any(|package| package.name == name)
    }

    /// The packages that require a framework themselves, and have no kernels to do without it.
    pub fn users_of(&self, id: FrameworkId) -> impl Iterator<Item = &'a Software> {
        self.packages().filter(move |one| one.frameworks.contains(&id) && !one.has_kernels())
    }

    /// Whether anything here is built to use the GPU.
    pub fn has_software_for_gpu(&self) -> bool {
        let mut frameworks = self.frameworks.iter().chain(&self.machine.frameworks);
        let planned = self.job.planned.iter().map(|one| &one.software);
        let mut others = self.packages().chain(self.machine.programs.items()).chain(planned);
        frameworks.any(|one| !one.build.is_absent()) || others.any(Software::has_gpu_code)
    }

    pub(super) fn specs_of(&self, package: &Software) -> impl Iterator<Item = &'a Spec> {
        self.job.packages.others().filter(|spec| spec.name == package.name)
    }

    /// Whether PyTorch's index has the package for each build of PyTorch.
    pub fn follows_torch(&self, name: &str) -> bool {
        self.matrix.packages().on_pytorch_index.iter().any(|listed| listed == name)
    }

    /// Whether the search can choose another release of this installed package.
    pub fn has_releases_of(&self, package: &Software) -> bool {
        let Ok(version) = Variant::strip_from(&package.version).parse() else { return false };
        let rows = self.matrix.releases().package.get(&package.name);
        let mut rows = rows.into_iter().flat_map(|rows| rows.values());
        package.source == Source::Published
            && rows.any(|row| !row.compiled && row.versions.0.contains(&version))
    }

    pub fn runtime_needs(&self, package: &Software) -> Option<&'a RuntimeNeeds> {
        self.matrix.packages().package.get(&package.name)
    }

    /// The one that the job will have: planned, or else installed.
    pub fn framework(&self, id: FrameworkId) -> Option<&'a Framework> {
        self.frameworks.iter().chain(&self.machine.frameworks).find(|framework| framework.id == id)
    }
}
