//! Getting the job other GPUs, and naming a GPU in a command.

use crate::judge::stack::Stack;
use crate::report::{Fix, Step};
use crate::snapshot::{Gpu, Scheduler, Snapshot, VISIBLE_DEVICES};
use crate::util::text;

pub fn show_all() -> Fix {
    Fix::new("Let CUDA see every GPU.", [Step::UnsetVariable(VISIBLE_DEVICES)])
}

/// None outside a cluster's job. Inside one, the GPUs that the job does not see are other people's.
pub fn ask_scheduler(machine: &Snapshot, count: usize) -> Option<Fix> {
    let gpus = text::count(count, "GPU");
    let text = format!(
        "Ask the scheduler for {gpus}, and let it set {VISIBLE_DEVICES}. Do not set or unset it yourself."
    );
    Some(match machine.scheduler()? {
        Scheduler::Slurm => {
            Fix::new(text, [Step::Run(format!("sbatch --gres=gpu:{count} SCRIPT"))])
        }
        Scheduler::Other => Fix::advice(text),
    })
}

/// Moves the job to visible GPUs that pass `suits`, if there are enough.
pub fn use_others(stack: &Stack, suits: impl Fn(&Gpu) -> bool) -> Option<Fix> {
    let needed = stack.used_gpus().count();
    let good: Vec<usize> =
        stack.gpus.iter().filter(|gpu| suits(gpu.facts)).map(|gpu| gpu.index).collect();
    if good.len() < needed || good.len() == stack.gpus.len() {
        return None;
    }
    // Under a mask, CUDA's numbers are places in that mask.
    let entry = |index: &usize| match stack.machine.variable(VISIBLE_DEVICES) {
        Some(mask) => Some(mask.split(',').nth(*index)?.trim().to_owned()),
        // The job may see GPUs that were never given to it.
        None if stack.machine.scheduler().is_some() => None,
        None => Some(index.to_string()),
    };
    let entries: Vec<String> = good.iter().map(entry).collect::<Option<_>>()?;
    let text = format!("Use only {}.", text::gpus(&good));
    Some(Fix::new(text, [Step::set(VISIBLE_DEVICES, entries.join(","))]))
}

/// `-i` and the names of these GPUs for nvidia-smi. Numbers differ inside a container or a job.
pub fn selector<'a>(stack: &Stack, gpus: impl IntoIterator<Item = &'a Gpu>) -> Option<String> {
    let name = |gpu: &Gpu| {
        let is_parent =
            |other: &&Gpu| other.mig_instances.is_some() && other.nvml_index == gpu.nvml_index;
        let card = stack.machine.gpus.items().iter().find(is_parent).unwrap_or(gpu);
        card.uuid.clone().or(card.pci_address.clone())
    };
    let names: Vec<String> = gpus.into_iter().map(name).collect::<Option<_>>()?;
    Some(format!("-i {}", stack.machine.host.shell.word(&names.join(","))))
}
