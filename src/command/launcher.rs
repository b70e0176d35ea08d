//! The GPUs on the command lines of torchrun, DeepSpeed and accelerate.

use std::num::NonZeroUsize;

use super::CommandReading;
use super::engine::numbers;
use super::options::ProgramOptions;
use super::process::{ProcessState, Word};
use crate::matrix::commands::{ProgramKind, Setting};
use crate::snapshot::{GpuCount, GpuRequest, Sharing, VISIBLE_DEVICES};
use crate::util::text;

pub fn read(options: &mut ProgramOptions, reading: &mut CommandReading) {
    // Options such as --no-python start the script with another Python, or with none.
    reading.doubt_files(options.certainty.clone());
    if let Some(plan) = options.name(Setting::Plan) {
        options.doubt(&format!("the option {plan}"));
    }
    if options.text(Setting::Module).is_some() {
        reading.command.module = options.operands.first().and_then(Word::text).map(str::to_owned);
    }
    options.look_for_configuration(&reading.process, &reading.command.files);
    let stated = options.value(Setting::Processes, |count| match count {
        "gpu" | "auto" | "-1" => Some(GpuCount::All),
        count => count.parse().ok(),
    });
    let request = match options.syntax.kind {
        ProgramKind::Deepspeed => deepspeed(options, &mut reading.process, stated),
        ProgramKind::Accelerate => accelerate(options, &mut reading.process, stated),
        _ => GpuRequest {
            count: stated,
            source: stated.and(Some("--nproc-per-node")),
            ..GpuRequest::default()
        },
    };
    reading.gpus = GpuRequest { starts_ranks: true, ..request };
    reading.doubt_gpus(options.certainty.clone());
    reading.note_choice_of_gpus(&options.operands);
}

/// DeepSpeed's options number all of the machine's GPUs, and ignore CUDA_VISIBLE_DEVICES.
fn deepspeed(
    options: &mut ProgramOptions,
    process: &mut ProcessState,
    stated: Option<GpuCount>,
) -> GpuRequest {
    if let Some(GpuCount::First(_)) = stated {
        process.unset(VISIBLE_DEVICES);
    }
    let included =
        options.value(Setting::Devices, |list| numbers(list.strip_prefix("localhost:")?, ""));
    let listed = included.and_then(|included| set_mask(process, &included));
    let source = if listed.is_some() { "--include" } else { "--num_gpus" };
    GpuRequest {
        source: Some(source),
        ..GpuRequest::of(stated.or(listed).unwrap_or(GpuCount::All))
    }
}

fn set_mask(process: &mut ProcessState, gpus: &[usize]) -> Option<GpuCount> {
    process.set(VISIBLE_DEVICES, text::join(gpus, ","));
    NonZeroUsize::new(gpus.len()).map(GpuCount::First)
}

/// On one GPU, accelerate starts one process whatever its options say.
fn accelerate(
    options: &mut ProgramOptions,
    process: &mut ProcessState,
    stated: Option<GpuCount>,
) -> GpuRequest {
    let mut listed = None;
    if options.text(Setting::Devices) != Some("all") {
        listed = options.value(Setting::Devices, |list| set_mask(process, &numbers(list, "")?));
    }
    let stated = stated.filter(|_| !options.spans_machines());
    GpuRequest {
        source: Some(if stated.is_some() { "--num_processes" } else { "--gpu_ids" }),
        sharing: Sharing::Possible,
        ..GpuRequest::of(stated.or(listed).unwrap_or(GpuCount::All))
    }
}
