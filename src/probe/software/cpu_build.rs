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
use crate::util::units::Variant;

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
    if extensions.is_empty() {
        return None;
    }
    if let Some(file) = extensions.iter().find(|name| name.contains("_cpu.")) {
        return Some(CpuSign::BackEnd { file: (*file).to_owned() });
    }
    own.has_many_cuda_sources().then_some(CpuSign::UncompiledSources)
}

/// A build for Vulkan or another maker's GPUs keeps the words that it would print without any.
pub fn by_words(paths: &[&Path]) -> Option<CpuSign> {
    const OTHER_GPUS: [&str; 4] = ["OpenCL", "amdhip64", "sycl", "vulkan"];
    let all =
        Vec::from_iter(paths.iter().filter_map(|path| Some((Binary::open(path).ok()?, *path))));
    let words = all.iter().find_map(|(binary, path)| strings::says_it_lacks_cuda(binary, path))?;
    let mut linked = all.iter().flat_map(|(binary, path)| binary.links(path).needed);
    let has_other_gpu = linked.any(|name| OTHER_GPUS.contains(&stem(&name)));
    (!has_other_gpu || words.to_lowercase().contains("cuda")).then_some(CpuSign::Words { words })
}

/// Its description names a package such as `qiskit-aer-gpu`.
pub fn by_sibling(own: &Distribution) -> Option<CpuSign> {
    let (text, name) = (own.description(), &own.package.name);
    if own.libraries.is_empty() || own.has_cuda_in_name() {
        return None;
    }
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let sibling = words.find(|word| {
        let ending = word.strip_prefix(name.as_str()).and_then(|rest| rest.strip_prefix('-'));
        ending.is_some_and(|own| own == "gpu" || Variant::new(own).cuda().is_some())
    })?;
    // One that it requires is a part of it, and no other build.
    let is_part = own.metadata().mentioned().any(|other| other == sibling);
    (!is_part).then(|| CpuSign::Sibling { name: sibling.to_owned() })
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
