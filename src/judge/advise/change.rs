//! A change to the environment: what moves, and the steps that do it.

use super::packages::Set;
use super::removals;
use super::search::{Base, Search};
use super::trial::{Trial, is_about_compiling, item_of, lacks_libraries, specs_of};
use crate::install::{PackageSpecs, PlannedPackage, TORCH, satisfies};
use crate::judge::checks::must_avoid_numpy_2;
use crate::judge::fixes::packages::{Destination, compile, keeping};
use crate::judge::fixes::{build, conda};
use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::report::{Finding, Install, Installable, PackageIndex, Severity, Step, codes};
use crate::requirements::{Spec, is_relevant};
use crate::snapshot::{Framework, FrameworkId, Software, Source};
use crate::util::text;
use crate::util::units::{Variant, Version};

#[derive(Clone, Default)]
pub struct Change<'a> {
    pub python: Option<Version>,
    /// The framework's new build, and then those of other frameworks that must go with it.
    pub builds: Vec<Published<'a>>,
    pub packages: Vec<PlannedPackage>,
    /// All that the steps name exactly.
    pub requirements: Vec<Installable>,
    /// Those of them that differ from what the job gets now.
    pub moved: Vec<Installable>,
    /// Installed packages that no table has, and that the steps replace untried.
    pub tied: Vec<Software>,
    /// Those that will not work afterwards, and of which we know no other build.
    pub stuck: Vec<Software>,
    /// Whether the framework's build is the installed one, whose files differ from it.
    pub is_reinstall: bool,
    /// Whether conda installs the framework. It has builds of its own, which no table lists.
    pub is_for_conda: bool,
    /// Whether the steps make a new environment, and put only a part of the files into it.
    pub leaves_files_out: bool,
    /// The packages that the user must do without.
    pub left_out: Vec<String>,
    /// NumPy 1, for a PyTorch that would otherwise get NumPy 2.
    pub numpy: Option<Installable>,
    /// As for pip. [`Change::steps_to_type`] has those for the user.
    pub steps: Vec<Step>,
}

impl<'a> Change<'a> {
    /// The ways to install a set, the plainest first.
    pub fn ways(search: &Search<'a>, base: &Base<'a>, set: &Set) -> Vec<Self> {
        let Base::New(build) = base else { return vec![Self::of(search, None, None, set)] };
        let pins = search.alone(build).cudnn_pins(build, &search.now.frameworks);
        pins.into_iter().map(|pin| Self::of(search, Some(*build), pin, set)).collect()
    }

    fn of(
        search: &Search<'a>,
        build: Option<Published<'a>>,
        cudnn_pin: Option<Installable>,
        set: &Set,
    ) -> Self {
        let (members, stack) = (&search.members, &search.now.stack());
        let is_for_conda = members.asked.as_ref().is_some_and(|spec| spec.is_from_conda)
            || members
                .installed()
                .is_some_and(|own| stack.machine.is_from_conda(&own.distribution));
        let mut change = Self { packages: set.packages.clone(), is_for_conda, ..Self::default() };
        let names = set.packages.iter().map(|package| &package.release.name);
        let names = names.chain(members.unlisted.iter().map(|package| &package.name));
        let followers: Vec<String> =
            names.filter(|name| stack.follows_torch(name)).cloned().collect();

        let mut install = match (build, &members.current) {
            (Some(build), _) => change.add_build(search, build, cudnn_pin, &followers),
            (None, Some(current)) if set.needs_torch => keeping(stack, current, followers),
            // A new environment needs it too.
            (None, Some(current)) if search.lists_all && current.is_planned() => {
                as_asked(stack, &Vec::from_iter(&members.asked))
            }
            (None, _) => Install::default(),
        };
        let later = change.add_packages(search, set, &mut install);
        change.requirements = [&install.items[..], &later].concat();
        let compilations = build.map(|build| change.add_unlisted(search, &build, &mut install));
        let torch = build.map_or(members.current.clone(), |build| {
            search.alone(&build).frameworks.first().cloned()
        });
        change.numpy = torch.and_then(|torch| numpy_for(stack, &torch, set));
        install.items.extend(change.numpy.clone());
        change.steps.push(Step::Install(install));
        if !later.is_empty() {
            change
                .steps
                .push(Step::Install(Install { builds_in_place: true, ..Install::of(later) }));
        }
        change.steps.extend(compilations.into_iter().flatten());
        change
    }

    fn add_build(
        &mut self,
        search: &Search<'a>,
        build: Published<'a>,
        cudnn_pin: Option<Installable>,
        followers: &[String],
    ) -> Install {
        let (members, stack) = (&search.members, &search.now.stack());
        let requirement = build::requirement(&build, stack.machine);
        let spec = specs_of(std::slice::from_ref(&requirement)).pop();
        let mut install = Install::of([requirement].into_iter().chain(cudnn_pin));
        install.index = build::index(&build, stack.machine, followers);
        install.removals = removals::conflicting(stack, &build);

        // pip would find it satisfied, and do nothing.
        let is_there = |own: &Framework| spec.as_ref().is_some_and(|spec| satisfies(own, spec));
        let is_faulty = search.now.fails(build.id)
            || search.goal.iter().any(|finding| finding.framework == Some(build.id));
        self.is_reinstall = is_faulty
            && members.installed().is_some_and(is_there)
            && install.removals.is_empty()
            && install.items.len() == 1
            && spec.as_ref().is_some_and(|spec| spec.extras.is_empty());
        install.is_forced = self.is_reinstall;

        let asked = members.asked.as_ref();
        let has_extras = |new: &Spec| {
            new.extras.iter().all(|extra| asked.is_some_and(|own| own.extras.contains(extra)))
        };
        let is_current = members.current.as_ref().is_some_and(|current| {
            current.release().as_ref() == Some(build.version)
                && build::is_build_of(&build, current)
                && (current.is_planned() || is_there(current))
                && (current.is_installed() || spec.as_ref().is_some_and(has_extras))
        });
        if !is_current || install.items.len() > 1 || !install.removals.is_empty() {
            self.moved.extend(install.items.iter().cloned());
        }
        if !is_current {
            install.removals.extend(removals::pinned_by_project(stack, &build));
        }
        self.builds.push(build);
        install
    }

    /// Returns those whose build imports PyTorch, which must be there first.
    fn add_packages(
        &mut self,
        search: &Search,
        set: &Set,
        install: &mut Install,
    ) -> Vec<Installable> {
        let (now, mut later) = (&search.now, Vec::new());
        let stack = &now.stack();
        for package in &set.packages {
            let (name, version) = (&package.release.name, &package.release.version);
            if set.implied.contains(name) {
                continue;
            }
            let asked = search.members.member(name).and_then(|member| member.asked.as_ref());
            let installed = stack.machine.installed_version(name);
            let planned = now.job.planned.iter().find(|old| old.release.name == *name);
            let old = planned.map(|old| old.release.version.as_str()).or(installed);
            let is_same = |old: &str| Variant::strip_from(old) == Variant::strip_from(version);
            let has_own_build = asked.is_some_and(|spec| spec.variant.is_some())
                && !stack.follows_torch(name)
                && now.job.packages.wheel_of(name).is_none();
            // pip would be content with the installed build of that release.
            let needs_removal = installed.is_some_and(is_same)
                && (search.members.subjects.contains(name)
                    || (stack.follows_torch(name)
                        && !self.moved.is_empty()
                        && !self.builds.is_empty()));
            let is_moved = !old.is_some_and(is_same) || has_own_build || needs_removal;
            // A pin on a file's package that stays could only fight the file's other pins.
            let is_only_listed = !now.job.packages.names_other(name);
            let is_left_out = match planned {
                Some(_) => is_only_listed && !package.release.row.has_binaries(),
                None => asked.is_none(),
            };
            if !is_moved && is_left_out {
                continue;
            }
            let item = requirement(package, asked, &now.job.packages);
            install.removals.extend(needs_removal.then(|| name.clone()));
            self.moved.extend(is_moved.then(|| item.clone()));
            let comes_later = package.release.row.compiled && set.needs_torch;
            if comes_later { &mut later } else { &mut install.items }.push(item);
        }
        later
    }

    /// Returns the steps that compile again what was compiled here.
    fn add_unlisted(
        &mut self,
        search: &Search,
        build: &Published,
        install: &mut Install,
    ) -> Vec<Step> {
        let (members, stack) = (&search.members, &search.now.stack());
        let (id, release) = (build.id, build.version);
        let to = Destination { stack, id, release, cuda: build.wheel.cuda.as_ref(), is_new: true };
        let is_same_release =
            members.installed().and_then(Framework::release).as_ref() == Some(release);
        let mut compilations = Vec::new();
        for package in &members.unlisted {
            let must_change = to.has_other_cuda(package)
                || package
                    .pin(id)
                    .map_or(package.links(id) && !is_same_release, |pin| !pin.allows(release));
            let is_published_for_it = !to.has_other_cuda(package)
                || stack.follows_torch(&package.name)
                || (build.wheel.default && !is_same_release);
            if !must_change {
                // It is not tied to the framework, but only a new driver would mend both.
                let is_too_new =
                    package.oldest_cuda().is_some_and(|cuda| stack.is_driver_too_old_for(cuda));
                let is_of_another =
                    FrameworkId::ALL.iter().any(|other| *other != id && package.links(*other));
                self.stuck.extend((is_too_new && !is_of_another).then(|| package.clone()));
                continue;
            }
            match package.source {
                Source::Published if is_published_for_it => to.add_to(install, package),
                Source::Published | Source::Elsewhere => {
                    self.stuck.push(package.clone());
                    continue;
                }
                _ => compilations.extend(compile(package)),
            }
            self.tied.push(package.clone());
        }
        compilations
    }

    pub fn mends(&self, finding: &Finding, before: &Trial, after: &Trial) -> bool {
        let mut untried = self.tied.iter().chain(&self.stuck);
        !untried.any(|package| finding.is_about(&package.name)) && after.has_mended(finding, before)
    }

    /// What a finding's first exact fix does.
    pub fn own_steps(finding: &Finding) -> Option<&[Step]> {
        let fix = finding.fixes.iter().find(|fix| fix.deferred.is_none())?;
        Some(fix.steps()).filter(|steps| !steps.is_empty())
    }

    /// Adds what the packages will need beside them, unless the report already asks for that.
    pub fn prepare(&mut self, before: &Trial, after: &Trial) {
        for finding in after.findings.iter().filter(|one| one.severity() > Severity::Note) {
            let is_moved =
                self.moved.iter().filter_map(Installable::name).any(|name| finding.is_about(name));
            let Some(steps) =
                Self::own_steps(finding).filter(|_| is_moved || !before.has_exactly(finding))
            else {
                continue;
            };
            if lacks_libraries(finding) {
                self.steps.extend_from_slice(steps);
            } else if finding.kind == &codes::CPU_ONLY_BUILD
                && is_about_compiling(finding, &after.job)
            {
                self.steps.splice(..0, steps.iter().cloned());
            }
        }
    }

    /// The steps in the language of the framework's installer.
    pub fn steps_to_type(&self, stack: &Stack) -> Vec<Step> {
        let mut steps = self.steps.clone();
        let Some(place) = steps.iter().position(|step| matches!(step, Step::Install(_))) else {
            return steps;
        };
        let (Step::Install(install), true) = (&mut steps[place], self.is_for_conda) else {
            return steps;
        };
        let mut packages: Vec<String> =
            self.builds.iter().take(1).flat_map(|build| conda::like(stack, build)).collect();
        let followers = self.packages.iter().filter(|one| stack.follows_torch(&one.release.name));
        for release in followers.map(|package| &package.release) {
            let series = Version::leading(&release.version).map(|version| version.release());
            packages.extend(series.map(|series| format!("{}={series}", release.name)));
        }
        let is_pips = |name: &str| !is_relevant(name) && !stack.follows_torch(name);
        install.items.retain(|item| item.name().is_none_or(is_pips));
        install.removals.retain(|name| is_pips(name));
        install.index = None;
        if !packages.is_empty() {
            steps.insert(place, Step::CondaInstall(packages));
        }
        steps
    }

    /// What to say after the sentence that names it.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.builds.len() > 1 {
            remarks.push("They must change together.".to_owned());
        }
        if !self.tied.is_empty() {
            let names = text::list(self.tied.iter().map(|package| &package.name));
            remarks.push(format!("This also replaces {names}, which must match it."));
        }
        if !self.stuck.is_empty() {
            let names = text::list(self.stuck.iter().map(Software::label));
            remarks.push(format!("You then need to find another build of {names} too."));
        }
        remarks.extend(self.numpy.as_ref().map(|_| "This PyTorch needs NumPy 1.".to_owned()));
        if self.leaves_files_out {
            remarks.push("Then install your other requirements there.".to_owned());
        }
        if self.is_for_conda {
            remarks.push("conda has builds of its own, so check again afterwards.".to_owned());
        }
        remarks
    }
}

/// Nearly every package brings the newest NumPy. What the user asks of it is checked as a pin.
fn numpy_for(stack: &Stack, torch: &Framework, set: &Set) -> Option<Installable> {
    let gets_numpy_2 = match stack.machine.installed_version("numpy") {
        Some(version) => !version.starts_with("1."),
        None => !set.packages.is_empty(),
    };
    let is_new = torch.id == FrameworkId::Torch && torch.is_planned();
    let is_asked = stack.job.packages.all().any(|spec| spec.name == "numpy");
    (is_new && gets_numpy_2 && !is_asked && must_avoid_numpy_2(stack, torch))
        .then(|| Installable::new("numpy", "<2"))
}

pub fn installs(steps: &mut [Step]) -> impl Iterator<Item = &mut Install> {
    steps.iter_mut().filter_map(|step| match step {
        Step::Install(install) => Some(install),
        _ => None,
    })
}

pub fn as_asked(stack: &Stack, specs: &[&Spec]) -> Install {
    let variant =
        specs.iter().find(|spec| spec.name == TORCH).and_then(|spec| spec.variant.clone());
    let mut packages: Vec<String> = specs.iter().map(|spec| spec.name.clone()).collect();
    packages.retain(|name| name == TORCH || stack.follows_torch(name));
    let index =
        variant.map(|variant| PackageIndex::Pytorch { variant, is_nightly: false, packages });
    Install { index, ..Install::of(specs.iter().copied().map(item_of)) }
}

/// Without its variant: on PyTorch's index only some wheels name theirs.
fn requirement(
    package: &PlannedPackage,
    asked: Option<&Spec>,
    packages: &PackageSpecs,
) -> Installable {
    let release = &package.release;
    let wheel = packages.wheel_of(&release.name).filter(|wheel| {
        Variant::strip_from(&wheel.version.to_string()) == Variant::strip_from(&release.version)
            && wheel.row.versions.0 == release.row.versions.0
    });
    if let Some(file) = wheel.and(asked).and_then(|spec| spec.file.as_ref()) {
        return Installable::Path(file.display().to_string());
    }
    Installable::Package {
        name: release.name.clone(),
        extras: asked.map(|spec| spec.extras.clone()).unwrap_or_default(),
        range: format!("=={}", Variant::strip_from(&release.version)),
    }
}
