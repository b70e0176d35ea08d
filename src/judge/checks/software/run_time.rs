//! What links cannot show: a build without its GPU code, and compilers that it runs later.

use super::subject::Subject;
use crate::install::planned::Evidence;
use crate::judge::checks::building;
use crate::judge::fixes::packages as fix;
use crate::judge::stack::Stack;
use crate::matrix::packages::NvccNeed;
use crate::report::{Finding, Fix, Install, Installable, Step, codes};
use crate::requirements::in_range;
use crate::snapshot::FrameworkId;
use crate::util::units::Version;

pub fn unmet_needs(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::from_iter(cpu_build(stack, subject));
    let Some(needs) = stack.runtime_needs(subject.software).filter(|_| !subject.is_program) else {
        return findings;
    };
    findings.extend(needs.nvcc.iter().flat_map(|need| nvcc(stack, subject, need)));
    findings.extend(nvvm(stack, subject, &needs.nvvm_wheels));
    findings
}

fn cpu_build(stack: &Stack, subject: &Subject) -> Option<Finding> {
    let software = subject.software;
    let torch = stack.framework(FrameworkId::Torch).filter(|_| software.links(FrameworkId::Torch));
    // Beside a CPU build of PyTorch, that is the problem.
    if !software.is_cpu_build || torch.is_some_and(|torch| torch.cuda().is_none()) {
        return None;
    }
    let advice = Fix::advice(format!("Use a build of {} with CUDA.", software.name));
    let exact = match torch {
        _ if subject.planned.is_some() => fix::plan_with_cuda(stack, software),
        _ if stack.has_releases_of(software) && torch.is_some() => None,
        Some(torch) => fix::follow(stack, torch, &[software]),
        None => fix::build_with_cuda(stack, software),
    };
    let consequence = match torch {
        Some(_) => "Its operations will fail on data that is on the GPU.",
        None => "It will not use CUDA.",
    };
    let finding = codes::CPU_ONLY_BUILD
        .fail(format!("{} is a CPU-only build.", subject.label()))
        .detail(consequence)
        .without_symptoms()
        .fix(exact.unwrap_or_else(|| subject.another_build(stack, advice)));
    Some(subject.uncertain_without(Evidence::Cuda, finding).hidden_by_missing_gpus())
}

fn nvcc(stack: &Stack, subject: &Subject, need: &NvccNeed) -> Vec<Finding> {
    if need.unless.as_ref().is_some_and(|other| stack.has_package(other)) {
        return Vec::new();
    }
    let gpus = stack.capabilities();
    let release = Version::leading(&subject.software.version);
    let of_release = need
        .oldest_in
        .iter()
        .filter_map(|(range, limits)| in_range(range, release.as_ref()?).then_some(limits));
    let limits = of_release.chain([&need.oldest]);
    let oldest =
        limits.flat_map(|limits| gpus.iter().filter_map(|gpu| limits.get(&gpu.to_string()))).max();
    let findings =
        building::nvcc_faults_at_run_time(stack, &subject.label(), oldest, need.like_torch)
            .into_iter();
    // An engine that installs it, as vLLM does FlashInfer, does without it where there is no nvcc.
    let weigh = |finding: Finding| match finding.kind == &codes::NVCC_MISSING {
        true => finding.needed(subject.need_of_gpu_code()),
        false => finding,
    };
    findings.map(weigh).map(Finding::hidden_by_missing_gpus).collect()
}

fn nvvm(stack: &Stack, subject: &Subject, wheels: &[String]) -> Option<Finding> {
    let machine = stack.machine;
    let python = machine.python.known().filter(|_| !wheels.is_empty())?;
    let has_looked = machine.toolkits.known().is_some() || machine.toolkits.is_absent();
    let is_there = wheels.iter().any(|wheel| python.package(wheel).is_some())
        || machine.toolkits.items().iter().any(|toolkit| toolkit.libdevice.is_some())
        // Conda's copy comes without the nvcc by which a toolkit is known.
        || machine.variable("CONDA_PREFIX") == Some(&python.prefix)
        || (python.conda.is_some() && !python.may_run());
    if is_there || !has_looked {
        return None;
    }
    let torch = stack.framework(FrameworkId::Torch).and_then(|torch| torch.cuda());
    let major = torch.or(stack.driver_cuda()).map_or(12, |cuda| cuda.major().clamp(12, 13));
    let software = subject.software;
    let install = Step::Install(Install::of([Installable::Package {
        name: software.name.clone(),
        extras: vec![format!("cu{major}")],
        range: format!("=={}", software.version),
    }]));
    let finding = codes::LIBRARY_MISSING
        .fail(format!("{} does not find NVVM, the compiler that it needs.", subject.label()))
        .detail("It will fail when it first compiles a kernel.")
        .without_symptoms()
        .fix(Fix::new("Install it with its CUDA libraries.", [install]));
    Some(finding.needed(subject.need_of_gpu_code()))
}
