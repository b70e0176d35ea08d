//! A build without its GPU code.

use super::subject::Subject;
use crate::install::planned::Evidence;
use crate::judge::fixes::packages as fix;
use crate::judge::stack::Stack;
use crate::report::{Condition, Finding, Fix, JobNeed, codes};
use crate::snapshot::{CpuSign, FrameworkId, Software};
use crate::util::text;

pub fn check(stack: &Stack, subject: &Subject) -> Option<Finding> {
    let software = subject.software;
    let torch = stack.framework(FrameworkId::Torch).filter(|_| software.links(FrameworkId::Torch));
    // Beside a CPU build of PyTorch, that is the problem.
    if !software.is_cpu_build || torch.is_some_and(|torch| torch.cuda().is_none()) {
        return None;
    }
    let advice = Fix::advice(format!("Use a build of {} with CUDA.", software.name));
    let exact = match torch {
        _ if subject.planned.is_some() => fix::plan_with_cuda(stack, software),
        _ if software.conda.is_some() => fix::build_with_cuda(stack, software),
        _ if stack.has_releases_of(software) && torch.is_some() => None,
        Some(torch) => fix::follow(stack, torch, &[software]),
        None => fix::build_with_cuda(stack, software),
    };
    let consequence = match torch {
        Some(_) => "Its operations will fail on data that is on the GPU.",
        None => "It will not use CUDA.",
    };
    let state = match software.cpu_sign {
        Some(CpuSign::Extras { .. }) => "is installed without its CUDA part",
        _ => "is a CPU-only build",
    };
    let finding = codes::CPU_ONLY_BUILD
        .fail(format!("{} {state}.", subject.label()))
        .details(evidence(software))
        .detail(consequence)
        .without_symptoms()
        .needed(if torch.is_some() { JobNeed::Yes } else { need_of_gpu(stack, subject) })
        .fix(exact.unwrap_or_else(|| subject.another_build(stack, advice)));
    Some(subject.uncertain_without(Evidence::Cuda, finding).hidden_by_missing_gpus())
}

/// Many packages are installed for the CPU on purpose. A file's list does not say which, unless
/// the tables know the package as one that is meant for the GPU.
fn need_of_gpu(stack: &Stack, subject: &Subject) -> JobNeed {
    let software = subject.software;
    let is_listed_for_gpu = software.cpu_sign.is_none() && stack.is_named(software);
    if subject.planned.is_some() || is_listed_for_gpu {
        return JobNeed::Yes;
    }
    let is_typed = if subject.is_program { !software.is_found } else { stack.is_typed(software) };
    let does_the_work =
        |other: &Software| stack.is_on_command_line(other) && stack.gets_kernels(other);
    let has_typed_rival = !subject.is_program
        && (!stack.job.gpu_frameworks.is_empty() || stack.packages().any(does_the_work));
    match (is_typed, has_typed_rival) {
        (true, false) => JobNeed::Yes,
        (true, true) => JobNeed::OnlyIf(Condition::UsesThatPart),
        (false, _) if stack.has_software_for_gpu() => JobNeed::No,
        (false, _) if subject.is_program => JobNeed::OnlyIf(Condition::UsesProgram),
        (false, _) => JobNeed::OnlyIf(Condition::UsesPackage),
    }
}

fn evidence(software: &Software) -> Option<String> {
    Some(match software.cpu_sign.as_ref()? {
        CpuSign::Name => return None,
        CpuSign::CondaBuild => format!("It is conda's build {}.", software.conda.as_ref()?.build),
        CpuSign::BackEnd { file } => format!("It has {file}, and no such file for a GPU."),
        CpuSign::Sibling { name } => {
            format!("It has no GPU code, and its description names {name}.")
        }
        CpuSign::UncompiledSources => "It was compiled without its CUDA sources.".to_owned(),
        CpuSign::Words { words } => {
            format!("It has no GPU code, and contains the words \"{words}\".")
        }
        CpuSign::Extras { names } => {
            format!("That comes with an extra: {}.", text::join(names, " or "))
        }
    })
}
