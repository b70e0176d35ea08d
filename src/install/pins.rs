//! Follows the pins of the packages in the table, to PyTorch and to each other.
//!
//! This is no general resolver: no other package is looked at. Like uv, it takes the newest release
//! of each package in turn, and goes back when a later pin cannot be met.

use std::cell::Cell;
use std::rc::Rc;

use pep440_rs::Operator;

use super::TORCH;
use super::catalogue::{Catalogue, Group, Release, parsed};
use crate::requirements::Spec;
use crate::util::units::Version;

/// Real sets take a few hundred.
const MAX_TRIES: usize = 20_000;

/// Whether a package, in one of its releases, may go with the PyTorch of that number.
pub type Fits<'a> = &'a dyn Fn(&Choices, &Undecided, &Release, usize) -> bool;

pub struct PinSolver<'a> {
    pub catalogue: &'a Catalogue<'a>,
    /// The best first. None stands for an environment without PyTorch.
    pub torches: &'a [Option<Version>],
    pub fits: Fits<'a>,
    /// The packages that stay as they are installed.
    pub is_kept: &'a dyn Fn(&Spec) -> bool,
    /// Puts the releases of a package, which come the newest first, into the order to try them in.
    pub sort: &'a dyn Fn(&str, &mut Vec<Release>),
    /// Whether to mind what a package refuses at import, which pip does not see.
    pub minds_imports: bool,
    pub tries: Cell<usize>,
}

/// What is still possible. Once a search has ended, the first of each is what gets installed.
#[derive(Clone)]
pub struct Choices {
    pub packages: Vec<Undecided>,
    /// Numbers in `PinSolver::torches`.
    pub torches: Vec<usize>,
    /// All that was asked so far, of any package. Each try copies the list.
    pub asked: Vec<Rc<Pin>>,
    pub conflicts: Vec<Conflict>,
}

/// One package that will be installed.
#[derive(Clone)]
pub struct Undecided {
    pub name: String,
    pub left: Vec<Release>,
    /// The packages that require it directly.
    pub users: Vec<String>,
    pub is_named: bool,
    extras: Vec<String>,
    is_followed: bool,
}

/// A requirement, and the release that has it. None is the user.
#[derive(Clone, Debug)]
pub struct Pin {
    pub of: Option<String>,
    pub spec: Spec,
}

/// A pin that cannot be met beside the earlier ones on the same package.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub package: String,
    pub pin: Pin,
    pub others: Vec<Pin>,
}

impl Choices {
    pub fn package(&self, name: &str) -> Option<&Undecided> {
        self.packages.iter().find(|package| package.name == name)
    }

    pub fn pins_on<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Pin> {
        self.asked.iter().map(Rc::as_ref).filter(move |pin| pin.spec.name == name)
    }

    /// Pinned packages go first, as in uv. Those that ask little go last, where a dead end is cheap.
    fn next_to_follow(&self) -> Option<usize> {
        let rank = |package: &Undecided| {
            let asks_little = package.left.first().is_none_or(|newest| {
                let is_bounded = |text: &String| {
                    text.split(';')
                        .take(1)
                        .any(|range| range.contains(['<', '~']) || range.contains("=="))
                };
                !newest.group.row.has_binaries()
                    && !newest.group.row.requires.iter().any(is_bounded)
            });
            (package.left.len() > 1, asks_little)
        };
        let open = self.packages.iter().enumerate().filter(|(_, package)| !package.is_followed);
        open.min_by_key(|(_, package)| rank(package)).map(|(at, _)| at)
    }
}

impl PinSolver<'_> {
    /// `limits` narrow a package only if something else installs it.
    pub fn start(&self, wanted: &[Spec], limits: &[Spec]) -> Choices {
        let asked =
            limits.iter().map(|spec| Rc::new(Pin { of: None, spec: spec.clone() })).collect();
        let torches = (0..self.torches.len()).collect();
        let mut choices = Choices { packages: Vec::new(), torches, asked, conflicts: Vec::new() };
        for spec in wanted {
            self.require(&mut choices, None, spec);
        }
        choices
    }

    /// None if no releases agree, or if it took too many tries.
    pub fn solve(&self, choices: &Choices) -> Option<Choices> {
        if !choices.conflicts.is_empty() {
            return None;
        }
        let Some(at) = choices.next_to_follow() else { return Some(choices.clone()) };
        self.groups(choices, at).iter().find_map(|group| {
            self.tries.set(self.tries.get() + 1);
            if self.gave_up() {
                return None;
            }
            self.solve(&self.follow(choices, at, group)?)
        })
    }

    pub fn gave_up(&self) -> bool {
        self.tries.get() > MAX_TRIES
    }

    /// Never goes back, and so ends with the conflicts that show why there is no solution.
    pub fn force(&self, mut choices: Choices) -> Choices {
        while let Some(at) = choices.next_to_follow() {
            let groups = self.groups(&choices, at);
            let tried = groups.iter().filter_map(|group| self.follow(&choices, at, group));
            let known = choices.conflicts.len();
            match tried.min_by_key(|next| next.conflicts.len() > known) {
                Some(next) => choices = next,
                None => choices.packages[at].is_followed = true,
            }
        }
        choices
    }

    /// In the order in which pip would try them.
    fn groups(&self, choices: &Choices, at: usize) -> Vec<Rc<Group>> {
        let mut groups: Vec<Rc<Group>> = Vec::new();
        for release in eligible(choices, &choices.packages[at]) {
            if !groups.iter().any(|group| release.is_in(group)) {
                groups.push(release.group);
            }
        }
        groups
    }

    /// Settles on one group of releases, and requires what they require.
    fn follow(&self, before: &Choices, at: usize, group: &Rc<Group>) -> Option<Choices> {
        let mut choices = before.clone();
        let package = &mut choices.packages[at];
        package.left = eligible(before, package);
        package.left.retain(|release| release.is_in(group));
        package.is_followed = true;
        let (release, extras) = (package.left.first()?.clone(), package.extras.clone());

        let machine = self.catalogue.planner.machine;
        // A lock has all that it needs, and may override any pin.
        if !before.pins_on(&group.name).any(|pin| pin.spec.is_locked) {
            let needed = group.requirements().iter();
            for spec in needed.filter(|spec| spec.applies_with(machine, &extras)) {
                self.require(&mut choices, Some(&release), spec);
            }
        }
        if self.minds_imports {
            for spec in parsed(&group.row.accepts) {
                self.narrow(&mut choices, Some(&release), &spec);
            }
        }
        if choices.conflicts.len() > before.conflicts.len() {
            return Some(choices);
        }
        let mut torches = choices.torches.clone();
        torches.retain(|torch| (self.fits)(&choices, &choices.packages[at], &release, *torch));
        (!torches.is_empty()).then_some(Choices { torches, ..choices })
    }

    fn require(&self, choices: &mut Choices, by: Option<&Release>, spec: &Spec) {
        let name = &spec.name;
        let is_new = name != TORCH && choices.package(name).is_none();
        if is_new && !(self.is_kept)(spec) {
            choices.packages.extend(self.open_package(choices, spec));
        }
        self.narrow(choices, by, spec);
        let Some(package) = choices.packages.iter_mut().find(|package| package.name == *name)
        else {
            return;
        };
        match by {
            Some(user) if user.group.name != *name => package.users.push(user.group.name.clone()),
            Some(_) => {}
            None => package.is_named = true,
        }
        for extra in &spec.extras {
            if !package.extras.contains(extra) {
                package.extras.push(extra.clone());
                package.is_followed = false;
            }
        }
    }

    /// None for a package, or a version, that the table does not have.
    fn open_package(&self, choices: &Choices, spec: &Spec) -> Option<Undecided> {
        let mut left = self.catalogue.releases(&spec.name);
        if spec.from_source || !left.iter().any(|release| release.meets(spec)) {
            return None;
        }
        (self.sort)(&spec.name, &mut left);
        let earlier = || choices.pins_on(&spec.name).map(|pin| &pin.spec);
        left.retain(|release| earlier().all(|earlier| release.meets(earlier)));
        if left.is_empty() || earlier().any(|earlier| earlier.from_source) {
            return None;
        }
        let (users, extras) = Default::default();
        let name = spec.name.clone();
        Some(Undecided { name, left, users, extras, is_named: false, is_followed: false })
    }

    fn narrow(&self, choices: &mut Choices, by: Option<&Release>, spec: &Spec) {
        let name = &spec.name;
        let mut spec = spec.clone();
        if by.is_some() && self.catalogue.planner.packages.overrides(name) {
            (spec.range, spec.written) = Default::default();
        }
        let is_met = match choices.packages.iter_mut().find(|package| package.name == *name) {
            Some(package) => keep_some(&mut package.left, |release| release.meets(&spec)),
            None if name == TORCH => keep_some(&mut choices.torches, |torch| {
                self.torches[*torch].as_ref().is_some_and(|version| spec.allows(version))
            }),
            None => true,
        };
        let pin = Pin { of: by.map(Release::label), spec };
        if is_met {
            return choices.asked.push(pin.into());
        }
        let others = choices.pins_on(name).filter(|pin| !pin.spec.written.is_empty()).cloned();
        let package = by.map_or(name, |release| &release.group.name).clone();
        let conflict = Conflict { package, pin, others: others.collect() };
        choices.conflicts.push(conflict);
    }
}

/// Keeps those that pass, unless that is none.
fn keep_some<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) -> bool {
    let Some(first) = items.iter().position(&test) else { return false };
    items.drain(..first);
    items.retain(test);
    true
}

/// pip passes over what it cannot install, what is yanked, and pre-releases that nobody names.
fn eligible(choices: &Choices, package: &Undecided) -> Vec<Release> {
    let mut specifiers = choices.pins_on(&package.name).flat_map(|pin| &pin.spec.written);
    let names_pre_release =
        specifiers.any(|one| one.any_prerelease() && *one.operator() != Operator::NotEqual);
    let mut left = package.left.clone();
    keep_some(&mut left, |release| release.group.obstacle.is_none());
    keep_some(&mut left, |release| !release.group.row.yanked.0.contains(&release.version));
    keep_some(&mut left, |release| names_pre_release || !release.version.any_prerelease());
    left
}
