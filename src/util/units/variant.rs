use std::fmt;

use super::Version;

/// Which build of a release is meant: the `cu126` of `2.7.1+cu126`, `cpu`, or `cuda11.cudnn86`.
/// They sort as pip ranks them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variant(String);

impl Variant {
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// What follows the `+`.
    pub fn of_version(version: &str) -> Option<Self> {
        version.split_once('+').map(|(_, name)| Self::new(name))
    }

    /// What precedes the `+`.
    pub fn strip_from(version: &str) -> &str {
        version.split_once('+').map_or(version, |(release, _)| release)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// 12.6 for `cu126`, 9.2 for `cu92`, 11 for `cuda11.cudnn86`, 12 for `cuda12x`.
    pub fn cuda(&self) -> Option<Version> {
        let rest = self.0.strip_prefix("cuda").or_else(|| self.0.strip_prefix("cu"))?;
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        match digits.parse().ok()? {
            major @ 10..90 => Some(Version::new(&[major])),
            number @ 90..1000 => Some(Version::new(&[number / 10, number % 10])),
            _ => None,
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.0 == "cpu"
    }

    /// "AMD" or "Intel", for a build for their GPUs.
    pub fn other_maker(&self) -> Option<&'static str> {
        let makers = [("rocm", "AMD"), ("xpu", "Intel")];
        makers.into_iter().find(|(start, _)| self.0.starts_with(start)).map(|(_, maker)| maker)
    }

    /// Whether it says that the build has no CUDA. A commit's hash says nothing.
    pub fn rules_out_cuda(&self) -> bool {
        self.0.starts_with("cpu") || self.other_maker().is_some()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
