//! A fix is data until the report is made. Then its steps become commands for the machine's shell.

pub(super) mod cluster;
mod install;
mod package_manager;
mod shell;
mod step;
mod uv_project;

use serde::{Deserialize, Serialize};

use crate::snapshot::{FrameworkId, Snapshot};
pub use install::{Install, Installable, PYTORCH_INDEX, PackageIndex};
pub use package_manager::PackageManager;
pub use step::{Step, Terminal};

/// One way to solve a problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    text: String,
    steps: Vec<Step>,
    /// Whether it cannot be done from inside a container.
    needs_host: bool,
    pub deferred: Option<Deferred>,
}

/// A fix that takes a search of the published builds. `judge::run` fills it in after the checks,
/// because that search runs the checks itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deferred {
    AnotherBuild(FrameworkId),
    /// Other releases of the packages on top of PyTorch, and of PyTorch if they need that.
    AnotherSet,
    Reinstall(FrameworkId),
}

/// A fix as the user sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Fix"))]
pub struct ReportedFix {
    pub text: String,
    /// One command a line, to be run in order. None when there is nothing to type.
    pub command: Option<String>,
}

impl Fix {
    pub fn new(text: impl Into<String>, steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            text: text.into(),
            steps: steps.into_iter().collect(),
            needs_host: false,
            deferred: None,
        }
    }

    /// A fix with nothing to type.
    pub fn advice(text: impl Into<String>) -> Self {
        Self::new(text, [])
    }

    pub fn another_build(id: FrameworkId) -> Self {
        Self { deferred: Some(Deferred::AnotherBuild(id)), ..Self::advice("Use another build.") }
    }

    pub fn another_set() -> Self {
        Self { deferred: Some(Deferred::AnotherSet), ..Self::advice("Use other releases.") }
    }

    /// The same fix, with these steps and one more sentence.
    pub fn revised(&self, sentence: &str, steps: Vec<Step>) -> Self {
        Self { text: format!("{} {sentence}", self.text), steps, ..self.clone() }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn reinstall(id: FrameworkId) -> Self {
        Self { deferred: Some(Deferred::Reinstall(id)), ..Self::advice("Reinstall it.") }
    }

    /// One fix that does `first`, and then this.
    pub fn after(self, mut first: Self) -> Self {
        let stop = if first.text.ends_with('.') { "" } else { " first." };
        first.text = format!("{}{stop} {}", first.text, self.text);
        first.steps.extend(self.steps);
        first
    }

    pub fn on_host(self) -> Self {
        Self { needs_host: true, ..self }
    }

    pub fn render(&self, machine: &Snapshot) -> ReportedFix {
        let is_outside = self.needs_host && machine.host.container.is_some();
        let mut text = self.text.clone();
        if is_outside {
            text.insert_str(0, "On the host, outside the container: ");
        }
        let mut terminal = Terminal::for_steps(machine, &self.steps);
        // Root in a container is rarely root on its host.
        terminal.is_root &= !is_outside;
        if machine.python.known().is_some_and(|python| python.of_kernel) {
            text.push_str(self.remark_in_notebook(terminal));
        }
        ReportedFix { text, command: terminal.commands(&self.steps) }
    }

    fn remark_in_notebook(&self, terminal: Terminal) -> &'static str {
        if terminal.is_cell() {
            return " Run this in a cell, and then restart the kernel.";
        }
        // A cell's `!` shell forgets its variables at once.
        if self.steps.iter().any(Step::changes_variable) {
            return " Type this in the shell that starts Jupyter.";
        }
        if self.steps.iter().any(|step| matches!(step, Step::NewEnvironment(_))) {
            return " Type this in a terminal, and give the notebook a kernel from there.";
        }
        ""
    }
}
