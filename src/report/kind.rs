//! What a finding code declares, once.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::symptoms::Symptom;
use super::{CheckId, Fix, ReportedFix, Step};
use crate::util::list::push_once;

/// All that is the same for every finding with one code. `explain` and the docs are made from it.
pub struct Kind {
    pub code: &'static str,
    /// None for a code that several checks can raise.
    pub check: Option<CheckId>,
    pub scope: Scope,
    pub title: &'static str,
    pub explanation: &'static str,
    /// The most typical first.
    pub symptoms: &'static [Symptom],
    pub fix: GeneralFix,
    pub ruled_out: RuledOut,
}

/// Whose problem it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Any GPU job on this machine would meet it.
    Machine,
    /// It depends on the job's packages, options or environment.
    #[default]
    Job,
}

/// The fix that needs no facts about the machine.
pub struct GeneralFix {
    pub text: &'static str,
    pub command: Option<&'static str>,
}

/// When a report without this finding shows that the machine does not have the problem.
pub enum RuledOut {
    /// It depends on what the job asks for, or it may have passed since.
    Never,
    /// A GPU was seen, and all of these are true.
    When(&'static [Examined]),
}

/// One thing that a report must have looked at.
pub enum Examined {
    /// This check came to a result.
    Check(CheckId),
    /// This check came to a result, or found that there is nothing to check.
    Searched(CheckId),
    /// The driver and the GPUs were probed, and not assumed.
    RealMachine,
    /// The check ran in a container, as the job may have.
    Container,
    /// The log's paths are those of the Python that was checked.
    SameEnvironment,
    /// `--deep` copied between the GPUs, and tried NCCL.
    LinksTested,
    /// A framework that the log names, installed or planned.
    Framework,
    /// The same, read from its files.
    InstalledFramework,
    /// The same, and it compiles with XLA.
    XlaFramework,
    /// No installed framework but an XLA one, so that the ptxas that matters is known.
    XlaOrNoFramework,
    /// No finding with this code, which would stand for this one too.
    NoFinding(&'static Kind),
}

impl GeneralFix {
    pub const fn advice(text: &'static str) -> Self {
        Self { text, command: None }
    }

    /// The command must work on every system that can have the problem.
    pub const fn run(text: &'static str, command: &'static str) -> Self {
        Self { text, command: Some(command) }
    }

    pub fn to_fix(&self) -> Fix {
        Fix::new(self.text, self.command.map(Step::run))
    }

    pub fn to_reported(&self) -> ReportedFix {
        ReportedFix { text: self.text.to_owned(), command: self.command.map(str::to_owned) }
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code)
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fragments: Vec<_> = self.symptoms.iter().map(|symptom| symptom.fragment).collect();
        let json = serde_json::json!({
            "code": self.code,
            "check": self.check,
            "scope": self.scope,
            "title": self.title,
            "explanation": self.explanation,
            "symptoms": fragments,
            "typical_errors": self.typical_errors(),
            "fix": [self.fix.to_reported()],
        });
        json.serialize(serializer)
    }
}

impl Kind {
    /// The whole line of each symptom, once.
    pub fn typical_errors(&self) -> Vec<&'static str> {
        let mut lines = Vec::new();
        for symptom in self.symptoms {
            push_once(&mut lines, symptom.line);
        }
        lines
    }
}
