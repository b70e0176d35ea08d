//! The status of each row, from what became of the findings about it.

use std::collections::BTreeMap;

use super::diagnostics::Row;
use super::policy::Decision;
use super::{Check, CheckId, Finding, GpuCheck, Severity, Status};
use crate::util::text;

pub(super) fn checks(
    rows: Vec<Row>,
    decided: &[(Finding, Decision)],
    skip: &[CheckId],
) -> Vec<Check> {
    let mut by_check: BTreeMap<CheckId, Vec<Row>> = BTreeMap::new();
    for row in rows {
        by_check.entry(row.check).or_default().push(row);
    }
    let check = |(id, rows): (CheckId, Vec<Row>)| {
        if skip.contains(&id) {
            let summary = "skipped with --skip".to_owned();
            return Check { id, status: Status::Skip, summary, cause: None, gpus: Vec::new() };
        }
        check(id, &rows, decided)
    };
    by_check.into_iter().map(check).collect()
}

fn check(id: CheckId, rows: &[Row], decided: &[(Finding, Decision)]) -> Check {
    let mut gpus = Vec::new();
    for row in rows {
        let Some(index) = row.gpu else { continue };
        let (status, summary) = settle(row, decided);
        gpus.push(GpuCheck {
            index,
            status,
            summary,
            cause: worst(row, decided).map(|own| own.kind.code),
        });
    }
    let statuses = rows.iter().map(|row| row.status);
    let whole = Row {
        check: id,
        gpu: None,
        // A row is ok only if all its parts are.
        status: statuses.filter(|status| *status != Status::Pass).max().unwrap_or(Status::Pass),
        summary: text::join(rows.iter().map(|row| &row.summary), "; "),
    };
    let (status, summary) = settle(&whole, decided);
    Check { id, status, summary, cause: worst(&whole, decided).map(|own| own.kind.code), gpus }
}

/// A row with a problem that does not count is skipped, never ok, and says why.
fn settle(row: &Row, decided: &[(Finding, Decision)]) -> (Status, String) {
    let problems = || decided.iter().filter(|(finding, _)| is_problem_of(row, finding));
    match worst(row, decided).map(Finding::severity) {
        Some(Severity::Fail) => return (Status::Fail, row.summary.clone()),
        Some(Severity::Warn) => return (Status::Warn, row.summary.clone()),
        Some(Severity::Note) | None => {}
    }
    let reason = problems().find_map(|(finding, decision)| match decision {
        Decision::Counts => None,
        Decision::Ignored => Some(format!("{} is ignored", finding.kind.code)),
        Decision::Skipped(check) => Some(format!("{} is skipped with {check}", finding.kind.code)),
        Decision::Hidden(cause) => Some(format!("see {cause} first")),
    });
    match reason {
        Some(reason)
            if row.status == Status::Pass
                || (row.status == Status::Skip && row.check == CheckId::Ptxas) =>
        {
            (Status::Skip, format!("{} ({reason})", row.summary))
        }
        _ => (row.status, row.summary.clone()),
    }
}

/// The first of the most severe.
fn worst<'a>(row: &Row, decided: &'a [(Finding, Decision)]) -> Option<&'a Finding> {
    let counted = decided.iter().filter(|(_, decision)| *decision == Decision::Counts);
    let problems =
        counted.map(|(finding, _)| finding).filter(|finding| is_problem_of(row, finding));
    problems.rev().max_by_key(|finding| finding.severity())
}

fn is_problem_of(row: &Row, finding: &Finding) -> bool {
    let on_check =
        finding.check() == row.check || finding.framework.map(CheckId::from) == Some(row.check);
    let on_gpu = row.gpu.is_none_or(|gpu| finding.gpus.is_empty() || finding.gpus.contains(&gpu));
    finding.severity() > Severity::Note && on_check && on_gpu
}
