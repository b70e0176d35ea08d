//! The command line: its options, its output, and the commands.

mod arguments;
mod check;
mod deadline;
mod explain;
mod facts;
mod help;
mod meaning;
mod output;
mod parse;
mod print;
mod recommend;
mod run;
mod summarize;
mod target;
mod variables;
mod warnings;
mod wheel_facts;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::facts::redact;
use crate::probe::{self, worker};
use crate::report::Verdict;
use crate::snapshot::Snapshot;
use crate::util::input::BadInput;
use crate::util::text;
use arguments::{CheckOptions, Command, DetailOptions, MachineOptions, NeedOptions, Options};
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
    run(words).unwrap_or_else(|problem| {
        output::to_stderr(&format!("error: {}\n", text::printable(&problem.0)));
        ExitCode::from(BAD_INPUT)
    })
}

fn run(words: Vec<OsString>) -> Result<ExitCode, BadInput> {
    let (arguments, line) = parse::parse(words)?;
    let prepare = |options| {
        let default_python = arguments.default_python.clone();
        prepare(Options { default_python, ..options }, &line)
    };
    let none = Options::default();
    match arguments.command.unwrap_or(Command::Check(arguments.check)) {
        Command::Check(CheckOptions { path, mut options }) => {
            hide_names_if_asked(&options);
            if let Some(path) = path.or_else(variables::path) {
                options.add_target(&path)?;
            }
            check::run(&prepare(options))
        }
        Command::Run { command, options, warn_only } => {
            run::check(prepare(options), &command, warn_only)
        }
        Command::Recommend { named, packages, machine, output } => {
            let mut options = Options { packages, machine, output, ..none };
            hide_names_if_asked(&options);
            let words = if named.is_empty() { Vec::from_iter(variables::path()) } else { named };
            let named = options.add_targets_among(&words)?;
            recommend::run(&prepare(options), &named)
        }
        Command::Explain {
            what,
            needs,
            probes,
            cache,
            packages,
            machine,
            verdict,
            output,
            verbose,
        } => {
            let detail = DetailOptions { verbose, quiet: false };
            let options = Options {
                needs,
                probes,
                cache,
                packages,
                machine,
                verdict,
                output,
                detail,
                ..none
            };
            explain::run(&prepare(options), &what).map(|()| ExitCode::SUCCESS)
        }
        Command::Snapshot { gpus, probes, machine, output } => {
            let needs = NeedOptions { gpus, ..NeedOptions::default() };
            print::snapshot(&prepare(Options { needs, probes, machine, output, ..none }))
        }
        Command::Summarize {
            files,
            needs,
            compat,
            verdict,
            expect,
            list,
            output,
            redact,
            detail,
        } => {
            let machine = MachineOptions { compat, redact, ..MachineOptions::default() };
            let options = prepare(Options { needs, machine, verdict, output, detail, ..none });
            summarize::run(&options, files, expect.as_ref(), list)
        }
        Command::Matrix { table, compat, output } => {
            let machine = MachineOptions { compat, ..MachineOptions::default() };
            print::matrix(&prepare(Options { machine, output, ..none }), table.as_deref())
        }
        Command::Completions { shell } => print::completions(shell),
    }
}

/// What every command does first.
fn prepare(mut options: Options, line: &parse::CommandLine) -> Options {
    hide_names_if_asked(&options);
    for warning in warnings::all(line, &options) {
        output::warn(&warning);
    }
    output::choose_colour(options.output.color);
    output::note_named_files(&options);
    options.job_words.extend(line.job_words.iter().cloned());
    options
}

fn hide_names_if_asked(options: &Options) {
    if options.machine.redact {
        redact::hide_names(&Snapshot::unknown());
    }
}

fn exit_code(verdict: Verdict) -> ExitCode {
    if verdict == Verdict::Fail { ExitCode::from(NOT_READY) } else { ExitCode::SUCCESS }
}
