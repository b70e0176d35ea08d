//! Changing a package or its framework, and keeping the two together.
//!
//! pip finds the release of a package that fits a framework when both stand in one command, so no
//! table of pairs is needed.

mod install;

use super::build::{PYTORCH_INDEX, pip_arguments};
use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::report::{Fix, Step};
use crate::snapshot::{Framework, FrameworkId, Pin, Software, Source};
use crate::util::text;
use crate::util::units::Capability;
use install::{Target, compile, same_release};

pub fn is_on_index(stack: &Stack, package: &Software) -> bool {
    stack.matrix.packages().on_pytorch_index.contains(&package.name)
}

/// What it takes to install another build of a framework.
pub struct Change<'a> {
    pub steps: Vec<Step>,
    /// The packages that change with it.
    pub tied: Vec<&'a Software>,
    /// Those that will not work afterwards, and of which we know no other build.
    pub stuck: Vec<&'a Software>,
}

pub fn change_framework<'a>(
    stack: &Stack<'a>,
    build: &Published,
    requirements: &[String],
) -> Change<'a> {
    let (id, release, cuda) = (build.id, build.version, build.wheel.cuda.as_ref());
    let target = Target { stack, id, release, cuda, is_new: true };
    let is_same_release =
        stack.framework(id).and_then(Framework::release).as_ref() == Some(release);
    let must_change = |package: &Software| match package.pin(id) {
        Some(pin) => !pin.allows(release) || target.has_other_cuda(package),
        None => target.has_other_cuda(package) || (package.links(id) && !is_same_release),
    };
    let can_follow = |package: &Software| match package.source {
        Source::Published => {
            !target.has_other_cuda(package)
                || is_on_index(stack, package)
                || (build.wheel.default && !is_same_release)
        }
        Source::Elsewhere => false,
        Source::Built | Source::Folder { .. } | Source::Repository { .. } => true,
    };
    let (mut tied, mut stuck) = (Vec::new(), Vec::new());
    for package in stack.packages() {
        if must_change(package) {
            if can_follow(package) { &mut tied } else { &mut stuck }.push(package);
        } else if package.oldest_cuda().is_some_and(|cuda| stack.is_driver_too_old_for(cuda)) {
            stuck.push(package);
        }
    }
    Change { steps: target.install(pip_arguments(build, requirements), &tied), tied, stuck }
}

impl Change<'_> {
    /// What to say after the sentence that names the new build.
    pub fn remarks(&self) -> String {
        let mut remarks = String::new();
        if !self.tied.is_empty() {
            let names = text::list(self.tied.iter().map(|package| &package.name));
            remarks += &format!(" This also replaces {names}, which must match it.");
        }
        if !self.stuck.is_empty() {
            let names = text::list(self.stuck.iter().map(|package| package.label()));
            remarks += &format!(" You then need to find another build of {names} too.");
        }
        remarks
    }
}

/// Replaces the packages by those for the framework as it is.
pub fn follow(stack: &Stack, framework: &Framework, packages: &[&Software]) -> Option<Fix> {
    let (id, release) = (framework.id, framework.release()?);
    // pip knows the version of the metadata, which for PyPI's PyTorch has no tag.
    let python = stack.machine.python.known().filter(|_| framework.is_installed());
    let installed = python.and_then(|python| python.package(&framework.distribution));
    let mut version = installed.map_or(&framework.version, |package| &package.version).clone();
    let is_default = |build: &Published| {
        build.wheel.default
            && build.is_for(&stack.machine.host.platform())
            && build.wheel.cuda.as_ref() == framework.cuda()
    };
    if installed.is_none()
        && stack.matrix.framework(id).published(id, |own| *own == release).iter().any(is_default)
    {
        version = release.to_string();
    }
    let mut arguments = vec![format!("{}=={version}", framework.distribution)];
    if let Some((_, tag)) = version.split_once('+').filter(|(_, tag)| tag.starts_with("cu")) {
        let nightly = if version.contains(".dev") { "nightly/" } else { "" };
        arguments.extend(["--index-url".to_owned(), format!("{PYTORCH_INDEX}/{nightly}{tag}")]);
        arguments.extend((!nightly.is_empty()).then(|| "--pre".to_owned()));
    }
    let names = text::list(packages.iter().map(|package| &package.name));
    let cuda = framework.cuda();
    let target = Target { stack, id, release: &release, cuda, is_new: false };
    // Its release fits, so pip would only install the same file again.
    let lacks_variant = |package: &&Software| {
        let fits = package.pin(id).and_then(Pin::exact).as_ref() == Some(&release);
        package.source == Source::Elsewhere
            || (package.source == Source::Published && fits && !is_on_index(stack, package))
    };
    let says_what_fits = |package: &&Software| {
        let pin = package.pin(id);
        target.numbers(package)
            || pin.is_some_and(|pin| !pin.allows(&release) || target.has_other_cuda(package))
    };
    if packages.iter().any(lacks_variant) {
        let label = framework.label();
        return Some(Fix::advice(format!(
            "Install a build of {names} for {label}, if its makers have one."
        )));
    }
    let text = if packages.iter().all(|package| package.source != Source::Published) {
        format!("Compile {names} again, for this {id}.")
    } else if packages.iter().all(says_what_fits) {
        format!("Install a release of {names} that fits this {id}.")
    } else {
        format!(
            "Try a newer {names}. If that does not help, its documentation says which release fits."
        )
    };
    Some(Fix::new(text, target.install(arguments, packages)))
}

pub fn reinstall(stack: &Stack, package: &Software) -> Fix {
    let text = format!("Reinstall {}.", package.name);
    if package.source != Source::Published {
        return Fix::new(text, compile(package));
    }
    let mut arguments = vec!["--force-reinstall".to_owned(), "--no-deps".to_owned()];
    arguments.push(format!("{}=={}", package.name, package.version));
    match package.version.split_once('+') {
        Some((_, tag)) if is_on_index(stack, package) => {
            arguments.extend(["--index-url".to_owned(), format!("{PYTORCH_INDEX}/{tag}")]);
        }
        Some(_) => {
            return Fix::advice(format!("Reinstall {} from where you got it.", package.name));
        }
        None => {}
    }
    Fix::new(text, [Step::PipInstall(arguments)])
}

/// For an extension of PyTorch that was compiled here, for other GPUs.
pub fn rebuild_for(package: &Software, gpus: &[Capability]) -> Option<Fix> {
    if !matches!(package.source, Source::Folder { .. }) || !package.links(FrameworkId::Torch) {
        return None;
    }
    let steps = [Step::set("TORCH_CUDA_ARCH_LIST", text::join(gpus, ";")), compile(package)?];
    Some(Fix::new(format!("Compile {} again, for this GPU.", package.name), steps))
}

pub fn build_with_cuda(stack: &Stack, package: &Software) -> Option<Fix> {
    let arguments = stack.runtime_needs(package)?.cmake_args.as_ref()?;
    let options = ["--force-reinstall", "--no-deps", "--no-cache-dir"].map(String::from);
    let install = Step::pip_install(options.into_iter().chain([same_release(package)]));
    let text = "Compile it with CUDA. That needs nvcc, which cuda-preflight --build tests.";
    Some(Fix::new(text, [Step::set("CMAKE_ARGS", arguments), install]))
}

/// The same before it is installed.
pub fn plan_with_cuda(stack: &Stack, package: &Software) -> Fix {
    let Some(arguments) = stack.runtime_needs(package).and_then(|needs| needs.cmake_args.as_ref())
    else {
        return Fix::another_set();
    };
    let text = "Set CMAKE_ARGS before you install it, so that pip compiles it with CUDA.";
    Fix::new(text, [Step::set("CMAKE_ARGS", arguments)])
}
