//! A finding as the report shows it.

use serde::Serialize;

use super::finding::Typical;
use super::fix::cluster;
use super::symptoms::{Placeholder, Symptom};
use super::{CheckId, Finding, ReportedFix, Scope, Severity};
use crate::snapshot::Snapshot;

/// One problem, or one thing worth knowing.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Finding"))]
pub struct ReportedFinding {
    pub code: &'static str,
    pub severity: Severity,
    pub check: CheckId,
    #[cfg_attr(test, schemars(default))]
    pub scope: Scope,
    /// The package or program that it is about. Of several, the one that matters most.
    pub subject: Option<String>,
    /// The headline and the details as one line.
    pub message: String,
    /// One short sentence that says what is wrong.
    #[cfg_attr(test, schemars(default))]
    pub headline: String,
    #[cfg_attr(test, schemars(default))]
    pub details: Vec<String>,
    /// A whole line that other software prints when it meets this problem.
    pub typical_error: Option<String>,
    /// Parts of such lines, to search a log for. The most typical comes first.
    pub symptoms: Vec<&'static str>,
    /// Alternatives, the best first.
    pub fix: Vec<ReportedFix>,
    /// The GPUs that it affects, by CUDA's numbers. Empty when it is not about particular ones.
    pub gpus: Vec<usize>,
    /// The frameworks that it affects.
    pub affects: Vec<CheckId>,
    /// Whether `--ignore` turned it into a note.
    pub ignored: bool,
    /// Whether `--wait` may see it go away.
    #[serde(skip)]
    pub is_temporary: bool,
}

impl ReportedFinding {
    /// The word before its code.
    pub fn level(&self) -> String {
        if self.ignored { "ignored".to_owned() } else { self.severity.to_string() }
    }

    pub(super) fn new(finding: &Finding, machine: &Snapshot) -> Self {
        let symptoms = symptoms(finding, machine);
        let fixes = cluster::within_reach(&finding.fixes, finding.scope, machine);
        let mut fix: Vec<_> = fixes.iter().map(|fix| fix.render(machine)).collect();
        if fix.is_empty() && finding.severity() > Severity::Note {
            fix.push(finding.kind.fix.to_fix().render(machine));
        }
        Self {
            code: finding.kind.code,
            severity: finding.severity(),
            check: finding.check(),
            scope: finding.scope,
            subject: finding.subject(),
            message: finding.message(machine.host.caller),
            headline: finding.headline.clone(),
            details: finding.all_details(machine.host.caller),
            typical_error: typical_error(finding, machine),
            symptoms: symptoms.iter().map(|symptom| symptom.fragment).collect(),
            fix,
            gpus: finding.gpus.clone(),
            affects: finding.framework.into_iter().map(CheckId::from).collect(),
            ignored: false,
            is_temporary: finding.is_temporary,
        }
    }
}

/// How likely this user is to see a symptom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    Likely,
    /// It comes from a framework that the user may install later.
    Possible,
    /// It comes from another system or another framework.
    Never,
}

fn relevance(symptom: &Symptom, finding: &Finding, machine: &Snapshot) -> Relevance {
    if !symptom.is_seen_on(machine.host.os) {
        return Relevance::Never;
    }
    let Some(source) = symptom.framework else { return Relevance::Likely };
    match finding.framework {
        Some(own) if own == source => Relevance::Likely,
        Some(_) => Relevance::Never,
        None if machine.frameworks.iter().any(|other| other.id == source) => Relevance::Likely,
        None => Relevance::Possible,
    }
}

/// The one that this user would see comes first.
fn symptoms(finding: &Finding, machine: &Snapshot) -> Vec<Symptom> {
    let mut symptoms = finding.kind.symptoms.to_vec();
    let chosen = match finding.typical {
        Typical::None => return Vec::new(),
        Typical::Chosen(chosen) if !symptoms.contains(&chosen) => return vec![chosen],
        Typical::Chosen(chosen) => Some(chosen),
        Typical::Usual => None,
    };
    symptoms
        .sort_by_key(|symptom| (Some(*symptom) != chosen, relevance(symptom, finding, machine)));
    symptoms
}

fn typical_error(finding: &Finding, machine: &Snapshot) -> Option<String> {
    let candidates = match &finding.typical {
        Typical::Usual => finding.kind.symptoms,
        Typical::Chosen(chosen) => std::slice::from_ref(chosen),
        Typical::None => &[],
    };
    let relevance = |symptom: &&Symptom| relevance(symptom, finding, machine);
    let seen = candidates.iter().filter(|symptom| relevance(symptom) != Relevance::Never);
    let symptom = seen.min_by_key(relevance)?;
    Some(symptom.fill(&values(finding, machine)))
}

fn values(finding: &Finding, machine: &Snapshot) -> Vec<(Placeholder, String)> {
    let mut values = finding.error_values.clone();
    let index = finding.gpus.first().copied().unwrap_or(0);
    let Some(gpu) = machine.gpus.items().iter().find(|gpu| gpu.cuda_index == Some(index)) else {
        return values;
    };
    values.extend(gpu.name.clone().map(|name| (Placeholder::Gpu, name)));
    if let Some(capability) = gpu.compute_capability {
        values.push((Placeholder::Capability, capability.to_string()));
        values
            .push((Placeholder::Architecture, format!("{}{}", capability.major, capability.minor)));
    }
    values
}
