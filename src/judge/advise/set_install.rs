//! The commands that install a set.

use super::set::{Set, Torch, is_preparation, version_for_pip};
use crate::install::planned::ChosenRelease;
use crate::install::{PlannedPackage, TORCH};
use crate::judge::fixes::build::PYTORCH_INDEX;
use crate::judge::fixes::packages::change_framework;
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::report::{Step, codes};
use crate::requirements::Spec;
use crate::util::units::Version;

pub struct Install {
    pub requirements: Vec<String>,
    pub steps: Vec<Step>,
    /// Which other packages it replaces.
    pub remarks: String,
    /// The variant of PyTorch's index that it uses, and the packages that come from there.
    pub index: Option<(String, Vec<String>)>,
}

impl Set<'_> {
    pub fn install(&self, stack: &Stack, wanted: &[Spec]) -> Install {
        let (mut requirements, mut steps, remarks) = self.install_torch(stack);
        let is_in_set = |spec: &&Spec| {
            spec.name == TORCH
                || self.packages.iter().any(|placed| placed.release.name == spec.name)
        };
        let is_pinned = |placed: &&PlannedPackage| {
            !self.implied.contains(&placed.release.name) && !is_bystander(stack, placed)
        };
        // Its build imports PyTorch, which must be there first.
        let comes_later = |placed: &&PlannedPackage| {
            placed.release.row.compiled && !matches!(self.torch, Torch::NotNeeded)
        };
        let (later, first): (Vec<_>, Vec<_>) =
            self.packages.iter().filter(is_pinned).partition(comes_later);
        let mut added: Vec<String> =
            first.iter().map(|placed| requirement(placed, wanted)).collect();
        added.extend(wanted.iter().filter(|spec| !is_in_set(spec)).map(Spec::as_requirement));

        let on_index = &stack.matrix.packages().on_pytorch_index;
        let needs_pypi =
            !wanted.iter().all(|spec| spec.name == TORCH || on_index.contains(&spec.name));
        let index = self.variant(&requirements).map(|variant| {
            let names = self.packages.iter().map(|placed| &placed.release.name);
            let names = names.filter(|name| on_index.contains(name)).cloned();
            (variant, [TORCH.to_owned()].into_iter().chain(names).collect())
        });
        add_to_install(&mut steps, &added, needs_pypi);
        steps.splice(..0, self.removals(stack));
        requirements.extend(added);
        if !later.is_empty() {
            let later: Vec<String> =
                later.iter().map(|placed| requirement(placed, wanted)).collect();
            steps.push(Step::pip_install(
                later.iter().map(String::as_str).chain(["--no-build-isolation"]),
            ));
            requirements.extend(later);
        }
        for finding in &self.findings {
            let fix = finding.fixes.iter().find(|fix| fix.deferred.is_none());
            let own = fix.into_iter().flat_map(|fix| fix.steps()).cloned();
            if finding.kind == &codes::CPU_ONLY_BUILD {
                steps.splice(..0, own);
            } else if is_preparation(finding) {
                steps.extend(own);
            }
        }
        Install { requirements, steps, remarks, index }
    }

    fn install_torch(&self, stack: &Stack) -> (Vec<String>, Vec<Step>, String) {
        match &self.torch {
            Torch::NotNeeded => (Vec::new(), vec![Step::PipInstall(Vec::new())], String::new()),
            Torch::Kept(torch) => {
                // Named, so that pip cannot replace it.
                let version = version_for_pip(stack, torch);
                let mut arguments = vec![format!("{TORCH}=={version}")];
                let requirements = arguments.clone();
                if let Some(variant) = self.variant(&requirements) {
                    arguments
                        .extend(["--index-url".to_owned(), format!("{PYTORCH_INDEX}/{variant}")]);
                }
                (requirements, vec![Step::PipInstall(arguments)], String::new())
            }
            Torch::New(candidate) => {
                let job = Job { planned: self.packages.clone(), ..Job::default() };
                let stack = Stack::resolve(stack.machine, stack.matrix, &job, stack.frameworks);
                let change = change_framework(&stack, &candidate.build, &candidate.requirements);
                let remarks = change.remarks();
                (candidate.requirements.clone(), change.steps, remarks)
            }
        }
    }

    fn variant(&self, requirements: &[String]) -> Option<String> {
        let (_, tag) = requirements.first()?.split_once('+')?;
        tag.starts_with("cu").then(|| tag.to_owned())
    }

    /// pip would be content with another build of the same release.
    fn removals(&self, stack: &Stack) -> Option<Step> {
        let is_other_build = |placed: &&PlannedPackage| {
            let new = &placed.release;
            stack.machine.installed_version(&new.name).is_some_and(|old| {
                old != new.version
                    && Version::leading(old) == Version::leading(&new.version)
                    && (old.contains('+') || new.version.contains('+'))
            })
        };
        let names: Vec<String> = self
            .packages
            .iter()
            .filter(is_other_build)
            .map(|one| one.release.name.clone())
            .collect();
        (!names.is_empty()).then_some(Step::PipUninstall(names))
    }
}

/// A package of a file that stays as it is. A pin on it could fight the file's other pins.
fn is_bystander(stack: &Stack, placed: &PlannedPackage) -> bool {
    let (packages, new) = (&stack.job.packages, &placed.release);
    let is_same = |old: &ChosenRelease| (&old.name, &old.version) == (&new.name, &new.version);
    !new.row.has_binaries()
        && packages.other_listed.iter().any(|spec| spec.name == new.name)
        && packages.plan.packages.iter().any(is_same)
}

/// Without its tag: on PyTorch's index only some wheels have one.
fn requirement(placed: &PlannedPackage, wanted: &[Spec]) -> String {
    let planned = &placed.release;
    let own = wanted.iter().find(|spec| spec.name == planned.name);
    if let Some(file) = own.and_then(|spec| spec.file.as_ref()) {
        return file.display().to_string();
    }
    let name = own.map_or(planned.name.clone(), Spec::name_with_extras);
    format!("{name}=={}", planned.version.split('+').next().unwrap_or_default())
}

/// Puts the requirements into the first install, before its options.
fn add_to_install(steps: &mut [Step], requirements: &[String], needs_pypi: bool) {
    let first = steps.iter_mut().find_map(|step| match step {
        Step::PipInstall(arguments) => Some(arguments),
        _ => None,
    });
    let Some(arguments) = first else { return };
    let at = arguments.iter().take_while(|argument| !argument.starts_with("--")).count();
    arguments.splice(at..at, requirements.iter().cloned());
    for option in arguments.iter_mut().filter(|one| needs_pypi && *one == "--index-url") {
        "--extra-index-url".clone_into(option);
    }
}
