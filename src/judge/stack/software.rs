//! Which installed packages the job keeps, and which of them it is sure to use.

use super::Stack;
use crate::install::is_met_by;
use crate::matrix::packages::RuntimeNeeds;
use crate::matrix::profiles::profile;
use crate::report::JobNeed;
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

    /// Whether the job needs it: by `--for`, by a file, or as the command of `run`.
    pub fn is_named(&self, package: &Software) -> bool {
        let is_listed = |one: &Software| self.specs_of(one).next().is_some() || self.is_run(one);
        let runs_on_it = |spec: &Spec| self.is_row_of(&spec.name, package);
        self.job.packages.others().any(runs_on_it)
            || self.with_users(package).into_iter().any(is_listed)
    }

    /// The same without files, which also list what only runs on the CPU.
    pub fn is_typed(&self, package: &Software) -> bool {
        let named = &self.job.packages.other_named;
        let is_typed =
            |one: &Software| named.iter().any(|spec| spec.name == one.name) || self.is_run(one);
        self.with_users(package).into_iter().any(is_typed)
    }

    fn is_run(&self, package: &Software) -> bool {
        let is_its = self.job.command.as_ref().is_some_and(|command| command.runs(package));
        is_its && self.need_of_python() == JobNeed::Yes
    }

    /// The package, and then all that run on it, directly or not.
    pub fn with_users<'s>(&'s self, package: &'s Software) -> Vec<&'s Software> {
        self.reach(package, |one, user| self.depends_on(user, one))
    }

    /// Whether it has kernels, or a package on which it runs has.
    pub fn gets_kernels(&self, package: &Software) -> bool {
        self.reach(package, |one, part| self.depends_on(one, part))
            .iter()
            .any(|one| one.has_kernels())
    }

    fn depends_on(&self, user: &Software, other: &Software) -> bool {
        user.runs_on.contains(&other.name) || self.is_row_of(&user.name, other)
    }

    fn reach<'s>(
        &'s self,
        first: &'s Software,
        leads_to: impl Fn(&Software, &Software) -> bool,
    ) -> Vec<&'s Software> {
        let mut all = vec![first];
        let mut done = 0;
        while let Some(&one) = all.get(done) {
            for other in self.machine.packages.items() {
                if leads_to(one, other) && all.iter().all(|known| known.name != other.name) {
                    all.push(other);
                }
            }
            done += 1;
        }
        all
    }

    /// Whether the tables say that the package of this name runs on `other`.
    fn is_row_of(&self, name: &str, other: &Software) -> bool {
        let needs = self.matrix.packages().package.get(name);
        needs.is_some_and(|needs| needs.runs_on.contains(&other.name))
    }

    /// The packages and programs that the user typed, if they are the whole job: each is installed,
    /// and each is seen to do GPU work. Then what they do not use cannot fail the job.
    pub fn whole_job(&self) -> Option<Vec<&'a Software>> {
        let asked = &self.job.packages;
        let has_more =
            !asked.files.is_empty() || asked.project.is_some() || !asked.named.is_empty();
        let is_installed = |spec: &Spec| self.packages().any(|one| one.name == spec.name);
        if has_more || !asked.other_named.iter().all(is_installed) {
            return None;
        }
        let is_typed = |one: &&Software| self.specs_of(one).next().is_some() || self.is_run(one);
        let programs = self.machine.programs.items().iter().filter(|one| !one.is_found);
        let all = Vec::from_iter(self.packages().filter(is_typed).chain(programs));
        (!all.is_empty() && all.iter().all(|one| one.does_gpu_work())).then_some(all)
    }

    /// Whether the job is known, and does without this framework.
    pub fn does_without(&self, id: FrameworkId) -> bool {
        let Some(job) = self.whole_job() else { return false };
        let ids = [Some(id), profile(id).companion_of];
        let uses = |one: &Software| {
            ids.iter().flatten().any(|id| one.links(*id) || one.frameworks.contains(id))
        };
        let mut needed = self.packages().filter(|one| self.is_typed(one));
        !job.iter().any(|one| uses(one)) && !needed.any(uses)
    }

    /// The same for a package. An extension of the job's framework may be imported if it is there.
    pub fn does_without_package(&self, package: &Software) -> bool {
        let Some(job) = self.whole_job() else { return false };
        let mut frameworks = FrameworkId::ALL.into_iter();
        !self.is_named(package)
            && !job.iter().any(|one| package.needed_by.contains(&one.name))
            && !frameworks.any(|id| package.links(id) && !self.does_without(id))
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

    fn specs_of(&self, package: &Software) -> impl Iterator<Item = &'a Spec> {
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
