//! What a report says of a cause. It is ruled out only if the report examined all that its code
//! asks for.

use super::details::Log;
use crate::matrix::profiles::profile;
use crate::report::{
    CheckId, Examined, Kind, Report, ReportedFinding, RuledOut, Severity, Status, codes,
};
use crate::snapshot::FrameworkId;

/// A report, and a log. What the report says of one program does not hold for another.
pub struct CheckedMachine<'a, 'b> {
    pub report: &'a Report,
    pub log: &'b Log<'b>,
}

impl<'a> CheckedMachine<'a, '_> {
    /// Those that can be the reason for this log.
    pub fn findings_of(&self, kind: &Kind) -> Vec<&'a ReportedFinding> {
        let in_log = self.log.frameworks();
        let is_of_another_program = |finding: &ReportedFinding| {
            let is_of_python = !finding.affects.is_empty() || finding.check == CheckId::Packages;
            let is_in_log = in_log.iter().any(|id| finding.affects.contains(&(*id).into()));
            (is_of_python && self.log.is_native())
                || !(finding.affects.is_empty() || in_log.is_empty() || is_in_log)
        };
        self.report.findings_of(kind).filter(|own| !is_of_another_program(own)).collect()
    }

    /// Whether the machine has this problem, and a program then finds no GPU that it can use.
    pub fn hides_gpus(&self, kind: &Kind) -> bool {
        let stops_all = |own: &&ReportedFinding| {
            own.severity == Severity::Fail
                && (!own.affects.is_empty() || matches!(own.check, CheckId::Driver | CheckId::Gpu))
        };
        *kind != codes::REQUIREMENT_UNMET && self.findings_of(kind).iter().any(stops_all)
    }

    /// For a code that the report has no finding of.
    pub fn rules_out(&self, kind: &Kind) -> bool {
        let RuledOut::When(conditions) = kind.ruled_out else { return false };
        // Pasted text describes too little of a machine to rule anything out.
        let is_stated = self.report.from_text.as_ref().is_some_and(|text| !text.facts.is_empty());
        if is_stated
            || self.log.text.has_unclear_hardware()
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
                !self.log.text.sites.is_empty() && !self.is_other_environment()
            }
            Examined::LinksTested => machine.nccl_test().is_some(),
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
        let in_log = self.log.frameworks();
        let is_the_jobs = in_log.contains(&id) || (in_log.is_empty() && is_planned);
        is_the_jobs
            && !self.log.has_own_code()
            && !self.is_other_environment()
            && self.has_result(id.into())
    }

    fn is_other_environment(&self) -> bool {
        let own = self.report.machine.python.known().map_or(&[][..], |python| &python.import_path);
        self.log.text.sites.iter().any(|site| !own.iter().any(|own| own.eq_ignore_ascii_case(site)))
    }

    fn has_xla(&self) -> bool {
        let mut ids = FrameworkId::ALL.into_iter();
        ids.any(|id| profile(id).compiler.is_xla() && self.has_framework(id))
    }
}
