//! `packages.toml` and `driver.toml`: what no file of a package shows.

use std::collections::BTreeMap;

use pep440_rs::VersionSpecifiers;
use serde::{Deserialize, Serialize};

use super::libraries::version_without_dots;
use crate::util::units::Version;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageTable {
    pub date: String,
    pub sources: Vec<String>,
    /// The packages that PyTorch's index has for each of its CUDA versions.
    pub on_pytorch_index: Vec<String>,
    pub package: BTreeMap<String, RuntimeNeeds>,
    /// Keyed by the library that opens the plugins.
    pub plugins: BTreeMap<String, Plugins>,
}

/// What one package does while it runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuntimeNeeds {
    /// NVIDIA's libraries that it opens by name. Its files say which version.
    pub opens: Vec<String>,
    pub file_for_each_cuda: Option<FileForEachCuda>,
    /// Its GPU build always has kernels.
    pub has_kernels: bool,
    /// The `CMAKE_ARGS` with which pip builds it for the GPU.
    pub cmake_args: Option<String>,
    /// It refuses a PyTorch with another CUDA major than its own.
    pub checks_cuda_major: bool,
    /// Below this release of PyTorch, it must have the same version number as PyTorch.
    pub numbered_as_torch_below: Option<Version>,
    /// From each of these releases on, it refuses an older PyTorch, which pip does not see.
    pub oldest_torch: BTreeMap<Version, Version>,
    /// On PyTorch's index it is built for the same GPUs as PyTorch.
    pub gpus_of_torch: bool,
    /// PyPI's build without CUDA serves most programs.
    pub cpu_build_is_common: bool,
    /// The packages or frameworks that do its work on the GPU. They count as named when it is.
    pub runs_on: Vec<String>,
    /// It works without its compiled files.
    pub optional_files: bool,
    pub nvcc: Option<NvccNeed>,
    /// It needs NVVM: a toolkit's, or that in one of these wheels.
    pub nvvm_wheels: Vec<String>,
    /// For ranges of its releases: requirements that it needs, and does not declare.
    pub undeclared: BTreeMap<VersionSpecifiers, Vec<String>>,
}

/// The package has one library for each CUDA release, and loads the one for PyTorch's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileForEachCuda {
    /// What stands before the release in the file's name.
    pub start: String,
    /// The variable that names another release.
    pub variable: String,
    /// The package's first version that falls back to another release of the same CUDA major.
    pub falls_back_from: Version,
}

impl FileForEachCuda {
    /// The CUDA release of the file that this `version` of the package loads. `forced` is the
    /// variable's value. `Err` holds the wanted release if no file fits, and None means that neither
    /// the variable nor PyTorch names a release.
    ///
    /// For example, with files for 12.4 and 12.8 and a PyTorch for 12.6, bitsandbytes 0.50 takes
    /// 12.4. Version 0.49 needs the exact release, so it gives `Err(12.6)`.
    pub fn choose<'a>(
        &self,
        version: &str,
        available: &'a [Version],
        forced: Option<&str>,
        of_torch: Option<&Version>,
    ) -> Option<Result<&'a Version, Version>> {
        let forced = forced.and_then(version_without_dots);
        let falls_back = forced.is_none()
            && Version::leading(version).is_none_or(|own| own >= self.falls_back_from);
        let cuda = forced.as_ref().or(of_torch)?.release();
        let fits = |own: &&Version| **own == cuda || (falls_back && own.major() == cuda.major());
        let fitting = || available.iter().filter(fits);
        Some(fitting().filter(|own| **own <= cuda).max().or(fitting().min()).ok_or(cuda.clone()))
    }
}

/// It compiles kernels while it runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NvccNeed {
    /// A package of compiled kernels. With that installed, it needs no nvcc.
    pub unless: Option<String>,
    /// It builds through PyTorch, which refuses an nvcc of another CUDA major.
    pub like_torch: bool,
    /// The oldest nvcc that it accepts for a compute capability, or for `*`.
    pub oldest: BTreeMap<String, Version>,
    /// The same, for a range of its releases.
    pub oldest_in: BTreeMap<VersionSpecifiers, BTreeMap<String, Version>>,
}

/// The back ends of a library, without `lib` and any ending.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugins {
    pub cuda: String,
    pub cpu: String,
    pub other_gpus: Vec<String>,
    /// The programs that a bare check looks for on PATH. Of each list, the first found is enough.
    #[serde(default)]
    pub programs: Vec<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriverTable {
    pub date: String,
    pub sources: Vec<String>,
    /// The driver's functions, separated by spaces, under the first CUDA release known to have them.
    pub functions: BTreeMap<Version, String>,
}

impl DriverTable {
    pub fn first_with(&self, function: &str) -> Option<&Version> {
        // These endings only choose the default stream.
        let function = function.trim_end_matches("_ptsz").trim_end_matches("_ptds");
        let has_it = |names: &str| names.split_whitespace().any(|name| name == function);
        self.functions.iter().find(|(_, names)| has_it(names)).map(|(release, _)| release)
    }
}
