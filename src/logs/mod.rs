//! Names the causes that fit a log, and says which of them a machine confirms.
//!
//! `reader` cleans the lines, `index` finds every known phrase in them, and `scan` keeps what the
//! three kinds of rule make of those: `nvidia`, `rules` and `sentences`. Then `ranking` orders the
//! causes, and `fixes` fits a fix to each.

mod details;
mod fixes;
mod index;
mod memory;
mod normalize;
mod nvidia;
mod ranking;
mod reader;
mod rule_out;
mod rules;
mod scan;
mod sentences;
#[cfg(test)]
mod tests;
mod values;
mod window;

use std::cmp::Reverse;

use serde::Serialize;

use crate::facts::pasted::Pasted;
use crate::matrix::Matrix;
use crate::report::errors::NvidiaError;
use crate::report::{Kind, Report, ReportedFinding, ReportedFix, Severity, TextFacts, codes};
use details::Log;
use memory::Diagnosis;
use ranking::PossibleCause;
pub use reader::LogReader;
use rule_out::CheckedMachine;
use rules::Strength;
pub use scan::Scan;
use window::Quote;

/// What `explain` says of a log.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explanation<'a> {
    /// Those that the machine confirms, and then the likeliest.
    pub matches: Vec<Match<'a>>,
    /// Each error of NVIDIA's libraries in the log, once.
    pub errors: Vec<LoggedError>,
    /// Lines that look like GPU errors, and fit no cause.
    pub unrecognized: Vec<LogLine>,
    /// The first of `memory_errors`.
    pub memory: Option<Diagnosis>,
    /// Each distinct error of running out of GPU memory.
    pub memory_errors: Vec<Diagnosis>,
    /// The machine's failures of which the log shows nothing.
    pub other_failures: Vec<&'static str>,
    /// The facts of the text that were checked in place of this machine's.
    pub from_text: Option<&'a TextFacts>,
    /// Whether they describe another machine, so that nothing of this one counts.
    pub is_other_machine: bool,
}

/// One cause that fits a line of the log.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Match<'a> {
    pub code: &'static str,
    pub title: &'static str,
    pub line: String,
    pub line_number: usize,
    /// None when the machine cannot tell.
    pub confirmed: Option<bool>,
    /// Never empty. The best comes first.
    pub fix: Vec<ReportedFix>,
    pub findings: Vec<&'a ReportedFinding>,
    #[serde(skip)]
    pub kind: &'static Kind,
}

/// A line of the log, or the part of a long one that matters.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LogLine {
    pub line: String,
    pub line_number: usize,
}

/// One of NVIDIA's errors, with the first line that has it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LoggedError {
    #[serde(flatten)]
    pub error: &'static NvidiaError,
    #[serde(flatten)]
    pub at: LogLine,
}

impl From<&Quote> for LogLine {
    fn from(quote: &Quote) -> Self {
        Self { line: quote.text.clone(), line_number: quote.number }
    }
}

impl Match<'_> {
    /// A note, such as on preallocation, is true of healthy machines too.
    pub fn is_alarming(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity > Severity::Note)
    }

    pub fn is_of_memory(&self) -> bool {
        is_of_memory(self.kind)
    }
}

fn is_of_memory(kind: &Kind) -> bool {
    [&codes::VRAM_LOW, &codes::MODEL_TOO_LARGE].contains(&kind)
}

/// `text` has what the log says of its machine.
pub fn explain<'a>(
    scan: &Scan,
    text: &Pasted,
    report: &'a Report,
    matrix: &Matrix,
) -> Explanation<'a> {
    let mut log = Log::new(scan, text, &report.machine, matrix);
    log.planned = &report.planned;
    let checked = CheckedMachine { report, log: &log };
    let mut causes = ranking::on_its_system(ranking::causes(&log), &log);
    add_failures(&mut causes, &checked);

    let has_run_out =
        |own: &&PossibleCause| own.strength == Strength::Certain && is_of_memory(own.kind);
    let memory_errors = match causes.iter().find(has_run_out) {
        Some(cause) => memory::diagnose_all(&log.at(cause.quote), report),
        None => Vec::new(),
    };
    let mut ranked = Vec::new();
    for cause in &causes {
        let own = compare(&checked, cause, memory_errors.first());
        // A cause that the error names was true then, even if the machine is fine now.
        let is_doubtful = own.confirmed == Some(false) && !cause.is_named();
        ranked.push(((!own.is_alarming(), Reverse(cause.strength), is_doubtful), own));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let matches: Vec<Match> = ranked.into_iter().map(|(_, own)| own).collect();

    let mut other_failures = Vec::new();
    for finding in report.findings.iter().filter(|finding| finding.severity == Severity::Fail) {
        let is_listed = other_failures.contains(&finding.code);
        if !is_listed && matches.iter().all(|cause| cause.code != finding.code) {
            other_failures.push(finding.code);
        }
    }
    let explained =
        causes.iter().map(|cause| cause.quote).chain(scan.errors.iter().map(|(_, at)| at));
    let is_unexplained = |quote: &&Quote| explained.clone().all(|own| own.order != quote.order);
    Explanation {
        matches,
        errors: scan
            .errors
            .iter()
            .map(|(error, quote)| LoggedError { error, at: quote.into() })
            .collect(),
        unrecognized: scan.unrecognized.iter().filter(is_unexplained).map(LogLine::from).collect(),
        memory: memory_errors.first().cloned(),
        memory_errors,
        other_failures,
        from_text: report.from_text.as_ref().filter(|text| !text.facts.is_empty()),
        is_other_machine: false,
    }
}

/// Whatever fails on the machine is a reason why a program sees no GPU.
fn add_failures(causes: &mut Vec<PossibleCause>, checked: &CheckedMachine) {
    let Some(vague) = causes.iter().position(|cause| cause.is_vague) else { return };
    for kind in codes::all().filter(|kind| checked.hides_gpus(kind)) {
        if causes.iter().all(|cause| cause.kind != kind) {
            causes.push(causes[vague].with_kind(kind));
        }
    }
}

fn compare<'a>(
    checked: &CheckedMachine<'a, '_>,
    cause: &PossibleCause,
    memory: Option<&Diagnosis>,
) -> Match<'a> {
    let (kind, log) = (cause.kind, checked.log);
    let findings = checked.findings_of(kind);
    let confirmed = if !findings.is_empty() {
        Some(true)
    } else if checked.rules_out(kind) {
        Some(false)
    } else {
        None
    };
    let of_finding = findings.iter().map(|finding| &finding.fix).find(|fix| !fix.is_empty());
    let of_memory = memory.filter(|_| is_of_memory(kind)).map(|memory| &memory.fix);
    let fix = of_finding.or(of_memory).cloned().unwrap_or_else(|| {
        let fixes = fixes::fitting(kind, cause.advice, &log.at(cause.quote));
        fixes.iter().map(|fix| fix.render(log.machine)).collect()
    });
    let LogLine { line, line_number } = cause.quote.into();
    Match { code: kind.code, title: kind.title, line, line_number, confirmed, fix, findings, kind }
}
