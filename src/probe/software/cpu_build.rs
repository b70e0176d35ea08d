//! The signs that software with no GPU code is the CPU-only build of something that has a GPU build.

use std::path::{Path, PathBuf};

use super::distribution::Distribution;
use super::installed::{Installed, Place};
use super::strings;
use crate::matrix::Matrix;
use crate::matrix::libraries::stem;
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::snapshot::CpuSign;

/// Those that need no file to be opened.
pub fn by_names(matrix: &Matrix, own: &Distribution) -> Option<CpuSign> {
    if own.libraries.is_empty() && own.programs.is_empty() {
        return None;
    }
    if own.conda.as_ref().is_some_and(|record| record.is_cpu_build()) {
        return Some(CpuSign::CondaBuild);
    }
    if own.package.name.ends_with("-cpu") {
        return Some(CpuSign::Name);
    }
    by_back_ends(matrix, &own.libraries)
}

/// `libggml-cpu` with no back end for any maker's GPU.
pub fn by_back_ends(matrix: &Matrix, libraries: &[PathBuf]) -> Option<CpuSign> {
    let names = Vec::from_iter(libraries.iter().map(|path| files::name(path)));
    let has = |start: &String| names.iter().find(|name| stem(name).starts_with(start));
    matrix.packages().plugins.values().find_map(|plugins| {
        let file = has(&plugins.cpu)?.clone();
        let mut for_gpus = plugins.other_gpus.iter().chain([&plugins.cuda]);
        for_gpus.all(|name| has(name).is_none()).then_some(CpuSign::BackEnd { file })
    })
}

/// For extensions of a framework, none of which has GPU code.
pub fn by_extensions(own: &Distribution, extensions: &[&str]) -> Option<CpuSign> {
    extensions.first()?;
    if let Some(file) = extensions.iter().find(|name| name.contains("_cpu.")) {
        return Some(CpuSign::BackEnd { file: (*file).to_owned() });
    }
    own.has_many_cuda_sources().then_some(CpuSign::UncompiledSources)
}

pub fn by_words<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Option<CpuSign> {
    let read = |path| strings::says_it_lacks_cuda(&Binary::open(path).ok()?, path);
    paths.into_iter().find_map(read).map(|words| CpuSign::Words { words })
}

/// As `openmm` is without `openmm[cuda12]`. The extra must bring a part of the package itself: one
/// that only brings CuPy may serve a minor feature.
pub fn by_extras(installed: &Installed, place: Place) -> Option<CpuSign> {
    let own = &installed.all[place];
    let mut extras = own.metadata().gpu_extras(&installed.machine);
    let name = own.package.name.as_str();
    extras.retain(|(_, list)| list.iter().any(|one| one.name.contains(name) && one.name != name));
    if own.conda.is_some() || extras.is_empty() {
        return None;
    }
    let is_installed = |name: &str| installed.find(name).is_some();
    let is_chosen = extras.iter().any(|(_, list)| list.iter().all(|one| is_installed(&one.name)));
    (!is_chosen)
        .then(|| CpuSign::Extras { names: extras.into_iter().map(|(own, _)| own).collect() })
}
