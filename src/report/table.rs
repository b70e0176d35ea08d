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
            return Check { id, status: Status::Skip, summary, gpus: Vec::new() };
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
        gpus.push(GpuCheck { index, status, summary });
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
    Check { id, status, summary, gpus }
}

/// A row with a problem that does not count is skipped, never ok, and says why.
fn settle(row: &Row, decided: &[(Finding, Decision)]) -> (Status, String) {
    let problems = || decided.iter().filter(|(finding, _)| is_problem_of(row, finding));
    let counted = problems().filter(|(_, decision)| *decision == Decision::Counts);
    match counted.map(|(finding, _)| finding.severity()).max() {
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
        Some(reason) if row.status == Status::Pass => {
            (Status::Skip, format!("{} ({reason})", row.summary))
        }
        _ => (row.status, row.summary.clone()),
    }
}

fn is_problem_of(row: &Row, finding: &Finding) -> bool {
    let on_check =
        finding.check() == row.check || finding.framework.map(CheckId::from) == Some(row.check);
    let on_gpu = row.gpu.is_none_or(|gpu| finding.gpus.is_empty() || finding.gpus.contains(&gpu));
    finding.severity() > Severity::Note && on_check && on_gpu
}
