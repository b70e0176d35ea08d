//! A Python process that has imported its frameworks, and now loads a package's file.
//!
//! For example, torchvision's `_C.so` links `libc10.so` and `libcudart.so.12`, and neither is on its
//! search path. It loads all the same, because `import torch` has loaded both. So the link map
//! starts with PyTorch's libraries, and only what is still missing after that is a fault.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::distribution::Distribution;
use super::file;
use super::metadata::Metadata;
use super::symbols::{self, Interface, Providers};
use crate::matrix::libraries::{self, Library, is_nvidias};
use crate::matrix::packages::RuntimeNeeds;
use crate::probe::binary::{Binary, Import};
use crate::probe::files;
use crate::probe::frameworks::libraries::Requester;
use crate::probe::frameworks::{ProbeContext, cudnn_parts};
use crate::probe::link_map::{Handle, LinkMap, Spares};
use crate::snapshot::{
    Fact, Framework, FrameworkId, LibraryUse, LoadFault, NativeFile, Need, Origin, Python,
    Snapshot, Software,
};
use crate::util::units::Version;

pub struct PythonProcess<'a> {
    context: &'a ProbeContext,
    pub frameworks: &'a [Framework],
    /// Enough of this machine to decide a requirement's marker.
    pub machine: Snapshot,
    /// The libraries in each framework's own folder.
    own_libraries: Vec<(FrameworkId, PathBuf)>,
    /// The libraries of all packages, apart from NVIDIA's.
    spares: Rc<Spares>,
    providers: Providers,
    has_numpy_2: bool,
}

impl<'a> PythonProcess<'a> {
    pub fn new(
        context: &'a ProbeContext,
        frameworks: &'a [Framework],
        all: &[Distribution],
    ) -> Self {
        let libraries = all.iter().flat_map(|distribution| &distribution.libraries);
        let named = libraries.map(|path| (files::name(path), path.clone()));
        let is_spare = |name: &str| !is_nvidias(name) && Interface::of_library(name).is_none();
        let numpy = all.iter().find(|distribution| distribution.package.name == "numpy");
        let numpy = numpy.and_then(|numpy| Version::leading(&numpy.package.version));
        let python = Python { version: context.python.version.clone(), ..Python::default() };
        Self {
            context,
            frameworks,
            machine: Snapshot { python: Fact::Known(python), ..Snapshot::unknown() },
            own_libraries: frameworks
                .iter()
                .flat_map(|one| symbols::own_libraries(one, &context.conda_folders()))
                .collect(),
            spares: Rc::new(named.filter(|(name, _)| is_spare(name)).collect()),
            providers: Providers::default(),
            has_numpy_2: numpy.is_some_and(|version| version.major() >= 2),
        }
    }

    /// PyTorch itself uses NumPy's C interface.
    pub fn framework_built_for_numpy_1(&self) -> Option<Software> {
        let is_binding = |path: &PathBuf| libraries::stem(&files::name(path)) == "torch_python";
        let (id, path) =
            self.own_libraries.iter().find(|(_, path)| self.has_numpy_2 && is_binding(path))?;
        let framework = self.frameworks.iter().find(|framework| framework.id == *id)?;
        let faults = vec![LoadFault::BuiltForNumpy1 { has_rival: false }];
        file::is_built_for_numpy_1(&Binary::open(path).ok()?).then(|| Software {
            name: framework.distribution.clone(),
            version: framework.version.clone(),
            files: vec![NativeFile { path: files::text(path), faults, ..NativeFile::default() }],
            ..Software::default()
        })
    }

    pub fn load(
        &mut self,
        path: &Path,
        distribution: &Distribution,
        metadata: &Metadata,
        needs: &RuntimeNeeds,
    ) -> NativeFile {
        let binary = match Binary::open(path) {
            Ok(binary) => binary,
            Err(failure) => return file::unreadable(path, failure),
        };
        let (links, imports) = (binary.links(path), binary.imports());
        let mut native = file::describe(self.context, path, &binary, &links);
        let bundled = distribution.libraries_by_name();
        let mut linked = links.needed.iter().filter(|name| !bundled.contains_key(*name));
        let interface = linked.find_map(|name| Interface::of_library(name));
        native.framework = interface.map(|interface| interface.id);

        let of_all = Rc::clone(&self.spares);
        let spares = [bundled, &of_all];
        let before = self.with_frameworks(native.framework).exploring(&spares);
        let mut map = before.clone();
        map.open_file(path, Need::Required);
        let handle = map.find_loaded(&files::name(path)).unwrap_or_default();
        let opened = open_by_name(&mut map, handle, &binary, needs);
        native.cuda = native.cuda.or_else(|| opened.iter().find_map(|name| file::cuda_major(name)));

        let user = Requester { cuda: native.cuda.as_ref(), folder: None };
        let mut broken = file::broken_libraries(self.context, &map, user);
        broken.retain(|library| Interface::of_library(&library.name).is_none());
        if needs.opens.is_empty() {
            broken.retain(|library| !may_preload(metadata, &native, library));
        }
        native.libraries = broken;
        if let Some(interface) = interface {
            let is_lacking = |name: &&String| {
                Interface::of_library(name).is_some() && map.find_loaded(name).is_none()
            };
            let lacking = links.needed.iter().find(is_lacking).cloned();
            let fault = lacking.map(|name| LoadFault::FrameworkLacksLibrary { name });
            native.faults.extend(fault.or_else(|| {
                let others = map.files_since(&before).skip(1).map(|(path, _)| path);
                let mut missing = self.unresolved(interface, &imports, others)?;
                missing.retain(|import| !distribution.defines(&import.symbol));
                symbols::framework_fault(&missing)
            }));
        }
        native.faults.extend(file::driver_fault(
            self.context,
            &mut self.providers,
            &links,
            &imports,
        ));
        native.faults.extend(file::system_fault(&map, &mut self.providers, &binary));
        let uses_capsules = imports.iter().any(|import| import.symbol == "PyCapsule_GetPointer");
        if self.has_numpy_2 && uses_capsules && file::is_built_for_numpy_1(&binary) {
            native.faults.push(LoadFault::BuiltForNumpy1 { has_rival: false });
        }
        native
    }

    /// PyTorch counts as loaded for every package: most programs that have it import it first.
    fn with_frameworks(&self, linked: Option<FrameworkId>) -> LinkMap<'a> {
        let mut map = self.context.link_map(&[], &self.context.conda_folders());
        let is_loaded = |id| id == FrameworkId::Torch || Some(id) == linked;
        for (_, path) in self.own_libraries.iter().filter(|(id, _)| is_loaded(*id)) {
            map.add_loaded(&files::name(path), path);
        }
        let frameworks = self.frameworks.iter().filter(|framework| is_loaded(framework.id));
        for library in frameworks.flat_map(|framework| &framework.libraries) {
            if let Some(chosen) = &library.chosen {
                map.add_loaded(&library.name, &files::path(&chosen.path));
            }
        }
        // The framework has settled which C++ library the process uses.
        if let Some(found) = linked.and_then(|_| map.locate("libstdc++.so.6", Handle::default())) {
            map.add_loaded("libstdc++.so.6", &found.path);
        }
        map
    }

    /// `others` are libraries that may define a framework's symbols themselves.
    fn unresolved<'p>(
        &mut self,
        interface: &Interface,
        imports: &[Import],
        others: impl Iterator<Item = &'p Path>,
    ) -> Option<Vec<Import>> {
        let own = self.own_libraries.iter().filter(|(id, path)| {
            *id == interface.id && Interface::of_library(&files::name(path)).is_some()
        });
        let own: Vec<&Path> = own.map(|(_, path)| path.as_path()).collect();
        own.first()?;
        let wanted = imports.iter().filter(|import| interface.provides(import)).cloned().collect();
        let mut missing = self.providers.lacking(own, wanted)?;
        for other in others.filter(|path| !is_nvidias(&files::name(path))) {
            if missing.is_empty() || cfg!(windows) {
                break;
            }
            let rest = Binary::open(other).ok().and_then(|other| other.lacking(missing.clone()));
            missing = rest.unwrap_or(missing);
        }
        Some(missing)
    }
}

/// Opens the libraries that `packages.toml` lists under `opens`, and returns their file names.
fn open_by_name(
    map: &mut LinkMap,
    from: Handle,
    binary: &Binary,
    needs: &RuntimeNeeds,
) -> Vec<String> {
    let names = file::opened_by_name(binary, needs);
    for name in &names {
        map.open_name(name, from, Need::Required);
    }
    if needs.opens.iter().any(|name| name == Library::Cudnn.name()) {
        cudnn_parts::open_for_own_copy(map);
    }
    names
}

/// Whether the package is likely to load a wheel's copy itself, before the file that needs it.
fn may_preload(metadata: &Metadata, file: &NativeFile, library: &LibraryUse) -> bool {
    if library.fault.is_some() {
        return false;
    }
    // Only the libraries that we know are looked for in the wheels.
    let may_be_in_wheel = match library.kind() {
        Some(_) => library.others.iter().any(|copy| copy.origin == Origin::Wheel),
        None => is_nvidias(&library.name),
    };
    let is_its_wheel = |name: &str| library.kind().is_none_or(|kind| kind.is_in_wheel(name));
    may_be_in_wheel
        && metadata.mentioned().any(|name| match file.framework {
            Some(_) => name.starts_with("nvidia-") && is_its_wheel(&name),
            None => name.starts_with("nvidia-") || name.starts_with("cuda-"),
        })
}
