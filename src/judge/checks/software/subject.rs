//! A package or a program, and how much its problems matter to the job.

use crate::install::PlannedPackage;
use crate::install::planned::{Evidence, Role};
use crate::judge::fixes::packages as fix;
use crate::judge::stack::{Binary, Stack};
use crate::matrix::Unverified;
use crate::matrix::profiles::{Kernels, Libraries, Search, WhenMissing};
use crate::report::{Condition, Finding, Fix, JobNeed};
use crate::snapshot::{Build, LibraryUse, NativeFile, Software};
use crate::util::list::push_once;
use crate::util::text;
use crate::util::units::Version;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub software: &'a Software,
    /// None for what is installed.
    pub planned: Option<&'a PlannedPackage>,
    pub is_program: bool,
    /// That it installs and loads.
    pub need: JobNeed,
    /// Whether another package brings it, and may choose not to use it on this GPU.
    is_part: bool,
    /// The package that runs on it, under whose name its faults are reported.
    whole: Option<&'a Software>,
}

impl<'a> Subject<'a> {
    pub fn package(stack: &Stack, software: &'a Software) -> Self {
        let is_named = stack.is_named(software);
        let is_optional = stack.runtime_needs(software).is_some_and(|needs| needs.optional_files);
        let need = match (is_optional, is_named) {
            (true, true) => JobNeed::OnlyIf(Condition::UsesThatPart),
            (true, false) => JobNeed::No,
            (false, false) if stack.does_without_package(software) => JobNeed::No,
            (false, _) => JobNeed::unless_known(is_named, Condition::UsesPackage),
        };
        // A package with kernels of its own installs those of others for some GPUs or features.
        let users = stack.with_users(software);
        let is_parent = |other: &Software| {
            software.needed_by.contains(&other.name)
                && users.iter().all(|user| user.name != other.name)
                && stack.gets_kernels(other)
        };
        let is_part = !stack.is_typed(software) && stack.packages().any(is_parent);
        Self { software, planned: None, is_program: false, need, is_part, whole: None }
    }

    pub fn planned(planned: &'a PlannedPackage) -> Self {
        let role = planned.release.role;
        Self {
            software: &planned.software,
            planned: Some(planned),
            is_program: false,
            need: JobNeed::unless_known(role == Role::Named, Condition::UsesPackage),
            is_part: role == Role::Part,
            whole: None,
        }
    }

    pub fn program(software: &'a Software) -> Self {
        let need = JobNeed::unless_known(!software.is_found, Condition::UsesProgram);
        Self { software, planned: None, is_program: true, need, is_part: false, whole: None }
    }

    /// That its GPU code runs, with this GPU, driver and libraries.
    pub fn need_of_gpu_code(&self) -> JobNeed {
        if self.is_part { JobNeed::No } else { self.need }
    }

    /// Nobody installs libcuml-cu12 for its own sake. One that the search can replace keeps its name.
    pub fn within_whole(self, stack: &Stack<'a>) -> Self {
        let is_asked_for =
            |one: &Software| stack.job.packages.others().any(|spec| spec.name == one.name);
        if self.is_program || self.is_in_tables(stack) || is_asked_for(self.software) {
            return self;
        }
        let users = stack.with_users(self.software);
        let wholes =
            stack.packages().filter(|other| users[1..].iter().any(|one| one.name == other.name));
        let whole = wholes.min_by_key(|one| (!is_asked_for(one), one.needed_by.len()));
        Self { whole: whole.filter(|one| !stack.has_releases_of(one)), ..self }
    }

    /// What the user knows it as.
    pub fn known_as(&self) -> &'a Software {
        self.whole.unwrap_or(self.software)
    }

    pub fn label(&self) -> String {
        self.known_as().label()
    }

    /// A finding is uncertain if it rests on more than was read from this very build.
    pub fn uncertain_without(&self, needed: Evidence, finding: Finding) -> Finding {
        let is_unverified = self.planned.is_some_and(|planned| planned.release.evidence < needed);
        finding.rests_on(Unverified(is_unverified))
    }

    /// Whether the search can choose a release of it that works.
    pub fn is_in_tables(&self, stack: &Stack) -> bool {
        self.planned.is_some() || (!self.is_program && stack.has_releases_of(self.software))
    }

    /// A release that works, or else the advice.
    pub fn another_build(&self, stack: &Stack, advice: Fix) -> Fix {
        if self.is_in_tables(stack) { Fix::another_set() } else { advice }
    }

    /// The same software for the CUDA major before this one, where its name or its installer shows how.
    pub fn for_older_cuda(&self, stack: &Stack, major: u32) -> Option<Fix> {
        fix::for_cuda(stack, self.software, major.checked_sub(1)?)
            .filter(|_| self.planned.is_none())
    }

    pub fn own(&self, finding: Finding) -> Finding {
        let finding = finding.needed(self.need);
        let Some(whole) = self.whole else { return finding.about(&self.software.name) };
        finding
            .detail(format!("The fault is in {}, on which it runs.", self.software.label()))
            .about_all([whole.name.clone(), self.software.name.clone()])
    }

    pub fn is_compiled(&self) -> bool {
        !self.software.files.is_empty() || self.software.is_cpu_build || self.software.runs_nvcc
    }

    /// What was read of its links holds only beside the frameworks that are installed.
    pub fn will_get_installed_frameworks(&self, stack: &Stack) -> bool {
        let mut linked =
            self.software.files.iter().filter_map(|file| stack.framework(file.framework?));
        self.planned.is_some() || linked.all(|framework| framework.is_installed())
    }

    /// All its files as one.
    pub fn build(&self) -> Build {
        let files = &self.software.files;
        let mut targets: Vec<_> = files.iter().flat_map(|file| file.targets.clone()).collect();
        targets.sort();
        targets.dedup();
        Build { cuda: self.software.cuda().cloned(), targets, ..Build::default() }
    }

    pub fn binary<'b>(
        &self,
        stack: &Stack,
        build: &'b Build,
        libraries: &'b [LibraryUse],
    ) -> Binary<'b> {
        // A library of its own that links no framework is a back end, opened when it is needed.
        let is_back_end =
            |file: &NativeFile| file.framework.is_none() && file.name().starts_with("lib");
        let opens_later =
            stack.runtime_needs(self.software).is_some_and(|needs| !needs.opens.is_empty())
                || self
                    .software
                    .files
                    .iter()
                    .all(|file| file.libraries.is_empty() || is_back_end(file));
        let when_missing = match (self.is_program, opens_later) {
            (true, _)
                if self
                    .software
                    .files
                    .iter()
                    .all(|file| file.libraries.is_empty() || file.is_plugin) =>
            {
                WhenMissing::UsesCpu
            }
            (true, _) => WhenMissing::FailsToStart,
            (false, true) => WhenMissing::FailsAtFirstKernel,
            (false, false) => WhenMissing::FailsToLoad,
        };
        Binary {
            framework: None,
            label: self.label(),
            release: Version::leading(&self.software.version),
            // All its libraries are known, so none stands for a whole toolkit.
            is_installed: true,
            is_from_conda: self.software.conda.is_some(),
            needed_only_for: None,
            build,
            kernels: Kernels::Few,
            libraries,
            loading: Libraries {
                when_missing,
                pins_wheels: false,
                search: Search::Loader,
                preload_call: None,
                skip_cudnn_check: None,
                omits_cudnn_minor: false,
            },
            another_build: self.another_build(
                stack,
                Fix::advice(format!(
                    "Use a build of {} for your CUDA version.",
                    self.software.name
                )),
            ),
            reinstall: self.reinstall(stack),
        }
    }

    pub fn reinstall(&self, stack: &Stack) -> Fix {
        if self.is_program && self.software.conda.is_none() {
            return Fix::advice(
                "Install it again. If it is a script, name the program that it starts.",
            );
        }
        match self.planned {
            Some(_) => Fix::another_set(),
            None => fix::reinstall(stack, self.software),
        }
    }
}

/// One finding for subjects with one cause. The first is the one that matters most.
pub fn for_all(
    subjects: &[Subject],
    finding: impl FnOnce(&str) -> Option<Finding>,
) -> Option<Finding> {
    let first = subjects.first()?;
    let mut labels = Vec::new();
    subjects.iter().for_each(|one| push_once(&mut labels, one.label()));
    let finding = finding(&text::list(labels))?.needed(first.need);
    let all = subjects.iter().flat_map(|one| [one.known_as(), one.software]);
    Some(finding.about_all(all.map(|one| one.name.clone())))
}
