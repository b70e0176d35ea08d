//! What the command of `run` will start, and how sure that is.
//!
//! `bash -c 'cd /app && exec env A=1 vllm serve m -tp 2'` is read in two steps. `trace` follows it
//! through the shell and `env` to the job: `vllm` with four arguments, in `/app`, with `A` set. Then
//! `engine` reads those arguments: the model is `/app/m`, on two GPUs.
//!
//! Only simple shell code is followed. After anything else, the result is marked as uncertain.

mod engine;
mod launcher;
mod options;
mod process;
mod python;
mod shell;
#[cfg(all(test, unix))]
mod tests;
mod trace;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::judge::job::{Command, Installer};
use crate::matrix::commands::{CommandTable, ProgramKind, Syntax};
use crate::report::{Certainty, Condition, JobNeed};
use crate::requirements::{Action, InstallCommand};
use crate::snapshot::{GpuRequest, VISIBLE_DEVICES};
pub use engine::Server;
use options::ProgramOptions;
pub use process::ProcessState;
use process::Word;
use python::EntryPoint;
use trace::{Start, Trace};

/// What a command says of its job.
pub struct CommandReading {
    /// What the job will start with.
    pub process: ProcessState,
    pub python: Option<PathBuf>,
    /// The program that it starts, if that is not Python.
    pub program: Option<PathBuf>,
    pub gpus: GpuRequest,
    pub server: Option<Server>,
    /// Set if it is `pip install` or `uv pip install`. The error says why it was not followed.
    pub install: Option<Result<InstallCommand, &'static str>>,
    /// The environment that uv finds by itself.
    pub environment: Option<PathBuf>,
    pub command: Command,
}

pub fn read(words: &[OsString], process: ProcessState, table: &CommandTable) -> CommandReading {
    let mask = process.get(VISIBLE_DEVICES).map(OsStr::to_owned);
    let start = Trace::follow(words, process, table);
    let mut reading = CommandReading::of(&start);
    let EntryPoint { name, is_module, arguments, certainty } = python::what_it_runs(&start, table);
    reading.doubt_files(certainty);
    if is_module {
        reading.command.module = Some(name.clone());
    } else if start.python.is_some() {
        reading.command.script = Some(name.clone());
    }
    let first = arguments.first().and_then(Word::text);
    match table.find(&name, first) {
        Some((syntax, taken)) => reading.add_known_program(syntax, &arguments[taken..]),
        None if installs(&arguments) => reading.command.installer = Some(Installer::Packages),
        None => reading.note_choice_of_gpus(&arguments),
    }
    reading.add_install(&name, &arguments);
    reading.command.sets_mask = reading.process.get(VISIBLE_DEVICES) != mask.as_deref();
    reading
}

impl CommandReading {
    /// For a command that could not be followed at all.
    pub fn unknown(process: ProcessState, reason: String) -> Self {
        Self::of(&Start::unknown(process, Certainty::Uncertain(reason)))
    }

    fn of(start: &Start) -> Self {
        let is_python = start.python.is_some();
        let command = Command {
            script: None,
            module: None,
            need_of_python: JobNeed::unless_known(is_python, Condition::UsesPython),
            installer: None,
            variables: start.certainty.clone(),
            files: start.certainty.clone().and(start.files.clone()),
            gpus: start.certainty.clone(),
            driver: start.driver.clone(),
            sets_mask: false,
        };
        Self {
            process: start.process.clone(),
            python: start.python.clone(),
            program: start.program.clone().filter(|_| !is_python),
            gpus: GpuRequest::default(),
            server: None,
            install: None,
            environment: None,
            command,
        }
    }

    fn add_known_program(&mut self, syntax: &Syntax, arguments: &[Word]) {
        let mut options = ProgramOptions::read(syntax, arguments, &self.process);
        if options.asks_for_help {
            self.command.need_of_python = JobNeed::OnlyIf(Condition::UsesPython);
            return;
        }
        match syntax.kind {
            ProgramKind::Installer => self.command.installer = Some(Installer::Packages),
            ProgramKind::SystemInstaller => self.command.installer = Some(Installer::System),
            ProgramKind::Vllm | ProgramKind::Sglang | ProgramKind::LlamaCpp => {
                engine::read(&mut options, self);
            }
            ProgramKind::Torchrun | ProgramKind::Deepspeed | ProgramKind::Accelerate => {
                launcher::read(&mut options, self);
            }
            _ => {}
        }
    }

    fn add_install(&mut self, name: &str, arguments: &[Word]) {
        let known = arguments.iter().filter_map(Word::text);
        let words = Vec::from_iter([name].into_iter().chain(known).map(str::to_owned));
        let Some(install) = InstallCommand::of(&words) else { return };
        self.command.installer = Some(Installer::Packages);
        if install.action != Action::Install || install.has("dry-run") || install.has("help") {
            return;
        }
        if words.len() <= arguments.len() || !self.command.files.is_certain() {
            self.install = Some(Err("not all that leads up to it could be followed"));
            return;
        }
        if install.is_uv || install.python().is_some() {
            self.python = python::named_for(&install, &self.process);
            let may_search = self.python.is_none() && install.python().is_none();
            self.environment = may_search.then(|| python::nearest_venv(&self.process)).flatten();
        } else if self.python.is_none() {
            // A version manager's pip is a shell script, beside a Python of the same kind.
            let beside =
                self.program.take().map(|pip| pip.with_file_name(name.replace("pip", "python")));
            self.python = beside.filter(|python| python.is_file());
        }
        let has_place = self.python.is_some() || self.environment.is_some();
        self.install =
            Some(has_place.then_some(install).ok_or("it is not clear which Python it changes"));
    }

    /// A program that we do not know is taken to use the first GPUs.
    fn note_choice_of_gpus(&mut self, arguments: &[Word]) {
        if arguments.iter().any(|word| word.text().is_none_or(may_choose_gpu)) {
            self.doubt_gpus(Certainty::uncertain("The command's arguments may choose other GPUs."));
        }
    }

    fn doubt_files(&mut self, certainty: Certainty) {
        self.command.files = self.command.files.clone().and(certainty);
    }

    fn doubt_gpus(&mut self, certainty: Certainty) {
        self.command.gpus = self.command.gpus.clone().and(certainty);
    }
}

/// True for `--device`, `--gpu-ids` and `cuda:1`, but not for `--per_device_batch_size`.
fn may_choose_gpu(word: &str) -> bool {
    let word = word.to_lowercase();
    let name = word.split('=').next().unwrap_or_default();
    let mut parts = name.rsplit(['-', '_', '.']).map(|part| part.trim_end_matches('s'));
    let subject = parts.find(|part| !["id", "idx", "index", "num", "no"].contains(part));
    let is_option = word.starts_with('-') || word.contains('=');
    word.contains("cuda:")
        || (is_option && matches!(subject, Some("gpu" | "gpuid" | "cuda" | "device")))
}

/// As in `poetry add`, `conda env update` and `python setup.py install`.
fn installs(arguments: &[Word]) -> bool {
    const ACTIONS: [&str; 7] =
        ["install", "uninstall", "add", "remove", "update", "upgrade", "sync"];
    let mut first =
        arguments.iter().map_while(Word::text).take_while(|word| !word.starts_with("--")).take(3);
    first.any(|word| ACTIONS.contains(&word))
}
