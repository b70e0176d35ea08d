//! Which Python a command starts, and what that Python runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::options::ProgramOptions;
use super::process::{ProcessState, Word, program_name};
use super::trace::Start;
use crate::matrix::commands::{CommandTable, Setting};
use crate::probe::{self, files::is_python};
use crate::report::Certainty;
use crate::requirements::InstallCommand;

/// What really runs: the program itself or, for Python, its module or installed script.
#[derive(Default)]
pub struct EntryPoint {
    /// Empty for the user's own code.
    pub name: String,
    pub is_module: bool,
    pub arguments: Vec<Word>,
    /// Options such as -I and -S hide packages from Python.
    pub certainty: Certainty,
}

pub fn what_it_runs(start: &Start, table: &CommandTable) -> EntryPoint {
    let is_python = start.python.is_some() && start.python == start.program;
    let Some(syntax) = table.command.get("python").filter(|_| is_python) else {
        return EntryPoint {
            name: start.name.clone(),
            arguments: start.arguments.clone(),
            ..EntryPoint::default()
        };
    };
    let options = ProgramOptions::read(syntax, &start.arguments, &start.process);
    let mut target = EntryPoint {
        arguments: options.operands.clone(),
        certainty: options.certainty.clone(),
        ..EntryPoint::default()
    };
    if let Some(module) = options.text(Setting::Module) {
        return EntryPoint { name: module.to_owned(), is_module: true, ..target };
    }
    if let (Some(Word::Known(script)), None) =
        (options.operands.first(), options.text(Setting::Code))
    {
        // The user's own script may have the name of a known program.
        let programs = start.python.as_deref().and_then(Path::parent);
        if start.process.folder.join(script).parent() == programs {
            target.name = program_name(script);
        }
        target.arguments.remove(0);
    }
    target
}

/// The Python that runs a script. `head` is the start of the script's file.
pub fn of_program(program: &Path, head: &str, process: &ProcessState) -> Option<PathBuf> {
    if is_python(program) {
        return Some(program.to_owned());
    }
    if cfg!(windows) {
        return beside_launcher(program);
    }
    let mut lines = head.strip_prefix("#!")?.lines();
    let mut words = lines.next()?.split_whitespace();
    let named = match (words.next()?, lines.next().and_then(|line| line.strip_prefix("'''exec' ")))
    {
        // pip's launcher for a path that is too long for a first line, or contains a space.
        (_, Some(exec)) => exec.split(" \"$0\"").next()?.trim_matches(['"', '\'']),
        (env, _) if env.ends_with("/env") => words.find(|word| *word != "-S")?,
        (path, _) => path,
    };
    process.which(named).filter(|named| is_python(named))
}

/// On Windows pip makes each script a program, in its environment's Scripts.
fn beside_launcher(program: &Path) -> Option<PathBuf> {
    let scripts = program.parent().filter(|folder| folder.ends_with("Scripts"))?;
    let mut candidates = scripts.ancestors().take(2).map(|folder| folder.join("python.exe"));
    candidates.find(|python| python.is_file())
}

/// The Python that an option or a variable gives to `uv pip install`, or `--python` to pip.
pub fn named_for(install: &InstallCommand, process: &ProcessState) -> Option<PathBuf> {
    let in_folder = |folder: &OsStr| probe::interpreter_in(&process.folder.join(folder));
    let named = install.python().map(OsStr::new).or(process.get("UV_PYTHON"));
    if let Some(named) = named {
        return in_folder(named).or_else(|| process.which(named).filter(|own| is_python(own)));
    }
    if install.has("system") || process.get("UV_SYSTEM_PYTHON").is_some() {
        return ["python", "python3"].iter().find_map(|name| process.which(name));
    }
    // uv passes over conda's base.
    let conda = process.get("CONDA_PREFIX").filter(|own| !probe::is_conda_base(Path::new(own)));
    process.get("VIRTUAL_ENV").or(conda).and_then(in_folder)
}

/// Where uv installs if nothing says.
pub fn nearest_venv(process: &ProcessState) -> Option<PathBuf> {
    let mut all = process.folder.ancestors().map(|folder| folder.join(".venv"));
    all.find(|folder| probe::is_environment(folder)).filter(|_| process.get("UV_PYTHON").is_none())
}

/// The folder of programs that `uv run` puts first on PATH.
pub fn programs_of_uv(process: &ProcessState) -> Option<PathBuf> {
    let name = process.get("UV_PROJECT_ENVIRONMENT").unwrap_or(".venv".as_ref());
    let mut environments = process.folder.ancestors().map(|folder| folder.join(name));
    let environment = environments.find(|folder| folder.join("pyvenv.cfg").is_file())?;
    Some(environment.join(if cfg!(windows) { "Scripts" } else { "bin" }))
}
