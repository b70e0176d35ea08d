//! What packages need of one another: absent ones, lost files, and releases that do not fit.

use std::collections::BTreeSet;

use super::subject::{Subject, for_all};
use crate::judge::fixes::packages as fix;
use crate::judge::stack::Stack;
use crate::report::symptoms::{Placeholder, UNDEFINED_SYMBOL};
use crate::report::{Finding, Fix, Install, Installable, Step, codes};
use crate::snapshot::{FrameworkId, LoadFault, NativeFile, Software, Unmet};
use crate::util::list::push_once;
use crate::util::text;

const MAX_NAMED: usize = 4;

/// One finding for all that is absent, and one for all files that are gone.
pub fn incomplete(stack: &Stack, subjects: &[Subject]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for is_about_files in [false, true] {
        let is_of_kind = |unmet: &&Unmet| matches!(unmet, Unmet::LostFile { .. }) == is_about_files;
        let mut users = subjects.to_vec();
        users.retain(|one| gaps(stack, one.software).any(|unmet| is_of_kind(&unmet)));
        let mut all: Vec<&Unmet> = Vec::new();
        for unmet in users.iter().flat_map(|one| gaps(stack, one.software)).filter(is_of_kind) {
            push_once(&mut all, unmet);
        }
        let Some(first) = users.first() else { continue };
        let finding = codes::LIBRARY_MISSING
            .fail(format!("The installation of {} is not complete.", first.label()))
            .details(all.iter().take(MAX_NAMED).filter_map(|unmet| describe(unmet)))
            .uncertain("That does no harm if your job never uses that part.")
            .without_symptoms()
            .fixes(complete(&all));
        findings.extend(for_all(&users, |_| Some(finding)));
    }
    findings
}

/// Without what the job is about to install.
fn gaps<'a>(stack: &Stack, software: &'a Software) -> impl Iterator<Item = &'a Unmet> {
    software.unmet.iter().filter(|unmet| match unmet {
        Unmet::Absent { name, .. } => match FrameworkId::of_distribution(name) {
            Some(id) => stack.framework(id).is_none(),
            None => !stack.has_package(name),
        },
        Unmet::LostFile { .. } => true,
        Unmet::OtherVersion { .. } => false,
    })
}

fn describe(unmet: &Unmet) -> Option<String> {
    match unmet {
        Unmet::Absent { name, by, .. } => {
            Some(format!("{by} requires {name}, which is not installed."))
        }
        Unmet::LostFile { path, name, .. } => Some(format!("This file of {name} is gone: {path}")),
        Unmet::OtherVersion { .. } => None,
    }
}

/// For a library that is not found: it may well be in what is absent.
pub fn completion(stack: &Stack, software: &Software) -> Option<Fix> {
    complete(&Vec::from_iter(gaps(stack, software)))
}

fn complete(all: &[&Unmet]) -> Option<Fix> {
    let (mut by_pip, mut by_conda, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for unmet in all {
        match unmet {
            Unmet::Absent { name, is_for_conda: true, .. } => by_conda.push(name.clone()),
            Unmet::Absent { name, range, .. } => by_pip.push(Installable::new(name, range)),
            Unmet::LostFile { name, version, is_for_conda, .. } => {
                steps.push(fix::install_again(name, version, *is_for_conda));
            }
            Unmet::OtherVersion { .. } => {}
        }
    }
    by_conda.sort();
    by_conda.dedup();
    let mut named = BTreeSet::new();
    by_pip.retain(|item| named.insert(item.to_string()));
    steps.extend((!by_conda.is_empty()).then_some(Step::CondaInstall(by_conda)));
    steps.extend((!by_pip.is_empty()).then(|| Step::Install(Install::of(by_pip))));
    (!steps.is_empty()).then(|| Fix::new("Install what is missing.", steps))
}

/// One finding for all, as one install mends them. A range alone is a sign, and no proof.
pub fn conflicts(stack: &Stack, subjects: &[Subject]) -> Option<Finding> {
    let is_kept = |name: &str| {
        stack.job.planned.iter().all(|planned| planned.software.name != name)
            && (stack.packages().any(|other| other.name == name)
                || stack.job.packages.others().all(|spec| spec.name != name))
    };
    let mut all = Vec::from_iter(subjects.iter().filter_map(|one| Conflict::of(*one, &is_kept)));
    all.sort_by_key(|one| std::cmp::Reverse((one.subject.need, one.is_certain)));
    let first = all.first()?;
    let others = text::few(&first.others, MAX_NAMED);
    let verb = if first.is_certain { "does not work" } else { "may not work" };
    let headline = format!("{} {verb} with the installed {others}.", first.subject.label());
    let mut finding = match first.is_certain {
        true => codes::PACKAGE_MISMATCH.fail(headline),
        false => codes::PACKAGE_MISMATCH.warn(headline),
    };
    finding = finding.details(all.iter().flat_map(|one| &one.reasons).take(MAX_NAMED));
    finding = match first.subject.software.files.iter().find_map(lacking_symbol) {
        Some((file, _, symbol)) => finding
            .typical(UNDEFINED_SYMBOL)
            .error_value(Placeholder::Library, file.name())
            .error_value(Placeholder::Symbol, symbol),
        None => finding.without_symptoms(),
    };
    let mut wanted: Vec<Installable> = Vec::new();
    for item in all.iter().flat_map(|one| &one.wanted) {
        push_once(&mut wanted, item.clone());
    }
    let fix = match first.subject.software.conda.is_some() {
        _ if wanted.is_empty() => {
            Fix::advice("Install them again in one command, so that their releases fit together.")
        }
        true => Fix::new(
            "Install the releases that fit.",
            [Step::conda_install(wanted.iter().map(ToString::to_string))],
        ),
        false => Fix::new("Install the releases that fit.", [Step::Install(Install::of(wanted))]),
    };
    let subjects = Vec::from_iter(all.iter().map(|one| one.subject));
    for_all(&subjects, |_| Some(finding.fix(fix)))
}

struct Conflict<'a> {
    subject: Subject<'a>,
    is_certain: bool,
    others: Vec<&'a str>,
    reasons: Vec<String>,
    wanted: Vec<Installable>,
}

impl<'a> Conflict<'a> {
    fn of(subject: Subject<'a>, is_kept: &dyn Fn(&str) -> bool) -> Option<Self> {
        let (others, reasons, wanted) = Default::default();
        let mut own = Self { subject, is_certain: false, others, reasons, wanted };
        let label = subject.label();
        for unmet in &subject.software.unmet {
            let Unmet::OtherVersion { name, range, installed, is_certain } = unmet else {
                continue;
            };
            if is_kept(name) {
                own.is_certain |= is_certain;
                own.others.push(name);
                own.reasons.push(format!("{label} needs {name}{range}, but you have {installed}."));
                own.wanted.push(Installable::new(name, range));
            }
        }
        let lacking = subject.software.files.iter().find_map(lacking_symbol);
        if let Some((_, package, _)) = lacking.filter(|(_, package, _)| is_kept(package)) {
            own.is_certain = true;
            if own.others.is_empty() {
                own.others.push(package);
                own.reasons
                    .push(format!("{label} needs functions that this {package} does not have."));
            }
        }
        (!own.others.is_empty()).then_some(own)
    }
}

/// The file, the package that lacks a symbol, and that symbol.
fn lacking_symbol(file: &NativeFile) -> Option<(&NativeFile, &str, &str)> {
    file.faults.iter().find_map(|fault| match fault {
        LoadFault::PackageLacksSymbols { package, first } => Some((file, &**package, &**first)),
        _ => None,
    })
}
