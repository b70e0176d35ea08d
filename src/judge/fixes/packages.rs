//! Replacing installed packages whose releases the tables do not have.
//!
//! pip finds the release that fits a framework when both stand in one command.

use super::build::version_for_pip;
use crate::judge::stack::Stack;
use crate::report::{Fix, Install, Installable, PackageIndex, Step};
use crate::snapshot::{Framework, FrameworkId, Pin, Software, Source};
use crate::util::text;
use crate::util::units::{Capability, Variant, Version};

/// The build of a framework that packages are to fit.
pub struct Destination<'a> {
    pub stack: &'a Stack<'a>,
    pub id: FrameworkId,
    pub release: &'a Version,
    pub cuda: Option<&'a Version>,
    /// Whether it is another build than the installed one.
    pub is_new: bool,
}

impl Destination<'_> {
    /// Adds a published package. It gets a bound where there is one, because pip would take any
    /// release that forgot to name its framework.
    pub fn add_to(&self, install: &mut Install, package: &Software) {
        let (name, release) = (&package.name, self.release);
        let own = Version::leading(&package.version);
        let broken_pin = package.pin(self.id).filter(|pin| !pin.allows(release));
        let needs_variant = self.has_other_cuda(package) && package.pin(self.id).is_some();
        let range = match (broken_pin, &own) {
            _ if self.gives_its_number_to(package) => format!("=={release}"),
            (_, None) => String::new(),
            (Some(pin), Some(own)) if pin.is_above(release) => format!("<{own}"),
            (None, _) if self.is_new || needs_variant => String::new(),
            (_, Some(own)) => format!(">{own}"),
        };
        // pip would find the installed release good enough, and do nothing.
        if range.is_empty() || (self.gives_its_number_to(package) && own.as_ref() == Some(release))
        {
            install.removals.push(name.clone());
        }
        install.items.push(Installable::new(name, range));
    }

    /// Whether the release of the package that fits has the framework's own number.
    fn gives_its_number_to(&self, package: &Software) -> bool {
        let needs = self.stack.runtime_needs(package);
        let limit = needs.and_then(|needs| needs.numbered_as_torch_below.as_ref());
        limit.is_some_and(|limit| self.release < limit)
    }

    pub fn has_other_cuda(&self, package: &Software) -> bool {
        let major = self.cuda.map(Version::major);
        let is_other = package.cuda().is_some_and(|own| Some(own.major()) != major);
        package.links(self.id) && (package.is_cpu_build || is_other)
    }
}

/// Replaces the packages by those for the framework as it is.
pub fn follow(stack: &Stack, framework: &Framework, packages: &[&Software]) -> Option<Fix> {
    let (id, release) = (framework.id, &framework.release()?);
    let names = text::list(packages.iter().map(|package| &package.name));
    let destination = Destination { stack, id, release, cuda: framework.cuda(), is_new: false };
    // Its release fits, so pip would only install the same file again.
    let lacks_variant = |package: &&Software| {
        let fits = package.pin(id).and_then(Pin::exact).as_ref() == Some(release);
        package.source == Source::Elsewhere
            || (package.source == Source::Published && fits && !stack.follows_torch(&package.name))
    };
    if packages.iter().any(lacks_variant) {
        let label = framework.label();
        return Some(Fix::advice(format!(
            "Install a build of {names} for {label}, if its makers have one."
        )));
    }
    let (published, own): (Vec<&Software>, Vec<&Software>) =
        packages.iter().partition(|package| package.source == Source::Published);
    let compilations = own.into_iter().filter_map(compile);
    if published.is_empty() {
        return Some(Fix::new(format!("Compile {names} again, for this {id}."), compilations));
    }
    let says_what_fits = |package: &&Software| {
        let is_broken = |pin: &Pin| !pin.allows(release) || destination.has_other_cuda(package);
        destination.gives_its_number_to(package) || package.pin(id).is_some_and(is_broken)
    };
    let text = match packages.iter().all(says_what_fits) {
        true => format!("Install a release of {names} that fits this {id}."),
        false => format!(
            "Try a newer {names}. If that does not help, its documentation says which release fits."
        ),
    };
    let followers = published.iter().map(|package| package.name.clone());
    let mut install = keeping(stack, framework, followers.collect());
    published.iter().for_each(|package| destination.add_to(&mut install, package));
    Some(Fix::new(text, [Step::Install(install)].into_iter().chain(compilations)))
}

/// An install that names the framework as it is, so that pip cannot replace it for `others`.
pub fn keeping(stack: &Stack, framework: &Framework, mut others: Vec<String>) -> Install {
    let version = version_for_pip(stack, framework);
    others.retain(|name| stack.follows_torch(name));
    others.insert(0, framework.distribution.clone());
    let index = PackageIndex::of_version(&version, others);
    Install {
        index: index.filter(|_| framework.id == FrameworkId::Torch),
        ..Install::of([Installable::exactly(&framework.distribution, version)])
    }
}

/// Against the framework that is installed. None if its source is unknown: the package of that
/// name on an index may be someone else's.
pub fn compile(package: &Software) -> Option<Step> {
    let (name, source) = (package.name.clone(), package.source.clone());
    let item = match source {
        Source::Folder { path, editable: true } => Installable::Editable(path),
        Source::Folder { path, editable: false } => Installable::Path(path),
        Source::Repository { url } => Installable::Repository { name, url },
        Source::Built | Source::Published => same_release(package),
        Source::Elsewhere => return None,
    };
    Some(Step::Install(Install {
        builds_in_place: true,
        skips_cache: true,
        ..Install::again([item])
    }))
}

fn same_release(package: &Software) -> Installable {
    Installable::exactly(&package.name, Variant::strip_from(&package.version))
}

pub fn reinstall(stack: &Stack, package: &Software) -> Fix {
    let (name, version) = (&package.name, &package.version);
    let text = format!("Reinstall {name}.");
    if package.source != Source::Published {
        return Fix::new(text, compile(package));
    }
    let index = PackageIndex::of_version(version, vec![name.clone()]);
    let index = index.filter(|_| stack.follows_torch(name));
    if index.is_none() && Variant::of_version(version).is_some() {
        return Fix::advice(format!("Reinstall {name} from where you got it."));
    }
    let install = Install { index, ..Install::again([Installable::exactly(name, version)]) };
    Fix::new(text, [Step::Install(install)])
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
    let install = Install { skips_cache: true, ..Install::again([same_release(package)]) };
    let text = "Compile it with CUDA. That needs nvcc, which cuda-preflight --build tests.";
    Some(Fix::new(text, [Step::set("CMAKE_ARGS", arguments), Step::Install(install)]))
}

/// The same before it is installed.
pub fn plan_with_cuda(stack: &Stack, package: &Software) -> Option<Fix> {
    let arguments = stack.runtime_needs(package)?.cmake_args.as_ref()?;
    let text = "Set CMAKE_ARGS before you install it, so that pip compiles it with CUDA.";
    Some(Fix::new(text, [Step::set("CMAKE_ARGS", arguments)]))
}
