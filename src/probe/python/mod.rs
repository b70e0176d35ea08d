//! Finds the Python to check, where it imports from and what is installed there.
//!
//! The interpreter is `--python`, else that of the notebook kernel that started us, else `python` or
//! `python3` on PATH. It is run once, without its `site` start-up, so no installed code runs.

mod manager;
mod overwrites;
mod site;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::session::Session;
use super::{files, host, process};
use crate::snapshot::{Cause, Fact, Failure, Python, UvProject};
use crate::util::input::BadInput;

/// A Python program that can be run.
#[derive(Clone, Debug)]
pub struct Interpreter {
    /// What to type to run it.
    command: String,
    pub program: PathBuf,
    of_kernel: bool,
}

impl Interpreter {
    /// From an interpreter's path or name, or an environment's folder.
    pub fn named(given: &Path) -> Result<Self, BadInput> {
        let inside = ["bin/python", "bin/python3", "Scripts/python", "python"]
            .map(|name| given.join(format!("{name}{EXE_SUFFIX}")));
        // A link whose target is gone is a broken interpreter, not a wrong argument.
        let exists = |path: &PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
        let program = inside
            .into_iter()
            .find(exists)
            .or_else(|| which::which(given).ok())
            .or(Some(given.to_owned()).filter(exists));
        let program = program.ok_or_else(|| {
            BadInput::in_file(given, "no Python was found there; give the path of a Python interpreter or of an environment's folder")
        })?;
        let program = std::path::absolute(&program).unwrap_or(program);
        Ok(Self { command: files::text(&program), program, of_kernel: false })
    }

    fn of_kernel() -> Option<Self> {
        let program = host::calling_kernels_python()?;
        Some(Self { command: files::text(&program), program, of_kernel: true })
    }

    fn on_path() -> Option<Self> {
        ["python", "python3"].into_iter().find_map(|name| {
            Some(Self {
                command: name.to_owned(),
                program: which::which(name).ok()?,
                of_kernel: false,
            })
        })
    }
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

pub fn describe(session: &Session, named: Option<Interpreter>) -> Fact<Python> {
    /// With no Python installed, Windows' `python` only offers the Store, and exits with this.
    const NOT_INSTALLED: Cause = Cause::Exit(9009);
    let kernels = Interpreter::of_kernel();
    let is_kernels = |named: &Interpreter| {
        kernels.as_ref().is_some_and(|kernels| kernels.program == named.program)
    };
    let named = named.map(|named| Interpreter { of_kernel: is_kernels(&named), ..named });
    let Some(interpreter) = named.or(kernels).or_else(Interpreter::on_path) else {
        return Fact::Absent;
    };
    match examine(session, interpreter) {
        Err(failure) if failure.cause == NOT_INSTALLED => Fact::Absent,
        result => result.into(),
    }
}

fn examine(session: &Session, interpreter: Interpreter) -> Result<Python, Failure> {
    let (python, sites) = run_script(session, &interpreter.program)?;
    let mut contents = site::scan(&sites);
    session.note_searched("Python packages", &contents.import_path);
    let prefix = &files::path(&python.prefix);
    let settings = files::read_text(prefix.join("pyvenv.cfg")).unwrap_or_default();
    let by_uv = settings.lines().any(|line| line.starts_with("uv ="));
    // On Windows the prefix itself comes first in the list.
    let site = sites.iter().find(|site| site.starts_with(prefix) && *site != prefix);
    let conda = manager::conda_tool(prefix);
    for package in contents.packages.iter_mut().filter(|_| conda.is_some()) {
        package.from_conda = manager::is_from_conda(package);
    }
    Ok(Python {
        conda,
        command: interpreter.command,
        of_kernel: interpreter.of_kernel,
        site: site.map(files::text),
        made_by_uv: by_uv && !contents.import_path.iter().any(|folder| folder.join("pip").is_dir()),
        import_path: contents.import_path.iter().map(files::text).collect(),
        editable_hooks: contents.editable_hooks.iter().map(files::text).collect(),
        overwrites: overwrites::find(&contents.packages),
        packages: contents.packages,
        others: contents.others.into(),
        unreadable: contents.unreadable,
        ..python
    })
}

/// What `describe.py` says of the interpreter, and its site folders.
fn run_script(session: &Session, program: &Path) -> Result<(Python, Vec<PathBuf>), Failure> {
    let (mut python, mut sites) = (Python::default(), Vec::new());
    let read_line = |line: &str| {
        match line.split_once(' ') {
            Some(("@executable", path)) => python.executable = files::text(files::path(path)),
            Some(("@version", version)) => python.version = version.parse().ok(),
            Some(("@prefix", path)) => python.prefix = files::text(files::path(path)),
            Some(("@base", path)) => python.base_prefix = files::text(files::path(path)),
            Some(("@site", path)) => sites.push(files::path(path)),
            _ => return false,
        }
        true
    };
    let mut command = Command::new(program);
    // PYTHONPATH could put another `os` before the real one, so we add it ourselves.
    command.args(["-S", "-B", "-"]).env_remove("PYTHONPATH").env_remove("PYTHONINSPECT");
    // Not with -c: a shim that is a batch file cannot take an argument of several lines.
    let script = include_str!("describe.py");
    let ended = process::run_streaming(
        &mut command,
        script,
        process::Priority::Low,
        session.deadline,
        read_line,
    );
    let stage = files::text(program);
    let output = ended.into_result(&stage)?;
    if python.version.is_none() {
        let printed = if output.trim().is_empty() { "nothing" } else { &output };
        return Err(Failure::unreadable(
            stage,
            format!("it does not seem to be Python; it printed {printed}"),
        ));
    }
    Ok((python, sites))
}
