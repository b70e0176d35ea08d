//! Which of NVIDIA's wheels would be there after an install, and in which versions.

use pep440_rs::VersionSpecifier;

use super::choose::Planner;
use crate::matrix::libraries::Library;
use crate::requirements::{Spec, in_range, pinned_version};
use crate::snapshot::{Fact, Framework, Origin};
use crate::util::units::Version;

/// What a wheel is installed for.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Library(Library),
    Ptxas,
}

pub const CUDNN: Content = Content::Library(Library::Cudnn);
pub const NVRTC: Content = Content::Library(Library::Nvrtc);

/// NVIDIA's wheels for one CUDA major.
pub struct Wheels<'a> {
    pub major: u32,
    pub planner: Planner<'a>,
}

impl Wheels<'_> {
    pub fn name(&self, content: Content) -> Option<String> {
        if let Content::Library(library) = content {
            return library.wheel(self.major);
        }
        let mut rows = self.planner.matrix.ptxas.wheel.iter();
        let (_, wheel) = rows.find(|(version, _)| version.major() == self.major)?;
        Some(wheel.package.clone())
    }

    /// Where its wheel puts a file.
    pub fn path_of(&self, library: Library, file: &str) -> String {
        let machine = self.planner.machine;
        let (os, site) =
            (machine.host.os, machine.python.known().and_then(|one| one.site.as_deref()));
        let file = format!("{}/{file}", library.wheel_folder(os, self.major));
        os.join(site.unwrap_or("site-packages"), &file)
    }

    /// What the user's requirements and constraints say of it.
    pub fn requested(&self, content: Content) -> Option<Spec> {
        self.planner.packages.merged(&self.name(content)?, self.planner.machine)
    }

    fn installed(&self, content: Content) -> Option<Version> {
        let package = self.planner.machine.python.known()?.package(&self.name(content)?)?;
        Version::leading(&package.version)
    }

    /// Whether it is there even if the framework does not install it.
    pub fn is_present(&self, content: Content) -> bool {
        let Some(name) = self.name(content) else { return false };
        self.planner.packages.wanted(self.planner.machine).any(|spec| spec.name == name)
            || self.installed(content).is_some()
    }

    /// A pin, else the installed one if it is in range, else the newest that is.
    pub fn version(&self, content: Content, required: &[VersionSpecifier]) -> Option<Version> {
        let mut range = required.to_vec();
        range.extend(self.requested(content).into_iter().flat_map(|spec| spec.range));
        if let Some(pin) = range.iter().rev().find_map(pinned_version) {
            return Some(pin);
        }
        let newest_first = self.published(content).into_iter().rev();
        self.installed(content)
            .into_iter()
            .chain(newest_first)
            .find(|version| in_range(&range, version))
    }

    /// Oldest first. The toolkit's wheels are released together, so those of ptxas stand for all.
    fn published(&self, content: Content) -> Vec<Version> {
        let Planner { machine, matrix, .. } = self.planner;
        if content == CUDNN {
            let rows = matrix.cudnn.release.values().filter(|row| row.cuda.contains(&self.major));
            return rows.filter_map(|row| row.wheel_for(machine.host.os).cloned()).collect();
        }
        matrix.ptxas.wheel.keys().filter(|version| version.major() == self.major).cloned().collect()
    }

    /// The version that the user's requirements would put in place of the installed one.
    fn replacement(&self, content: Content) -> Option<Version> {
        self.requested(content)?;
        let version = self.version(content, &[]);
        if version == self.installed(content) { None } else { version }
    }
}

/// A pin beside an installed framework replaces that wheel.
pub fn apply_pins(installed: &mut Framework, planner: Planner) {
    let Some(major) = installed.cuda().map(Version::major) else { return };
    let wheels = Wheels { major, planner };
    for library in &mut installed.libraries {
        if let Some(kind @ (Library::Cudnn | Library::Nvrtc)) = library.kind()
            && let Some(file) = &mut library.chosen
            && file.origin == Origin::Wheel
            && let Some(version) = wheels.replacement(Content::Library(kind))
        {
            file.version = Some(version);
        }
    }
    for ptxas in installed.ptxas.iter_mut().flat_map(|search| &mut search.candidates) {
        if ptxas.origin == Origin::Wheel
            && let Some(version) = wheels.replacement(Content::Ptxas)
        {
            ptxas.version = Fact::Known(version);
            ptxas.trials.clear();
        }
    }
}
