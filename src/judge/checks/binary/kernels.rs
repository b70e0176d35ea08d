//! Does the binary contain code for each GPU?

use crate::judge::fixes::driver;
use crate::judge::stack::{Binary, Coverage, GpuSet, Stack};
use crate::matrix::profiles::Kernels;
use crate::matrix::{Support, Unverified};
use crate::report::symptoms::{JIT_FROM_PTX, TOO_OLD_FOR_TRITON, UNSUPPORTED_TOOLCHAIN};
use crate::report::{Finding, Fix, JobNeed, Severity, codes};
use crate::snapshot::Build;
use crate::util::text;
use crate::util::units::{Capability, Suffix, Target};

pub fn missing_for_gpus(stack: &Stack, binary: &Binary) -> Vec<Finding> {
    let without_kernels = match binary.kernels {
        Kernels::Generated { oldest_gpu } => {
            return Vec::from_iter(too_old_to_generate_for(stack, binary, oldest_gpu));
        }
        Kernels::Optional if binary.build.targets.is_empty() => return Vec::new(),
        Kernels::Many | Kernels::Few if binary.build.targets.is_empty() => {
            return Vec::from_iter(by_cuda_version(stack, binary));
        }
        // Where its CUDA has dropped the GPU, it cannot compile the other kernels either.
        Kernels::Optional
            if by_cuda_version(stack, binary).is_some_and(|one| one.harm == Severity::Fail) =>
        {
            return Vec::from_iter(by_cuda_version(stack, binary));
        }
        Kernels::Optional => Severity::Warn,
        Kernels::Many | Kernels::Few => Severity::Fail,
    };
    let with = |coverage| stack.gpus_where(|gpu| stack.coverage(binary.build, gpu) == coverage);
    let findings = [
        unsupported(binary, &with(Coverage::Nothing), without_kernels),
        only_ptx(stack, binary, &with(Coverage::Ptx), without_kernels),
    ];
    let unverified = Unverified(binary.build.targets_unverified);
    let complete =
        |finding: Finding| finding.rests_on(unverified).fix(binary.another_build.clone());
    findings.into_iter().flatten().map(complete).collect()
}

/// "compute capability 7.5 to 12.0". None if that is unknown.
pub fn supported_gpus(build: &Build) -> Option<String> {
    let oldest = build.targets.iter().map(|target| target.capability).min()?;
    let newest = build.targets.iter().map(|target| target.capability).max()?;
    let to = if oldest == newest { String::new() } else { format!(" to {newest}") };
    let has_ptx = build.targets.iter().any(|target| target.ptx && target.suffix == Suffix::None);
    let newer = if has_ptx { ", and newer through PTX" } else { "" };
    Some(format!("compute capability {oldest}{to}{newer}"))
}

/// A range would mislead where one of `gpus` lies in a gap of it.
fn supported_without(build: &Build, gpus: &GpuSet) -> Option<String> {
    let mut all: Vec<Capability> =
        build.targets.iter().map(|one: &Target| one.capability).collect();
    all.sort();
    all.dedup();
    let range = *all.first()?..=*all.last()?;
    if gpus.capabilities().iter().any(|gpu| range.contains(gpu)) {
        return Some(format!("compute capability {}", text::list(all)));
    }
    supported_gpus(build)
}

fn does_not_support(binary: &Binary, gpus: &GpuSet, severity: Severity) -> Finding {
    let headline = format!("{} does not support {}.", binary.label, gpus.models());
    codes::NO_KERNELS_FOR_GPU
        .finding(severity, headline)
        .needed(gpus.need())
        .on_gpus(gpus.indices())
}

fn unsupported(binary: &Binary, gpus: &GpuSet, severity: Severity) -> Option<Finding> {
    if gpus.is_empty() {
        return None;
    }
    let supported = supported_without(binary.build, gpus)?;
    let finding = does_not_support(binary, gpus, severity)
        .detail(format!("It supports {supported}. {}", gpus.yours()));
    if binary.kernels == Kernels::Optional {
        return Some(finding.detail("Most operations still work, but some will fail."));
    }
    Some(finding)
}

fn only_ptx(stack: &Stack, binary: &Binary, gpus: &GpuSet, severity: Severity) -> Option<Finding> {
    const MUST_COMPILE: &str =
        "It has no compiled code for this GPU, so the driver must compile its PTX.";
    if gpus.is_empty() {
        return None;
    }
    let (label, models) = (&binary.label, gpus.models());
    if let Some(cuda) = binary.cuda().filter(|cuda| stack.refuses_ptx_of(cuda)) {
        let needed = stack.paired_driver(cuda);
        return Some(
            codes::NO_KERNELS_FOR_GPU
                .finding(severity, format!("{label} needs a newer driver for {models}."))
                .needed(gpus.need())
                .detail(MUST_COMPILE)
                .detail(format!("That needs a driver for CUDA {cuda}. {}", stack.your_driver()))
                .typical(UNSUPPORTED_TOOLCHAIN)
                .on_gpus(gpus.indices())
                .fixes(driver::upgrade(stack, needed)),
        );
    }
    if binary.kernels != Kernels::Many {
        return None;
    }
    Some(
        codes::NO_KERNELS_FOR_GPU
            .warn(format!("{label} will be very slow to start on {models}."))
            .detail(MUST_COMPILE)
            .detail("This can take many minutes, and it does not always work.")
            .typical(JIT_FROM_PTX)
            .on_gpus(gpus.indices()),
    )
}

/// With no list of targets, the CUDA release still limits what a build can contain.
fn by_cuda_version(stack: &Stack, binary: &Binary) -> Option<Finding> {
    let cuda = binary.cuda()?;
    if let Some(dropped) = stack.no_longer_supported(Some(cuda), &[]) {
        let architectures = dropped.gpus.architectures();
        return Some(
            does_not_support(binary, &dropped.gpus, Severity::Fail)
                .detail(format!(
                    "It is built with CUDA {cuda}, which no longer supports {architectures}."
                ))
                .rests_on(dropped.unverified)
                .fix(binary.another_build.clone()),
        );
    }
    let gpus = stack.gpus_where(|gpu| {
        !stack.supports_major_of(cuda, gpu)
            && stack.matrix.architectures.support(cuda, gpu) != Support::Unknown
    });
    // A major alone may stand for its last release.
    if gpus.is_empty() || !cuda.has_minor() {
        return None;
    }
    Some(
        codes::NO_KERNELS_FOR_GPU
            .warn(format!("{} may not support {}.", binary.label, gpus.models()))
            .detail(format!("It is built with CUDA {cuda}, which is older than this GPU."))
            .detail(
                "It works only if it contains PTX, which the driver can compile for newer GPUs.",
            )
            .on_gpus(gpus.indices())
            .fix(binary.another_build.clone()),
    )
}

fn too_old_to_generate_for(stack: &Stack, binary: &Binary, oldest: Capability) -> Option<Finding> {
    let gpus = stack.gpus_where(|gpu| gpu < oldest);
    if gpus.is_empty() {
        return None;
    }
    let finding = does_not_support(binary, &gpus, Severity::Fail)
        .detail(format!("It needs compute capability {oldest} or higher. {}", gpus.yours()))
        .typical(TOO_OLD_FOR_TRITON);
    Some(match binary.needed_only_for {
        Some(feature) => finding
            .detail(format!("Only {feature} needs it."))
            .needed(JobNeed::No)
            .fix(Fix::advice(format!("Do not use {feature}, or use a newer GPU."))),
        None => finding.fix(Fix::advice("Use a newer GPU, or run your job without this package.")),
    })
}
