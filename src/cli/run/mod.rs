//! `run`: check, then become the command.
//!
//! The check is a child process. However it ends, the parent can still start the command.

pub mod gate;
mod inference;

use std::ffi::OsString;
use std::process::ExitCode;

use super::arguments::{Format, Options};
use super::check;
use super::output::{self, Document};
use crate::render::report::{self, Detail};
use crate::render::{entrypoint, rank};
use crate::report::{Report, Verdict};
use crate::util::input::BadInput;
use crate::util::text;

const START: u8 = 0;
const REFUSED: u8 = 125;

/// The child's part. Its exit code says whether to start the command.
pub fn check(
    mut options: Options,
    command: &[OsString],
    warn_only: bool,
) -> Result<ExitCode, BadInput> {
    let (report, followed) = inference::check(&mut options, command)?;
    let text = match (options.detail(), report.verdict) {
        (Detail::Normal | Detail::Quiet, _) if report.is_later_rank() => rank::page(&report),
        (Detail::Normal, Verdict::Pass | Verdict::Warn) => {
            entrypoint::page(&report, options.machine.from.is_some(), &followed)
        }
        (detail, _) => report::page(&report, detail),
    };
    let json = &|_| output::json_line(&report, false);
    let markdown = &|| output::report_markdown(&report, &options);
    let document = Document { text, json, markdown: Some(markdown), report: Some(&report) };
    // Standard output belongs to the command.
    output::to_stderr(&document.printed(&options, false)?);
    let code = decide(&report, &options, command, warn_only);

    // A full or hung disk is no reason to stop the job.
    let document = Document { text: report::page(&report, options.detail()), ..document };
    if let Err(problem) = document.save(options.format(), &options) {
        output::warn(&format!("the report was not saved: {problem}"));
    }
    Ok(ExitCode::from(code))
}

fn decide(report: &Report, options: &Options, command: &[OsString], warn_only: bool) -> u8 {
    let name = text::printable(&command.first().cloned().unwrap_or_default().to_string_lossy());
    let say = |news: String| {
        if output::printed_format(options) != Format::Json && !report.is_later_rank() {
            output::to_stderr(&format!("cuda-preflight: {news}\n"));
        }
    };
    if report.verdict != Verdict::Fail {
        return START;
    }
    if warn_only {
        say(format!("starting {name} anyway"));
        return START;
    }
    say(not_started(&name));
    check::write_termination_log(report);
    REFUSED
}

fn not_started(name: &str) -> String {
    format!(
        "{name} was not started. To start it anyway, add --warn-only or set \
         CUDA_PREFLIGHT_WARN_ONLY=1"
    )
}
