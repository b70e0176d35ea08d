//! The GPUs on the command lines of torchrun, DeepSpeed and accelerate.

use super::Reading;
use super::engine::numbers;
use super::options::Options;
use super::process::{MASK, Process, Word};
use crate::matrix::commands::{ProgramKind, Setting};
use crate::report::{Condition, JobNeed};
use crate::snapshot::{GpuCount, GpuRequest, Sharing};
use crate::util::text;

pub fn read(options: &mut Options, reading: &mut Reading) {
    // Options such as --no-python start the script with another Python, or with none.
    if !options.certainty.is_certain() {
        reading.command.need_of_python = JobNeed::OnlyIf(Condition::UsesPython);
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
}

/// Its options count the machine's own GPUs, whatever the mask is.
fn deepspeed(options: &mut Options, process: &mut Process, stated: Option<GpuCount>) -> GpuRequest {
    if let Some(GpuCount::First(_)) = stated {
        process.unset(MASK);
    }
    let included =
        options.value(Setting::Devices, |list| numbers(list.strip_prefix("localhost:")?, ""));
    if let Some(included) = included {
        process.set(MASK, text::join(included, ","));
    }
    GpuRequest { source: Some("--num_gpus"), ..GpuRequest::of(stated.unwrap_or(GpuCount::All)) }
}

/// On one GPU it starts one process, whatever it is told.
fn accelerate(
    options: &mut Options,
    process: &mut Process,
    stated: Option<GpuCount>,
) -> GpuRequest {
    if options.text(Setting::Devices) != Some("all")
        && let Some(ids) = options.value(Setting::Devices, |list| numbers(list, ""))
    {
        process.set(MASK, text::join(ids, ","));
    }
    let stated = stated.filter(|_| !options.spans_machines());
    GpuRequest {
        source: Some("--num_processes"),
        sharing: Sharing::Possible,
        ..GpuRequest::of(stated.unwrap_or(GpuCount::All))
    }
}
