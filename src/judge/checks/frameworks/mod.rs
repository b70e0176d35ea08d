//! Will each framework use the GPU? Every rule is written once, and asks the framework's profile.

mod compilers;
mod deep;
mod listing;
mod memory;
mod ptxas;
mod python;
mod wheels;

use super::unexamined::was_cut_short;
use super::{binary, gpu};
use crate::judge::stack::{Binary, Stack};
use crate::matrix::Unverified;
use crate::matrix::profiles::{Kernels, Packaging, profile};
use crate::report::{
    Basis, Condition, Diagnostics, Finding, Fix, Importance, JobNeed, SoftwareRow, Status, Step,
    codes,
};
use crate::snapshot::{Build, Fact, Framework, FrameworkId, Outcome, Software};
use crate::util::text;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    python::check(stack, diagnostics);
    let checked: Vec<(&Framework, Vec<Finding>)> =
        stack.frameworks.iter().map(|framework| (framework, findings(stack, framework))).collect();
    let one_works = checked.iter().any(|(framework, findings)| {
        !stack.is_companion(framework)
            && !stack.job.skipped.contains(&framework.id.into())
            && framework.build.known().is_some()
            && !findings.iter().any(Finding::is_failure)
    });
    for (framework, findings) in &checked {
        let (status, summary) = summary(stack, framework);
        diagnostics.row(framework.id.into(), status, summary);
        diagnostics.software.push(software_row(stack, framework, status));
        let need = need_of(stack, framework, one_works);
        let causes = failures_of_parent(stack, framework, &checked);
        let users = stack.users_of(framework.id).filter(|_| stack.is_companion(framework));
        let users = Some(text::few(users.map(|one| one.label()), 3)).filter(|all| !all.is_empty());
        let remark = users.map(|users| format!("It is required by {users}."));
        diagnostics.extend(findings.iter().cloned().map(|finding| {
            finding
                .details(remark.clone())
                .needed(need)
                .hidden_by(causes.clone())
                .for_framework(framework.id)
        }));
    }
}

fn software_row(stack: &Stack, framework: &Framework, status: Status) -> SoftwareRow {
    let basis = match status {
        _ if framework.build.is_absent() => Basis::CpuBuild,
        Status::Pass if framework.has_unknown_ptxas() => {
            Basis::Lacking("The version of its ptxas is unknown.".to_owned())
        }
        Status::Skip if !stack.gpus.is_empty() => {
            Basis::Unsupported("It needs a newer GPU.".to_owned())
        }
        Status::Pass => Basis::Examined,
        _ if stack.gpus.is_empty() && framework.build.known().is_some() => Basis::Examined,
        _ => Basis::Lacking("It is not known which GPUs it supports.".to_owned()),
    };
    let importance = match stack.is_companion(framework) {
        _ if stack.does_without(framework.id) => Importance::Aside,
        true => Importance::Dependency,
        false => Importance::Main,
    };
    let row =
        SoftwareRow::new(framework.id.into(), &framework.id.to_string(), &framework.version, basis);
    row.planned(framework.is_planned()).with_importance(importance)
}

fn need_of(stack: &Stack, framework: &Framework, another_works: bool) -> JobNeed {
    if framework.named {
        return JobNeed::Yes;
    }
    if stack.does_without(framework.id) {
        return JobNeed::No;
    }
    // Many that require Triton can do without it, so only a row of the tables makes that certain.
    let runs_on_it = |one: &Software| stack.row_runs_on(&one.name, &framework.id.to_string());
    if stack.packages().any(|one| runs_on_it(one) && stack.is_named(one)) {
        return JobNeed::Yes;
    }
    // The job may well use the one that works: a CPU torch beside JAX is common.
    if another_works || stack.is_companion(framework) {
        return JobNeed::OnlyIf(Condition::UsesPackage);
    }
    stack.need_of_python()
}

/// Fixing PyTorch replaces its Triton too.
fn failures_of_parent<'a>(
    stack: &Stack,
    framework: &Framework,
    checked: &'a [(&Framework, Vec<Finding>)],
) -> Vec<&'a Finding> {
    if !stack.is_companion(framework) {
        return Vec::new();
    }
    let parent = profile(framework.id).companion_of;
    let of_parent = checked.iter().filter(|(other, _)| Some(other.id) == parent);
    of_parent.flat_map(|(_, findings)| findings).filter(|finding| finding.is_failure()).collect()
}

/// All that is wrong with one framework, as if it were the only one.
fn findings(stack: &Stack, framework: &Framework) -> Vec<Finding> {
    if let Some(note) = on_cpu_by_choice(stack, framework) {
        return vec![note];
    }
    let mut findings = build_findings(stack, framework);
    if framework.build.known().is_some() {
        // It reserves nothing until it works.
        let failures = findings.iter().filter(|finding| finding.is_failure());
        findings
            .extend(memory::reserves_too_much(stack, framework).map(|one| one.hidden_by(failures)));
    }
    deep::weigh(stack, framework, findings)
}

/// The part of that which another build could change.
pub fn build_findings(stack: &Stack, framework: &Framework) -> Vec<Finding> {
    // Which of them was read is chance, so nothing else is said of it.
    if let Some(conflict) = wheels::several_plugins(stack, framework) {
        return vec![conflict];
    }
    let mut findings = match &framework.build {
        Fact::Known(build) => cuda_build_findings(stack, framework, build),
        Fact::Absent => {
            let lost = wheels::lost_to_cpu_wheel(stack, framework);
            vec![lost.unwrap_or_else(|| cpu_only(framework).details(cpu_index(stack, framework)))]
        }
        Fact::Failed(failure) if was_cut_short(failure) => Vec::new(),
        Fact::Failed(failure) => vec![
            codes::ENVIRONMENT_UNREADABLE
                .warn(format!("{} could not be checked.", framework.label()))
                .detail(format!("Error: {failure}"))
                .without_symptoms()
                .fix(Fix::reinstall(framework.id)),
        ],
        Fact::Skipped => Vec::new(),
    };
    findings.extend(listing::not_published(stack, framework));
    findings
}

fn cuda_build_findings(stack: &Stack, framework: &Framework, build: &Build) -> Vec<Finding> {
    let binary = Binary::of_framework(stack, framework, build);
    let problems = binary::faults(stack, &binary);
    let blocking = problems.blocking(&binary);
    let mut later = Vec::from_iter(told_to_use_cpu(stack, framework));
    later.extend(wheels::conflicts(stack, framework));
    later.extend(ptxas::unsuitable(stack, framework));
    later.extend(compilers::unsuitable(stack, framework));

    let mut findings = problems.of_build;
    findings.extend(problems.of_libraries);
    findings.extend(later.into_iter().map(|finding| finding.hidden_by(&blocking)));
    findings.into_iter().map(|one| one.rests_on(Unverified(build.unverified))).collect()
}

fn cpu_only(framework: &Framework) -> Finding {
    let state = match framework.variant().and_then(|variant| variant.other_maker()) {
        Some(maker) => format!("is built for {maker}'s GPUs"),
        None if profile(framework.id).packaging == Packaging::Plugin => {
            "is installed without its CUDA plugin".to_owned()
        }
        None => "is a CPU-only build".to_owned(),
    };
    codes::CPU_ONLY_BUILD
        .fail(format!("{} {state}.", framework.label()))
        .detail("It will never use the GPU.")
        .fix(Fix::another_build(framework.id))
        .hidden_by_missing_gpus()
}

fn cpu_index(stack: &Stack, framework: &Framework) -> Option<&'static str> {
    let is_planned_torch = framework.id == FrameworkId::Torch && framework.is_planned();
    (is_planned_torch && stack.job.packages.has_cpu_index()).then_some(
        "It comes from PyTorch's cpu index. First remove that from your requirements, or from \
         the settings of pip or uv.",
    )
}

/// Other packages install some CPU builds on purpose, as faster-whisper does ONNX Runtime's.
fn on_cpu_by_choice(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let is_wanted_on_gpu = stack.job.gpu_frameworks.contains(&framework.id)
        || wheels::lost_to_cpu_wheel(stack, framework).is_some();
    if !framework.build.is_absent() || is_wanted_on_gpu {
        return None;
    }
    if profile(framework.id).cpu_build_is_common {
        let remark = "Other packages often install it on purpose, for small models.";
        return Some(cpu_only(framework).detail(remark).needed(JobNeed::No));
    }
    let is_gpu_framework = |other: &Framework| {
        other.named
            && other.id != framework.id
            && !stack.is_companion(other)
            && !profile(other.id).cpu_build_is_common
    };
    if framework.named
        && framework.distribution.ends_with("-cpu")
        && stack.frameworks.iter().any(is_gpu_framework)
    {
        let remark = "Your requirements ask for this build by name, beside another framework.";
        return Some(cpu_only(framework).detail(remark).needed(JobNeed::No));
    }
    // A project's file also lists the frameworks that only load its data or write its logs.
    let does_the_work = |other: &&Framework| {
        other.named && other.cuda().is_some() && !profile(other.id).cpu_build_is_common
    };
    let other = stack.frameworks.iter().find(does_the_work).filter(|_| framework.named)?;
    let remark = format!("That does no harm if only {} needs the GPU.", other.id);
    Some(cpu_only(framework).detail(remark).needed(JobNeed::OnlyIf(Condition::UsesPackage)))
}

fn told_to_use_cpu(stack: &Stack, framework: &Framework) -> Option<Finding> {
    // No other build would change it.
    if stack.is_trial {
        return None;
    }
    let profile = profile(framework.id);
    let starts_with_cpu = |name: &&str| {
        stack.machine.variable(name).is_some_and(|list| list.split(',').next() == Some("cpu"))
    };
    let variable = profile.platform_variables.iter().copied().find(starts_with_cpu)?;
    Some(
        codes::CPU_ONLY_BUILD
            .fail(format!("The variable {variable} tells {} to use the CPU.", profile.name))
            .without_symptoms()
            .fix(Fix::new("Unset it.", [Step::UnsetVariable(variable)])),
    )
}

fn summary(stack: &Stack, framework: &Framework) -> (Status, String) {
    let planned = if framework.is_planned() { " (planned)" } else { "" };
    let version = format!("{}{planned}", framework.version);
    let build = match &framework.build {
        Fact::Known(build) => build,
        Fact::Absent => return (Status::Skip, format!("{version}, without CUDA")),
        Fact::Failed(_) | Fact::Skipped => {
            return (Status::Unknown, format!("{version}, GPU support unknown"));
        }
    };
    let mut parts = vec![version];
    parts.extend(build.cuda.as_ref().map(|cuda| format!("CUDA {cuda}")));
    parts.extend(build.cudnn.as_ref().map(|cudnn| format!("cuDNN {cudnn}")));
    parts.extend(binary::supported_gpus(build).map(|gpus| format!("for {gpus}")));
    let mut summary = parts.join(", ");
    if let Some(result) = deep::summary(framework) {
        summary.push_str(&format!("; {result}"));
    }
    (status(stack, framework, build), summary)
}

/// The status if no finding is about it.
fn status(stack: &Stack, framework: &Framework, build: &Build) -> Status {
    if stack.gpus.is_empty() {
        return if gpu::cuda_was_asked(stack) { Status::Skip } else { Status::Unknown };
    }
    let is_known = !build.targets.is_empty() || framework.deep == Outcome::Ok;
    match profile(framework.id).kernels {
        Kernels::Many if !is_known => Status::Unknown,
        Kernels::Generated { oldest_gpu }
            if stack.oldest_gpu().is_some_and(|gpu| gpu < oldest_gpu) =>
        {
            Status::Skip
        }
        Kernels::Many | Kernels::Few | Kernels::Optional | Kernels::Generated { .. } => {
            Status::Pass
        }
    }
}
