//! Chooses releases of the packages on top of PyTorch that work here, and with each other.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::ladder::{Move, Order, Rung};
use super::search::{Base, Search, Standard};
use super::trial::{is_about_compiling, is_fatal, lacks_libraries};
use crate::install::catalogue::{Catalogue, Release};
use crate::install::pins::{Choices, PinSolver, Undecided};
use crate::install::planned::{ChosenRelease, Evidence, Role, role};
use crate::install::{PackageSpecs, PlannedPackage, Planner, TORCH, has_variant, is_installed};
use crate::judge::checks;
use crate::judge::fixes::build::version_for_pip;
use crate::judge::job::Job;
use crate::matrix::BuildKey;
use crate::report::{Finding, Policy, Severity};
use crate::requirements::Spec;
use crate::snapshot::FrameworkId;
use crate::util::units::Variant;

/// How a package does beside a published PyTorch. None if it has no such build.
pub type PackageResults<'a> =
    RefCell<BTreeMap<(String, pep440_rs::Version, Role, &'a BuildKey), Option<Worst>>>;

#[derive(Clone, Copy, Default)]
pub struct Worst {
    of_libraries: Option<Severity>,
    of_the_rest: Option<Severity>,
}

/// Packages that go with one PyTorch.
pub struct Set {
    /// Its place among the bases that were offered.
    pub base: usize,
    pub needs_torch: bool,
    /// With those that the others bring. The installed ones that stay are left out.
    pub packages: Vec<PlannedPackage>,
    /// Those that need no pin in a command: they have no binaries, or their users pin them.
    pub implied: Vec<String>,
}

pub struct Chooser<'s, 'a> {
    search: &'s Search<'a>,
    rung: &'s Rung,
    standard: Standard,
    wanted: &'s [Spec],
    catalogue: Catalogue<'s>,
}

impl<'s, 'a> Chooser<'s, 'a> {
    /// `sources` has the wheels of `wanted` that were read, and the user's overrides.
    pub fn new(
        search: &'s Search<'a>,
        (rung, standard): (&'s Rung, Standard),
        wanted: &'s [Spec],
        sources: &'s PackageSpecs,
    ) -> Self {
        let environment = &search.now.environment;
        let planner = Planner {
            packages: sources,
            machine: &environment.machine,
            matrix: environment.matrix,
        };
        Self { search, rung, standard, wanted, catalogue: Catalogue::new(planner) }
    }

    /// Whether one of them cannot be installed here at all, beside any PyTorch.
    pub fn lacks_wheels(&self) -> bool {
        self.wanted.iter().any(|spec| {
            let mut releases = self.catalogue.releases(&spec.name);
            releases.retain(|release| release.meets(spec));
            !releases.is_empty()
                && releases.iter().all(|release| release.group.obstacle.is_some())
                && !is_installed(spec, self.catalogue.planner.machine)
        })
    }

    /// The best packages, with the first of `bases` that suits them.
    pub fn choose(&self, bases: &[Base<'a>]) -> Option<Set> {
        let (members, environment) = (&self.search.members, &self.search.now.environment);
        let torches: Vec<_> = bases.iter().map(|base| self.search.release_of(base)).collect();
        let fits = |choices: &Choices, package: &Undecided, release: &Release, base: usize| {
            self.fits(choices, package, release, &bases[base])
        };
        let is_kept = |spec: &Spec| {
            is_installed(spec, &environment.machine) && members.member(&spec.name).is_none()
        };
        let sort = |name: &str, releases: &mut Vec<Release>| {
            if let Some(member) = members.member(name) {
                member.sort(releases, self.rung.order);
            }
        };
        let solver = PinSolver {
            catalogue: &self.catalogue,
            torches: &torches,
            fits: &fits,
            is_kept: &is_kept,
            sort: &sort,
            // A fix brings no PyTorch only because a package could use one.
            minds_imports: members.has_framework() || self.rung.order == Order::Newest,
            tries: Cell::new(0),
        };
        let mut limits = environment.packages.constraints.clone();
        limits.retain(|spec| spec.name != TORCH && self.rung.packages != Move::Freely);
        // Otherwise a hopeless package is tried again for every choice of all the others.
        for spec in self.wanted.iter().filter(|_| self.wanted.len() > 1) {
            solver.solve(&solver.start(std::slice::from_ref(spec), &limits))?;
        }
        let choices = solver.solve(&solver.start(self.wanted, &limits))?;

        let place = *choices.torches.first()?;
        let (mut packages, mut implied) = (Vec::new(), Vec::new());
        for package in &choices.packages {
            let release = package.left.first()?;
            if self.is_untouched(release, &bases[place]) {
                continue;
            }
            packages.push(self.plan(&choices, package, release, &bases[place])?);
            let is_pinned = choices.pins_on(&package.name).any(|pin| pin.spec.pinned().is_some());
            let has_binaries = package.left.iter().any(|one| one.group.row.has_binaries());
            if !package.is_named && (is_pinned || !has_binaries) {
                implied.push(package.name.clone());
            }
        }
        let needs_torch = choices.pins_on(TORCH).next().is_some();
        Some(Set { base: place, needs_torch, packages, implied })
    }

    /// Whether it is installed, and nothing that it depends on changes.
    fn is_untouched(&self, release: &Release, base: &Base) -> bool {
        let (members, row) = (&self.search.members, &release.group.row);
        let Some(member) = members.member(&release.group.name) else { return false };
        let is_tied = row.torch.is_some() || !row.cuda_files.is_empty();
        let is_touched = members.subjects.contains(&member.name)
            || (is_tied && matches!(base, Base::New(_)))
            || (self.search.lists_all && member.asked.is_some());
        member.installed.as_ref() == Some(&release.version) && !is_touched
    }

    fn fits(
        &self,
        choices: &Choices,
        package: &Undecided,
        release: &Release,
        base: &Base<'a>,
    ) -> bool {
        if !self.search.is_usable(base, self.standard) {
            return false;
        }
        if self.is_untouched(release, base) {
            return true;
        }
        if self.names_no_torch_yet(choices, release) {
            return false;
        }
        if release.group.obstacle.is_some() {
            return false;
        }
        let check = || Some(self.worst(self.plan(choices, package, release, base)?, base));
        let worst = match base {
            Base::New(build)
                if self.catalogue.planner.packages.wheel_of(&package.name).is_none() =>
            {
                let role = role(choices, package, self.catalogue.planner.matrix);
                let key = (package.name.clone(), release.version.clone(), role, build.key);
                *self.search.package_results.borrow_mut().entry(key).or_insert_with(check)
            }
            _ => check(),
        };
        let Some(Worst { of_libraries, of_the_rest }) = worst else { return false };
        let of_libraries =
            of_libraries.filter(|_| !self.search.lacks_libraries_anyway(&package.name));
        of_libraries.max(of_the_rest) <= Some(self.standard.packages)
    }

    /// An early release that names no PyTorch would seem to fit every machine.
    fn names_no_torch_yet(&self, choices: &Choices, release: &Release) -> bool {
        let Some(spec) = self.wanted.iter().find(|spec| spec.name == release.group.name) else {
            return false;
        };
        let names_torch = |release: &Release| {
            let mut all = release.group.requirements().iter();
            all.any(|one| one.name == TORCH && one.applies_to(self.catalogue.planner.machine))
        };
        if names_torch(release) || !spec.extras.is_empty() {
            return false;
        }
        let own = self.search.members.member(&spec.name).and_then(|one| one.installed.as_ref());
        let is_asked = |one: &Release| choices.pins_on(&spec.name).all(|pin| one.meets(&pin.spec));
        let newest = self.catalogue.releases(&spec.name).into_iter().find(is_asked);
        own != Some(&release.version) && newest.is_some_and(|newest| names_torch(&newest))
    }

    /// The build of a release that goes with a PyTorch. None if there is none that we know well.
    fn plan(
        &self,
        choices: &Choices,
        package: &Undecided,
        release: &Release,
        base: &Base<'a>,
    ) -> Option<PlannedPackage> {
        let (stack, planner) = (&self.search.now.stack(), self.catalogue.planner);
        let mut chosen = ChosenRelease::new(choices, package, release, stack.matrix);
        let variant = match base {
            Base::New(build) => (!build.wheel.default).then(|| build.key.variant.clone()),
            Base::Current => (self.search.members.current.as_ref())
                .and_then(|torch| Variant::of_version(&version_for_pip(stack, torch))),
        };
        let is_on_index = stack.follows_torch(&package.name)
            && planner.packages.wheel_of(&package.name).is_none();
        if let Some(variant) = variant.filter(|_| is_on_index) {
            has_variant(planner, release, &variant).then_some(())?;
            chosen = chosen.with_tag(&variant, stack.machine.host.os, stack.matrix);
        }
        if chosen.obstacle.is_some() || chosen.evidence == Evidence::Unknown {
            return None;
        }
        // A fault that is not certain still rules a release out.
        chosen.evidence = Evidence::All;
        let frameworks = self.search.frameworks_of(base);
        Some(chosen.beside(frameworks.iter().find(|one| one.id == FrameworkId::Torch), planner))
    }

    fn worst(&self, package: PlannedPackage, base: &Base<'a>) -> Worst {
        if !package.release.row.has_binaries() {
            return Worst::default();
        }
        let environment = &self.search.now.environment;
        let packages = self.catalogue.planner.packages.clone();
        let job = Job { planned: vec![package], packages, ..environment.job() };
        let frameworks = self.search.frameworks_of(base);
        let findings = checks::planned_findings(&environment.stack(&job, &frameworks));
        let weigh = |finding: &Finding| match finding {
            _ if is_about_compiling(finding, &job) => Severity::Note,
            _ if is_fatal(finding) && !lacks_libraries(finding) => Severity::Fail,
            _ => finding.severity().min(Severity::Warn),
        };
        let (of_libraries, rest): (Vec<_>, Vec<_>) =
            Policy::default().counted(findings).into_iter().partition(lacks_libraries);
        Worst {
            of_libraries: of_libraries.iter().map(weigh).max(),
            of_the_rest: rest.iter().map(weigh).max(),
        }
    }
}
