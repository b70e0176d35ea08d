//! GPUs that work, but slowly.

use crate::judge::fixes::gpus as fix;
use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::{Finding, Fix, Scope, Severity, Step, codes};
use crate::snapshot::{Gpu, Slowdown};

/// Words in the names of the cards that go into desktops and laptops.
const PERSONAL: [&str; 5] = ["GeForce", "GTX", "Quadro", "RTX", "TITAN"];
const FOR_DEBUGGING: [(&str, &str); 2] = [
    ("CUDA_LAUNCH_BLOCKING", "Your program then waits for each kernel to finish."),
    ("CUDA_FORCE_PTX_JIT", "Every kernel is then compiled again, and those without PTX fail."),
];

pub fn slowdowns(stack: &Stack) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gpu in &stack.gpus {
        let own = [slowdown(stack, gpu), narrow_link(stack, gpu)].into_iter().flatten();
        findings.extend(own.map(|finding| finding.on_gpus([gpu.index])));
    }
    for (name, effect) in FOR_DEBUGGING.into_iter().filter(|(name, _)| stack.machine.is_on(name)) {
        let finding = codes::GPU_DEGRADED
            .warn(format!("{name} is set, which makes GPU work slow."))
            .detail(effect)
            .with_scope(Scope::Job)
            .fix(Fix::new("Unset it, unless you are debugging.", [Step::UnsetVariable(name)]));
        findings.push(finding.hidden_by_missing_gpus());
    }
    findings
}

fn slowdown(stack: &Stack, gpu: &VisibleGpu) -> Option<Finding> {
    let (cause, check) = match gpu.facts.slowdown? {
        Slowdown::Thermal => ("It is too hot.", "Check its fans and its airflow."),
        Slowdown::PowerBrake => {
            ("The system's power brake is on.", "Check the power supplies and the GPU's cables.")
        }
        Slowdown::Other => (
            "It is too hot, or it draws too much power.",
            "Check its cooling and its power supply.",
        ),
    };
    let show = fix::selector(stack, [gpu.facts])
        .map(|which| Step::Run(format!("nvidia-smi {which} -q -d PERFORMANCE,TEMPERATURE,POWER")));
    let finding = codes::GPU_DEGRADED
        .warn(format!("{} has slowed itself to half its speed or less.", gpu.label()))
        .detail(cause)
        .fixes(fix::use_others(stack, |other| other.slowdown.is_none()));
    Some(finding.fix(Fix::new(format!("{check} This command shows the figures."), show).on_host()))
}

/// Only the width: the generation drops whenever the GPU idles.
fn narrow_link(stack: &Stack, gpu: &VisibleGpu) -> Option<Finding> {
    let facts = gpu.facts;
    let width = facts.pcie_width.filter(|width| (1..width.total).contains(&width.active))?;
    // Grace's GPUs reach the host over a link of their own.
    if facts.integrated || facts.numa_node.is_some() {
        return None;
    }
    let headline =
        format!("{} uses {} of its {} PCIe lanes.", gpu.label(), width.active, width.total);
    let finding = |severity| {
        codes::GPU_DEGRADED.finding(severity, &headline).detail("Copies to and from it are slower.")
    };
    if !has_lost_lanes(stack, facts, width.active) {
        return Some(finding(Severity::Note).detail("Many machines are built that way."));
    }
    let name = facts.name.as_deref().unwrap_or_default();
    let is_personal = PERSONAL.iter().any(|word| name.contains(word));
    let reseat = "Check that the card sits firmly in a full slot, and check any riser cable.";
    let finding = finding(if is_personal { Severity::Note } else { Severity::Warn });
    Some(finding.fix(Fix::advice(reseat).on_host()))
}

/// Whether anything shows that it should have more. Laptops and many servers wire only half.
fn has_lost_lanes(stack: &Stack, gpu: &Gpu, active: u32) -> bool {
    let machine = stack.machine;
    let mut cards = machine.driver.cards.items().iter();
    let card = cards.find(|card| gpu.pci_address.as_ref() == Some(&card.address));
    // A virtual machine's ports are made up.
    let slot = card.and_then(|card| card.slot_lanes).filter(|_| !gpu.is_virtualized);
    if slot.is_some_and(|lanes| lanes <= active) {
        return false;
    }
    let is_wider = |other: &Gpu| {
        other.name == gpu.name && other.pcie_width.is_some_and(|own| own.active > active)
    };
    // A laptop's port may claim lanes that are not wired. ECC marks a server's card.
    let has_ecc = gpu.uncorrected_ecc_errors.is_some();
    (slot.is_some() && has_ecc) || machine.gpus.items().iter().any(is_wider)
}
