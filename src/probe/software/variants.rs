//! Packages ship files of which only one is ever loaded: one for each CUDA, GPU family or FFmpeg.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::matrix::libraries::{is_nvidias, version_without_dots};
use crate::probe::files;
use crate::snapshot::{LibraryUse, LoadFault, NativeFile};
use crate::util::units::{Variant, Version};

/// Files whose paths differ only in the numbers that end their words, or in a last `_cu12`, are
/// variants of one another.
pub fn group<T>(items: impl IntoIterator<Item = T>, path: impl Fn(&T) -> String) -> Vec<Vec<T>> {
    let mut groups: BTreeMap<String, Vec<T>> = BTreeMap::new();
    for item in items {
        groups.entry(without_numbers(&path(&item))).or_default().push(item);
    }
    groups.into_values().collect()
}

/// Digits inside a word stay: `conv2d` is no variant of `conv3d`.
fn without_numbers(path: &str) -> String {
    // `x.so` is the default among `x_cu12.so` and `x_cu13.so`.
    let is_cuda = |word: &str| {
        let name = word.trim_start_matches(['_', '-']);
        name != word
            && Variant::new(name).cuda().is_some()
            && name.ends_with(|c: char| c.is_ascii_digit())
    };
    let (start, end) = path.split_at(path.rfind(['/', '\\']).unwrap_or(0));
    let (name, ending) = end.split_at(end.find('.').unwrap_or(end.len()));
    let (plain, last) = name.split_at(name.rfind(['_', '-']).unwrap_or(name.len()));
    let path = [start, if is_cuda(last) { plain } else { name }, ending].concat();
    let words = path.split_inclusive(|c: char| !c.is_ascii_alphanumeric());
    let trim = |word: &str| {
        let letters = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        format!(
            "{}{}",
            letters.trim_end_matches(|c: char| c.is_ascii_digit()),
            &word[letters.len()..]
        )
    };
    words.map(trim).collect()
}

/// How far a file is from loading.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum LoadState {
    Loads,
    /// It lacks only a library that is neither NVIDIA's nor a framework's, as an optional part may.
    LacksOther,
    Broken,
}

pub fn is_other(library: &LibraryUse) -> bool {
    !is_nvidias(&library.name)
}

pub fn state(file: &NativeFile) -> LoadState {
    // Whether the driver is too old is for the checks to say.
    let is_fault = |fault: &LoadFault| !matches!(fault, LoadFault::DriverLacksFunctions { .. });
    if file.faults.iter().any(is_fault) || !file.libraries.iter().all(is_other) {
        return LoadState::Broken;
    }
    if file.libraries.is_empty() { LoadState::Loads } else { LoadState::LacksOther }
}

/// The variant that comes closest to loading, with the kernels of all that are as good.
pub fn best(mut variants: Vec<NativeFile>) -> Option<NativeFile> {
    let best_state = variants.iter().map(state).min()?;
    // A package with a file for each release of PyTorch has to handle the case that none fits.
    let is_for_one_release = |file: &NativeFile| {
        file.name()
            .split("torch")
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    if best_state == LoadState::Broken
        && variants.len() > 1
        && variants.iter().all(is_for_one_release)
    {
        return None;
    }
    variants.retain(|variant| state(variant) == best_state);
    let problems = |one: &NativeFile| one.faults.len() + one.unfound_by_name.len();
    variants.sort_by_key(|variant| (problems(variant), variant.cuda.clone()));
    let mut variants = variants.into_iter();
    let mut best = variants.next()?;
    best.targets.extend(variants.flat_map(|variant| variant.targets));
    best.targets.sort();
    best.targets.dedup();
    Some(best)
}

/// The files that are named `start` and a CUDA release, by that release.
pub fn by_cuda(paths: &[PathBuf], start: &str) -> BTreeMap<Version, PathBuf> {
    let release = |path: &Path| {
        version_without_dots(files::name(path).strip_prefix(start)?.split('.').next()?)
    };
    paths.iter().filter_map(|path| Some((release(path)?, path.clone()))).collect()
}
