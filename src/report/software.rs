//! The result of each piece of GPU software. The closing line is made from these.

use serde::Serialize;

use super::CheckId;

/// A framework, package or program that uses the GPU, could have, or was named.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReportedSoftware {
    pub name: String,
    /// Null for a program, and where no release is known.
    pub version: Option<String>,
    pub kind: SoftwareKind,
    /// Whether it is not installed yet.
    pub planned: bool,
    pub result: SoftwareResult,
    /// Why not, unless it works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// As the closing line has it.
    #[serde(skip)]
    pub label: String,
    #[serde(skip)]
    pub importance: Importance,
    /// Whether a `not-checked` finding names it.
    #[serde(skip)]
    pub is_called_unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum SoftwareKind {
    Framework,
    Package,
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SoftwareResult {
    Works,
    Fails,
    CpuOnly,
    Unknown,
}

/// The order in which the closing line names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Importance {
    Main,
    /// Another one brings it.
    Dependency,
    /// It is no part of the job that was asked about, or has no GPU code.
    Aside,
}

/// What a check saw of it, apart from its findings.
#[derive(Clone, Debug)]
pub enum Basis {
    /// All that it needs was examined, so it works unless a finding says otherwise.
    Examined,
    CpuBuild,
    /// It cannot work here, and that is no news worth a finding.
    Unsupported(String),
    Lacking(String),
}

/// One piece of software, as a check states it. Its result starts as `unknown`.
#[derive(Clone, Debug)]
pub struct SoftwareRow {
    pub software: ReportedSoftware,
    pub check: CheckId,
    pub basis: Basis,
    /// The names of those without which it cannot work.
    pub runs_on: Vec<String>,
    /// Those that it requires, and may well need for its work.
    pub may_need: Vec<String>,
}

impl SoftwareRow {
    /// An installed one that the job needs. `version` may be empty.
    pub fn new(check: CheckId, name: &str, version: &str, basis: Basis) -> Self {
        let kind = match check {
            CheckId::Packages | CheckId::Build => SoftwareKind::Package,
            CheckId::Program => SoftwareKind::Program,
            _ => SoftwareKind::Framework,
        };
        // A framework that could not be read or planned has a range or words in its place.
        let version = Some(version).filter(|own| own.starts_with(|c: char| c.is_ascii_digit()));
        let software = ReportedSoftware {
            name: name.to_owned(),
            version: version.map(str::to_owned),
            kind,
            planned: false,
            result: SoftwareResult::Unknown,
            reason: None,
            label: version.map_or(name.to_owned(), |version| format!("{name} {version}")),
            importance: Importance::Main,
            is_called_unchecked: false,
        };
        Self { software, check, basis, runs_on: Vec::new(), may_need: Vec::new() }
    }

    pub fn planned(mut self, is_planned: bool) -> Self {
        self.software.planned = is_planned;
        self
    }

    pub fn with_importance(mut self, importance: Importance) -> Self {
        self.software.importance = importance;
        self
    }
}
