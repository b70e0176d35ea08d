//! Loads one package's compiled files, and keeps those that speak for the package.
//!
//! A package is its main extension and its largest GPU file, with all that they load. Any other
//! file that links no framework is a plugin. One that cannot load is left out, unless it is an
//! extension at the top of the package.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::file;
use super::python_process::{Loaded, Owner, PythonProcess};
use super::strings::GpuSigns;
use super::survey::{Outline, Survey};
use super::variants::{self, LoadState};
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::snapshot::{Framework, FrameworkId, LoadFault, NativeFile};
use crate::util::units::Version;

/// How many files are tried for the main extension, or searched for strings.
pub const LARGEST: usize = 4;

#[derive(Default)]
pub struct PackageFiles {
    pub files: Vec<NativeFile>,
    /// All that the main files load, whoever installed it.
    pub loaded: Vec<PathBuf>,
}

pub fn read(process: &mut PythonProcess, owner: &Owner, survey: &Survey) -> PackageFiles {
    let mut candidates = Vec::from_iter(survey.files.iter().filter(|one| one.uses_gpu));
    if candidates.is_empty() && owner.is_chosen {
        candidates.extend(survey.files.iter().take(LARGEST).find(|one| opens_driver(&one.path)));
    }
    let mut read = PackageFiles::default();
    read.files.extend(choose_by_cuda(process, owner, &mut candidates));
    let largest = candidates.first().copied();

    let mut others = Vec::new();
    let mut main = None;
    for group in variants::group(candidates, |one| files::text(&one.path)) {
        let is_main = largest.is_some_and(|largest| largest.path == group[0].path);
        let load = |one: &&Outline| process.load(&one.path, owner, is_main);
        let (variants, loaded): (Vec<_>, Vec<_>) =
            group.iter().map(load).map(|one| (one.file, one.loaded)).unzip();
        let Some(best) = variants::best(variants) else { continue };
        if is_main {
            read.loaded = loaded.concat();
            main = Some((best, group.len() == 1));
        } else {
            others.push((best, group[0]));
        }
    }
    let extension = main_extension(process, owner, survey);
    read.loaded.extend(extension.iter().flat_map(|extension| extension.loaded.clone()));

    read.loaded.sort();
    read.loaded.dedup();
    read.files.extend(ownerless_files(process, owner, survey, &read.loaded));
    set_plugins_apart(&mut others, survey, &read.loaded);
    if let Some(((main, _), largest)) = main.as_ref().zip(largest) {
        for (file, _) in others.iter_mut().filter(|(_, one)| is_minor(one, largest, main)) {
            file.targets.clear();
        }
    }
    let mut all = Vec::from_iter(others.into_iter().map(|(file, _)| (file, false)));
    all.extend(main.map(|(file, is_alone)| {
        let is_surely_loaded = is_alone && (file.framework.is_some() || file.has_gpu_code());
        (file, is_surely_loaded)
    }));
    let extension = extension.map(|extension| extension.file);
    all.extend(extension.filter(|file| !is_plain(file)).map(|file| (file, true)));
    read.files.extend(without_optional_parts(all));
    read.files.sort_by(|one, other| one.path.cmp(&other.path));
    read
}

/// The GPU files that it loads, and that no package has installed.
fn ownerless_files(
    process: &mut PythonProcess,
    owner: &Owner,
    survey: &Survey,
    loaded: &[PathBuf],
) -> Vec<NativeFile> {
    let is_listed = |path: &PathBuf| survey.files.iter().any(|one| one.path == *path);
    let mut all = Vec::new();
    for path in loaded.iter().filter(|path| !is_listed(path)) {
        if process.is_ownerless_gpu_file(path) {
            // What it lacks is said of the file that loads it.
            let file = process.load(path, owner, false).file;
            all.push(NativeFile { libraries: Vec::new(), ..file });
        }
    }
    all
}

/// Marks the plugins, and drops those that cannot load, unless they are at the top of the package.
fn set_plugins_apart(
    others: &mut Vec<(NativeFile, &Outline)>,
    survey: &Survey,
    loaded: &[PathBuf],
) {
    let is_loaded = |one: &Outline| loaded.iter().any(|path| files::is_same(path, &one.path));
    let is_top = |one: &Outline| survey.top_extensions().any(|top| top.path == one.path);
    for (file, one) in others.iter_mut() {
        file.is_plugin = one.framework.is_none() && !is_loaded(one);
    }
    others.retain(|(file, one)| {
        !file.is_plugin || is_top(one) || variants::state(file) == LoadState::Loads
    });
}

fn is_plain(file: &NativeFile) -> bool {
    variants::state(file) == LoadState::Loads
        && file.faults.is_empty()
        && !file.has_gpu_code()
        && file.apis.is_empty()
}

fn opens_driver(path: &Path) -> bool {
    let Ok(binary) = Binary::open(path) else { return false };
    file::calls_dlopen(&binary, &binary.imports()) && GpuSigns::of(&binary, path).opens_driver()
}

/// The largest of the top extensions that loads, or else the largest: some serve only one feature.
/// None if that is a GPU file, which is read anyway.
fn main_extension(process: &mut PythonProcess, owner: &Owner, survey: &Survey) -> Option<Loaded> {
    let mut candidates = Vec::from_iter(survey.top_extensions().take(LARGEST));
    if candidates.is_empty() && !survey.uses_gpu() {
        candidates.extend(survey.files.iter().take(LARGEST));
    }
    let mut largest = None;
    for one in candidates {
        if one.uses_gpu {
            return None;
        }
        let read = process.load(&one.path, &Owner { is_chosen: false, ..*owner }, true);
        if variants::state(&read.file) == LoadState::Loads {
            return Some(read);
        }
        largest.get_or_insert(read);
    }
    largest
}

/// A small helper library may be built for more GPUs than the package. That is no support for
/// them, unless the large file is only a back end for one family.
fn is_minor(one: &Outline, largest: &Outline, main: &NativeFile) -> bool {
    const ONE_IN: u64 = 20;
    let families = BTreeSet::from_iter(main.targets.iter().map(|target| target.capability.major));
    one.depth.is_none() && families.len() > 1 && one.kernel_bytes < largest.kernel_bytes / ONE_IN
}

/// A back end for FFmpeg or MPI is no fault on a machine without it. Each file comes with whether
/// the package surely loads it.
fn without_optional_parts(mut all: Vec<(NativeFile, bool)>) -> impl Iterator<Item = NativeFile> {
    if all.iter().any(|(file, _)| variants::state(file) == LoadState::Loads) {
        all.retain(|(file, is_main)| *is_main || !file.libraries.iter().any(variants::is_other));
    }
    all.into_iter().map(|(file, _)| file)
}

/// Keeps only the file that the package picks for PyTorch's CUDA, or says that there is none.
fn choose_by_cuda(
    process: &PythonProcess,
    owner: &Owner,
    candidates: &mut Vec<&Outline>,
) -> Option<NativeFile> {
    let rule = owner.needs.file_for_each_cuda.as_ref()?;
    let torch = process.frameworks.iter().find(|framework| framework.id == FrameworkId::Torch);
    let paths = Vec::from_iter(candidates.iter().map(|one| one.path.clone()));
    let all = variants::by_cuda(&paths, &rule.start);
    let first = all.values().next()?;
    let available: Vec<Version> = all.keys().cloned().collect();
    let forced = std::env::var(&rule.variable).ok();
    let of_torch = torch.and_then(Framework::cuda);
    let version = owner.distribution.version();
    let chosen = rule.choose(&version, &available, forced.as_deref(), of_torch)?;
    // A release may have a second file, with a longer name, for older GPUs.
    let kept = chosen.as_ref().ok().map(|cuda| files::name(&all[*cuda]));
    let kept = kept.as_deref().and_then(|name| name.split('.').next());
    candidates.retain(|one| {
        let name = files::name(&one.path);
        !name.starts_with(&rule.start) || kept.is_some_and(|kept| name.starts_with(kept))
    });
    let faults = vec![LoadFault::NoVariant { cuda: chosen.err()?, available }];
    let path = files::text(first.parent()?);
    Some(NativeFile { path, framework: Some(FrameworkId::Torch), faults, ..NativeFile::default() })
}
