//! What a package requires of other packages, and does not get.
//!
//! People leave requirements out on purpose, with `--no-deps`, and conda's packages also require
//! what only a plugin needs. So a gap counts only if it is in the package's GPU code or CUDA, if
//! Python code always imports what is absent, or if an extension then fails to load.

use std::collections::HashMap;
use std::path::Path;

use super::distribution::{Distribution, is_part_name};
use super::installed::{Installed, Place};
use super::metadata::Requirement;
use super::python_code;
use super::python_process::PythonProcess;
use crate::matrix::libraries::{Library, is_nvidias, is_on_top, is_spare_wheel, split_wheel_name};
use crate::matrix::packages::RuntimeNeeds;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::requirements::in_range;
use crate::snapshot::{FrameworkId, Os, Package, Software, Unmet};
use crate::util::units::Version;

/// The words by which builds of one project differ in name. Any of them will do.
const FLAVOURS: [&str; 7] = ["binary", "contrib", "cpu", "gpu", "headless", "nightly", "simd"];

pub struct UnmetFinder<'a> {
    context: &'a ProbeContext,
    installed: &'a Installed,
    process: &'a PythonProcess<'a>,
    /// Many packages share a dependency.
    gaps: HashMap<Place, Vec<Gap>>,
    loads: HashMap<Place, bool>,
}

#[derive(Clone)]
struct Gap {
    unmet: Unmet,
    counts: Counts,
}

#[derive(Clone, Copy, PartialEq)]
enum Counts {
    Always,
    /// It is in an extra that seems to have been chosen. Other packages may have brought the rest.
    IfChosen,
    IfLinked,
}

impl<'a> UnmetFinder<'a> {
    pub fn new(
        context: &'a ProbeContext,
        installed: &'a Installed,
        process: &'a PythonProcess<'a>,
    ) -> Self {
        Self { context, installed, process, gaps: HashMap::new(), loads: HashMap::new() }
    }

    /// The absent packages and lost files among a package and all that it requires.
    pub fn of(&mut self, place: Place, software: &Software, is_chosen: bool) -> Vec<Unmet> {
        const MAX_LISTED: usize = 20;
        let (own, whole) = (self.installed.closure(place), self.installed.whole_closure(place));
        let mut all = Vec::new();
        for &one in &whole {
            if !self.gaps.contains_key(&one) {
                self.gaps.insert(one, self.gaps_of(one));
            }
            // A framework's reader finds what it lacks of CUDA.
            let is_news = |gap: &&Gap| match gap.counts {
                Counts::IfChosen => is_chosen && one == place,
                _ => !is_of_cuda(&gap.unmet) || self.is_own(one, &own),
            };
            all.extend(self.gaps[&one].iter().filter(is_news).cloned());
        }
        let lacks_library = software.files.iter().any(|file| !file.libraries.is_empty());
        let is_open = !lacks_library && all.iter().any(|gap| gap.counts == Counts::IfLinked);
        if is_open && whole[1..].iter().all(|one| self.loads(*one)) {
            all.retain(|gap| gap.counts != Counts::IfLinked);
        }
        all.into_iter().map(|gap| gap.unmet).take(MAX_LISTED).collect()
    }

    fn is_own(&self, place: Place, closure: &[Place]) -> bool {
        closure.contains(&place) && self.installed.all[place].framework().is_none()
    }

    fn loads(&mut self, place: Place) -> bool {
        let own = &self.installed.all[place];
        *self.loads.entry(place).or_insert_with(|| !own.is_python() || self.process.can_load(own))
    }

    fn gaps_of(&self, place: Place) -> Vec<Gap> {
        let own = &self.installed.all[place];
        let mut all = Vec::from_iter(self.lost_file(own));
        for requirement in self.installed.requirements(place) {
            if self.is_provided(requirement) {
                continue;
            }
            let unmet = Unmet::Absent {
                name: requirement.name.clone(),
                range: requirement.range(),
                by: own.package.name.clone(),
                is_for_conda: requirement.is_for_conda,
            };
            let is_needed =
                is_of_cuda(&unmet) || is_part_name(&own.package.name, &requirement.name);
            let is_spare = is_spare_wheel(&requirement.name);

            let counts = if requirement.is_guess && !is_spare {
                Counts::IfChosen
            } else if (is_needed && !is_spare) || self.is_imported(own, &requirement.name) {
                Counts::Always
            } else {
                Counts::IfLinked
            };
            all.push(Gap { unmet, counts });
        }
        all
    }

    /// warp-lang is imported as `warp`. A first word that some package here provides shows nothing.
    fn is_imported(&self, user: &Distribution, name: &str) -> bool {
        let words = without_flavour(split_wheel_name(name).0);
        let is_provided = |word: &str| {
            let mut modules = self.installed.all.iter().flat_map(|one| &one.modules);
            modules.any(|module| module.split('.').next() == Some(word))
        };
        let first = words.first().copied().filter(|word| !is_provided(word));
        python_code::always_imports(user, &words.join("-"), first)
    }

    /// A wheel's libraries are its alone. The system may have a copy of one of conda's.
    fn lost_file(&self, own: &Distribution) -> Option<Gap> {
        let (path, unmet) = lost_file(own)?;
        let name = files::name(path);
        let is_its_own = !name.starts_with("lib")
            || is_nvidias(&name)
            || (own.conda.as_ref()).is_none_or(|record| record.has_gpu_variants());
        Some(Gap { unmet, counts: if is_its_own { Counts::Always } else { Counts::IfLinked } })
    }

    /// A toolkit, or the system, may have what is in one of NVIDIA's wheels.
    fn has_other_copy(&self, wheel: &str) -> bool {
        let Some(library) = Library::of_wheel(wheel) else {
            return !self.context.toolkits.fact().items().is_empty();
        };
        let cuda = Version::new(&[split_wheel_name(wheel).1.unwrap_or(13)]);
        let version =
            if library == Library::Cudnn { Version::new(&[9]) } else { library.version_in(&cuda) };
        let name = library.file_name(Os::NATIVE, &version);
        self.context.loader.find(&name).is_some()
            || !self.context.copies_elsewhere(&name, Some(&cuda)).is_empty()
    }

    fn is_provided(&self, requirement: &Requirement) -> bool {
        let name = &requirement.name;
        if self.installed.provider_of(requirement).is_some() {
            return true;
        }
        if let Some(id) = FrameworkId::of_distribution(name) {
            return self.context.has_framework(id);
        }
        if name == "cuda-toolkit" || (name.starts_with("nvidia-") && !is_on_top(name)) {
            return self.has_other_copy(name);
        }
        let project = without_flavour(name);
        let is_other_build = |other: &String| without_flavour(split_wheel_name(other).0) == project;
        self.installed.all.iter().any(|other| is_other_build(&other.package.name))
            || self.context.package_folder(&name.replace('-', "_")).is_some()
    }
}

fn is_of_cuda(unmet: &Unmet) -> bool {
    match unmet {
        Unmet::Absent { name, .. } => {
            let starts = ["cuda-", "cudatoolkit", "cudnn", "nvidia-", "triton"];
            name != "cuda-version"
                && (starts.iter().any(|start| name.starts_with(start)) || is_nvidias(name))
        }
        Unmet::LostFile { path, .. } => is_nvidias(&files::name(&files::path(path))),
        Unmet::OtherVersion { .. } => false,
    }
}

/// Its ranges for other GPU software that the installed release is not in. An extra counts if it
/// is named after that software, and of several ranges for one name any will do.
pub fn broken_ranges(installed: &Installed, place: Place, gpu_software: &[Place]) -> Vec<Unmet> {
    let own = &installed.all[place];
    let mut broken = Vec::new();
    for other in gpu_software.iter().map(|other| &installed.all[*other].package) {
        if own.conda.is_some() || other.name == own.package.name {
            continue;
        }
        let ranges = own.metadata().ranges_for(&other.name, &installed.machine);
        let Some(first) = ranges.first() else { continue };
        if !ranges.iter().any(|range| range.allows(&other.version)) {
            broken.push(other_version(first, other, false));
        }
    }
    broken
}

/// What a row of the tables says that it needs, and it does not get.
pub fn undeclared(installed: &Installed, place: Place, needs: &RuntimeNeeds) -> Vec<Unmet> {
    let Some(own) = Version::leading(&installed.all[place].version()) else { return Vec::new() };
    let rows = needs.undeclared.iter().filter(|(releases, _)| in_range(releases, &own));
    let unmet = |text: &String| {
        let requirement = Requirement::new(text);
        let other = &installed.all[installed.provider_of(&requirement)?].package;
        (!requirement.allows(&other.version)).then(|| other_version(&requirement, other, true))
    };
    rows.flat_map(|(_, requirements)| requirements).filter_map(unmet).collect()
}

fn other_version(requirement: &Requirement, other: &Package, is_certain: bool) -> Unmet {
    let (name, installed) = (other.name.clone(), other.version.clone());
    Unmet::OtherVersion { name, range: requirement.range(), installed, is_certain }
}

pub fn lost_file(own: &Distribution) -> Option<(&Path, Unmet)> {
    // People delete tests to make an image smaller. The environment itself may lie in `test`.
    let metadata = files::path(&own.package.metadata);
    let is_test = |path: &Path| {
        let shared = path.iter().zip(&metadata).take_while(|(own, other)| own == other).count();
        path.iter().skip(shared).any(|part| part == "tests" || part == "test")
    };
    let lost = own.libraries.iter().find(|path| !path.exists() && !is_test(path))?;
    let unmet = Unmet::LostFile {
        path: files::text(lost),
        name: own.conda.as_ref().map_or(own.package.name.clone(), |own| own.id.name.clone()),
        version: own.package.version.clone(),
        is_for_conda: own.conda.is_some(),
    };
    Some((lost, unmet))
}

fn without_flavour(name: &str) -> Vec<&str> {
    name.split('-').filter(|word| !FLAVOURS.contains(word)).collect()
}
