//! What the peer copies and the all-reduce of `--deep` showed.

use crate::judge::checks::cuda_errors::{OUT_OF_MEMORY, describe};
use crate::judge::checks::unexamined::{never_started, not_checked, says_nothing};
use crate::judge::fixes::{container, driver, limits};
use crate::judge::stack::Stack;
use crate::report::errors::ErrorLibrary;
use crate::report::symptoms::NCCL_SYSTEM_ERROR;
use crate::report::{CheckId, Finding, Fix, Scope, Severity, Status, Step, codes};
use crate::snapshot::{Cause, Failure, LinkTests, NcclTest, Os, Outcome, Transport};
use crate::util::text;
use crate::util::units::Version;

const TOO_MANY_PEERS: u32 = 711;
const MAX_PAIRS_NAMED: usize = 4;
const CHECK_PLATFORM: &str = "Have the machine's IOMMU and PCIe ACS settings checked. They are the \
                              usual cause. `dcgmi diag -r 2` tests the links further.";

/// `read` has the findings of this check so far.
pub fn failures(stack: &Stack, read: &[Finding]) -> Vec<Finding> {
    let Some(tests) = &stack.machine.link_tests else { return Vec::from_iter(untried(stack)) };
    let mut findings = Vec::from_iter(copies(stack, tests));
    let Some(nccl) = &tests.nccl else {
        findings.extend(without_nccl(stack));
        return findings;
    };
    let Some(failure) = nccl.outcome.failure() else { return findings };
    // A library that does not load by itself may still load inside its framework.
    if is_inconclusive(&nccl.outcome) || nccl.version.is_none() {
        findings.push(unfinished(stack, "NCCL", failure));
        return findings;
    }
    let mut finding = all_reduce(stack, tests, nccl, failure)
        .hidden_by(read.iter().chain(&findings))
        .hidden_if(|cause, _| {
            [&codes::DRIVER_TOO_OLD, &codes::NO_KERNELS_FOR_GPU].contains(&cause.kind)
                && !matches!(cause.check(), CheckId::Packages | CheckId::Program)
        });
    if nccl.works_without.contains(&Transport::Shm) {
        finding = finding.hiding_if(|_, other| {
            [&codes::SHM_SMALL, &codes::SHM_UNWRITABLE].contains(&other.kind)
        });
    }
    findings.push(finding);
    findings
}

fn untried(stack: &Stack) -> Option<Finding> {
    let is_asked = stack.job.deep && stack.allocation.count.is_some() && stack.gpus_of_job() > 1;
    (is_asked && stack.allocation.rank.is_some_and(|rank| rank.index == 0)).then(|| {
        codes::NOT_CHECKED.warn("A rank cannot test the links between the GPUs.").fix(Fix::advice(
            format!("Run {} before the launcher starts the ranks.", stack.caller().flag("deep")),
        ))
    })
}

fn is_inconclusive(outcome: &Outcome) -> bool {
    never_started(outcome).is_some()
        || outcome.failure().is_some_and(|failure| {
            failure.stage.starts_with("cu")
                && matches!(failure.cause, Cause::Code(OUT_OF_MEMORY | TOO_MANY_PEERS))
        })
}

fn unfinished(stack: &Stack, what: &str, failure: &Failure) -> Finding {
    if says_nothing(failure) {
        return not_checked(stack.machine, CheckId::Links, what, failure);
    }
    codes::NOT_CHECKED
        .warn(format!("{what} could not be checked."))
        .detail(format!("Reason: {}", describe(failure)))
        .fix(Fix::advice("Check again when these GPUs are free, or try a short run of your job."))
}

fn turn_off(text: &str, transports: &[Transport]) -> Fix {
    Fix::new(
        text,
        transports.iter().map(|transport| Step::set(transport.variable(), transport.off())),
    )
}

fn more_time(stack: &Stack, failure: &Failure) -> Option<Fix> {
    let text = "If this machine is only slow, allow more time.";
    (failure.cause == Cause::Timeout).then(|| limits::more_time(stack.machine, text))
}

fn copies(stack: &Stack, tests: &LinkTests) -> Option<Finding> {
    let failed: Vec<_> = tests.copies.iter().filter(|copy| copy.outcome != Outcome::Ok).collect();
    let Some(first) = failed.first() else {
        return Some(unfinished(stack, "Copies between the GPUs", tests.peers.failure()?));
    };
    let failure = first.outcome.failure()?;
    if is_inconclusive(&first.outcome) {
        return Some(unfinished(stack, "Copies between the GPUs", failure));
    }
    let pairs = failed.iter().map(|copy| format!("{} to {}", copy.from, copy.to));
    let result = match failure.cause {
        Cause::WrongResult => "delivers wrong data",
        Cause::Timeout => "hangs",
        _ => "fails",
    };
    let nccl = tests.nccl.as_ref();
    let is_avoided = stack.machine.is_on(Transport::P2p.variable());
    let works = nccl.is_some_and(|test| test.works_without.contains(&Transport::P2p));
    let off = nccl.filter(|_| works).map_or(&[Transport::P2p][..], |test| &test.works_without);
    let avoid = turn_off("Let NCCL copy through the host, which is slower.", off);
    let finding = codes::PEER_TRANSFER_FAILED
        .finding(
            if is_avoided { Severity::Warn } else { Severity::Fail },
            format!("A direct copy between the GPUs {result}."),
        )
        .detail(format!("From GPU to GPU: {}.", text::few(pairs, MAX_PAIRS_NAMED)))
        .detail(format!("Error: {}", describe(failure)))
        .details(works.then_some("NCCL fails too, and works without direct copies."))
        .details(is_avoided.then_some("NCCL_P2P_DISABLE protects NCCL, but not your own copies."))
        .fixes((!is_avoided).then_some(avoid))
        .fix(Fix::advice(CHECK_PLATFORM).on_host());
    Some(finding.fixes(more_time(stack, failure)))
}

fn all_reduce(stack: &Stack, tests: &LinkTests, nccl: &NcclTest, failure: &Failure) -> Finding {
    let result = match failure.cause {
        Cause::WrongResult => "gives wrong sums",
        Cause::Timeout => "hangs",
        _ => "fails",
    };
    let gpus = text::count(tests.gpus.len(), "GPU");
    let mut finding = codes::NCCL_FAILED
        .fail(format!("A small all-reduce with {} {result} on {gpus}.", label(nccl)))
        .detail(format!("Error: {}", describe_nccl(failure)))
        .details(nccl.warnings.iter().map(|warning| format!("NCCL says: {warning}")))
        .detail(format!("Library: {}", nccl.library))
        .without_symptoms();
    if failure.cause == Cause::Code(2) && failure.stage.starts_with("nccl") {
        finding = finding.typical(NCCL_SYSTEM_ERROR);
    }
    let (off, machine) = (&nccl.works_without, stack.machine);
    if off.contains(&Transport::Shm) {
        let shm = machine.host.shm.known();
        let room =
            shm.map(|shm| format!(" It has {} free of {}.", shm.free_bytes, shm.total_bytes));
        let gib = shm.map_or(0, |shm| shm.total_bytes.0 >> 30) + tests.gpus.len() as u64;
        finding = finding.detail(format!(
            "It works without shared memory (/dev/shm).{}",
            room.unwrap_or_default()
        ));
        if off.len() == 1 {
            finding = finding.fixes(container::larger_shm(machine, gib));
        }
        if off.len() == 1 && ranks_may_avoid_shm(stack, nccl) {
            finding = finding.uncertain("A job with one process for each GPU may need less of it.");
        }
    }
    if !off.is_empty() {
        finding = finding.fix(turn_off("Let NCCL take another way, which is slower.", off));
    }
    if off.contains(&Transport::Nvls) {
        finding = finding
            .detail("It works without adding up inside the NVSwitch (NVLS).")
            .fix(driver::read_fabric_log());
    }
    if off.contains(&Transport::P2p) {
        finding = finding
            .detail("It works without direct copies between the GPUs (P2P).")
            .with_scope(Scope::Machine)
            .fix(Fix::advice(CHECK_PLATFORM).on_host());
    }
    let look = "Run your job with NCCL's log on. nccl-tests and `dcgmi diag -r 2` test further.";
    let for_one = Fix::advice(format!(
        "If your job uses only one GPU, say so with {}.",
        stack.caller().with("gpus", 1)
    ));
    finding
        .fixes(off.is_empty().then(|| Fix::new(look, [Step::set("NCCL_DEBUG", "INFO")])))
        .fixes(more_time(stack, failure))
        .fixes(stack.allocation.count.is_none().then_some(for_one))
}

/// Between processes, newer releases share memory through the driver. Our test has one process.
fn ranks_may_avoid_shm(stack: &Stack, nccl: &NcclTest) -> bool {
    stack.job.gpus.starts_ranks
        && nccl.version >= Some(Version::new(&[2, 24]))
        && stack.driver_cuda() >= Some(&Version::new(&[12, 6]))
}

fn label(nccl: &NcclTest) -> String {
    nccl.version.as_ref().map_or("NCCL".to_owned(), |version| format!("NCCL {version}"))
}

/// With the words that NCCL has for its `ncclResult_t`.
fn describe_nccl(failure: &Failure) -> String {
    if !failure.stage.starts_with("nccl") {
        return describe(failure);
    }
    let Cause::Code(code) = failure.cause else { return failure.to_string() };
    match ErrorLibrary::Nccl.error(code).and_then(|error| error.messages().next()) {
        Some(message) => format!("{failure} ({message})"),
        None => failure.to_string(),
    }
}

fn without_nccl(stack: &Stack) -> Option<Finding> {
    let has_framework = stack.machine.frameworks.iter().any(|one| one.build.known().is_some());
    (has_framework && stack.machine.host.os != Os::Windows).then(|| {
        codes::NOT_CHECKED
            .warn("NCCL could not be checked.")
            .detail("Your framework loads no libnccl. It may have NCCL built in.")
            .fix(Fix::advice("Test it with a short run of your job."))
    })
}

pub fn summary(stack: &Stack) -> (Status, Vec<String>) {
    let Some(tests) = &stack.machine.link_tests else {
        let deep = stack.caller().flag("deep");
        let reason = match (stack.gpus_of_job(), stack.allocation.rank, stack.job.deep) {
            (..2, ..) => return (Status::Skip, Vec::new()),
            (_, Some(_), _) => {
                format!("not tested: run {deep} before the launcher starts the ranks")
            }
            (_, None, true) if stack.allocation.count.is_none() => {
                let all = stack.caller().with("gpus", "all");
                format!(
                    "not tested: the other GPUs may be another job's. If they are yours, add {all}"
                )
            }
            (_, None, true) => "not tested: fewer than two whole GPUs could be used".to_owned(),
            (_, None, false) => format!("{deep} tests copies and NCCL"),
        };
        let status = if stack.job.deep { Status::Unknown } else { Status::Skip };
        return (status, vec![reason]);
    };
    let passed = tests.copies.iter().filter(|copy| copy.outcome == Outcome::Ok).count();
    let copies = match (tests.copies.len(), &tests.peers) {
        (0, Outcome::Ok) => "no direct copies between the GPUs".to_owned(),
        (tried, _) => format!("{passed} of {tried} direct copies worked"),
    };
    let gpus = text::count(tests.gpus.len(), "GPU");
    let nccl = match &tests.nccl {
        Some(test) if test.outcome == Outcome::Ok => {
            format!("{} ran an all-reduce on {gpus}", label(test))
        }
        Some(test) => format!("{} did not finish an all-reduce", label(test)),
        None => "no libnccl to test".to_owned(),
    };
    let has_tested = passed > 0 || tests.nccl.is_some();
    (if has_tested { Status::Pass } else { Status::Unknown }, vec![copies, nccl])
}
