use std::fmt;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};

use crate::util::{json, text};

/// What a probe learned. Something broken is `Failed`, never `Absent`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "state", content = "value", rename_all = "kebab-case")]
#[cfg_attr(test, schemars(rename = "Fact_{T}"))]
pub enum Fact<T> {
    Known(T),
    Absent,
    Failed(Failure),
    #[default]
    Skipped,
}

/// Derived, it would compile the code of each `T` twice, and of nested facts four times.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Fact<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(tag = "state", content = "value", rename_all = "kebab-case")]
        enum Untyped {
            Known(serde_json::Value),
            Absent,
            Failed(Failure),
            Skipped,
        }
        Ok(match Untyped::deserialize(deserializer)? {
            Untyped::Known(value) => {
                Self::Known(json::from_value(&value).map_err(de::Error::custom)?)
            }
            Untyped::Absent => Self::Absent,
            Untyped::Failed(failure) => Self::Failed(failure),
            Untyped::Skipped => Self::Skipped,
        })
    }
}

impl<T> Fact<T> {
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Whether the probe got an answer: it is there, or it is not.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Known(_) | Self::Absent)
    }
}

impl<T> Fact<Vec<T>> {
    pub fn from_found(found: Vec<T>) -> Self {
        if found.is_empty() { Self::Absent } else { Self::Known(found) }
    }

    pub fn items(&self) -> &[T] {
        self.known().map_or(&[], Vec::as_slice)
    }
}

impl<T> From<Result<T, Failure>> for Fact<T> {
    fn from(result: Result<T, Failure>) -> Self {
        result.map_or_else(Self::Failed, Self::Known)
    }
}

/// How something that we tried ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "state", content = "value", rename_all = "kebab-case")]
pub enum Outcome {
    Ok,
    Failed(Failure),
    #[default]
    Skipped,
}

impl Outcome {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// The error code that a vendor library returned.
    pub fn code(&self) -> Option<u32> {
        match self.failure()?.cause {
            Cause::Code(code) => Some(code),
            _ => None,
        }
    }
}

impl From<Result<(), Failure>> for Outcome {
    fn from(result: Result<(), Failure>) -> Self {
        result.map_or_else(Self::Failed, |()| Self::Ok)
    }
}

/// A step that failed, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    /// The call or step that failed, such as `cuInit`.
    pub stage: String,
    pub cause: Cause,
    /// What the library, the program or the system said.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Failure {
    pub fn new(stage: impl Into<String>, cause: Cause) -> Self {
        Self { stage: stage.into(), cause, detail: String::new() }
    }

    pub fn with_detail(self, detail: impl fmt::Display) -> Self {
        Self { detail: text::excerpt(&detail.to_string()), ..self }
    }

    /// Short enough for a row of the report.
    pub fn without_detail(&self) -> Self {
        Self::new(&self.stage, self.cause)
    }

    pub fn unreadable(stage: impl Into<String>, detail: impl fmt::Display) -> Self {
        Self::new(stage, Cause::Unreadable).with_detail(detail)
    }
}

/// How far a test of `--deep` came.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeepStage {
    Import,
    /// Starting Python, or an operation on the GPU.
    Other,
}

impl DeepStage {
    /// A snapshot saves the stage under the name that `deep.py` gives it.
    pub fn of(failure: &Failure) -> Self {
        if failure.stage.starts_with("import ") { Self::Import } else { Self::Other }
    }
}

/// The way in which a step failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "number", rename_all = "kebab-case")]
pub enum Cause {
    /// A vendor library returned this error code.
    Code(u32),
    /// The process ended by itself with this status.
    Exit(i32),
    Signal(i32),
    Timeout,
    /// The deadline had passed before its turn came.
    OutOfTime,
    /// The process would not stop printing.
    Flood,
    /// The program could not be started.
    NotStarted,
    /// This process may open no more files, or start no more processes or threads.
    NoResources,
    /// A file or a result could not be read.
    Unreadable,
    MissingSymbol,
    WrongResult,
    /// A framework worked, but not on the GPU.
    OnCpu,
    /// A compiler does not support this GPU architecture.
    UnknownTarget,
}

impl Cause {
    /// Whether it says nothing of the thing that was to be examined.
    pub fn prevents_check(self) -> bool {
        matches!(self, Self::OutOfTime | Self::NoResources)
    }
}

/// A clause, with no capital and no full stop.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = &self.stage;
        match self.cause {
            Cause::Code(code) => write!(f, "{stage} returned error {code}"),
            // Windows' exception codes, such as 0xC0000005.
            Cause::Exit(status @ ..-0xffff) => write!(f, "{stage} crashed with status {status:#X}"),
            Cause::Exit(status) => write!(f, "{stage} exited with status {status}"),
            Cause::Signal(signal) => write!(f, "{stage} was killed by signal {signal}"),
            Cause::Timeout => write!(f, "{stage} did not finish before the timeout"),
            Cause::OutOfTime => write!(f, "the timeout was reached before {stage} could start"),
            Cause::Flood => write!(f, "{stage} printed too much output and was stopped"),
            Cause::NotStarted => write!(f, "{stage} could not be started"),
            Cause::NoResources => write!(f, "a system limit did not let {stage} start"),
            Cause::Unreadable => write!(f, "{stage} failed"),
            Cause::MissingSymbol => write!(f, "the library does not contain the function {stage}"),
            Cause::OnCpu => write!(f, "{stage} used the CPU instead of the GPU"),
            Cause::WrongResult => write!(f, "{stage} gave a wrong result"),
            Cause::UnknownTarget => write!(f, "{stage} does not support this GPU architecture"),
        }?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}
