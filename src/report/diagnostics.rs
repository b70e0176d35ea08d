//! Collects the checks' rows and findings.

use super::{CheckId, Finding, ModelFigures, Status};

/// What each check saw, and every problem. [`super::Policy`] makes it a report.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub(super) rows: Vec<Row>,
    pub findings: Vec<Finding>,
    pub model: Option<ModelFigures>,
}

/// One line of the report's table.
#[derive(Debug)]
pub(super) struct Row {
    pub check: CheckId,
    pub gpu: Option<usize>,
    /// Its status if no finding is about it.
    pub status: Status,
    pub summary: String,
}

impl Diagnostics {
    pub fn row(&mut self, check: CheckId, status: Status, summary: impl Into<String>) {
        self.rows.push(Row { check, gpu: None, status, summary: summary.into() });
    }

    pub fn gpu_row(
        &mut self,
        check: CheckId,
        gpu: usize,
        status: Status,
        summary: impl Into<String>,
    ) {
        self.rows.push(Row { check, gpu: Some(gpu), status, summary: summary.into() });
    }

    /// Marks the rows that come from `--assume`.
    pub fn mark_assumed(&mut self, check: CheckId) {
        for row in self.rows.iter_mut().filter(|row| row.check == check) {
            row.summary.push_str(" (assumed)");
        }
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings);
    }
}
