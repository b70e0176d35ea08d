//! Runs the checks on each published build.

use crate::install::{PackageSpecs, wheel_of};
use crate::judge::checks;
use crate::judge::fixes::build::{pip_arguments, requirement};
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Packaging, profile};
use crate::matrix::{DriverFit, Published};
use crate::report::{Finding, Policy, Severity};
use crate::requirements::{Spec, in_range};
use crate::snapshot::{Framework, FrameworkId, GpuCount, GpuRequest};
use crate::util::units::Version;

/// One way to install a framework, and what the checks say of it.
pub struct Candidate<'a> {
    pub build: Published<'a>,
    pub requirements: Vec<String>,
    /// Of the framework itself, the most severe first.
    pub findings: Vec<Finding>,
    /// Of the Triton that it brings.
    pub companion_findings: Vec<Finding>,
    /// The version of the cuDNN wheel that it loads.
    pub cudnn: Option<Version>,
}

impl<'a> Candidate<'a> {
    /// `frameworks` are all that the environment has once this build is installed.
    pub fn among(
        stack: &Stack,
        build: Published<'a>,
        requirements: Vec<String>,
        frameworks: &[Framework],
    ) -> Self {
        let (mut findings, mut companion_findings, mut cudnn) = (Vec::new(), Vec::new(), None);
        for framework in frameworks {
            let list = if framework.id == build.id {
                cudnn = wheel_of(framework, Library::Cudnn).and_then(|file| file.version.clone());
                &mut findings
            } else if profile(framework.id).companion_of == Some(build.id) {
                &mut companion_findings
            } else {
                continue;
            };
            let counted = Policy::default().counted(trial(stack, frameworks, framework));
            list.extend(counted.into_iter().filter(|finding| finding.severity() > Severity::Note));
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity()));
        Self { build, requirements, findings, companion_findings, cudnn }
    }

    pub fn worst(&self) -> Severity {
        self.findings.first().map_or(Severity::Note, |finding| finding.severity())
    }

    pub fn pip_arguments(&self) -> Vec<String> {
        pip_arguments(&self.build, &self.requirements)
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.build.name(), self.build.version)
    }
}

/// Every GPU build for this platform, the newest first; within a version, the best first.
pub fn builds<'a>(
    stack: &Stack<'a>,
    id: FrameworkId,
    wanted: &dyn Fn(&Published) -> bool,
) -> Vec<Published<'a>> {
    let mut builds = stack.matrix.framework(id).published(id, |_| true);
    // Each tagged build supports other GPUs, so one whose list is unknown could be any of them.
    let is_tagged = profile(id).packaging == Packaging::LocalTag;
    let is_verified = |build: &Published| {
        let lacks_targets = is_tagged && build.wheel.targets.0.is_empty();
        !(build.wheel.unverified.0 || build.wheel.targets_unverified.0 || lacks_targets)
    };
    builds.retain(|build| {
        build.uses_gpu()
            && build.is_for(&stack.machine.host.platform())
            && is_verified(build)
            && wanted(build)
    });
    builds.sort_by_key(|build| {
        let wheel = build.wheel;
        let in_full =
            wheel.cuda.as_ref().is_some_and(|cuda| stack.driver_fit(cuda) == DriverFit::Full);
        std::cmp::Reverse((
            build.version,
            wheel.default && is_tagged,
            !wheel.wheel_extras.is_empty(),
            in_full,
            &wheel.cuda,
        ))
    });
    builds
}

pub fn try_build<'a>(stack: &Stack<'a>, build: Published<'a>) -> Candidate<'a> {
    let requirement = requirement(&build, stack.machine);
    let plain = check(stack, build, vec![requirement.clone()]);
    if plain.worst() < Severity::Fail {
        return plain;
    }
    let Some(pin) = cudnn_pin(stack, &build) else { return plain };
    let pinned = check(stack, build, vec![requirement, pin]);
    if pinned.worst() < Severity::Fail { pinned } else { plain }
}

/// An open range takes the newest cuDNN, which may have dropped these GPUs.
fn cudnn_pin(stack: &Stack, build: &Published) -> Option<String> {
    let wheel = build.wheel;
    let (major, range) = (wheel.cuda.as_ref()?.major(), wheel.cudnn_wheel.as_ref()?);
    let built_with = wheel.cudnn.as_ref()?;
    let (os, oldest_gpu) = (stack.machine.host.os, stack.oldest_gpu());
    let cudnn = stack.matrix.cudnn.newest_wheel(os, major, oldest_gpu, |cudnn| {
        in_range(range, cudnn) && cudnn.major() == built_with.major()
    })?;
    Some(format!("{}=={cudnn}", Library::Cudnn.wheel(major)?))
}

fn check<'a>(stack: &Stack<'a>, build: Published<'a>, requirements: Vec<String>) -> Candidate<'a> {
    let frameworks =
        PackageSpecs::of(specs(&requirements)).resolve(stack.machine, stack.matrix, &[]);
    Candidate::among(stack, build, requirements, &frameworks)
}

pub fn specs(requirements: &[String]) -> Vec<Spec> {
    requirements.iter().filter_map(|requirement| requirement.parse().ok()).collect()
}

/// What is wrong with one of these frameworks on any visible GPU, with nothing hidden.
pub fn trial(stack: &Stack, frameworks: &[Framework], framework: &Framework) -> Vec<Finding> {
    let job = Job { gpus: GpuRequest::of(GpuCount::All), ..Job::default() };
    let trial =
        Stack { is_trial: true, ..Stack::resolve(stack.machine, stack.matrix, &job, frameworks) };
    checks::build_findings(&trial, framework)
}

/// The newest with no warning or, if there is none such, the newest with no failure.
pub fn best<'a>(
    stack: &Stack<'a>,
    id: FrameworkId,
    wanted: &dyn Fn(&Published) -> bool,
) -> Option<Candidate<'a>> {
    best_after(stack, id, wanted, &Some)
}

/// The same, with a second trial for each build that works alone.
pub fn best_after<'a>(
    stack: &Stack<'a>,
    id: FrameworkId,
    wanted: &dyn Fn(&Published) -> bool,
    second_trial: &dyn Fn(Candidate<'a>) -> Option<Candidate<'a>>,
) -> Option<Candidate<'a>> {
    let mut fallback = None;
    // The versions of one row share their build, so the newest speaks for them all.
    let mut rows = std::collections::BTreeSet::new();
    let installable = builds(stack, id, wanted)
        .into_iter()
        .filter(|build| build.suits_python(stack.machine.python_version()));
    for build in installable.filter(|build| rows.insert(build.key)) {
        let alone = Some(try_build(stack, build)).filter(|alone| alone.worst() < Severity::Fail);
        let Some(candidate) = alone.and_then(second_trial) else { continue };
        match candidate.worst() {
            Severity::Note => return Some(candidate),
            Severity::Warn if fallback.is_none() => fallback = Some(candidate),
            Severity::Warn | Severity::Fail => {}
        }
    }
    fallback
}
