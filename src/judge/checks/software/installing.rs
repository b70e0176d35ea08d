//! Can pip install the packages here, and together?

use super::subject::Subject;
use crate::install::catalogue::{Obstacle, parsed};
use crate::install::pins::{Conflict, Pin};
use crate::install::planned::ChosenRelease;
use crate::install::{is_installed, is_met_by, wheel_tags};
use crate::judge::checks::building;
use crate::judge::stack::Stack;
use crate::report::symptoms::{Placeholder, RESOLUTION_IMPOSSIBLE};
use crate::report::{Finding, Fix, codes};
use crate::requirements::Spec;
use crate::snapshot::{FrameworkId, Listing, Software};
use crate::util::text;
use crate::util::units::Version;

/// The reasons for which pip would stop before it installs anything.
pub fn refusals(stack: &Stack) -> Vec<Finding> {
    let mut findings = Vec::from_iter(wrong_wheels(stack));
    for planned in &stack.job.planned {
        let (release, row) = (&planned.release, &planned.release.row);
        let Some(obstacle) = release.obstacle else { continue };
        let needs = match obstacle {
            Obstacle::Glibc => row.glibc.as_ref().map(|glibc| format!("glibc {glibc} or newer")),
            Obstacle::Python => row.python_from.as_ref().map(|from| match &row.python_to {
                Some(to) => format!("Python {from} to {to}"),
                None => format!("Python {from} or newer"),
            }),
            Obstacle::Platform => None,
        };
        let finding = no_wheel(stack, &release.label(), obstacle)
            .details(needs.map(|needs| format!("It needs {needs}.")))
            .details(release.users.first().map(|user| format!("{user} requires it.")))
            .error_value(Placeholder::Needed, format!("{}=={}", release.name, release.version));
        findings.push(finding.about(&release.name).fix(Fix::another_set()));
    }
    findings.extend(conflicts(stack));
    findings
}

fn no_wheel(stack: &Stack, what: &str, obstacle: Obstacle) -> Finding {
    let machine = stack.machine;
    let yours = match obstacle {
        Obstacle::Platform => machine.host.platform(),
        Obstacle::Python => {
            format!("Python {}", text::list(machine.python_version().map(|own| own.release())))
        }
        Obstacle::Glibc => format!("this system's glibc {}", text::list(&machine.host.glibc)),
    };
    codes::NO_MATCHING_WHEEL.fail(format!("There is no wheel of {what} for {yours}."))
}

/// A URL, a file or a lock ties a package to certain wheels.
fn wrong_wheels(stack: &Stack) -> Option<Finding> {
    const MAX_NAMED: usize = 4;
    let machine = stack.machine;
    let is_there = |spec: &Spec| match FrameworkId::of_distribution(&spec.name) {
        Some(id) => stack.framework(id).is_some_and(|framework| framework.is_installed()),
        None => is_installed(spec, machine),
    };
    let nearest = |spec: &'_ Spec| {
        let all =
            spec.wheels.iter().map(|wheel| (wheel_tags::obstacle(wheel, machine), wheel.clone()));
        let (obstacle, wheel) = all.min()?;
        Some((obstacle?, wheel, spec.name.clone())).filter(|_| !is_there(spec))
    };
    let wrong: Vec<_> = stack.job.packages.all().filter_map(nearest).collect();
    let (obstacle, wheel, _) = wrong.first()?;
    let names = text::few(wrong.iter().map(|(.., name)| name), MAX_NAMED);
    let finding = no_wheel(stack, &names, *obstacle)
        .detail(format!("Your requirements allow only certain wheels, such as {wheel}"))
        .without_symptoms()
        .fix(Fix::advice(
            "Choose the wheel for your system and Python, or make the lock file again.",
        ));
    Some(finding.about_all(wrong.iter().map(|(.., name)| name.clone())))
}

fn conflicts(stack: &Stack) -> Option<Finding> {
    let plan = &stack.job.packages.plan;
    let first = plan.conflicts.first()?;
    let finding = match plan.may_have_solution {
        true => codes::NOT_CHECKED
            .warn(format!("No known release of {} fits the other packages.", first.package))
            .details(plan.conflicts.iter().map(sides))
            .detail("pip may find one that is older than the compatibility table."),
        false => codes::PACKAGE_MISMATCH
            .fail(format!("The requirements for {} contradict each other.", first.pin.spec.name))
            .details(plan.conflicts.iter().map(sides))
            .typical(RESOLUTION_IMPOSSIBLE),
    };
    Some(finding.about(&first.package).fix(Fix::another_set()))
}

fn sides(conflict: &Conflict) -> String {
    let clause = |pin: &Pin| match &pin.of {
        Some(package) => format!("{package} requires {}", pin.spec.as_requirement()),
        None => format!("you ask for {}", pin.spec.as_requirement()),
    };
    let others = match conflict.others.is_empty() {
        true => "your index has no such release for this system and Python".to_owned(),
        false => text::list(conflict.others.iter().map(clause)),
    };
    format!("{}, but {others}.", clause(&conflict.pin).replacen("you ", "You ", 1))
}

/// What only shows once pip has chosen: it must compile the package, or the package refuses another.
pub fn failures_after_choosing(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let Some(planned) = subject.planned else { return Vec::new() };
    let (row, label) = (&planned.release.row, subject.label());
    let mut findings = Vec::new();
    let mut specs = stack.job.packages.others();
    let is_built = specs.any(|spec| spec.is_reported && spec.name == planned.release.name);
    if row.compiled && !subject.software.is_cpu_build && !is_built {
        findings.extend(building::nvcc_faults_at_install(stack, &label, row.oldest_nvcc.as_ref()));
    }
    for spec in parsed(&row.accepts) {
        findings.extend(refused_by(stack, &spec).map(|other| {
            codes::PACKAGE_MISMATCH
                .fail(format!("{label} does not work with {other}."))
                .detail(format!("On import it accepts only {}{}.", spec.name, spec.range_text()))
                .without_symptoms()
                .fix(Fix::another_set())
        }));
    }
    findings.extend(other_abi(stack, &planned.release));
    findings
}

/// The label of the package that is there, and does not meet the spec.
fn refused_by(stack: &Stack, spec: &Spec) -> Option<String> {
    if let Some(id) = FrameworkId::of_distribution(&spec.name) {
        let framework = stack.framework(id)?;
        return (!spec.allows(&framework.release()?)).then(|| framework.label());
    }
    let planned = stack.job.planned.iter().map(|planned| &planned.software);
    let mut all = planned.chain(stack.packages());
    all.find(|other| other.name == spec.name && !is_met_by(spec, &other.version))
        .map(Software::label)
}

/// PyTorch's wheels took the C++11 ABI with 2.6 for CUDA 12.6, and with 2.7 for the rest.
fn other_abi(stack: &Stack, planned: &ChosenRelease) -> Option<Finding> {
    let torch = stack.framework(FrameworkId::Torch)?;
    let is_old = torch.listing == Listing::Listed
        && stack.machine.host.platform() == "linux-x86_64"
        && torch.release()? < Version::new(&[2, 7])
        && *torch.cuda()? < Version::new(&[12, 6]);
    (is_old && planned.version.contains("cxx11abitrue")).then(|| {
        codes::PACKAGE_MISMATCH
            .fail(format!("{} does not work with {}.", planned.label(), torch.label()))
            .detail("It is built for a torch with the other C++ ABI (cxx11abi).")
            .without_symptoms()
            .fix(Fix::advice("Use the wheel that has cxx11abiFALSE in its name."))
    })
}
