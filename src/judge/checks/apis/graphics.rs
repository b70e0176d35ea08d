//! Do EGL, Vulkan and OpenCL reach NVIDIA's driver? Programs print one error for every broken link,
//! or draw on the CPU in silence, so this names the link.

use crate::judge::checks::{NOT_CHECKED, unexamined};
use crate::judge::fixes::graphics as fix;
use crate::judge::stack::Stack;
use crate::matrix::libraries::is_of_driver;
use crate::report::symptoms::{NO_EGL_DEVICE, NO_OPENCL_PLATFORM, NO_VULKAN_DRIVER};
use crate::report::{CheckId, Diagnostics, Finding, Fix, JobNeed, Status, codes};
use crate::snapshot::{Api, Fact, Os, Software, VendorChain};
use crate::util::text;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    for api in Api::GRAPHICS {
        let is_required = stack.job.requires(api);
        let chain = chain_of(stack, api);
        if !is_required && (chain.is_none() || !shows_sign(stack, api)) {
            continue;
        }
        let Some(chain) = chain else {
            diagnostics.row(CheckId::Graphics, Status::Unknown, format!("{api} {NOT_CHECKED}"));
            let failure = stack.machine.apis.failure();
            diagnostics.add(unexamined::of_host(
                stack,
                CheckId::Graphics,
                &api.to_string(),
                failure,
            ));
            continue;
        };
        let need = if is_required { JobNeed::Yes } else { JobNeed::No };
        let findings = faults(stack, chain);
        if !findings.is_empty() && stack.machine.host.os == Os::Wsl {
            diagnostics.row(CheckId::Graphics, Status::Unknown, format!("{api} {NOT_CHECKED}"));
            diagnostics.add(on_wsl(api).needed(need));
            continue;
        }
        let (status, summary) = match (findings.is_empty(), &chain.vendor_file) {
            (true, Fact::Known(file)) => (Status::Pass, format!("{api} by {file}")),
            (true, _) => (Status::Pass, format!("the driver's library for {api}")),
            (false, _) => (Status::Skip, format!("{api} does not reach the driver")),
        };
        diagnostics.row(CheckId::Graphics, status, summary);
        for finding in findings {
            // One package may mend both EGL and Vulkan.
            diagnostics.add_unless_mended(finding.needed(need).hidden_by_missing_gpus());
        }
    }
}

fn on_wsl(api: Api) -> Finding {
    codes::NOT_CHECKED
        .warn(format!("{api} could not be checked."))
        .detail("NVIDIA has no driver for it on WSL. There only Mesa can reach the GPU, through Direct3D.")
        .under(CheckId::Graphics)
        .fix(Fix::advice("Try the job itself, or run it on Windows or Linux."))
}

fn chain_of<'a>(stack: &Stack<'a>, api: Api) -> Option<&'a VendorChain> {
    stack.machine.apis.known()?.graphics.iter().find(|chain| chain.api == api)
}

/// A variable that chooses EGL, or named software that links the loader. FFmpeg links them all.
fn shows_sign(stack: &Stack, api: Api) -> bool {
    let chooses_egl =
        |name| stack.machine.variable(name).is_some_and(|own| own.eq_ignore_ascii_case("egl"));
    let links_it = |one: &Software| {
        one.avcodec.is_none() && one.files.iter().any(|file| file.apis.contains(&api))
    };
    let all = stack.packages().chain(stack.machine.programs.items());
    let mut named = all.filter(|one| stack.is_asked_about(one));
    (api == Api::Egl && ["MUJOCO_GL", "PYOPENGL_PLATFORM"].into_iter().any(chooses_egl))
        || named.any(links_it)
}

fn faults(stack: &Stack, chain: &VendorChain) -> Vec<Finding> {
    let api = chain.api;
    let headline = format!("{api} will not reach the NVIDIA GPU.");
    let mut all = broken_links(stack, chain, &headline);
    if all.is_empty() {
        all = through_egl(stack, chain, &headline);
    }
    all.extend(on_mig(stack, api, &headline));
    let symptom = match api {
        Api::Egl => NO_EGL_DEVICE,
        Api::Vulkan => NO_VULKAN_DRIVER,
        _ => NO_OPENCL_PLATFORM,
    };
    let describe = |finding: Finding| finding.typical(symptom).details(fallback(chain));
    all.into_iter().map(describe).collect()
}

/// All of them, because slim images lack several at once.
fn broken_links(stack: &Stack, chain: &VendorChain, headline: &str) -> Vec<Finding> {
    let api = chain.api;
    let of_library = super::not_loading(stack, api, &chain.part, headline)
        .or_else(|| super::of_other_driver(stack, api, &chain.part, headline));
    // The image has its own loader, variables and libraries of X.
    if stack.job.is_only_image() {
        let lacks_only_x =
            !chain.part.lacks.is_empty() && !chain.part.lacks.iter().any(|name| is_of_driver(name));
        return Vec::from_iter(of_library.filter(|_| !lacks_only_x));
    }
    // What brings the library brings its vendor file too.
    let is_absent = chain.part.library.known().is_none() && chain.unread_file.is_none();
    let of_file = without_vendor_file(stack, chain, headline).filter(|_| !is_absent);
    [of_library, of_file, without_loader(stack, chain, headline)].into_iter().flatten().collect()
}

fn without_loader(stack: &Stack, chain: &VendorChain, headline: &str) -> Option<Finding> {
    if !chain.loader_lacks.is_empty() {
        let detail = format!("Its loader does not find {}.", text::list(&chain.loader_lacks));
        let fix = fix::install_libraries(stack.machine, &chain.loader_lacks);
        return Some(codes::GRAPHICS_UNAVAILABLE.fail(headline).detail(detail).fix(fix));
    }
    let name = Some(chain.api.library(false)).filter(|_| chain.loader.is_none())?;
    let finding = codes::GRAPHICS_UNAVAILABLE
        .fail(headline)
        .detail(format!("Its loader, {name}, is not installed."))
        .fix(fix::install_libraries(stack.machine, &[name.to_owned()]));
    // pyopencl and SAPIEN do. No wheel brings EGL's.
    let may_bring_own = chain.api != Api::Egl && stack.machine.python.known().is_some();
    Some(if may_bring_own {
        finding.uncertain("A Python package may bring its own loader.")
    } else {
        finding
    })
}

fn without_vendor_file(stack: &Stack, chain: &VendorChain, headline: &str) -> Option<Finding> {
    let finding = codes::GRAPHICS_UNAVAILABLE.fail(headline);
    let cause = chain
        .variable
        .as_ref()
        .map(|name| format!("{name} is set, and decides which files it reads."));
    let finding = match (&chain.vendor_file, &chain.unread_file) {
        (Fact::Known(_) | Fact::Skipped, _) => return None,
        (Fact::Failed(failure), _) => finding.detail(format!(
            "The loader refuses NVIDIA's vendor file, because {}: {}",
            failure.detail, failure.stage
        )),
        (Fact::Absent, Some(file)) => finding
            .detail(format!("The loader does not read NVIDIA's vendor file: {file}"))
            .details(cause),
        (Fact::Absent, None) => {
            finding.detail("The loader finds no vendor file of NVIDIA's.").details(cause)
        }
    };
    let Some(file) = &chain.unread_file else {
        return Some(finding.fix(fix::write_file(stack.machine, chain)));
    };
    let finding = finding.fix(fix::use_file(stack.machine, chain, file));
    Some(match chain.is_condas && chain.variable.is_none() {
        true => {
            finding.uncertain("This is conda's loader. A program from outside conda uses another.")
        }
        false => finding,
    })
}

/// NVIDIA's usual library for Vulkan opens EGL. That was seen with drivers 535 and 550.
fn through_egl(stack: &Stack, chain: &VendorChain, headline: &str) -> Vec<Finding> {
    let egl = chain_of(stack, Api::Egl).filter(|_| chain.part.name.contains("libGLX_nvidia"));
    let Some(egl) = egl else { return Vec::new() };
    let explain = |mut finding: Finding| {
        finding.details.insert(0, "NVIDIA's Vulkan driver needs EGL, which does not work.".into());
        finding.uncertain("With an X server that runs on the GPU, it may do without.")
    };
    broken_links(stack, egl, headline).into_iter().map(explain).collect()
}

fn on_mig(stack: &Stack, api: Api, headline: &str) -> Option<Finding> {
    stack.used_gpus().find(|gpu| gpu.facts.is_mig_instance && api != Api::Opencl).map(|gpu| {
        codes::GRAPHICS_UNAVAILABLE
            .fail(headline)
            .detail(format!("{} is a MIG instance, and those have no graphics.", gpu.label()))
            .uncertain("The exception is a profile whose name ends in +gfx.")
            .fix(Fix::advice("Use a whole GPU."))
    })
}

fn fallback(chain: &VendorChain) -> Option<String> {
    let others = text::few(&chain.other_vendors, 2);
    let work = if chain.api == Api::Opencl { "The work" } else { "Rendering" };
    (!others.is_empty() && chain.loader.is_some()).then(|| {
        format!("{work} may then fall to the CPU or another GPU with no error, through {others}.")
    })
}
