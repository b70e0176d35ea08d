//! What pip would install of the packages that are no framework, and which PyTorch they bring.

use std::cell::Cell;

use super::catalogue::{Catalogue, Release, parsed};
use super::choose::Planner;
use super::pins::{Choices, Conflict, PinSolver, Undecided};
use super::planned::{ChosenRelease, Role};
use super::{PackageSpecs, TORCH, resolve};
use crate::matrix::Matrix;
use crate::requirements::{Replaces, Spec, in_range};
use crate::snapshot::{FrameworkId, Snapshot};
use crate::util::units::{Variant, Version};

/// The result of following the pins.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub packages: Vec<ChosenRelease>,
    /// What they require of PyTorch.
    pub torch: Vec<Spec>,
    pub conflicts: Vec<Conflict>,
    /// Whether releases that the table does not have, or that were not tried, may agree.
    pub may_have_solution: bool,
}

impl PackageSpecs {
    pub fn with_plan(mut self, machine: &Snapshot, matrix: &Matrix) -> Self {
        // Most checks name no such package, and need not read the table.
        if self.others().next().is_none() {
            return self;
        }
        if let Some(replaced) = self.without_earlier_torch(machine, matrix) {
            return replaced;
        }
        let planner = Planner { packages: &self, machine, matrix };
        let kept = plan(planner, &|spec| is_installed(spec, machine));
        // pip also replaces what cannot stay beside another PyTorch.
        let trial = Self { plan: kept.clone(), ..self.clone() }.frameworks(machine, matrix);
        let new_torch = trial.iter().find(|one| one.id == FrameworkId::Torch && one.is_planned());
        let must_go = |name: &str| {
            let package = machine.packages.items().iter().find(|package| package.name == name);
            let pin = package.and_then(|package| package.pin(FrameworkId::Torch));
            pin.zip(new_torch.and_then(|torch| torch.release()))
                .is_some_and(|(pin, new)| !pin.allows(&new))
        };
        self.plan = match machine.packages.items().iter().any(|package| must_go(&package.name)) {
            true => plan(planner, &|spec| is_installed(spec, machine) && !must_go(&spec.name)),
            false => kept,
        };
        self
    }

    /// After conda or an earlier command, pip takes the newest releases even if they replace PyTorch.
    fn without_earlier_torch(&self, machine: &Snapshot, matrix: &Matrix) -> Option<Self> {
        let is_of_torch = |spec: &Spec| {
            (spec.is_from_conda || spec.is_installed_first) && spec.name.starts_with(TORCH)
        };
        let spec = self.listed.iter().find(|spec| is_of_torch(spec) && !spec.is_reported)?;
        let planner = Planner { packages: self, machine, matrix };
        let release = planner.installable(FrameworkId::Torch, spec).into_iter().next();
        let release = release.or(spec.pinned())?;
        let mut rest = self.clone();
        rest.listed.retain(|spec| !is_of_torch(spec));
        rest.other_listed.retain(|spec| !is_of_torch(spec));
        let rest = rest.with_plan(machine, matrix);
        // A dependency with a loose range stays as conda installed it, so only these count.
        let is_later =
            |name: &str| !rest.others().any(|own| own.name == name && own.is_installed_first);
        let named =
            rest.plan.packages.iter().filter(|one| one.role == Role::Named && is_later(&one.name));
        let mut needs = named.flat_map(|planned| parsed(&planned.row.requires));
        let is_replaced =
            needs.any(|pin| pin.name == TORCH && pin.applies_to(machine) && !pin.allows(&release));
        is_replaced.then_some(rest)
    }
}

pub fn is_installed(spec: &Spec, machine: &Snapshot) -> bool {
    machine.installed_version(&spec.name).is_some_and(|version| is_met_by(spec, version))
}

/// Whether a spec means the installed package of this version.
pub fn is_met_by(spec: &Spec, version: &str) -> bool {
    let variant = Variant::of_version(version);
    let is_in_range = match version.parse::<pep440_rs::Version>() {
        Ok(exact) if !exact.any_prerelease() => spec.written.iter().all(|one| one.contains(&exact)),
        _ => Version::leading(version).is_none_or(|release| spec.allows(&release)),
    };
    is_in_range
        && spec.file.is_none()
        && spec.replaces == Replaces::Never
        && (spec.variant.is_none() || spec.variant == variant)
}

fn plan(planner: Planner, is_kept: &dyn Fn(&Spec) -> bool) -> Plan {
    let Planner { packages, machine, .. } = planner;
    let catalogue = &Catalogue::new(planner);
    let own = packages.merged(TORCH, machine);
    let is_named = packages.wanted(machine).any(|spec| spec.name == TORCH);
    let installed = machine.frameworks.iter().find(|one| {
        one.id == FrameworkId::Torch && own.as_ref().is_none_or(|own| resolve::satisfies(one, own))
    });
    let installed = installed.and_then(|torch| torch.release());
    let all = torches(planner, own.as_ref(), installed.clone());

    let wanted: Vec<Spec> = packages.others().cloned().collect();
    let mut limits = packages.constraints.clone();
    limits.retain(|spec| spec.name != TORCH);
    limits.extend(own);
    let fits = |_: &Choices, _: &Undecided, release: &Release, _| is_on_offer(planner, release);
    let search = |torches| PinSolver {
        catalogue,
        torches,
        fits: &fits,
        is_kept,
        sort: &|_, _| {},
        minds_imports: false,
        tries: Cell::new(0),
    };
    // pip tries the installed PyTorch first only if it is asked for by name.
    let only_installed = [installed];
    let first = (is_named && only_installed[0].is_some()).then(|| search(&only_installed));
    let search = search(&all);
    let solve = |search: &PinSolver| search.solve(&search.start(&wanted, &limits));
    let choices = first.and_then(|first| solve(&first)).or_else(|| solve(&search));
    let choices = choices.unwrap_or_else(|| search.force(search.start(&wanted, &limits)));

    let may_have_solution = search.gave_up() || may_need_older(catalogue, &choices);
    let planned = choices.packages.iter().filter_map(|package| {
        let release = package.left.first()?;
        let planned = ChosenRelease::new(&choices, package, release, planner.matrix);
        Some(planned.with_its_source(planner, release))
    });
    let mut torch: Vec<Spec> =
        choices.pins_on(TORCH).filter(|pin| pin.of.is_some()).map(|pin| pin.spec.clone()).collect();
    // They need PyTorch even if they cannot agree on one.
    let refused = choices.conflicts.iter().filter(|conflict| conflict.pin.spec.name == TORCH);
    torch.extend(refused.filter_map(|_| TORCH.parse().ok()));
    Plan {
        packages: planned.collect(),
        torch,
        conflicts: choices.conflicts.clone(),
        may_have_solution,
    }
}

/// The releases of PyTorch that the user's own words and indexes leave, the newest first.
fn torches(
    planner: Planner,
    own: Option<&Spec>,
    installed: Option<Version>,
) -> Vec<Option<Version>> {
    let any = TORCH.parse().ok();
    let Some(spec) = own.or(any.as_ref()) else { return Vec::new() };
    let mut releases = planner.installable(FrameworkId::Torch, spec);
    releases.extend(installed);
    if releases.is_empty() {
        // A nightly, or a build that the table lacks.
        let listed = planner.matrix.framework(FrameworkId::Torch).release.values();
        let listed = listed.rev().flat_map(|release| release.versions.0.clone());
        releases = spec.pinned().map_or_else(|| listed.collect(), |pinned| vec![pinned]);
    }
    releases.into_iter().map(Some).collect()
}

/// An index of PyTorch's that takes PyPI's place has a package only for its own PyTorch releases.
fn is_on_offer(planner: Planner, release: &Release) -> bool {
    let index = planner.packages.torch_index_for(&release.group.name, planner.matrix);
    index.is_none_or(|index| !index.replaces_pypi || has_variant(planner, release, &index.variant))
}

pub fn has_variant(planner: Planner, release: &Release, variant: &Variant) -> bool {
    let Some(range) = &release.group.row.torch else { return true };
    let table = planner.matrix.framework(FrameworkId::Torch);
    let has = |first: &Version| {
        table.build.keys().any(|key| key.release == *first && key.variant == *variant)
    };
    // A variant that the table lacks may have anything.
    !table.release.keys().any(has)
        || table.release.keys().any(|first| in_range(range, first) && has(first))
}

/// The table goes back only some years, and pip would go on into older releases.
fn may_need_older(catalogue: &Catalogue, choices: &Choices) -> bool {
    let is_open_below = |name: &String| {
        let Some(oldest) = catalogue.releases(name).pop() else { return false };
        let mut specifiers = choices.pins_on(name).flat_map(|pin| &pin.spec.written);
        !specifiers.any(|one| {
            !one.contains(&pep440_rs::Version::new([0])) && *one.version() >= oldest.version
        })
    };
    choices.conflicts.iter().all(|conflict| is_open_below(&conflict.package))
}
