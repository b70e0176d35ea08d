//! A wheel on this machine, as far as its files tell.

use std::path::Path;

use super::{PackageSpecs, is_installed, resolve, wheel_tags};
use crate::matrix::releases::Row;
use crate::requirements::Spec;
use crate::snapshot::{Build, Fact, Failure, Framework, FrameworkId, Listing, LoadFault, Snapshot};
use crate::util::input::BadInput;
use crate::util::units::Version;

/// It takes the place of all the table's rows for its package.
#[derive(Clone, Debug)]
pub struct LocalWheel {
    pub name: String,
    pub version: pep440_rs::Version,
    pub row: Row,
    /// Its files that could not be read.
    pub unreadable: Vec<Failure>,
    /// What it lacks in the installed PyTorch. None if the two were not compared.
    pub against_installed: Option<Option<LoadFault>>,
}

/// Reads the wheel at a path.
pub type ReadWheel<'a> = &'a dyn Fn(&Path) -> Result<LocalWheel, BadInput>;

impl PackageSpecs {
    /// A wheel that is not read still has its name, by which the tables may know it.
    pub fn read_wheels(&mut self, machine: &Snapshot, read: ReadWheel) -> Result<(), BadInput> {
        // An image often keeps its requirements file, and not the wheels that were installed.
        for spec in self.listed.iter_mut().chain(&mut self.other_listed) {
            let file = spec.file.take().filter(|file| file.is_file());
            let is_there = is_installed(spec, machine)
                || machine.frameworks.iter().any(|framework| resolve::satisfies(framework, spec));
            spec.file = file.filter(|_| !is_there);
        }
        let is_readable = |spec: &&Spec| {
            spec.wheels.iter().all(|wheel| wheel_tags::is_for_os(wheel, machine.host.os))
        };
        let files = self.all().filter(is_readable).filter_map(|spec| spec.file.as_deref());
        self.wheels = files.map(read).collect::<Result<_, _>>()?;
        Ok(())
    }
}

impl LocalWheel {
    /// Anyone can build a wheel with the name and version of a published one.
    pub(super) fn correct(&self, framework: &mut Framework) {
        let targets = self.row.targets.0.clone();
        if targets.is_empty() {
            let is_read = self.unreadable.is_empty();
            if is_read && framework.id == FrameworkId::Torch {
                (framework.build, framework.libraries) = (Fact::Absent, Vec::new());
            }
            return;
        }
        let (cuda, major) = (self.row.cuda.clone(), |cuda: &Version| cuda.major());
        if framework.cuda().map(major) != cuda.as_ref().map(major) {
            *framework = Framework::new(
                framework.id,
                framework.distribution.clone(),
                self.version.to_string(),
            );
        }
        let listed = framework.build.known().cloned().unwrap_or(Build { cuda, ..Build::default() });
        framework.build = Fact::Known(Build { targets, targets_unverified: false, ..listed });
        framework.listing = Listing::Listed;
    }
}
