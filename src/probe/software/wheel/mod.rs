//! Reads a wheel as if it were installed, and makes its row for `releases.toml`.
//!
//! For example, xformers 0.0.23 has `_C.so` and `_C_flashattention.so`. Its `targets` are those of
//! both. The second has fewer, and PTX, so it is also listed in `parts`. They link `libcudart.so.12`,
//! which the wheel does not contain, so that is in `libraries`.

mod archive;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::distribution::is_library_of;
use super::metadata::Metadata;
use super::symbols::{self, Interface, Providers};
use super::{file, variants};
use crate::install::planned::torch_in_tag;
use crate::install::{LocalWheel, TORCH};
use crate::matrix::Matrix;
use crate::matrix::libraries::{Library, is_in_wheel, is_nvidias, is_of_driver, version_in_name};
use crate::matrix::packages::RuntimeNeeds;
use crate::matrix::releases::Row;
use crate::probe::binary::{Binary, Import};
use crate::probe::files;
use crate::requirements::{Spec, leading_name};
use crate::snapshot::{Failure, FrameworkId, Host, LoadFault, NativeFile, Os, Snapshot};
use crate::util::input::BadInput;
use crate::util::units::{SpacedList, Target, Variant, Version};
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

impl Member {
    fn targets(&self) -> impl Iterator<Item = Target> {
        self.file.targets.iter().copied()
    }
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

/// What `tools/refresh` takes from a wheel's binaries.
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
    // A bundled cuDNN is only the main library, which needs the parts of a whole one.
    if at_run_time.opens.iter().any(|name| name == Library::Cudnn.name()) {
        let is_cudnn = |name: &&String| Library::of_file(name) == Some(Library::Cudnn);
        let own = links.needed.iter().filter(is_cudnn).filter(|name| bundled.contains(*name));
        let versions = own.filter_map(|name| version_in_name(name));
        needs.extend(versions.map(|version| Library::Cudnn.file_name(binary.os(), &version)));
    }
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

/// Each group holds the variants of one file, of which only one is loaded.
fn groups(members: &[Member]) -> Vec<Vec<&Member>> {
    variants::group(members, |member| member.file.path.clone())
}

fn row(members: &[Member], metadata: &Metadata, needs: &RuntimeNeeds, matrix: &Matrix) -> Row {
    let is_followed = |text: &&String| {
        let name = leading_name(text);
        name == TORCH || matrix.releases().package.contains_key(&name)
    };
    let targets: BTreeSet<Target> = members.iter().flat_map(Member::targets).collect();
    let mut row = Row {
        requires: metadata.requirements.iter().filter(is_followed).cloned().collect(),
        targets: SpacedList(targets.iter().copied().collect()),
        ..Row::default()
    };
    if let Some(rule) = &needs.file_for_each_cuda {
        row.cuda_files = targets_by_cuda(members, &rule.start);
        return row;
    }
    let libraries = nvidia_libraries(members);
    let provides_one = |wheel: &String| libraries.iter().any(|file| is_in_wheel(file, wheel));
    row.brings = metadata.required().filter(provides_one).collect();
    row.libraries = SpacedList(libraries.into_iter().collect());
    row.parts = parts(members, &targets);
    row.cuda = cuda(members);
    row.driver_function = driver_function(members, row.cuda.as_ref(), matrix);
    row
}

fn targets_by_cuda(members: &[Member], start: &str) -> BTreeMap<Version, SpacedList<Target>> {
    let paths = Vec::from_iter(members.iter().map(|member| PathBuf::from(&member.file.path)));
    let targets_of = |path: &Path| {
        let own = members.iter().filter(|member| Path::new(&member.file.path) == path);
        SpacedList(own.flat_map(Member::targets).collect())
    };
    let files = variants::by_cuda(&paths, start);
    files.into_iter().map(|(cuda, path)| (cuda, targets_of(&path))).collect()
}

/// The modules that have PTX and fewer targets than the wheel, so that the driver may have to
/// compile them. Copies and variants of a module count as one.
fn parts(members: &[Member], all: &BTreeSet<Target>) -> BTreeMap<String, SpacedList<Target>> {
    let mut modules: BTreeMap<String, BTreeSet<Target>> = BTreeMap::new();
    for member in members {
        modules.entry(module_name(&member.file.path)).or_default().extend(member.targets());
    }
    modules.retain(|_, own| own != all && own.iter().any(|target| target.ptx));
    modules.into_iter().map(|(name, own)| (name, SpacedList(own.into_iter().collect()))).collect()
}

/// None if it has files for several majors: it then chooses one, and needs none in particular.
fn cuda(members: &[Member]) -> Option<Version> {
    let mut all = members.iter().filter_map(|member| member.file.cuda.as_ref());
    // 13 and 13.0 are equal as versions, and the second says more.
    let newest = all.clone().max_by_key(|cuda| cuda.numbers())?;
    all.all(|own| own.major() == newest.major()).then(|| newest.clone())
}

/// Those that it needs, whichever of its variants is loaded.
fn nvidia_libraries(members: &[Member]) -> BTreeSet<String> {
    let needed = groups(members).into_iter().flat_map(|group| common(&group, |one| &one.needs));
    needed.filter(|name| is_nvidias(name) && !is_of_driver(name)).collect()
}

/// The newest function that its main file takes from the driver, unless every driver for its CUDA
/// has that. Packages move optional calls to a small file that they load on demand.
fn driver_function(members: &[Member], cuda: Option<&Version>, matrix: &Matrix) -> Option<String> {
    let weight = |member: &&Member| (member.of_torch.len(), member.file.targets.len());
    let main = groups(members).into_iter().max_by_key(|group| group.iter().map(weight).max())?;
    let dated = common(&main, |member| &member.of_driver).into_iter();
    let dated = dated.filter_map(|name| Some((matrix.driver().first_with(&name)?, name)));
    let (first, name) = dated.min_by_key(|(first, name)| (Reverse(*first), name.clone()))?;
    cuda.is_none_or(|cuda| *first > Version::new(&[cuda.major(), 0])).then_some(name)
}

/// The names that every variant has.
fn common(group: &[&Member], names: impl Fn(&Member) -> &Vec<String>) -> Vec<String> {
    let mut common = group.first().map(|first| names(first).clone()).unwrap_or_default();
    common.retain(|name| group.iter().all(|member| names(member).contains(name)));
    common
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
    if own.is_empty() {
        return None;
    }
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
