//! What should have been examined, and was not. Silence there would pass for health.

use super::cuda_errors::{UNKNOWN, ended_process};
use crate::judge::fixes::limits;
use crate::judge::fixes::project::install_and_check;
use crate::judge::stack::Stack;
use crate::report::{CheckId, Diagnostics, Finding, Fix, JobNeed, Status, Step, codes};
use crate::snapshot::{Cause, DeepStage, Fact, Failure, Os, Outcome, Ptxas, Snapshot};
use crate::util::text;

/// One cause, such as a driver that used up the time, hides all that follows from it.
pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let untested = gpu_test(stack);
    let mut findings = probes(stack);
    findings.extend(health(stack));
    findings.extend(left_alone(stack));
    findings.extend(frameworks(stack));
    if let Some(finding) = nothing_for_deep(stack) {
        if stack.machine.python.is_absent() {
            diagnostics.row(CheckId::Python, Status::Skip, "not found");
        }
        findings.push(finding);
    }
    diagnostics.extend(untested.clone());
    diagnostics.extend(
        findings.into_iter().map(|finding| finding.hidden_by(&untested).hidden_if(explains)),
    );
}

fn explains(cause: &Finding, unchecked: &Finding) -> bool {
    let is_of_same_check = [&codes::WHEEL_CONFLICT, &codes::NO_MATCHING_WHEEL]
        .contains(&cause.kind)
        && cause.check() == unchecked.check();
    cause.is_failure()
        && (is_of_same_check || [&codes::NOT_CHECKED, &codes::DRIVER_HUNG].contains(&cause.kind))
}

/// Why a child process never reached the driver.
pub fn never_started(outcome: &Outcome) -> Option<&Failure> {
    outcome
        .failure()
        .filter(|failure| failure.cause == Cause::NotStarted || failure.cause.prevents_check())
}

/// Whether reading something was cut short, which says nothing against it.
pub fn was_cut_short(failure: &Failure) -> bool {
    failure.cause == Cause::Timeout || failure.cause.prevents_check()
}

/// Of `--deep`. An import can take minutes on a network disk, but a small test on a GPU cannot.
pub fn never_reached_gpu(failure: &Failure) -> bool {
    let is_starting =
        DeepStage::of(failure) == DeepStage::Import || failure.stage.ends_with("Python");
    failure.cause.prevents_check() || (failure.cause == Cause::Timeout && is_starting)
}

fn gpu_test(stack: &Stack) -> Option<Finding> {
    let failure = never_started(&stack.machine.driver.cuda)?;
    let finding = codes::NOT_CHECKED.fail("The GPU could not be tested.").under(CheckId::Driver);
    Some(because(stack.machine, finding, failure).explaining_missing_gpus())
}

pub fn not_checked(machine: &Snapshot, check: CheckId, what: &str, failure: &Failure) -> Finding {
    let finding = codes::NOT_CHECKED.warn(format!("{what} could not be checked.")).under(check);
    because(machine, finding, failure)
}

/// Whether a worker failed before it met the library, or for lack of time.
pub fn says_nothing(failure: &Failure) -> bool {
    failure.cause == Cause::NotStarted || was_cut_short(failure)
}

/// For a part of the host that the job requires, and of which there are no facts.
pub fn of_host(stack: &Stack, check: CheckId, what: &str, failure: Option<&Failure>) -> Finding {
    let machine = stack.machine;
    if let Some(failure) = failure {
        return not_checked(machine, check, what, failure);
    }
    let (reason, advice) = match machine.host.os {
        Os::Windows if check != CheckId::Video => {
            ("That is done only on Linux.", "Try the job itself.")
        }
        _ => ("That needs the files of the machine.", "Run this check on the machine itself."),
    };
    let finding = codes::NOT_CHECKED.warn(format!("{what} could not be checked."));
    finding.detail(reason).under(check).fix(Fix::advice(advice))
}

fn because(machine: &Snapshot, finding: Finding, failure: &Failure) -> Finding {
    let finding = finding.detail(format!("Reason: {failure}"));
    match failure.cause {
        Cause::Timeout | Cause::OutOfTime => {
            finding.fix(limits::more_time(machine, "Allow more time.")).temporary()
        }
        Cause::NoResources => finding.fixes(limits::raise(machine)).temporary(),
        _ => finding.fix(Fix::advice(
            "cuda-preflight starts a copy of itself for this. Put it in a folder where programs \
             may run, and allow that in any sandbox.",
        )),
    }
}

fn probes(stack: &Stack) -> Vec<Finding> {
    let machine = stack.machine;
    let ptxas = machine.ptxas.failure().or_else(|| untried(stack.ptxas?));
    let failures = [
        (CheckId::Gpu, "The health of the GPUs", never_started(&machine.driver.nvml)),
        (CheckId::Toolkit, "The CUDA toolkit", machine.toolkits.failure()),
        (CheckId::Ptxas, "ptxas", ptxas),
        (CheckId::Cudnn, "cuDNN", machine.cudnn.failure()),
        (CheckId::Packages, "The compiled packages", machine.packages.failure()),
        (CheckId::Program, "The program", machine.programs.failure()),
        (CheckId::Host, "Shared memory (/dev/shm)", machine.host.shm.failure()),
        (
            CheckId::Python,
            "Python and its packages",
            machine.python.failure().filter(|failure| was_cut_short(failure)),
        ),
    ];
    let finding = |(check, what, failure): (_, _, Option<&Failure>)| {
        Some(not_checked(machine, check, what, failure?))
    };
    failures.into_iter().filter_map(finding).collect()
}

/// NVML is optional, and many healthy systems do not support it. An unknown error is no such sign.
fn health(stack: &Stack) -> Option<Finding> {
    let nvml = &stack.machine.driver.nvml;
    let failure = nvml.failure().filter(|failure| !failure.stage.contains("RunningProcesses"))?;
    let is_unknown = failure.cause == Cause::Code(UNKNOWN);
    if stack.gpus.is_empty()
        || never_started(nvml).is_some()
        || !(is_unknown || ended_process(failure))
    {
        return None;
    }
    let finding = codes::NOT_CHECKED
        .warn("The health of the GPUs could not be checked.")
        .detail(format!("Reason: {failure}"))
        .under(CheckId::Gpu)
        .fix(Fix::new("See whether NVIDIA's own tool can read it.", [Step::run("nvidia-smi -q")]));
    // A hang or a crash has a finding of its own.
    Some(if is_unknown { finding } else { finding.needed(JobNeed::No) })
}

/// A saved snapshot may have been taken for a job with fewer GPUs.
fn left_alone(stack: &Stack) -> Option<Finding> {
    let untested = stack.used_gpus().filter(|gpu| gpu.facts.left_alone);
    let numbers: Vec<usize> = untested.map(|gpu| gpu.index).collect();
    (!numbers.is_empty()).then(|| {
        codes::NOT_CHECKED
            .warn(format!("The test kernel was not run on {}.", text::gpus(&numbers)))
            .detail("The snapshot was taken for a job with fewer GPUs.")
            .under(CheckId::Jit)
            .fix(Fix::new("Take it again.", [Step::run("cuda-preflight snapshot --gpus all")]))
    })
}

fn untried(ptxas: &Ptxas) -> Option<&Failure> {
    let trials = ptxas.trials.iter().filter_map(|trial| trial.outcome.failure());
    trials.chain(ptxas.version.failure()).find(|failure| failure.cause.prevents_check())
}

fn frameworks(stack: &Stack) -> Vec<Finding> {
    let mut findings = Vec::new();
    for framework in stack.frameworks {
        let label = framework.label();
        let unread = framework.build.failure().filter(|failure| was_cut_short(failure));
        let untested = framework.deep.failure().filter(|failure| never_reached_gpu(failure));
        let failures = [
            (label.clone(), unread),
            (format!("The ptxas of {label}"), stack.ptxas_of(framework).find_map(untried)),
            (format!("The test of --deep for {label}"), untested),
        ];
        for (what, failure) in failures {
            let finding = failure
                .map(|failure| not_checked(stack.machine, framework.id.into(), &what, failure));
            findings.extend(finding.map(|finding| finding.for_framework(framework.id)));
        }
        if framework.build == Fact::Skipped {
            let finding = codes::NOT_CHECKED
                .warn(format!("{label} could not be checked."))
                .detail("The compatibility table does not say which CUDA and GPUs it needs.")
                .fix(install_and_check(stack));
            findings.push(finding.for_framework(framework.id));
        }
    }
    findings
}

fn nothing_for_deep(stack: &Stack) -> Option<Finding> {
    let machine = stack.machine;

    let has_installed = stack.frameworks.iter().any(|framework| framework.is_installed())
        || stack.packages().any(|package| package.deep != Outcome::Skipped)
        || machine.link_tests.is_some();
    if !stack.job.deep || machine.is_described() || !machine.python.is_settled() || has_installed {
        return None;
    }
    Some(
        codes::NOT_CHECKED
            .warn("--deep had no framework to test.")
            .detail("It tests only the frameworks that are installed.")
            .under(CheckId::Python)
            .fix(Fix::advice(format!(
                "Choose the environment of your job with {}, or do not use {}.",
                stack.caller().option("python"),
                stack.caller().flag("deep")
            ))),
    )
}
