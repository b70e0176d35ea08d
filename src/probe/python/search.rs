//! Finds the environments of a project, by their content.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::layout::Layout;
use crate::probe::{self, files};
use crate::requirements::project;
use crate::snapshot::Failure;
use crate::util::walk::{self, Limits, Listing};

/// Deep enough for `.pixi/envs/default`.
const LIMITS: Limits = Limits { depth: 3, folders: 1000, entries: 8000 };
const MAX_FOUND: usize = 12;
/// It takes milliseconds, unless a mount below the folder hangs.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Where to look for the job's environment.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Search {
    #[default]
    Nowhere,
    /// Not even in an activated environment: the command of `run` gets what is first on PATH.
    OnlyPath,
    /// In the current folder and its project, if no other Python seems to be the job's.
    AroundHere,
    /// The user has named this folder, so its environment comes before any other.
    In(PathBuf),
}

impl Search {
    /// None if nothing is searched.
    pub(super) fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Nowhere | Self::OnlyPath => None,
            Self::AroundHere => Some(".".into()),
            Self::In(folder) => Some(folder.clone()),
        }
    }
}

/// The nearest first.
pub fn environments(folder: PathBuf, deadline: Instant) -> Result<Vec<Layout>, Failure> {
    let search = move || {
        let Ok(folder) = dunce::canonicalize(folder) else { return Vec::new() };
        let roots = project::roots_above(&folder);
        let mut found = [&folder].into_iter().chain(&roots).map(|root| below(root, &folder));
        found.find(|found| !found.is_empty()).unwrap_or_default()
    };
    // The packages still have to be read afterwards.
    let left = deadline.saturating_duration_since(Instant::now());
    // A longer timeout also gives a very busy machine more time for this.
    probe::within(TIME_LIMIT.max(left / 15).min(left / 2), search)
        .map_err(|problem| Failure::unreadable("the search", format!("it {problem}")))
}

/// `start` is the job's own folder, which is the root or lies below it.
fn below(root: &Path, start: &Path) -> Vec<Layout> {
    // What lies deeper in a home folder belongs to other projects.
    let is_general = project::is_home_or_top(root);
    let limits = if is_general { Limits { depth: 1, ..LIMITS } } else { LIMITS };
    let mut found: Vec<Layout> = Vec::new();
    let mut visit = |listing: &Listing| {
        let may_be_one = ["bin", "Scripts", "python.exe"].iter().any(|name| listing.has(name));
        let Some(layout) = may_be_one.then(|| Layout::of(&listing.path)).flatten() else {
            return !is_another_project(listing, root, start);
        };
        let is_new = found.iter().all(|other| !files::is_same(&other.prefix, &layout.prefix));
        if is_new && found.len() < MAX_FOUND && !(is_general && layout.is_installation()) {
            found.push(layout);
        }
        false
    };
    // A folder of data, or a wide tree, could use up the walk before it gets to these.
    for usual in [".venv", "venv", ".pixi/envs/default"] {
        visit(&Listing::of(root.join(usual), 1));
    }
    walk::walk(root, limits, visit);
    found
}

/// One beside the job's folder, or a repository inside the job's own.
fn is_another_project(listing: &Listing, root: &Path, start: &Path) -> bool {
    if start.starts_with(&listing.path) {
        return false;
    }
    match root == start {
        true => listing.has(".git") && project::is_project(root),
        false => project::is_project(&listing.path),
    }
}
