//! What else a framework compiles with: libdevice, NVRTC, nvcc and a C compiler.

use crate::judge::checks::{driver, toolkit as toolkit_check};
use crate::judge::fixes::{toolkit, xla};
use crate::judge::stack::{GpuSet, Stack};
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Compiler, profile};
use crate::report::symptoms::{NVRTC_ARCHITECTURE, Placeholder};
use crate::report::{Finding, Fix, PackageManager, Severity, Step, codes, in_order};
use crate::snapshot::Framework;
use crate::util::units::Version;

pub fn unsuitable(stack: &Stack, framework: &Framework) -> Vec<Finding> {
    let mut findings = Vec::new();
    match profile(framework.id).compiler {
        Compiler::None => {}
        Compiler::NvrtcForSome => findings.extend(nvrtc_for_some(stack, framework)),
        Compiler::NvrtcForAll => findings.extend(nvrtc_for_all(stack, framework)),
        Compiler::XlaForSome => findings.extend(xla_libdevice(stack, framework, Severity::Warn)),
        Compiler::XlaForAll => findings.extend(xla_libdevice(stack, framework, Severity::Fail)),
        Compiler::OwnPtxas => {
            findings.extend(own_libdevice(framework));
            findings.extend(c_compiler(stack, framework));
        }
    }
    findings.extend(nvcc(stack, framework));
    findings
}

fn xla_libdevice(stack: &Stack, framework: &Framework, severity: Severity) -> Option<Finding> {
    if !framework.libdevice.is_absent() {
        return None;
    }
    Some(
        codes::LIBDEVICE_MISSING
            .finding(severity, format!("{} does not find libdevice.", framework.label()))
            .detail("This part of the CUDA toolkit contains math functions. Kernels that use them will fail.")
            .fixes(xla::libdevice(stack, framework))
            .or_advise(toolkit::no_release(stack)),
    )
}

fn own_libdevice(framework: &Framework) -> Option<Finding> {
    const VARIABLE: &str = "TRITON_LIBDEVICE_PATH";
    if !framework.libdevice.is_absent() {
        return None;
    }
    Some(
        codes::LIBDEVICE_MISSING
            .fail(format!("{VARIABLE} points to a file that does not exist."))
            .detail(format!(
                "While it is set, {} does not use its own libdevice.",
                framework.label()
            ))
            .without_symptoms()
            .fix(Fix::new("Unset it.", [Step::UnsetVariable(VARIABLE)])),
    )
}

/// None if only its major is known.
fn nvrtc_version(framework: &Framework) -> Option<&Version> {
    let file = framework.use_of(Library::Nvrtc)?.chosen.as_ref()?;
    file.version.as_ref().filter(|version| version.has_minor())
}

fn nvrtc_too_old(
    framework: &Framework,
    version: &Version,
    gpus: &GpuSet,
    severity: Severity,
) -> Finding {
    let headline =
        format!("The compiler in {} is too old for {}.", framework.label(), gpus.models());
    codes::NVRTC_TOO_OLD
        .finding(severity, headline)
        .needed(gpus.need())
        .detail(format!("NVRTC {version} does not support {}.", gpus.architectures()))
        .on_gpus(gpus.indices())
}

fn nvrtc_for_some(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let version = nvrtc_version(framework)?;
    let refused = stack.not_yet_supported(Some(version), &[])?;
    Some(
        nvrtc_too_old(framework, version, &refused.gpus, Severity::Warn)
            .detail(
                "Operations that are compiled when you first use them will fail. The others work.",
            )
            .rests_on(refused.unverified)
            .fix(Fix::another_build(framework.id)),
    )
}

fn nvrtc_for_all(stack: &Stack, framework: &Framework) -> Vec<Finding> {
    let Some(version) = nvrtc_version(framework) else { return Vec::new() };
    let label = format!("NVRTC {version}");
    let dropped = toolkit_check::dropped_gpu(stack, &label, version, &[], Severity::Fail);
    let findings = [
        dropped.map(|finding| finding.typical(NVRTC_ARCHITECTURE)),
        driver::too_old_for(stack, &label, version, Severity::Fail),
        without_gpu_major(stack, framework, version),
    ];
    // A stray copy for another CUDA is easier to remove than a driver is to replace.
    let is_stray = framework.cuda().is_some_and(|own| own.major() != version.major());
    let complete = |finding: Finding| {
        let detail = format!("{} compiles almost all of its kernels with it.", framework.label());
        let (finding, another) = (finding.detail(detail), Fix::another_build(framework.id));
        if is_stray { finding.fixes_first([another]) } else { finding.fix(another) }
    };
    in_order(findings.into_iter().flatten().map(complete))
}

/// CuPy compiles for the newest GPU that NVRTC supports, which serves the rest of that major.
fn without_gpu_major(stack: &Stack, framework: &Framework, version: &Version) -> Option<Finding> {
    let refused = stack.not_yet_supported(Some(version), &[])?;
    let newer = refused.gpus.capabilities();
    let gpus =
        stack.gpus_where(|gpu| newer.contains(&gpu) && !stack.supports_major_of(version, gpu));
    if gpus.is_empty() {
        return None;
    }
    let finding = nvrtc_too_old(framework, version, &gpus, Severity::Fail);
    let library = framework.use_of(Library::Nvrtc)?;
    // A toolkit does not take the place of its own copy.
    let is_own = library.chosen.as_ref().is_some_and(|file| file.origin.is_own());
    let replaces = |cuda: &Version| !is_own && library.is_in_toolkit(cuda, version);
    let toolkit = toolkit::another(&toolkit::for_finding(stack, &finding), replaces);
    Some(finding.rests_on(refused.unverified).fixes(toolkit))
}

fn nvcc(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let (own, toolkit, nvcc) = (framework.cuda()?, stack.toolkit?, stack.toolkit_version()?);
    let is_used = profile(framework.id).builds_extensions && toolkit.nvcc.is_some();
    if !is_used || nvcc.major() == own.major() {
        return None;
    }
    Some(
        codes::NVCC_MISMATCH
            .note(format!("{} is built with CUDA {own}, but nvcc is {nvcc}.", framework.label()))
            .detail("It runs normally, but you cannot build extensions for it, such as flash-attn.")
            .error_value(Placeholder::Needed, own)
            .error_value(Placeholder::Found, nvcc.release())
            .fixes(toolkit::another(stack, |cuda| cuda.major() == own.major())),
    )
}

fn c_compiler(stack: &Stack, framework: &Framework) -> Option<Finding> {
    if !framework.c_compiler.is_absent() {
        return None;
    }
    let machine = stack.machine;
    let headline = format!("{} does not find a C compiler.", profile(framework.id).name);
    let finding = codes::C_COMPILER_MISSING.fail(headline);
    let finding = match machine.non_empty_variable("CC") {
        Some(name) => finding
            .detail(format!("The variable CC is set to '{name}', which cannot be run."))
            .without_symptoms()
            .fix(Fix::new("Unset it, so that gcc or clang is used.", [Step::UnsetVariable("CC")])),
        None => {
            let manager = PackageManager::of(&machine.host);
            let install = manager.map(|manager| Step::system_install(["gcc", manager.c_headers()]));
            finding
                .detail("Neither gcc nor clang is on PATH.")
                .fix(Fix::new("Install gcc.", install))
        }
    };
    if let Some(feature) = stack.only_feature_of(framework) {
        return Some(finding.detail(format!("{feature} will fail. Only that needs the compiler.")));
    }
    Some(finding)
}
