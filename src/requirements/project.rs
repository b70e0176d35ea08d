//! A project's folder: where its root is, and which of its files says what to install.

use std::path::{Path, PathBuf};

use super::source_code::{CudaSources, SourceSearch, imported_by_script, imported_framework};
use super::{Files, PlanFor, Spec};
use crate::snapshot::FrameworkId;
use crate::util::input;
use crate::util::walk::{self, Limits, Listing};

/// The files that installers look for, the most exact first.
const USUAL_FILES: [&str; 7] = [
    "uv.lock",
    "pylock.toml",
    "poetry.lock",
    "pyproject.toml",
    "requirements.txt",
    "environment.yml",
    "environment.yaml",
];
/// These list packages too, in a form that is not read.
const OTHER_FORMATS: [&str; 2] = ["pixi.toml", "Pipfile"];
const OTHER_SIGNS: [&str; 3] = [".git", "setup.py", "setup.cfg"];
const MAX_ALTERNATIVES: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Project {
    /// As the user would type it.
    pub folder: PathBuf,
    /// Whether nobody named it, and it is only where the check was started.
    pub was_found: bool,
    /// The file to check.
    pub file: Option<PathBuf>,
    /// Whether that file names a package that is known to use the GPU.
    pub names_gpu_software: bool,
    /// Files that name such packages and are for some machines or purposes, the plainest first.
    pub alternatives: Vec<PathBuf>,
    /// Why a file that would count could not be read.
    pub problem: Option<String>,
    /// The framework that its code imports, if its file names none.
    pub imports: Option<Spec>,
    pub cuda_sources: Option<CudaSources>,
}

/// How much a file says of the GPU.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Names {
    Nothing,
    Package,
    Framework,
    PinnedFramework,
}

pub fn is_project(folder: &Path) -> bool {
    let mut signs = USUAL_FILES.iter().chain(&OTHER_FORMATS).chain(&OTHER_SIGNS);
    signs.any(|name| folder.join(name).exists())
}

/// Whether it has a list of packages or Python code, and not only a `.git`.
pub fn has_code(folder: &Path) -> bool {
    let is_code = |name: &String| name.ends_with(".py") || USUAL_FILES.contains(&name.as_str());
    Listing::of(folder.to_owned(), 0).files.iter().any(is_code)
}

/// These hold the files of many projects, and often a `.git` for the user's settings.
pub fn is_home_or_top(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    folder.parent().is_none() || home.is_some_and(|home| home == folder)
}

/// The projects that hold this folder, the nearest first, up to the root of its repository.
pub fn roots_above(folder: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for above in folder.ancestors().take_while(|above| !is_home_or_top(above)) {
        if above != folder && is_project(above) {
            roots.push(above.to_owned());
        }
        if above.join(".git").exists() {
            break;
        }
    }
    roots
}

/// The projects that the current folder is or is in, the nearest first.
pub fn around_here() -> Vec<PathBuf> {
    let Ok(here) = dunce::canonicalize(".") else { return Vec::new() };
    let own = (is_project(&here) && !is_home_or_top(&here)).then(|| PathBuf::from("."));
    own.into_iter().chain(roots_above(&here)).collect()
}

impl Project {
    /// `is_known` says whether the tables have a package.
    pub fn read(folder: &Path, is_known: &dyn Fn(&str) -> bool) -> Self {
        Self::with_only_sources(folder).with_files(is_known)
    }

    fn with_files(self, is_known: &dyn Fn(&str) -> bool) -> Self {
        let (folder, mut project) = (&self.folder.clone(), self);
        let mut best = Names::Nothing;
        for name in USUAL_FILES.iter().chain(&OTHER_FORMATS) {
            let path = inside(folder, name);
            match path.is_file().then(|| names_in(&path, folder, is_known)) {
                Some(Ok(names)) if project.file.is_none() || names > best => {
                    (project.file, best) = (Some(path), names);
                }
                Some(Err(problem))
                    if best < Names::Framework
                        && project.problem.is_none()
                        && lists_packages(&path) =>
                {
                    let text = input::read_regular_file(&path).unwrap_or_default();
                    let mut frameworks = FrameworkId::ALL.iter().map(FrameworkId::to_string);
                    project.names_gpu_software = frameworks.any(|name| text.contains(&name));
                    project.problem = Some(problem);
                }
                _ => {}
            }
            if best == Names::PinnedFramework {
                break;
            }
        }
        project.names_gpu_software |= best > Names::Nothing;
        if best < Names::Framework {
            project.alternatives = alternatives(folder, best, is_known);
            // A program in C++ may have some scripts that convert its models.
            let is_native = project.cuda_sources.as_ref().is_some_and(|own| !own.may_be_extension);
            project.imports =
                (!is_native || has_code(folder)).then(|| imported_framework(folder)).flatten();
        }
        project
    }

    /// Where its installer runs, and so where the paths among its requirements start.
    pub fn working_folder(&self) -> PathBuf {
        inside(&self.folder, "")
    }

    /// The user has named this script of it, so what that imports is the job's.
    pub fn for_script(self, script: &Path) -> Self {
        Self { imports: imported_by_script(script).or(self.imports.clone()), ..self }
    }

    /// For a project whose files the user has chosen.
    pub fn with_only_sources(folder: &Path) -> Self {
        Self::with_sources(folder, SourceSearch::Always)
    }

    fn with_sources(folder: &Path, search: SourceSearch) -> Self {
        let real = dunce::canonicalize(folder).unwrap_or_default();
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let cuda_sources =
            (!is_home_or_top(&real)).then(|| CudaSources::find(&name, folder, search));
        Self { folder: folder.to_owned(), cuda_sources: cuda_sources.flatten(), ..Self::default() }
    }

    /// The first of these that has anything to do with the GPU. Nobody has named them.
    pub fn first_for_gpu(folders: &[PathBuf], is_known: &dyn Fn(&str) -> bool) -> Option<Self> {
        let read = |folder: &PathBuf| {
            let project = Self::with_sources(folder, SourceSearch::IfABuildNamesCuda);
            Self { was_found: true, ..project.with_files(is_known) }
        };
        folders.iter().map(read).find(Self::is_for_gpu)
    }

    fn is_for_gpu(&self) -> bool {
        self.names_gpu_software
            || !self.alternatives.is_empty()
            || self.imports.is_some()
            || self.cuda_sources.is_some()
    }
}

/// Without a leading `./`, which would show in every message.
fn inside(folder: &Path, name: impl AsRef<Path>) -> PathBuf {
    let path = folder.join(name);
    path.strip_prefix(".").map_or(path.clone(), Path::to_owned)
}

fn names_in(path: &Path, folder: &Path, is_known: &dyn Fn(&str) -> bool) -> Result<Names, String> {
    let (paths, load) = ([path.to_owned()], &input::read_regular_file);
    let files = Files::read(&paths, &inside(folder, ""), &[], PlanFor::AnotherMachine, false, load);
    let names = |spec: &Spec| match FrameworkId::of_distribution(&spec.name) {
        Some(id) if id.stands_alone() && spec.pinned().is_some() => Names::PinnedFramework,
        Some(id) if id.stands_alone() => Names::Framework,
        None if !is_known(&spec.name) => Names::Nothing,
        _ => Names::Package,
    };
    Ok(files.map_err(|problem| problem.0)?.specs().map(names).max().unwrap_or(Names::Nothing))
}

/// Many a pyproject.toml only sets up tools.
fn lists_packages(path: &Path) -> bool {
    !path.ends_with("pyproject.toml")
        || input::read_regular_file(path).is_ok_and(|text| text.contains("dependencies"))
}

/// Such as requirements-cuda.txt and requirements/gpu.txt, if they say more than the usual file.
fn alternatives(folder: &Path, usual: Names, is_known: &dyn Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    walk::walk(folder, Limits { depth: 2, folders: 100, entries: 5000 }, |listing| {
        let relative = listing.path.strip_prefix(folder).unwrap_or(&listing.path);
        let is_for_lists = relative.starts_with("requirements");
        let is_list = |name: &&String| match name.rsplit_once('.') {
            Some((stem, "txt")) => is_for_lists || stem.contains("requirements"),
            Some((stem, "yml" | "yaml")) => stem.starts_with("env") || stem.starts_with("conda"),
            _ => false,
        };
        let is_wanted = listing.depth == 0 || is_for_lists;
        let names = listing.files.iter().filter(is_list).filter(|_| is_wanted);
        paths.extend(names.map(|name| inside(&listing.path, name)));
        is_wanted
    });
    paths.truncate(MAX_ALTERNATIVES);
    let named =
        paths.into_iter().filter_map(|path| Some((names_in(&path, folder, is_known).ok()?, path)));
    let mut named = Vec::from_iter(named.filter(|(names, _)| *names > usual));
    named.sort_by_key(|(names, path)| {
        (*names < Names::Framework, path.file_name().map(|n| n.len()))
    });
    named.into_iter().map(|(_, path)| path).collect()
}
