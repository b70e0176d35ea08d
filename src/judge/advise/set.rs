//! Releases of several packages, and a build of PyTorch, that work here and with each other.

use std::cell::{Cell, OnceCell};

use super::candidates::{Candidate, builds, specs, trial, try_build};
use super::is_asked_for;
use crate::install::catalogue::{Catalogue, Release};
use crate::install::pins::{Choices, Search, Undecided};
use crate::install::planned::{ChosenRelease, Evidence};
use crate::install::{
    PackageSpecs, PlannedPackage, Planner, TORCH, has_variant, is_installed, satisfies,
};
use crate::judge::checks;
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::report::{Finding, Policy, Severity, codes};
use crate::requirements::Spec;
use crate::snapshot::{Framework, FrameworkId, GpuCount, GpuRequest};

pub struct Set<'a> {
    pub torch: Torch<'a>,
    /// With the packages that the named ones bring.
    pub packages: Vec<PlannedPackage>,
    /// Those that need no pin in the command: they have no binaries, or their users pin them.
    pub implied: Vec<String>,
    /// What is still to do or to know, the most severe first.
    pub findings: Vec<Finding>,
}

pub enum Torch<'a> {
    NotNeeded,
    Kept(&'a Framework),
    New(Box<Candidate<'a>>),
}

/// What a set must leave as it is installed.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Torch,
    Nothing,
}

/// What a set may be left with.
#[derive(Clone, Copy, PartialEq)]
enum Standard {
    NoWarning,
    /// Also NVIDIA's libraries that are still to be installed.
    NoFailure,
}

/// One PyTorch that the packages could get. It is checked only if a package allows it.
struct Base<'a> {
    /// None for the environment as it is.
    build: Option<Published<'a>>,
    tried: OnceCell<(Severity, Vec<Framework>)>,
}

/// `wanted` may name PyTorch too.
pub fn best<'a>(stack: &Stack<'a>, wanted: &[Spec], keep: Keep) -> Option<Set<'a>> {
    let own = wanted.iter().find(|spec| spec.name == TORCH);
    let installed = installed_torch(stack);
    let is_wanted = |build: &Published| {
        build.suits_python(stack.machine.python_version())
            && own.is_none_or(|own| is_asked_for(build, own))
    };
    let bases: Vec<Option<Published>> = match keep {
        Keep::Torch => vec![
            installed.filter(|torch| own.is_none_or(|own| satisfies(torch, own))).map(|_| None)?,
        ],
        Keep::Nothing => {
            let new = builds(stack, FrameworkId::Torch, &is_wanted).into_iter().map(Some);
            [None].into_iter().chain(new).collect()
        }
    };
    let bases =
        Vec::from_iter(bases.into_iter().map(|build| Base { build, tried: OnceCell::new() }));
    let mut packages = PackageSpecs::of(Vec::new());
    packages.keep_wheels_of(&stack.job.packages, wanted);
    let planner = Planner { packages: &packages, machine: stack.machine, matrix: stack.matrix };
    let finder = Finder { stack, keep, bases, catalogue: Catalogue::new(planner) };
    [Standard::NoWarning, Standard::NoFailure]
        .into_iter()
        .find_map(|standard| finder.find(wanted, standard))
}

pub fn installed_torch<'a>(stack: &Stack<'a>) -> Option<&'a Framework> {
    stack.machine.frameworks.iter().find(|framework| framework.id == FrameworkId::Torch)
}

/// As pip knows it: PyPI's build has no tag there.
pub fn version_for_pip<'a>(stack: &Stack<'a>, torch: &'a Framework) -> &'a str {
    let package = stack.machine.python.known().and_then(|python| python.package(TORCH));
    package.map_or(&torch.version, |package| &package.version)
}

struct Finder<'a, 's> {
    stack: &'s Stack<'a>,
    keep: Keep,
    bases: Vec<Base<'a>>,
    catalogue: Catalogue<'s>,
}

impl<'a> Finder<'a, '_> {
    fn find(&self, wanted: &[Spec], standard: Standard) -> Option<Set<'a>> {
        let stack = self.stack;
        let most = if standard == Standard::NoWarning { Severity::Note } else { Severity::Warn };
        let release = |base: &Base<'a>| match base.build {
            Some(build) => Some(build.version.clone()),
            None if self.keep == Keep::Nothing => None,
            None => {
                installed_torch(stack)?.release().filter(|_| self.tried(base).0 < Severity::Fail)
            }
        };
        let torches: Vec<_> = self.bases.iter().map(release).collect();
        let fits = |choices: &Choices, slot: &Undecided, release: &Release, base: usize| {
            let base = &self.bases[base];
            (base.build.is_none() || self.tried(base).0 <= most)
                && !self.is_silent(choices, release, wanted)
                && self.place(choices, slot, release, base).is_some_and(|placed| {
                    !placed.release.row.has_binaries()
                        || self
                            .findings(base, vec![placed.clone()])
                            .iter()
                            .all(|finding| is_bearable(finding, &placed, standard))
                })
        };
        let is_kept = |spec: &Spec| {
            let is_tied = stack
                .machine
                .packages
                .items()
                .iter()
                .any(|one| one.name == spec.name && one.links(FrameworkId::Torch));
            is_installed(spec, stack.machine)
                && (self.keep == Keep::Torch || !is_tied)
                && wanted.iter().all(|own| own.name != spec.name)
        };
        let catalogue = &self.catalogue;
        let search = Search {
            catalogue,
            torches: &torches,
            fits: &fits,
            is_kept: &is_kept,
            minds_imports: true,
            tries: Cell::new(0),
        };
        let choices = search.solve(&search.start(wanted, &[]))?;
        let needs_torch = choices.pins_on(TORCH).next().is_some();
        let base = &self.bases[*choices.torches.first()?];
        let torch = match base.build {
            None if !needs_torch => Torch::NotNeeded,
            // PyTorch is not worth installing only for its libraries.
            Some(build) if needs_torch => Torch::New(Box::new(try_build(stack, build))),
            Some(_) => return None,
            None => Torch::Kept(installed_torch(stack)?),
        };
        let place = |slot: &Undecided| self.place(&choices, slot, slot.left.first()?, base);
        let packages: Vec<PlannedPackage> =
            choices.slots.iter().map(place).collect::<Option<_>>()?;
        let is_implied = |slot: &&Undecided| {
            let is_pinned = choices.pins_on(&slot.name).any(|pin| pin.spec.pinned().is_some());
            !slot.is_named
                && (is_pinned || !slot.left.iter().any(|one| one.group.row.has_binaries()))
        };
        let implied =
            choices.slots.iter().filter(is_implied).map(|slot| slot.name.clone()).collect();
        let findings = self.findings(base, packages.clone());
        Some(Set { torch, packages, implied, findings })
    }

    /// An early release that names no PyTorch yet would seem to fit every machine.
    fn is_silent(&self, choices: &Choices, release: &Release, wanted: &[Spec]) -> bool {
        let Some(spec) = wanted.iter().find(|spec| spec.name == release.group.name) else {
            return false;
        };
        let names_torch = |release: &Release| {
            let mut all = release.group.requirements().iter();
            all.any(|one| one.name == TORCH && one.applies_to(self.stack.machine))
        };
        let is_asked =
            |other: &Release| choices.pins_on(&spec.name).all(|pin| other.meets(&pin.spec));
        !names_torch(release)
            && spec.extras.is_empty()
            && self
                .catalogue
                .releases(&spec.name)
                .into_iter()
                .find(is_asked)
                .is_some_and(|newest| names_torch(&newest))
    }

    /// The worst finding of a PyTorch, and the frameworks that come with it.
    fn tried<'b>(&self, base: &'b Base<'a>) -> &'b (Severity, Vec<Framework>) {
        let stack = self.stack;
        base.tried.get_or_init(|| {
            let Some(build) = base.build else {
                let frameworks = stack.machine.frameworks.clone();
                let findings = installed_torch(stack).map(|torch| trial(stack, &frameworks, torch));
                let worst = findings.into_iter().flatten().map(|finding| finding.severity()).max();
                return (worst.unwrap_or(Severity::Note), frameworks);
            };
            let candidate = try_build(stack, build);
            let packages = PackageSpecs::of(specs(&candidate.requirements));
            (candidate.worst(), packages.resolve(stack.machine, stack.matrix, &[]))
        })
    }

    /// The build of a release that goes with a PyTorch. None if there is none that we can vouch for.
    fn place(
        &self,
        choices: &Choices,
        slot: &Undecided,
        release: &Release,
        base: &Base<'a>,
    ) -> Option<PlannedPackage> {
        let (stack, planner) = (self.stack, self.catalogue.planner);
        let mut planned = ChosenRelease::new(choices, slot, release, stack.matrix);
        let variant = match base.build {
            Some(build) => (!build.wheel.default).then_some(build.key.variant.clone()),
            None => installed_torch(stack).and_then(|torch| {
                crate::util::units::Variant::of_version(version_for_pip(stack, torch))
            }),
        };
        let is_on_index = stack.matrix.packages().on_pytorch_index.contains(&slot.name);
        if let Some(variant) =
            variant.filter(|_| is_on_index && planner.packages.wheel_of(&slot.name).is_none())
        {
            has_variant(planner, release, &variant).then_some(())?;
            planned = planned.with_tag(&variant, stack.machine.host.os, stack.matrix);
        }
        if planned.obstacle.is_some() || planned.evidence == Evidence::Unknown {
            return None;
        }
        // What is only believed to fail is no better a choice.
        planned.evidence = Evidence::All;
        let torch = self.tried(base).1.iter().find(|one| one.id == FrameworkId::Torch);
        Some(planned.beside(torch, planner))
    }

    fn findings(&self, base: &Base<'a>, planned: Vec<PlannedPackage>) -> Vec<Finding> {
        let Stack { machine, matrix, .. } = *self.stack;
        let packages = self.catalogue.planner.packages.clone();
        let job = Job { gpus: GpuRequest::of(GpuCount::All), planned, packages, ..Job::default() };
        let stack = Stack::resolve(machine, matrix, &job, &self.tried(base).1);
        let mut findings = Policy::default().counted(checks::planned_findings(&stack));
        findings.retain(|finding| finding.severity() > Severity::Note);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity()));
        findings
    }
}

/// Whether it is about what must be there beside a package, which its own fix provides.
pub fn is_preparation(finding: &Finding) -> bool {
    [&codes::LIBRARY_MISSING, &codes::CUDA_MISMATCH, &codes::CUDNN_MISSING, &codes::CUDNN_MISMATCH]
        .contains(&finding.kind)
}

/// No other release would need less of the compiler.
pub fn is_about_compiling(finding: &Finding, placed: &PlannedPackage) -> bool {
    let kinds = [
        &codes::NVCC_MISSING,
        &codes::NVCC_TOO_OLD,
        &codes::NVCC_MISMATCH,
        &codes::HOST_COMPILER_UNSUPPORTED,
    ];
    kinds.contains(&finding.kind)
        || (finding.kind == &codes::CPU_ONLY_BUILD && placed.release.row.compiled)
}

fn is_bearable(finding: &Finding, placed: &PlannedPackage, standard: Standard) -> bool {
    // A package that does not load, or has no kernels, is only a warning where nobody names it.
    let is_broken = finding.is_failure() || finding.kind == &codes::PACKAGE_MISMATCH;
    is_about_compiling(finding, placed)
        || (standard == Standard::NoFailure && (is_preparation(finding) || !is_broken))
}
