//! Finds the Python to check, where it imports from and what is installed there.
//!
//! An environment is read from its files. Only a Python that the user chose, and whose files leave
//! its folders open, is run: once, without its `site` start-up, so no installed code runs.

mod choice;
mod interpreter;
mod layout;
mod manager;
mod overwrites;
mod search;
mod site;

use std::path::{Path, PathBuf};
use std::process::Command;

use super::frameworks::ProbeContext;
use super::session::Session;
use super::{files, process};
use crate::snapshot::{Cause, Fact, Failure, Python, PythonSource, UvProject};
pub use choice::{Choice, choose};
pub use interpreter::{Interpreter, path_before_uvx};
use layout::{Kind, Layout};
pub use layout::{interpreter_in, is_conda_base};
pub use search::Search;

pub fn is_environment(folder: &Path) -> bool {
    Layout::of(folder).is_some()
}

/// The project that `uv sync` keeps this environment in step with.
pub fn uv_project(python: &Python) -> Option<UvProject> {
    let prefix = files::path(&python.prefix);
    manager::uv_project(prefix.parent().filter(|_| prefix.ends_with(".venv"))?, &[])
}

/// The locked project that one of the files of `-r` belongs to.
pub fn uv_project_of(paths: &[PathBuf], extras: &[String]) -> Option<UvProject> {
    let is_of_project =
        |path: &&PathBuf| path.ends_with("uv.lock") || path.ends_with("pyproject.toml");
    let path = std::path::absolute(paths.iter().find(is_of_project)?).ok()?;
    manager::uv_project(path.parent()?, extras)
}

fn describe(context: &ProbeContext, interpreter: Interpreter) -> Fact<Python> {
    /// With no Python installed, Windows' `python` only offers the Store, and exits with this.
    const NOT_INSTALLED: Cause = Cause::Exit(9009);
    let Interpreter { command, program, source } = interpreter;
    let layout = Layout::settled_for(&program, &context.loader);
    match layout.map_or_else(|| run_script(&context.session, &program), Ok) {
        Ok(layout) => Fact::Known(examine(&layout, command, source)),
        Err(failure) if failure.cause == NOT_INSTALLED => Fact::Absent,
        Err(failure) => Fact::Failed(failure),
    }
}

/// It may be a stranger's, so it is never run.
fn read_found(context: &ProbeContext, layout: Layout) -> Fact<Python> {
    let command = files::text(&layout.executable);
    if let Some(obstacle) = layout.obstacle(&context.loader) {
        let stage = format!("reading {}", layout.prefix.display());
        return Fact::Failed(Failure::unreadable(stage, obstacle));
    }
    let python = examine(&layout, command, PythonSource::Found);
    Fact::Known(Python { activation_adds_cuda: activation_adds_cuda(&layout.prefix), ..python })
}

/// Whether it has compilers of its own, or its scripts set the variables by which CUDA is found.
fn activation_adds_cuda(prefix: &Path) -> bool {
    let mut scripts = files::entries(prefix.join("etc/conda/activate.d"));
    scripts.extend(["bin/activate", "conda-meta/state"].map(|name| prefix.join(name)));
    let sets_any = |script: String| {
        let variables = ["LD_LIBRARY_PATH", "XLA_FLAGS", "CUDA_HOME", "CUDA_PATH", "CC="];
        variables.iter().any(|name| script.contains(name))
    };
    let programs = files::conda_root(prefix).join("bin");
    ["nvcc", "ptxas"].iter().any(|name| which::which_in(name, Some(&programs), prefix).is_ok())
        || scripts.iter().filter_map(files::read_text).any(sets_any)
}

fn examine(layout: &Layout, command: String, source: PythonSource) -> Python {
    let Layout { sites, prefix, .. } = layout;
    let mut contents = site::scan(sites, layout.kind != Kind::Embedded);
    let settings = files::read_text(prefix.join("pyvenv.cfg")).unwrap_or_default();
    let by_uv = settings.lines().any(|line| line.starts_with("uv ="));
    // On Windows the prefix itself comes first in the list.
    let site = sites.iter().find(|site| site.starts_with(prefix) && *site != prefix);
    let lacks_pip = !contents.import_path.iter().any(|folder| folder.join("pip").is_dir());
    let conda = manager::conda_tool(prefix);
    for package in contents.packages.iter_mut().filter(|_| conda.is_some()) {
        package.from_conda = manager::is_from_conda(package);
    }
    Python {
        conda,
        command,
        source,
        of_kernel: source == PythonSource::Notebook,
        activation_adds_cuda: false,
        executable: files::text(&layout.executable),
        version: layout.version.clone(),
        prefix: files::text(prefix),
        base_prefix: files::text(&layout.base_prefix),
        site: site.map(files::text),
        made_by_uv: by_uv && lacks_pip,
        lacks_pip,
        import_path: contents.import_path.iter().map(files::text).collect(),
        editable_hooks: contents.editable_hooks.iter().map(files::text).collect(),
        overwrites: overwrites::find(&contents.packages),
        packages: contents.packages,
        others: contents.others.into(),
        unreadable: contents.unreadable,
    }
}

/// What `describe.py` says of the interpreter.
fn run_script(session: &Session, program: &Path) -> Result<Layout, Failure> {
    let mut python = Layout::default();
    let read_line = |line: &str| {
        match line.split_once(' ') {
            Some(("@executable", path)) => python.executable = files::path(path),
            Some(("@version", version)) => python.version = version.parse().ok(),
            Some(("@prefix", path)) => python.prefix = files::path(path),
            Some(("@base", path)) => python.base_prefix = files::path(path),
            Some(("@site", path)) => python.sites.push(files::path(path)),
            _ => return false,
        }
        true
    };
    let mut command = Command::new(program);
    // PYTHONPATH could put another `os` before the real one, so we add it ourselves.
    command.args(["-S", "-B", "-"]).env_remove("PYTHONPATH").env_remove("PYTHONINSPECT");
    // Not with -c: a shim that is a batch file cannot take an argument of several lines.
    let script = include_str!("describe.py");
    let ended = process::run_streaming(&mut command, script, session.deadline, read_line);
    let stage = files::text(program);
    let output = ended.into_result(&stage)?;
    if python.version.is_none() {
        let printed = if output.trim().is_empty() { "nothing" } else { &output };
        return Err(Failure::unreadable(
            stage,
            format!("it does not seem to be Python; it printed {printed}"),
        ));
    }
    Ok(python)
}
