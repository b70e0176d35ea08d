//! What the user would ask for after following a fix.

use super::plan::Plan;
use super::{PackageSpecs, Spec, is_of_framework, owner};
use crate::matrix::Matrix;
use crate::matrix::profiles::profile;
use crate::snapshot::{FrameworkId, Snapshot};
use crate::util::units::Variant;

impl PackageSpecs {
    /// Without its plan, and without the thousands of a lock's packages that no check looks at.
    pub fn for_trials(&self, machine: &Snapshot, matrix: &Matrix) -> Self {
        let mut packages = Self { plan: Plan::default(), ..self.clone() };
        if packages.other_listed.is_empty() {
            return packages;
        }
        let matters = |spec: &Spec| {
            spec.name == "numpy"
                || is_of_framework(spec)
                || matrix.releases().package.contains_key(&spec.name)
                || self.wheel_of(&spec.name).is_some()
                || machine.packages.items().iter().any(|package| package.name == spec.name)
        };
        packages.other_listed.retain(matters);
        packages.constraints.retain(matters);
        packages
    }

    /// Nothing is asked for, but the overrides hold, and the wheels that were read for `specs`.
    pub fn sources_of(&self, specs: &[Spec]) -> Self {
        let with_file = specs.iter().filter(|spec| spec.file.is_some());
        Self {
            wheels: with_file.filter_map(|spec| self.wheel_of(&spec.name)).cloned().collect(),
            overridden: self.overridden.clone(),
            ..Self::default()
        }
    }

    /// Drops all that is asked of a package. With a framework go its parts, and its index.
    pub fn forget(&mut self, name: &str) {
        let id = owner(name);
        let goes = |spec: &Spec| {
            let own = owner(&spec.name);
            let parent = own.and_then(|own| profile(own).companion_of);
            spec.name == name || (id.is_some() && (own == id || parent == id))
        };
        for list in [
            &mut self.named,
            &mut self.listed,
            &mut self.other_named,
            &mut self.other_listed,
            &mut self.constraints,
        ] {
            list.retain(|spec| !goes(spec));
        }
        self.indexes.retain(|index| Some(index.id) != id);
    }

    pub fn add(&mut self, specs: Vec<Spec>) {
        for spec in specs {
            if is_of_framework(&spec) { &mut self.named } else { &mut self.other_named }.push(spec);
        }
    }

    /// Asks for these in place of their namesakes.
    pub fn ask_for(&mut self, specs: Vec<Spec>) {
        for spec in &specs {
            self.forget(&spec.name);
            self.wheels.retain(|wheel| wheel.name != spec.name || spec.file.is_some());
            // A frozen list has the wheels of the old build, and the new one pins its own.
            let id = FrameworkId::of_distribution(&spec.name);
            if id.is_some_and(|id| profile(id).libraries.pins_wheels) {
                self.listed.retain(|listed| !listed.name.starts_with("nvidia-"));
            }
        }
        self.add(specs);
    }

    /// What the files ask of the wheels that PyTorch brings.
    pub fn pinned_parts(&self) -> impl Iterator<Item = &Spec> {
        let is_part = |spec: &&Spec| spec.name.starts_with("nvidia-") || spec.name == "triton";
        self.listed.iter().filter(is_part).filter(|spec| !spec.range.is_empty())
    }

    /// The variant that an index of the user's has in place of PyPI's.
    pub fn only_variant_of(&self, id: FrameworkId) -> Option<&Variant> {
        let index = self.indexes.iter().find(|index| index.id == id && index.replaces_pypi)?;
        Some(&index.variant)
    }

    /// The files of `-r`, if pip's own `-r` can read them all again.
    pub fn files_for_pip(&self) -> Option<&[String]> {
        let is_for_pip = |file: &String| file.ends_with(".txt") || file.ends_with(".in");
        (!self.files.is_empty() && self.files.iter().all(is_for_pip)).then_some(&self.files)
    }
}
