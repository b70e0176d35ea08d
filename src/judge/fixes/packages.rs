//! Replacing installed packages whose releases the tables do not have.
//!
//! pip finds the release that fits a framework when both stand in one command.

use super::build::version_for_pip;
use super::conda;
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::report::{Fix, Install, Installable, PackageIndex, Step};
use crate::snapshot::{
    CpuSign, Framework, FrameworkId, LibraryFile, Origin, Pin, Software, Source,
};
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
    if let Some(own) = &package.conda {
        return Fix::new(text, [Step::CondaReinstall(own.name.clone())]);
    }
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

pub fn install_again(name: &str, version: &str, is_for_conda: bool) -> Step {
    match is_for_conda {
        true => Step::CondaReinstall(name.to_owned()),
        false => Step::Install(Install::again([Installable::exactly(
            name,
            Variant::strip_from(version),
        )])),
    }
}

pub fn with_extra(package: &Software, extra: &str) -> Install {
    Install::of([Installable::Package {
        name: package.name.clone(),
        extras: vec![extra.to_owned()],
        range: format!("=={}", package.version),
    }])
}

/// The same software for another CUDA major. None where nothing shows how its builds are told apart.
pub fn for_cuda(stack: &Stack, package: &Software, major: u32) -> Option<Fix> {
    let cuda = Version::new(&[major, 0]);
    if stack.is_driver_too_old_for(&cuda) {
        return None;
    }
    let text =
        format!("Install {} for CUDA {major}, if its makers have such a build.", package.name);
    if let Some(own) = &package.conda {
        return Some(Fix::new(
            text,
            [Step::conda_install([own.name.clone(), conda::from_cuda(&cuda)])],
        ));
    }
    // The NVVM of the other major must go, or it may still be the one that is found.
    let python = stack.machine.python.known()?;
    let mut removals = stack.runtime_needs(package)?.nvvm_wheels.clone();
    removals.retain(|wheel| python.package(wheel).is_some());
    if removals.is_empty() {
        return None;
    }
    let install = Install { removals, ..with_extra(package, &format!("cu{major}")) };
    Some(Fix::new(format!("Install {} for CUDA {major}.", package.name), [Step::Install(install)]))
}

/// Replaces an environment's own NVRTC by that of another release of the same major.
pub fn use_nvrtc(stack: &Stack, copy: &LibraryFile, cuda: &Version) -> Option<Fix> {
    let release = cuda.release();
    let is_same_major = copy.version.as_ref()?.major() == release.major();
    // A framework pins the wheel that it was built with.
    let is_contested =
        stack.machine.frameworks.iter().any(|one| one.use_of(Library::Nvrtc).is_some());
    if !is_same_major || is_contested || stack.not_yet_supported(Some(&release), &[]).is_some() {
        return None;
    }
    let wheel = Library::Nvrtc.wheel(release.major()).filter(|_| copy.origin == Origin::Wheel)?;
    Some(Fix::new(
        format!("Install NVRTC {release}."),
        [Step::install(wheel, format!("=={release}.*"))],
    ))
}

/// The extra for the newest CUDA that the driver and the GPUs support, or else one with no number.
fn best_extra<'a>(stack: &Stack, names: &'a [String]) -> Option<&'a String> {
    let cuda = |name: &String| Variant::new(name.replace(['-', '_'], "")).cuda();
    let suits = |name: &&String| {
        cuda(name).is_none_or(|cuda| {
            !stack.is_driver_too_old_for(&cuda)
                && stack.no_longer_supported(Some(&cuda), &[]).is_none()
        })
    };
    names.iter().filter(suits).max_by_key(|name| cuda(name))
}

pub fn build_with_cuda(stack: &Stack, package: &Software) -> Option<Fix> {
    let name = &package.name;
    if let Some(own) = &package.conda {
        let plain = own.name.trim_end_matches("-cpu");
        if plain != own.name {
            return Some(Fix::advice(format!(
                "Remove {}, and install the CUDA build of {plain}.",
                own.name
            )));
        }
        let install = Step::conda_install([format!("{}=*=*cuda*", own.name)]);
        return Some(Fix::new(format!("Install the CUDA build of {}.", own.name), [install]));
    }
    if let Some(CpuSign::Extras { names }) = &package.cpu_sign {
        return Some(Fix::new(
            "Install that part.",
            [Step::Install(with_extra(package, best_extra(stack, names)?))],
        ));
    }
    if let Some(CpuSign::Sibling { name: other }) = &package.cpu_sign {
        return Some(Fix::advice(format!(
            "Install {other} in its place, as its documentation says."
        )));
    }
    if let Some(plain) = name.strip_suffix("-cpu") {
        return Some(Fix::advice(format!(
            "Uninstall {name}, and install the GPU build. Its makers may call it {plain} or {plain}-gpu."
        )));
    }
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
