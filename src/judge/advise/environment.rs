//! Tries a build beside the user's other frameworks and pins.

use super::candidates::{Candidate, specs, trial};
use crate::install::{PackageSpecs, wheel_of};
use crate::judge::fixes::sharing::{self, CudnnWheel};
use crate::judge::stack::{Binary, Stack};
use crate::matrix::libraries::Library;
use crate::matrix::profiles::profile;
use crate::report::{Finding, Severity, codes};
use crate::requirements::in_range;
use crate::snapshot::{Framework, FrameworkId};
use crate::util::units::Version;

/// The user's packages, as they are or after some fixes.
#[derive(Clone)]
pub struct Environment {
    pub packages: PackageSpecs,
    pub frameworks: Vec<Framework>,
}

impl Environment {
    pub fn with(&self, stack: &Stack, requirements: &[String]) -> Self {
        let (packages, frameworks) = self.packages.after_installing(
            specs(requirements),
            &self.frameworks,
            stack.machine,
            stack.matrix,
        );
        Self { packages, frameworks }
    }

    /// The candidate and the environment with it, if the candidate itself works there.
    pub fn install<'a>(
        &self,
        stack: &Stack,
        alone: &Candidate<'a>,
        requirements: Vec<String>,
    ) -> Option<(Candidate<'a>, Self)> {
        let after = self.with(stack, &requirements);
        let candidate = Candidate::among(stack, alone.build, requirements, &after.frameworks);
        // pip refuses a cuDNN that the build's own metadata does not allow.
        let is_allowed =
            candidate.cudnn.as_ref().is_none_or(|cudnn| match &alone.build.wheel.cudnn_wheel {
                Some(range) => in_range(range, cudnn),
                None => alone.cudnn.as_ref().is_none_or(|own| own == cudnn),
            });
        (is_allowed && candidate.worst() < Severity::Fail).then_some((candidate, after))
    }

    /// The other frameworks that get a new failure, or can no longer have the cuDNN that they need.
    pub fn harmed(&self, stack: &Stack, after: &Self, replaced: FrameworkId) -> Vec<FrameworkId> {
        let is_harmed = |old: &&Framework| {
            let Some(new) = after.frameworks.iter().find(|new| new.id == old.id) else {
                return false;
            };
            if new == *old {
                return false;
            }
            let before = trial(stack, &self.frameworks, old);
            let is_new = |finding: &Finding| {
                finding.is_failure() && !before.iter().any(|old| is_same_failure(old, finding))
            };
            (has_its_pin(old) && !has_its_pin(new))
                || (after.contests_cudnn_of(stack, new) && !self.contests_cudnn_of(stack, old))
                || trial(stack, &after.frameworks, new).iter().any(is_new)
        };
        self.others(replaced).filter(is_harmed).map(|framework| framework.id).collect()
    }

    fn contests_cudnn_of(&self, stack: &Stack, framework: &Framework) -> bool {
        let Some(build) = framework.build.known() else { return false };
        let stack = &Stack::resolve(stack.machine, stack.matrix, stack.job, &self.frameworks);
        let binary = Binary::of_framework(stack, framework, build);
        sharing::loads_cudnn_wheel(&binary)
            && matches!(sharing::cudnn_wheel(stack, &binary), Some(CudnnWheel::Contested { .. }))
    }

    /// All frameworks but this one, without their companions.
    pub fn others(&self, id: FrameworkId) -> impl Iterator<Item = &Framework> {
        let all = self.frameworks.iter();
        all.filter(move |other| other.id != id && profile(other.id).companion_of.is_none())
    }
}

/// The candidate as it would be in the first environment, if it works and does no harm in any.
pub fn admit<'a>(
    stack: &Stack,
    environments: &[Environment],
    alone: &Candidate<'a>,
) -> Option<Candidate<'a>> {
    ways_to_ask(alone).into_iter().find_map(|requirements| {
        let admitted = environments.iter().map(|environment| {
            let (candidate, after) = environment.install(stack, alone, requirements.clone())?;
            environment.harmed(stack, &after, alone.build.id).is_empty().then_some(candidate)
        });
        admitted.collect::<Option<Vec<_>>>()?.into_iter().next()
    })
}

/// As it is and then with its own cuDNN named, which takes the place of the user's pin.
pub fn ways_to_ask(alone: &Candidate) -> Vec<Vec<String>> {
    let pinned = || {
        let [requirement] = &alone.requirements[..] else { return None };
        let wheel = Library::Cudnn.wheel(alone.build.wheel.cuda.as_ref()?.major())?;
        let cudnn = alone.cudnn.as_ref().filter(|cudnn| cudnn.numbers().len() == 4)?;
        Some(vec![requirement.clone(), format!("{wheel}=={cudnn}")])
    };
    [alone.requirements.clone()].into_iter().chain(pinned()).collect()
}

fn has_its_pin(framework: &Framework) -> bool {
    let pin = framework.build.known().and_then(|build| build.cudnn.as_ref());
    let loaded = wheel_of(framework, Library::Cudnn).and_then(|file| file.version.as_ref());
    let is_pin =
        |(pin, loaded): (&_, &_)| Version::numbers(pin).starts_with(Version::numbers(loaded));
    profile(framework.id).libraries.pins_wheels && pin.zip(loaded).is_some_and(is_pin)
}

/// A library that is not found has another code once some other version of it is there.
fn is_same_failure(old: &Finding, new: &Finding) -> bool {
    let families = [
        [&codes::LIBRARY_MISSING, &codes::CUDA_MISMATCH],
        [&codes::CUDNN_MISSING, &codes::CUDNN_MISMATCH],
    ];
    let is_renamed =
        families.iter().any(|codes| codes.contains(&old.kind) && codes.contains(&new.kind));
    old.is_failure() && (old.kind == new.kind || is_renamed)
}
