//! Reads a wheel as if it were installed, and gives what a row of the table would say of it.

mod archive;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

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
use crate::snapshot::{FrameworkId, LoadFault, NativeFile, Snapshot};
use crate::util::input::BadInput;
use crate::util::units::Variant;
use crate::util::units::{SpacedList, Version};
use archive::Archive;

/// One library of the wheel.
struct Member {
    file: NativeFile,
    /// What it links or opens, and the wheel does not contain.
    needs: Vec<String>,
    of_torch: Vec<Import>,
    of_driver: Vec<String>,
}

/// `machine` is given if its PyTorch can be read from here.
pub fn read(
    path: &Path,
    matrix: &Matrix,
    machine: Option<&Snapshot>,
) -> Result<LocalWheel, BadInput> {
    let bad = |problem: String| BadInput::in_file(path, problem);
    let mut archive = Archive::open(path).map_err(bad)?;
    let (metadata, libraries) =
        (archive.metadata().map_err(bad)?, archive.libraries().map_err(bad)?);
    let file_name = files::name(path).replace("%2B", "+");
    let mut words = file_name.split('-');
    let name = leading_name(words.next().unwrap_or_default());
    let version: pep440_rs::Version = words
        .next()
        .unwrap_or_default()
        .parse()
        .map_err(|_| bad("its name has no version".into()))?;
    let needs = matrix.packages().package.get(&name).cloned().unwrap_or_default();

    let bundled: BTreeSet<String> =
        libraries.iter().map(|own| files::name(Path::new(own))).collect();
    let (mut members, mut unreadable) = (Vec::new(), Vec::new());
    for library in libraries.iter().filter(|own| !is_nvidias(&files::name(Path::new(own)))) {
        match archive.binary(library) {
            Ok(binary) => members.extend(
                binary.and_then(|binary| member(binary, library, &bundled, &needs, matrix)),
            ),
            Err(failure) => unreadable.push(failure),
        }
    }
    unreadable.extend(members.iter().flat_map(|member| &member.file.faults).filter_map(|fault| {
        match fault {
            LoadFault::Unreadable { failure } => Some(failure.clone()),
            _ => None,
        }
    }));

    let mut row = row(&members, &metadata, &needs, matrix);
    let has_gpu_code =
        row.cuda.is_some() || !row.targets.0.is_empty() || !row.cuda_files.is_empty();
    let variant = Variant::of_version(&version.to_string()).unwrap_or_default();
    row.cpu = !has_gpu_code && unreadable.is_empty() && (needs.has_kernels || variant.is_cpu());
    if members.iter().any(|member| member.file.framework.is_some()) {
        row.torch =
            Some(torch_in_tag(&variant).or_else(|| pinned_torch(&metadata)).unwrap_or_default());
    }
    let against_installed =
        machine.and_then(|machine| against_torch(&mut archive, &libraries, &members, machine));
    Ok(LocalWheel { name, version: version.without_local(), row, unreadable, against_installed })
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
            Some(Library::Cudnn.file_name(
                crate::snapshot::Os::NATIVE,
                &crate::matrix::libraries::version_in_name(name)?,
            ))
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
