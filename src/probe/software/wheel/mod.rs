//! Reads a wheel as if it were installed, and gives what a row of the table would say of it.

mod archive;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::distribution::is_library_of;
use super::metadata::Metadata;
use super::symbols::{self, Interface, Providers};
use super::{file, variants};
use crate::install::planned::torch_in_tag;
use crate::install::{LocalWheel, TORCH};
use crate::matrix::Matrix;
use crate::matrix::libraries::{Library, is_nvidias, is_of_driver};
use crate::matrix::packages::RuntimeNeeds;
use crate::matrix::releases::Row;
use crate::probe::binary::{Binary, Import};
use crate::probe::files;
use crate::requirements::{Spec, leading_name};
use crate::snapshot::{Failure, FrameworkId, Host, LoadFault, NativeFile, Os, Snapshot};
use crate::util::input::BadInput;
use crate::util::units::Variant;
use crate::util::units::{SpacedList, Version};
use archive::Archive;

/// Those that the tables have.
const PROCESSORS: [&str; 2] = ["x86_64", "aarch64"];

/// One library of the wheel.
struct Member {
    file: NativeFile,
    /// What it links or opens, and the wheel does not contain.
    needs: Vec<String>,
    of_torch: Vec<Import>,
    of_driver: Vec<String>,
}

/// All that was read of a wheel for one platform.
struct Contents {
    name: String,
    version: pep440_rs::Version,
    metadata: Metadata,
    needs: RuntimeNeeds,
    archive: Archive,
    /// The paths of all its libraries: NVIDIA's and those for other platforms too.
    libraries: Vec<String>,
    /// The paths of its own libraries for this platform.
    own: Vec<String>,
    members: Vec<Member>,
    unreadable: Vec<Failure>,
}

/// What `tools/release-rows` takes from a wheel's binaries.
#[derive(Serialize)]
pub struct WheelFacts {
    row: Row,
    /// For any platform.
    has_libraries: bool,
    /// The names of its libraries for this platform, without their endings.
    modules: BTreeSet<String>,
    /// The symbols that it needs from PyTorch.
    torch_imports: BTreeSet<String>,
    /// The symbols that it offers to extensions, if it is PyTorch.
    torch_exports: BTreeSet<String>,
}

/// Reads the binaries for `host`. `installed` is given if that machine's PyTorch can be read from here.
pub fn read(
    path: &Path,
    matrix: &Matrix,
    host: &Host,
    installed: Option<&Snapshot>,
) -> Result<LocalWheel, BadInput> {
    // A wheel for another processor is refused for its tag, and must not also look like a CPU build.
    let file_name = files::name(path);
    let tagged = PROCESSORS.into_iter().find(|arch| file_name.ends_with(&format!("_{arch}.whl")));
    let mut wheel = Contents::read(path, matrix, host.os, tagged.unwrap_or(&host.arch))?;
    // The installed PyTorch's symbols say nothing of those on another system.
    let is_same_system = (host.os == Os::Windows) == cfg!(windows);
    let against_installed = installed
        .filter(|_| is_same_system)
        .and_then(|machine| against_torch(&mut wheel.archive, &wheel.own, &wheel.members, machine));
    Ok(LocalWheel {
        row: wheel.row(matrix),
        name: wheel.name,
        version: wheel.version.without_local(),
        unreadable: wheel.unreadable,
        against_installed,
    })
}

/// Refuses a wheel with a damaged library, because the table must not get half of its facts.
pub fn facts(path: &Path, matrix: &Matrix, os: Os, arch: &str) -> Result<WheelFacts, BadInput> {
    let mut wheel = Contents::read(path, matrix, os, arch)?;
    if let Some(failure) = wheel.unreadable.first() {
        return Err(BadInput::in_file(path, format!("{}: {}", failure.stage, failure.detail)));
    }
    let is_torch = wheel.name == TORCH;
    let providers = wheel
        .own
        .iter()
        .filter(|path| !is_torch || Interface::of_library(&files::name(Path::new(path))).is_some());
    let defined =
        symbols::defined_by(providers.filter_map(|path| wheel.archive.binary(path).ok()?));
    let imports = wheel.members.iter().flat_map(|member| &member.of_torch);
    let imports = imports.map(|import| import.symbol.clone());
    Ok(WheelFacts {
        row: wheel.row(matrix),
        has_libraries: !wheel.libraries.is_empty(),
        modules: wheel.own.iter().map(|path| module_name(path)).collect(),
        torch_imports: imports.filter(|symbol| !is_torch && !defined.contains(symbol)).collect(),
        torch_exports: defined.into_iter().filter(|_| is_torch).collect(),
    })
}

impl Contents {
    fn read(path: &Path, matrix: &Matrix, os: Os, arch: &str) -> Result<Self, BadInput> {
        let bad = |problem: String| BadInput::in_file(path, problem);
        let mut archive = Archive::open(path).map_err(bad)?;
        let metadata = archive.metadata().map_err(bad)?;
        let libraries = archive.libraries().map_err(bad)?;
        let file_name = files::name(path).replace("%2B", "+");
        let mut words = file_name.split('-');
        let name = leading_name(words.next().unwrap_or_default());
        let version = words.next().unwrap_or_default().parse();
        let version = version.map_err(|_| bad("its name has no version".into()))?;
        let needs = matrix.packages().package.get(&name).cloned().unwrap_or_default();
        let (own, members, unreadable) = Default::default();
        let mut wheel =
            Self { name, version, metadata, needs, archive, libraries, own, members, unreadable };
        wheel.read_members(matrix, os, arch);
        Ok(wheel)
    }

    /// A wheel that is tagged for any platform may have the binaries of one, or of several.
    fn read_members(&mut self, matrix: &Matrix, os: Os, arch: &str) {
        let name_of = |path: &String| files::name(Path::new(path));
        let bundled: BTreeSet<String> = self.libraries.iter().map(name_of).collect();
        let is_for_platform = |binary: &Binary| {
            (binary.os() == Os::Windows) == (os == Os::Windows)
                && binary.arch() == PROCESSORS.into_iter().find(|known| *known == arch)
        };
        for path in &self.libraries {
            if !is_library_of(os, path) || is_nvidias(&name_of(path)) {
                continue;
            }
            match self.archive.binary(path) {
                Ok(Some(binary)) if is_for_platform(&binary) => {
                    self.own.push(path.clone());
                    self.members.extend(member(binary, path, &bundled, &self.needs, matrix));
                }
                Ok(_) => {}
                Err(failure) => self.unreadable.push(failure),
            }
        }
        for fault in self.members.iter().flat_map(|member| &member.file.faults) {
            if let LoadFault::Unreadable { failure } = fault {
                self.unreadable.push(failure.clone());
            }
        }
    }

    fn row(&self, matrix: &Matrix) -> Row {
        let mut row = row(&self.members, &self.metadata, &self.needs, matrix);
        let has_gpu_code =
            row.cuda.is_some() || !row.targets.0.is_empty() || !row.cuda_files.is_empty();
        let variant = Variant::of_version(&self.version.to_string()).unwrap_or_default();
        row.cpu = !has_gpu_code
            && self.unreadable.is_empty()
            && (self.needs.has_kernels || variant.is_cpu());
        if self.members.iter().any(|member| member.file.framework.is_some()) {
            let built_for = torch_in_tag(&variant).or_else(|| pinned_torch(&self.metadata));
            row.torch = Some(built_for.unwrap_or_default());
        }
        row
    }
}

/// `_C` for `vllm/_C.abi3.so`.
fn module_name(path: &str) -> String {
    files::name(Path::new(path)).split('.').next().unwrap_or_default().to_owned()
}

fn member(
    binary: Binary,
    name: &str,
    bundled: &BTreeSet<String>,
    at_run_time: &RuntimeNeeds,
    matrix: &Matrix,
) -> Option<Member> {
    let path = Path::new(name);
    let links = binary.links(path);
    let opened = file::opened_by_name(&binary, at_run_time);
    if opened.is_empty() && !file::uses_gpu_or_framework(&binary, &links) {
        return None;
    }
    let mut needs: Vec<String> =
        links.needed.iter().filter(|name| !bundled.contains(*name)).cloned().collect();
    // A cuDNN of its own is only a front for the parts of a whole one.
    let fronts = links.needed.iter().filter(|name| {
        bundled.contains(*name) && at_run_time.opens.iter().any(|own| own == Library::Cudnn.name())
    });
    needs.extend(fronts.filter(|name| Library::of_file(name) == Some(Library::Cudnn)).filter_map(
        |name| {
            Some(
                Library::Cudnn
                    .file_name(binary.os(), &crate::matrix::libraries::version_in_name(name)?),
            )
        },
    ));
    let torch = needs
        .iter()
        .find_map(|name| Interface::of_library(name))
        .filter(|one| one.id == FrameworkId::Torch);
    let imports = binary.imports();
    let of_torch =
        imports.iter().filter(|import| torch.is_some_and(|torch| torch.provides(import)));
    let of_driver = imports.iter().filter(|import| symbols::is_driver_function(import));
    let kernels = binary.has_kernels().then(|| binary.into_kernels());
    let mut file = file::with_kernels(matrix, path, &links, kernels);
    file.framework = torch.map(|torch| torch.id);
    file.cuda = file.cuda.or_else(|| opened.iter().find_map(|name| file::cuda_major(name)));
    needs.extend(opened);
    Some(Member {
        file,
        needs,
        of_torch: of_torch.cloned().collect(),
        of_driver: of_driver.map(|import| import.symbol.clone()).collect(),
    })
}

/// Files of which only one is loaded stand together.
fn groups(members: &[Member]) -> Vec<Vec<&Member>> {
    variants::group(members, |member| member.file.path.clone())
}

fn row(members: &[Member], metadata: &Metadata, needs: &RuntimeNeeds, matrix: &Matrix) -> Row {
    let is_followed = |text: &&String| {
        let name = leading_name(text);
        name == TORCH || matrix.releases().package.contains_key(&name)
    };
    let mut row = Row {
        requires: metadata.requirements.iter().filter(is_followed).cloned().collect(),
        brings: metadata.required().filter(|name| name.starts_with("nvidia-")).collect(),
        ..Row::default()
    };
    if let Some(rule) = &needs.file_for_each_cuda {
        let paths: Vec<PathBuf> =
            members.iter().map(|member| PathBuf::from(&member.file.path)).collect();
        for (cuda, path) in variants::by_cuda(&paths, &rule.start) {
            let own = members.iter().filter(|member| Path::new(&member.file.path) == path);
            row.cuda_files.insert(
                cuda,
                SpacedList(own.flat_map(|member| member.file.targets.clone()).collect()),
            );
        }
        return row;
    }
    let files = || members.iter().map(|member| &member.file);
    let targets: BTreeSet<_> = files().flat_map(|file| file.targets.iter().copied()).collect();
    let is_part = |file: &&NativeFile| {
        file.targets.len() < targets.len() && file.targets.iter().any(|one| one.ptx)
    };
    row.parts = files()
        .filter(is_part)
        .map(|file| (file.name().to_owned(), SpacedList(file.targets.clone())))
        .collect();
    row.targets = SpacedList(targets.into_iter().collect());

    let (mut libraries, mut functions) = (BTreeSet::new(), BTreeSet::new());
    for group in groups(members) {
        let Some(first) = group.first() else { continue };
        let all_need = |name: &&String| group.iter().all(|member| member.needs.contains(name));
        let all_call = |name: &&String| group.iter().all(|member| member.of_driver.contains(name));
        libraries.extend(
            first
                .needs
                .iter()
                .filter(all_need)
                .filter(|name| is_nvidias(name) && !is_of_driver(name)),
        );
        functions.extend(first.of_driver.iter().filter(all_call));
    }
    // With files for several majors it chooses one, and needs neither in particular.
    let majors: BTreeSet<u32> =
        files().filter_map(|file| file.cuda.as_ref().map(Version::major)).collect();
    row.cuda = files().filter_map(|file| file.cuda.clone()).max().filter(|_| majors.len() == 1);
    row.libraries = SpacedList(libraries.into_iter().cloned().collect());
    row.driver_function =
        functions.into_iter().max_by_key(|name| matrix.driver().first_with(name)).cloned();
    row
}

fn pinned_torch(metadata: &Metadata) -> Option<pep440_rs::VersionSpecifiers> {
    let mut of_torch = metadata.requirements.iter().filter(|text| leading_name(text) == TORCH);
    let pinned = of_torch.find_map(|text| Spec::of_any_package(text).ok()?.pinned())?;
    format!("=={}.*", pinned.release()).parse().ok()
}

/// None if the installed PyTorch cannot be read.
fn against_torch(
    archive: &mut Archive,
    libraries: &[String],
    members: &[Member],
    machine: &Snapshot,
) -> Option<Option<LoadFault>> {
    let torch = machine.frameworks.iter().find(|framework| framework.id == FrameworkId::Torch)?;
    let conda = Vec::from_iter(
        machine.python.known().map(|python| files::conda_libraries(files::path(&python.prefix))),
    );
    let mut own: Vec<PathBuf> =
        symbols::own_libraries(torch, &conda).into_iter().map(|(_, path)| path).collect();
    own.retain(|path| Interface::of_library(&files::name(path)).is_some());
    own.first()?;
    let (mut providers, defined) = (Providers::default(), OnceCell::new());
    let mut fault_of = |member: &Member| {
        let is_lacking = |name: &&String| {
            Interface::of_library(name).is_some()
                && own.iter().all(|path| files::name(path) != **name)
        };
        if let Some(name) = member.needs.iter().find(is_lacking) {
            return Some(Some(LoadFault::FrameworkLacksLibrary { name: name.clone() }));
        }
        let mut missing =
            providers.lacking(own.iter().map(PathBuf::as_path), member.of_torch.clone())?;
        // Its other libraries may define some of them.
        missing.retain(|import| {
            let binaries = libraries.iter().filter_map(|name| archive.binary(name).ok().flatten());
            !defined.get_or_init(|| symbols::defined_by(binaries)).contains(&import.symbol)
        });
        Some(symbols::framework_fault(&missing))
    };
    for group in groups(members) {
        let faults: Vec<Option<LoadFault>> =
            group.into_iter().map(&mut fault_of).collect::<Option<_>>()?;
        if faults.iter().all(Option::is_some) {
            return faults.into_iter().next();
        }
    }
    Some(None)
}
