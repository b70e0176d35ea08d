//! A Python process that has imported its frameworks, and now loads a package's file.
//!
//! For example, torchvision's `_C.so` links `libc10.so` and `libcudart.so.12`, and neither is on its
//! search path. It loads all the same, because `import torch` has loaded both. So the link map
//! starts with PyTorch's libraries, and only what is still missing after that is a fault.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::distribution::Distribution;
use super::file;
use super::installed::{Installed, Place};
use super::run_time::{self, InProcess};
use super::survey::Survey;
use super::symbols::{self, Interface, Providers};
use crate::matrix::libraries::{self, Library, is_nvidias, is_of_toolkit};
use crate::matrix::packages::RuntimeNeeds;
use crate::probe::binary::{Binary, Import, Links};
use crate::probe::files;
use crate::probe::frameworks::libraries::Requester;
use crate::probe::frameworks::{ProbeContext, cudnn_parts};
use crate::probe::link_map::{Handle, LinkMap, Spares};
use crate::snapshot::{
    Framework, FrameworkId, LibraryUse, LoadFault, NativeFile, Need, Origin, Software,
};
use crate::util::units::Version;

pub struct PythonProcess<'a> {
    context: &'a ProbeContext,
    pub frameworks: &'a [Framework],
    installed: &'a Installed,
    /// The libraries in each framework's own folder.
    own_libraries: Vec<(FrameworkId, PathBuf)>,
    /// The libraries of all packages, apart from the toolkit's.
    spares: Rc<Spares>,
    /// Who installed the library of each name.
    owners: HashMap<String, Place>,
    providers: Providers,
    has_numpy_2: bool,
}

/// The package whose file is loaded.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub distribution: &'a Distribution,
    pub needs: &'a RuntimeNeeds,
    /// All that it requires.
    pub closure: &'a [Place],
    /// The names in its own requirements, extras included.
    pub mentioned: &'a [String],
    pub is_chosen: bool,
    /// Whether the strings of all its GPU files are searched, and not only those of the main ones.
    pub reads_plugins: bool,
}

pub struct Loaded {
    pub file: NativeFile,
    /// The file, and the libraries that came with it.
    pub loaded: Vec<PathBuf>,
}

impl<'a> PythonProcess<'a> {
    pub fn new(
        context: &'a ProbeContext,
        frameworks: &'a [Framework],
        installed: &'a Installed,
    ) -> Self {
        let (mut spares, mut owners) = (Spares::new(), HashMap::new());
        for (place, distribution) in installed.all.iter().enumerate() {
            for path in &distribution.libraries {
                let name = files::name(path);
                owners.insert(name.clone(), place);
                if !is_of_toolkit(&name) && Interface::of_library(&name).is_none() {
                    spares.insert(name, path.clone());
                }
            }
        }
        let numpy = installed.find("numpy").map(|place| &installed.all[place].package.version);
        let numpy = numpy.and_then(|version| Version::leading(version));
        Self {
            context,
            frameworks,
            installed,
            own_libraries: frameworks
                .iter()
                .flat_map(|one| symbols::own_libraries(one, &context.conda_folders()))
                .collect(),
            spares: Rc::new(spares),
            owners,
            providers: Providers::default(),
            has_numpy_2: numpy.is_some_and(|version| version.major() >= 2),
        }
    }

    fn owner_of(&self, path: &Path) -> Option<Place> {
        let name = files::name(path);
        let is_that_copy = self.spares.get(&name).is_some_and(|own| files::is_same(own, path));
        self.owners.get(&name).copied().filter(|_| is_that_copy)
    }

    /// Whether it has kernels, and no package answers for it: one built from source, say.
    pub fn is_ownerless_gpu_file(&self, path: &Path) -> bool {
        let name = files::name(path);
        !self.owners.contains_key(&name)
            && !is_of_toolkit(&name)
            && Interface::of_library(&name).is_none()
            && Binary::open(path).is_ok_and(|binary| binary.has_kernels())
    }

    pub fn owners_of_gpu_files(&self, paths: &[PathBuf]) -> Vec<Place> {
        let uses_gpu = |path: &Path| {
            Binary::open(path).is_ok_and(|own| file::uses_gpu_or_framework(&own, &own.links(path)))
        };
        paths.iter().filter_map(|path| self.owner_of(path).filter(|_| uses_gpu(path))).collect()
    }

    /// Whether a package's main extension finds all its libraries, in a process of its own.
    pub fn can_load(&self, distribution: &Distribution) -> bool {
        let survey = Survey::of(distribution, self.context.python.version.as_ref());
        let Some(extension) = survey.top_extensions().next() else { return true };
        let spares = [distribution.libraries_by_name(), &self.spares];
        let mut map = self.context.link_map(&[], &self.context.conda_folders()).exploring(&spares);
        map.open_file(&extension.path, Need::Required);
        let user = Requester { cuda: None, folder: None };
        let broken = file::broken_libraries(self.context, &map, user);
        broken.iter().all(|one| is_nvidias(&one.name) || Interface::of_library(&one.name).is_some())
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

    /// A main file is examined more closely than the others.
    pub fn load(&mut self, path: &Path, owner: &Owner, is_main: bool) -> Loaded {
        let Owner { distribution, needs, mentioned, .. } = *owner;
        let binary = match Binary::open(path) {
            Ok(binary) => binary,
            Err(failure) => {
                return Loaded { file: file::unreadable(path, failure), loaded: vec![] };
            }
        };
        let (links, imports) = (binary.links(path), binary.imports());
        let mut native = file::describe(self.context, path, &binary, &links);
        let bundled = distribution.libraries_by_name();
        let mut linked = links.needed.iter().filter(|name| !bundled.contains_key(*name));
        let interface = linked.find_map(|name| Interface::of_library(name));
        native.framework = interface.map(|interface| interface.id);
        native.driver_use = run_time::driver_use(&binary, &links, &imports);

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
        let framework = native.framework;
        let may_preload = |library: &LibraryUse| self.may_preload(owner, framework, library);
        broken.retain(|library| !may_preload(library));
        native.libraries = broken;

        let process = InProcess {
            context: self.context,
            map: &map,
            handle,
            may_preload: &may_preload,
            mentioned,
        };
        if is_main {
            process.add_linked(&mut native, &links);
        }
        let reads_strings = match is_main {
            true => owner.is_chosen || native.has_gpu_code(),
            false => owner.reads_plugins && native.has_gpu_code(),
        };
        if reads_strings && needs.opens.is_empty() {
            process.add_strings(&mut native, &binary, &imports);
        }
        let loaded = Vec::from_iter(map.files_since(&before).map(|(path, _)| path.to_owned()));
        if is_main {
            native.faults.extend(self.lacking_in_other_package(owner, &links, &imports, &loaded));
        }
        if let Some(interface) = interface {
            let is_lacking = |name: &&String| {
                Interface::of_library(name).is_some() && map.find_loaded(name).is_none()
            };
            let lacking = links.needed.iter().find(is_lacking).cloned();
            let fault = lacking.map(|name| LoadFault::FrameworkLacksLibrary { name });
            native.faults.extend(fault.or_else(|| {
                let others = loaded.iter().skip(1).map(PathBuf::as_path);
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
        Loaded { file: native, loaded }
    }

    /// Only the symbols in the namespace of a library's own name are judged: `rmm::` for librmm.
    fn lacking_in_other_package(
        &mut self,
        owner: &Owner,
        links: &Links,
        imports: &[Import],
        loaded: &[PathBuf],
    ) -> Option<LoadFault> {
        let bundled = owner.distribution.libraries_by_name();
        let linked = loaded.iter().filter(|path| {
            let name = files::name(path);
            links.needed.contains(&name) && !bundled.contains_key(&name)
        });
        for library in linked {
            let name = files::name(library);
            let is_its = |import: &&Import| symbols::is_in_namespace_of(&import.symbol, &name);
            let wanted = Vec::from_iter(imports.iter().filter(is_its).cloned());
            let Some(place) = wanted.first().and_then(|_| self.owner_of(library)) else { continue };
            let all = [library].into_iter().chain(&loaded[1..]).map(PathBuf::as_path);
            let all = all.filter(|path| !is_of_toolkit(&files::name(path)));
            let missing = self.providers.lacking(all, wanted).unwrap_or_default();
            if let Some(import) = missing.into_iter().next() {
                let package = self.installed.all[place].package.name.clone();
                return Some(LoadFault::PackageLacksSymbols { package, first: import.symbol });
            }
        }
        None
    }

    /// Whether the package is likely to load a wheel's copy itself, before the file that needs it.
    fn may_preload(
        &self,
        owner: &Owner,
        linked: Option<FrameworkId>,
        library: &LibraryUse,
    ) -> bool {
        // Only the libraries that we know are looked for in the wheels' folders.
        let is_in_wheel = match library.kind() {
            Some(_) => library.others.iter().any(|copy| copy.origin == Origin::Wheel),
            None => is_nvidias(&library.name) && self.owners.contains_key(&library.name),
        };
        if library.fault.is_some() || !owner.needs.opens.is_empty() || !is_in_wheel {
            return false;
        }
        let mut mentioned = owner.mentioned.iter();
        if linked.is_some() {
            let is_its_wheel =
                |name: &str| library.kind().is_none_or(|kind| kind.is_in_wheel(name));
            return mentioned.any(|name| name.starts_with("nvidia-") && is_its_wheel(name));
        }
        let is_nvidias = |name: &str| name.starts_with("nvidia-") || name.starts_with("cuda-");
        let mut required = owner.closure.iter().map(|one| &self.installed.all[*one].package.name);
        mentioned.any(|name| is_nvidias(name)) || required.any(|name| is_nvidias(name))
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
        if own.is_empty() {
            return None;
        }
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
