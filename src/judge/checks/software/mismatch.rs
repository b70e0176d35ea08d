//! Packages that were built for another framework or NumPy than the one that they will get.

use pep440_rs::Operator;

use super::libraries::UNKNOWN_SYSTEM;
use super::subject::{Subject, for_all};
use crate::install::planned::Evidence;
use crate::judge::fixes::packages as fix;
use crate::judge::stack::Stack;
use crate::report::symptoms::{self, Placeholder, Symptom};
use crate::report::{Certainty, Finding, Fix, JobNeed, Severity, Step, codes};
use crate::requirements::in_range;
use crate::snapshot::{
    Framework, FrameworkId, LibraryUse, LinkFault, LoadFault, NativeFile, Os, Software,
};
use crate::util::text;

/// Why one package does not fit.
struct Mismatch<'a> {
    subject: Subject<'a>,
    harm: Severity,
    reason: String,
    typical: Option<(Symptom, Vec<(Placeholder, String)>)>,
}

impl Mismatch<'_> {
    fn severity(&self) -> Severity {
        Severity::of(self.harm, &Certainty::Certain, self.subject.need)
    }
}

/// The findings, and the subjects that are free of this problem.
pub fn with_frameworks<'a>(
    stack: &Stack,
    subjects: &[Subject<'a>],
) -> (Vec<Finding>, Vec<Subject<'a>>) {
    let (mut findings, mut rest) = (Vec::new(), subjects.to_vec());
    for id in FrameworkId::ALL {
        let Some(framework) = stack.framework(id) else {
            let orphans: Vec<_> =
                rest.extract_if(.., |subject| subject.software.links(id)).collect();
            findings
                .extend(for_all(&orphans, |names| Some(without_framework(id, names, &orphans))));
            continue;
        };
        let mut all: Vec<_> =
            rest.iter().filter_map(|one| mismatch(stack, *one, framework)).collect();
        all.sort_by_key(|one| std::cmp::Reverse(one.severity()));
        let (planned, installed): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|one| one.subject.planned.is_some());
        let (real, notes): (Vec<_>, Vec<_>) =
            installed.into_iter().partition(|one| one.severity() > Severity::Note);
        let groups = [planned, real, notes];
        let is_broken = |subject: &Subject| {
            let mut broken = groups.iter().flatten().filter(|one| one.typical.is_some());
            broken.any(|one| one.subject.software == subject.software)
        };
        rest.retain(|subject| !is_broken(subject));
        findings.extend(groups.iter().filter_map(|group| finding(stack, framework, group)));
    }
    rest.retain(|subject| subject.will_get_installed_frameworks(stack));
    findings.extend(numpy(&rest));
    (findings, rest)
}

fn mismatch<'a>(
    stack: &Stack,
    subject: Subject<'a>,
    framework: &Framework,
) -> Option<Mismatch<'a>> {
    let (software, label) = (subject.software, subject.label());
    let release = framework.release();
    let broken_pin =
        software.pin(framework.id).zip(release.as_ref()).filter(|(pin, own)| !pin.allows(own));
    let wants =
        broken_pin.map(|(pin, _)| format!("{label} requires {}{}.", framework.id, pin.range));

    let mut linked = software.files.iter().filter(|file| file.framework == Some(framework.id));
    let fault = of_row(stack, subject, framework)
        .or_else(|| linked.find_map(|file| of_file(stack, subject, file, framework)));
    if let Some(fault) = fault.filter(|_| framework.is_installed() || subject.planned.is_some()) {
        return Some(Mismatch { reason: wants.unwrap_or(fault.reason), ..fault });
    }
    // Its symbols resolve, so a pin is only a sign. Releases of one minor have worked together.
    let (pin, own) = broken_pin?;
    let is_near = pin.exact().is_some_and(|exact| exact.release() == own.release());
    let matters =
        !is_near && (subject.is_compiled() || pin.is_above(own) || stack.is_named(software));
    let harm = if matters { Severity::Warn } else { Severity::Note };
    Some(Mismatch { subject, harm, reason: wants?, typical: None })
}

/// Where its symbols were not compared, the release that it was built for decides.
fn of_row<'a>(stack: &Stack, subject: Subject<'a>, framework: &Framework) -> Option<Mismatch<'a>> {
    let release = &subject.planned?.release;
    let range = release.row.torch.as_ref().filter(|_| framework.id == FrameworkId::Torch)?;
    let wheel = stack.job.packages.wheel_of(&release.name).filter(|_| framework.is_installed());
    if wheel.is_some_and(|wheel| wheel.against_installed.is_some())
        || in_range(range, &framework.release()?)
    {
        return None;
    }
    let releases = text::list(range.iter().map(|one| match one.operator() {
        Operator::GreaterThanEqual => format!("{} or newer", one.version()),
        Operator::EqualStar => one.version().to_string(),
        _ => one.to_string(),
    }));
    let reason = format!("{} is built for torch {releases}.", subject.label());
    let windows = stack.machine.host.os == Os::Windows;
    let symptom = if windows { symptoms::NO_PROCEDURE } else { symptoms::UNDEFINED_IN_TORCH };
    Some(Mismatch { subject, harm: Severity::Fail, reason, typical: Some((symptom, Vec::new())) })
}

fn of_file<'a>(
    stack: &Stack,
    subject: Subject<'a>,
    file: &NativeFile,
    framework: &Framework,
) -> Option<Mismatch<'a>> {
    let (label, id) = (subject.label(), framework.id);
    let new = |reason, symptom, values| {
        Some(Mismatch { subject, harm: Severity::Fail, reason, typical: Some((symptom, values)) })
    };
    let windows = stack.machine.host.os == Os::Windows;
    let missing = |reason, name: &str| {
        let symptom = if windows { symptoms::DLL_NOT_LOADED } else { symptoms::NO_SHARED_OBJECT };
        new(reason, symptom, vec![(Placeholder::Library, name.to_owned())])
    };
    let undefined = |reason, symbol: &str| {
        let values = vec![
            (Placeholder::Library, file.name().to_owned()),
            (Placeholder::Symbol, symbol.to_owned()),
        ];
        new(
            reason,
            if windows { symptoms::NO_PROCEDURE } else { symptoms::UNDEFINED_SYMBOL },
            values,
        )
    };

    let cudas = file.cuda.as_ref().zip(framework.cuda());
    if let Some((own, other)) = cudas.filter(|(own, other)| own.major() != other.major()) {
        let reason =
            format!("{label} is built for CUDA {}, and {id} for CUDA {other}.", own.major());
        let is_nvidias = |library: &&LibraryUse| library.kind().is_some();
        if let Some(library) = file.libraries.iter().find(is_nvidias) {
            return missing(reason, &library.name);
        }
        if stack.runtime_needs(subject.software).is_some_and(|needs| needs.checks_cuda_major) {
            return new(reason, symptoms::DIFFERENT_CUDA_MAJORS, Vec::new());
        }
    }
    for fault in &file.faults {
        match fault {
            LoadFault::FrameworkLacksLibrary { name } => {
                return missing(
                    format!("{label} needs {name}, which this {id} does not have."),
                    name,
                );
            }
            LoadFault::FrameworkLacksSymbols { first, other_abi: true, .. } => {
                return undefined(
                    format!("{label} is built for a {id} with the other C++ ABI (cxx11abi)."),
                    first,
                );
            }
            LoadFault::FrameworkLacksSymbols { first, count, .. } => {
                let functions = text::count(*count, "function");
                return undefined(
                    format!("{label} needs {functions} that this {id} does not have."),
                    first,
                );
            }
            LoadFault::NoVariant { cuda, available } => {
                let reason = format!(
                    "{label} has no file for CUDA {cuda}, only for {}.",
                    text::list(available)
                );
                return new(reason, symptoms::NO_BITSANDBYTES_BINARY, Vec::new());
            }
            _ => {}
        }
    }
    file.libraries.iter().find_map(|library| {
        let Some(LinkFault::MissingSymbol { symbol, .. }) = &library.fault else { return None };
        framework.libraries.iter().find(|own| own.name == library.name)?;
        undefined(format!("{label} needs a newer {} than the one of {id}.", library.name), symbol)
    })
}

fn finding(stack: &Stack, framework: &Framework, group: &[Mismatch]) -> Option<Finding> {
    let first = group.first()?;
    let names = text::list(group.iter().map(|one| one.subject.label()));
    let is_sure = group.iter().any(|one| one.typical.is_some());
    let verb = match (is_sure, group.len()) {
        (false, _) => "may not work",
        (true, 1) => "does not work",
        (true, _) => "do not work",
    };
    let is_optional = first.subject.need == JobNeed::No;
    let headline = match is_optional && is_sure {
        true => format!("The compiled part of {names} does not work with {}.", framework.label()),
        false => format!("{names} {verb} with {}.", framework.label()),
    };
    let mut finding = codes::PACKAGE_MISMATCH
        .finding(first.harm, headline)
        .needed(first.subject.need)
        .details(group.iter().map(|one| one.reason.clone()))
        .about_all(group.iter().map(|one| one.subject.software.name.clone()))
        .without_symptoms();
    if let Some((symptom, values)) = group.iter().find_map(|one| one.typical.as_ref()) {
        finding = values.iter().fold(finding.typical(*symptom), |all, (placeholder, value)| {
            all.error_value(*placeholder, value)
        });
    }
    if first.subject.planned.is_some() {
        let is_by_release = of_row(stack, first.subject, framework).is_some();
        if group.iter().all(|one| may_get_cuda_from_system(stack, one.subject, framework)) {
            finding = finding.uncertain(UNKNOWN_SYSTEM);
        }
        let needed = if is_by_release { Evidence::Neighbours } else { Evidence::Cuda };
        return Some(first.subject.uncertain_without(needed, finding).fix(Fix::another_set()));
    }
    let packages: Vec<&Software> = group.iter().map(|one| one.subject.software).collect();
    if group.iter().all(|one| one.subject.is_in_tables(stack)) {
        return Some(finding.fix(Fix::another_set()));
    }
    // No table has their other releases. What they pin is all that can be tried.
    let id = framework.id;
    let is_pinned = packages.iter().all(|one| one.pin(id).is_some_and(|pin| pin.exact().is_some()));
    let (follow, lead) =
        (fix::follow(stack, framework, &packages), is_pinned.then(|| Fix::another_build(id)));
    // What is published for every release follows the framework. Any other package decides.
    let can_follow = packages.iter().all(|package| stack.follows_torch(&package.name));
    let fixes = if can_follow { [follow, lead] } else { [lead, follow] };
    Some(finding.fixes(fixes.into_iter().flatten()))
}

/// A package for another CUDA than the framework's works if the system has that CUDA, and the
/// driver supports it.
fn may_get_cuda_from_system(stack: &Stack, subject: Subject, framework: &Framework) -> bool {
    subject.planned.is_some_and(|planned| planned.needs_unknown_system)
        && !subject.software.cuda().is_some_and(|cuda| stack.is_driver_too_old_for(cuda))
        && of_row(stack, subject, framework).is_none()
        && !stack.runtime_needs(subject.software).is_some_and(|needs| needs.checks_cuda_major)
}

fn without_framework(id: FrameworkId, names: &str, subjects: &[Subject]) -> Finding {
    let pin = subjects.iter().find_map(|subject| subject.software.pin(id));
    let install = Step::install(id.to_string(), pin.map_or("", |pin| &pin.range));
    codes::PACKAGE_MISMATCH
        .fail(format!("{names} cannot work without {id}, which is not installed."))
        .without_symptoms()
        .fix(Fix::new(format!("Install {id}."), [install]))
}

fn numpy(subjects: &[Subject]) -> Option<Finding> {
    let rival = |subject: &Subject| {
        subject.software.faults().find_map(|fault| match fault {
            LoadFault::BuiltForNumpy1 { has_rival } => Some(*has_rival),
            _ => None,
        })
    };
    let mut old = subjects.to_vec();
    old.retain(|subject| rival(subject).is_some());
    let has_rival = rival(old.first()?)?;
    let go_back = Fix::new("Go back to NumPy 1.", [Step::install("numpy", "<2")]);
    for_all(&old, |names| {
        let finding = codes::PACKAGE_MISMATCH
            .fail(format!("NumPy 2 does not work with {names}."))
            .detail("It was built for NumPy 1.")
            .details(has_rival.then_some("You cannot go back: another package requires NumPy 2."))
            .typical(symptoms::BUILT_WITH_NUMPY_1)
            .fixes((!has_rival).then_some(go_back));
        Some(finding.fix(Fix::advice("Use a newer release of it, which is built for NumPy 2.")))
    })
}
