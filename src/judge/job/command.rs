//! What the command of `run` says of the job, and how sure that is.

use crate::report::{Certainty, JobNeed};
use crate::snapshot::Software;

#[derive(Clone, Debug)]
pub struct Command {
    /// What its Python runs: a package's script, or a module after `-m`.
    pub script: Option<String>,
    pub module: Option<String>,
    /// Whether it uses the Python that is checked.
    pub need_of_python: JobNeed,
    pub installer: Option<Installer>,
    /// Whether the job gets the variables that the check saw.
    pub variables: Certainty,
    /// And also the packages, libraries and models.
    pub files: Certainty,
    /// And whether it uses the GPUs that the check took for its own.
    pub gpus: Certainty,
    /// Whether no earlier step installs a driver.
    pub driver: Certainty,
    /// Whether the `CUDA_VISIBLE_DEVICES` that the check saw comes from the command.
    pub sets_mask: bool,
}

/// What a command that installs software can replace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Installer {
    Packages,
    System,
}

impl Command {
    pub fn runs(&self, package: &Software) -> bool {
        let runs_module = |module: &String| {
            let rest = self.module.as_ref().and_then(|run| run.strip_prefix(module.as_str()));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        package.modules.iter().any(runs_module)
            || self.script.as_ref().is_some_and(|script| package.scripts.contains(script))
    }
}
