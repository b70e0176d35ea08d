//! GPUs that MIG divides into instances.

use crate::judge::fixes::gpus::{ask_scheduler, selector};
use crate::judge::stack::Stack;
use crate::report::symptoms::DEVICE_OUT_OF_RANGE;
use crate::report::{Finding, Fix, Scope, Severity, Step, codes};
use crate::snapshot::VISIBLE_DEVICES;
use crate::util::text;

pub fn without_instances(stack: &Stack, severity: Severity) -> Option<Finding> {
    let empty = stack.machine.gpus.items().iter().filter(|gpu| gpu.mig_instances == Some(0));
    let which = selector(stack, empty.clone());
    let empty: Vec<_> = empty.filter_map(|gpu| gpu.nvml_index).collect();
    if empty.is_empty() {
        return None;
    }
    let turn_off =
        which.as_ref().map(|which| Step::RunAsRoot(format!("nvidia-smi {which} -mig 0")));
    let create = which.map(|which| Step::RunAsRoot(format!("nvidia-smi mig {which} -cgi 0 -C")));
    let finding = codes::MIG_MISCONFIGURED
        .finding(severity, format!("CUDA does not see {} of nvidia-smi.", text::gpus(&empty)))
        .detail("MIG mode is on, so CUDA sees only MIG instances, and there are none.")
        .fix(Fix::new("Turn MIG off.", turn_off).on_host())
        .fix(Fix::new("Create one instance that covers the whole GPU.", create).on_host());
    Some(if stack.gpus.is_empty() { finding } else { finding.without_symptoms() })
}

/// Why CUDA sees fewer instances than there are.
pub fn limit(stack: &Stack) -> &'static str {
    match &stack.machine.driver.version {
        Some(version) if version.major() < 570 => {
            "With this driver, one process can use only one MIG instance."
        }
        _ => "One process can use only one compute instance of each MIG GPU instance.",
    }
}

pub fn several_instances(stack: &Stack) -> Option<Finding> {
    let in_use = stack.gpus.iter().find(|gpu| gpu.facts.is_mig_instance)?;
    let offered = match stack.machine.variable(VISIBLE_DEVICES) {
        Some(mask) => mask.matches("MIG-").count(),
        None => stack.machine.gpus.items().iter().filter(|gpu| gpu.is_mig_instance).count(),
    };
    let used = stack.machine.visible_gpus();
    if offered <= used {
        return None;
    }
    // In a cluster's job, only an instance that the scheduler listed is known to be ours.
    let is_ours =
        stack.machine.scheduler().is_none() || stack.machine.variable(VISIBLE_DEVICES).is_some();
    let choose = in_use.facts.uuid.as_ref().map(|uuid| Step::set(VISIBLE_DEVICES, uuid));
    let fix = ask_scheduler(stack.machine, 1)
        .filter(|_| !is_ours)
        .unwrap_or_else(|| Fix::new("Give each process exactly one instance.", choose));
    Some(
        codes::MIG_MISCONFIGURED
            .warn(format!("There are {offered} MIG instances, but CUDA uses only {used}."))
            .detail("Programs that count GPUs as nvidia-smi does will expect more, and can crash.")
            .typical(DEVICE_OUT_OF_RANGE)
            .with_scope(Scope::Job)
            .fix(fix),
    )
}
