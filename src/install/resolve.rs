//! Decides which frameworks are meant: an installed one that satisfies a spec, or a planned one.

use std::collections::BTreeSet;

use super::catalogue::parsed;
use super::choose::{self, Planner};
use super::{PackageSpecs, wheels};
use crate::matrix::Matrix;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Packaging, profile};
use crate::requirements::{Replaces, Spec, pinned_version};
use crate::snapshot::{Framework, FrameworkId, LibraryFile, LibraryUse, Origin, Snapshot};
use crate::util::units::{Variant, Version};

impl PackageSpecs {
    /// The frameworks to check: those requested or, if there are none, those installed.
    pub fn frameworks(&self, machine: &Snapshot, matrix: &Matrix) -> Vec<Framework> {
        let mut frameworks = self.resolve(machine, matrix, &machine.frameworks);
        if frameworks.is_empty() {
            frameworks.clone_from(&machine.frameworks);
        } else if self.keeps_installed {
            frameworks.extend(not_replaced(&frameworks, machine));
        }
        for framework in frameworks.iter_mut().filter(|framework| framework.is_installed()) {
            choose::complete_cudnn_version(framework, machine, matrix);
        }
        self.replace_wheels(&mut frameworks, machine, matrix);
        frameworks
    }

    /// Adds the installed frameworks that were not asked for, as they will be beside the others.
    pub fn add_installed(
        &self,
        frameworks: &mut Vec<Framework>,
        machine: &Snapshot,
        matrix: &Matrix,
    ) {
        let known = frameworks.len();
        for mut installed in not_replaced(frameworks, machine) {
            choose::complete_cudnn_version(&mut installed, machine, matrix);
            frameworks.push(installed);
        }
        if frameworks.len() > known {
            self.replace_wheels(frameworks, machine, matrix);
        }
    }

    /// What the user asks of a framework, apart from what packages require of it.
    pub fn asked_of(&self, id: FrameworkId, machine: &Snapshot) -> Option<Spec> {
        if self.plan.torch.is_empty() {
            return self.specs_for(id, machine).pop();
        }
        Self { plan: Default::default(), ..self.clone() }.asked_of(id, machine)
    }

    /// Gives the installed frameworks the wheels that pins and planned frameworks would bring.
    fn replace_wheels(&self, frameworks: &mut [Framework], machine: &Snapshot, matrix: &Matrix) {
        let packages = &self.with_wheels_of(frameworks);
        for framework in frameworks.iter_mut().filter(|framework| framework.is_installed()) {
            wheels::apply_pins(framework, Planner { packages, machine, matrix });
        }
    }

    /// A spec that one of `installed` satisfies means that one.
    pub fn resolve(
        &self,
        machine: &Snapshot,
        matrix: &Matrix,
        installed: &[Framework],
    ) -> Vec<Framework> {
        let mut frameworks = Vec::new();
        // A companion directly follows the framework that installs it.
        let mut next_companion = None;
        for id in FrameworkId::ALL {
            let as_dependency: Option<Framework> = next_companion.take();
            let candidates = self.specs_for(id, machine).into_iter().map(|spec| {
                // The framework's exact pin narrows a range on its companion.
                let is_allowed =
                    |own: &Framework| own.release().is_some_and(|release| spec.allows(&release));
                let pinned = as_dependency.clone().filter(is_allowed).map(|own| (own, None));
                pinned.or_else(|| find_installed(installed, id, &spec)).unwrap_or_else(|| {
                    let packages = &self.with_pins_of(&frameworks, &spec);
                    let planned = Planner { packages, machine, matrix }.plan(id, &spec);
                    self.kept_in_upgrade(installed, &spec, &planned.0).unwrap_or(planned)
                })
            });
            // Of a CPU and a GPU distribution side by side, the GPU one is what is meant.
            let best = candidates.min_by_key(|(framework, _)| framework.build.is_absent());
            let Some((mut framework, companion)) = best else {
                frameworks.extend(as_dependency);
                continue;
            };
            framework.named =
                frameworks.is_empty() || self.is_wanted_itself(&framework, as_dependency);
            if framework.build.known().is_some() {
                next_companion = companion;
            }
            frameworks.push(framework);
        }
        frameworks
    }

    /// An upgrade leaves what is as new as `planned`. The tag counts only where an index has one.
    fn kept_in_upgrade(
        &self,
        installed: &[Framework],
        spec: &Spec,
        planned: &Framework,
    ) -> Option<(Framework, Option<Framework>)> {
        if spec.replaces != Replaces::IfOlder {
            return None;
        }
        let has_index = spec.index.is_some() || !self.indexes.is_empty();
        let rank = |one: &Framework| (one.release(), one.variant().filter(|_| has_index));
        let plain = Spec { replaces: Replaces::Never, ..spec.clone() };
        find_installed(installed, planned.id, &plain).filter(|(own, _)| rank(own) >= rank(planned))
    }

    /// A frozen list names the Triton that PyTorch installs anyway. That is no request for Triton.
    fn is_wanted_itself(&self, framework: &Framework, as_dependency: Option<Framework>) -> bool {
        if profile(framework.id).companion_of.is_none() {
            return true;
        }
        if as_dependency.is_some_and(|dependency| dependency.release() == framework.release()) {
            return false;
        }
        self.named.iter().any(|spec| FrameworkId::of_distribution(&spec.name) == Some(framework.id))
    }

    /// These packages, and the NVIDIA wheels that an earlier planned framework pins for all others.
    fn with_pins_of(&self, earlier: &[Framework], spec: &Spec) -> Self {
        // pip would move a loose spec with wheels of its own back to a release that agrees.
        if spec.pinned().is_none() && !spec.extras.is_empty() {
            return self.clone();
        }
        self.with_wheels_of(earlier)
    }

    fn with_wheels_of(&self, frameworks: &[Framework]) -> Self {
        let planned = frameworks.iter().filter(|framework| framework.is_planned());
        let mut packages = self.clone();
        packages.listed.splice(..0, planned.flat_map(pinned_wheels));
        packages
    }

    /// One spec for each framework that is requested.
    pub fn specs(&self, machine: &Snapshot) -> Vec<Spec> {
        FrameworkId::ALL.into_iter().filter_map(|id| self.specs_for(id, machine).pop()).collect()
    }

    fn specs_for(&self, id: FrameworkId, machine: &Snapshot) -> Vec<Spec> {
        match profile(id).packaging {
            Packaging::Plugin => {
                let name = id.to_string();
                let parts = self.merged_where(machine, |part| part.starts_with(&name));
                combine_plugin_parts(&name, &parts).into_iter().collect()
            }
            Packaging::LocalTag | Packaging::NameOrExtra | Packaging::OneBuild => {
                self.merged_where(machine, |name| FrameworkId::of_distribution(name) == Some(id))
            }
        }
    }

    /// One spec for each requested distribution that passes `test`, in the order of their names.
    fn merged_where(&self, machine: &Snapshot, test: impl Fn(&str) -> bool) -> Vec<Spec> {
        let names: BTreeSet<&str> = self.wanted(machine).map(|spec| spec.name.as_str()).collect();
        names
            .into_iter()
            .filter(|name| test(name))
            .filter_map(|name| self.merged(name, machine))
            .collect()
    }
}

/// The installed frameworks that stay beside these.
fn not_replaced(frameworks: &[Framework], machine: &Snapshot) -> Vec<Framework> {
    let is_replaced = |installed: &Framework| {
        let parent = profile(installed.id).companion_of;
        frameworks
            .iter()
            .any(|new| new.id == installed.id || (new.is_planned() && parent == Some(new.id)))
    };
    machine.frameworks.iter().filter(|installed| !is_replaced(installed)).cloned().collect()
}

/// The framework that a distribution is, or is a part of.
pub fn owner(name: &str) -> Option<FrameworkId> {
    let has_part = |id: &FrameworkId| {
        profile(*id).packaging == Packaging::Plugin && name.starts_with(&id.to_string())
    };
    FrameworkId::of_distribution(name).or_else(|| FrameworkId::ALL.into_iter().find(has_part))
}

/// An environment has one version of each wheel, so a planned framework's is that of all others.
fn pinned_wheels(framework: &Framework) -> Vec<Spec> {
    let Some(cuda) = framework.cuda() else { return Vec::new() };
    let mut pins = Vec::new();
    if profile(framework.id).libraries.pins_wheels && wheel_of(framework, Library::Nvrtc).is_some()
    {
        pins.extend([(Library::Cudart, None), (Library::Nvrtc, Some(cuda))]);
    }
    pins.extend(
        wheel_of(framework, Library::Cudnn).map(|file| (Library::Cudnn, file.version.as_ref())),
    );
    let requirement = |(library, version): (Library, Option<&Version>)| {
        let pin = version.map(|version| format!("=={version}")).unwrap_or_default();
        Some(format!("{}{pin}", library.wheel(cuda.major())?))
    };
    parsed(&Vec::from_iter(pins.into_iter().filter_map(requirement)))
}

/// The copy that a framework loads, if it is in one of NVIDIA's wheels.
pub fn wheel_of(framework: &Framework, library: Library) -> Option<&LibraryFile> {
    framework.use_of(library)?.chosen.as_ref().filter(|file| file.origin == Origin::Wheel)
}

/// A frozen list spells JAX's variant as jaxlib's tag or as a plugin, and not as an extra.
fn combine_plugin_parts(name: &str, parts: &[Spec]) -> Option<Spec> {
    let (first, others) = parts.split_first()?;
    let mut combined = first.clone();
    name.clone_into(&mut combined.name);
    // The GPU code is in jaxlib and the plugin, so their version counts before that of jax.
    let compiled = parts.iter().filter(|part| part.name != name);
    let range: Vec<_> = compiled.flat_map(|part| part.range.clone()).collect();
    // A loose range of a part only limits jax, which pins its parts itself.
    if range.iter().any(|specifier| pinned_version(specifier).is_some()) {
        combined.range = range;
    } else {
        combined.range.extend(range);
    }
    let tag_in_name = |part: &Spec| {
        let plugin = part.name.strip_prefix(name)?.strip_prefix('-')?;
        plugin.split('-').next().map(Variant::new)
    };
    combined.variant =
        parts.iter().find_map(|part| part.variant.clone().or_else(|| tag_in_name(part)));
    combined.extras.extend(others.iter().flat_map(|part| part.extras.clone()));
    Some(combined)
}

/// The installed framework that satisfies a spec, and its companion.
fn find_installed(
    installed: &[Framework],
    id: FrameworkId,
    spec: &Spec,
) -> Option<(Framework, Option<Framework>)> {
    let framework = installed.iter().find(|other| other.id == id && satisfies(other, spec))?;
    let companion = installed.iter().find(|other| profile(other.id).companion_of == Some(id));
    Some((framework.clone(), companion.cloned()))
}

pub fn satisfies(installed: &Framework, spec: &Spec) -> bool {
    let has_name = installed.distribution == spec.name || installed.id.to_string() == spec.name;
    let has_version =
        spec.range.is_empty() || installed.release().is_some_and(|release| spec.allows(&release));
    has_name
        && has_version
        && spec.file.is_none()
        && spec.replaces == Replaces::Never
        && spec.variant.as_ref().is_none_or(|variant| is_variant(installed, variant))
        && spec.extras.iter().all(|extra| has_extra(installed, extra))
}

fn is_variant(installed: &Framework, variant: &Variant) -> bool {
    if installed.variant().as_ref() == Some(variant) {
        return true;
    }
    profile(installed.id).packaging == Packaging::Plugin
        && variant.cuda().map(|cuda| cuda.major()) == installed.cuda().map(Version::major)
}

/// An extra that installs CUDA is satisfied only once that CUDA is there.
fn has_extra(installed: &Framework, extra: &str) -> bool {
    if !extra.contains("cud") && extra != "ctk" {
        return true;
    }
    let is_present = |library: &LibraryUse| library.chosen.is_some() || !library.others.is_empty();
    let major = installed.cuda().map(Version::major);
    installed.build.known().is_some()
        && installed.libraries.iter().all(is_present)
        && Variant::new(extra).cuda().is_none_or(|cuda| Some(cuda.major()) == major)
}
