//! Finds the installed packages that have GPU code or are tied to a framework, and reads them.

mod candidates;
mod process;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::distribution::Distribution;
use super::metadata::{self, Metadata};
use super::variants::{self, State};
use crate::matrix::libraries::is_on_top;
use crate::matrix::packages::RuntimeNeeds;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::snapshot::{Framework, FrameworkId, LoadFault, NativeFile, Pin, Software};
use crate::util::units::Variant;
use crate::util::units::Version;
use process::Process;

/// Those that are `named` are listed even if there is nothing to check in them.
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
    let mut process = Process::new(context, frameworks, &listed);

    let mut found = Vec::from_iter(process.framework_built_for_numpy_1());
    let (mut required, mut is_numpy_2_required) = (Vec::new(), false);
    for distribution in &listed {
        let needs = context.matrix.packages().package.get(&distribution.package.name);
        let is_named = named.contains(&distribution.package.name);
        let candidates = candidates::of(context, distribution, is_named);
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
    // No other package is anyone's business.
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

/// Nearly every package asks for some oldest release. That matters only where it is not met.
fn is_tight(pin: &Pin, frameworks: &[Framework]) -> bool {
    let installed = frameworks.iter().find(|framework| framework.id == pin.framework);
    let Some(release) = installed.and_then(Framework::release) else { return false };
    !pin.allows(&release) || !pin.allows(&Version::new(&[release.major() + 1]))
}

fn read(
    process: &mut Process,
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
        !file.targets.is_empty() || file.cuda.is_some() || variants::state(file) == State::Broken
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
    process: &Process,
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
    if !files.iter().any(|file| variants::state(file) == State::Loads) {
        return;
    }
    let is_main = |file: &NativeFile| {
        Some(file.path.as_str()) == main && (file.framework.is_some() || !file.targets.is_empty())
    };
    files.retain(|file| is_main(file) || !file.libraries.iter().any(variants::is_other));
}
