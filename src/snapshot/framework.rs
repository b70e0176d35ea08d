use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fact, Failure, Origin, Outcome, Ptxas};
use crate::util::units::{Capability, Target, Variant, Version};

/// A framework that can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum FrameworkId {
    Torch,
    Triton,
    Tensorflow,
    Jax,
    Cupy,
    Onnxruntime,
}

impl FrameworkId {
    pub const ALL: [Self; 6] =
        [Self::Torch, Self::Triton, Self::Tensorflow, Self::Jax, Self::Cupy, Self::Onnxruntime];

    pub fn name(self) -> &'static str {
        match self {
            Self::Torch => "torch",
            Self::Triton => "triton",
            Self::Tensorflow => "tensorflow",
            Self::Jax => "jax",
            Self::Cupy => "cupy",
            Self::Onnxruntime => "onnxruntime",
        }
    }

    /// Triton and ONNX Runtime mostly serve a job that runs on another framework.
    pub fn stands_alone(self) -> bool {
        !matches!(self, Self::Triton | Self::Onnxruntime)
    }

    /// The framework that a normalised distribution name provides.
    pub fn of_distribution(name: &str) -> Option<Self> {
        match name {
            "torch" | "pytorch" => Some(Self::Torch),
            "triton" | "pytorch-triton" | "triton-nightly" | "triton-windows" => Some(Self::Triton),
            "tensorflow" | "tensorflow-gpu" | "tensorflow-cpu" | "tensorflow-intel"
            | "tensorflow-aarch64" | "tensorflow-cpu-aws" | "tensorflow-rocm" | "tf-nightly"
            | "tf-nightly-gpu" | "tf-nightly-cpu" | "tf-nightly-intel" => Some(Self::Tensorflow),
            "jax" => Some(Self::Jax),
            "cupy" => Some(Self::Cupy),
            "onnxruntime"
            | "onnxruntime-gpu"
            | "onnxruntime-training"
            | "onnxruntime-directml"
            | "onnxruntime-openvino"
            | "ort-nightly"
            | "ort-nightly-gpu" => Some(Self::Onnxruntime),
            _ => name.starts_with("cupy-cuda").then_some(Self::Cupy),
        }
    }
}

/// Its import name, which is also its check's id.
impl fmt::Display for FrameworkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A framework, with what it will really load and run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Framework {
    pub id: FrameworkId,
    pub distribution: String,
    /// As the framework spells it: `2.3.1+cu121`.
    pub version: String,
    /// Its package's folder; none for one that is only planned.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub location: Location,
    /// Absent for a build without CUDA.
    pub build: Fact<Build>,
    #[serde(default)]
    pub libraries: Vec<LibraryUse>,
    #[serde(default)]
    pub ptxas: Vec<PtxasSearch>,
    #[serde(default)]
    pub libdevice: Fact<String>,
    #[serde(default)]
    pub c_compiler: Fact<String>,
    /// Importing it and running a small operation, under `--deep`.
    #[serde(default)]
    pub deep: Outcome,
    #[serde(default)]
    pub listing: Listing,
    /// Whether the user asked for it, rather than merely having it.
    #[serde(skip)]
    pub named: bool,
}

/// Whether a framework is there already. In JSON it is the folder, or null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Location {
    Installed(String),
    #[default]
    Planned,
}

/// Where a planned framework stands in the compatibility tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Listing {
    #[default]
    Installed,
    Listed,
    Unlisted,
    /// No version can meet all that is asked.
    Contradictory,
    NotForPlatform,
    NotForPython {
        from: Version,
        to: Option<Version>,
    },
}

/// What a framework was compiled with, and for which GPUs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Build {
    pub cuda: Option<Version>,
    /// The runtimes of its major that it accepts, where it refuses some.
    pub oldest_cuda: Option<Version>,
    pub newest_cuda: Option<Version>,
    pub cudnn: Option<Version>,
    /// Empty when unknown.
    pub targets: Vec<Target>,
    /// These two are only ever set from a row of the compatibility tables.
    pub targets_unverified: bool,
    pub unverified: bool,
}

/// A library that a framework asks for, and the copy that it gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LibraryUse {
    /// `cudart`, `cublas`, `cudnn`, `nccl`, `nvJitLink`, `nvrtc` and so on.
    pub component: String,
    /// The file name that is asked for.
    pub name: String,
    pub need: Need,
    pub chosen: Option<LibraryFile>,
    /// The copies later in the search or, when none is chosen, those outside it.
    #[serde(default)]
    pub others: Vec<LibraryFile>,
    pub fault: Option<LinkFault>,
}

/// How much a framework depends on a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    Optional,
    /// Common kinds of work fail without it.
    ForSomeWork,
    Required,
}

/// One copy of a library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LibraryFile {
    pub path: String,
    pub origin: Origin,
    pub version: Option<Version>,
}

/// Why a library that was found cannot be loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum LinkFault {
    Damaged { failure: Failure },
    MissingSymbol { symbol: String, wanted_by: String },
}

/// The copies of ptxas that a framework would try for a range of GPUs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct PtxasSearch {
    /// It serves the GPUs from this capability up to, but not including, `below`.
    pub from: Option<Capability>,
    pub below: Option<Capability>,
    /// In the framework's order.
    pub candidates: Vec<Ptxas>,
}

impl Framework {
    pub fn new(id: FrameworkId, distribution: String, version: String) -> Self {
        Self {
            id,
            distribution,
            version,
            location: Location::Planned,
            build: Fact::Skipped,
            libraries: Vec::new(),
            ptxas: Vec::new(),
            libdevice: Fact::Skipped,
            c_compiler: Fact::Skipped,
            deep: Outcome::Skipped,
            listing: Listing::Installed,
            named: false,
        }
    }

    pub fn folder(&self) -> Option<&str> {
        match &self.location {
            Location::Installed(folder) => Some(folder),
            Location::Planned => None,
        }
    }

    pub fn variant(&self) -> Option<Variant> {
        Variant::of_version(&self.version)
    }

    /// Whether it may take a ptxas that was not run, and whose file states no version.
    pub fn has_unknown_ptxas(&self) -> bool {
        let mut all = self.ptxas.iter().flat_map(|search| &search.candidates);
        self.is_installed() && all.any(|ptxas| ptxas.version == Fact::Skipped)
    }

    pub fn is_planned(&self) -> bool {
        self.location == Location::Planned
    }

    pub fn is_installed(&self) -> bool {
        !self.is_planned()
    }

    /// Its release numbers: a nightly counts as the release that it leads to.
    pub fn release(&self) -> Option<Version> {
        Version::leading(&self.version)
    }

    pub fn cuda(&self) -> Option<&Version> {
        self.build.known()?.cuda.as_ref()
    }

    /// "torch 2.3.1+cu121".
    pub fn label(&self) -> String {
        format!("{} {}", self.distribution, self.version)
    }
}

impl PtxasSearch {
    pub fn serves(&self, capability: Capability) -> bool {
        self.from.is_none_or(|from| capability >= from)
            && self.below.is_none_or(|below| capability < below)
    }
}
