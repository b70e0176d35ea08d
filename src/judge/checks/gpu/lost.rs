//! GPUs that the machine has, and the driver cannot use.

use super::health::{label, logged};
use crate::judge::checks::cuda_errors::{NVML_GPU_LOST, UNKNOWN};
use crate::judge::fixes::driver;
use crate::judge::stack::Stack;
use crate::report::symptoms::{NO_DEVICE_HANDLE, Placeholder};
use crate::report::{Condition, Finding, Fix, JobNeed, Severity, codes};
use crate::snapshot::{Card, Gpu, GpuCount, Outcome, VISIBLE_DEVICES};
use crate::util::text;

pub fn off_the_bus(stack: &Stack) -> Option<Finding> {
    let machine = stack.machine;
    let addresses = machine.driver.clues.as_ref().map_or(&[][..], |clues| &clues.silent_cards);
    let silent = text::list(addresses.iter().map(|address| format!("the GPU at {address}")));
    let is_lost = |gpu: &&Gpu| matches!(gpu.nvml.code(), Some(NVML_GPU_LOST | UNKNOWN));
    let unreachable = text::list(machine.gpus.items().iter().filter(is_lost).map(label));
    let (which, cause) = if !silent.is_empty() {
        (silent, "It has fallen off the bus: it is no longer connected to the system.")
    } else if !unreachable.is_empty() {
        (unreachable, "It has likely fallen off the bus: it is no longer connected to the system.")
    } else {
        return None;
    };
    let need = need(stack);
    let remark = match need {
        JobNeed::Yes => None,
        JobNeed::OnlyIf(_) => Some("The job fails only if it needs this GPU."),
        JobNeed::No => Some("CUDA_VISIBLE_DEVICES gives the job other GPUs."),
    };
    let mut finding =
        codes::GPU_UNHEALTHY.fail(format!("The driver cannot reach {which}.")).needed(need);
    if let Some(address) = addresses.first() {
        finding = finding.error_value(Placeholder::Found, address);
    }
    Some(
        finding
            .detail(cause)
            .details(remark)
            .typical(NO_DEVICE_HANDLE)
            .fix(power_cycle())
            .fix(driver::read_kernel_log(machine)),
    )
}

/// Whether what is being checked needs a GPU that is lost.
fn need(stack: &Stack) -> JobNeed {
    let machine = stack.machine;
    let answers = |gpu: &Gpu| gpu.nvml == Outcome::Ok;
    let own_answer = stack.gpus.iter().all(|gpu| !gpu.used || answers(gpu.facts));
    if stack.gpus.is_empty() || !own_answer || machine.is_node_check() {
        return JobNeed::Yes;
    }
    let visible = machine.visible_gpus();
    let named = machine.variable(VISIBLE_DEVICES).map(|mask| mask.split_terminator(',').count());
    let all_answer =
        machine.gpus.items().iter().all(|gpu| gpu.cuda_index.is_none() || answers(gpu));
    if named == Some(visible) && all_answer {
        return JobNeed::No;
    }
    let wants_all = stack.allocation.count == Some(GpuCount::All);
    // Without a command, the machine itself is what is checked.
    if stack.job.command.is_none() || wants_all || stack.allocation.needed() > Some(visible) {
        return JobNeed::Yes;
    }
    JobNeed::OnlyIf(Condition::UsesThatPart)
}

/// Only on a bare host: a container or a job is often given just some of the cards.
pub fn unlisted_cards(stack: &Stack, severity: Severity) -> Option<Finding> {
    let (machine, driver) = (stack.machine, &stack.machine.driver);
    let may_see_some =
        machine.host.container.is_some() || machine.scheduler().is_some() || driver.has_blocked_gpu;
    if may_see_some || machine.is_described() || driver.nvml != Outcome::Ok {
        return None;
    }
    let listed: Vec<&Gpu> =
        machine.gpus.items().iter().filter(|gpu| !gpu.is_mig_instance).collect();
    let cards: Vec<&Card> =
        driver.cards.items().iter().filter(|card| card.has_nvidias_driver()).collect();
    if cards.len() <= listed.len() {
        return None;
    }
    let is_listed =
        |address: &&String| listed.iter().any(|gpu| gpu.pci_address.as_ref() == Some(address));
    let missing: Vec<_> =
        cards.iter().map(|card| &card.address).filter(|at| !is_listed(at)).collect();
    let xids = driver.xids.items().iter();
    let xids = xids.filter(|xid| missing.iter().any(|address| address.starts_with(&xid.address)));
    let headline = format!(
        "The machine has {}, but the driver lists only {}.",
        text::count(cards.len(), "GPU"),
        listed.len()
    );
    let finding = codes::GPU_UNHEALTHY
        .finding(severity, headline)
        .detail(format!("Missing: {}.", text::list(&missing)))
        .details(xids.map(logged))
        .without_symptoms();
    Some(finding.fix(driver::read_kernel_log(machine)).fix(power_cycle()))
}

fn power_cycle() -> Fix {
    let text = "Turn the machine off and on again. Check the GPU's slot, power cables and cooling.";
    Fix::advice(text).on_host()
}
