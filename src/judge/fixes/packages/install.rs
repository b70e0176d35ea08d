//! The pip commands that replace packages together with their framework.

use super::is_on_index;
use crate::judge::stack::Stack;
use crate::report::Step;
use crate::snapshot::{FrameworkId, Software, Source};
use crate::util::units::Version;

/// The framework that the packages are to fit.
pub struct Target<'a> {
    pub stack: &'a Stack<'a>,
    pub id: FrameworkId,
    pub release: &'a Version,
    pub cuda: Option<&'a Version>,
    /// Whether it is another build than the installed one.
    pub is_new: bool,
}

/// How pip is asked for one package.
struct Request {
    requirement: String,
    /// pip would find the installed release good enough, and do nothing.
    needs_removal: bool,
}

impl Target<'_> {
    /// One install of the framework and the published packages. The others are compiled afterwards.
    pub fn install(&self, mut arguments: Vec<String>, packages: &[&Software]) -> Vec<Step> {
        let (published, own): (Vec<&Software>, Vec<&Software>) =
            packages.iter().partition(|package| package.source == Source::Published);
        if !published.iter().all(|package| is_on_index(self.stack, package))
            && let Some(option) = arguments.iter_mut().find(|argument| *argument == "--index-url")
        {
            "--extra-index-url".clone_into(option);
        }
        let first_option =
            arguments.iter().take_while(|argument| !argument.starts_with("--")).count();
        let mut to_remove = Vec::new();
        for (place, package) in (first_option..).zip(&published) {
            let request = self.request(package);
            to_remove.extend(request.needs_removal.then(|| package.name.clone()));
            arguments.insert(place, request.requirement);
        }
        let remove = (!to_remove.is_empty()).then_some(Step::PipUninstall(to_remove));
        let install = (self.is_new || !published.is_empty()).then_some(Step::PipInstall(arguments));
        remove.into_iter().chain(install).chain(own.into_iter().filter_map(compile)).collect()
    }

    /// With a bound where there is one: pip would take any release that forgot to name its framework.
    fn request(&self, package: &Software) -> Request {
        let (name, release) = (&package.name, self.release);
        let own = Version::leading(&package.version);
        if self.numbers(package) {
            let needs_removal = own.as_ref() == Some(release);
            return Request { requirement: format!("{name}=={release}"), needs_removal };
        }
        let broken_pin = package.pin(self.id).filter(|pin| !pin.allows(release));
        let needs_variant = self.has_other_cuda(package) && package.pin(self.id).is_some();
        let bound = match broken_pin {
            Some(pin) if pin.is_above(release) => Some('<'),
            None if self.is_new || needs_variant => None,
            _ => Some('>'),
        };
        match bound.zip(own) {
            Some((bound, own)) => {
                Request { requirement: format!("{name}{bound}{own}"), needs_removal: false }
            }
            None => Request { requirement: name.clone(), needs_removal: true },
        }
    }

    /// Whether the release of the package that fits has the framework's own number.
    pub fn numbers(&self, package: &Software) -> bool {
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

/// Against the framework that is installed, and not one that pip would fetch for the build.
/// None if its source is unknown: the package of that name on an index may be someone else's.
pub fn compile(package: &Software) -> Option<Step> {
    let options = ["--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir"];
    let what = match &package.source {
        Source::Folder { path, editable: true } => vec!["-e".to_owned(), path.clone()],
        Source::Folder { path, editable: false } => vec![path.clone()],
        Source::Repository { url } => vec![format!("{} @ {url}", package.name)],
        Source::Built | Source::Published => vec![same_release(package)],
        Source::Elsewhere => return None,
    };
    Some(Step::pip_install(options.map(String::from).into_iter().chain(what)))
}

pub fn same_release(package: &Software) -> String {
    format!("{}=={}", package.name, package.version.split('+').next().unwrap_or_default())
}
