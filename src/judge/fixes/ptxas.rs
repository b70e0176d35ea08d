//! Getting a ptxas that supports the GPUs and the driver.

use super::own_folder;
use super::toolkit::best;
use crate::judge::stack::Stack;
use crate::report::{Fix, Install, Installable, Step};
use crate::snapshot::{Origin, Snapshot, folder_of};
use crate::util::units::Version;

/// A ptxas that suits this machine: how to get it, and where it will then be.
pub struct Replacement {
    pub version: Version,
    pub install: Option<Step>,
    /// The folder whose `bin` contains it.
    pub root: String,
}

/// One that is already here, else NVIDIA's wheel; of the major in use, if that has one.
pub fn replacement(
    stack: &Stack,
    major: Option<u32>,
    wanted: impl Fn(&Version) -> bool,
) -> Option<Replacement> {
    let installed = installed(stack).into_iter().filter(|(version, _)| wanted(version));
    let Some((version, root)) = best(stack, installed) else { return wheel(stack, major, wanted) };
    Some(Replacement { version: version.clone(), install: None, root: root.to_owned() })
}

/// The version and root of each ptxas here that is not known to fail.
fn installed<'a>(stack: &Stack<'a>) -> Vec<(&'a Version, &'a str)> {
    let searches = stack.frameworks.iter().flat_map(|framework| &framework.ptxas);
    let of_frameworks = searches
        .flat_map(|search| &search.candidates)
        .filter(|ptxas| matches!(ptxas.origin, Origin::Wheel | Origin::Variable));
    let mut installed = Vec::new();
    for ptxas in stack.machine.ptxas.items().iter().chain(of_frameworks) {
        let Some(version) = ptxas.version.known() else { continue };
        let folder = folder_of(&ptxas.path);
        let works = ptxas.trials.iter().all(|trial| trial.outcome.failure().is_none());
        if works && folder.ends_with("bin") {
            installed.push((version, folder_of(folder)));
        }
    }
    // That of an inactive toolkit was never run, and has its toolkit's version.
    for toolkit in stack.machine.toolkits.items() {
        let (Some(version), Some(path)) = (&toolkit.version, &toolkit.ptxas) else { continue };
        if stack.ptxas_at(path).is_none() {
            installed.push((version, &toolkit.root));
        }
    }
    installed
}

pub fn wheel(
    stack: &Stack,
    major: Option<u32>,
    wanted: impl Fn(&Version) -> bool,
) -> Option<Replacement> {
    let wheels = || stack.matrix.ptxas.wheel.iter().filter(|(version, _)| wanted(version));
    let same_major = wheels().filter(|(version, _)| Some(version.major()) == major);
    let (version, wheel) = best(stack, same_major).or_else(|| best(stack, wheels()))?;
    let target = own_folder(stack.machine, &format!("ptxas-{version}"));
    let requirement = Installable::exactly(&wheel.package, version);
    Some(Replacement {
        version: version.clone(),
        install: Some(Step::Install(Install::of([requirement]).into_folder(&target))),
        root: stack.machine.host.os.join(&target, &wheel.folder),
    })
}

impl Replacement {
    pub fn first_on_path(self, machine: &Snapshot) -> Fix {
        let step = Step::PrependPath("PATH", machine.host.os.join(&self.root, "bin"));
        self.fix("and put it first on PATH. The CUDA libraries can stay as they are.", step)
    }

    /// Installs it if that is needed, and then takes `step`, which `rest` describes.
    pub fn fix(self, rest: &str, step: Step) -> Fix {
        let release = self.version.release();
        let text = match self.install {
            Some(_) => format!("Install ptxas {release}, {rest}"),
            None => format!("Use ptxas {release}, which is already installed, {rest}"),
        };
        Fix::new(text, self.install.into_iter().chain([step]))
    }
}
