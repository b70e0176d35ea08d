//! How pip is asked for one published build.

use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::matrix::profiles::{Packaging, profile};
use crate::report::{Fix, Install, Installable, PackageIndex, Step};
use crate::snapshot::{Framework, Snapshot};
use crate::util::units::Version;

/// Where pip must look for it. `followers` come from there too, if it is PyTorch's index.
pub fn index(build: &Published, machine: &Snapshot, followers: &[String]) -> Option<PackageIndex> {
    if needs_variant(build, machine) {
        let packages = [&[build.name()], followers].concat();
        let variant = build.key.variant.clone();
        return Some(PackageIndex::Pytorch { variant, is_nightly: false, packages });
    }
    let extra = build.wheel.index.clone().map(PackageIndex::Extra);
    extra.or_else(|| build.wheel.find_links.clone().map(PackageIndex::Links))
}

pub fn requirement(build: &Published, machine: &Snapshot) -> Installable {
    let name = build.name();
    let mut range = format!("=={}", build.version);
    if needs_variant(build, machine) {
        range += &format!("+{}", build.key.variant);
    }
    // The Windows port of Triton publishes post-releases only.
    if name.ends_with("-windows") {
        range += ".*";
    }
    Installable::Package { name, extras: extras(build), range }
}

/// Those that bring NVIDIA's wheels, else the one that selects this build.
fn extras(build: &Published) -> Vec<String> {
    let wheel = build.wheel;
    if let [first, rest @ ..] = &wheel.wheel_extras[..] {
        let cudnn = rest.iter().filter(|extra| *extra == "cudnn");
        return [first].into_iter().chain(cudnn).cloned().collect();
    }
    if wheel.default {
        return Vec::new();
    }
    wheel.extras.iter().take(1).cloned().collect()
}

pub fn needs_variant(build: &Published, machine: &Snapshot) -> bool {
    if profile(build.id).packaging != Packaging::LocalTag {
        return false;
    }
    // Without it, pip would be content with another variant of the same release.
    let is_same_release =
        |other: &Framework| other.id == build.id && other.release().as_ref() == Some(build.version);
    !build.wheel.default || machine.frameworks.iter().any(is_same_release)
}

/// Whether the framework is this build, in whatever release.
pub fn is_build_of(build: &Published, framework: &Framework) -> bool {
    // Only a local tag tells two CUDA releases of one major apart.
    let variant = |cuda: &Version| match profile(build.id).packaging {
        Packaging::LocalTag => cuda.release(),
        Packaging::NameOrExtra | Packaging::Plugin | Packaging::OneBuild => {
            Version::new(&[cuda.major()])
        }
    };
    // A build that could not be read has no CUDA version either, but is no CPU build.
    framework.build.known().is_some()
        && build.is_named(&framework.distribution)
        && build.wheel.cuda.as_ref().map(variant) == framework.cuda().map(variant)
}

/// The version to ask pip for. The metadata of PyPI's PyTorch names no variant, and its files do.
pub fn version_for_pip(stack: &Stack, framework: &Framework) -> String {
    let python = stack.machine.python.known().filter(|_| framework.is_installed());
    if let Some(package) = python.and_then(|python| python.package(&framework.distribution)) {
        return package.version.clone();
    }
    match published(stack, framework).filter(|build| build.wheel.default) {
        Some(build) => build.version.to_string(),
        None => framework.version.clone(),
    }
}

fn published<'a>(stack: &Stack<'a>, framework: &Framework) -> Option<Published<'a>> {
    let (id, release) = (framework.id, framework.release());
    let builds = stack.matrix.framework(id).published(id, |own| Some(own) == release.as_ref());
    let platform = stack.machine.host.platform();
    builds.into_iter().find(|build| build.is_for(&platform) && is_build_of(build, framework))
}

/// The same build again, with what it depends on.
pub fn reinstall(stack: &Stack, framework: &Framework) -> Fix {
    let (machine, name) = (stack.machine, &framework.distribution);
    if machine.is_from_conda(name) {
        let package = super::conda::name_of(framework.id);
        let step = Step::conda_install(["--force-reinstall", package]);
        return Fix::new(format!("Reinstall {name}."), [step]);
    }
    let Some(build) = published(stack, framework) else {
        return Fix::advice(format!("Reinstall {name} in the way that you first installed it."));
    };
    let install = Install {
        index: index(&build, machine, &[]),
        is_forced: true,
        ..Install::of([requirement(&build, machine)])
    };
    Fix::new(format!("Reinstall {name}."), [Step::Install(install)])
}
