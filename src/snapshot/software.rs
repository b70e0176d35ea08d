use serde::{Deserialize, Serialize};

use super::{Failure, FrameworkId, LibraryUse, Outcome};
use crate::util::units::{Target, Version};

/// An installed package or a program, with what its compiled files will load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Software {
    /// A package's name in lower case with hyphens, or a program's file name.
    pub name: String,
    /// Empty for a program.
    pub version: String,
    /// A package's metadata folder, or the program's file.
    pub location: String,
    pub source: Source,
    /// What to import, the main one first.
    pub modules: Vec<String>,
    /// The commands that it installs.
    pub scripts: Vec<String>,
    /// Those of the listed packages that require it, directly or not.
    pub needed_by: Vec<String>,
    /// What it requires of the frameworks.
    pub pins: Vec<Pin>,
    /// Those with GPU code or a link to a framework. Of several variants, only the best is listed.
    pub files: Vec<NativeFile>,
    /// Whether its GPU build has code that this build lacks.
    pub is_cpu_build: bool,
    /// Importing it, under `--deep`.
    pub deep: Outcome,
}

/// Where a package or a program came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Published,
    /// Built for one machine, from the source release on an index.
    Built,
    /// Built from a repository: `git+URL@COMMIT`.
    Repository { url: String },
    /// From a file or an address that cannot be given again.
    Elsewhere,
    /// Built from a folder here.
    Folder { path: String, editable: bool },
}

/// A range of versions that a package requires of a framework.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pin {
    pub framework: FrameworkId,
    /// As in a requirement: `==2.3.1`.
    pub range: String,
}

/// A library, an extension module or a program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct NativeFile {
    pub path: String,
    /// The framework whose libraries it links.
    pub framework: Option<FrameworkId>,
    /// What it was built with: a release, or only a major.
    pub cuda: Option<Version>,
    pub targets: Vec<Target>,
    /// Only those that are missing, or do not work.
    pub libraries: Vec<LibraryUse>,
    pub faults: Vec<LoadFault>,
}

/// Why a file cannot be loaded, apart from a missing library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum LoadFault {
    /// Nothing is known of it.
    Unreadable {
        failure: Failure,
    },
    /// A program that cannot start: it is cut short, or is what a failed download leaves.
    Damaged {
        reason: String,
    },
    FrameworkLacksLibrary {
        name: String,
    },
    /// `other_abi`: the two were compiled with different forms of C++'s strings.
    FrameworkLacksSymbols {
        first: String,
        count: usize,
        other_abi: bool,
    },
    DriverLacksFunctions {
        names: Vec<String>,
    },
    /// `needs` is a symbol version, such as `GLIBC_2.38`.
    OldSystemLibrary {
        path: String,
        needs: String,
        has: Option<String>,
    },
    /// `has_rival`: another package requires NumPy 2.
    BuiltForNumpy1 {
        has_rival: bool,
    },
    /// It has one file for each CUDA release, and none for that of PyTorch.
    NoVariant {
        cuda: Version,
        available: Vec<Version>,
    },
}

impl Software {
    /// "torchvision 0.18.1", or a program's name.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version).trim_end().to_owned()
    }

    pub fn links(&self, id: FrameworkId) -> bool {
        self.files.iter().any(|file| file.framework == Some(id))
    }

    pub fn cuda(&self) -> Option<&Version> {
        self.files.iter().filter_map(|file| file.cuda.as_ref()).max()
    }

    /// It may choose among files for several.
    pub fn oldest_cuda(&self) -> Option<&Version> {
        self.files.iter().filter_map(|file| file.cuda.as_ref()).min()
    }

    pub fn uses_gpu_or_framework(&self) -> bool {
        let does = |file: &NativeFile| {
            file.framework.is_some() || file.cuda.is_some() || !file.targets.is_empty()
        };
        self.is_cpu_build || self.files.iter().any(does)
    }

    pub fn pin(&self, id: FrameworkId) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.framework == id)
    }

    pub fn faults(&self) -> impl Iterator<Item = &LoadFault> {
        self.files.iter().flat_map(|file| &file.faults)
    }
}

impl NativeFile {
    /// The name without its folder.
    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}
