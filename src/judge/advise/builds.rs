//! The published builds of a framework: in which order to try them, and how each does by itself.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::ladder::{Order, Rung};
use super::members::Members;
use super::trial::{Environment, cudnn_of, specs_of};
use crate::install::PackageSpecs;
use crate::judge::checks;
use crate::judge::fixes::build::{is_build_of, requirement};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Compiler, Packaging, profile};
use crate::matrix::{DriverFit, Matrix, Published};
use crate::report::{Finding, Installable, JobNeed, Policy, Severity};
use crate::requirements::{Spec, in_range};
use crate::snapshot::{Framework, FrameworkId, Software};
use crate::util::units::Version;

/// What the checks say of a build in an empty environment.
pub struct Alone {
    /// Where the newest cuDNN that it allows has dropped these GPUs.
    pub cudnn_pin: Option<Installable>,
    /// The framework, and the Triton that it brings.
    pub frameworks: Vec<Framework>,
    /// Of the framework itself, the most severe first.
    pub findings: Vec<Finding>,
    pub companion_findings: Vec<Finding>,
}

/// Every GPU build for this platform, the newest first; within a version, the best first.
pub fn published<'a>(stack: &Stack, matrix: &'a Matrix, id: FrameworkId) -> Vec<Published<'a>> {
    let mut builds = matrix.framework(id).published(id, |_| true);
    // Each tagged build supports other GPUs, so one whose list is unknown could be any of them.
    let is_tagged = profile(id).packaging == Packaging::LocalTag;
    let is_verified = |build: &Published| {
        let lacks_targets = is_tagged && build.wheel.targets.0.is_empty();
        !(build.wheel.unverified.0 || build.wheel.targets_unverified.0 || lacks_targets)
    };
    let platform = stack.machine.host.platform();
    builds.retain(|build| build.uses_gpu() && build.is_for(&platform) && is_verified(build));
    builds.retain(|build| !build.wheel.not_offered && may_compile_for_gpus(stack, build));
    builds.sort_by_cached_key(|build| {
        let wheel = build.wheel;
        let in_full =
            wheel.cuda.as_ref().is_some_and(|cuda| stack.driver_fit(cuda) == DriverFit::Full);
        let brings_cuda = !wheel.wheel_extras.is_empty();
        Reverse((build.version, wheel.default && is_tagged, brings_cuda, in_full, &wheel.cuda))
    });
    builds
}

/// Even where the system's NVRTC is unknown, it is no newer than the last of the build's CUDA major.
fn may_compile_for_gpus(stack: &Stack, build: &Published) -> bool {
    let major = build.wheel.cuda.as_ref().map(Version::major);
    let last = stack.matrix.cuda.toolkits().rfind(|cuda| Some(cuda.major()) == major);
    let (Compiler::NvrtcForAll, Some(last)) = (profile(build.id).compiler, last) else {
        return true;
    };
    let Some(refused) = stack.not_yet_supported(Some(last), &[]) else { return true };
    refused.gpus.need() != JobNeed::Yes
        || refused.gpus.capabilities().into_iter().all(|gpu| stack.supports_major_of(last, gpu))
}

/// Those of `all` that a rung allows, in its order.
pub fn allowed<'a>(
    stack: &Stack,
    all: &[Published<'a>],
    members: &Members,
    rung: &Rung,
) -> Vec<Published<'a>> {
    let mut builds = all.to_vec();
    builds.retain(|build| {
        let is_kept = |spec: &Spec| !rung.keeps_build || has_cuda_of(build, spec);
        build.suits_python(stack.machine.python_version())
            && members.asked.as_ref().is_none_or(is_kept)
            && members.allows(stack, rung, build.version)
    });
    let anchor = members.current.as_ref().and_then(Framework::release);
    let (Some(anchor), Some(current), Order::Nearest) = (anchor, &members.current, rung.order)
    else {
        return builds;
    };
    // The patch releases of one series are equally near, and the newest of them is the best.
    let rows = stack.matrix.framework(members.id).release.keys();
    let series = BTreeSet::from_iter(rows.map(Version::release));
    let place = |version: &Version| series.range(..=version.release()).count();
    let is_asked = |build: &Published| members.asked.iter().all(|spec| spec.allows(build.version));
    let suits = |build: &Published, package: &Software| {
        let major = package.cuda().filter(|_| package.links(members.id)).map(Version::major);
        major.is_none() || major == build.wheel.cuda.as_ref().map(Version::major)
    };
    builds.sort_by_cached_key(|build| {
        (
            !is_asked(build),
            place(build.version).abs_diff(place(&anchor)),
            *build.version != anchor,
            Reverse(build.version),
            !members.unlisted.iter().all(|package| suits(build, package)),
            !(*build.version == anchor && is_build_of(build, current)),
        )
    });
    builds
}

/// A plain name asks for any GPU build. A CUDA in its name, variant or extra narrows that.
pub fn has_cuda_of(build: &Published, spec: &Spec) -> bool {
    let own = build.wheel.cuda.as_ref().map_or(&[][..], Version::numbers);
    spec.cuda_hints().all(|cuda| own.starts_with(cuda.numbers()))
}

impl Alone {
    pub fn of(environment: &Environment, build: &Published) -> Self {
        let plain = Self::check(environment, build, None);
        if plain.worst() < Severity::Fail {
            return plain;
        }
        let Some(pin) = cudnn_for_gpus(environment, build) else { return plain };
        let pinned = Self::check(environment, build, Some(pin));
        if pinned.worst() < Severity::Fail { pinned } else { plain }
    }

    fn check(environment: &Environment, build: &Published, cudnn_pin: Option<Installable>) -> Self {
        let (machine, matrix) = (&*environment.machine, environment.matrix);
        let items =
            Vec::from_iter([requirement(build, machine)].into_iter().chain(cudnn_pin.clone()));
        let frameworks = PackageSpecs::of(specs_of(&items)).resolve(machine, matrix, &[]);
        let job = environment.job();
        let stack = &environment.stack(&job, &frameworks);
        let (mut findings, mut companion_findings) = (Vec::new(), Vec::new());
        for framework in &frameworks {
            let list =
                if framework.id == build.id { &mut findings } else { &mut companion_findings };
            let counted = Policy::default().counted(checks::build_findings(stack, framework));
            list.extend(counted.into_iter().filter(|finding| finding.severity() > Severity::Note));
        }
        findings.sort_by_key(|finding| Reverse(finding.severity()));
        Self { cudnn_pin, frameworks, findings, companion_findings }
    }

    pub fn worst(&self) -> Severity {
        self.findings.first().map_or(Severity::Note, Finding::severity)
    }

    /// The cuDNN to name beside the build: none, or else its own, in place of a pin of the user's.
    pub fn cudnn_pins(&self, build: &Published, others: &[Framework]) -> Vec<Option<Installable>> {
        let own = || {
            let wheel = Library::Cudnn.wheel(build.wheel.cuda.as_ref()?.major())?;
            let cudnn = self.cudnn().filter(|cudnn| cudnn.numbers().len() == 4)?;
            Some(Installable::exactly(wheel, cudnn))
        };
        match (&self.cudnn_pin, own()) {
            (None, Some(own)) => vec![None, Some(own)],
            (None, None) => vec![None],
            // The one that PyTorch pins may be old enough too.
            (Some(pin), _) => {
                let of_torch = others
                    .iter()
                    .find(|other| other.id == FrameworkId::Torch && other.id != build.id);
                let of_torch = of_torch.and_then(cudnn_of).zip(pin.name());
                let of_torch = of_torch.map(|(cudnn, wheel)| Installable::exactly(wheel, cudnn));
                [pin.clone()].into_iter().chain(of_torch).map(Some).collect()
            }
        }
    }

    /// pip refuses a cuDNN that the build's own metadata does not allow.
    pub fn allows_cudnn(&self, build: &Published, cudnn: &Version) -> bool {
        // An installed library tells only three of its wheel's four numbers.
        let is_own = |own: &Version| own == cudnn || own.numbers().starts_with(cudnn.numbers());
        match &build.wheel.cudnn_wheel {
            Some(range) => in_range(range, cudnn) || self.cudnn().is_some_and(is_own),
            None => self.cudnn().is_none_or(is_own),
        }
    }

    fn cudnn(&self) -> Option<&Version> {
        cudnn_of(self.frameworks.first()?)
    }
}

/// An open range takes the newest cuDNN, which may have dropped these GPUs.
fn cudnn_for_gpus(environment: &Environment, build: &Published) -> Option<Installable> {
    let wheel = build.wheel;
    let (major, range) = (wheel.cuda.as_ref()?.major(), wheel.cudnn_wheel.as_ref()?);
    let (built_with, job) = (wheel.cudnn.as_ref()?, environment.job());
    let (os, oldest_gpu) = (environment.machine.host.os, environment.stack(&job, &[]).oldest_gpu());
    let cudnn = environment.matrix.cudnn.newest_wheel(os, major, oldest_gpu, |cudnn| {
        in_range(range, cudnn) && cudnn.major() == built_with.major()
    })?;
    Some(Installable::exactly(Library::Cudnn.wheel(major)?, cudnn))
}
