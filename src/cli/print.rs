//! The commands that judge nothing: `snapshot`, `matrix` and `completions`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use clap::CommandFactory;

use super::arguments::{Arguments, Format, Options};
use super::check::Checker;
use super::output::{self, Document};
use crate::facts::redact;
use crate::matrix::Matrix;
use crate::render::{self, Page, markdown};
use crate::util::input::BadInput;

pub fn snapshot(options: &Options) -> Result<ExitCode, BadInput> {
    let checker = Checker::new(options)?;
    let mut machine = checker.facts.completed(checker.source());
    if options.machine.redact {
        machine = redact::redacted(machine)?;
    }
    let json = &|indented| output::json_line(&machine, indented);
    // A snapshot has no text form.
    let format =
        Some(options.format()).filter(|format| *format != Format::Text).unwrap_or(Format::Json);
    let markdown = &|| Ok(markdown::snapshot(&json(false)?));
    let document = Document { text: Page::default(), json, markdown: Some(markdown), report: None };
    document.emit_as(format, options)?;
    Ok(ExitCode::SUCCESS)
}

pub fn matrix(options: &Options, only: Option<&str>) -> Result<ExitCode, BadInput> {
    let matrix = Matrix::load(options.machine.compat.as_deref())?;
    let tables = matrix.as_json(only);
    let page =
        if output::needs_text(options) { render::matrix::page(&tables) } else { Page::default() };
    output::emit(options, page, &BTreeMap::from([("tables", tables)]))?;
    Ok(ExitCode::SUCCESS)
}

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode, BadInput> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
    output::to_stdout(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}
