//! A change to a Python environment, and its commands for pip and for uv.

use std::fmt;

use super::uv_project;
use crate::snapshot::{Shell, UvProject};
use crate::util::units::Variant;

pub const PYTORCH_INDEX: &str = "https://download.pytorch.org/whl";

/// What to remove, and then what to install from where.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Install {
    pub removals: Vec<String>,
    pub items: Vec<Installable>,
    pub index: Option<PackageIndex>,
    /// Also if that version is there already.
    pub is_forced: bool,
    /// Without what the items require.
    pub is_alone: bool,
    /// They are compiled against the installed framework, and not one that pip fetches for that.
    pub builds_in_place: bool,
    pub skips_cache: bool,
    /// A folder to use in place of the environment.
    pub target: Option<String>,
}

/// One thing that pip can be asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Installable {
    /// `range` is as in a requirement: `==2.7.1+cu128`, `<2`, or nothing.
    Package {
        name: String,
        extras: Vec<String>,
        range: String,
    },
    /// A wheel, or a folder of source code.
    Path(String),
    Editable(String),
    Repository {
        name: String,
        url: String,
    },
    RequirementsFile(String),
}

/// Where to look apart from PyPI.
#[derive(Clone, Debug, PartialEq)]
pub enum PackageIndex {
    /// `packages` are the items that come from there.
    Pytorch {
        variant: Variant,
        is_nightly: bool,
        packages: Vec<String>,
    },
    Extra(String),
    Links(String),
}

/// The program that takes an [`Install`].
#[derive(Clone, Copy)]
pub enum Installer<'a> {
    /// With the words that start it, already quoted: `python -m pip`, or `%pip`.
    Pip(&'a str),
    /// With the Python to change, if that is not the active one.
    UvPip(Option<&'a str>),
    /// Anything but `uv add` is undone by the next `uv sync`.
    UvAdd(&'a UvProject, Option<&'a str>),
}

impl Installable {
    pub fn new(name: impl Into<String>, range: impl Into<String>) -> Self {
        Self::Package { name: name.into(), extras: Vec::new(), range: range.into() }
    }

    pub fn exactly(name: impl Into<String>, version: impl fmt::Display) -> Self {
        Self::new(name, format!("=={version}"))
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Package { name, .. } | Self::Repository { name, .. } => Some(name),
            Self::Path(_) | Self::Editable(_) | Self::RequirementsFile(_) => None,
        }
    }

    pub(super) fn words(&self) -> Vec<String> {
        match self {
            Self::Editable(path) => vec!["-e".to_owned(), path.clone()],
            Self::RequirementsFile(path) => vec!["-r".to_owned(), path.clone()],
            _ => vec![self.to_string()],
        }
    }
}

impl fmt::Display for Installable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Package { name, extras, range } if extras.is_empty() => {
                write!(f, "{name}{range}")
            }
            Self::Package { name, extras, range } => {
                write!(f, "{name}[{}]{range}", extras.join(","))
            }
            Self::Repository { name, url } => write!(f, "{name} @ {url}"),
            Self::Path(path) | Self::Editable(path) | Self::RequirementsFile(path) => {
                f.write_str(path)
            }
        }
    }
}

impl PackageIndex {
    /// For the installed `version` of PyTorch, or of one of its packages. None for PyPI's.
    pub fn of_version(version: &str, packages: Vec<String>) -> Option<Self> {
        let variant = Variant::of_version(version)?;
        let is_published = variant.cuda().is_some() || variant.rules_out_cuda();
        let is_nightly = version.contains(".dev");
        is_published.then_some(Self::Pytorch { variant, is_nightly, packages })
    }

    pub fn url(&self) -> String {
        match self {
            Self::Pytorch { variant, is_nightly: true, .. } => {
                format!("{PYTORCH_INDEX}/nightly/{variant}")
            }
            Self::Pytorch { variant, .. } => format!("{PYTORCH_INDEX}/{variant}"),
            Self::Extra(url) | Self::Links(url) => url.clone(),
        }
    }

    pub(super) fn has(&self, item: &Installable) -> bool {
        let Self::Pytorch { packages, .. } = self else { return false };
        packages.iter().any(|name| item.name() == Some(name))
    }
}

impl Install {
    pub fn of(items: impl IntoIterator<Item = Installable>) -> Self {
        Self { items: items.into_iter().collect(), ..Self::default() }
    }

    /// Puts back their files, and touches nothing else.
    pub fn again(items: impl IntoIterator<Item = Installable>) -> Self {
        Self { is_forced: true, is_alone: true, ..Self::of(items) }
    }

    pub fn into_folder(self, folder: &str) -> Self {
        Self { target: Some(folder.to_owned()), ..self }
    }

    pub(super) fn commands(&self, installer: Installer, shell: Shell) -> Vec<String> {
        let mut lines = Vec::from_iter(self.removal(installer, shell));
        if self.items.is_empty() {
            return lines;
        }
        let arguments = shell.words(self.pip_arguments());
        match installer {
            Installer::Pip(pip) => lines.push(format!("{pip} install {arguments}")),
            Installer::UvAdd(project, _) if self.changes_versions() => {
                lines.extend(uv_project::commands(self, project, shell));
            }
            Installer::UvPip(python) | Installer::UvAdd(_, python) => {
                // uv stops at the first index that has a name, and PyTorch's has old copies of
                // common packages.
                let strategy =
                    if self.mixes_indexes() { " --index-strategy unsafe-best-match" } else { "" };
                lines.push(format!("{} {arguments}{strategy}", uv_pip("install", python, shell)));
            }
        }
        lines
    }

    /// Whether a project's files must know of it.
    fn changes_versions(&self) -> bool {
        !(self.is_forced || self.is_alone || self.target.is_some())
    }

    fn removal(&self, installer: Installer, shell: Shell) -> Option<String> {
        if self.removals.is_empty() {
            return None;
        }
        let names = shell.words(&self.removals);
        Some(match installer {
            Installer::Pip(pip) => format!("{pip} uninstall -y {names}"),
            Installer::UvPip(python) | Installer::UvAdd(_, python) => {
                format!("{} {names}", uv_pip("uninstall", python, shell))
            }
        })
    }

    fn mixes_indexes(&self) -> bool {
        let Some(index @ PackageIndex::Pytorch { .. }) = &self.index else { return false };
        !self.items.iter().all(|item| index.has(item))
    }

    fn pip_arguments(&self) -> Vec<String> {
        let flags = [
            (self.is_forced, "--force-reinstall"),
            (self.is_alone, "--no-deps"),
            (self.builds_in_place && self.is_forced, "--no-build-isolation"),
            (self.skips_cache, "--no-cache-dir"),
        ];
        let mut words = Vec::new();
        words.extend(flags.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_string()));
        if let Some(folder) = &self.target {
            words.extend(["--target".to_owned(), folder.clone()]);
        }
        words.extend(self.items.iter().flat_map(Installable::words));
        if let Some(index) = &self.index {
            let option = match index {
                PackageIndex::Pytorch { .. } if !self.mixes_indexes() => "--index-url",
                PackageIndex::Pytorch { .. } | PackageIndex::Extra(_) => "--extra-index-url",
                PackageIndex::Links(_) => "--find-links",
            };
            words.extend([option.to_owned(), index.url()]);
        }
        if let Some(PackageIndex::Pytorch { is_nightly: true, .. }) = self.index {
            words.push("--pre".to_owned());
        }
        if self.builds_in_place && !self.is_forced {
            words.push("--no-build-isolation".to_owned());
        }
        words
    }
}

fn uv_pip(action: &str, python: Option<&str>, shell: Shell) -> String {
    match python {
        Some(python) => format!("uv pip {action} --python {}", shell.word(python)),
        None => format!("uv pip {action}"),
    }
}
