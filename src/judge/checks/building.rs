//! Can CUDA code be compiled here?

mod host;
mod release;
mod sources;
#[cfg(test)]
mod tests;
mod trial;

use crate::judge::fixes::nvcc as fix;
use crate::judge::stack::Stack;
use crate::report::{
    CheckId, Condition, Diagnostics, Finding, Fix, JobNeed, Status, codes, in_order,
};
use crate::requirements::CudaSources;
use crate::snapshot::{Fact, Nvcc};
use crate::util::units::Version;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let to_compile = stack.job.packages.to_compile(stack.machine);
    if stack.job.build || !to_compile.is_empty() {
        return check_for_job(stack, &to_compile, diagnostics);
    }
    // Most machines with an nvcc never compile, so only what its own header says is reported.
    let Some(nvcc) = stack.machine.nvcc.known().filter(|nvcc| !nvcc.limits.is_empty()) else {
        return;
    };
    let release = nvcc.host_compiler.as_ref().and_then(|compiler| compiler.release.known());
    let need = if release.is_some() { JobNeed::OnlyIf(Condition::Compiles) } else { JobNeed::No };
    let problem = host::unsupported(stack, nvcc).map(|finding| {
        finding
            .needed(need)
            .needed(stack.need_of_toolkit())
            .detail("You cannot compile CUDA code. Programs that are already compiled work.")
            .about_shared_file(&nvcc.path)
            .under(CheckId::Build)
    });
    let status = if sources::has_supported_tools(nvcc) { Status::Pass } else { Status::Skip };
    diagnostics.row(
        CheckId::Build,
        status,
        format!("{}; {} tests them", tools(nvcc), stack.caller().flag("build")),
    );
    diagnostics.extend(problem);
}

/// Warnings for a package that runs nvcc, such as "deepspeed 0.18.0". The caller sets their check.
pub fn nvcc_faults_at_run_time(
    stack: &Stack,
    who: &str,
    oldest_nvcc: Option<&Version>,
    like_torch: bool,
) -> Vec<Finding> {
    let findings = match stack.nvcc() {
        Fact::Known(nvcc) => {
            let compiler =
                host::unsupported(stack, &nvcc).map(|one| one.about_shared_file(&nvcc.path));
            let findings = [
                oldest_nvcc.and_then(|oldest| release::older_than(stack, &nvcc, who, oldest)),
                release::against_gpus(stack, &nvcc, oldest_nvcc),
                release::against_framework(stack, &nvcc).filter(|_| like_torch),
                release::against_driver(stack, &nvcc),
                compiler,
                without_cudart(stack, &nvcc),
            ];
            findings.into_iter().flatten().collect()
        }
        Fact::Absent => vec![missing(stack, oldest_nvcc)],
        Fact::Failed(_) | Fact::Skipped => Vec::new(),
    };
    let for_package = |finding: Finding| {
        finding
            .needed(JobNeed::OnlyIf(Condition::UsesThatPart))
            .detail(format!("{who} compiles CUDA code with nvcc."))
    };
    in_order(findings.into_iter().map(for_package))
}

fn without_cudart(stack: &Stack, nvcc: &Nvcc) -> Option<Finding> {
    let finding = codes::BUILD_FAILED
        .fail(format!("What {} compiles cannot be linked.", label(nvcc)))
        .detail("Its toolkit has no libcudart.so, so the linker does not find -lcudart.")
        .detail(format!("nvcc: {}", nvcc.path))
        .without_symptoms()
        .fixes(nvcc.version.as_ref().map(|cuda| fix::install(stack, cuda)));
    nvcc.lacks_cudart.then_some(finding)
}

/// For a package with no wheel. Its build may download one after all, but it first asks for nvcc.
pub fn nvcc_faults_at_install(stack: &Stack, who: &str, oldest: Option<&Version>) -> Vec<Finding> {
    let findings = match stack.nvcc() {
        Fact::Known(nvcc) => {
            let if_compiled = [
                release::against_gpus(stack, &nvcc, oldest),
                release::against_framework(stack, &nvcc),
                host::unsupported(stack, &nvcc).map(|one| one.about_shared_file(&nvcc.path)),
            ];
            let too_old = oldest.and_then(|oldest| release::older_than(stack, &nvcc, who, oldest));
            let rest = if_compiled
                .into_iter()
                .flatten()
                .map(|one| one.needed(JobNeed::OnlyIf(Condition::UsesThatPart)));
            too_old.into_iter().chain(rest).collect()
        }
        Fact::Absent => vec![missing(stack, oldest)],
        Fact::Failed(_) | Fact::Skipped => Vec::new(),
    };
    let detail = format!("pip needs nvcc to install {who}, which has no wheel.");
    let mut findings = in_order(findings.into_iter().map(|finding| finding.detail(&detail)));
    if !findings.is_empty() && !findings.iter().any(Finding::is_failure) {
        let advice =
            format!("If you have its wheel, give that to {}.", stack.caller().option("for"));
        let doubt = codes::NOT_CHECKED
            .warn(format!("It is not known whether {who} will install."))
            .detail("Its build may download a ready-made wheel. If it must compile, it fails.");
        findings.push(doubt.fix(Fix::advice(advice)));
    }
    findings
}

fn check_for_job(stack: &Stack, to_compile: &[&CudaSources], diagnostics: &mut Diagnostics) {
    let (status, summary, mut findings) = match stack.nvcc() {
        _ if !stack.job.build => sources::check(stack, to_compile),
        Fact::Known(nvcc) => {
            let (status, result) = trial::result(stack, &nvcc);
            (status, format!("{}, {result}", tools(&nvcc)), obstacles(stack, &nvcc))
        }
        Fact::Absent => (Status::Skip, "nvcc is not found".to_owned(), vec![missing(stack, None)]),
        Fact::Failed(failure) => {
            (Status::Unknown, failure.to_string(), vec![trial::cut_short(stack, &failure)])
        }
        Fact::Skipped => {
            let summary = "nothing was compiled: nvcc is unknown".to_owned();
            (Status::Unknown, summary, Vec::from_iter(trial::not_recorded(stack)))
        }
    };
    diagnostics.row(CheckId::Build, status, summary);
    if !to_compile.is_empty() {
        findings = findings.into_iter().map(|one| sources::own(stack, to_compile, one)).collect();
        diagnostics.software.extend(to_compile.iter().map(|one| sources::row(stack, one, status)));
    }
    // Other checks can say the same, without knowing that the job compiles. One of the two is shown.
    diagnostics.extend(findings.into_iter().map(|finding| {
        finding
            .under(CheckId::Build)
            .hidden_if(|other, own| is_same_cause(own, other) && says_enough(other))
            .hiding_if(|own, other| is_same_cause(own, other) && !says_enough(other))
    }));
}

/// Another nvcc has other limits, so its own problems come before those of the host compiler.
fn obstacles(stack: &Stack, nvcc: &Nvcc) -> Vec<Finding> {
    let of_trial = [
        host::unsupported(stack, nvcc).or_else(|| trial::failed(stack, nvcc)),
        trial::unfinished(stack, nvcc),
    ];
    in_order(release::faults(stack, nvcc).chain(of_trial.into_iter().flatten()))
}

/// The fix for a ptxas leaves nvcc as it is.
fn says_enough(other: &Finding) -> bool {
    other.is_failure() && other.kind != &codes::PTXAS_TOO_OLD
}

fn is_same_cause(own: &Finding, other: &Finding) -> bool {
    let are = |one, two| own.kind == one && other.kind == two;
    (own.kind == other.kind && other.check() == CheckId::Toolkit)
        || are(&codes::NVCC_MISMATCH, &codes::NVCC_MISMATCH)
        || are(&codes::NOT_CHECKED, &codes::DRIVER_HUNG)
        || are(&codes::NVCC_MISSING, &codes::CUDA_HOME_INVALID)
        || (are(&codes::NVCC_TOO_OLD, &codes::PTXAS_TOO_OLD) && other.check() == CheckId::Ptxas)
}

fn missing(stack: &Stack, oldest: Option<&Version>) -> Finding {
    let named = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .find_map(|name| Some((name, stack.machine.non_empty_variable(name)?)));
    let finding = codes::NVCC_MISSING.fail("The CUDA compiler, nvcc, is not found.");
    let finding = match named {
        Some((name, folder)) => finding
            .detail(format!("A build looks only in {name}, and there is no bin/nvcc in {folder}"))
            .without_symptoms(),
        None => finding.detail("It is not on PATH, and CUDA_HOME is not set."),
    };
    finding
        .fixes(fix::another(stack, |cuda| oldest.is_none_or(|oldest| cuda >= oldest)))
        .or_advise(&fix::no_release(stack))
}

/// "nvcc 12.4".
fn label(nvcc: &Nvcc) -> String {
    nvcc.version.as_ref().map_or("nvcc".to_owned(), |version| format!("nvcc {version}"))
}

/// "nvcc 12.4 with gcc 12.2".
fn tools(nvcc: &Nvcc) -> String {
    let Some(compiler) = &nvcc.host_compiler else { return label(nvcc) };
    let name = match &compiler.release {
        Fact::Known(release) => release.to_string(),
        Fact::Absent => "no C++ compiler".to_owned(),
        Fact::Failed(_) | Fact::Skipped => compiler.program.clone(),
    };
    format!("{} with {name}", label(nvcc))
}
