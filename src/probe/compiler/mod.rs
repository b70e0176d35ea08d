//! Finds the nvcc that a build would run, and its host compiler. Under `--build`, tries them.

mod header;
mod host;
mod installed;
mod trial;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use super::session::{Session, Task};
use super::{Plan, files, ptxas};
use crate::snapshot::{Fact, Gpu, Nvcc, Origin, Toolkit};

pub fn start(
    session: &Session,
    toolkits: &Task<Fact<Vec<Toolkit>>>,
    will_compile: bool,
) -> Task<Fact<Nvcc>> {
    let toolkits = toolkits.clone();
    session.spawn("nvcc", move |session| find(session, toolkits.fact().items(), will_compile))
}

/// Compiling waits for the driver, which says what to compile for.
pub fn finish(
    session: &Session,
    search: &Task<Fact<Nvcc>>,
    plan: &Plan,
    gpus: &Fact<Vec<Gpu>>,
) -> Fact<Nvcc> {
    let mut nvcc = search.fact();
    if let (Fact::Known(nvcc), true) = (&mut nvcc, plan.build) {
        let visible = gpus.items().iter().filter(|gpu| gpu.cuda_index.is_some());
        let present = visible.filter_map(|gpu| gpu.compute_capability);
        let architectures = present.chain(plan.assumed_capabilities.iter().copied()).collect();
        nvcc.compilations = trial::compile_for_each(session, nvcc, architectures);
    }
    nvcc
}

/// With `will_compile` it takes the time to ask nvcc for its version. In conda that can differ from
/// the version of the libraries beside it.
fn find(session: &Session, toolkits: &[Toolkit], will_compile: bool) -> Fact<Nvcc> {
    let Some((path, origin)) = locate().filter(|(path, _)| path.is_file()) else {
        return Fact::Absent;
    };
    let toolkit = toolkit_of(&path, origin, toolkits);
    let asked = will_compile.then(|| ptxas::ask_version(session, &path).ok()).flatten();
    let version = asked.or_else(|| toolkit?.version.clone()).map(|version| version.release());
    let mut nvcc = Nvcc::at(files::text(&path), version);
    let root = toolkit.map(|toolkit| files::path(&toolkit.root));
    let root = root.as_deref();
    nvcc.limits = root.map(header::limits).unwrap_or_default();
    nvcc.lacks_cudart = cfg!(unix) && root.is_some_and(lacks_cudart);
    nvcc.allows_any_compiler = host::is_any_allowed(&nvcc);

    let is_worth_asking = will_compile || !nvcc.limits.is_empty();
    let compiler = host::find(session, &nvcc, root, is_worth_asking);
    let serves = match &compiler.release {
        Fact::Known(release) => nvcc.limit_against(release).is_none(),
        Fact::Absent | Fact::Failed(_) => false,
        Fact::Skipped => true,
    };
    if will_compile || !serves {
        nvcc.other_compilers = installed::find_all();
    }
    Fact::Known(Nvcc { host_compiler: Some(compiler), ..nvcc })
}

/// A linker takes only a name with no version, and NVIDIA's wheels have none such.
fn lacks_cudart(root: &Path) -> bool {
    let triple = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let mut folders = Vec::from(["lib64", "lib", &triple].map(|folder| root.join(folder)));
    folders.extend(files::entries(root.join("targets")).iter().map(|target| target.join("lib")));
    folders.push(Path::new("/usr").join(triple));
    folders.extend(files::variable_paths("LIBRARY_PATH"));
    let has = |name| folders.iter().any(|folder| folder.join(name).exists());
    !has("libcudart.so") && !has("libcudart.a")
}

/// The order of `_find_cuda_home` in torch.utils.cpp_extension. A variable that names a folder with
/// no nvcc ends the search, and neither conda's prefix nor `/opt/cuda` is tried.
fn locate() -> Option<(PathBuf, Origin)> {
    let inside = |root: PathBuf| root.join("bin").join(format!("nvcc{EXE_SUFFIX}"));
    let named = |name, origin| Some((inside(files::variable_path(name)?), origin));
    named("CUDA_HOME", Origin::CudaHome)
        .or_else(|| named("CUDA_PATH", Origin::CudaPath))
        .or_else(|| Some((which::which("nvcc").ok()?, Origin::Path)))
        .or_else(|| Some((inside(default_root()?), Origin::DefaultFolder)))
}

fn default_root() -> Option<PathBuf> {
    if cfg!(unix) {
        return Some("/usr/local/cuda".into());
    }
    let all = files::entries(files::program_files().join("NVIDIA GPU Computing Toolkit/CUDA"));
    all.into_iter().find(|root| files::name(root).starts_with('v'))
}

/// A wrapper script's toolkit has the real nvcc's folder, so it is matched by origin.
fn toolkit_of<'a>(nvcc: &Path, origin: Origin, toolkits: &'a [Toolkit]) -> Option<&'a Toolkit> {
    let file = files::real(nvcc);
    let has_it =
        |toolkit: &&Toolkit| toolkit.nvcc.as_ref().is_some_and(|own| files::real(own) == file);
    let is_behind_it = |toolkit: &&Toolkit| toolkit.origin == origin && toolkit.nvcc.is_some();
    toolkits.iter().find(has_it).or_else(|| toolkits.iter().find(is_behind_it))
}
