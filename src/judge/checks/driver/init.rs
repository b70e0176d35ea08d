//! The cause behind an error number from `cuInit`. A guess is called "likely".

use crate::judge::checks::cuda_errors::{self as errors, describe};
use crate::judge::checks::refusals;
use crate::judge::fixes::driver as fix;
use crate::judge::stack::Stack;
use crate::report::symptoms::{OS_CALL_FAILED, Placeholder};
use crate::report::{Finding, Fix, Step, codes};
use crate::snapshot::{Clues, Failure, NodeAccess};

pub fn fabric_not_ready(stack: &Stack, failure: &Failure) -> Finding {
    let machine = stack.machine;
    let is_running = machine.driver.clues.as_ref().is_some_and(|clues| clues.fabric_manager_runs);
    let in_guest = fix::without_switches(stack);
    let state = match (is_running, machine.host.container) {
        (true, _) => "is running, but has not set them up yet",
        _ if in_guest.is_some() => "outside this virtual machine has not set them up",
        (false, Some(_)) => "on the host has likely not set them up",
        (false, None) => "is not running",
    };
    let start = in_guest.unwrap_or_else(|| vec![fix::install_fabric_manager(stack)]);
    let wait = Fix::new(
        "If the machine has just booted, wait.",
        [Step::run(stack.caller().check_with("wait", 120))],
    );
    let wait = (!stack.job.waits).then_some(wait);
    codes::FABRIC_NOT_READY
        .fail("The links between the GPUs (NVSwitch) are not ready.")
        .detail(format!("The fabric manager {state}."))
        .detail(format!("Error: {}", describe(failure)))
        .temporary()
        .fixes(start.into_iter().filter(|_| !is_running))
        .fixes(wait)
        .fixes(is_running.then(fix::read_fabric_log))
}

pub fn failed(stack: &Stack, failure: &Failure) -> Finding {
    let driver = &stack.machine.driver;
    let mut finding = codes::CUDA_INIT_FAILED.fail("CUDA does not start.");
    if let Some(name) = errors::full_name(failure) {
        finding = finding.error_value(Placeholder::Found, name);
    }
    let code = driver.cuda.code();
    if code == Some(errors::OPERATING_SYSTEM) {
        finding = finding.typical(OS_CALL_FAILED);
    }
    let error = format!("Error: {}", describe(failure));
    if let Some(finding) = refusals::explain(&finding, failure) {
        return finding.detail(error);
    }
    if stack.is_tegra() {
        return finding.detail(error).fixes(on_jetson(stack));
    }
    let reboot = fix::reboot("Reboot to restart the driver.");
    let finding = match cause(code, &driver.clues.clone().unwrap_or_default()) {
        Some((cause, fix)) => finding.detail(cause).fix(fix).fix(reboot),
        None if matches!(code, Some(errors::DEVICE_UNAVAILABLE | errors::OUT_OF_MEMORY)) => {
            in_use_by_others(finding)
        }
        None => finding.fix(fix::read_kernel_log(stack.machine)).fix(reboot),
    };
    finding.detail(error)
}

/// A Jetson's GPU is part of the chip, so it cannot be missing.
pub fn on_jetson(stack: &Stack) -> Vec<Fix> {
    let host = &stack.machine.host;
    let mut fixes = Vec::new();
    if host.container.is_some() {
        fixes.push(Fix::advice("On a Jetson, start the container with --runtime nvidia."));
    }
    if !host.root {
        let join = Step::as_root("usermod -aG video,render \"$USER\"");
        fixes.push(Fix::new(
            "Join the groups that may use the Jetson's GPU, then log in again.",
            [join],
        ));
    }
    fixes.push(fix::read_kernel_log(stack.machine));
    fixes
}

fn cause(code: Option<u32>, clues: &Clues) -> Option<(&'static str, Fix)> {
    if [clues.control_node, clues.uvm_node].contains(&NodeAccess::Denied) {
        let steps = [
            Step::run("ls -l /dev/nvidiactl /dev/nvidia-uvm"),
            Step::as_root("usermod -aG video \"$USER\""),
        ];
        let fix =
            Fix::new("Join the group that owns them (often video), then log in again.", steps);
        return Some(("You have no permission to open the files /dev/nvidia*.", fix.on_host()));
    }
    if clues.control_node == NodeAccess::Revoked {
        let fix = Fix::advice("Ask the scheduler for a GPU, for example with srun --gpus=1.");
        return Some(("This process may not use the GPUs: its cgroup blocks /dev/nvidiactl.", fix));
    }
    let lacks_uvm = clues.control_node == NodeAccess::Open && clues.uvm_node == NodeAccess::Missing;
    if code == Some(errors::UNKNOWN) && lacks_uvm {
        let create = Step::as_root("nvidia-modprobe -c 0 -u");
        let fix = Fix::new("Create it. Restart any container afterwards.", [create]);
        return Some(("The likely cause is that /dev/nvidia-uvm is missing.", fix.on_host()));
    }
    if code == Some(errors::UNKNOWN) && clues.has_slept {
        let reload = [Step::as_root("rmmod nvidia_uvm"), Step::as_root("modprobe nvidia_uvm")];
        let fix = Fix::new("Close every CUDA program, and reload that part.", reload);
        let cause =
            "A part of the driver (nvidia-uvm) likely stopped when the machine went to sleep.";
        return Some((cause, fix.on_host()));
    }
    if code == Some(errors::OPERATING_SYSTEM) && clues.seccomp {
        let fix = Fix::advice(
            "Let the sandbox allow memfd_create and writing to /proc/self/task, or run outside it.",
        );
        return Some(("A sandbox (seccomp) likely blocks a system call that CUDA needs.", fix));
    }
    None
}

fn in_use_by_others(finding: Finding) -> Finding {
    let look = Fix::new("Find them. Wait for them, or stop them.", [Step::run("nvidia-smi")]);
    finding
        .detail("Other processes are likely using the GPU or all of its memory.")
        .fix(look.on_host())
        .fix(Fix::advice("If the GPU is idle, remove any limit on virtual memory (ulimit -v)."))
        .temporary()
}
