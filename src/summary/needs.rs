//! The job's needs, checked against the snapshot in each host's report.

use serde::Deserialize;

use super::report::{HostFinding, HostReport};
use crate::install::PackageSpecs;
use crate::judge::{self, job::Job};
use crate::matrix::Matrix;
use crate::report::{Policy, ReportedFinding, Severity, Verdict, codes};
use crate::snapshot::Snapshot;

/// `--gpus`, `--min-vram` and `--require`.
pub struct Needs {
    pub job: Job,
    pub matrix: Matrix,
}

impl Needs {
    /// Only what the needs add. The host's own options decided the rest of its report.
    pub fn unmet_on(&self, report: &HostReport) -> Vec<HostFinding> {
        let Ok(machine) = Snapshot::deserialize(&report.machine) else {
            return vec![without_snapshot()];
        };
        // A host that is ready in its own report may have ignored the cause that hides ours.
        let with_hidden = report.verdict != Verdict::Fail;
        let before = self.findings(&machine, &Job::default(), true);
        let mut after = self.findings(&machine, &self.job, with_hidden);
        after.retain(|new| !before.iter().any(|old| is_same(old, new)));
        after.into_iter().map(HostFinding::from).collect()
    }

    fn findings(&self, machine: &Snapshot, job: &Job, with_hidden: bool) -> Vec<ReportedFinding> {
        let (packages, policy) = (PackageSpecs::default(), Policy::default());
        let mut report = judge::run(machine.clone(), &self.matrix, job, packages, &policy);
        if with_hidden {
            report.findings.append(&mut report.hidden);
        }
        report.findings
    }
}

fn is_same(one: &ReportedFinding, other: &ReportedFinding) -> bool {
    (one.code, one.severity, &one.headline) == (other.code, other.severity, &other.headline)
}

fn without_snapshot() -> HostFinding {
    HostFinding {
        code: codes::REQUIREMENT_UNMET.code.to_owned(),
        severity: Severity::Fail,
        scope: None,
        message: "The job's needs could not be checked: the facts in the report cannot be read."
            .to_owned(),
        headline: None,
        details: Vec::new(),
        fix: Vec::new(),
    }
}
