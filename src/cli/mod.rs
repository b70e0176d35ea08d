//! The command line: its options, its output, and one module for each command.

mod arguments;
mod check;
mod deadline;
mod environment;
mod explain;
mod facts;
mod groups;
mod matrix;
mod output;
mod recommend;
mod run;
mod snapshot;
mod summarize;
mod warnings;
mod wheel_facts;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::probe::{self, worker};
use crate::report::Verdict;
use crate::util::input::BadInput;
use crate::util::text;
use arguments::{Arguments, Command};
use run::gate;

const NOT_READY: u8 = 1;
const BAD_INPUT: u8 = 2;

/// Runs the program. It calls its own executable for the probes, so it must be the whole of `main`.
pub fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    if let [_, first, arguments @ ..] = words.as_slice()
        && first == worker::ARGUMENT
    {
        return worker::main(arguments);
    }
    if words.get(1).is_some_and(|first| first == wheel_facts::ARGUMENT) {
        return wheel_facts::main(&words[2..]);
    }
    probe::obey_signals_as_init();
    if words.get(1).is_some_and(|first| first == gate::CHECKER) {
        probe::end_with_parent();
        words.remove(1);
    } else if let Some(gate) = gate::Gate::of(&words) {
        return gate.pass();
    }
    environment::parse(words).and_then(run).unwrap_or_else(|problem| {
        output::to_stderr(&format!("error: {}\n", text::printable(&problem.0)));
        ExitCode::from(BAD_INPUT)
    })
}

fn run(Arguments { command, options }: Arguments) -> Result<ExitCode, BadInput> {
    output::choose_colour(options.color);
    output::note_named_files(&options);
    match command.unwrap_or(Command::Check) {
        Command::Check => return check::run(&options),
        Command::Run { command } => return run::check(options, &command),
        Command::Recommend { packages } => return recommend::run(&options, &packages),
        Command::Summarize { files } => return summarize::run(&options, files),
        Command::Snapshot => snapshot::run(&options)?,
        Command::Explain { what } => explain::run(&options, &what)?,
        Command::Matrix { table } => matrix::run(&options, table.as_deref())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut groups::command(),
                env!("CARGO_PKG_NAME"),
                &mut script,
            );
            output::to_stdout(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn exit_code(verdict: Verdict) -> ExitCode {
    if verdict == Verdict::Fail { ExitCode::from(NOT_READY) } else { ExitCode::SUCCESS }
}
