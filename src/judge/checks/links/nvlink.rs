//! NVLinks that are down, or not in use.

use crate::judge::fixes::{driver, gpus};
use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::{Finding, Fix, Scope, Severity, Step, codes};
use crate::snapshot::{FabricFault, Gpu};
use crate::util::text;

pub fn not_working(stack: &Stack) -> Vec<Finding> {
    let mut findings = Vec::from_iter(fabric(stack));
    let down = stack.gpus.iter().filter_map(|gpu| down(stack, gpu));
    let down: Vec<Finding> = down.map(|finding| finding.hidden_by(&findings)).collect();
    findings.extend(down);
    findings.extend(turned_off(stack));
    findings
}

fn active(gpu: &Gpu) -> u32 {
    gpu.nvlinks.map_or(0, |links| links.active)
}

pub fn summary(stack: &Stack) -> Option<String> {
    let counts = || stack.gpus.iter().map(|gpu| active(gpu.facts));
    match (counts().min()?, counts().max()?) {
        (_, 0) => None,
        (least, most) if least == most => Some(format!("{most} NVLinks on each GPU")),
        (least, most) => Some(format!("{least} to {most} NVLinks on each GPU")),
    }
}

/// A link with no bridge on it is inactive too, and so are those that lead out of a virtual
/// machine. So the evidence is a fabric, or another GPU of the same model that has more.
fn down(stack: &Stack, gpu: &VisibleGpu) -> Option<Finding> {
    let (machine, facts) = (stack.machine, gpu.facts);
    let links =
        facts.nvlinks.filter(|links| links.active < links.total && !facts.is_mig_instance)?;
    let is_sibling = |other: &&Gpu| {
        other.name == facts.name && other.uuid != facts.uuid && other.mig_instances.is_none()
    };
    let siblings: Vec<u32> = machine.gpus.items().iter().filter(is_sibling).map(active).collect();
    let most = siblings.iter().copied().max()?;
    // Of an odd number of cards, one has no partner for a bridge.
    let is_only_one = siblings.len() > 2
        && siblings.len() % 2 == 1
        && siblings.iter().all(|count| *count == most);
    let is_expected = links.active == 0 || facts.is_virtualized;
    let evidence = if links.active == 0 && facts.is_in_fabric {
        "It has joined an NVSwitch fabric, and has no active link.".to_owned()
    } else if most > links.active && (!is_expected || is_only_one || machine.driver.nvswitch) {
        format!("It has {} active links, and another GPU here has {most}.", links.active)
    } else {
        return None;
    };
    let which = gpus::selector(stack, [facts]);
    let reset = which.map(|which| Step::RunAsRoot(format!("nvidia-smi {which} --gpu-reset")));
    let text = "When no job uses the GPU, reset it. If the links stay down, have it checked.";
    let finding = codes::GPU_DEGRADED
        .warn(format!("{} has NVLinks that are down.", gpu.label()))
        .detail(evidence)
        .detail("Jobs on several GPUs are slower, or fail.")
        .on_gpus([gpu.index]);
    Some(finding.fix(Fix::new(text, reset).on_host()))
}

/// Where CUDA starts all the same. If it does not, the driver's check has the finding.
fn fabric(stack: &Stack) -> Option<Finding> {
    let faulty: Vec<_> = stack.gpus.iter().filter(|gpu| gpu.facts.fabric_fault.is_some()).collect();
    let fault = faulty.first()?.facts.fabric_fault?;
    let (state, harm) = match fault {
        FabricFault::NotStarted => ("has not started to set them up", Severity::Fail),
        FabricFault::InProgress => ("is still setting them up", Severity::Warn),
        FabricFault::Failed => ("could not set them up", Severity::Fail),
    };
    let numbers: Vec<usize> = faulty.iter().map(|gpu| gpu.index).collect();
    let headline = format!("The links (NVSwitch) of {} are not ready.", text::gpus(&numbers));
    let fix = match fault {
        FabricFault::NotStarted => driver::install_fabric_manager(stack),
        FabricFault::InProgress | FabricFault::Failed => driver::read_fabric_log(),
    };
    let finding = codes::FABRIC_NOT_READY
        .finding(harm, headline)
        .needed(stack.need_of_several_gpus())
        .detail(format!("The fabric manager {state}. Jobs on several GPUs need them."))
        .without_symptoms()
        .on_gpus(numbers)
        .fixes(driver::without_switches(stack).unwrap_or(vec![fix]));
    Some(if fault == FabricFault::Failed { finding } else { finding.temporary() })
}

fn turned_off(stack: &Stack) -> Option<Finding> {
    let name = "NCCL_P2P_DISABLE";
    let has_links = stack.gpus.iter().all(|gpu| active(gpu.facts) > 0);
    (stack.machine.is_on(name) && has_links && stack.gpus_of_job() > 1).then(|| {
        codes::GPU_DEGRADED
            .warn(format!("{name} is set, so NCCL does not use NVLink."))
            .detail("The GPUs exchange their data through the host, which is many times slower.")
            .with_scope(Scope::Job)
            .fix(Fix::new("Unset it, unless jobs fail without it.", [Step::UnsetVariable(name)]))
    })
}
