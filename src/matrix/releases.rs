//! `releases.toml`: the published releases of packages on top of PyTorch. docs/matrix.md describes
//! each field.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use pep440_rs::VersionSpecifiers;
use serde::{Deserialize, Serialize};

use super::frameworks::platforms;
use crate::util::units::{SpacedList, Target, Version, serde_as_text};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReleaseTable {
    pub date: String,
    pub sources: Vec<String>,
    pub package: BTreeMap<String, BTreeMap<RowKey, Arc<Row>>>,
}

/// A row's first version, and its platforms: `0.6.0 linux-x86_64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowKey {
    first: pep440_rs::Version,
    pub platforms: Vec<String>,
}

/// What some releases of a package require, and what their binaries need.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Row {
    pub versions: SpacedList<pep440_rs::Version>,
    pub yanked: SpacedList<pep440_rs::Version>,
    pub unseen: SpacedList<pep440_rs::Version>,
    pub python_from: Option<Version>,
    pub python_to: Option<Version>,
    pub glibc: Option<Version>,
    pub requires: Vec<String>,
    pub accepts: Vec<String>,
    pub torch: Option<VersionSpecifiers>,
    pub cuda: Option<Version>,
    pub cuda_files: BTreeMap<Version, SpacedList<Target>>,
    pub targets: SpacedList<Target>,
    pub parts: BTreeMap<String, SpacedList<Target>>,
    pub libraries: SpacedList<String>,
    pub brings: Vec<String>,
    pub driver_function: Option<String>,
    pub cpu: bool,
    pub compiled: bool,
    pub oldest_nvcc: Option<Version>,
}

impl Row {
    /// Whether it has, or compiles, code for a GPU or for PyTorch.
    pub fn has_binaries(&self) -> bool {
        self.torch.is_some()
            || self.cuda.is_some()
            || self.cpu
            || self.compiled
            || !(self.cuda_files.is_empty() && self.targets.0.is_empty())
    }

    /// An unknown Python rules nothing out.
    pub fn suits_python(&self, python: Option<&Version>) -> bool {
        python.map(Version::release).is_none_or(|python| {
            self.python_from.as_ref().is_none_or(|from| python >= *from)
                && self.python_to.as_ref().is_none_or(|to| python <= *to)
        })
    }
}

serde_as_text!(RowKey);

impl FromStr for RowKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let not_a_key =
            || format!("'{text}' must be a version and platforms, such as '0.6.0 linux-x86_64'");
        let (first, list) = text.split_once(' ').ok_or_else(not_a_key)?;
        Ok(Self { first: first.parse().map_err(|_| not_a_key())?, platforms: platforms(list)? })
    }
}

impl fmt::Display for RowKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.first, self.platforms.join(","))
    }
}
