//! The libraries that a program opens while it runs, such as Ollama's `lib/ollama/*/libggml-cuda.so`.

use std::path::{Path, PathBuf};

use super::conda::Record;
use super::distribution::is_library;
use super::{file, variants};
use crate::matrix::Matrix;
use crate::matrix::libraries::{is_of_toolkit, stem};
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::util::walk::{Limits, walk};

/// Those in a folder named after it, those of its conda package, and the plugins of a library that
/// it has `loaded`.
pub fn own_libraries(
    matrix: &Matrix,
    program: &Path,
    record: Option<&Record>,
    loaded: &[PathBuf],
) -> Vec<PathBuf> {
    let mut all = record.map(|record| record.libraries.clone()).unwrap_or_default();
    let name = program.file_stem().unwrap_or_default();
    for root in program.ancestors().skip(1).take(2) {
        all.extend(libraries_below(&root.join("lib").join(name)));
    }
    for (name, host) in hosts(matrix, loaded) {
        let beside = [program, host].into_iter().filter_map(Path::parent).flat_map(files::entries);
        let is_plugin = |own: &str| is_library(own) && stem(own).starts_with(name);
        all.extend(
            beside.chain(loaded.iter().cloned()).filter(|path| is_plugin(&files::name(path))),
        );
        all.extend(libraries_below(&host.with_file_name(name)));
    }
    all.sort();
    all.dedup();
    all
}

/// The loaded libraries that open plugins, each with its name in the tables.
pub fn hosts<'a>(matrix: &'a Matrix, loaded: &'a [PathBuf]) -> Vec<(&'a str, &'a Path)> {
    let find = |name: &'a String| {
        let host = loaded.iter().find(|path| stem(&files::name(path)) == name)?;
        Some((name.as_str(), host.as_path()))
    };
    matrix.packages().plugins.keys().filter_map(find).collect()
}

fn libraries_below(folder: &Path) -> Vec<PathBuf> {
    let mut all = Vec::new();
    walk(folder, Limits { depth: 2, folders: 32, entries: 2000 }, |listing| {
        let names = listing.files.iter().chain(&listing.folders);
        all.extend(names.filter(|own| is_library(own)).map(|own| listing.path.join(own)));
        true
    });
    all
}

/// The variants of its back end for CUDA: one that the tables know, or else the largest.
pub fn for_cuda(matrix: &Matrix, own: &[PathBuf]) -> Vec<PathBuf> {
    let uses_gpu = |path: &&PathBuf| match Binary::open(path) {
        Ok(binary) => file::uses_gpu_or_framework(&binary, &binary.links(path)),
        Err(_) => is_known(matrix, path),
    };
    let own = own.iter().filter(|path| !is_of_toolkit(&files::name(path)));
    let mut all = Vec::from_iter(own.filter(uses_gpu).cloned());
    files::dedup_by_file(&mut all, |path| path);
    let weight = |group: &Vec<PathBuf>| {
        group.iter().map(|path| (is_known(matrix, path), files::length(path))).max()
    };
    variants::group(all, |path| files::text(path))
        .into_iter()
        .max_by_key(weight)
        .unwrap_or_default()
}

fn is_known(matrix: &Matrix, path: &Path) -> bool {
    matrix.packages().plugins.values().any(|plugins| plugins.cuda == stem(&files::name(path)))
}
