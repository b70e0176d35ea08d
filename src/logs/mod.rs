//! Names the causes that fit a log, and says which of them a machine confirms.

mod exact;
mod memory;
mod memory_fixes;
mod memory_stats;
mod normalize;
mod progress;
mod ranking;
mod reader;
mod rule_out;
mod scan;
mod signatures;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::Serialize;

use crate::facts::pasted::Pasted;
use crate::matrix::Matrix;
use crate::report::{
    CheckId, Kind, Report, ReportedFinding, ReportedFix, Severity, Status, TextFacts, Verdict,
    codes,
};
use crate::util::units::Size;
use memory::{Diagnosis, ErrorContext, Shortage};
use memory_stats::MemoryStats;
use ranking::PossibleCause;
pub use reader::LogReader;
use rule_out::CheckedMachine;
use scan::KnownProgram;
pub use scan::Scan;
use signatures::Strength;

const MAX_MEMORY_ERRORS: usize = 8;

/// What `explain` says of a log.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explanation<'a> {
    /// Those that the machine confirms, and then the likeliest.
    pub matches: Vec<Match<'a>>,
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
    let has_own_code =
        matches!(scan.program(), Some(KnownProgram::LlamaCpp | KnownProgram::Ollama));
    let checked = CheckedMachine { report, in_log: scan.frameworks.clone(), text, has_own_code };
    let causes = ranking::on_machine(ranking::causes(scan), text, report.machine.host.os);

    let has_run_out =
        |cause: &PossibleCause| cause.strength == Strength::Certain && is_of_memory(cause.kind);
    let memory_errors =
        if causes.iter().any(has_run_out) { memory_errors(scan, text, report) } else { Vec::new() };
    let mut ranked: Vec<_> = causes
        .iter()
        .map(|cause| {
            let own = compare(&checked, cause, memory_errors.first(), matrix);
            // A cause that the error names was true then, even if the machine is fine now.
            let is_doubtful = own.confirmed == Some(false) && !cause.is_named();
            ((!own.is_alarming(), Reverse(cause.strength), is_doubtful), own)
        })
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let matches: Vec<Match> = ranked.into_iter().map(|(_, own)| own).collect();

    let mut other_failures = Vec::new();
    for finding in report.findings.iter().filter(|finding| finding.severity == Severity::Fail) {
        let is_listed = other_failures.contains(&finding.code);
        if !is_listed && matches.iter().all(|cause| cause.code != finding.code) {
            other_failures.push(finding.code);
        }
    }
    let from_text = report.from_text.as_ref().filter(|text| !text.facts.is_empty());
    let memory = memory_errors.first().cloned();
    Explanation {
        matches,
        memory,
        memory_errors,
        other_failures,
        from_text,
        is_other_machine: false,
    }
}

fn compare<'a>(
    checked: &CheckedMachine<'a, '_>,
    cause: &PossibleCause,
    memory: Option<&Diagnosis>,
    matrix: &Matrix,
) -> Match<'a> {
    let (kind, report, line) = (cause.kind, checked.report, cause.quote.text.clone());
    let findings: Vec<_> = report.findings_of(kind).collect();
    let confirmed = if !findings.is_empty() {
        Some(true)
    } else if checked.rules_out(kind) {
        Some(false)
    } else {
        None
    };
    let of_finding = findings.iter().map(|finding| &finding.fix).find(|fix| !fix.is_empty());
    let of_memory = memory.filter(|_| is_of_memory(kind)).map(|memory| &memory.fix);
    let fix = match (of_finding.or(of_memory), cause.fix) {
        (Some(fix), _) => fix.clone(),
        (None, Some(fix)) => vec![fix.clone()],
        (None, None) => {
            let exact =
                exact::fix(kind, &line, report, matrix).map(|fix| fix.render(&report.machine));
            exact.into_iter().chain([kind.fix.to_reported()]).collect()
        }
    };
    let (code, title, line_number) = (kind.code, kind.title, cause.quote.number);
    Match { code, title, line, line_number, confirmed, fix, findings, kind }
}

fn memory_errors(scan: &Scan, text: &Pasted, report: &Report) -> Vec<Diagnosis> {
    let has_room_now = report.verdict == Verdict::Pass
        && !report.machine.is_described()
        && report
            .checks
            .iter()
            .any(|check| check.id == CheckId::Vram && check.status == Status::Pass);
    let mut distinct: Vec<Diagnosis> = Vec::new();
    for stats in scan.memory.errors() {
        let (gpu_size, program) = (gpu_size(stats, report), scan.program());
        let setting =
            ErrorContext { gpu_size, program, cards: &text.cards, machine: &report.machine };
        let mut error = memory::diagnose(stats, &setting);
        if error.cause == Shortage::Unclear && has_room_now {
            error.message += " This machine passes every check, and has free memory now.";
        }
        // A further one without figures adds nothing.
        let is_new = distinct.iter().all(|known| known.message != error.message);
        if is_new && (distinct.is_empty() || error.cause != Shortage::Unclear) {
            distinct.push(error);
        }
    }
    distinct.truncate(MAX_MEMORY_ERRORS);
    distinct
}

/// From the name in the log, else from the machine, if its GPUs are alike and are those of the log.
fn gpu_size(stats: &MemoryStats, report: &Report) -> Option<Size> {
    let name = stats.gpu.as_deref();
    if let Some(size) = name.and_then(size_in_name) {
        return Some(size);
    }
    let is_named = |model: &str| {
        name.is_none_or(|name| normalize::normalize(model.as_bytes()) == name.as_bytes())
    };
    let gpus = report.machine.gpus.items().iter();
    let named = gpus.filter(|gpu| gpu.name.as_deref().is_some_and(is_named));
    let mut sizes = named.filter_map(|gpu| gpu.total_bytes);
    let first = sizes.next()?;
    sizes.all(|size| size == first).then_some(first)
}

/// The 80 GB of `h100'80gbhbm3`.
fn size_in_name(name: &str) -> Option<Size> {
    let (before, _) = name.split_once("gb")?;
    let digits = before.rsplit(|c: char| !c.is_ascii_digit()).next()?;
    format!("{digits}g").parse().ok()
}
