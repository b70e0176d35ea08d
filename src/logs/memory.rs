//! Tells from the sizes in an out-of-memory error where the memory went.

use serde::Serialize;

use super::memory_fixes::{defragment, shrink, smaller_share, stop_growth};
use super::memory_stats::MemoryStats;
use super::scan::KnownProgram;
use crate::report::{Fix, ReportedFix, Step};
use crate::snapshot::{Gpu, Process, Snapshot};
use crate::util::text;
use crate::util::units::Size;

/// What a process's CUDA context takes beside its allocator's memory, at the most.
const CONTEXT: Size = Size::mib(1200);
/// By how much an allocator may round a request up.
const ROUNDING: Size = Size::mib(256);
/// Below this share of the GPU, neither other processes nor fragments are the cause.
const MINOR_SHARE: f64 = 0.1;
/// TensorFlow takes nearly all of a GPU, and JAX three quarters, unless others use it.
const SMALLEST_USUAL_POOL: f64 = 0.6;

/// A whole small GPU, or what others have left of a large one.
const SMALL_POOL: Size = Size::mib(4096);

/// Why the memory ran out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Shortage {
    HeldByOthers,
    Fragmented,
    JobTooLarge,
    Unclear,
}

/// What an out-of-memory error means.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Diagnosis {
    pub cause: Shortage,
    pub message: String,
    pub fix: Vec<ReportedFix>,
}

/// What the sizes show.
enum Reasoning {
    /// A cause, and the sentences that show it.
    Shortage(Shortage, String),
    /// The GPU had room, and something else set a limit.
    OtherLimit { evidence: String, fix: &'static str },
}

/// What is known besides the sizes in the error.
pub struct ErrorContext<'a> {
    /// For a log that does not state it.
    pub gpu_size: Option<Size>,
    pub program: Option<KnownProgram>,
    /// From a table of nvidia-smi in the same text.
    pub cards: &'a [Gpu],
    pub machine: &'a Snapshot,
}

pub fn diagnose(stats: &MemoryStats, setting: &ErrorContext) -> Diagnosis {
    let (total, machine) = (stats.get("total").or(setting.gpu_size), setting.machine);
    let holders = holders(setting.cards);
    let reasoning = larger_than_gpu(stats, total)
        .or_else(|| at_start(stats))
        .or_else(|| by_cache(stats))
        .or_else(|| by_free_memory(stats))
        .or_else(|| by_device(stats))
        .or_else(|| by_pool(stats, total));
    let (cause, mut evidence) = match reasoning {
        Some(Reasoning::Shortage(cause, evidence)) => (cause, evidence),
        Some(Reasoning::OtherLimit { evidence, fix }) => {
            let message =
                format!("The GPU had room, but the job reached another limit. {evidence}");
            let fix = vec![Fix::advice(fix).render(machine)];
            return Diagnosis { cause: Shortage::Unclear, message, fix };
        }
        None if holders.is_some() => {
            (Shortage::HeldByOthers, "That is, unless they are this job.".into())
        }
        None => (Shortage::Unclear, "The log does not say what used it.".to_owned()),
    };
    if let (Shortage::HeldByOthers | Shortage::Unclear, Some(holders)) = (cause, holders) {
        evidence += &format!(" nvidia-smi shows {holders}.");
    }
    let is_trained = cause != Shortage::HeldByOthers && setting.program.is_none();
    let progress = stats.progress.as_ref().filter(|_| is_trained);
    let message = match (cause, progress) {
        (_, Some(progress)) => format!(
            "The job ran until {progress}, so its memory grows, or one sample was much longer than \
             the others. A smaller batch only delays that. {evidence}"
        ),
        (Shortage::HeldByOthers, _) => format!("Other processes were using the memory. {evidence}"),
        (Shortage::Fragmented, _) => {
            format!("The job's memory was split into small pieces. {evidence}")
        }
        (Shortage::JobTooLarge, _) => {
            format!("The job is too large for this GPU. {evidence} Reinstalling will not help.")
        }
        (Shortage::Unclear, _) => format!("The GPU ran out of memory. {evidence}"),
    };
    let remedy = if progress.is_some() { stop_growth() } else { shrink(stats, setting.program) };
    let look = Fix::new(
        "See what else uses memory on that machine. Stop it, or use another GPU.",
        [Step::run("nvidia-smi")],
    );
    let fixes = match cause {
        Shortage::HeldByOthers => [look].into_iter().chain(smaller_share(stats)).collect(),
        Shortage::JobTooLarge => vec![remedy],
        Shortage::Unclear if progress.is_some() || setting.program.is_some() => vec![remedy, look],
        Shortage::Unclear => vec![look, remedy],
        Shortage::Fragmented => vec![defragment(stats), remedy],
    };
    Diagnosis { cause, message, fix: fixes.iter().map(|fix| fix.render(machine)).collect() }
}

/// The large processes of the fullest GPU, if it is more than half full.
fn holders(cards: &[Gpu]) -> Option<String> {
    const MAX_NAMED: usize = 3;
    let used = |process: &Process| process.used_bytes.unwrap_or_default();
    let sum = |gpu: &Gpu| gpu.processes.iter().flatten().map(used).fold(Size(0), Size::plus);
    let fullest = cards.iter().max_by_key(|gpu| sum(gpu))?;
    if sum(fullest) < fullest.total_bytes.map_or(SMALL_POOL, |total| Size(total.0 / 2)) {
        return None;
    }
    let mut processes = Vec::from_iter(fullest.processes.iter().flatten());
    processes.sort_by_key(|process| std::cmp::Reverse(used(process)));
    let label = |process: &&Process| {
        format!(
            "{} (pid {}, {})",
            process.name.as_deref().unwrap_or("a process"),
            process.pid,
            used(process)
        )
    };
    Some(text::list(processes.iter().take(MAX_NAMED).map(label)))
}

fn by_cache(stats: &MemoryStats) -> Option<Reasoning> {
    let evidence = match stats.get("cache").zip(stats.get("room")) {
        Some((cache, room)) => {
            format!("Its cache needs {cache}, and {room} was left beside the weights.")
        }
        None => {
            format!("Its cache has room for only {} tokens.", text::number(stats.get("tokens")?.0))
        }
    };
    Some(Reasoning::Shortage(Shortage::JobTooLarge, evidence))
}

/// With CUDA's own allocator, TensorFlow reserves nothing, and says what was free on the GPU.
fn by_device(stats: &MemoryStats) -> Option<Reasoning> {
    let (free, total) = (stats.get("device")?, stats.get("total")?);
    let own = stats.get("live").or(stats.pool())?;
    let outside = total.minus(free).minus(own);
    let evidence = format!("{free} of {total} was free, and the job had {own}.");
    // A limit near the GPU's size shows that it was empty when the job started.
    let is_others = fraction(outside.minus(CONTEXT), total) >= MINOR_SHARE
        && fraction(stats.pool().unwrap_or(own).plus(CONTEXT), total) < 1.0 - MINOR_SHARE;
    Some(Reasoning::Shortage(
        if is_others { Shortage::HeldByOthers } else { Shortage::JobTooLarge },
        evidence,
    ))
}

fn larger_than_gpu(stats: &MemoryStats, total: Option<Size>) -> Option<Reasoning> {
    let total = total?;
    let needed = match stats.get("needed") {
        Some(needed) => needed,
        None => stats.get("wanted")?.plus(stats.get("live").unwrap_or_default()),
    };
    let evidence = format!("It needed {needed}, and the GPU has {total} in total.");
    (needed > total).then_some(Reasoning::Shortage(Shortage::JobTooLarge, evidence))
}

/// vLLM says what was free before it took anything.
fn at_start(stats: &MemoryStats) -> Option<Reasoning> {
    let (free, total) = (stats.get("start")?, stats.get("total")?);
    let evidence = format!("{free} of {total} was free when the job started.");
    if fraction(total.minus(free), total) >= MINOR_SHARE {
        return Some(Reasoning::Shortage(Shortage::HeldByOthers, evidence));
    }
    Some(Reasoning::OtherLimit { evidence, fix: "Give vLLM a lower --gpu-memory-utilization." })
}

/// PyTorch says what was free on the whole GPU.
fn by_free_memory(stats: &MemoryStats) -> Option<Reasoning> {
    let (total, free) = (stats.get("total")?, stats.get("free")?);
    let (wanted, live) = (stats.get("wanted")?, stats.get("live")?);
    let idle = stats.get("idle").or_else(|| Some(stats.get("reserved")?.minus(live)))?;
    let process = stats.get("process");
    let outside = total.minus(free).minus(process.unwrap_or(live.plus(idle)));
    let others = if process.is_some() { outside } else { outside.minus(CONTEXT) };
    let matters = |size: Size| size >= wanted.minus(free) && fraction(size, total) >= MINOR_SHARE;
    let asked =
        format!("The job had {live} and asked for {wanted} more. {free} of {total} was free.");

    if let Some(allowed) = stats.get("allowed").filter(|allowed| live.plus(wanted) > *allowed) {
        return Some(Reasoning::OtherLimit {
            evidence: format!("{asked} The program limits itself to {allowed}."),
            fix: "Raise the limit that the program sets with set_per_process_memory_fraction.",
        });
    }
    if matters(idle) && (idle >= others || free >= wanted) {
        return Some(Reasoning::Shortage(
            Shortage::Fragmented,
            format!("{asked} {idle} was reserved, but not used."),
        ));
    }
    if free > wanted.plus(ROUNDING) {
        let fix = "On Windows, let the system manage the page file. On Linux, remove any limit on \
                   virtual memory (ulimit -v).";
        return Some(Reasoning::OtherLimit { evidence: asked, fix });
    }
    if matters(others) {
        return Some(Reasoning::Shortage(
            Shortage::HeldByOthers,
            format!("{asked} {outside} was used outside the job."),
        ));
    }
    Some(Reasoning::Shortage(Shortage::JobTooLarge, asked))
}

/// TensorFlow and XLA speak only of the pool that they reserved at the start.
fn by_pool(stats: &MemoryStats, total: Option<Size>) -> Option<Reasoning> {
    let Some(pool) = stats.pool() else { return nearly_whole_gpu(stats, total?) };
    if let Some(total) = total
        && fraction(pool.plus(CONTEXT), total) < SMALLEST_USUAL_POOL
    {
        let evidence = format!(
            "The job could reserve only {pool} of {total} when it started, unless your program \
             set that limit."
        );
        return Some(Reasoning::Shortage(Shortage::HeldByOthers, evidence));
    }
    let wanted = stats.get("wanted")?;
    let live = match stats.get("live") {
        Some(live) => live,
        None if wanted > pool => Size(0),
        None => return None,
    };
    let asked = format!("The job had reserved {pool}, used {live}, and asked for {wanted} more.");
    let idle = pool.minus(live);
    if idle >= wanted && fraction(idle, pool) >= MINOR_SHARE {
        return Some(Reasoning::Shortage(Shortage::Fragmented, asked));
    }
    Some(match total {
        Some(_) => Reasoning::Shortage(Shortage::JobTooLarge, asked),
        // No GPU that CUDA still supports is this small.
        None if pool < CONTEXT => Reasoning::Shortage(Shortage::HeldByOthers, asked),
        None if pool < SMALL_POOL => {
            let hint = "If the GPU is much larger than that, other processes used the rest.";
            Reasoning::Shortage(Shortage::Unclear, format!("{asked} {hint}"))
        }
        None => Reasoning::Shortage(
            Shortage::JobTooLarge,
            format!("{asked} The size of the GPU is unknown."),
        ),
    })
}

fn nearly_whole_gpu(stats: &MemoryStats, total: Size) -> Option<Reasoning> {
    let needed = match stats.get("needed") {
        Some(needed) => needed,
        None => stats.get("wanted")?.plus(stats.get("live")?),
    };
    let evidence = format!("It needed {needed} of the GPU's {total}.");
    (fraction(needed, total) >= 1.0 - MINOR_SHARE)
        .then_some(Reasoning::Shortage(Shortage::JobTooLarge, evidence))
}

fn fraction(part: Size, whole: Size) -> f64 {
    part.0 as f64 / whole.0 as f64
}
