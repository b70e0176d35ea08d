//! What the command of `run` will start, and how sure that is.
//!
//! `bash -c 'cd /app && exec env A=1 vllm serve m -tp 2'` is read in two steps. `trace` follows it
//! through the shell and `env` to the job: `vllm` with four arguments, in `/app`, with `A` set. Then
//! `engine` reads those arguments: the model is `/app/m`, on two GPUs.
//!
//! Only what is plain is followed. Anything else makes the result uncertain, and it is then a guess.

mod engine;
mod launcher;
mod options;
mod process;
mod python;
mod shell;
#[cfg(all(test, unix))]
mod tests;
mod trace;

use std::ffi::OsString;
use std::path::PathBuf;

use crate::judge::job::{Command, Installer};
use crate::matrix::commands::{CommandTable, ProgramKind, Syntax};
use crate::report::{Certainty, Condition, JobNeed};
use crate::snapshot::GpuRequest;
pub use engine::Server;
use options::Options;
pub use process::Process;
use process::Word;
use trace::{Start, Trace};

/// What a command says of its job.
pub struct Reading {
    /// What the job will start with.
    pub process: Process,
    pub python: Option<PathBuf>,
    /// Its program, if that is not Python.
    pub program: Option<PathBuf>,
    pub gpus: GpuRequest,
    pub server: Option<Server>,
    pub command: Command,
}

pub fn read(words: &[OsString], process: Process, table: &CommandTable) -> Reading {
    let start = Trace::follow(words, process, table);
    let mut reading = Reading::of(&start);
    let (name, arguments) = match &start.python {
        Some(python) if start.program.as_ref() == Some(python) => {
            python::what_it_runs(&start, table, &mut reading.command)
        }
        _ => (start.name.clone(), start.arguments.clone()),
    };
    let first = arguments.first().and_then(Word::text);
    match table.find(&name, first) {
        Some((syntax, taken)) => reading.add_known_program(syntax, &arguments[taken..]),
        // As in `poetry install` and `python setup.py install`.
        None if first == Some("install") => reading.command.installer = Some(Installer::Packages),
        None => reading.add_other_program(&arguments),
    }
    reading
}

impl Reading {
    /// For a command that could not be followed at all.
    pub fn unknown(process: Process, reason: String) -> Self {
        Self::of(&Start::unknown(process, Certainty::Uncertain(reason)))
    }

    fn of(start: &Start) -> Self {
        let is_python = start.python.is_some();
        let command = Command {
            script: Some(start.name.clone()).filter(|_| is_python),
            module: None,
            need_of_python: JobNeed::unless_known(is_python, Condition::UsesPython),
            installer: None,
            variables: start.certainty.clone(),
            files: start.certainty.clone().and(start.files.clone()),
            gpus: start.certainty.clone(),
        };
        Self {
            process: start.process.clone(),
            python: start.python.clone(),
            program: start.program.clone().filter(|_| !is_python),
            gpus: GpuRequest::default(),
            server: None,
            command,
        }
    }

    fn add_known_program(&mut self, syntax: &Syntax, arguments: &[Word]) {
        let mut options = Options::read(syntax, arguments, &self.process);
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

    /// It is taken to use the first GPU, unless its arguments may choose another.
    fn add_other_program(&mut self, arguments: &[Word]) {
        let may_choose = |word: &Word| {
            let Some(text) = word.text().map(str::to_lowercase) else { return true };
            let is_option = text.starts_with('-') || text.contains('=');
            let name = text.split('=').next().unwrap_or_default();
            let name =
                name.trim_end_matches('s').trim_end_matches("id").trim_end_matches(['-', '_']);
            text.contains("cuda:")
                || (is_option && (name.ends_with("gpu") || name.ends_with("device")))
        };
        if arguments.iter().any(may_choose) {
            self.doubt_gpus(Certainty::uncertain("The command's arguments may choose other GPUs."));
        }
    }

    fn doubt_gpus(&mut self, certainty: Certainty) {
        self.command.gpus = self.command.gpus.clone().and(certainty);
    }
}
