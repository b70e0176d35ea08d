//! What `run` says before it starts its command: any warnings, and one line on what it checked.

use super::{PLAIN, Page, finding};
use crate::report::{Certainty, Check, CheckId, Report, Severity, Status};
use crate::snapshot::{FactKey, Framework, Outcome, Snapshot};
use crate::util::text;

pub fn page(report: &Report, is_from_file: bool, followed: &Certainty) -> Page {
    let mut page = Page::default();
    for warning in report.findings.iter().filter(|finding| finding.severity > Severity::Note) {
        page.gap();
        finding::write(&mut page, warning);
    }
    page.gap();
    let mut parts = vec![result(report), gpus(&report.machine)];
    parts.extend(driver(&report.machine));
    let mut clauses = vec![parts.join(", ")];
    clauses.extend(report.rank.map(|_| "each rank tests its own GPU".to_owned()));
    clauses.extend(other_assumptions(&report.machine));
    clauses.extend(is_from_file.then(|| "read from a file, not from this machine".to_owned()));
    clauses.push(packages(report));
    let programs = text::list(report.machine.programs.items().iter().map(|program| &program.name));
    clauses.extend((!programs.is_empty()).then(|| format!("checked the program {programs}")));
    let is_judged = |check: &Check| check.id == CheckId::Model && check.status != Status::Unknown;
    let model = report.model.as_ref().filter(|_| report.checks.iter().any(is_judged));
    clauses.extend(model.map(|model| format!("checked the model {}", model.name)));
    let unexamined = text::list(&report.unexamined);
    clauses.extend((!unexamined.is_empty()).then(|| format!("not checked: {unexamined}")));
    clauses
        .extend((!followed.is_certain()).then(|| "could not follow all of the command".to_owned()));
    page.line(0, PLAIN, &format!("cuda-preflight: {}", clauses.join("; ")));
    page
}

/// A warning may be a fault that we could not prove, so it is never called ready.
fn result(report: &Report) -> String {
    match report.count(Severity::Warn) {
        0 => report.headline.to_lowercase().trim_end_matches('.').to_owned(),
        count => format!("starting in spite of {}", text::count(count, "warning")),
    }
}

fn gpus(machine: &Snapshot) -> String {
    let visible = || machine.gpus.items().iter().filter(|gpu| gpu.cuda_index.is_some());
    let names = text::count_names(visible().map(|gpu| gpu.name.as_deref().unwrap_or("GPU")));
    if names.is_empty() {
        return "no GPU was tested".to_owned();
    }
    if machine.assumes(FactKey::Gpu) {
        return format!("{names} (assumed)");
    }
    match visible().filter(|gpu| gpu.jit == Outcome::Ok).count() {
        0 => format!("{names} (not tested)"),
        tested if tested < visible().count() => format!("{names} ({tested} tested)"),
        _ => names,
    }
}

fn driver(machine: &Snapshot) -> Option<String> {
    let assumed = if machine.assumes(FactKey::Driver) { " (assumed)" } else { "" };
    Some(format!("driver {}{assumed}", machine.driver.version.as_ref()?))
}

fn other_assumptions(machine: &Snapshot) -> Option<String> {
    let keys = text::list(machine.assumed.iter().filter(|key| !key.replaces_driver_probe()));
    (!keys.is_empty()).then(|| format!("assumed {keys}"))
}

fn packages(report: &Report) -> String {
    let was_checked = |id: CheckId| {
        report
            .checks
            .iter()
            .any(|check| check.id == id && matches!(check.status, Status::Pass | Status::Warn))
    };
    let is_planned = |id| report.planned.iter().any(|planned| planned.id == id);
    let installed = report.machine.frameworks.iter().filter(|one| !is_planned(one.id));
    let mut names = Vec::new();
    let was_read = |one: &&Framework| one.build.known().is_some() || one.build.is_absent();
    let frameworks = installed.chain(&report.planned).filter(was_read);
    for framework in frameworks.filter(|one| was_checked(one.id.into())) {
        let planned = if framework.is_planned() { " (planned)" } else { "" };
        names.push(format!("{} {}{planned}", framework.id, framework.version));
    }
    let compiled = report.machine.packages.items().iter().filter(|one| !one.files.is_empty());
    if let (count @ 1.., true) = (compiled.count(), was_checked(CheckId::Packages)) {
        names.push(text::count(count, "compiled package"));
    }
    let planned = report.planned_packages.iter().filter(|one| !one.files.is_empty());
    if let (count @ 1.., true) = (planned.count(), was_checked(CheckId::Packages)) {
        names.push(text::count(count, "planned package"));
    }
    let python = report.machine.python.known().map(|python| &python.executable);
    match (python.filter(|path| !path.is_empty()), text::list(names).as_str()) {
        (Some(python), "") => format!("checked the Python {python}"),
        (Some(python), names) => format!("checked {names} in {python}"),
        (None, "") => "checked no Python".to_owned(),
        (None, names) => format!("checked {names}, and no Python"),
    }
}
