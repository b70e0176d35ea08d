//! Sorts a package's compiled files: which use the GPU, which are its main ones, and which are plugins.
//!
//! For example, open3d's extension `pybind.so` links `libOpen3D.so`, which has the kernels. Those
//! two are the package. `open3d_torch_ops.so` links a framework that open3d does not require, so it
//! is a plugin, and no fault of it counts.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::distribution::Distribution;
use super::file;
use super::symbols::Interface;
use crate::matrix::libraries::is_of_toolkit;
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::snapshot::FrameworkId;
use crate::util::units::Version;

/// One compiled file, from its headers.
#[derive(Clone)]
pub struct Outline {
    pub path: PathBuf,
    pub length: u64,
    pub kernel_bytes: u64,
    pub framework: Option<FrameworkId>,
    /// Or a framework.
    pub uses_gpu: bool,
    /// For an extension module: how deep in the package it lies.
    pub depth: Option<usize>,
}

#[derive(Default)]
pub struct Survey {
    /// The largest first.
    pub files: Vec<Outline>,
    /// Those that are cut short.
    pub damaged: Vec<PathBuf>,
    pub has_lost_files: bool,
}

impl Survey {
    pub fn of(own: &Distribution, python: Option<&Version>) -> Self {
        let mut survey = Self::default();
        let site = files::path(&own.package.metadata);
        let mut paths = Vec::from_iter(own.libraries.iter().chain(&own.programs));
        if own.conda.is_some() {
            // Each library is listed under several names.
            paths.retain(|path| !path.is_symlink());
        }
        for path in paths {
            let name = files::name(path);
            if is_of_toolkit(&name) || Interface::of_library(&name).is_some() {
                continue;
            }
            match Binary::open(path) {
                Ok(binary) => survey.files.push(Outline::of(path, &binary, site.parent())),
                Err(_) if own.libraries.contains(path) && file::is_cut_short(path) => {
                    survey.damaged.push(path.clone());
                }
                Err(_) => survey.has_lost_files |= !path.exists(),
            }
        }
        // Some wheels carry a stray module for another Python, which is never imported.
        let is_stray = |one: &Outline| is_for_another_python(&one.path, python);
        let is_needless = |one: &Outline| !one.uses_gpu || is_stray(one);
        if !survey.uses_gpu() || !survey.files.iter().all(is_needless) {
            survey.files.retain(|one| !is_stray(one));
        }
        survey.files.sort_by_key(|one| Reverse(one.length));
        survey
    }

    pub fn is_whole(&self) -> bool {
        self.damaged.is_empty() && !self.has_lost_files
    }

    pub fn uses_gpu(&self) -> bool {
        self.files.iter().any(|one| one.uses_gpu)
    }

    /// Some packages forget to require their framework, so there must be more to it than that file.
    pub fn drop_plugins_of_other_frameworks(&mut self, required: &[FrameworkId]) {
        let is_foreign = |one: &Outline| one.framework.is_some_and(|id| !required.contains(&id));
        let own = || self.files.iter().filter(|one| !is_foreign(one));
        if !own().any(|one| one.depth.is_some()) {
            return;
        }
        let largest = own().find(|one| one.uses_gpu || one.depth.is_some());
        let largest = largest.map_or(0, |one| one.length);
        self.files.retain(|one| !is_foreign(one) || one.length >= largest);
    }

    /// The extension modules that are nearest to the top of the package, the largest first.
    pub fn top_extensions(&self) -> impl Iterator<Item = &Outline> {
        let least = self.files.iter().filter_map(|one| one.depth).min();
        self.files.iter().filter(move |one| one.depth.is_some() && one.depth == least)
    }
}

impl Outline {
    fn of(path: &Path, binary: &Binary, site: Option<&Path>) -> Self {
        let links = binary.links(path);
        let framework = links.needed.iter().find_map(|name| Interface::of_library(name));
        let name = files::name(path);
        let has_tag = name.contains(".cpython-") || name.contains(".abi3.");
        let is_extension = has_tag || name.ends_with(".pyd") || {
            name.ends_with(".so") && !name.starts_with("lib")
        };
        let within = site.and_then(|site| path.strip_prefix(site).ok()).filter(|_| is_extension);
        Self {
            path: path.to_owned(),
            length: binary.length(),
            kernel_bytes: binary.kernel_bytes(),
            framework: framework.map(|interface| interface.id),
            uses_gpu: file::uses_gpu_or_framework(binary, &links),
            // One beside the package's folder is as near the top as one in it.
            depth: within.map(|within| within.iter().count().max(2)),
        }
    }
}

fn is_for_another_python(path: &Path, python: Option<&Version>) -> bool {
    let name = files::name(path);
    let tag = name.split_once(".cpython-").or_else(|| name.split_once(".cp"));
    let Some(((_, tag), python)) = tag.zip(python) else { return false };
    tag.starts_with('3') && !tag.starts_with(&format!("3{}", python.minor()))
}
