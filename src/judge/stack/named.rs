//! Which installed software the job is sure to use, and which it does without.

use super::Stack;
use crate::matrix::profiles::profile;
use crate::report::JobNeed;
use crate::requirements::Spec;
use crate::snapshot::{FrameworkId, Software};
use crate::util::graph::reach;

impl<'a> Stack<'a> {
    /// Whether `--for`, a file or the command of `run` names it, or a package that runs on it.
    pub fn is_named(&self, package: &Software) -> bool {
        let is_listed = |one: &Software| self.specs_of(one).next().is_some() || self.is_run(one);
        let runs_on_it = |spec: &Spec| self.row_runs_on(&spec.name, &package.name);
        self.job.packages.others().any(runs_on_it)
            || self.with_users(package).into_iter().any(is_listed)
    }

    /// The same without files, which also list what only runs on the CPU.
    pub fn is_typed(&self, package: &Software) -> bool {
        self.with_users(package).into_iter().any(|one| self.is_on_command_line(one))
    }

    /// Whether the command line names this package or program itself.
    pub fn is_asked_about(&self, software: &Software) -> bool {
        if software.is_program() { !software.is_found } else { self.is_on_command_line(software) }
    }

    pub fn is_on_command_line(&self, package: &Software) -> bool {
        self.job.packages.names_other(&package.name) || self.is_run(package)
    }

    fn is_run(&self, package: &Software) -> bool {
        let is_its = self.job.command.as_ref().is_some_and(|command| command.runs(package));
        is_its && self.need_of_python() == JobNeed::Yes
    }

    /// The package, and then all that run on it, directly or not.
    pub fn with_users<'s>(&'s self, package: &'s Software) -> Vec<&'s Software> {
        let all = self.machine.packages.items();
        let users = |one: &'s Software| all.iter().filter(move |user| self.depends_on(user, one));
        reach(package, |one| &one.name, users)
    }

    /// Whether it has kernels, or a package on which it runs has.
    pub fn gets_kernels<'s>(&'s self, package: &'s Software) -> bool {
        let all = self.machine.packages.items();
        let parts = |one: &'s Software| all.iter().filter(move |part| self.depends_on(one, part));
        reach(package, |one| &one.name, parts).iter().any(|one| one.has_kernels())
    }

    fn depends_on(&self, user: &Software, other: &Software) -> bool {
        user.runs_on.contains(&other.name) || self.row_runs_on(&user.name, &other.name)
    }

    /// Whether the tables say that one package runs on another, or on a framework.
    pub fn row_runs_on(&self, user: &str, other: &str) -> bool {
        let needs = self.matrix.packages().package.get(user);
        needs.is_some_and(|needs| needs.runs_on.iter().any(|name| name == other))
    }

    /// The packages and programs on the command line, if they are the whole job: each is installed,
    /// and each is seen to do GPU work. Then what they do not use cannot fail the job.
    pub fn whole_job(&self) -> Option<Vec<&'a Software>> {
        let asked = &self.job.packages;
        let has_more =
            !asked.files.is_empty() || asked.project.is_some() || !asked.named.is_empty();
        let is_installed = |spec: &Spec| self.packages().any(|one| one.name == spec.name);
        if has_more || !asked.other_named.iter().all(is_installed) || self.runs_other_code() {
            return None;
        }
        let programs = self.machine.programs.items().iter().filter(|one| !one.is_found);
        let packages = self.packages().filter(|one| self.is_on_command_line(one));
        let all = Vec::from_iter(packages.chain(programs));
        (!all.is_empty() && all.iter().all(|one| one.does_gpu_work())).then_some(all)
    }

    /// Whether the command of `run` is the user's own script, or may only start the real job.
    fn runs_other_code(&self) -> bool {
        let is_the_job = |program: &Software| {
            !self.job.programs.contains(&program.name)
                && (program.has_kernels() || program.is_cpu_build)
        };
        self.job.command.is_some()
            && !self.packages().any(|one| self.is_run(one))
            && !self.machine.programs.items().iter().any(is_the_job)
    }

    /// Whether the job is known, and does without this framework.
    pub fn does_without(&self, id: FrameworkId) -> bool {
        let Some(job) = self.whole_job() else { return false };
        let ids = [Some(id), profile(id).companion_of];
        let uses = |one: &Software| {
            ids.iter().flatten().any(|id| one.links(*id) || one.frameworks.contains(id))
        };
        !job.iter().any(|one| uses(one))
            && !self.packages().any(|one| uses(one) && self.is_typed(one))
    }

    /// The same for a package. An extension of the job's framework may be imported if it is there.
    pub fn does_without_package(&self, package: &Software) -> bool {
        let Some(job) = self.whole_job() else { return false };
        let mut frameworks = FrameworkId::ALL.into_iter();
        !self.is_named(package)
            && !job.iter().any(|one| package.needed_by.contains(&one.name))
            && !frameworks.any(|id| package.links(id) && !self.does_without(id))
    }
}
