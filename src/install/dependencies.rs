//! Gives a planned build the libraries and compilers that pip would put beside it.

use super::choose::Planner;
use super::system;
use super::wheels::{CUDNN, Content, NVRTC, Wheels};
use crate::matrix::Wheel;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Compiler, Packaging, profile};
use crate::requirements::Spec;
use crate::snapshot::{
    Build, Fact, Framework, LibraryFile, LibraryUse, Need, Origin, Os, Ptxas, PtxasSearch, Snapshot,
};
use crate::util::units::Version;

/// Shown in place of the path of a file that is not installed yet.
const BUNDLED: &str = "the copy in its pip package";

/// Fills in the build, the libraries and the compilers of a framework.
pub fn add(framework: &mut Framework, wheel: &Wheel, spec: &Spec, planner: Planner) {
    let profile = profile(framework.id);
    if profile.packaging == Packaging::OneBuild {
        framework.build = Fact::Known(build_of(wheel));
        framework.ptxas = bundled_searches(wheel);
        return;
    }
    let Some(cuda) = &wheel.cuda else {
        framework.build = Fact::Absent;
        framework.ptxas = bundled_searches(wheel);
        return;
    };
    let install = Install { wheel, spec, cuda, wheels: Wheels { major: cuda.major(), planner } };
    framework.build = Fact::Known(build_of(wheel));
    framework.libraries = vec![install.toolkit_library(profile.compiler)];
    framework.libraries.extend(install.cudnn());
    if profile.compiler.is_xla() {
        install.add_xla_tools(framework);
    }
    system::bind_libraries(framework, planner.machine, |library| library.chosen.is_none());
    for library in framework.libraries.iter_mut().filter(|library| library.chosen.is_none()) {
        library.others.extend(install.unused_wheel_copy(library));
    }
}

/// On Windows a self-contained build has the libraries among its own files, and installs no wheels.
fn bundles_libraries(wheel: &Wheel, machine: &Snapshot) -> bool {
    wheel.self_contained && machine.host.os == Os::Windows
}

fn build_of(wheel: &Wheel) -> Build {
    Build {
        cuda: wheel.cuda.clone(),
        oldest_cuda: wheel.oldest_cuda.clone(),
        newest_cuda: wheel.newest_cuda.clone(),
        cudnn: wheel.cudnn.clone(),
        targets: wheel.targets.0.clone(),
        targets_unverified: wheel.targets_unverified.0,
        unverified: wheel.unverified.0,
    }
}

/// Triton can have a second ptxas, for newer GPUs.
fn bundled_searches(wheel: &Wheel) -> Vec<PtxasSearch> {
    let search = |version: &Option<Version>, from, below| {
        Some(PtxasSearch { from, below, candidates: vec![bundled_ptxas(version.as_ref()?)] })
    };
    let first = search(&wheel.ptxas, None, wheel.second_ptxas_from);
    let second = search(&wheel.second_ptxas, wheel.second_ptxas_from, None);
    first.into_iter().chain(second).collect()
}

pub fn bundled_ptxas(version: &Version) -> Ptxas {
    Ptxas {
        path: BUNDLED.to_owned(),
        origin: Origin::Bundled,
        version: Fact::Known(version.clone()),
        trials: Vec::new(),
    }
}

/// The install of one CUDA build, with the extras of its spec.
struct Install<'a> {
    wheel: &'a Wheel,
    spec: &'a Spec,
    cuda: &'a Version,
    wheels: Wheels<'a>,
}

impl Install<'_> {
    /// Whether the build gets this from a wheel, and not from the system.
    fn includes(&self, content: Content) -> bool {
        self.installs(content) || (!self.wheel.wheel_extras.is_empty() && self.can_borrow(content))
    }

    fn installs(&self, content: Content) -> bool {
        self.wheel.self_contained
            || self.spec.extras.iter().any(|extra| self.extra_installs(extra, content))
    }

    /// Whether another package installs that wheel. A cuDNN of another major has other file names.
    fn can_borrow(&self, content: Content) -> bool {
        let has_other_name = |own: &Version| {
            self.wheels.version(CUDNN, &[]).is_some_and(|other| other.major() != own.major())
        };
        self.wheels.is_present(content)
            && !(content == CUDNN && self.wheel.cudnn.as_ref().is_some_and(has_other_name))
    }

    fn extra_installs(&self, extra: &str, content: Content) -> bool {
        const CUDNN_EXTRA: &str = "cudnn";
        let has_extra = |name: &str| self.wheel.wheel_extras.iter().any(|known| known == name);
        if !has_extra(extra) && extra != "with-cuda" {
            return false;
        }
        // Where cuDNN has an extra of its own, the other extras leave it out.
        !has_extra(CUDNN_EXTRA) || (extra == CUDNN_EXTRA) == (content == CUDNN)
    }

    /// The one library that stands for the whole toolkit.
    fn toolkit_library(&self, compiler: Compiler) -> LibraryUse {
        let (library, version) = match compiler {
            Compiler::NvrtcForAll => (Library::Nvrtc, self.wheels.version(NVRTC, &[])),
            Compiler::NvrtcForSome => {
                (Library::Nvrtc, Some(self.wheel.nvrtc.as_ref().unwrap_or(self.cuda).clone()))
            }
            Compiler::None | Compiler::XlaForSome | Compiler::XlaForAll | Compiler::OwnPtxas => {
                (Library::Cudart, None)
            }
        };
        self.library(library, self.cuda, version)
    }

    fn cudnn(&self) -> Option<LibraryUse> {
        let built_with = self.wheel.cudnn.as_ref()?;
        let version = match &self.wheel.cudnn_wheel {
            Some(range) => self.wheels.version(CUDNN, range),
            None if bundles_libraries(self.wheel, self.wheels.planner.machine) => {
                Some(built_with.clone())
            }
            None => {
                let pinned = self.wheels.requested(CUDNN).and_then(|spec| spec.pinned());
                pinned.or_else(|| Some(built_with.clone()))
            }
        };
        Some(self.library(Library::Cudnn, built_with, version))
    }

    fn library(
        &self,
        library: Library,
        built_with: &Version,
        version: Option<Version>,
    ) -> LibraryUse {
        let content = Content::Library(library);
        let loads_wheel = self.includes(content) && !self.wheel.wheels_off_path;
        let is_bundled = bundles_libraries(self.wheel, self.wheels.planner.machine);
        let (path, origin) = match self.wheels.name(content) {
            _ if is_bundled => (BUNDLED.to_owned(), Origin::Bundled),
            name => (name.unwrap_or_else(|| BUNDLED.to_owned()), Origin::Wheel),
        };
        LibraryUse {
            component: library.name().to_owned(),
            name: library.file_name(self.wheels.planner.machine.host.os, built_with),
            need: Need::Required,
            chosen: loads_wheel.then_some(LibraryFile { path, origin, version }),
            others: Vec::new(),
            fault: None,
        }
    }

    fn add_xla_tools(&self, framework: &mut Framework) {
        let Planner { machine, matrix, .. } = self.wheels.planner;
        let own = self.ptxas_wheel();
        framework.libdevice = if own.is_some() || self.wheel.libdevice {
            Fact::Known(BUNDLED.to_owned())
        } else {
            system::libdevice(framework, machine, matrix)
        };
        // A wheel of unknown version leaves the whole choice unknown.
        if own.as_ref().is_none_or(|own| own.version.known().is_some()) {
            system::search_ptxas(framework, own.into_iter().collect(), machine, matrix);
        }
    }

    fn ptxas_wheel(&self) -> Option<Ptxas> {
        let range = self.wheel.ptxas_wheel.as_ref()?;
        if !self.includes(Content::Ptxas) {
            return None;
        }
        Some(Ptxas {
            path: self.wheels.name(Content::Ptxas).unwrap_or_default(),
            origin: Origin::Wheel,
            version: self.wheels.version(Content::Ptxas, range).map_or(Fact::Skipped, Fact::Known),
            trials: Vec::new(),
        })
    }

    /// The copy in a wheel that is there, but that this build does not look into.
    fn unused_wheel_copy(&self, library: &LibraryUse) -> Option<LibraryFile> {
        let kind = library.kind()?;
        let content = Content::Library(kind);
        if !self.installs(content) && !self.can_borrow(content) {
            return None;
        }
        let version = self.wheels.version(content, &[]).filter(|_| content != CUDNN);
        if version.as_ref().is_some_and(|version| !library.is_in_toolkit(version, self.cuda)) {
            return None;
        }
        let path = self.wheels.path_of(kind, &library.name);
        Some(LibraryFile { path, origin: Origin::Wheel, version })
    }
}
