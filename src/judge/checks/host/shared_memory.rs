//! Is `/dev/shm` there, and large enough for NCCL and data loaders?

use super::gpu_frameworks;
use crate::judge::fixes::container::larger_shm;
use crate::judge::stack::Stack;
use crate::report::symptoms::BUS_ERROR;
use crate::report::{Finding, Fix, Severity, Step, codes};
use crate::snapshot::{Fact, Os, Outcome, SharedMemory};
use crate::util::units::Size;

/// One directed connection, on one channel.
const NCCL_CONNECTION: u64 = 9_637_888;
/// A ring has two channels, and trees or a second communicator take as much again.
const NCCL_CONNECTIONS_PER_GPU: u64 = 4;
const DOCKER_DEFAULT: Size = Size::mib(64);
const USERS: &str = "Jobs on several GPUs (NCCL) and PyTorch's DataLoader workers need it.";

pub fn shortage(stack: &Stack) -> Option<Finding> {
    if stack.machine.host.os == Os::Windows {
        return None;
    }
    let is_needed = stack.gpus_of_job() > 1 || has_data_loader(stack);
    let severity = if is_needed { Severity::Warn } else { Severity::Note };
    match &stack.machine.host.shm {
        Fact::Known(shm) if shm.writable => too_small(stack, shm),
        Fact::Known(_) => Some(read_only(stack, severity)),
        Fact::Absent => Some(
            codes::SHM_UNWRITABLE
                .finding(severity, "There is no shared memory (/dev/shm).")
                .detail(USERS)
                .without_symptoms()
                .fixes(larger_shm(stack.machine, 1)),
        ),
        Fact::Failed(_) | Fact::Skipped => None,
    }
}

fn has_data_loader(stack: &Stack) -> bool {
    gpu_frameworks(stack).any(|(_, profile)| profile.uses_shared_memory)
}

fn read_only(stack: &Stack, severity: Severity) -> Finding {
    let remount = match stack.machine.host.container {
        Some(_) => larger_shm(stack.machine, 2),
        None => {
            vec![Fix::new("Mount it as writable.", [Step::as_root("mount -o remount,rw /dev/shm")])]
        }
    };
    codes::SHM_UNWRITABLE
        .finding(severity, "Shared memory (/dev/shm) is not writable.")
        .detail(USERS)
        .fixes(remount)
        .fix(Fix::new("Give it the usual permissions.", [Step::as_root("chmod 1777 /dev/shm")]))
}

fn too_small(stack: &Stack, shm: &SharedMemory) -> Option<Finding> {
    let is_partly_used = shm.free_bytes < Size(shm.total_bytes.0 / 10 * 9);
    let headline = if is_partly_used {
        format!("Shared memory (/dev/shm) has only {} free of {}.", shm.free_bytes, shm.total_bytes)
    } else {
        format!("Shared memory (/dev/shm) is only {}.", shm.total_bytes)
    };
    let gpus = stack.gpus_of_job() as u64;
    let for_nccl = NCCL_CONNECTION * NCCL_CONNECTIONS_PER_GPU * gpus;
    let are_peers = stack.gpus.iter().all(|gpu| gpu.facts.reaches_all_peers);
    let nccl = stack.machine.nccl_test();
    let nccl_works = nccl.is_some_and(|test| test.outcome == Outcome::Ok);
    let finding = if gpus > 1 && !are_peers && !nccl_works && shm.free_bytes.0 < for_nccl {
        let rounded = Size::mib(for_nccl.div_ceil(10 << 20) * 10);
        codes::SHM_SMALL.warn(headline).detail(format!(
            "{gpus} GPUs need about {rounded}. They exchange their data through it."
        ))
    } else if shm.free_bytes <= DOCKER_DEFAULT {
        let severity = if has_data_loader(stack) { Severity::Warn } else { Severity::Note };
        codes::SHM_SMALL
            .finding(severity, headline)
            .detail("PyTorch's DataLoader workers fill that quickly.")
            .typical(BUS_ERROR)
    } else {
        return None;
    };
    Some(finding.fixes(larger_shm(stack.machine, (shm.total_bytes.0 >> 30) + gpus.max(2))))
}
