//! Finds the installed packages that have GPU code or are tied to a framework, and reads them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::distribution::Distribution;
use super::file;
use super::metadata::{self, Metadata};
use super::python_process::PythonProcess;
use super::symbols::Interface;
use super::variants::{self, LoadState};
use crate::matrix::libraries::{is_nvidias, is_on_top};
use crate::matrix::packages::RuntimeNeeds;
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::snapshot::{Framework, FrameworkId, LoadFault, NativeFile, Pin, Python, Software};
use crate::util::units::{Variant, Version};

/// Whether this Python has a framework, or a package with GPU code.
pub fn has_gpu_software(context: &ProbeContext, python: &Python) -> bool {
    let context = &ProbeContext { python: Arc::new(python.clone()), ..context.clone() };
    if FrameworkId::ALL.into_iter().any(|id| context.has_framework(id)) {
        return true;
    }
    read_all(context, &[], &[]).iter().any(Software::uses_gpu_or_framework)
}

/// The packages in `named` are listed even if they have nothing to check.
pub fn read_all(
    context: &ProbeContext,
    frameworks: &[Framework],
    named: &[String],
) -> Vec<Software> {
    let python = &context.python;
    let mut seen = HashSet::with_capacity(python.others.len());
    // Of two with one name, the first on the import path is imported.
    let packages =
        python.others.iter().chain(python.packages.iter().filter(|one| is_on_top(&one.name)));
    let packages = packages.filter(|package| seen.insert(&package.name));
    let listed = Distribution::list_all(context, &packages.collect::<Vec<_>>());
    let mut process = PythonProcess::new(context, frameworks, &listed);

    let mut found = Vec::from_iter(process.framework_built_for_numpy_1());
    let (mut required, mut is_numpy_2_required) = (Vec::new(), false);
    for distribution in &listed {
        let needs = context.matrix.packages().package.get(&distribution.package.name);
        let is_named = named.contains(&distribution.package.name);
        let candidates = files_to_examine(context, distribution, is_named);
        let is_wanted = !candidates.is_empty() || needs.is_some() || is_named;
        if !is_wanted && frameworks.is_empty() {
            continue;
        }
        let metadata = Metadata::read(&files::path(&distribution.package.metadata));
        required.extend(metadata.required().map(|name| (name, &distribution.package.name)));
        is_numpy_2_required |= metadata.refuses_numpy_1(&process.machine);
        let mut pins = metadata.pins(&process.machine);
        pins.retain(|pin| is_wanted || is_tight(pin, frameworks));
        if is_wanted || !pins.is_empty() {
            let needs = needs.cloned().unwrap_or_default();
            let software = read(&mut process, distribution, &metadata, &needs, candidates);
            let is_on_index = context.matrix.packages().on_pytorch_index.contains(&software.name);
            let folder = &files::path(&distribution.package.metadata);
            let source = metadata::source(folder, is_on_index, !pins.is_empty());
            found.push(Software { pins, source, ..software });
        }
    }
    for software in &mut found {
        software.needed_by = users_of(&software.name, &required).cloned().collect();
        for fault in software.files.iter_mut().flat_map(|file| &mut file.faults) {
            if let LoadFault::BuiltForNumpy1 { has_rival } = fault {
                *has_rival = is_numpy_2_required;
            }
        }
    }
    // The snapshot must not name packages that have nothing to do with GPUs.
    let names: Vec<String> = found.iter().map(|software| software.name.clone()).collect();
    found.iter_mut().for_each(|software| software.needed_by.retain(|user| names.contains(user)));
    found
}

/// All that require a package, directly or not. `required` has pairs of a package and its user.
fn users_of<'a>(name: &str, required: &[(String, &'a String)]) -> impl Iterator<Item = &'a String> {
    let (mut users, mut pending) = (BTreeSet::new(), vec![name.to_owned()]);
    while let Some(needed) = pending.pop() {
        for (_, user) in required.iter().filter(|(other, _)| *other == needed) {
            if *user != name && users.insert(*user) {
                pending.push((*user).clone());
            }
        }
    }
    users.into_iter()
}

/// Whether a pin refuses the installed framework or has an upper limit. Nearly every package has
/// a lower limit, which is not worth recording while it is met.
fn is_tight(pin: &Pin, frameworks: &[Framework]) -> bool {
    let installed = frameworks.iter().find(|framework| framework.id == pin.framework);
    let Some(release) = installed.and_then(Framework::release) else { return false };
    !pin.allows(&release) || !pin.allows(&Version::new(&[release.major() + 1]))
}

fn read(
    process: &mut PythonProcess,
    distribution: &Distribution,
    metadata: &Metadata,
    needs: &RuntimeNeeds,
    mut candidates: Vec<PathBuf>,
) -> Software {
    let package = distribution.package;
    let version = Some(package.version.clone()).filter(|version| !version.is_empty());
    let version = version.or(metadata.version.clone()).unwrap_or_default();
    let mut files = Vec::from_iter(choose_by_cuda(process, needs, &version, &mut candidates));
    let largest = candidates.iter().max_by_key(|path| path.metadata().map_or(0, |file| file.len()));
    let mut main = None;
    for group in variants::group(candidates.clone(), |path| files::text(path)) {
        if group.len() == 1 && group.first() == largest {
            main = largest.map(files::text);
        }
        let read = group.iter().map(|path| process.load(path, distribution, metadata, needs));
        files.extend(variants::best(read.collect()));
    }
    drop_optional_parts(&mut files, main.as_deref());
    let has_gpu_code = files.iter().any(|file| {
        !file.targets.is_empty()
            || file.cuda.is_some()
            || variants::state(file) == LoadState::Broken
    });
    let is_built = !distribution.libraries.is_empty();
    Software {
        name: package.name.clone(),
        is_cpu_build: is_built
            && !has_gpu_code
            && (needs.has_kernels || Variant::of_version(&version).is_some_and(|own| own.is_cpu())),
        version,
        location: package.metadata.clone(),
        modules: distribution.modules.clone(),
        scripts: distribution.scripts.clone(),
        files,
        ..Software::default()
    }
}

/// Keeps only the file that the package picks for PyTorch's CUDA, or says that there is none.
fn choose_by_cuda(
    process: &PythonProcess,
    needs: &RuntimeNeeds,
    version: &str,
    candidates: &mut Vec<PathBuf>,
) -> Option<NativeFile> {
    let rule = needs.file_for_each_cuda.as_ref()?;
    let torch = process.frameworks.iter().find(|framework| framework.id == FrameworkId::Torch);
    let all = variants::by_cuda(candidates, &rule.start);
    let first = all.values().next()?;
    let available: Vec<Version> = all.keys().cloned().collect();
    let forced = std::env::var(&rule.variable).ok();
    let of_torch = torch.and_then(Framework::cuda);
    let chosen = rule.choose(version, &available, forced.as_deref(), of_torch)?;
    let kept = chosen.as_ref().ok().map(|cuda| &all[*cuda]);
    candidates.retain(|path| !files::name(path).starts_with(&rule.start) || kept == Some(path));
    let faults = vec![LoadFault::NoVariant { cuda: chosen.err()?, available }];
    let path = files::text(first.parent()?);
    Some(NativeFile { path, framework: Some(FrameworkId::Torch), faults, ..NativeFile::default() })
}

/// A back end for FFmpeg or MPI is no fault on a machine without it, unless it is the main file.
fn drop_optional_parts(files: &mut Vec<NativeFile>, main: Option<&str>) {
    if !files.iter().any(|file| variants::state(file) == LoadState::Loads) {
        return;
    }
    let is_main = |file: &NativeFile| {
        Some(file.path.as_str()) == main && (file.framework.is_some() || !file.targets.is_empty())
    };
    files.retain(|file| is_main(file) || !file.libraries.iter().any(variants::is_other));
}

/// A package's libraries that use the GPU or a framework, and the damaged ones that may.
/// If the user named the package and it has none of these, all its libraries.
fn files_to_examine(
    context: &ProbeContext,
    distribution: &Distribution,
    is_named: bool,
) -> Vec<PathBuf> {
    let (mut wanted, mut plain, mut damaged) = (Vec::new(), Vec::new(), Vec::new());
    for path in &distribution.libraries {
        let name = files::name(path);
        if is_nvidias(&name) || Interface::of_library(&name).is_some() {
            continue;
        }
        match Binary::open(path) {
            Ok(binary) if file::uses_gpu_or_framework(&binary, &binary.links(path)) => &mut wanted,
            Ok(_) => &mut plain,
            Err(_) if !path.exists() || file::is_cut_short(path) => &mut damaged,
            Err(_) => continue,
        }
        .push(path.clone());
    }
    if wanted.is_empty() && is_named {
        wanted = plain;
    }
    let uses_framework = || {
        let metadata = Metadata::read(&files::path(&distribution.package.metadata));
        metadata.required().any(|name| FrameworkId::of_distribution(&name).is_some())
    };
    if !damaged.is_empty() && (!wanted.is_empty() || is_named || uses_framework()) {
        wanted.append(&mut damaged);
    }
    // Some wheels carry a stray module for another Python, which is never imported.
    if wanted.iter().any(|path| !is_for_another_python(context, path)) {
        wanted.retain(|path| !is_for_another_python(context, path));
    }
    wanted
}

fn is_for_another_python(context: &ProbeContext, path: &Path) -> bool {
    let name = files::name(path);
    let tag = name.split_once(".cpython-").or_else(|| name.split_once(".cp"));
    let Some(((_, tag), python)) = tag.zip(context.python.version.as_ref()) else { return false };
    tag.starts_with('3') && !tag.starts_with(&format!("3{}", python.minor()))
}
