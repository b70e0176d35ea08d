use serde::{Deserialize, Serialize};

use super::{Fact, Port};
use crate::util::units::{Size, Version};

/// The operating system, and the resources that a job needs from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Host {
    pub name: String,
    pub os: Os,
    /// The processor, as `uname -m` spells it.
    pub arch: String,
    pub kernel: Option<String>,
    /// `ID` and then `ID_LIKE` from os-release.
    pub distribution: Vec<String>,
    /// `VERSION_ID` from os-release.
    pub distribution_version: Option<String>,
    /// The C library, which decides what wheels pip takes.
    pub glibc: Option<Version>,
    pub shell: Shell,
    /// Of this run, whatever machine it checks.
    #[serde(skip)]
    pub caller: super::Caller,
    pub root: bool,
    /// `/dev/shm`.
    pub shm: Fact<SharedMemory>,
    pub container: Option<Container>,
    /// Whether it is a Jetson, whose GPU is on no PCI bus and has a driver of its own.
    pub tegra: bool,
    /// None when there is no adapter to use.
    pub infiniband: Option<Infiniband>,
    /// Those of the adapters that this process can use.
    pub ports: Vec<Port>,
    /// The network interfaces that NCCL could use. Listed only if `NCCL_SOCKET_IFNAME` is set.
    pub interfaces: Option<Vec<String>>,
    pub folders: Vec<Folder>,
    /// Windows only.
    pub commit: Option<Commit>,
}

impl Host {
    /// As the compatibility tables name it: `linux-x86_64`.
    pub fn platform(&self) -> String {
        format!("{}-{}", if self.os == Os::Windows { "windows" } else { "linux" }, self.arch)
    }
}

/// The state of `/dev/shm`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SharedMemory {
    pub total_bytes: Size,
    pub free_bytes: Size,
    pub writable: bool,
}

/// The operating system. WSL is Linux on the Windows driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Os {
    #[default]
    Linux,
    Windows,
    Wsl,
}

impl Os {
    /// The kind that this binary is built for.
    pub const NATIVE: Self = if cfg!(windows) { Self::Windows } else { Self::Linux };

    pub fn library_path_variable(self) -> &'static str {
        if self == Self::Windows { "PATH" } else { "LD_LIBRARY_PATH" }
    }

    pub fn path_separator(self) -> &'static str {
        if self == Self::Windows { ";" } else { ":" }
    }

    /// Where a toolkit or a wheel keeps its shared libraries.
    pub fn library_folder(self) -> &'static str {
        if self == Self::Windows { "bin" } else { "lib" }
    }

    /// Joins with this system's separator, which need not be that of the machine we run on.
    pub fn join(self, folder: &str, relative: &str) -> String {
        let folder = folder.trim_end_matches(['/', '\\']);
        match self {
            Self::Windows => format!("{folder}\\{}", relative.replace('/', "\\")),
            Self::Linux | Self::Wsl => format!("{folder}/{relative}"),
        }
    }
}

/// The folder of a path from any system.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once(['/', '\\']).map_or(".", |(folder, _)| folder)
}

/// The syntax that fixes are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    #[default]
    Posix,
    Fish,
    Csh,
    Cmd,
    Powershell,
}

/// The container runtime that we run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Container {
    Docker,
    Podman,
    Kubernetes,
    Apptainer,
    /// Also behind Slurm's pyxis.
    Enroot,
}

/// The locked-memory limit, which InfiniBand depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Infiniband {
    /// None is unlimited.
    pub memlock_bytes: Option<Size>,
    /// Whether this process may exceed the limit.
    pub exempt: bool,
}

/// A folder that frameworks write to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Folder {
    pub purpose: FolderUse,
    pub path: String,
    pub fault: Option<FolderFault>,
}

/// What a folder is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum FolderUse {
    Temp,
    TritonCache,
    InductorCache,
    CupyCache,
}

/// Why a folder cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum FolderFault {
    Missing,
    Unwritable,
    Full,
    NoExec,
}

/// What Windows can still promise to programs, from memory and the page file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Commit {
    pub available_bytes: Size,
    pub page_file_bytes: Size,
    /// None when Windows grows it at will, or the setting cannot be read.
    pub page_file_limit_bytes: Option<Size>,
}
