//! The Python that the user has named, started or activated, or else the one on PATH.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layout::{Kind, Layout, interpreter_in, is_conda_base};
use super::site;
use crate::probe::{files, host};
use crate::snapshot::PythonSource;
use crate::util::input::BadInput;

/// A Python program that may be run.
#[derive(Clone, Debug)]
pub struct Interpreter {
    /// What to type to run it.
    pub(super) command: String,
    pub program: PathBuf,
    pub(super) source: PythonSource,
}

impl Interpreter {
    /// From an interpreter's path or name, or an environment's folder.
    pub fn named(given: &Path) -> Result<Self, BadInput> {
        let exists = |path: &PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
        let program = interpreter_in(given)
            .or_else(|| which::which(given).ok())
            .or(Some(given.to_owned()).filter(exists));
        let program = program.ok_or_else(|| {
            BadInput::in_file(given, "no Python was found there; give the path of a Python interpreter or of an environment's folder")
        })?;
        Ok(Self::at(std::path::absolute(&program).unwrap_or(program), PythonSource::Named))
    }

    fn at(program: PathBuf, source: PythonSource) -> Self {
        Self { command: files::text(&program), program, source }
    }

    /// `follows_path` is for the command of `run`, which gets whatever is first there.
    pub(super) fn usual(named: Option<Self>, follows_path: bool) -> Option<Self> {
        let kernels = host::calling_kernels_python();
        if let Some(named) = named.filter(|named| kernels.as_ref() != Some(&named.program)) {
            return Some(named);
        }
        if let Some(program) = kernels {
            return Some(Self::at(program, PythonSource::Notebook));
        }
        let on_path = Self::on_path();
        let activated = activated();
        let is_activated = |own: &Self| activated.iter().any(|prefix| is_in(&own.program, prefix));
        if let Some(own) = on_path.clone().filter(is_activated) {
            return Some(Self { source: PythonSource::Activated, ..own });
        }
        // An editor may set the variable, and leave PATH as it is.
        let elsewhere = activated.iter().find_map(|prefix| interpreter_in(prefix));
        let elsewhere = elsewhere.filter(|program| !follows_path && program.exists());
        elsewhere.map(|program| Self::at(program, PythonSource::Activated)).or(on_path)
    }

    fn on_path() -> Option<Self> {
        let tools = own_tool_environment();
        let is_tools = |program: &PathBuf| tools.as_ref().is_some_and(|own| is_in(program, own));
        ["python", "python3"].into_iter().find_map(|name| {
            let program = which::which_all(name).ok()?.find(|program| !is_tools(program))?;
            Some(Self { command: name.to_owned(), program, source: PythonSource::Path })
        })
    }
}

/// conda activates its base in every new shell, so that one says nothing of the job.
fn activated() -> Vec<PathBuf> {
    let conda = files::variable_path("CONDA_PREFIX").filter(|own| !is_conda_base(own));
    let mut prefixes = Vec::from_iter(files::variable_path("VIRTUAL_ENV").into_iter().chain(conda));
    prefixes.retain(|prefix| !is_for_a_tool(prefix));
    prefixes
}

fn is_in(program: &Path, prefix: &Path) -> bool {
    let prefix = files::real(prefix);
    program.ancestors().skip(1).take(2).any(|folder| files::real(folder) == prefix)
}

/// What `uv tool install` and pipx write into an environment that they make for one program.
fn is_for_a_tool(prefix: &Path) -> bool {
    ["uv-receipt.toml", "pipx_metadata.json"].iter().any(|name| prefix.join(name).is_file())
}

/// The environment that uvx, pipx or the like has made only to run this program.
fn own_tool_environment() -> Option<PathBuf> {
    let program = files::real(env::current_exe().ok()?);
    let prefix = program.ancestors().nth(2)?;
    let layout = Layout::of(prefix).filter(|layout| layout.kind == Kind::Virtual)?;
    if activated().iter().any(|active| files::real(active) == prefix) {
        return None;
    }
    (is_for_a_tool(prefix) || is_cached(prefix) || has_only_us(&layout)).then(|| prefix.to_owned())
}

/// uvx puts its own environment first on PATH, where a job's `python` would find nothing to import.
/// This gives PATH as it was before. It runs under no deadline, so it reads only our own folders.
pub fn path_before_uvx() -> Option<OsString> {
    let program = files::real(env::current_exe().ok()?);
    let (programs, prefix) = (program.parent()?, program.ancestors().nth(2)?);
    let path = env::var_os("PATH")?;
    let mut folders = env::split_paths(&path);
    let is_first = folders.next()?.ends_with(programs.strip_prefix(prefix.parent()?).ok()?);
    let name = prefix.file_name()?;
    let is_activated = files::variable_path("VIRTUAL_ENV").is_some_and(|own| own.ends_with(name));
    if !is_first || is_activated || !(is_for_a_tool(prefix) || is_cached(prefix)) {
        return None;
    }
    // With `uvx --with torch`, that Python is the one that is meant.
    has_only_us(&Layout::of(prefix)?).then(|| env::join_paths(folders).ok())?
}

fn is_cached(prefix: &Path) -> bool {
    prefix.ancestors().skip(1).any(|above| above.join("CACHEDIR.TAG").is_file())
}

fn has_only_us(layout: &Layout) -> bool {
    let contents = site::scan(&layout.sites, false);
    let mut all = contents.packages.iter().chain(&contents.others);
    all.all(|package| package.name == env!("CARGO_PKG_NAME"))
}
