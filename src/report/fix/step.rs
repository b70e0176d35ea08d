//! The steps of a fix, and the one place where each becomes a command.

use super::install::Installer;
use super::{Install, Installable, PackageManager};
use crate::snapshot::{CondaTool, Os, Python, Shell, Snapshot, UvProject};
use crate::util::units::Version;

/// One thing to do, in one command or a few.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    SetVariable(&'static str, String),
    UnsetVariable(&'static str),
    /// Puts a folder first on a search path, such as `PATH`.
    PrependPath(&'static str, String),
    RemoveFromPath(&'static str, String),
    /// For the Python that was checked.
    Install(Install),
    /// Packages of conda-forge, in conda's own syntax.
    CondaInstall(Vec<String>),
    /// One of them again, as it is.
    CondaReinstall(String),
    /// An empty environment with this Python. The later steps go there.
    NewEnvironment(Version),
    /// Packages of the distribution.
    SystemInstall(Vec<String>),
    /// A line whose words are already quoted.
    Run(String),
    RunAsRoot(String),
    /// Writes one line to a file that belongs to root.
    WriteAsRoot {
        file: &'static str,
        line: String,
    },
    Reboot,
}

impl Step {
    pub fn set(variable: &'static str, value: impl Into<String>) -> Self {
        Self::SetVariable(variable, value.into())
    }

    pub fn install(name: impl Into<String>, range: impl Into<String>) -> Self {
        Self::Install(Install::of([Installable::new(name, range)]))
    }

    pub fn conda_install(packages: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::CondaInstall(packages.into_iter().map(Into::into).collect())
    }

    pub fn system_install(packages: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::SystemInstall(packages.into_iter().map(Into::into).collect())
    }

    pub fn run(line: impl Into<String>) -> Self {
        Self::Run(line.into())
    }

    pub fn as_root(line: impl Into<String>) -> Self {
        Self::RunAsRoot(line.into())
    }

    pub(super) fn changes_variable(&self) -> bool {
        matches!(
            self,
            Self::SetVariable(..)
                | Self::UnsetVariable(_)
                | Self::PrependPath(..)
                | Self::RemoveFromPath(..)
        )
    }

    pub fn changes_packages(&self) -> bool {
        matches!(self, Self::Install(_) | Self::CondaInstall(_) | Self::CondaReinstall(_))
    }
}

/// Writes steps in the language of one environment.
#[derive(Clone, Copy)]
pub struct Terminal<'a> {
    machine: &'a Snapshot,
    python: Option<&'a Python>,
    pub(super) is_root: bool,
    prefers_uv: bool,
    /// Whether the commands go into a notebook's cell.
    is_cell: bool,
}

impl<'a> Terminal<'a> {
    /// A notebook gets a cell, unless a step must outlast the cell's shell.
    pub fn for_steps(machine: &'a Snapshot, steps: &[Step]) -> Self {
        let python = machine.python.known();
        let is_cell = python.is_some_and(|python| python.of_kernel)
            && !steps.is_empty()
            && steps.iter().all(Step::changes_packages);
        Self { machine, python, is_root: machine.host.root, prefers_uv: false, is_cell }
    }

    /// For someone who prefers uv, in the active environment.
    pub fn with_uv(self) -> Self {
        Self { prefers_uv: true, is_cell: false, ..self }
    }

    pub fn is_cell(self) -> bool {
        self.is_cell
    }

    pub fn uses_uv(self) -> bool {
        self.project().is_some() || self.python.is_some_and(|python| python.made_by_uv)
    }

    /// One command a line. None if there is nothing to type.
    pub fn commands(self, steps: &[Step]) -> Option<String> {
        let (mut lines, mut is_new) = (Vec::new(), false);
        for (place, step) in steps.iter().enumerate() {
            lines.extend(self.lines(step, is_new, &steps[place + 1..]));
            is_new |= matches!(step, Step::NewEnvironment(_));
        }
        for line in lines.iter_mut().filter(|line| self.is_cell && !line.starts_with('%')) {
            line.insert(0, '!');
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// `is_new`: an earlier step has made and activated another environment.
    fn lines(self, step: &Step, is_new: bool, rest: &[Step]) -> Vec<String> {
        let (machine, host) = (self.machine, &self.machine.host);
        let shell = host.shell;
        let sudo = if self.is_root || host.os == Os::Windows { "" } else { "sudo " };
        let line = match step {
            Step::Install(install) => return self.install(install, is_new),
            Step::NewEnvironment(python) => return self.new_environment(python, rest),
            Step::CondaInstall(packages) => self.conda_install(packages, is_new),
            Step::CondaReinstall(name) if self.conda() == Some(CondaTool::Pixi) => {
                format!("pixi reinstall {}", shell.word(name))
            }
            Step::CondaReinstall(name) => {
                self.conda_install(&["--force-reinstall".to_owned(), name.clone()], is_new)
            }
            Step::SetVariable(variable, value) => shell.set(variable, value),
            Step::UnsetVariable(variable) => shell.unset(variable),
            Step::PrependPath(variable, folder) => prepend(machine, variable, folder),
            Step::RemoveFromPath(variable, folder) => {
                let mut kept = machine.search_path(variable);
                kept.retain(|entry| !Snapshot::is_same_folder(entry, folder));
                match kept.is_empty() {
                    true => shell.unset(variable),
                    false => shell.set(variable, &kept.join(host.os.path_separator())),
                }
            }
            Step::SystemInstall(packages) => {
                let Some(manager) = PackageManager::of(host) else { return Vec::new() };
                format!("{sudo}{} {}", manager.install_command(), shell.words(packages))
            }
            Step::Run(line) => line.clone(),
            Step::RunAsRoot(line) => format!("{sudo}{line}"),
            Step::WriteAsRoot { file, line } => {
                format!("echo {} | {sudo}tee {file}", shell.word(line))
            }
            Step::Reboot => match host.os {
                Os::Linux => format!("{sudo}reboot"),
                Os::Wsl => "wsl.exe --shutdown".to_owned(),
                Os::Windows => "shutdown /r /t 0".to_owned(),
            },
        };
        vec![line]
    }

    fn project(self) -> Option<&'a UvProject> {
        self.machine.uv_project.as_ref()
    }

    fn install(self, install: &Install, is_new: bool) -> Vec<String> {
        let host = &self.machine.host;
        let checked = self.python.filter(|python| !python.command.is_empty() && !is_new);
        let executable = checked.map(|python| python.executable.as_str());
        let pip = match checked {
            _ if self.is_cell => "%pip".to_owned(),
            Some(python) => format!("{} -m pip", host.shell.program(&python.command)),
            None if is_new || host.os == Os::Windows => "python -m pip".to_owned(),
            None => "python3 -m pip".to_owned(),
        };
        let installer = match self.project() {
            Some(project) => Installer::UvAdd(project, executable),
            None if self.prefers_uv => Installer::UvPip(None),
            None if self.uses_uv() => Installer::UvPip(executable),
            None => Installer::Pip(&pip),
        };
        // pixi makes its environments without pip.
        let needs_pip = matches!(installer, Installer::Pip(_))
            && checked
                .is_some_and(|python| python.conda == Some(CondaTool::Pixi) && python.lacks_pip);
        let first = needs_pip.then(|| "pixi add pip".to_owned());
        first.into_iter().chain(install.commands(installer, host.shell)).collect()
    }

    fn conda(self) -> Option<CondaTool> {
        self.python?.conda
    }

    fn conda_install(self, packages: &[String], is_new: bool) -> String {
        let shell = self.machine.host.shell;
        let packages = shell.words(packages);
        let tool = self.conda().unwrap_or(CondaTool::Conda);
        if tool == CondaTool::Pixi {
            return format!("pixi add {packages}");
        }
        if self.is_cell && tool == CondaTool::Conda {
            return format!("%conda install -y -c conda-forge {packages}");
        }
        // Without it, conda changes the active environment, or its own.
        let is_elsewhere = |python: &&Python| {
            python.conda.is_some()
                && !is_new
                && self.machine.variable("CONDA_PREFIX") != Some(&python.prefix)
        };
        let prefix = self.python.filter(is_elsewhere);
        let prefix = prefix.map(|python| format!(" -p {}", shell.word(&python.prefix)));
        // A cell cannot answer a question.
        let yes = if self.is_cell { " -y" } else { "" };
        format!("{tool} install{yes}{} -c conda-forge {packages}", prefix.unwrap_or_default())
    }

    fn new_environment(self, python: &Version, rest: &[Step]) -> Vec<String> {
        let host = &self.machine.host;
        if let Some(project) = self.project() {
            let folder = project.folder.as_ref().map(|folder| host.shell.word(folder));
            let folder = folder.map(|folder| format!(" --project {folder}")).unwrap_or_default();
            let pin = format!("uv python pin{folder} {python}");
            // The later steps sync too.
            return [pin]
                .into_iter()
                .chain(rest.is_empty().then(|| format!("uv sync{folder}")))
                .collect();
        }
        let name = format!("py{}{}", python.major(), python.minor());
        let needs_conda = rest.iter().any(|step| matches!(step, Step::CondaInstall(_)));
        match self.conda().or(needs_conda.then_some(CondaTool::Conda)) {
            Some(CondaTool::Pixi) => return vec![format!("pixi add python={python}")],
            Some(tool) => {
                let create = format!("{tool} create -n {name} -c conda-forge python={python} pip");
                return vec![create, format!("{tool} activate {name}")];
            }
            None => {}
        }
        let folder = format!(".venv-{name}");
        let create = match host.os {
            _ if self.prefers_uv || self.uses_uv() => format!("uv venv --python {python} {folder}"),
            Os::Windows => format!("py -{python} -m venv {folder}"),
            Os::Linux | Os::Wsl => format!("python{python} -m venv {folder}"),
        };
        let activate = match host.shell {
            Shell::Posix if host.os == Os::Windows => format!(". {folder}/Scripts/activate"),
            Shell::Posix => format!(". {folder}/bin/activate"),
            Shell::Fish => format!("source {folder}/bin/activate.fish"),
            Shell::Csh => format!("source {folder}/bin/activate.csh"),
            Shell::Cmd => format!(r"{folder}\Scripts\activate.bat"),
            Shell::Powershell => format!(r".\{folder}\Scripts\Activate.ps1"),
        };
        vec![create, activate]
    }
}

fn prepend(machine: &Snapshot, variable: &str, folder: &str) -> String {
    let host = &machine.host;
    let separator = host.os.path_separator();
    // Another fix of the same report may have set it by now.
    if variable != "PATH" && machine.variable(variable).is_none_or(str::is_empty) {
        return host.shell.prepend_or_set(variable, folder, separator);
    }
    host.shell.prepend(variable, folder, separator)
}
