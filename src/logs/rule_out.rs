//! A cause is ruled out only if the report examined all that its code asks for.

use crate::facts::pasted::Pasted;
use crate::matrix::profiles::profile;
use crate::report::{CheckId, Examined, Kind, Report, RuledOut, Status};
use crate::snapshot::FrameworkId;

/// A report, and the frameworks that the log names: another one says nothing of their problems.
pub struct CheckedMachine<'a, 'b> {
    pub report: &'a Report,
    pub in_log: Vec<FrameworkId>,
    pub text: &'b Pasted,
    /// Whether the log is of a program that brings its own GPU code.
    pub has_own_code: bool,
}

impl CheckedMachine<'_, '_> {
    /// For a code that the report has no finding of.
    pub fn rules_out(&self, kind: &Kind) -> bool {
        let RuledOut::When(conditions) = kind.ruled_out else { return false };
        // Pasted text describes too little of a machine to rule anything out.
        let is_stated = self.report.from_text.as_ref().is_some_and(|text| !text.facts.is_empty());
        if is_stated
            || self.text.has_unclear_hardware()
            || self.report.skipped_codes.contains(&kind.code)
        {
            return false;
        }
        self.has_result(CheckId::Gpu) && conditions.iter().all(|one| self.examined(one))
    }

    fn examined(&self, condition: &Examined) -> bool {
        let machine = &self.report.machine;
        match condition {
            Examined::Check(check) => self.has_result(*check),
            Examined::Searched(check) => self.status(*check) != Some(Status::Unknown),
            Examined::RealMachine => !machine.is_described(),
            Examined::Container => machine.host.container.is_some(),
            Examined::SameEnvironment => {
                !self.text.sites.is_empty() && !self.is_other_environment()
            }
            Examined::LinksTested => {
                machine.link_tests.as_ref().is_some_and(|tests| tests.nccl.is_some())
            }
            Examined::Framework => FrameworkId::ALL.into_iter().any(|id| self.has_framework(id)),
            Examined::InstalledFramework => {
                machine.frameworks.iter().any(|installed| self.has_framework(installed.id))
            }
            Examined::XlaFramework => self.has_xla(),
            Examined::XlaOrNoFramework => self.has_xla() || machine.frameworks.is_empty(),
            Examined::NoFinding(other) => self.report.findings_of(other).next().is_none(),
        }
    }

    fn status(&self, id: CheckId) -> Option<Status> {
        self.report.checks.iter().find(|check| check.id == id).map(|check| check.status)
    }

    fn has_result(&self, id: CheckId) -> bool {
        matches!(self.status(id), Some(Status::Pass | Status::Warn | Status::Fail))
    }

    fn has_framework(&self, id: FrameworkId) -> bool {
        let is_planned = self.report.planned.iter().any(|planned| planned.id == id);
        // With --for or -r, the user has said which framework the job uses.
        let is_the_jobs = self.in_log.contains(&id) || (self.in_log.is_empty() && is_planned);
        is_the_jobs
            && !self.has_own_code
            && !self.is_other_environment()
            && self.has_result(id.into())
    }

    fn is_other_environment(&self) -> bool {
        let own = self.report.machine.python.known().map_or(&[][..], |python| &python.import_path);
        self.text.sites.iter().any(|site| !own.iter().any(|own| own.eq_ignore_ascii_case(site)))
    }

    fn has_xla(&self) -> bool {
        let mut ids = FrameworkId::ALL.into_iter();
        ids.any(|id| profile(id).compiler.is_xla() && self.has_framework(id))
    }
}
