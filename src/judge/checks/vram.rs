//! Is there room on each GPU, and who has the rest?

use super::cuda_errors::OUT_OF_MEMORY;
use crate::judge::fixes::{gpus as fix, processes};
use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::{CheckId, Diagnostics, Finding, Fix, Scope, Status, Step};
use crate::report::{codes, in_order, symptoms};
use crate::snapshot::{FactKey, Gpu, Kernel, Os, Process};
use crate::util::text;
use crate::util::units::Size;

/// What a desktop may use of even a small card without a word from us.
const DESKTOP: Size = Size::mib(1024);
const MAX_PROCESSES_NAMED: usize = 5;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    if stack.gpus.is_empty() {
        super::row_without_gpu(stack, diagnostics, CheckId::Vram);
        if let Some(needed) = stack.job.min_vram {
            diagnostics
                .add(not_checked(stack, needed, super::why_no_gpu(stack)).hidden_by_missing_gpus());
        }
    }
    for gpu in &stack.gpus {
        let status = if gpu.facts.free_bytes.is_some() { Status::Pass } else { Status::Unknown };
        let mut summary = free_of_total(gpu.facts);
        let unmet =
            needed(stack).filter(|needed| gpu.facts.free_bytes.is_some_and(|free| free < *needed));
        summary.extend(unmet.map(|needed| format!("; the job needs {needed}")));
        diagnostics.gpu_row(CheckId::Vram, gpu.index, status, summary);
        let problems = [too_small(stack, gpu), too_full(stack, gpu)].into_iter().flatten();
        diagnostics.extend(in_order(problems.map(|finding| for_gpu(stack, gpu, finding))));
    }
}

fn free_of_total(gpu: &Gpu) -> String {
    let shared = if gpu.integrated { ", shared with the CPU" } else { "" };
    match (gpu.free_bytes, gpu.total_bytes) {
        (Some(free), Some(total)) => format!("{free} of {total} free{shared}"),
        (Some(free), None) => format!("{free} free{shared}"),
        (None, Some(total)) => format!("{total} in total{shared}; free memory unknown"),
        (None, None) => "unknown".to_owned(),
    }
}

pub fn ran_out(gpu: &Gpu) -> bool {
    [&gpu.context, &gpu.jit].iter().any(|step| step.code() == Some(OUT_OF_MEMORY))
}

fn needed(stack: &Stack) -> Option<Size> {
    stack.job.min_vram.filter(|needed| needed.0 > 0)
}

fn for_gpu(stack: &Stack, gpu: &VisibleGpu, finding: Finding) -> Finding {
    as_sold(stack, gpu, finding).needed(gpu.need()).on_gpus([gpu.index])
}

fn as_sold(stack: &Stack, gpu: &VisibleGpu, finding: Finding) -> Finding {
    let Some(size) = needed(stack).filter(|size| gpu.facts.nominal_bytes() == Some(*size)) else {
        return finding;
    };
    let gb = size.0 >> 30;
    let fix = format!(
        "To ask for a card of this size, use {} instead of {}.",
        stack.caller().with("require", format!("vram>={gb}GB")),
        stack.caller().option("min-vram")
    );
    finding
        .detail(format!("This card is sold as {gb} GB, but not all of that is ever free."))
        .fixes_first([Fix::advice(fix)])
}

fn too_full(stack: &Stack, gpu: &VisibleGpu) -> Option<Finding> {
    let (facts, label, needed) = (gpu.facts, gpu.label(), needed(stack));
    let shortfall = wanted_free(facts, needed).minus(facts.free_bytes.unwrap_or_default());
    let in_use = |finding: Finding| with_users(stack, facts, shortfall, finding);
    if ran_out(facts) {
        let finding = codes::VRAM_LOW
            .fail(format!("{label} is too full to start any job."))
            .detail(format!("Memory: {}.", free_of_total(facts)))
            .typical(symptoms::OUT_OF_MEMORY)
            .with_scope(Scope::Machine)
            .also_seen_by(CheckId::Jit);
        return Some(in_use(finding));
    }
    if let Some(needed) = needed {
        // That is called too small.
        if facts.total_bytes.is_some_and(|total| total < needed) {
            return None;
        }
        if facts.free_bytes.is_none() {
            let finding =
                not_checked(stack, needed, &format!("The free memory of {label} is unknown."));
            let state = Fix::advice(format!(
                "Say how much memory the card has, as in {}.",
                stack.caller().with("assume", "vram=80GiB")
            ));
            return Some(finding.fixes_first(stack.machine.assumes(FactKey::Gpu).then_some(state)));
        }
        let finding = codes::VRAM_LOW.fail(format!("{label} does not have enough free memory."));
        let sizes = format!("The job needs {needed}, and the GPU has {}.", free_of_total(facts));
        let finding = finding.detail(format!("{sizes} {shortfall} more is needed."));
        return (shortfall.0 > 0).then(|| in_use(finding));
    }
    // The model's check knows what the job needs.
    let has_model = gpu.used && stack.machine.model.is_some();
    if stack.job.min_vram.is_none() && !has_model && is_mostly_used(facts) {
        let finding = codes::VRAM_LOW.warn(format!("Most of the memory of {label} is in use."));
        return Some(in_use(finding.detail(format!("It has only {}.", free_of_total(facts)))));
    }
    None
}

/// The free memory that would clear the finding.
fn wanted_free(gpu: &Gpu, needed: Option<Size>) -> Size {
    needed.unwrap_or(Size(gpu.total_bytes.unwrap_or_default().0 / 2))
}

fn too_small(stack: &Stack, gpu: &VisibleGpu) -> Option<Finding> {
    let (needed, total) = (needed(stack)?, gpu.facts.total_bytes?);
    if total >= needed {
        return None;
    }
    let finding = codes::VRAM_LOW
        .fail(format!("{} is too small for the job.", gpu.label()))
        .detail(format!("The job needs {needed}, and the GPU has {total} in total."))
        .detail("Stopping other processes cannot help.")
        .fixes(fix::use_others(stack, |other| has_room(stack, other)))
        .fix(Fix::advice(
            "Use a larger GPU, or make the job smaller: a smaller batch or model, lower precision, \
             or several GPUs.",
        ));
    Some(finding)
}

/// Adds who uses the memory, and how to get `shortfall` of it back.
pub fn with_users(stack: &Stack, gpu: &Gpu, shortfall: Size, finding: Finding) -> Finding {
    let stop = processes::stop(stack, gpu, shortfall).unwrap_or_else(|| look_for_users(stack, gpu));
    finding
        .detail(where_it_went(stack, gpu))
        .details(out_of_view(gpu))
        .fixes(fix::use_others(stack, |other| has_room(stack, other)))
        .fix(stop)
        .temporary()
}

fn look_for_users(stack: &Stack, gpu: &Gpu) -> Fix {
    if processes::visible(stack, gpu).iter().any(processes::is_mps_server) {
        return Fix::advice(
            "Wait for the jobs that share this GPU through MPS. Do not stop its server: they all \
             depend on it.",
        );
    }
    let text = "Find what uses the memory. Wait for it to finish, or stop it if it is yours.";
    Fix::new(text, [Step::run("nvidia-smi")]).on_host()
}

/// Without this, a small process that is listed would take the blame for all of it.
fn out_of_view(gpu: &Gpu) -> Option<String> {
    let processes =
        gpu.processes.as_ref().filter(|listed| !listed.is_empty() && !gpu.integrated)?;
    let seen = processes.iter().try_fold(Size(0), |sum, one| Some(sum.plus(one.used_bytes?)))?;
    let unseen = gpu.total_bytes?.minus(gpu.free_bytes?).minus(seen);
    (unseen > seen.max(DESKTOP))
        .then(|| format!("Another {unseen} is used by something that is not visible here."))
}

fn where_it_went(stack: &Stack, gpu: &Gpu) -> String {
    let machine = stack.machine;
    if let Some(users) = users(stack, gpu) {
        let has_sizes = gpu.processes.iter().flatten().any(|one| one.used_bytes.is_some());
        if machine.host.os != Os::Linux && !has_sizes {
            return format!("It is used by {users}. Windows does not say how much each one uses.");
        }
        return format!("It is used by {users}.");
    }
    if machine.assumes(FactKey::Vram) || machine.assumes(FactKey::FreeVram) {
        return "Other processes use the rest.".to_owned();
    }
    if gpu.integrated {
        return "Programs on the CPU use the same memory.".to_owned();
    }
    "The rest is reserved by the driver, or used by processes that are not visible here.".to_owned()
}

fn has_room(stack: &Stack, gpu: &Gpu) -> bool {
    if ran_out(gpu) {
        return false;
    }
    match stack.job.min_vram {
        Some(needed) => gpu.free_bytes >= Some(needed),
        None => !is_mostly_used(gpu),
    }
}

fn is_mostly_used(gpu: &Gpu) -> bool {
    let Some((total, free)) = gpu.total_bytes.zip(gpu.free_bytes) else { return false };
    let mut used = total.minus(free);
    // Linux keeps pages of its own there, and which of them it would give up is only an estimate.
    if gpu.numa_node.is_some() {
        let sizes = gpu.processes.iter().flatten().filter_map(|process| process.used_bytes);
        used = used.min(sizes.fold(Size(0), Size::plus));
    }
    !gpu.integrated && used > total.minus(used) && used > DESKTOP
}

fn not_checked(stack: &Stack, needed: Size, reason: &str) -> Finding {
    codes::REQUIREMENT_UNMET
        .fail(format!("The job needs {needed} of free GPU memory, which could not be checked."))
        .detail(reason)
        .under(CheckId::Vram)
        .fix(Fix::advice(format!(
            "Run the check on a machine with a working GPU, or do not use {}.",
            stack.caller().option("min-vram")
        )))
}

/// "python (pid 41, 1.5 GiB) and Xorg (pid 7, 300 MiB)".
pub fn users(stack: &Stack, gpu: &Gpu) -> Option<String> {
    let processes =
        Some(processes::visible(stack, gpu)).filter(|processes| !processes.is_empty())?;
    Some(text::few(processes.iter().map(describe), MAX_PROCESSES_NAMED))
}

fn describe(process: &Process) -> String {
    let name = match (process.kernel, &process.name) {
        (Some(Kernel::This), _) => "this notebook's kernel",
        (Some(Kernel::Other), _) => "another notebook's kernel",
        (None, Some(name)) => name,
        (None, None) => "a process outside this container or session",
    };
    let size = process.used_bytes.map(|size| format!(", {size}")).unwrap_or_default();
    format!("{name} (pid {}{size})", process.pid)
}
