//! The sentences that go with a recommendation.

use super::candidates::{Candidate, best, builds, try_build};
use crate::judge::checks;
use crate::judge::fixes;
use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::matrix::profiles::profile;
use crate::report::Finding;
use crate::snapshot::{Driver, Fact, FrameworkId, Os, Snapshot};
use crate::util::text;
use crate::util::units::Version;

pub const FILES_DO_NOT_WORK: &str =
    "What your files ask for does not work here. This is the nearest that does.";

pub fn why_no_framework_works(stack: &Stack) -> Option<String> {
    let driver = &stack.machine.driver;
    if stack.gpus.is_empty() && (driver.version.is_none() || checks::cuda_was_asked(stack)) {
        let reason = "CUDA sees no GPU here. Run cuda-preflight to see why. To plan for another \
                      machine, describe it: --assume gpu=H100 --assume driver=580.95.05";
        return Some(reason.to_owned());
    }
    if let Some(finding) = checks::unsupported_by_driver(stack) {
        return Some(format!("Fix the driver first. {}", as_sentences(&finding)));
    }
    if stack.is_tegra() && driver.cuda_version.is_none() {
        let reason = "On a Jetson, CUDA comes with JetPack. Install the packages that NVIDIA builds \
                      for your JetPack version.";
        return Some(reason.to_owned());
    }
    None
}

pub fn as_sentences(finding: &Finding) -> String {
    format!("{}.", finding.message().trim_end_matches('.'))
}

/// What else to know before installing this build.
pub fn remarks(stack: &Stack, chosen: &Candidate) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(finding) = chosen.findings.first() {
        remarks.push(format!("Note: {}", as_sentences(finding)));
    } else if let Some(finding) = chosen.companion_findings.first() {
        remarks.push(format!(
            "Note: torch.compile may not work, because of a problem with Triton. {} Everything \
             else works.",
            finding.headline
        ));
    }
    if chosen.requirements.len() > 1 {
        remarks
            .push("The cuDNN version is pinned because newer ones do not support your GPU.".into());
    }
    if let Some(call) = profile(chosen.build.id).libraries.preload_call
        && !chosen.build.wheel.wheel_extras.is_empty()
    {
        remarks.push(format!("Call {call} before you create a session."));
    }
    remarks.extend(system_needs(stack, chosen));
    remarks.extend(unknowns(stack));
    remarks
}

/// What a build that includes no CUDA takes from the system.
fn system_needs(stack: &Stack, chosen: &Candidate) -> Option<String> {
    let wheel = chosen.build.wheel;
    if wheel.self_contained || !wheel.wheel_extras.is_empty() {
        return None;
    }
    let cuda = wheel.cuda.as_ref()?;
    let mut needs = vec![format!("CUDA {cuda}")];
    needs.extend(wheel.cudnn.as_ref().map(|cudnn| format!("cuDNN {cudnn}")));
    if profile(chosen.build.id).compiler.is_xla()
        && let Some(refused) = stack.not_yet_supported(Some(cuda), &[])
    {
        needs.extend(refused.nearest_release.map(|ptxas| format!("ptxas {ptxas} or newer")));
    }
    Some(format!("It needs {} on your system.", text::list(needs)))
}

pub fn unknowns(stack: &Stack) -> Vec<String> {
    let facts = [
        (stack.capabilities().is_empty(), "The GPU"),
        (stack.driver_cuda().is_none(), "The driver version"),
        (stack.machine.python_version().is_none(), "The Python version"),
    ];
    let unknown = facts.into_iter().filter(|(is_unknown, _)| *is_unknown);
    unknown.map(|(_, what)| format!("{what} was not checked.")).collect()
}

pub fn why_no_newer(
    stack: &Stack,
    id: FrameworkId,
    wanted: &dyn Fn(&Published) -> bool,
    chosen: Option<&Candidate>,
) -> String {
    let mut newer = builds(stack, id, wanted);
    newer.retain(|build| chosen.is_none_or(|chosen| build.version > chosen.build.version));
    let has_newer = |chosen: &Candidate| {
        !builds(stack, id, &|build| build.version > chosen.build.version).is_empty()
    };
    let host = &stack.machine.host;
    match (newer.first(), chosen) {
        (None, Some(chosen)) if has_newer(chosen) => {
            "This is the latest GPU build that your requirement allows.".to_owned()
        }
        (None, Some(_)) => "This is the latest known GPU build for your system.".to_owned(),
        (None, None) => {
            let wsl = if host.os == Os::Windows { " Use WSL instead." } else { "" };
            format!("There is no such GPU build for {}.{wsl}", host.platform())
        }
        (Some(newest), Some(_)) => {
            format!("Why not the latest? {}", obstacle(stack, newest, &newer))
        }
        (Some(newest), None) => {
            format!("No build works on this machine now. {}", obstacle(stack, newest, &newer))
        }
    }
}

/// What is wrong with the newest that this Python can have, in its variant nearest to working.
fn obstacle(stack: &Stack, newest: &Published, newer: &[Published]) -> String {
    let python = stack.machine.python_version();
    let installable = || newer.iter().filter(|build| build.suits_python(python));
    let version = installable().next().map(|build| build.version);
    let variants = installable().filter(|build| Some(build.version) == version);
    let nearest =
        variants.map(|build| try_build(stack, *build)).min_by_key(|one| one.findings.len());
    if let Some(finding) = nearest.as_ref().and_then(|nearest| nearest.findings.first()) {
        return as_sentences(finding);
    }
    let from = &newest.release.python_from;
    let to = newest.newest_python().map_or("or newer".to_owned(), |to| format!("to {to}"));
    format!("{} {} needs Python {from} {to}.", newest.name(), newest.version)
}

pub fn with_newer_driver(
    stack: &Stack,
    id: FrameworkId,
    wanted: &dyn Fn(&Published) -> bool,
    chosen: Option<&Candidate>,
) -> Option<String> {
    let (table, os) = (&stack.matrix.cuda, stack.machine.host.os);
    let current = stack.machine.driver.version.as_ref()?;
    let branch = newest_branch(stack)?;
    if table.branch_of(current) >= branch {
        return None;
    }
    let version = Some(Version::new(&[branch, 999]));
    let driver = Driver { version, libcuda: Fact::Skipped, ..Driver::default() };
    let upgraded = Snapshot { driver, ..stack.machine.clone() };
    let better = best(&Stack::resolve(&upgraded, stack.matrix, stack.job, &[]), id, wanted)?;
    if chosen.is_some_and(|chosen| better.build.version <= chosen.build.version) {
        return None;
    }
    let cuda = better.build.wheel.cuda.as_ref().or(better.build.wheel.ptxas.as_ref())?;
    let minimum = table.minimum_driver(cuda, os).filter(|minimum| minimum > current);
    let needed = minimum.or_else(|| table.paired_driver(cuda, os))?;
    Some(format!("With driver {needed} or newer, you could use {}.", better.label()))
}

/// The newest driver branch that supports these GPUs.
fn newest_branch(stack: &Stack) -> Option<u32> {
    let last = fixes::driver::last_branch(stack);
    let mut branches = stack.matrix.cuda.release.values().map(|row| row.linux_driver.major());
    branches.rfind(|branch| last.is_none_or(|last| *branch <= last))
}
