//! How much memory TensorFlow and JAX reserve as they start.

use crate::judge::stack::{Stack, VisibleGpu};
use crate::matrix::profiles::{Preallocation, profile};
use crate::report::{Finding, Fix, Severity, Step, codes};
use crate::snapshot::Framework;
use crate::util::units::{Capability, Size};

const TF_GROWTH: &str = "TF_FORCE_GPU_ALLOW_GROWTH";
const TF_KEPT_FREE: &str = "TF_DEVICE_MIN_SYS_MEMORY_IN_MB";
const JAX_PREALLOCATE: &str = "XLA_PYTHON_CLIENT_PREALLOCATE";
const JAX_FRACTION: &str = "XLA_CLIENT_MEM_FRACTION";
const JAX_OLD_FRACTION: &str = "XLA_PYTHON_CLIENT_MEM_FRACTION";
const TO_SHARE: &str = "To share the GPU with other programs, let it take memory only when needed.";

pub fn reserves_too_much(stack: &Stack, framework: &Framework) -> Option<Finding> {
    // The fullest GPU of the job speaks for all.
    let gpu = stack.used_gpus().min_by_key(|gpu| gpu.facts.free_bytes)?;
    let name = profile(framework.id).name;
    let finding = match profile(framework.id).preallocation {
        Preallocation::None => return None,
        Preallocation::NearlyAllFree => nearly_all_free(stack, name, gpu)?,
        Preallocation::FractionOfTotal => fraction_of_total(stack, name, gpu)?,
    };
    Some(finding.on_gpus([gpu.index]))
}

fn will_reserve(severity: Severity, name: &str, size: Size, gpu: &VisibleGpu) -> Finding {
    let headline = format!("{name} will reserve {size} on {}.", gpu.label());
    codes::VRAM_PREALLOCATION.finding(severity, headline)
}

/// What the job needs, if that is free but more than is reserved.
fn need_beyond(stack: &Stack, reserved: Size, free: Size) -> Option<Size> {
    stack.job.min_vram.filter(|needed| reserved < *needed && *needed <= free)
}

fn too_little(name: &str, reserved: Size, needed: Size, gpu: &VisibleGpu) -> Finding {
    will_reserve(Severity::Warn, name, reserved, gpu)
        .detail(format!("It never uses more than that, and the job needs {needed}."))
        .without_symptoms()
}

fn nearly_all_free(stack: &Stack, name: &str, gpu: &VisibleGpu) -> Option<Finding> {
    if stack.machine.variable(TF_GROWTH) == Some("true") {
        return None;
    }
    let free = gpu.facts.free_bytes?;
    let kept = kept_free(stack, gpu.facts.compute_capability?, free);
    let reserved = free.minus(kept);
    if let Some(needed) = need_beyond(stack, reserved, free) {
        let fix = Fix::new("Let it reserve more.", [Step::set(TF_KEPT_FREE, "300")]);
        return Some(too_little(name, reserved, needed, gpu).fix(fix));
    }
    Some(
        will_reserve(Severity::Note, name, reserved, gpu)
            .detail(format!("This is normal, but it leaves only {kept} for other programs."))
            .fix(Fix::new(TO_SHARE, [Step::set(TF_GROWTH, "true")])),
    )
}

fn kept_free(stack: &Stack, gpu: Capability, free: Size) -> Size {
    let chosen = stack.machine.variable(TF_KEPT_FREE).and_then(|mib| mib.parse().ok());
    Size::mib(chosen.unwrap_or(match gpu.major {
        _ if free < Size::mib(2048) => 225,
        ..=6 => 500,
        7 => 1050,
        8 => 1536,
        _ => 1800,
    }))
}

fn fraction_of_total(stack: &Stack, name: &str, gpu: &VisibleGpu) -> Option<Finding> {
    let machine = stack.machine;
    let value = |variable| machine.non_empty_variable(variable);
    let fraction: f64 = match (value(JAX_FRACTION), value(JAX_OLD_FRACTION)) {
        (Some(_), Some(_)) => return Some(both_fractions(name)),
        (Some(text), None) | (None, Some(text)) => text.trim().parse().ok()?,
        (None, None) => 0.75,
    };
    let is_on_demand = matches!(value(JAX_PREALLOCATE), Some("false" | "False" | "0"))
        || value("XLA_PYTHON_CLIENT_ALLOCATOR") == Some("platform");
    if is_on_demand {
        return None;
    }
    let (free, total) = gpu.facts.free_bytes.zip(gpu.facts.total_bytes)?;
    let reserved = Size((total.0 as f64 * fraction) as u64);
    let on_demand = Step::set(JAX_PREALLOCATE, "false");
    if reserved > free {
        let headline = format!("{name} will try to reserve {reserved} on {}.", gpu.label());
        return Some(
            codes::VRAM_PREALLOCATION
                .warn(headline)
                .detail(format!("Only {free} is free."))
                .fix(Fix::new("Let it take memory only when needed.", [on_demand]))
                .temporary(),
        );
    }
    if let Some(needed) = need_beyond(stack, reserved, free) {
        let is_set = machine.variable(JAX_FRACTION).is_some();
        let variable = if is_set { JAX_FRACTION } else { JAX_OLD_FRACTION };
        let percent = (needed.0 as f64 / total.0 as f64 * 100.0).ceil();
        let more = Step::set(variable, format!("{:.2}", percent / 100.0));
        return Some(
            too_little(name, reserved, needed, gpu).fix(Fix::new("Let it reserve more.", [more])),
        );
    }
    let finding = will_reserve(Severity::Note, name, reserved, gpu).detail("This is normal.");
    Some(finding.fix(Fix::new(TO_SHARE, [on_demand])))
}

fn both_fractions(name: &str) -> Finding {
    codes::VRAM_PREALLOCATION
        .warn(format!("Two variables both set how much memory {name} reserves."))
        .detail(format!(
            "Recent versions refuse to start with both {JAX_FRACTION} and {JAX_OLD_FRACTION}."
        ))
        .without_symptoms()
        .fix(Fix::new("Unset one of them.", [Step::UnsetVariable(JAX_OLD_FRACTION)]))
}
