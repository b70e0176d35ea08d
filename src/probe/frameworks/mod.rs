//! Reads each installed framework from its files. Each has a module that says how it loads.

pub mod cudnn_parts;
mod cupy;
pub mod deep;
mod jax;
pub mod libraries;
mod onnxruntime;
mod source;
mod tensorflow;
mod torch;
mod triton;
mod xla;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::binary::{Binary, Kernels};
use super::files;
use super::link_map::LinkMap;
use super::loader::Loader;
use super::ptxas::{self, PtxasRunner};
use super::session::{Session, Task};
use crate::matrix::Matrix;
use crate::snapshot::{
    Build, Fact, Failure, Framework, FrameworkId, Location, Origin, Package, PtxasSearch, Python,
    Toolkit,
};
use crate::util::units::Version;

/// All that a framework's reader may consult.
#[derive(Clone)]
pub struct ProbeContext {
    pub session: Session,
    pub loader: Arc<Loader>,
    pub matrix: Arc<Matrix>,
    /// None under `--skip ptxas`.
    pub ptxas_runner: Option<PtxasRunner>,
    pub toolkits: Task<Fact<Vec<Toolkit>>>,
    pub python: Arc<Python>,
    /// As in the plan.
    pub reads_video: bool,
}

pub fn read_all(context: &ProbeContext) -> Vec<Framework> {
    let started: Vec<_> =
        FrameworkId::ALL.into_iter().filter_map(|id| start(context, id)).collect();
    let finish = |(unread, task): (Framework, FrameworkTask)| match task.result() {
        Ok(Ok(framework)) => framework,
        Ok(Err(failure)) | Err(failure) => Framework { build: Fact::Failed(failure), ..unread },
    };
    started.into_iter().map(finish).collect()
}

type FrameworkTask = Task<Result<Framework, Failure>>;

/// A path at which a framework looks for ptxas, and where that path comes from.
type PtxasPath = (PathBuf, Origin);

/// What is known of an installed framework before its files are read, and the task that reads them.
fn start(context: &ProbeContext, id: FrameworkId) -> Option<(Framework, FrameworkTask)> {
    let folder = context.folder_of(id)?;
    let mut unread = match context.package_of(id, &folder) {
        Some(package) => Framework::new(id, package.name.clone(), package.version.clone()),
        None => Framework::new(id, id.to_string(), "of unknown version".to_owned()),
    };
    unread.location = Location::Installed(files::text(&folder));
    let (its_context, mut framework) = (context.clone(), unread.clone());
    let task = context.session.spawn(&id.to_string(), move |_| {
        read(&its_context, &folder, &mut framework).map(|()| framework)
    });
    Some((unread, task))
}

fn read(context: &ProbeContext, folder: &Path, framework: &mut Framework) -> Result<(), Failure> {
    std::fs::read_dir(folder)
        .map_err(|error| Failure::unreadable(format!("listing {}", folder.display()), error))?;
    let read = match framework.id {
        FrameworkId::Torch => torch::read,
        FrameworkId::Triton => triton::read,
        FrameworkId::Tensorflow => tensorflow::read,
        FrameworkId::Jax => jax::read,
        FrameworkId::Cupy => cupy::read,
        FrameworkId::Onnxruntime => onnxruntime::read,
    };
    read(context, folder, framework)
}

impl ProbeContext {
    fn import_path(&self) -> impl Iterator<Item = PathBuf> {
        self.python.import_path.iter().map(files::path)
    }

    /// The folder that `import name` would take. A folder without `__init__.py` is a leftover.
    pub fn package_folder(&self, name: &str) -> Option<PathBuf> {
        let is_package = |folder: &PathBuf| match folder.join("__init__.py").metadata() {
            Ok(_) => true,
            Err(error) => error.kind() == ErrorKind::PermissionDenied && folder.exists(),
        };
        let hooks = self.python.editable_hooks.iter().map(files::path).filter_map(files::read_text);
        let editable = hooks.filter_map(|hook| {
            source::value_after(&hook, &format!("'{name}':")).map(PathBuf::from)
        });
        self.import_path().map(|folder| folder.join(name)).chain(editable).find(is_package)
    }

    pub fn has_framework(&self, id: FrameworkId) -> bool {
        self.folder_of(id).is_some()
    }

    /// If only its dist-info is left, this is where it should be.
    fn folder_of(&self, id: FrameworkId) -> Option<PathBuf> {
        let name = id.to_string();
        self.package_folder(&name).or_else(|| {
            let is_it = |one: &&Package| FrameworkId::of_distribution(&one.name) == Some(id);
            let metadata = files::path(&self.python.packages.iter().find(is_it)?.metadata);
            Some(metadata.with_file_name(&name)).filter(|folder| !folder.exists())
        })
    }

    /// The distribution whose files these are: the one beside the folder, else an editable one.
    fn package_of(&self, id: FrameworkId, folder: &Path) -> Option<&Package> {
        let inside = files::text(files::real(folder));
        let won = |package: &Package| {
            self.python.overwrites.iter().any(|file| {
                file.path.starts_with(&inside) && file.winner.as_ref() == Some(&package.name)
            })
        };
        let candidates = self
            .python
            .packages
            .iter()
            .filter(|package| FrameworkId::of_distribution(&package.name) == Some(id));
        candidates.min_by_key(|package| {
            (files::path(&package.metadata).parent() != folder.parent(), !won(package))
        })
    }

    /// The first `relative` path that exists under the import path.
    fn in_site(&self, relative: impl AsRef<Path>) -> Option<PathBuf> {
        self.import_path().map(|folder| folder.join(&relative)).find(|path| path.exists())
    }

    /// The release that a distribution's metadata asks of the cuDNN wheel.
    fn required_cudnn(&self, distribution: &str) -> Option<Version> {
        let metadata = files::read_text(
            files::path(&self.python.package(distribution)?.metadata).join("METADATA"),
        )?;
        source::lowest_required(&metadata, "nvidia-cudnn")
    }

    pub fn link_map<'a>(&'a self, own: &'a [&'a str], dll_folders: &[PathBuf]) -> LinkMap<'a> {
        // On Windows a virtual environment's python.exe only starts the real one.
        let program = match cfg!(windows) {
            true => files::path(&self.python.base_prefix).join("python.exe"),
            false => files::path(&self.python.executable),
        };
        LinkMap::new(&self.loader, &program, own, dll_folders)
    }

    /// The library folders of the environment and of the one that it is based on, as conda lays them out.
    pub fn conda_folders(&self) -> Vec<PathBuf> {
        let prefixes = [&self.python.prefix, &self.python.base_prefix];
        prefixes.map(files::path).map(files::conda_libraries).into()
    }

    /// Asks each ptxas its version, and has the one that the framework takes assemble the kernel.
    fn search_ptxas(
        &self,
        framework: &Framework,
        mut search: PtxasSearch,
        mut places: Vec<PtxasPath>,
    ) -> Option<PtxasSearch> {
        let ptxas_runner = self.ptxas_runner.as_ref()?;
        self.session.note_searched(
            &format!("ptxas by {}", framework.id),
            places.iter().map(|(path, _)| path),
        );
        places.retain(|(path, _)| path.is_file());
        files::dedup_by_file(&mut places, |(path, _)| path);
        let start = |(path, origin): &PtxasPath| {
            self.may_run(path, *origin).then(|| ptxas_runner.examine(path, *origin, None))
        };
        let started: Vec<_> = places.iter().map(start).collect();
        let mut candidates = Vec::new();
        for (finish, (path, origin)) in started.into_iter().zip(&places) {
            candidates.push(finish.map_or_else(|| ptxas::read(path, *origin), |finish| finish()));
        }
        if let Some(taken) = candidates
            .iter()
            .position(|ptxas| !self.matrix.xla.skips(framework, ptxas.version.known()))
            && self.may_run(&places[taken].0, places[taken].1)
        {
            candidates[taken] =
                ptxas_runner.examine(&places[taken].0, places[taken].1, Some(search.clone()))();
        }
        search.candidates = candidates;
        Some(search)
    }

    /// The user's own variables and the system's toolkits vouch for a ptxas. Any other comes with
    /// the environment or, for XLA's `./cuda_sdk_lib`, with whatever folder we are in.
    fn may_run(&self, ptxas: &Path, origin: Origin) -> bool {
        if matches!(origin, Origin::Path | Origin::Variable | Origin::CudaHome) {
            return true;
        }
        if self.python.may_run() {
            return ptxas.is_absolute();
        }
        let is_it = |own: &String| files::is_same(files::path(own), ptxas);
        self.toolkits.fact().items().iter().any(|toolkit| toolkit.ptxas.as_ref().is_some_and(is_it))
    }

    /// For a build that declares only its CUDA major. The kernels give the release and the targets.
    fn build_from_kernels(&self, cuda: Option<Version>, kernels: Kernels) -> Build {
        let major = cuda.as_ref().filter(|cuda| !cuda.has_minor()).map(Version::major);
        let by_ptx = kernels.release(&self.matrix).filter(|release| Some(release.major()) == major);
        Build {
            cuda: by_ptx.or(cuda),
            targets: kernels.targets.into_iter().collect(),
            ..Build::default()
        }
    }
}

/// The kernels in the first of these libraries that has any.
fn kernels_in(libraries: impl IntoIterator<Item = PathBuf>) -> Kernels {
    let mut all =
        libraries.into_iter().filter_map(|library| Binary::open(&library).ok()?.kernels(&library));
    all.find(|kernels| !kernels.targets.is_empty()).unwrap_or_default()
}

/// `libtorch.so` or `torch.dll`.
fn library_name(stem: &str) -> String {
    format!("{DLL_PREFIX}{stem}{DLL_SUFFIX}")
}

/// An extension module, whatever Python's tag in its name.
fn extension(folder: &Path, module: &str) -> Option<PathBuf> {
    let is_it = |name: &str| {
        name.split('.').next() == Some(module) && (name.ends_with(".so") || name.ends_with(".pyd"))
    };
    files::entries(folder).into_iter().find(|path| is_it(&files::name(path)))
}

fn read_source(path: &Path) -> Result<String, Failure> {
    let bytes = files::read(path)
        .map_err(|error| Failure::unreadable(format!("reading {}", path.display()), error))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
