use serde::{Deserialize, Serialize};

use super::{Fact, Outcome};
use crate::util::units::Version;

/// NVIDIA's driver: its kernel module and its libraries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Driver {
    /// NVML's version, else the kernel module's, else libcuda's.
    pub version: Option<Version>,
    /// The newest CUDA that libcuda says it supports.
    pub cuda_version: Option<Version>,
    /// NVIDIA display and compute devices on the PCI bus.
    pub cards: Fact<Vec<Card>>,
    /// Whether NVSwitches join them, which need the fabric manager.
    pub nvswitch: bool,
    pub kernel_module: Fact<KernelModule>,
    /// What `libcuda.so.1` or `nvcuda.dll` loads.
    pub libcuda: Fact<DriverLibrary>,
    /// Starting CUDA and listing its devices.
    pub cuda: Outcome,
    /// What the bare name `libcuda.so` loads, when that is another file.
    pub link_name: Option<OtherLibcuda>,
    /// A folder that the loader does not search, and that the driver was loaded from all the same.
    pub added_folder: Option<String>,
    pub libnvml: Fact<DriverLibrary>,
    /// Starting NVML and asking it everything.
    pub nvml: Outcome,
    /// How many GPUs CUDA sees without `CUDA_VISIBLE_DEVICES`. Asked only when it sees none with it.
    pub gpus_without_mask: Option<usize>,
    /// The fatal errors of the last day in the kernel's log. Skipped if we may not read it.
    pub xids: Fact<Vec<Xid>>,
    /// Whether a container, a cgroup or a file's mode keeps some GPU from this process.
    pub has_blocked_gpu: bool,
    /// None where the kernel modules are not in `/lib/modules`.
    pub next_boot: Option<NextBoot>,
    /// Gathered only when CUDA or a GPU fails.
    pub clues: Option<Clues>,
}

/// An NVIDIA device on the PCI bus, whether or not a driver runs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Card {
    pub address: String,
    pub device_id: u16,
    /// The kernel driver that is bound to it.
    pub bound_to: Option<String>,
    /// The most PCIe lanes that the port above it offers.
    #[serde(default)]
    pub slot_lanes: Option<u32>,
}

impl Card {
    pub fn has_nvidias_driver(&self) -> bool {
        self.bound_to.as_deref() == Some("nvidia")
    }
}

/// An error that the driver has logged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Xid {
    pub number: u32,
    /// The GPU's PCI address, without its function.
    pub address: String,
    pub minutes_ago: u64,
}

/// The loaded `nvidia` kernel module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct KernelModule {
    pub version: Version,
    pub open: bool,
}

/// One of the driver's libraries, as it was loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DriverLibrary {
    /// Where the loader found it.
    pub path: String,
    /// The file behind any links.
    pub file: String,
    pub version: Option<Version>,
}

/// A `libcuda.so` that is not the driver, and the result of starting CUDA with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OtherLibcuda {
    pub path: String,
    pub cuda: Outcome,
}

/// Possible reasons why the driver does not start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Clues {
    /// `/dev/nvidiactl`.
    pub control_node: NodeAccess,
    /// `/dev/nvidia-uvm`.
    pub uvm_node: NodeAccess,
    pub secure_boot: bool,
    /// Looked for only when the module is not loaded.
    pub module_files: Option<ModuleFiles>,
    /// Whether the machine has been suspended since it booted.
    pub has_slept: bool,
    pub seccomp: bool,
    pub fabric_manager_runs: bool,
    /// The addresses of cards that no longer respond on the bus.
    pub silent_cards: Vec<String>,
    /// The libcuda of the kernel module's own version, wherever the loader would find it.
    pub hosts_libcuda: Option<String>,
    pub wsl_libcuda: bool,
    /// A folder with libcuda in it, when the loader finds none.
    pub folder_off_path: Option<String>,
}

/// The result of opening a device node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum NodeAccess {
    Open,
    Missing,
    /// By its owner and mode.
    Denied,
    /// By the cgroup.
    Revoked,
    #[default]
    Unknown,
}

/// The Linux kernel that is likely to boot next, and NVIDIA's module for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct NextBoot {
    pub kernel: String,
    pub module_version: Option<Version>,
    pub is_open: Option<bool>,
    /// Some if it has no module. "This kernel" then means the next one.
    pub without_module: Option<ModuleFiles>,
    /// Whether a service builds a missing module.
    pub builds_at_boot: Option<bool>,
}

/// The kernels for which NVIDIA's module is installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModuleFiles {
    pub for_this_kernel: bool,
    pub for_other_kernels: Vec<String>,
    /// Whether this kernel's headers are installed.
    pub headers: bool,
    /// Whether an update has removed the running kernel's own modules.
    #[serde(default)]
    pub kernel_removed: bool,
    #[serde(default)]
    pub builder: ModuleBuilder,
    /// Ubuntu's prebuilt modules, for any kernel, as their packages name them: `580-server-open`.
    #[serde(default)]
    pub prebuilt: Vec<String>,
    /// The public halves of the keys that sign modules on this machine.
    #[serde(default)]
    pub signing_keys: Vec<String>,
}

/// What builds the module for each new kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ModuleBuilder {
    Dkms,
    Akmods,
    Nothing,
    #[default]
    Unknown,
}

impl ModuleFiles {
    pub const UBUNTU_KEY: &str = "/var/lib/shim-signed/mok/MOK.der";
    pub const DKMS_KEY: &str = "/var/lib/dkms/mok.pub";

    /// Whether something here builds the module, and has the headers for that.
    pub fn can_build(&self) -> bool {
        self.headers && self.builder != ModuleBuilder::Nothing
    }
}
