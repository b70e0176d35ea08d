use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::util::units::Version;

/// A Python interpreter and its environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Python {
    /// What to type to run it.
    pub command: String,
    pub executable: String,
    pub version: Option<Version>,
    pub prefix: String,
    /// The installation that a virtual environment is based on.
    pub base_prefix: String,
    /// Where pip installs.
    pub site: Option<String>,
    /// Whether it is an environment of uv's, with no pip in it.
    pub made_by_uv: bool,
    pub lacks_pip: bool,
    /// The program that looks after it, if it is an environment of conda's.
    pub conda: Option<CondaTool>,
    /// Whether it is that of the notebook kernel that started us.
    pub of_kernel: bool,
    pub source: PythonSource,
    /// Whether it is not activated, and that would bring compilers or libraries.
    pub activation_adds_cuda: bool,
    /// Where it imports from, in order.
    pub import_path: Vec<String>,
    /// The import hooks of editable installs.
    pub editable_hooks: Vec<String>,
    /// Frameworks, their plugins and NVIDIA's wheels. Other packages are in `Snapshot::packages`.
    pub packages: Vec<Package>,
    /// All its other distributions, which are nobody's business and so never saved. There
    /// can be thousands, so copies share them.
    #[serde(skip)]
    pub others: Arc<[Package]>,
    pub overwrites: Vec<Overwrite>,
    /// Folders on the import path that could not be listed.
    pub unreadable: Vec<Failure>,
}

/// Why this Python is the one that was checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum PythonSource {
    #[default]
    Path,
    /// By an option, by the command of `run`, or as the one that called the Python module.
    Named,
    Notebook,
    Activated,
    /// In a project's folder. Nothing in it is run.
    Found,
}

/// A Python environment in a project's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Environment {
    pub prefix: String,
    pub has_gpu_software: bool,
    /// Whether it is the one that was checked.
    pub is_chosen: bool,
}

/// An installed distribution.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Package {
    /// In lower case, with hyphens.
    pub name: String,
    pub version: String,
    /// Its dist-info folder.
    pub metadata: String,
    #[serde(default)]
    pub from_conda: bool,
}

/// A program that installs conda's packages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CondaTool {
    #[default]
    Conda,
    Mamba,
    Micromamba,
    Pixi,
}

impl fmt::Display for CondaTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A project whose packages uv chooses and installs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct UvProject {
    /// None for the current folder.
    pub folder: Option<String>,
    /// The frameworks and NVIDIA's wheels that it names itself.
    pub dependencies: Vec<String>,
    /// The packages that it names only in an extra or a group. Not saved: most have no GPU code.
    #[serde(skip)]
    pub sections: BTreeMap<String, Section>,
    /// The packages that it takes from an index or a place of their own.
    #[serde(skip)]
    pub with_source: Vec<String>,
    /// The names of its indexes.
    #[serde(skip)]
    pub indexes: Vec<String>,
}

/// A list of a project's requirements, apart from the main one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Extra(String),
    Group(String),
}

/// A library that several wheels claim, with different contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Overwrite {
    pub path: String,
    pub claimed_by: Vec<String>,
    /// The wheel whose file is on the disk.
    pub winner: Option<String>,
}

impl Python {
    /// Whether its programs and libraries may be run. One that was only found may be a stranger's.
    pub fn may_run(&self) -> bool {
        self.source != PythonSource::Found
    }

    pub fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// The parts of JAX's CUDA plugins, each with its CUDA major.
    pub fn jax_plugins(&self) -> Vec<(u32, &Package)> {
        let major = |name: &str| Some(Version::leading(name.strip_prefix("jax-cuda")?)?.major());
        self.packages.iter().filter_map(|package| Some((major(&package.name)?, package))).collect()
    }

    pub fn overwrite_of(&self, path: &str) -> Option<&Overwrite> {
        self.overwrites.iter().find(|overwrite| overwrite.path == path)
    }
}
