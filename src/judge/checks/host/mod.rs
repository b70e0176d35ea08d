//! What a job needs of the host besides a GPU: shared memory, locked memory and folders.

pub mod container;
mod folders;
mod page_file;
mod shared_memory;

use super::gpu::cuda_was_asked;
use crate::judge::fixes::container as fix;
use crate::judge::stack::Stack;
use crate::matrix::profiles::{Profile, profile};
use crate::report::{CheckId, Diagnostics, Finding, JobNeed, Status, codes};
use crate::snapshot::{Fact, FactKey, Framework, Os};
use crate::util::units::Size;

const ENOUGH_MEMLOCK: Size = Size::mib(1024);

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let host = &stack.machine.host;
    let is_unknown = host.shm == Fact::Skipped && host.os != Os::Windows;
    let status = if is_unknown { Status::Unknown } else { Status::Pass };
    diagnostics.row(CheckId::Host, status, summary(stack));
    // Where nobody looked for GPUs, this host may not be the one that runs the job.
    if stack.gpus.is_empty() && !cuda_was_asked(stack) {
        return;
    }
    let mut findings = Vec::new();
    findings.extend(shared_memory::shortage(stack));
    findings.extend(memlock(stack));
    findings.extend(page_file::too_small(stack));
    findings.extend(folders::unusable(stack));
    diagnostics.extend(findings.into_iter().map(Finding::hidden_by_missing_gpus));
}

fn summary(stack: &Stack) -> String {
    let host = &stack.machine.host;
    let assumed = |key| if stack.machine.assumes(key) { " (assumed)" } else { "" };
    let system = match host.os {
        Os::Linux => "Linux",
        Os::Windows => "Windows",
        Os::Wsl => "WSL",
    };
    let mut parts =
        vec![format!("{system}{} {}{}", assumed(FactKey::Os), host.arch, assumed(FactKey::Arch))];
    parts.extend(host.container.map(|container| format!("in {container:?}")));
    if let Some(shm) = host.shm.known() {
        parts.push(format!("/dev/shm {}{}", shm.total_bytes, assumed(FactKey::Shm)));
    }
    parts.join(", ")
}

/// The frameworks that may use a GPU, with their profiles.
fn gpu_frameworks<'a>(
    stack: &Stack<'a>,
) -> impl Iterator<Item = (&'a Framework, &'static Profile)> + use<'a> {
    let with_cuda = stack.frameworks.iter().filter(|framework| !framework.build.is_absent());
    with_cuda.map(|framework| (framework, profile(framework.id)))
}

fn memlock(stack: &Stack) -> Option<Finding> {
    let infiniband = stack.machine.host.infiniband.as_ref()?;
    let limit = infiniband.memlock_bytes.filter(|limit| *limit < ENOUGH_MEMLOCK)?;
    let finding = codes::MEMLOCK_LOW
        .warn(format!("Locked memory is limited to {limit}."))
        .detail("That is too little for jobs that use this machine's InfiniBand through NCCL.")
        .fixes(fix::unlimited_memlock(stack.machine));
    if infiniband.exempt {
        let caveat = "The limit does not apply to this process, but it does to ordinary users.";
        return Some(finding.detail(caveat).needed(JobNeed::No));
    }
    if stack.gpus_of_job() == 1 {
        let caveat = "A job on one GPU meets the limit only if it spans several machines.";
        return Some(finding.detail(caveat).needed(JobNeed::No));
    }
    Some(finding)
}
