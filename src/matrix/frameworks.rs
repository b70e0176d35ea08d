//! The published builds of one framework. docs/matrix.md describes each field.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use pep440_rs::VersionSpecifiers;
use serde::{Deserialize, Serialize};

use super::Unverified;
use super::profiles::{Packaging, profile};
use crate::snapshot::FrameworkId;
use crate::util::units::{Capability, SpacedList, Target, Variant, Version, serde_as_text};

/// One framework's releases and their builds.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrameworkTable {
    pub date: String,
    pub sources: Vec<String>,
    pub release: BTreeMap<Version, Release>,
    pub build: BTreeMap<BuildKey, Wheel>,
}

/// A run of published versions that share their builds.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub versions: SpacedList<Version>,
    pub python_from: Version,
    pub python_to: Option<Version>,
}

/// `2.7.0 cu126 linux-x86_64,windows-x86_64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BuildKey {
    pub release: Version,
    pub variant: Variant,
    pub platforms: Vec<String>,
}

pub const PLATFORMS: [&str; 3] = ["linux-x86_64", "linux-aarch64", "windows-x86_64"];

/// What one build was made with, and what pip installs with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Wheel {
    pub names: Vec<String>,
    pub default: bool,
    pub extras: Vec<String>,
    pub wheel_extras: Vec<String>,
    pub wheels_off_path: bool,
    pub not_offered: bool,
    pub self_contained: bool,
    pub cuda: Option<Version>,
    pub oldest_cuda: Option<Version>,
    pub newest_cuda: Option<Version>,
    pub cudnn: Option<Version>,
    pub cudnn_wheel: Option<VersionSpecifiers>,
    pub ptxas_wheel: Option<VersionSpecifiers>,
    pub nvrtc: Option<Version>,
    pub targets: SpacedList<Target>,
    pub ptxas: Option<Version>,
    pub second_ptxas: Option<Version>,
    pub second_ptxas_from: Option<Capability>,
    pub libdevice: bool,
    pub triton: Option<Version>,
    pub index: Option<String>,
    pub find_links: Option<String>,
    pub python_to: Option<Version>,
    pub targets_unverified: Unverified,
    pub unverified: Unverified,
}

/// One build of one version.
#[derive(Clone, Copy, Debug)]
pub struct Published<'a> {
    pub id: FrameworkId,
    pub version: &'a Version,
    pub release: &'a Release,
    pub key: &'a BuildKey,
    pub wheel: &'a Wheel,
}

impl FrameworkTable {
    /// The newest first.
    pub fn versions(&self) -> Vec<&Version> {
        let mut all = Vec::from_iter(self.release.values().flat_map(|row| &row.versions.0));
        all.sort();
        all.dedup();
        all.reverse();
        all
    }

    /// Every build of the wanted versions, on every platform, the newest version first.
    pub fn published(
        &self,
        id: FrameworkId,
        wanted: impl Fn(&Version) -> bool,
    ) -> Vec<Published<'_>> {
        let mut all = Vec::new();
        for (first, release) in self.release.iter().rev() {
            let versions = release.versions.0.iter().rev().filter(|version| wanted(version));
            let mut versions = versions.peekable();
            if versions.peek().is_none() {
                continue;
            }
            let start = BuildKey {
                release: first.clone(),
                variant: Variant::default(),
                platforms: Vec::new(),
            };
            let builds = self.build.range(start..).take_while(|(key, _)| key.release == *first);
            for version in versions {
                for (key, wheel) in builds.clone() {
                    all.push(Published { id, version, release, key, wheel });
                }
            }
        }
        all.sort_by_key(|build| std::cmp::Reverse(build.version));
        all
    }
}

impl Published<'_> {
    /// The distribution to recommend.
    pub fn name(&self) -> String {
        self.wheel.names.first().cloned().unwrap_or_else(|| self.id.to_string())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.wheel.names.iter().any(|known| known == name)
            || (self.wheel.names.is_empty() && self.id.name() == name)
    }

    pub fn is_for(&self, platform: &str) -> bool {
        self.key.platforms.iter().any(|known| known == platform)
    }

    pub fn newest_python(&self) -> Option<&Version> {
        self.wheel.python_to.as_ref().or(self.release.python_to.as_ref())
    }

    /// An unknown Python rules nothing out.
    pub fn suits_python(&self, python: Option<&Version>) -> bool {
        python.map(Version::release).is_none_or(|python| {
            python >= self.release.python_from
                && self.newest_python().is_none_or(|newest| python <= *newest)
        })
    }

    pub fn uses_gpu(&self) -> bool {
        self.wheel.cuda.is_some() || profile(self.id).packaging == Packaging::OneBuild
    }
}

serde_as_text!(BuildKey);

impl FromStr for BuildKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let [release, variant, list] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!(
                "'{text}' is not a build; write a release, a variant and platforms, such as '2.7.0 \
                 cu126 linux-x86_64'"
            ));
        };
        let (variant, platforms) = (Variant::new(variant), platforms(list)?);
        Ok(Self { release: release.parse()?, variant, platforms })
    }
}

pub(super) fn platforms(list: &str) -> Result<Vec<String>, String> {
    match list.split(',').find(|platform| !PLATFORMS.contains(platform)) {
        Some(unknown) => Err(format!(
            "'{unknown}' is not a known platform; the platforms are {}",
            crate::util::text::list(PLATFORMS)
        )),
        None => Ok(list.split(',').map(str::to_owned).collect()),
    }
}

impl fmt::Display for BuildKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.release, self.variant, self.platforms.join(","))
    }
}
