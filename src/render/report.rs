//! The report of one machine.

use super::table::StatusRow;
use super::{BOLD, DIM, FAIL, GOOD, PLAIN, Page, WARN, details, finding};
use crate::report::{Check, Report, Severity, Status, TextFacts, Verdict};

/// How much is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Warnings and failures alone.
    Quiet,
    Normal,
    Verbose,
}

pub fn page(report: &Report, detail: Detail) -> Page {
    let mut page = Page::default();
    let is_quiet = detail == Detail::Quiet;
    if let (Some(text), false) = (&report.from_text, is_quiet) {
        write_text_facts(&mut page, text);
    }
    if detail == Detail::Verbose {
        details::write(&mut page, &report.machine, &report.planned);
    }
    if !is_quiet {
        page.gap();
        page.status_table(
            ["Check", "Status", "Found"],
            report.checks.iter().flat_map(rows).collect(),
        );
    }
    if let (Some(bar), false) =
        (report.model.as_ref().and_then(|own| own.memory.as_ref()), is_quiet)
    {
        page.gap();
        super::memory_bar::write(&mut page, bar);
    }
    for shown in report.findings.iter().filter(|one| !is_quiet || one.severity > Severity::Note) {
        page.gap();
        finding::write(&mut page, shown);
    }
    if !is_quiet || report.verdict != Verdict::Pass {
        page.gap();
        write_verdict(&mut page, report);
    }
    page
}

/// For Python's `NotReadyError`. The verdict comes first, as it follows the exception's name.
pub fn refusal(report: &Report) -> Page {
    let mut page = Page::default();
    write_verdict(&mut page, report);
    for alarm in report.findings.iter().filter(|one| one.severity > Severity::Note) {
        page.gap();
        finding::write(&mut page, alarm);
    }
    page
}

pub fn write_text_facts(page: &mut Page, text: &TextFacts) {
    if !text.facts.is_empty() {
        page.paragraph(BOLD, "Read from the text: ", &text.facts.join(", "), 2);
    }
    if !text.unclear.is_empty() {
        page.paragraph(PLAIN, "Not stated clearly, so unknown: ", &text.unclear.join(", "), 2);
    }
}

/// A row for each GPU, with neighbours that read the same folded into one.
pub(super) fn rows(check: &Check) -> Vec<StatusRow<3>> {
    if check.gpus.is_empty() {
        return vec![row(check.id.to_string(), check.status, &check.summary)];
    }
    let mut rows = Vec::new();
    for same in check.gpus.chunk_by(|a, b| (a.status, &a.summary) == (b.status, &b.summary)) {
        let numbers = match same {
            [first, .., last] => format!("{}-{}", first.index, last.index),
            _ => same[0].index.to_string(),
        };
        rows.push(row(format!("{} {numbers}", check.id), same[0].status, &same[0].summary));
    }
    rows
}

fn row(name: String, status: Status, summary: &str) -> StatusRow<3> {
    let (word, style) = match status {
        Status::Pass => ("ok", GOOD),
        Status::Warn => ("WARN", WARN),
        Status::Fail => ("FAIL", FAIL),
        Status::Skip => ("skip", DIM),
        Status::Unknown => ("unknown", DIM),
    };
    StatusRow { cells: [name, word.to_owned(), summary.to_owned()], style }
}

fn write_verdict(page: &mut Page, report: &Report) {
    let style = match report.verdict {
        Verdict::Pass if report.has_results() => GOOD.bold(),
        Verdict::Pass | Verdict::Warn => WARN,
        Verdict::Fail => FAIL,
    };
    let code = report.findings.first().filter(|_| report.verdict != Verdict::Pass);
    let more = code.map(|finding| format!("Learn more: cuda-preflight explain {}", finding.code));
    // A failure says enough, unless it rests on what is only assumed.
    let shows_basis = report.verdict != Verdict::Fail || !report.machine.assumed.is_empty();
    if !shows_basis {
        return page.paragraph(
            style,
            &format!("{} ", report.headline),
            &more.unwrap_or_default(),
            2,
        );
    }
    page.paragraph(style, &format!("{} ", report.headline), &report.basis, 2);
    if let Some(more) = more {
        page.line(0, PLAIN, &more);
    }
}
