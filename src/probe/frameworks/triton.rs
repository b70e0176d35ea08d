//! Triton runs its own ptxas, never PATH's, and builds a small C launcher at run time.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use super::{ProbeContext, PtxasPath};
use crate::matrix::libraries::DRIVER;
use crate::probe::files;
use crate::probe::loader::{Found, in_folders};
use crate::probe::worker::LIBCUDA;
use crate::snapshot::{
    Build, Fact, Failure, Framework, LibraryFile, LibraryUse, Need, Origin, PtxasSearch,
};
use crate::util::units::Capability;

pub fn read(
    context: &ProbeContext,
    folder: &Path,
    framework: &mut Framework,
) -> Result<(), Failure> {
    let mut backends =
        ["backends/nvidia", "third_party/cuda"].iter().map(|place| folder.join(place));
    let Some(backend) = backends.find(|backend| backend.is_dir()) else { return Ok(()) };
    framework.build = Fact::Known(Build::default());
    framework.ptxas = ptxas_searches(context, &backend, framework);
    framework.libdevice = libdevice(&backend);
    framework.c_compiler = c_compiler();
    if cfg!(unix) {
        framework.libraries.extend(link_name(context, folder));
    }
    Ok(())
}

fn ptxas_searches(
    context: &ProbeContext,
    backend: &Path,
    framework: &Framework,
) -> Vec<PtxasSearch> {
    let from_variable = |name| files::variable_path(name).map(|path| (path, Origin::Variable));
    let search = |preferred: Option<PtxasPath>, name: &str, from, below| {
        let own = (backend.join("bin").join(format!("{name}{EXE_SUFFIX}")), Origin::Bundled);
        let places = preferred.into_iter().chain([own]).collect();
        context.search_ptxas(framework, PtxasSearch { from, below, candidates: Vec::new() }, places)
    };
    let second_from =
        files::read_text(backend.join("compiler.py")).and_then(|source| second_ptxas_from(&source));
    let mut searches = Vec::new();
    let preferred = from_variable("TRITON_PTXAS_PATH").or_else(|| torchs_ptxas(context));
    searches.extend(search(preferred, "ptxas", None, second_from));
    if second_from.is_some() {
        let preferred = from_variable("TRITON_PTXAS_BLACKWELL_PATH");
        searches.extend(search(preferred, "ptxas-blackwell", second_from, None));
    }
    // A repackaged Triton with no ptxas of its own finds one by rules that we do not know.
    searches.retain(|search| !search.candidates.is_empty());
    searches
}

/// If TRITON_PTXAS_PATH is unset, torch.compile sets it to PyTorch's own ptxas. Early releases got
/// that path wrong.
fn torchs_ptxas(context: &ProbeContext) -> Option<PtxasPath> {
    let torch = context.package_folder("torch")?;
    let source = files::read_text(torch.join("_inductor/runtime/compile_tasks.py"))?;
    source.contains("parents[2]").then(|| (torch.join("bin/ptxas"), Origin::Bundled))
}

fn libdevice(backend: &Path) -> Fact<String> {
    let (file, if_missing) = match files::variable_path("TRITON_LIBDEVICE_PATH") {
        Some(file) => (file, Fact::Absent),
        None => (backend.join("lib/libdevice.10.bc"), Fact::Skipped),
    };
    if file.is_file() { Fact::Known(files::text(file)) } else { if_missing }
}

/// The capability from which `ptxas-blackwell` is used; it has moved between releases.
fn second_ptxas_from(source: &str) -> Option<Capability> {
    let chooser = source.split_once("def get_ptxas(")?.1.split("\n\n").next()?;
    if !chooser.contains("blackwell") {
        return None;
    }
    let number =
        ["arch >= ", "arch < "].iter().find_map(|test| Some(chooser.split_once(test)?.1))?;
    number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().map(Capability::from_sm_number)
}

fn c_compiler() -> Fact<String> {
    // The Windows port brings its own.
    if cfg!(windows) {
        return Fact::Skipped;
    }
    let names = files::variable_path("CC")
        .map_or_else(|| vec!["gcc".into(), "clang".into()], |named| vec![named]);
    names
        .iter()
        .find_map(|name| which::which(name).ok())
        .map_or(Fact::Absent, |path| Fact::Known(files::text(path)))
}

/// Older releases link their launcher with `-lcuda`, which needs a file named libcuda.so.
fn link_name(context: &ProbeContext, folder: &Path) -> Option<LibraryUse> {
    const NAME: &str = "libcuda.so";
    let mut sources = ["backends/nvidia/driver.py", "common/build.py", "compiler.py"]
        .into_iter()
        .filter_map(|file| files::read_text(folder.join(file)));
    if !sources.any(|source| source.contains("libraries = ['cuda']")) {
        return None;
    }
    let driver = context.loader.find(LIBCUDA)?;
    let folders: Vec<PathBuf> = ["TRITON_LIBCUDA_PATH", "LIBRARY_PATH"]
        .into_iter()
        .flat_map(files::variable_paths)
        .chain(driver.path.parent().map(Path::to_owned))
        .collect();
    let chosen = in_folders(&folders, NAME, Origin::OwnPath)
        .find(Found::is_candidate)
        .or_else(|| context.loader.find(NAME));
    let file = |found: Found| LibraryFile {
        path: files::text(found.path),
        origin: found.origin,
        version: None,
    };
    let others = if chosen.is_none() { vec![file(driver)] } else { Vec::new() };
    Some(LibraryUse {
        component: DRIVER.into(),
        name: NAME.into(),
        need: Need::Required,
        chosen: chosen.map(file),
        others,
        fault: None,
    })
}
