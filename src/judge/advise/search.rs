//! Climbs a ladder of changes until one passes its trial.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::builds::{self, Alone};
use super::change::Change;
use super::ladder::{Ladder, Move, NEAREST, Order, Rung};
use super::members::Members;
use super::packages::{Chooser, PackageResults};
use super::trial::{Environment, Trial, cudnn_of, is_about_compiling, lacks_libraries, specs_of};
use crate::matrix::{BuildKey, Published};
use crate::report::{Finding, Installable, Severity, codes};
use crate::requirements::Spec;
use crate::snapshot::{Framework, FrameworkId};
use crate::util::units::Version;

/// Each costs a search of its own, and the next build most likely harms the others as the last did.
const MAX_JOINT_TRIES: usize = 6;

/// The worst that a change may leave.
#[derive(Clone, Copy, PartialEq)]
pub struct Standard {
    pub framework: Severity,
    pub packages: Severity,
}

const STANDARDS: [Standard; 3] = [
    Standard { framework: Severity::Note, packages: Severity::Note },
    Standard { framework: Severity::Note, packages: Severity::Warn },
    Standard { framework: Severity::Warn, packages: Severity::Warn },
];

/// The framework that packages are tried on.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    /// The one that the job gets now, or none if it gets none.
    Current,
    New(Published<'a>),
}

/// A change that has passed, and the environment after it.
pub struct Proposal<'a> {
    pub change: Change<'a>,
    pub after: Trial<'a>,
}

/// Why a change did not pass.
enum Refusal {
    Harms(Vec<FrameworkId>),
    Other,
}

/// What a rung comes to. Where there is little to move, several come to the same.
#[derive(PartialEq)]
struct Attempt {
    wanted: Vec<String>,
    bases: usize,
    how: (Order, Standard, bool, bool),
}

/// How each build does by itself. That depends on the hardware, and not on the environment.
type AloneCache<'a> = RefCell<BTreeMap<(FrameworkId, &'a BuildKey, &'a Version), Rc<Alone>>>;

pub struct Search<'a> {
    pub now: Rc<Trial<'a>>,
    pub members: Members,
    /// The findings to mend. `recommend` has none.
    pub goal: Vec<Finding>,
    /// Whether commands also name what is asked for and installed already.
    pub lists_all: bool,
    /// What a change must not make worse. Usually `now`.
    pub before: Rc<Trial<'a>>,
    /// The environment once the report's other fixes are followed. A change must work there too.
    pub later: Option<Rc<Trial<'a>>>,
    /// What those fixes ask for, where a change may not ask for something else.
    kept: Vec<String>,
    pub published: Vec<Published<'a>>,
    alone: Rc<AloneCache<'a>>,
    pub package_results: Rc<PackageResults<'a>>,
    failed: RefCell<Vec<Attempt>>,
    joint_tries: Cell<usize>,
}

impl<'a> Search<'a> {
    pub fn new(now: Rc<Trial<'a>>, id: FrameworkId, goal: Vec<Finding>) -> Self {
        Self {
            members: Members::of(&now, id, &goal),
            published: builds::published(&now.stack(), now.environment.matrix, id),
            before: Rc::clone(&now),
            now,
            goal,
            lists_all: false,
            later: None,
            kept: Vec::new(),
            alone: Rc::default(),
            package_results: Rc::default(),
            failed: RefCell::default(),
            joint_tries: Cell::new(0),
        }
    }

    /// The same search in another environment on the same machine. Anything that works will do.
    pub fn moved_to(&self, environment: Environment<'a>) -> Self {
        let search = Self::new(Rc::new(environment.check()), self.members.id, Vec::new());
        let (alone, package_results) = (self.alone.clone(), self.package_results.clone());
        Self { alone, package_results, lists_all: self.lists_all, ..search }
    }

    /// The same search without these packages. A change must still suit the report's other fixes.
    pub fn leaving_out(&self, names: &[String]) -> Self {
        let search = self.moved_to(self.now.environment.without(names));
        let Some(later) = &self.later else { return search };
        let later = later.environment.without(names);
        let asked = search.now.environment.requirements();
        // Two commands that pin one wheel differently would work only in one order.
        let kept = later.requirements().into_iter().filter(|one| !asked.contains(one)).collect();
        Self { later: Some(Rc::new(later.check())), kept, ..search }
    }

    pub fn first(&self, ladder: &Ladder) -> Option<Proposal<'a>> {
        for rungs in ladder {
            for standard in self.standards() {
                if let Some(found) = rungs.iter().find_map(|rung| self.on(rung, standard)) {
                    return Some(found);
                }
            }
        }
        None
    }

    fn standards(&self) -> impl Iterator<Item = Standard> {
        let has_packages = !self.members.packages.is_empty();
        // A change that leaves them missing would mend nothing.
        let is_for_libraries = !self.goal.is_empty() && self.goal.iter().all(lacks_libraries);
        STANDARDS.into_iter().filter(move |one| match is_for_libraries {
            true => one.packages == Severity::Note,
            false => has_packages || one.framework == one.packages,
        })
    }

    fn on(&self, rung: &Rung, standard: Standard) -> Option<Proposal<'a>> {
        if rung.moves_python {
            return self.with_another_python(&Rung { moves_python: false, ..*rung }, standard);
        }
        if rung.keeps_installed && self.members.installed().is_none() {
            return self.with_installed_framework(rung, standard);
        }
        let wanted = self.members.wanted(rung);
        let bases = self.bases(rung);
        let has_others = self.now.frameworks.iter().any(|other| other.id != self.members.id);
        let attempt = Attempt {
            wanted: wanted.iter().map(Spec::as_requirement).collect(),
            bases: bases.len(),
            how: (rung.order, standard, rung.keeps_installed, rung.moves_others && has_others),
        };
        if self.failed.borrow().contains(&attempt) {
            return None;
        }
        let found = self.attempt(&wanted, &bases, rung, standard);
        self.failed.borrow_mut().extend(found.is_none().then_some(attempt));
        found
    }

    fn attempt(
        &self,
        wanted: &[Spec],
        bases: &[Base<'a>],
        rung: &Rung,
        standard: Standard,
    ) -> Option<Proposal<'a>> {
        let sources = self.now.environment.packages.sources_of(wanted);
        let chooser = Chooser::new(self, (rung, standard), wanted, &sources);
        // Otherwise the newest PyTorch would win, with any ancient package that does not refuse it.
        let packages_decide = self.members.packages.iter().any(|member| member.asked.is_some())
            && (rung.order == Order::Newest || !self.members.is_anchored());
        if chooser.lacks_wheels() {
            return None;
        }
        let batch = if packages_decide { bases.len().max(1) } else { 1 };
        for bases in bases.chunks(batch) {
            if !bases.iter().any(|base| self.is_usable(base, standard)) {
                continue;
            }
            let mut left = bases.to_vec();
            while let Some(set) = chooser.choose(&left) {
                let base = left.remove(set.base);
                // PyTorch is not worth installing only for its libraries.
                if matches!(base, Base::New(_)) && !set.needs_torch && !self.members.has_framework()
                {
                    return None;
                }
                if !self.is_usable(&base, standard) {
                    continue;
                }
                let mut changes = Change::ways(self, &base, &set).into_iter();
                if let Some(found) = changes.find_map(|one| self.admit(one, rung, standard)) {
                    return Some(found);
                }
            }
        }
        None
    }

    fn bases(&self, rung: &Rung) -> Vec<Base<'a>> {
        let (members, stack) = (&self.members, &self.now.stack());
        if rung.keeps_installed {
            return Vec::from_iter(members.installed().map(|_| Base::Current));
        }
        let has_packages = !members.packages.is_empty() || !members.subjects.is_empty();
        let may_stay = match &members.current {
            // With no goal, a new Python may be all that it needs.
            Some(current) => {
                let is_as_asked = self.goal.is_empty()
                    && self.lists_all
                    && current.is_planned()
                    && rung.framework == Move::No;
                rung.order == Order::Nearest && (has_packages || is_as_asked)
            }
            None => members.asked.is_none() && has_packages,
        };
        let new = builds::allowed(stack, &self.published, members, rung);
        may_stay
            .then_some(Base::Current)
            .into_iter()
            .chain(new.into_iter().map(Base::New))
            .collect()
    }

    pub fn release_of(&self, base: &Base) -> Option<Version> {
        match base {
            Base::Current => self.members.current.as_ref()?.release(),
            Base::New(build) => Some(build.version.clone()),
        }
    }

    pub fn frameworks_of(&self, base: &Base<'a>) -> Vec<Framework> {
        match base {
            Base::Current => self.now.frameworks.clone(),
            Base::New(build) => self.alone(build).frameworks.clone(),
        }
    }

    /// Whether a package lacks libraries already, and has a fix of its own for that. Releases must
    /// not move far only to bring them.
    fn tolerates(&self, finding: &Finding) -> bool {
        lacks_libraries(finding)
            && self.before.has_exactly(finding)
            && Change::own_steps(finding).is_some()
            && finding.subject().is_some_and(|name| self.lacks_libraries_anyway(&name))
    }

    pub fn lacks_libraries_anyway(&self, package: &str) -> bool {
        let is_its = |finding: &Finding| lacks_libraries(finding) && finding.is_about(package);
        !self.goal.iter().any(is_its) && self.before.findings.iter().any(is_its)
    }

    /// A quick test, which spares most builds their trial.
    pub fn is_usable(&self, base: &Base<'a>, standard: Standard) -> bool {
        match base {
            Base::Current => !self.now.fails(self.members.id),
            Base::New(build) => self.alone(build).worst() <= standard.framework,
        }
    }

    pub fn alone(&self, build: &Published<'a>) -> Rc<Alone> {
        let mut cache = self.alone.borrow_mut();
        // The versions of one row share their build, so one that fails speaks for them all.
        let (id, key) = (build.id, build.key);
        let mut of_row = cache.range((id, key, &key.release)..).take_while(|(own, _)| own.1 == key);
        if let Some((_, failed)) = of_row.find(|(_, alone)| alone.worst() == Severity::Fail) {
            return Rc::clone(failed);
        }
        let check = || Rc::new(Alone::of(&self.now.environment, build));
        Rc::clone(cache.entry((id, key, build.version)).or_insert_with(check))
    }

    fn admit(&self, change: Change<'a>, rung: &Rung, standard: Standard) -> Option<Proposal<'a>> {
        match self.try_out(change.clone(), standard) {
            Ok(proposal) => Some(proposal),
            Err(Refusal::Harms(others)) if rung.moves_others => {
                self.try_out(self.with_others(change, &others)?, standard).ok()
            }
            Err(_) => None,
        }
    }

    /// The one test that every proposal passes.
    fn try_out(&self, mut change: Change<'a>, standard: Standard) -> Result<Proposal<'a>, Refusal> {
        let after = self.now.environment.after(&change.steps).check();
        self.compare(&self.before, &after, &change, standard)?;
        let is_mended = |finding: &Finding| change.mends(finding, &self.now, &after);
        // A finding may be beyond any release, such as libraries that none brings.
        let has_helped = match standard.packages {
            Severity::Note => self.goal.iter().all(is_mended),
            _ => self.goal.is_empty() || self.goal.iter().any(is_mended),
        };
        if !has_helped {
            return Err(Refusal::Other);
        }
        if let Some(later) = &self.later {
            let after = later.environment.after(&change.steps);
            let asked = after.requirements();
            if !self.kept.iter().all(|one| asked.contains(one)) {
                return Err(Refusal::Other);
            }
            let after = after.check();
            self.compare(later, &after, &change, standard).map_err(|_| Refusal::Other)?;
        }
        change.prepare(&self.before, &after);
        Ok(Proposal { change, after })
    }

    fn compare(
        &self,
        before: &Trial,
        after: &Trial,
        change: &Change<'a>,
        standard: Standard,
    ) -> Result<(), Refusal> {
        for build in &change.builds {
            let cudnn = after.framework(build.id).and_then(cudnn_of);
            let is_allowed = |cudnn| self.alone(build).allows_cudnn(build, cudnn);
            if after.fails(build.id) || !cudnn.is_none_or(is_allowed) {
                return Err(Refusal::Other);
            }
        }
        for finding in after.findings.iter().filter(|finding| finding.framework.is_none()) {
            if !self.tolerates(finding) && weigh(finding, before, after, change) > standard.packages
            {
                return Err(Refusal::Other);
            }
        }
        let changed: Vec<FrameworkId> = change.builds.iter().map(|build| build.id).collect();
        let harmed = after.harmed(before, &changed);
        if harmed.is_empty() { Ok(()) } else { Err(Refusal::Harms(harmed)) }
    }

    /// The change, and the smallest one of each framework that it would harm.
    fn with_others(&self, mut change: Change<'a>, harmed: &[FrameworkId]) -> Option<Change<'a>> {
        self.joint_tries.set(self.joint_tries.get() + 1);
        if self.joint_tries.get() > MAX_JOINT_TRIES {
            return None;
        }
        for id in harmed {
            let now = Rc::new(self.now.environment.after(&change.steps).check());
            let search = Self { alone: Rc::clone(&self.alone), ..Self::new(now, *id, Vec::new()) };
            change.join(search.first(NEAREST)?.change);
        }
        Some(change)
    }

    /// pip replaces the installed framework for a newer package, unless the framework is named too.
    fn with_installed_framework(&self, rung: &Rung, standard: Standard) -> Option<Proposal<'a>> {
        let (id, mut environment) = (self.members.id, self.now.environment.clone());
        let installed = environment.machine.frameworks.iter().find(|own| own.id == id)?;
        let named = Installable::new(&installed.distribution, "");
        if self.members.asked.is_some() {
            return None;
        }
        environment.packages.add(specs_of(&[named]));
        let search = Self {
            before: Rc::clone(&self.before),
            later: self.later.clone(),
            lists_all: self.lists_all,
            ..Self::new(Rc::new(environment.check()), id, self.goal.clone())
        };
        search.members.installed()?;
        let mut found = search.on(rung, standard)?;
        found.change.moved.clone_from(&found.change.requirements);
        Some(found)
    }

    /// None unless it is the Python that is in the way.
    fn with_another_python(&self, rung: &Rung, standard: Standard) -> Option<Proposal<'a>> {
        let own = self.now.environment.machine.python_version()?.release();
        // A new environment is a larger change than the nearest release in the one that is there.
        let lacks_wheel = self.goal.iter().any(|finding| finding.kind == &codes::NO_MATCHING_WHEEL);
        if rung.framework == Move::No && self.members.installed().is_some() && !lacks_wheel {
            return None;
        }
        let mut fresh = self.now.environment.clone();
        fresh.packages.ask_for(self.members.installed_to_take_along(&self.goal));
        let with = |python: Option<Version>| {
            let mut search = self.moved_to(fresh.edited(|machine| machine.use_new_python(python)));
            (search.before, search.lists_all) = (Rc::clone(&self.before), true);
            Some((search.on(rung, standard)?, search))
        };
        // An unknown Python rules nothing out. If that does not help, no Python does.
        with(None)?;
        if with(Some(own.clone())).is_some() {
            return None;
        }
        let mut minors: Vec<u32> = (6..=20).filter(|minor| *minor != own.minor()).collect();
        // The Python that a project asks for is a pin like any other.
        let is_allowed = |minor: &u32| self.now.environment.packages.allows_python(*minor);
        minors.retain(|minor| is_allowed(minor) || rung.framework != Move::No);
        minors.sort_by_key(|minor| {
            (!is_allowed(minor), minor.abs_diff(own.minor()), *minor < own.minor())
        });
        minors.into_iter().find_map(|minor| {
            let python = Version::new(&[3, minor]);
            let (mut proposal, search) = with(Some(python.clone()))?;
            proposal.change.move_to(python, &search.now);
            Some(proposal)
        })
    }
}

/// How much a finding about a package counts against a change.
fn weigh(finding: &Finding, before: &Trial, after: &Trial, change: &Change) -> Severity {
    let is_touched = change.packages.iter().any(|package| finding.is_about(&package.release.name));
    let is_excused = finding.kind == &codes::NOT_CHECKED
        || finding.kind == &codes::NO_FRAMEWORK_NAMED
        || change.stuck.iter().any(|package| finding.is_about(&package.name))
        || (!is_touched && before.has_exactly(finding));
    match finding {
        _ if is_excused => Severity::Note,
        _ if is_about_compiling(finding, &after.job) => Severity::Note,
        _ if lacks_libraries(finding) && Change::own_steps(finding).is_some() => {
            finding.severity().min(Severity::Warn)
        }
        _ if after.breaks_package(finding) => Severity::Fail,
        _ => finding.severity(),
    }
}
