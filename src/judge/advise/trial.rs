//! Applies a change to the snapshot, runs the checks again, and says what became worse.

use std::rc::Rc;

use crate::install::{PackageSpecs, owner, satisfies, wheel_of};
use crate::judge::checks;
use crate::judge::fixes::sharing::{self, CudnnWheel};
use crate::judge::job::Job;
use crate::judge::stack::{Binary, Stack};
use crate::matrix::Matrix;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::profile;
use crate::report::{Finding, Install, Installable, Kind, Severity, Step, codes};
use crate::requirements::Spec;
use crate::snapshot::{Fact, Framework, FrameworkId, GpuRequest, Snapshot, Software};
use crate::util::text;
use crate::util::units::{Variant, Version};

/// A machine, and what the user asks to have on it.
#[derive(Clone)]
pub struct Environment<'a> {
    pub machine: Rc<Snapshot>,
    pub matrix: &'a Matrix,
    pub gpus: GpuRequest,
    pub packages: PackageSpecs,
}

/// What an environment then contains, and what the checks say of that.
pub struct Trial<'a> {
    pub environment: Environment<'a>,
    pub job: Job,
    /// Also the installed ones that the job does not name: a fix must not break them.
    pub frameworks: Vec<Framework>,
    pub findings: Vec<Finding>,
}

impl<'a> Environment<'a> {
    pub fn of(stack: &Stack<'a>, gpus: GpuRequest) -> Self {
        let (machine, matrix) = (stack.machine, stack.matrix);
        let packages = stack.job.packages.for_trials(machine, matrix);
        Self { machine: Rc::new(machine.clone()), matrix, gpus, packages }
    }

    pub fn check(self) -> Trial<'a> {
        let (machine, matrix) = (&*self.machine, self.matrix);
        let (job, mut frameworks) = self.job().installing(self.packages.clone(), machine, matrix);
        job.packages.add_installed(&mut frameworks, machine, matrix);
        let findings = checks::run_on_software(&self.stack(&job, &frameworks));
        Trial { environment: self, job, frameworks, findings }
    }

    pub fn job(&self) -> Job {
        Job { gpus: self.gpus, ..Job::default() }
    }

    pub fn stack<'s>(&'s self, job: &'s Job, frameworks: &'s [Framework]) -> Stack<'s> {
        Stack { is_trial: true, ..Stack::resolve(&self.machine, self.matrix, job, frameworks) }
    }

    pub fn requirements(&self) -> Vec<String> {
        self.packages.all().map(Spec::as_requirement).collect()
    }

    pub fn edited(&self, edit: impl FnOnce(&mut Snapshot)) -> Self {
        let mut changed = self.clone();
        edit(Rc::make_mut(&mut changed.machine));
        changed
    }

    /// As if these were neither installed nor asked for.
    pub fn without(&self, names: &[String]) -> Self {
        let mut changed = self.clone();
        for name in names {
            changed.packages.forget(name);
            changed.uninstall(name);
        }
        changed
    }

    /// Only the steps that change this Python's packages count.
    pub fn after(&self, steps: &[Step]) -> Self {
        let mut changed = self.clone();
        for step in steps {
            match step {
                Step::Install(install) if install.target.is_none() => changed.install(install),
                Step::NewEnvironment(python) => {
                    Rc::make_mut(&mut changed.machine).use_new_python(Some(python.clone()));
                }
                _ => {}
            }
        }
        changed
    }

    fn install(&mut self, install: &Install) {
        install.removals.iter().for_each(|name| self.uninstall(name));
        let specs = specs_of(&install.items);
        for spec in &specs {
            let is_there = |framework: &Framework| satisfies(framework, spec);
            let is_framework = FrameworkId::of_distribution(&spec.name).is_some();
            if install.is_forced || (is_framework && !self.machine.frameworks.iter().any(is_there))
            {
                self.uninstall(&spec.name);
            }
        }
        self.packages.ask_for(specs);
    }

    fn uninstall(&mut self, name: &str) {
        let id = owner(name);
        let goes = |framework: &Framework| {
            id.is_some() && [Some(framework.id), profile(framework.id).companion_of].contains(&id)
        };
        let is_there = self.machine.frameworks.iter().any(goes)
            || self.machine.installed_version(name).is_some()
            || self.machine.python.known().is_some_and(|python| python.package(name).is_some());
        if !is_there {
            return;
        }
        let gone = match id {
            Some(FrameworkId::Torch) => self.plan_packages_on_torch(),
            _ => Vec::new(),
        };
        let stays = |other: &String| other != name && !gone.contains(other);
        let machine = Rc::make_mut(&mut self.machine);
        machine.frameworks.retain(|framework| !goes(framework));
        if let Fact::Known(packages) = &mut machine.packages {
            packages.retain(|package| stays(&package.name));
        }
        if let Fact::Known(python) = &mut machine.python {
            python
                .packages
                .retain(|one| stays(&one.name) && (id.is_none() || owner(&one.name) != id));
            python.overwrites.retain(|file| file.claimed_by.iter().all(stays));
            if !python.others.iter().all(|other| stays(&other.name)) {
                python.others =
                    python.others.iter().filter(|one| stays(&one.name)).cloned().collect();
            }
        }
    }

    /// What was read of their links holds only beside the PyTorch that goes. From now on the
    /// tables stand for them. Returns their names.
    fn plan_packages_on_torch(&mut self) -> Vec<String> {
        let job = Job::default();
        let stack = self.stack(&job, &[]);
        let is_tied = |package: &&Software| {
            package.links(FrameworkId::Torch) && stack.has_releases_of(package)
        };
        let tied: Vec<&Software> = self.machine.packages.items().iter().filter(is_tied).collect();
        let names = tied.iter().map(|package| package.name.clone()).collect();
        let is_unasked =
            |one: &&&Software| self.packages.others().all(|spec| spec.name != one.name);
        let pin =
            |one: &&Software| Installable::exactly(&one.name, Variant::strip_from(&one.version));
        let pins: Vec<Installable> = tied.iter().filter(is_unasked).map(pin).collect();
        self.packages.ask_for(specs_of(&pins));
        names
    }
}

pub fn item_of(spec: &Spec) -> Installable {
    if let Some(file) = &spec.file {
        return Installable::Path(file.display().to_string());
    }
    let variant = spec.variant.as_ref().map(|variant| format!("+{variant}")).unwrap_or_default();
    let range = text::join(&spec.written, ",") + &variant;
    Installable::Package { name: spec.name.clone(), extras: spec.extras.clone(), range }
}

pub fn specs_of(items: &[Installable]) -> Vec<Spec> {
    let packages = items.iter().filter(|item| matches!(item, Installable::Package { .. }));
    packages.filter_map(|item| Spec::of_any_package(&item.to_string()).ok()).collect()
}

impl Trial<'_> {
    pub fn stack(&self) -> Stack<'_> {
        self.environment.stack(&self.job, &self.frameworks)
    }

    pub fn framework(&self, id: FrameworkId) -> Option<&Framework> {
        self.frameworks.iter().find(|framework| framework.id == id)
    }

    pub fn fails(&self, id: FrameworkId) -> bool {
        self.findings.iter().any(|finding| finding.framework == Some(id) && finding.is_failure())
    }

    /// Whether it has this problem, at least as badly.
    pub fn has(&self, finding: &Finding) -> bool {
        self.findings.iter().any(|own| is_same_problem(own, finding) && rank(own) >= rank(finding))
    }

    /// The same, where the lack of another library is another problem.
    pub fn has_exactly(&self, finding: &Finding) -> bool {
        let is_cudnn = |one: &Finding| LIBRARY_CODES[1].contains(&one.kind);
        self.findings.iter().any(|own| {
            is_same_problem(own, finding)
                && is_cudnn(own) == is_cudnn(finding)
                && rank(own) >= rank(finding)
        })
    }

    /// Whether a finding of `before` is gone here, or is milder.
    pub fn has_mended(&self, finding: &Finding, before: &Self) -> bool {
        // The report lowers the failures of a framework that the job may not use. A trial does not.
        let own = before.findings.iter().find(|own| own.headline == finding.headline);
        !self.has(own.unwrap_or(finding))
    }

    /// The frameworks that worked better in `before`, apart from the `changed` ones.
    pub fn harmed(&self, before: &Self, changed: &[FrameworkId]) -> Vec<FrameworkId> {
        let is_harmed = |new: &&Framework| {
            let Some(old) = before.framework(new.id) else { return self.fails(new.id) };
            let is_new_failure = |finding: &Finding| {
                finding.framework == Some(new.id) && finding.is_failure() && !before.has(finding)
            };
            self.findings.iter().any(is_new_failure)
                || (has_its_cudnn(old) && !has_its_cudnn(new))
                || (self.loses_cudnn(new) && !before.loses_cudnn(old))
        };
        let others = self.frameworks.iter().filter(|framework| {
            !changed.contains(&framework.id) && profile(framework.id).companion_of.is_none()
        });
        others.filter(is_harmed).map(|framework| framework.id).collect()
    }

    /// Whether another framework needs another version of its cuDNN wheel, or installs an older
    /// one for another CUDA over the same files.
    fn loses_cudnn(&self, framework: &Framework) -> bool {
        let (Some(build), Some(own)) = (framework.build.known(), cudnn_of(framework)) else {
            return false;
        };
        let major = |framework: &Framework| framework.cuda().map(Version::major);
        let overwrites = |other: &Framework| {
            let is_too_old = |cudnn: &Version| {
                cudnn.major() == own.major()
                    && build.cudnn.as_ref().is_some_and(|needed| cudnn.release() < needed.release())
            };
            other.is_planned()
                && major(other) != major(framework)
                && cudnn_of(other).is_some_and(is_too_old)
        };
        let stack = &self.stack();
        let wheel = sharing::cudnn_wheel(stack, &Binary::of_framework(stack, framework, build));
        self.frameworks.iter().any(overwrites)
            || matches!(wheel, Some(CudnnWheel::Contested { .. }))
    }

    /// Whether the finding stops a package that the user has or asks for.
    pub fn breaks_package(&self, finding: &Finding) -> bool {
        let mut installed = self.environment.machine.packages.items().iter();
        let is_installed = installed.any(|package| finding.is_about(&package.name));
        is_fatal(finding) || (is_installed && rank(finding) == (Severity::Warn, Severity::Fail))
    }
}

/// The version of the cuDNN wheel that it loads.
pub fn cudnn_of(framework: &Framework) -> Option<&Version> {
    wheel_of(framework, Library::Cudnn)?.version.as_ref()
}

/// Whether it pins its cuDNN wheel exactly, and gets that one.
fn has_its_cudnn(framework: &Framework) -> bool {
    let pin = framework.build.known().and_then(|build| build.cudnn.as_ref());
    let is_pin = |(pin, got): (&Version, &Version)| pin.numbers().starts_with(got.numbers());
    profile(framework.id).libraries.pins_wheels && pin.zip(cudnn_of(framework)).is_some_and(is_pin)
}

/// On a GPU that the job does not use, "does not work" and "starts slowly" are both warnings.
fn rank(finding: &Finding) -> (Severity, Severity) {
    (finding.severity(), finding.harm)
}

/// A library that is not found has another code once some other version of it is there.
const LIBRARY_CODES: [[&Kind; 2]; 2] = [
    [&codes::LIBRARY_MISSING, &codes::CUDA_MISMATCH],
    [&codes::CUDNN_MISSING, &codes::CUDNN_MISMATCH],
];

fn is_same_problem(one: &Finding, other: &Finding) -> bool {
    let is_renamed = |codes: &[&Kind; 2]| codes.contains(&one.kind) && codes.contains(&other.kind);
    let are_alike = one.kind == other.kind
        || LIBRARY_CODES.iter().any(is_renamed)
        || (lacks_libraries(one) && lacks_libraries(other));
    let share_gpu = one.gpus == other.gpus || one.gpus.iter().any(|gpu| other.gpus.contains(gpu));
    are_alike && share_gpu && one.subject() == other.subject()
}

/// Whether a package needs NVIDIA's libraries beside it, which the finding's own fix provides.
pub fn lacks_libraries(finding: &Finding) -> bool {
    finding.framework.is_none() && LIBRARY_CODES.as_flattened().contains(&finding.kind)
}

/// Whether it is about compiling a package. No other release would need less of the compiler.
pub fn is_about_compiling(finding: &Finding, job: &Job) -> bool {
    let kinds = [
        &codes::NVCC_MISSING,
        &codes::NVCC_TOO_OLD,
        &codes::NVCC_MISMATCH,
        &codes::HOST_COMPILER_UNSUPPORTED,
    ];
    let mut compiled = job.planned.iter().filter(|package| package.release.row.compiled);
    kinds.contains(&finding.kind)
        || (finding.kind == &codes::CPU_ONLY_BUILD
            && compiled.any(|package| finding.is_about(&package.release.name)))
}

/// A package that does not load is only a warning where nobody names it, but no fix may cause that.
pub fn is_fatal(finding: &Finding) -> bool {
    finding.is_failure()
        || (finding.kind == &codes::PACKAGE_MISMATCH && finding.severity() > Severity::Note)
}
