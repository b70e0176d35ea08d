//! Software that needs a newer driver: for its CUDA, or for a function that it calls.

use std::collections::BTreeMap;

use super::subject::{Subject, for_all};
use crate::install::planned::Evidence;
use crate::judge::checks::driver::too_old_for;
use crate::judge::fixes::driver::upgrade;
use crate::judge::stack::Stack;
use crate::report::symptoms::{Placeholder, UNDEFINED_SYMBOL};
use crate::report::{Condition, Finding, Fix, JobNeed, Severity, codes};
use crate::snapshot::{LoadFault, NativeFile};
use crate::util::units::Version;

pub fn too_old(stack: &Stack, subjects: &[Subject]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut by_major: BTreeMap<u32, Vec<Subject>> = BTreeMap::new();
    for subject in subjects {
        match subject.software.oldest_cuda().filter(|cuda| stack.is_driver_too_old_for(cuda)) {
            Some(cuda) => by_major.entry(cuda.major()).or_default().push(*subject),
            None => {
                let finding = lacks_function(stack, subject).or_else(|| by_name(stack, subject));
                findings.extend(finding.map(|one| subject.own(one)));
            }
        }
    }
    for (major, mut users) in by_major {
        users.sort_by_key(|user| std::cmp::Reverse(user.need_of_gpu_code()));
        let other = users[0].for_older_cuda(stack, major);
        let other =
            other.unwrap_or(Fix::advice(format!("Use a build for a CUDA older than {major}.")));
        findings.extend(for_all(&users, |names| {
            let finding = too_old_for(stack, names, &Version::new(&[major]), Severity::Fail)?
                .needed(users[0].need_of_gpu_code());
            let finding = users[0].uncertain_without(Evidence::Cuda, finding);
            Some(with_another_build(stack, &users[0], finding, other))
        }));
    }
    findings
}

/// For software whose files do not show their CUDA, and which runs on no other that does.
fn by_name(stack: &Stack, subject: &Subject) -> Option<Finding> {
    let software = subject.software;
    let is_open = software.cuda().is_none() && !software.has_kernels() && !software.is_cpu_build;
    let major = software.declared_cuda.filter(|_| is_open && software.runs_on.is_empty())?;
    let finding = too_old_for(stack, &subject.label(), &Version::new(&[major]), Severity::Fail)?
        .uncertain("Its files do not show which parts of CUDA it uses, so some of it may work.")
        .needed(subject.need_of_gpu_code());
    Some(finding.fixes(subject.for_older_cuda(stack, major)))
}

fn lacks_function(stack: &Stack, subject: &Subject) -> Option<Finding> {
    let (table, own) = (stack.matrix.driver(), stack.driver_cuda()?);
    let missing =
        |file| names_in(file).iter().map(move |name| (table.first_with(name), name, file));
    // A library that lacks what its own release has is not the whole driver, and tells us nothing.
    let newer = subject.software.files.iter().flat_map(missing);
    let newer = newer.filter(|(first, ..)| first.is_none_or(|first| first > own));
    let (first, name, file) = newer.max_by_key(|(first, ..)| (first.is_none(), *first))?;
    let needed = first.and_then(|first| stack.paired_driver(first));
    // A program looks for a function only when it calls it.
    let need = if subject.is_program || file.is_plugin {
        JobNeed::OnlyIf(Condition::UsesThatPart)
    } else {
        subject.need_of_gpu_code()
    };
    let finding = codes::DRIVER_TOO_OLD
        .fail(format!("The driver is too old for {}.", subject.label()))
        .needed(need)
        .detail(format!("It calls {name}, which only newer drivers have. {}", stack.your_driver()))
        .typical(UNDEFINED_SYMBOL)
        .error_value(Placeholder::Library, file.name())
        .error_value(Placeholder::Symbol, name)
        .fixes(upgrade(stack, needed));
    let older = Fix::advice(format!("Use an older release of {}.", subject.software.name));
    Some(with_another_build(
        stack,
        subject,
        subject.uncertain_without(Evidence::All, finding),
        older,
    ))
}

/// A new driver is the smaller change only once the software is installed.
fn with_another_build(stack: &Stack, subject: &Subject, finding: Finding, advice: Fix) -> Finding {
    match subject.planned {
        Some(_) => finding.fixes_first([Fix::another_set()]),
        None => finding.fix(subject.another_build(stack, advice)),
    }
}

fn names_in(file: &NativeFile) -> &[String] {
    let names = file.faults.iter().find_map(|fault| match fault {
        LoadFault::DriverLacksFunctions { names } => Some(names.as_slice()),
        _ => None,
    });
    names.unwrap_or_default()
}
