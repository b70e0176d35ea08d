//! Gives each piece of GPU software its one result. It starts as unknown, and only evidence moves it.

use super::stack::Stack;
use crate::install::owner;
use crate::report::{
    Basis, CheckId, Condition, Diagnostics, Finding, Importance, JobNeed, Policy, ReportedSoftware,
    Scope, Severity, SoftwareResult, SoftwareRow, codes,
};

type ResultAndReason = (SoftwareResult, Option<String>);

pub fn of_software(stack: &Stack, seen: &Diagnostics, policy: &Policy) -> Vec<ReportedSoftware> {
    let mut rows: Vec<SoftwareRow> = Vec::new();
    for row in seen.software.iter().cloned().chain(unexamined(stack)) {
        let is_program = |one: &SoftwareRow| one.check == CheckId::Program;
        let is_same = |other: &SoftwareRow| {
            other.software.name == row.software.name && is_program(other) == is_program(&row)
        };
        if !rows.iter().any(is_same) {
            rows.push(row);
        }
    }
    let on_jobs_gpus = |finding: &&Finding| {
        let is_unused = |index: &usize| stack.gpus.iter().any(|g| g.index == *index && !g.used);
        finding.gpus.is_empty() || !finding.gpus.iter().all(is_unused)
    };
    let findings = Vec::from_iter(seen.findings.iter().filter(on_jobs_gpus));
    for row in &mut rows {
        (row.software.result, row.software.reason) = by_itself(stack, row, &findings, policy);
        let mut own = findings.iter().filter(|finding| finding.concerns(&row.software.name));
        row.software.is_called_unchecked = own.any(|finding| finding.kind == &codes::NOT_CHECKED);
    }
    // Each round takes a fault one package further.
    for _ in 0..rows.len() {
        let Some((place, verdict)) = first_on_a_faulty_one(&rows) else { break };
        (rows[place].software.result, rows[place].software.reason) = verdict;
    }
    rows.sort_by_key(|row| row.software.importance);
    rows.into_iter().map(|row| row.software).collect()
}

/// All that was found or named. A check's own row counts before these.
fn unexamined(stack: &Stack) -> Vec<SoftwareRow> {
    let (machine, packages) = (stack.machine, &stack.job.packages);
    let aside = |check, name: &str, version: &str, reason: &str| {
        let row = SoftwareRow::new(check, name, version, Basis::Lacking(reason.to_owned()));
        row.with_importance(Importance::Aside)
    };
    let not_asked = "It is installed, but only what you named was checked.";
    let mut rows = Vec::new();
    for one in &machine.frameworks {
        rows.push(aside(one.id.into(), &one.id.to_string(), &one.version, not_asked));
    }
    for one in machine.packages.items().iter().filter(|one| one.uses_gpu_or_framework()) {
        rows.push(aside(CheckId::Packages, &one.name, &one.version, not_asked));
    }
    for spec in packages.named.iter().chain(&packages.other_named) {
        let installed = machine.installed_version(&spec.name);
        let reason = "No GPU code of its own was examined.";
        let row = match owner(&spec.name) {
            Some(id) => aside(id.into(), &id.to_string(), "", reason),
            None => aside(CheckId::Packages, &spec.name, installed.unwrap_or_default(), reason),
        };
        rows.push(row.planned(installed.is_none()));
    }
    if let Some(id) = packages.project.as_ref().and_then(|own| owner(&own.imports.as_ref()?.name)) {
        rows.push(aside(id.into(), &id.to_string(), "", "The project imports it.").planned(true));
    }
    let not_read = || Basis::Lacking("It was not read.".to_owned());
    let programs = stack.job.programs.iter();
    rows.extend(programs.map(|name| SoftwareRow::new(CheckId::Program, name, "", not_read())));
    rows
}

fn by_itself(
    stack: &Stack,
    row: &SoftwareRow,
    findings: &[&Finding],
    policy: &Policy,
) -> ResultAndReason {
    let because = |result, reason: &str| (result, Some(reason.to_owned()));
    if policy.skip.contains(&row.check) {
        return because(SoftwareResult::Unknown, "Its check was skipped.");
    }
    let own = findings.iter().filter(|finding| finding.concerns(&row.software.name));
    let of_machine = findings.iter().filter(|finding| stops_all_software(finding));
    let is_proof = |finding: &&&Finding| {
        finding.harm == Severity::Fail && finding.certainty.is_certain() && policy.counts(finding)
    };
    let mut on_cpu = own.clone().filter(|finding| finding.kind == &codes::CPU_ONLY_BUILD);
    if let Some(finding) = on_cpu.find(|finding| finding.certainty.is_certain()) {
        return because(SoftwareResult::CpuOnly, &finding.headline);
    }
    if matches!(row.basis, Basis::CpuBuild) && !row.software.planned {
        return because(SoftwareResult::CpuOnly, "It is built without CUDA.");
    }
    let all = own.chain(of_machine);
    let mut proofs = all.clone().filter(is_proof);
    if let Some(finding) = proofs.find(|finding| stops_its_subject(finding)) {
        return because(SoftwareResult::Fails, &finding.headline);
    }
    let doubtful = [&codes::NOT_CHECKED, &codes::PACKAGE_MISMATCH];
    let is_doubt = |finding: &&&Finding| {
        finding.harm == Severity::Fail
            || (finding.harm == Severity::Warn && doubtful.contains(&finding.kind))
    };
    if let Some(finding) = all.clone().find(is_doubt) {
        return because(SoftwareResult::Unknown, &finding.headline);
    }
    match &row.basis {
        Basis::CpuBuild => because(SoftwareResult::CpuOnly, "It is built without CUDA."),
        Basis::Unsupported(reason) => because(SoftwareResult::Fails, reason),
        Basis::Lacking(reason) => because(SoftwareResult::Unknown, reason),
        Basis::Examined if stack.gpus.is_empty() => {
            because(SoftwareResult::Unknown, "No GPU is known to check it against.")
        }
        Basis::Examined if stack.driver_cuda().is_none() => {
            because(SoftwareResult::Unknown, "The driver's version is unknown.")
        }
        Basis::Examined => (SoftwareResult::Works, None),
    }
}

fn stops_all_software(finding: &Finding) -> bool {
    let is_of_gpu = [CheckId::Driver, CheckId::Gpu, CheckId::Jit].contains(&finding.check());
    finding.scope == Scope::Machine
        && finding.harm == Severity::Fail
        && finding.need() == JobNeed::Yes
        && (is_of_gpu || finding.explains_missing_gpus)
}

/// A fault in a part that it may do without leaves the question open.
fn stops_its_subject(finding: &Finding) -> bool {
    finding.kind != &codes::NOT_CHECKED
        && ![JobNeed::No, JobNeed::OnlyIf(Condition::UsesThatPart)].contains(&finding.need())
}

/// One that seems to work, but runs on another that does not.
fn first_on_a_faulty_one(rows: &[SoftwareRow]) -> Option<(usize, ResultAndReason)> {
    let works = |row: &SoftwareRow| row.software.result == SoftwareResult::Works;
    rows.iter().enumerate().filter(|(_, row)| works(row)).find_map(|(place, row)| {
        let worst_of = |names: &[String]| {
            let others = rows.iter().filter(|other| names.contains(&other.software.name));
            let faulty = others.filter(|other| !works(other)).map(|other| &other.software);
            faulty.min_by_key(|other| other.result == SoftwareResult::Unknown)
        };
        let because = |verb, other: &ReportedSoftware| {
            Some(format!(
                "It {verb} {}. {}",
                other.label,
                other.reason.as_deref().unwrap_or_default()
            ))
        };
        if let Some(faulty) = worst_of(&row.runs_on) {
            return Some((place, (faulty.result, because("runs on", faulty))));
        }
        Some((place, (SoftwareResult::Unknown, because("requires", worst_of(&row.may_need)?))))
    })
}
