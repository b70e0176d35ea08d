//! A framework's own wheels that overwrote each other, or that must match and do not.

use std::collections::BTreeSet;

use crate::judge::fixes::libraries::keep_only;
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Packaging, profile};
use crate::report::symptoms::{PLUGIN_VERSION, Placeholder, UNDEFINED_IN_TORCH};
use crate::report::{Finding, Fix, Install, Installable, Step, codes};
use crate::requirements::Spec;
use crate::snapshot::{Framework, Os, Package};
use crate::util::text;
use crate::util::units::Version;

pub fn conflicts(stack: &Stack, framework: &Framework) -> Vec<Finding> {
    [several_builds(stack, framework), plugin(stack, framework), rival_wheel(stack, framework)]
        .into_iter()
        .flatten()
        .collect()
}

/// NCCL's wheels for two CUDA majors have the same file names, and PyTorch links its own exactly.
fn rival_wheel(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let machine = stack.machine;
    if !profile(framework.id).libraries.pins_wheels || machine.host.os == Os::Windows {
        return None;
    }
    let own = Library::Nccl.wheel(framework.cuda()?.major())?;
    let is_installed =
        |name: &str| machine.python.known().is_some_and(|one| one.package(name).is_some());
    // Once both are installed, the files tell.
    let is_rival = |spec: &&Spec| {
        Library::Nccl.is_in_wheel(&spec.name)
            && spec.name != own
            && !(is_installed(&spec.name) && framework.is_installed())
    };
    let rival = &stack.job.packages.all().find(is_rival)?.name;
    Some(
        codes::WHEEL_CONFLICT
            .warn(format!(
                "{rival} uses the same files as {own}, which {} needs.",
                framework.label()
            ))
            .detail("The one that is installed last wins. If that is too old, the import fails.")
            .typical(UNDEFINED_IN_TORCH)
            .fix(Fix::advice(format!(
                "Leave out {rival}, or use a {} for its CUDA version.",
                framework.id
            ))),
    )
}

/// The distributions that claim this framework's files, if there are several.
fn claimants<'a>(stack: &Stack<'a>, framework: &Framework) -> Option<&'a [String]> {
    let overwrites = &stack.machine.python.known()?.overwrites;
    let own = overwrites.iter().find(|file| file.claimed_by.contains(&framework.distribution))?;
    Some(&own.claimed_by)
}

/// A CPU wheel installed over the GPU wheel of the same framework.
pub fn lost_to_cpu_wheel(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let (claimants, for_cpu) = (claimants(stack, framework)?, &framework.distribution);
    let is_for_gpu = |name: &&String| name.ends_with("-gpu") || *name == "tensorflow";
    let for_gpu = claimants.iter().filter(|name| *name != for_cpu).find(is_for_gpu)?;
    Some(
        codes::WHEEL_CONFLICT
            .fail(format!("{for_cpu} has overwritten {for_gpu}."))
            .detail(format!("{for_cpu} is a CPU-only build, so it will never use the GPU."))
            .without_symptoms()
            .fix(keep_only(stack, claimants, for_gpu)),
    )
}

fn several_builds(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let (claimants, in_use) = (claimants(stack, framework)?, &framework.distribution);
    Some(
        codes::WHEEL_CONFLICT
            .note(format!("{} use the same files.", text::list(claimants)))
            .detail(format!("{in_use} was installed last, so it is the one in use."))
            .detail("Updating or uninstalling any of them can break it.")
            .fix(keep_only(stack, claimants, in_use)),
    )
}

fn plugin(stack: &Stack, framework: &Framework) -> Option<Finding> {
    if profile(framework.id).packaging != Packaging::Plugin || framework.is_planned() {
        return None;
    }
    let python = stack.machine.python.known()?;
    let major = framework.cuda()?.major();
    let names =
        ["jaxlib".to_owned(), format!("jax-cuda{major}-plugin"), format!("jax-cuda{major}-pjrt")];
    let [jaxlib, plugin, runtime] = names.each_ref().map(|name| python.package(name));
    let version = &jaxlib.or(plugin).or(runtime)?.version;
    let differs = |part: &&Package| Version::leading(&part.version) != Version::leading(version);
    let finding = match [plugin, runtime].into_iter().flatten().find(differs) {
        Some(part) if jaxlib.is_some() => other_version(part, version),
        // A JAX from source or from conda has no such records.
        _ if runtime.is_none() => return None,
        _ if jaxlib.is_none() => part_missing(&names[0], "JAX will fail when you import it."),
        _ if plugin.is_none() => part_missing(&names[1], "JAX needs it to use the GPU."),
        _ => return None,
    };
    let install =
        Step::Install(Install::of(names.iter().map(|name| Installable::exactly(name, version))));
    Some(finding.fix(Fix::new("Install the same version of all of JAX's parts.", [install])))
}

/// Each plugin registers the platform "cuda", and JAX refuses the second.
pub fn several_plugins(stack: &Stack, framework: &Framework) -> Option<Finding> {
    if profile(framework.id).packaging != Packaging::Plugin || framework.is_planned() {
        return None;
    }
    let mut plugins = stack.machine.python.known()?.jax_plugins();
    let majors: BTreeSet<u32> = plugins.iter().map(|(major, _)| *major).collect();
    plugins.retain(|(_, package)| package.name.ends_with("-pjrt"));
    if plugins.len() < 2 {
        return None;
    }
    let finding = codes::WHEEL_CONFLICT
        .fail(format!("JAX has plugins for CUDA {}, and can use only one.", text::list(majors)))
        .detail("It will fail with ALREADY_EXISTS when it starts.")
        .without_symptoms();
    Some(finding.fix(Fix::another_build(framework.id)))
}

fn other_version(part: &Package, jaxlib: &str) -> Finding {
    codes::WHEEL_CONFLICT
        .fail(format!("{} is {}, but jaxlib is {jaxlib}.", part.name, part.version))
        .detail("JAX uses its CUDA plugin only if the versions are the same.")
        .typical(PLUGIN_VERSION)
        .error_value(Placeholder::Found, &part.version)
        .error_value(Placeholder::Needed, jaxlib)
}

fn part_missing(name: &str, consequence: &str) -> Finding {
    let finding = codes::WHEEL_CONFLICT.fail(format!("{name} is not installed."));
    finding.detail(consequence).without_symptoms()
}
