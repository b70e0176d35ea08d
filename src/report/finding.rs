//! A problem as a check states it: data, with nothing dropped and nothing rendered.

use std::sync::atomic::{AtomicU64, Ordering};

use super::symptoms::{Placeholder, Symptom};
use super::{Certainty, CheckId, Fix, JobNeed, Kind, Scope, Severity};
use crate::snapshot::{Caller, FrameworkId};

/// Lets one finding point at another, however either is changed afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FindingId(u64);

/// Says whether one finding is the cause of another, and so is to be fixed first.
pub type IsCause = fn(cause: &Finding, effect: &Finding) -> bool;

/// Which error the user would see.
#[derive(Clone, Debug)]
pub(super) enum Typical {
    /// The code's first symptom that fits the system and the framework.
    Usual,
    Chosen(Symptom),
    /// The problem is silent.
    None,
}

/// One problem, or one thing worth knowing.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(super) id: FindingId,
    pub kind: &'static Kind,
    /// What the fault does to a job, if it is real and the job needs its subject.
    pub harm: Severity,
    pub certainty: Certainty,
    need: JobNeed,
    pub scope: Scope,
    check: Option<CheckId>,
    /// The check that also saw it, and reports it when its own check is skipped.
    pub(super) also_seen_by: Option<CheckId>,
    /// One short sentence that says what is wrong.
    pub headline: String,
    pub details: Vec<String>,
    pub(super) typical: Typical,
    pub(super) error_values: Vec<(Placeholder, String)>,
    /// Alternatives, the best first.
    pub fixes: Vec<Fix>,
    /// By CUDA's numbers. Empty when it is not about particular GPUs.
    pub gpus: Vec<usize>,
    pub framework: Option<FrameworkId>,
    /// The package or program that it is about.
    pub(super) subject: Option<String>,
    /// The others that have the same problem.
    other_subjects: Vec<String>,
    /// The file that is at fault whoever uses it. Findings with one code and file are merged.
    pub(super) shared_file: Option<String>,
    /// The findings to fix first. The policy shows this one only if none of them counts.
    pub(super) hidden_by: Vec<FindingId>,
    /// Which findings of other checks hide it, and which it hides.
    pub(super) causes_elsewhere: Option<IsCause>,
    pub(super) effects_elsewhere: Option<IsCause>,
    /// It is why the job lacks GPUs.
    pub explains_missing_gpus: bool,
    /// Whatever explains missing GPUs hides it.
    pub(super) needs_gpus: bool,
    /// Whether it can go away by itself, which `--wait` waits for.
    pub(super) is_temporary: bool,
}

impl Kind {
    pub fn finding(&'static self, harm: Severity, headline: impl Into<String>) -> Finding {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Finding {
            id: FindingId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            kind: self,
            harm,
            certainty: Certainty::Certain,
            need: JobNeed::Yes,
            scope: self.scope,
            check: self.check,
            also_seen_by: None,
            headline: headline.into(),
            details: Vec::new(),
            typical: Typical::Usual,
            error_values: Vec::new(),
            fixes: Vec::new(),
            gpus: Vec::new(),
            framework: None,
            subject: None,
            other_subjects: Vec::new(),
            shared_file: None,
            hidden_by: Vec::new(),
            causes_elsewhere: None,
            effects_elsewhere: None,
            explains_missing_gpus: false,
            needs_gpus: false,
            is_temporary: false,
        }
    }

    pub fn fail(&'static self, headline: impl Into<String>) -> Finding {
        self.finding(Severity::Fail, headline)
    }

    pub fn warn(&'static self, headline: impl Into<String>) -> Finding {
        self.finding(Severity::Warn, headline)
    }

    pub fn note(&'static self, headline: impl Into<String>) -> Finding {
        self.finding(Severity::Note, headline)
    }
}

impl Finding {
    pub fn check(&self) -> CheckId {
        self.check.or(self.framework.map(CheckId::from)).unwrap_or(CheckId::Python)
    }

    pub fn is_about(&self, subject: &str) -> bool {
        self.subject.as_deref() == Some(subject)
    }

    /// Whether this framework, package or program is among those that have the problem.
    pub fn concerns(&self, name: &str) -> bool {
        self.subject().iter().chain(&self.other_subjects).any(|own| own == name)
    }

    pub fn need(&self) -> JobNeed {
        self.need
    }

    pub fn severity(&self) -> Severity {
        Severity::of(self.harm, &self.certainty, self.need)
    }

    pub fn is_failure(&self) -> bool {
        self.severity() == Severity::Fail
    }

    /// The package, framework or program that it is about.
    pub fn subject(&self) -> Option<String> {
        self.subject.clone().or(self.framework.map(|id| id.to_string()))
    }

    /// The details, and then why it is no failure.
    pub(super) fn all_details(&self, caller: Caller) -> Vec<String> {
        let mut details = self.details.clone();
        match (&self.certainty, self.need) {
            (Certainty::Uncertain(reason), _) => details.push(reason.clone()),
            (_, JobNeed::OnlyIf(condition)) if self.harm == Severity::Fail => {
                details.extend(condition.remark(self.subject().as_deref(), caller));
            }
            _ => {}
        }
        details
    }

    /// The headline and the details as one line.
    pub fn message(&self, caller: Caller) -> String {
        let mut message = self.headline.clone();
        for detail in self.all_details(caller) {
            // A detail that ends in a path has no full stop of its own.
            message.push_str(if message.ends_with('.') { " " } else { ". " });
            message.push_str(&detail);
        }
        message
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        self.details([detail])
    }

    pub fn details(mut self, details: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.details.extend(details.into_iter().map(Into::into));
        self
    }

    pub fn fix(self, fix: Fix) -> Self {
        self.fixes([fix])
    }

    pub fn fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    /// Puts these fixes before the others.
    pub fn fixes_first(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.splice(..0, fixes);
        self
    }

    /// For when no exact fix was found, and the code's general fix would mislead.
    pub fn or_advise(self, advice: &str) -> Self {
        if self.fixes.is_empty() { self.fix(Fix::advice(advice)) } else { self }
    }

    pub fn typical(self, symptom: Symptom) -> Self {
        Self { typical: Typical::Chosen(symptom), ..self }
    }

    pub fn without_symptoms(self) -> Self {
        Self { typical: Typical::None, ..self }
    }

    /// Puts this machine's value into the typical error, in place of the example's.
    pub fn error_value(mut self, placeholder: Placeholder, value: impl ToString) -> Self {
        self.error_values.push((placeholder, value.to_string()));
        self
    }

    pub fn under(self, check: CheckId) -> Self {
        Self { check: Some(check), ..self }
    }

    pub fn also_seen_by(self, check: CheckId) -> Self {
        Self { also_seen_by: Some(check), ..self }
    }

    pub fn for_framework(self, id: FrameworkId) -> Self {
        Self { framework: Some(id), scope: Scope::Job, ..self }
    }

    pub fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), scope: Scope::Job, ..self }
    }

    /// The first is the one that matters most.
    pub fn about_all(self, subjects: impl IntoIterator<Item = String>) -> Self {
        let mut subjects = subjects.into_iter();
        let subject = subjects.next();
        Self { subject, other_subjects: subjects.collect(), scope: Scope::Job, ..self }
    }

    pub fn with_scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub fn about_shared_file(self, path: &str) -> Self {
        Self { shared_file: Some(path.to_owned()), ..self }
    }

    pub fn on_gpus(self, gpus: impl IntoIterator<Item = usize>) -> Self {
        Self { gpus: gpus.into_iter().collect(), ..self }
    }

    pub fn hidden_by<'a>(mut self, causes: impl IntoIterator<Item = &'a Self>) -> Self {
        self.hidden_by.extend(causes.into_iter().map(|cause| cause.id));
        self
    }

    /// A check does not see the findings of the others, so it describes the ones that it means.
    pub fn hidden_if(self, is_cause: IsCause) -> Self {
        Self { causes_elsewhere: Some(is_cause), ..self }
    }

    pub fn hiding_if(self, is_cause: IsCause) -> Self {
        Self { effects_elsewhere: Some(is_cause), ..self }
    }

    pub fn explaining_missing_gpus(self) -> Self {
        Self { explains_missing_gpus: true, ..self.also_seen_by(CheckId::Gpu) }
    }

    pub fn hidden_by_missing_gpus(self) -> Self {
        Self { needs_gpus: true, ..self }
    }

    pub fn lacks_gpus_because_of(&self, cause: &Self) -> bool {
        self.needs_gpus && cause.explains_missing_gpus && cause.harm == Severity::Fail
    }

    pub fn temporary(self) -> Self {
        Self { is_temporary: true, ..self }
    }

    /// Makes the fault no more certain than its evidence.
    pub fn rests_on(self, evidence: impl Into<Certainty>) -> Self {
        Self { certainty: self.certainty.and(evidence.into()), ..self }
    }

    pub fn uncertain(self, reason: impl Into<String>) -> Self {
        self.rests_on(Certainty::uncertain(reason))
    }

    /// A package's fault on one GPU has two needs, and the job must have both.
    pub fn needed(self, need: JobNeed) -> Self {
        Self { need: self.need.min(need), ..self }
    }
}

/// Findings in the order in which to fix them: each is hidden by those before it.
pub fn in_order(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut ordered = Vec::new();
    for finding in findings {
        ordered.push(finding.hidden_by(&ordered));
    }
    ordered
}
