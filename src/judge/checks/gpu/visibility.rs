//! What `CUDA_VISIBLE_DEVICES` does. The driver's own count says where the list ended, so nothing
//! here has to imitate its parser: it only puts the reason into words.

use crate::judge::checks::cuda_errors::NO_DEVICE;
use crate::judge::fixes::gpus::{ask_scheduler, show_all};
use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::{Finding, Fix, Severity, Step, codes};
use crate::snapshot::{Gpu, VISIBLE_DEVICES};
use crate::util::text;

pub fn all_hidden(stack: &Stack, present: usize) -> Finding {
    let mask = stack.machine.variable(VISIBLE_DEVICES).unwrap_or_default();
    // The driver has another error for a repeat, unless the list ended before it.
    let ended_early = stack.machine.driver.cuda.code() == Some(NO_DEVICE);
    let repeat = if ended_early { None } else { repeat(mask) };
    let detail = match repeat.or_else(|| bad_entry(mask, 0, present)) {
        Some(reason) => format!("It is set to '{mask}'. {reason}"),
        None => "It is set, and it is empty.".to_owned(),
    };
    let gpus = match present {
        1 => "the only GPU".to_owned(),
        2 => "both GPUs".to_owned(),
        _ => format!("all {present} GPUs"),
    };
    codes::GPU_HIDDEN
        .fail(format!("{VISIBLE_DEVICES} hides {gpus}."))
        .detail(detail)
        .fix(ask_scheduler(stack.machine, 1).unwrap_or_else(show_all))
}

/// A note when the list ends early, but leaves the job enough.
pub fn ends_early(stack: &Stack) -> Option<Finding> {
    let mask = stack.machine.variable(VISIBLE_DEVICES)?;
    let visible = stack.machine.visible_gpus();
    let reason = bad_entry(mask, visible, stack.machine.gpus.items().len())?;
    let read = text::count(visible, "GPU");
    Some(
        codes::GPU_HIDDEN
            .note(format!("CUDA stops reading {VISIBLE_DEVICES} after {read}."))
            .detail(format!("It is set to '{mask}'. {reason}")),
    )
}

/// Why CUDA sees no more GPUs than it does.
pub fn why_only(mask: &str, visible: usize, present: usize) -> Vec<String> {
    let mut details = Vec::new();
    if present > visible {
        details.push(format!("The machine has {}.", text::count(present, "GPU")));
    }
    details.push(format!("{VISIBLE_DEVICES} is set to '{mask}'."));
    if let Some(reason) = bad_entry(mask, visible, present) {
        details.push(format!("{reason} CUDA ignores everything from there on."));
    }
    details
}

/// What is wrong with the entry after the `visible` ones that took effect.
fn bad_entry(mask: &str, visible: usize, present: usize) -> Option<String> {
    if mask.trim().is_empty() {
        return None;
    }
    let entry = mask.trim_end_matches(',').split(',').nth(visible)?.trim();
    let problem = match entry.parse::<i64>() {
        Ok(..0) => "is negative".to_owned(),
        Ok(number) if (number as u64) < present as u64 => {
            "is not accepted in that place".to_owned()
        }
        Ok(_) if present <= 1 => "is too high: the first GPU has the number 0".to_owned(),
        Ok(_) => format!("is too high: the GPUs here are 0 to {}", present - 1),
        Err(_) if is_uuid(entry) => "matches no GPU that CUDA can use, or more than one".to_owned(),
        Err(_) => "is neither a number nor a UUID".to_owned(),
    };
    Some(format!("The entry '{entry}' {problem}."))
}

/// The first entry that names a GPU again.
fn repeat(mask: &str) -> Option<String> {
    let entries: Vec<&str> = mask.split(',').map(str::trim).collect();
    for (place, entry) in entries.iter().enumerate() {
        match entries[..place].iter().find(|earlier| is_same_gpu(earlier, entry)) {
            Some(earlier) if earlier == entry => {
                return Some(format!("The entry '{entry}' is there twice."));
            }
            Some(earlier) => {
                return Some(format!("The entry '{entry}' is the same GPU as '{earlier}'."));
            }
            None => {}
        }
    }
    None
}

/// However they are spelled: `01` is 1, and a UUID may be cut short.
fn is_same_gpu(a: &str, b: &str) -> bool {
    let number =
        |entry: &str| entry.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    match number(a) {
        Some(gpu) => number(b) == Some(gpu),
        None => is_uuid(a) && is_uuid(b) && (a.starts_with(b) || b.starts_with(a)),
    }
}

fn is_uuid(entry: &str) -> bool {
    entry.starts_with("GPU-") || entry.starts_with("MIG-")
}

pub fn different_order(stack: &Stack) -> Option<Finding> {
    let detail = stack.gpus.iter().find_map(|gpu| misleading_number(stack, gpu))?;
    // It misleads only someone who has picked a GPU by number.
    let is_picked = stack.machine.variable(VISIBLE_DEVICES).is_some();
    let severity = if is_picked { Severity::Warn } else { Severity::Note };
    Some(
        codes::GPU_ORDER_DIFFERS
            .finding(severity, "CUDA and nvidia-smi number the GPUs differently.")
            .detail(detail)
            .fix(Fix::new(
                "Make CUDA use the numbers of nvidia-smi.",
                [Step::set("CUDA_DEVICE_ORDER", "PCI_BUS_ID")],
            )),
    )
}

/// Says so if the number that selects this GPU is another model's in nvidia-smi.
fn misleading_number(stack: &Stack, gpu: &VisibleGpu) -> Option<String> {
    let number = match stack.machine.variable(VISIBLE_DEVICES) {
        Some(mask) => mask.split(',').nth(gpu.index)?.trim().parse().ok()?,
        None => gpu.index,
    };
    if gpu.facts.is_mig_instance || gpu.facts.nvml_index == Some(number) {
        return None;
    }
    let has_number = |other: &&Gpu| other.nvml_index == Some(number) && !other.is_mig_instance;
    let meant = stack.machine.gpus.items().iter().find(has_number)?.name.as_ref()?;
    let got = gpu.facts.name.as_ref()?;
    (meant != got)
        .then(|| format!("Number {number} is the {got} in CUDA, but the {meant} in nvidia-smi."))
}
