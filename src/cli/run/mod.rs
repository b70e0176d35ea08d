//! `run`: check, then become the command.

mod engine;
mod launcher;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::arguments::{Format, Options};
use super::check::{self, Checker};
use super::output::{self, Document};
use crate::judge::job::{CacheType, Serving};
use crate::probe::{self, CommandsPython, model};
use crate::render::report::{self, Detail};
use crate::render::{entrypoint, rank};
use crate::report::{CheckId, Verdict};
use crate::snapshot::{GpuCount, GpuRequest, Model};
use crate::util::input::BadInput;
use crate::util::text;
use launcher::CommandLine;

const REFUSED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(mut options: Options, command: &[OsString]) -> Result<ExitCode, BadInput> {
    let [program, arguments @ ..] = command else {
        return Err(BadInput("run needs a command".into()));
    };
    let mut python = CommandsPython::of(command);
    let mask = CommandLine(&python.words).mask();
    python.variables.extend(mask.map(|mask| ("CUDA_VISIBLE_DEVICES".into(), mask)));
    if !python.unknown_variables.is_empty() {
        let variables = text::list(&python.unknown_variables);
        output::warn(&format!(
            "your command sets {variables}, and the check does not see that. Set variables before \
             cuda-preflight"
        ));
    }
    // The check sees what the job will see, and the command gets the environment as we got it.
    let mut command = Command::new(program);
    for (name, _) in &python.variables {
        match std::env::var_os(name) {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    probe::set_variables(&python.variables);
    options.default_python = python.interpreter.or(options.default_python);
    options.command_program = python.program;
    let words = CommandLine(&python.words).with_variables();
    let mut checker = checker_for(&mut options, &CommandLine(&words))?;
    checker.job.runs_command = true;
    checker.job.may_not_use_python = options.python.is_none() && !python.is_certain;
    checker.job.may_change_libraries = python.may_have_changed;
    (checker.job.script, checker.job.module) = (python.script, python.module);
    let report = checker.check_until_ready()?;

    let text = match (options.detail(), report.verdict) {
        (Detail::Normal | Detail::Quiet, _) if report.is_later_rank() => rank::page(&report),
        (Detail::Normal, Verdict::Pass | Verdict::Warn) => {
            entrypoint::page(&report, options.from.is_some())
        }
        (detail, _) => report::page(&report, detail),
    };
    let json = &|_| output::json_line(&report, false);
    let markdown = &|| output::report_markdown(&report, &options);
    let document = Document { text, json, markdown: Some(markdown) };
    // Standard output belongs to the command.
    output::to_stderr(&document.printed(&options, false)?);
    let document = Document { text: report::page(&report, options.detail()), ..document };
    // A full disk is no reason to stop the job.
    if let Err(problem) = document.save(options.format(), &options) {
        output::warn(&format!("the report was not saved: {problem}"));
    }
    let name = text::printable(&program.to_string_lossy());
    let say = |news: String| {
        if output::printed_format(&options) != Format::Json && !report.is_later_rank() {
            output::to_stderr(&format!("cuda-preflight: {news}\n"));
        }
    };
    match (report.verdict, options.warn_only) {
        (Verdict::Fail, false) => {
            say(format!(
                "{name} was not started. To start it anyway, add --warn-only or set \
                 CUDA_PREFLIGHT_WARN_ONLY=1"
            ));
            check::write_termination_log(&report);
            return Ok(ExitCode::from(REFUSED));
        }
        (Verdict::Fail, true) => say(format!("starting {name} anyway")),
        _ => {}
    }

    Ok(start(command.args(arguments)))
}

pub fn start_unchecked(program: &OsString, arguments: &[OsString]) -> ExitCode {
    output::to_stderr("cuda-preflight: CUDA_PREFLIGHT_DISABLE is set, so nothing was checked\n");
    start(Command::new(program).args(arguments))
}

/// Returns only if the command cannot be started.
fn start(command: &mut Command) -> ExitCode {
    let error = probe::become_command(command);
    let name = text::printable(&command.get_program().to_string_lossy());
    output::to_stderr(&format!("cuda-preflight: cannot run {name}: {error}\n"));
    ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN })
}

/// The command fills in what the options leave open.
fn checker_for(options: &mut Options, line: &CommandLine) -> Result<Checker, BadInput> {
    let wants_model = options.model.is_none() && !options.skip.contains(&CheckId::Model);
    let given = line.model().map(Path::new).filter(|_| wants_model);
    let model = given.and_then(model_of_command);
    options.command_gpus = line.gpus();
    if model.is_some() && line.uses_all_gpus() {
        options.command_gpus = GpuRequest::of(GpuCount::All);
    }

    let mut checker = Checker::new(options)?;
    checker.facts.model = checker.facts.model.or(model);
    if let (Some(serving), Some(model)) = (line.serving(), &checker.facts.model) {
        let quantizes = (serving.quantizes && !model.is_quantized).then_some("--quantization");
        let shrinking_option = serving.shrinking_option.or(quantizes);
        if let Some(option) = shrinking_option {
            output::warn(&format!(
                "with {option} the model's size is unknown, so it was not checked"
            ));
        }
        let is_auto = serving.cache_type == CacheType::default() && model.has_fp8_cache;
        checker.job.serving = Serving {
            context: options.context.or(serving.context),
            cache_type: options.kv_cache_dtype.unwrap_or(if is_auto {
                CacheType::FP8
            } else {
                serving.cache_type
            }),
            shrinking_option,
            downloads: line.model().is_some_and(|given| !Path::new(given).exists()),
            ..serving
        };
    }
    Ok(checker)
}

/// Nobody asked us for it, so one that is not here, or that we cannot read, stops nothing.
fn model_of_command(given: &Path) -> Option<Model> {
    if model::locate(given).is_none() {
        output::warn(&format!(
            "the model {} is not on this disk, so it was not checked",
            given.display()
        ));
        return None;
    }
    let unread = |problem: BadInput| output::warn(&format!("the model was not checked: {problem}"));
    model::read(given).map_err(unread).ok()
}
