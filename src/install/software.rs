//! A planned package in the form of an installed one, so that it meets the same checks.

use std::collections::BTreeMap;

use super::choose::Planner;
use super::planned::ChosenRelease;
use super::system;
use super::wheels::{Content, Wheels};
use crate::matrix::libraries::{Library, version_in_name};
use crate::snapshot::{
    Build, Framework, FrameworkId, LibraryFile, LibraryUse, LoadFault, NativeFile, Need, Origin,
    Software,
};
use crate::util::units::{SpacedList, Target, Version};

/// A planned package beside the PyTorch that it will get.
#[derive(Clone, Debug)]
pub struct PlannedPackage {
    pub release: ChosenRelease,
    pub software: Software,
    /// Whether it needs libraries of the system, and those are unknown.
    pub needs_unknown_system: bool,
}

impl ChosenRelease {
    pub fn beside(&self, torch: Option<&Framework>, planner: Planner) -> PlannedPackage {
        let row = &self.row;
        let mut main = self.file(&self.name, &row.targets);
        let mut needs_unknown_system = false;
        for name in &row.libraries.0 {
            let Some((library, is_known)) = self.missing(name, torch, planner) else { continue };
            needs_unknown_system |= !is_known;
            // A PyTorch with another CUDA is a sign by itself.
            if is_known || torch.is_some_and(|torch| torch.cuda().is_some()) {
                main.libraries.push(library);
            }
        }
        let names = Vec::from_iter(row.driver_function.clone());
        main.faults
            .extend((!names.is_empty()).then_some(LoadFault::DriverLacksFunctions { names }));
        if torch.is_some_and(|torch| torch.is_installed()) {
            let wheel = planner.packages.wheel_of(&self.name);
            main.faults.extend(wheel.and_then(|wheel| wheel.against_installed.clone()?));
        }
        let mut files = match row.cuda_files.is_empty() {
            true => Vec::from_iter(row.has_binaries().then_some(main)),
            false => Vec::from_iter(self.file_for_cuda(torch, planner)),
        };
        files.extend(row.parts.iter().map(|(name, targets)| self.file(name, targets)));
        let software = Software {
            name: self.name.clone(),
            version: self.version.clone(),
            is_cpu_build: self.is_cpu_build(planner),
            files,
            ..Software::default()
        };
        PlannedPackage { release: self.clone(), software, needs_unknown_system }
    }

    fn file(&self, name: &str, targets: &SpacedList<Target>) -> NativeFile {
        NativeFile {
            path: name.to_owned(),
            framework: self.row.torch.is_some().then_some(FrameworkId::Torch),
            cuda: self.row.cuda.clone(),
            targets: targets.0.clone(),
            ..NativeFile::default()
        }
    }

    fn is_cpu_build(&self, planner: Planner) -> bool {
        let Some(needs) = planner.matrix.packages().package.get(&self.name) else {
            return self.row.cpu;
        };
        // pip compiles it without CUDA unless a variable asks for that.
        if self.row.compiled && needs.cmake_args.is_some() {
            let arguments = planner.machine.variable("CMAKE_ARGS").unwrap_or_default();
            return !turns_cuda_on(arguments);
        }
        self.row.cpu && !needs.cpu_build_is_common
    }

    fn file_for_cuda(&self, torch: Option<&Framework>, planner: Planner) -> Option<NativeFile> {
        let needs = planner.matrix.packages().package.get(&self.name)?;
        let rule = needs.file_for_each_cuda.as_ref()?;
        let available: Vec<Version> = self.row.cuda_files.keys().cloned().collect();
        let forced = planner.machine.env.get(&rule.variable).map(String::as_str);
        let chosen =
            rule.choose(&self.version, &available, forced, torch.and_then(Framework::cuda))?;
        Some(match chosen {
            Ok(cuda) => NativeFile {
                cuda: Some(cuda.clone()),
                ..self.file(&self.name, &self.row.cuda_files[cuda])
            },
            Err(cuda) => NativeFile {
                framework: Some(FrameworkId::Torch),
                faults: vec![LoadFault::NoVariant { cuda, available }],
                ..NativeFile::default()
            },
        })
    }

    /// A library that neither PyTorch nor the system gives it, and whether the system is known.
    fn missing(
        &self,
        name: &str,
        torch: Option<&Framework>,
        planner: Planner,
    ) -> Option<(LibraryUse, bool)> {
        let kind = Library::of_file(name)?;
        let in_name = version_in_name(name).map(|version| Version::new(&[version.major()]));
        let build = Build {
            cuda: in_name.clone().filter(|_| kind.has_cuda_major()).or(self.row.cuda.clone()),
            cudnn: in_name.filter(|_| kind == Library::Cudnn),
            ..Build::default()
        };
        let of_torch = torch.and_then(|torch| torch.build.known());
        let major = |version: &Option<Version>| version.as_ref().map(Version::major);
        let comes_with_torch = of_torch.is_some_and(|of_torch| match kind {
            Library::Cudnn => major(&of_torch.cudnn) == major(&build.cudnn),
            Library::Nccl => true,
            _ => major(&of_torch.cuda) == major(&build.cuda),
        });
        let is_torch_unknown =
            torch.is_some_and(|torch| of_torch.is_none() && !torch.build.is_absent());
        if comes_with_torch
            || is_torch_unknown
            || self.row.brings.iter().any(|wheel| kind.is_in_wheel(wheel))
        {
            return None;
        }
        let mut library = LibraryUse {
            component: kind.name().to_owned(),
            name: name.to_owned(),
            need: Need::Required,
            chosen: None,
            others: Vec::new(),
            fault: None,
        };
        let copies = system::copies(planner.machine, &build, &library);
        let is_known = copies.is_some();
        library.others = copies.unwrap_or_default();
        if library.others.iter().any(|copy| copy.origin.on_loader_path()) {
            return None;
        }
        library.others.extend(in_wheel(kind, name, &build, planner));
        Some((library, is_known))
    }
}

/// The copy in one of NVIDIA's wheels that is there, but on no search path.
fn in_wheel(kind: Library, name: &str, build: &Build, planner: Planner) -> Option<LibraryFile> {
    let (wheels, content) =
        (Wheels { major: build.cuda.as_ref()?.major(), planner }, Content::Library(kind));
    let is_same_cudnn = |own: &Version| {
        wheels.version(content, &[]).is_some_and(|other| other.major() == own.major())
    };
    if !wheels.is_present(content) || !build.cudnn.as_ref().is_none_or(is_same_cudnn) {
        return None;
    }
    Some(LibraryFile { path: wheels.path_of(kind, name), origin: Origin::Wheel, version: None })
}

/// `-DGGML_CUDA=on` or `-DLLAMA_CUBLAS:BOOL=1`. As in CMake, an option's last value counts.
fn turns_cuda_on(cmake_args: &str) -> bool {
    let mut switches = BTreeMap::new();
    for word in cmake_args.split([' ', '\t', '\n', ';']) {
        let Some((name, value)) = word.trim_matches(['"', '\'']).split_once('=') else { continue };
        let name = name.split_once(':').map_or(name, |(name, _type)| name).trim_start_matches("-D");
        // A longer name, such as GGML_CUDA_FORCE_CUBLAS, only tunes the build.
        if matches!(name.split_once('_'), Some((_, "CUDA" | "CUBLAS"))) {
            switches.insert(name, value.trim_matches(['"', '\'']).to_ascii_lowercase());
        }
    }
    switches.values().any(|value| !["", "0", "off", "no", "n", "false"].contains(&value.as_str()))
}
