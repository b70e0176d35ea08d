//! Getting a toolkit that supports the GPUs and the driver.

use super::libraries::can_use;
use crate::judge::stack::{Binary, GpuSet, Stack, VisibleGpu};
use crate::matrix::libraries::Library;
use crate::matrix::{DriverFit, Support};
use crate::report::{Finding, Fix, PackageManager, Step};
use crate::snapshot::{Framework, LibraryUse, Origin, Os, Snapshot, Toolkit};
use crate::util::units::Version;

pub const ARCHIVE: &str = "https://developer.nvidia.com/cuda-toolkit-archive";

/// The stack for which to choose the fix of a finding: its GPUs count, even if the job uses others.
pub fn for_finding<'a>(stack: &Stack<'a>, finding: &Finding) -> Stack<'a> {
    let count = |gpu: &VisibleGpu<'a>| VisibleGpu {
        used: gpu.used || finding.gpus.contains(&gpu.index),
        ..*gpu
    };
    stack.only(GpuSet(stack.gpus.iter().map(count).collect()))
}

/// For when no release suits the GPUs and the driver.
pub fn no_release(stack: &Stack) -> &'static str {
    let supports_gpus = |cuda: &Version| {
        stack
            .used_gpus()
            .filter_map(|gpu| gpu.facts.compute_capability)
            .all(|gpu| stack.matrix.architectures.support(cuda, gpu) == Support::Yes)
    };
    if stack.capabilities().len() > 1 && !stack.matrix.cuda.toolkits().any(supports_gpus) {
        return "No CUDA version supports all of these GPUs. Use only the newer or only the older ones.";
    }
    "Install another driver. No CUDA version supports both your GPU and this driver."
}

/// The best of `candidates` for every visible GPU or, failing that, for those that the job uses:
/// the newest that the driver supports in full, else the oldest that it supports at all.
pub fn best<'v, T>(
    stack: &Stack,
    candidates: impl IntoIterator<Item = (&'v Version, T)>,
) -> Option<(&'v Version, T)> {
    let supports = |cuda: &Version, unused_too: bool| {
        let gpus = stack.gpus.iter().filter(|gpu| unused_too || gpu.used);
        gpus.filter_map(|gpu| gpu.facts.compute_capability)
            .all(|capability| stack.matrix.architectures.support(cuda, capability) == Support::Yes)
    };
    let is_usable =
        |(cuda, _): &(&Version, T)| supports(cuda, false) && !stack.is_driver_too_old_for(cuda);
    candidates.into_iter().filter(is_usable).max_by_key(|(cuda, _)| {
        let in_full = stack.driver_fit(cuda) == DriverFit::Full;
        (supports(cuda, true), in_full.then_some(*cuda), std::cmp::Reverse(*cuda))
    })
}

/// Switches to a suitable toolkit that is already here, or else installs one.
pub fn another(stack: &Stack, wanted: impl Fn(&Version) -> bool) -> Option<Fix> {
    switch(stack, &wanted).or_else(|| Some(install(stack, best_release(stack, wanted)?)))
}

pub fn best_release<'a>(
    stack: &Stack<'a>,
    wanted: impl Fn(&Version) -> bool,
) -> Option<&'a Version> {
    let releases =
        stack.matrix.cuda.toolkits().filter(|cuda| wanted(cuda) && is_harmless(stack, cuda));
    Some(best(stack, releases.map(|cuda| (cuda, ())))?.0)
}

/// Whether each framework that would take its libraries from this release could still use them.
pub fn is_harmless(stack: &Stack, cuda: &Version) -> bool {
    stack.frameworks.iter().all(|framework| {
        let (Some(build), Some(own)) = (framework.build.known(), framework.cuda()) else {
            return true;
        };
        let binary = &Binary::of_framework(stack, framework, build);
        let is_broken = |library: &LibraryUse| {
            let from_system = library.chosen.as_ref().filter(|file| !file.origin.is_own());
            let works = |release: &Version| can_use(stack, binary, library, release);
            from_system.and_then(|file| file.version.as_ref()).is_some_and(works)
                && library.is_in_toolkit(cuda, own)
                && !works(cuda)
        };
        let used = [Library::Cudart, Library::Nvrtc].map(|library| binary.use_of(library));
        !used.into_iter().flatten().any(is_broken)
    })
}

fn switch(stack: &Stack, wanted: impl Fn(&Version) -> bool) -> Option<Fix> {
    let needs_compiler = stack.toolkit.is_none_or(|active| active.ptxas.is_some());
    let mut candidates = Vec::new();
    for toolkit in stack.machine.toolkits.items() {
        let Some(cuda) = &toolkit.version else { continue };
        if !toolkit.active
            && wanted(cuda)
            && is_harmless(stack, cuda)
            && (toolkit.ptxas.is_some() || !needs_compiler)
        {
            candidates.push((cuda, &toolkit.root));
        }
    }
    let (cuda, root) = best(stack, candidates)?;
    let text = format!("Use CUDA {cuda}, which is already installed.");
    Some(Fix::new(text, select(stack.machine, root)))
}

pub fn select(machine: &Snapshot, root: &str) -> Vec<Step> {
    let os = machine.host.os;
    let usual = if os == Os::Windows { "CUDA_PATH" } else { "CUDA_HOME" };
    let variables = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter(|name| *name == usual || machine.variable(name).is_some());
    let mut steps: Vec<Step> = variables.map(|name| Step::set(name, root)).collect();
    steps.push(Step::PrependPath("PATH", os.join(root, "bin")));
    steps
}

pub fn reinstall(stack: &Stack, toolkit: &Toolkit) -> Fix {
    match &toolkit.version {
        Some(cuda) => install(stack, cuda),
        None => Fix::advice("Reinstall the whole CUDA toolkit."),
    }
}

pub fn install(stack: &Stack, cuda: &Version) -> Fix {
    let (machine, cuda) = (stack.machine, cuda.release());
    let conda_prefix = machine.variable("CONDA_PREFIX");
    let has_condas_toolkit = stack.toolkit.is_some_and(|toolkit| {
        toolkit.origin == Origin::Conda || Some(toolkit.root.as_str()) == conda_prefix
    });
    let is_of_conda = |framework: &Framework| machine.is_from_conda(&framework.distribution);
    let mut packages = vec![format!("cuda-version={cuda}")];
    // conda-forge's CUDA 11 has no compiler.
    if has_condas_toolkit && cuda.major() >= 12 {
        packages.insert(0, "cuda-toolkit".to_owned());
    }
    // A framework of conda's takes its libraries from conda, whatever the system has.
    if packages.len() > 1 || stack.frameworks.iter().any(is_of_conda) {
        let text = format!("Install CUDA {cuda} in this conda environment.");
        return Fix::new(text, [Step::CondaInstall(packages)]);
    }
    if PackageManager::of(&machine.host).is_none() {
        return Fix::advice(format!("Install CUDA {cuda} from {ARCHIVE}"));
    }
    let package = format!("cuda-toolkit-{}-{}", cuda.major(), cuda.minor());
    let mut steps = vec![Step::system_install([package])];
    steps.extend(select(machine, &format!("/usr/local/cuda-{cuda}")));
    Fix::new(format!("Install CUDA {cuda} from NVIDIA's CUDA repository."), steps)
}
