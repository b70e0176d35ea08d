//! Installing NVIDIA's wheels of the libraries that a binary lacks.

use super::libraries::can_use;
use super::sharing::{self, CudnnWheel};
use super::{conda, own_folder, prepend_libraries};
use crate::judge::stack::{Binary, Stack};
use crate::matrix::libraries::Library;
use crate::report::{Fix, Install, Installable, Step};
use crate::snapshot::{LibraryUse, Need, Origin};
use crate::util::list::push_once;
use crate::util::text;

/// Installs NVIDIA's wheels of these libraries, and makes sure that the binary finds them.
pub fn install(stack: &Stack, binary: &Binary, libraries: &[&LibraryUse]) -> Option<Fix> {
    let (machine, os) = (stack.machine, stack.machine.host.os);
    if binary.ignores_library_path(os) {
        return None;
    }
    let mut wheels = Wheels::for_cuda(binary.cuda()?.major());
    for library in libraries {
        wheels.add(stack, binary, library)?;
    }
    // One fix for all: what only some operations need would be the next error.
    let lacks_toolkit = libraries.iter().any(|one| one.chosen.is_none() && !one.is(Library::Cudnn));
    let is_next = |library: &&LibraryUse| {
        lacks_toolkit
            && library.need == Need::Optional
            && library.chosen.is_none()
            && TOOLKIT.iter().any(|part| library.is(*part))
    };
    for library in binary.libraries.iter().filter(is_next) {
        wheels.add(stack, binary, library);
    }
    let text = format!("Install {}.", text::list(&wheels.labels));
    if binary.is_from_conda {
        let names = wheels.libraries.iter().map(|library| conda::name_of_library(*library));
        let mut packages = Vec::new();
        names.for_each(|name| push_once(&mut packages, name));
        return Some(Fix::new(
            format!("Install {}.", text::list(&packages)),
            [Step::CondaInstall(packages)],
        ));
    }
    let mut install = Install::of(wheels.requirements);
    let mut loaded = binary.libraries.iter().filter_map(|library| library.chosen.as_ref());
    let finds_wheels = binary.searches_wheels() || loaded.any(|file| file.origin == Origin::Wheel);
    if finds_wheels && !wheels.is_contested {
        return Some(Fix::new(text, [Step::Install(install)]));
    }
    let site = machine.python.known().and_then(|python| python.site.clone());
    let root = site.filter(|_| !wheels.is_contested).unwrap_or_else(|| {
        let target = own_folder(machine, &wheels.name);
        install.target = Some(target.clone());
        target
    });
    let mut folders = Vec::new();
    for library in wheels.libraries {
        push_once(&mut folders, os.join(&root, &library.wheel_folder(os, wheels.major)));
    }
    let steps = [Step::Install(install), prepend_libraries(machine, folders)];
    Some(Fix::new(text, steps))
}

/// Until a framework is installed, one library stands for all that it may load from a toolkit.
const TOOLKIT: [Library; 9] = [
    Library::Cudart,
    Library::Nvrtc,
    Library::Cublas,
    Library::Cufft,
    Library::Curand,
    Library::Cusolver,
    Library::Cusparse,
    Library::Cupti,
    Library::NvJitLink,
];

/// The wheels of one pip command.
#[derive(Default)]
struct Wheels {
    major: u32,
    libraries: Vec<Library>,
    requirements: Vec<Installable>,
    labels: Vec<String>,
    /// For a folder of their own. pip skips a second install into one, so it says what is there.
    name: String,
    /// Whether they would break another framework of the environment.
    is_contested: bool,
}

impl Wheels {
    fn for_cuda(major: u32) -> Self {
        Self { major, name: format!("cuda-{major}"), ..Self::default() }
    }

    /// None if no wheel has a copy that the binary can use.
    fn add(&mut self, stack: &Stack, binary: &Binary, used: &LibraryUse) -> Option<()> {
        let (library, major) = (used.kind()?, self.major);
        if library == Library::Cudnn {
            return self.add_cudnn(stack, binary);
        }
        // pip takes the last release of the major.
        let last = stack.matrix.ptxas.wheel.keys().rfind(|release| release.major() == major);
        if last.is_some_and(|last| !can_use(stack, binary, used, last)) {
            return None;
        }
        if binary.is_installed {
            let requirement = self.requirement(library)?;
            self.describe(requirement.to_string(), library.name());
            self.push(library, requirement);
            return Some(());
        }
        for library in TOOLKIT.into_iter().filter(|one| *one != Library::NvJitLink || major >= 12) {
            self.push(library, self.requirement(library)?);
        }
        self.describe(format!("the libraries of CUDA {major} with pip"), "libraries");
        Some(())
    }

    fn add_cudnn(&mut self, stack: &Stack, binary: &Binary) -> Option<()> {
        let version = match sharing::cudnn_wheel(stack, binary)? {
            CudnnWheel::Shared(version) => version,
            CudnnWheel::Contested { .. } if sharing::loads_cudnn_wheel(binary) => return None,
            CudnnWheel::Contested { version, .. } => {
                self.is_contested = true;
                version
            }
        };
        let requirement = Installable::exactly(Library::Cudnn.wheel(self.major)?, version);
        self.describe(requirement.to_string(), &format!("cudnn-{version}"));
        self.push(Library::Cudnn, requirement);
        Some(())
    }

    fn requirement(&self, library: Library) -> Option<Installable> {
        let (wheel, major) = (library.wheel(self.major)?, self.major);
        // From CUDA 13 on, a wheel's name no longer says which CUDA it is for.
        if major >= 13 && library.has_cuda_major() {
            return Some(Installable::new(wheel, format!("=={major}.*")));
        }
        Some(Installable::new(wheel, ""))
    }

    fn push(&mut self, library: Library, requirement: Installable) {
        self.libraries.push(library);
        push_once(&mut self.requirements, requirement);
    }

    fn describe(&mut self, label: String, name: &str) {
        push_once(&mut self.labels, label);
        self.name = format!("{}-{name}", self.name);
    }
}
