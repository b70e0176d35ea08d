//! The facts about one machine: plain, versioned data with no verdicts in it.
//!
//! Saved snapshots must open in every later release, so a new field needs a default.

mod allocation;
mod apis;
mod assumed;
mod caller;
mod compiler;
mod containers;
mod driver;
mod fact;
mod framework;
mod gpu;
mod host;
mod links;
mod model;
mod python;
mod software;
mod toolkit;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use allocation::*;
pub use apis::*;
pub use assumed::*;
pub use caller::*;
pub use compiler::*;
pub use containers::*;
pub use driver::*;
pub use fact::*;
pub use framework::*;
pub use gpu::*;
pub use host::*;
pub use links::*;
pub use model::*;
pub use python::*;
pub use software::*;
pub use toolkit::*;

pub const SCHEMA: u32 = 1;

/// All that was found on one machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Snapshot {
    pub schema: u32,
    pub host: Host,
    /// Only the variables on a fixed list.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub driver: Driver,
    /// Every GPU that CUDA or NVML lists: those that CUDA sees first, in its order.
    pub gpus: Fact<Vec<Gpu>>,
    #[serde(default)]
    pub apis: Fact<DriverApis>,
    /// Absent if there is no engine.
    #[serde(default)]
    pub containers: Fact<ContainerHost>,
    /// Only under `--deep`, with several GPUs.
    #[serde(default)]
    pub link_tests: Option<LinkTests>,
    #[serde(default)]
    pub toolkits: Fact<Vec<Toolkit>>,
    /// The one that PyTorch's extension builder would run.
    #[serde(default)]
    pub nvcc: Fact<Nvcc>,
    /// The CUDA runtimes that the loader finds by name alone.
    #[serde(default)]
    pub runtimes: Vec<LibraryFile>,
    /// In the order of search: those on PATH come first.
    #[serde(default)]
    pub ptxas: Fact<Vec<Ptxas>>,
    /// In the order of search: the loader's pick comes first.
    #[serde(default)]
    pub cudnn: Fact<Vec<Cudnn>>,
    #[serde(default)]
    pub python: Fact<Python>,
    /// Those of the project in the current or the named folder.
    #[serde(default)]
    pub environments: Fact<Vec<Environment>>,
    /// The project that this Python's environment belongs to, or that `-r` names.
    #[serde(default)]
    pub uv_project: Option<UvProject>,
    /// Those installed for that Python.
    #[serde(default)]
    pub frameworks: Vec<Framework>,
    /// Its other packages that have GPU code, or are tied to a framework.
    #[serde(default)]
    pub packages: Fact<Vec<Software>>,
    /// Those of `--program`, and the command of `run` if it has GPU code.
    #[serde(default)]
    pub programs: Fact<Vec<Software>>,
    /// That of `--model`, or of the command of `run`.
    #[serde(default)]
    pub model: Option<Model>,
    /// The keys of `--assume` that stand in place of probed facts.
    #[serde(default)]
    pub assumed: BTreeSet<FactKey>,
    /// Where each kind of thing was looked for, in order.
    #[serde(default)]
    pub searched: BTreeMap<String, Vec<String>>,
    /// How long each probe took. They run side by side.
    #[serde(default)]
    pub timings_ms: BTreeMap<String, u64>,
    /// The time that they had together.
    #[serde(default)]
    pub timeout_seconds: Option<u64>,
}

/// The only variables that enter a snapshot: people paste snapshots into public bug reports.
pub fn recorded_variable_names() -> impl Iterator<Item = &'static &'static str> {
    let of_ranks = LAUNCHERS.iter().flat_map(|one| one.local_rank.iter().chain(one.local_size));
    RECORDED_VARIABLES.iter().chain(&GRAPHICS_VARIABLES).chain(of_ranks)
}

/// Whether a variable is a setting, and not the name of one user, job or rank.
pub fn is_setting(name: &str) -> bool {
    let is_identity = ["HOME", "USERPROFILE"].contains(&name)
        || ["SLURM", "PBS_", "LSB_"].iter().any(|start| name.starts_with(start));
    RECORDED_VARIABLES.contains(&name) && !is_identity
}

const RECORDED_VARIABLES: &[&str] = &[
    "BNB_CUDA_VERSION",
    "CC",
    "CMAKE_ARGS",
    "CONDA_PREFIX",
    "CUDA_DEVICE_ORDER",
    "CUDA_DISABLE_PTX_JIT",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_HOME",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDA_VISIBLE_DEVICES",
    "HOME",
    "JAX_PLATFORMS",
    "JAX_PLATFORM_NAME",
    "LD_LIBRARY_PATH",
    "LSB_JOBID",
    "NCCL_IB_DISABLE",
    "NCCL_IB_HCA",
    "NCCL_P2P_DISABLE",
    "NCCL_SHM_DISABLE",
    "NCCL_SOCKET_IFNAME",
    "NVCC_APPEND_FLAGS",
    "NVCC_PREPEND_FLAGS",
    "NVIDIA_DRIVER_CAPABILITIES",
    "NVIDIA_VISIBLE_DEVICES",
    "PATH",
    "PBS_JOBID",
    "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK",
    "SLURMD_NODENAME",
    "SLURM_GPUS_ON_NODE",
    "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_JOB_ID",
    "SLURM_JOB_NUM_NODES",
    "SLURM_NODEID",
    "SLURM_SCRIPT_CONTEXT",
    "SLURM_STEP_NUM_NODES",
    "SLURM_STEP_TASKS_PER_NODE",
    "SLURM_TRES_BIND",
    "TF_DEVICE_MIN_SYS_MEMORY_IN_MB",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "TRITON_LIBDEVICE_PATH",
    "TRITON_PTXAS_BLACKWELL_PATH",
    "TRITON_PTXAS_PATH",
    "USERPROFILE",
    "VIRTUAL_ENV",
    "XLA_CLIENT_MEM_FRACTION",
    "XLA_FLAGS",
    "XLA_PYTHON_CLIENT_ALLOCATOR",
    "XLA_PYTHON_CLIENT_MEM_FRACTION",
    "XLA_PYTHON_CLIENT_PREALLOCATE",
];

/// What hands out a cluster's GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    Slurm,
    Other,
}

impl Snapshot {
    /// A machine of which nothing is known but that it is of the kind that we run on.
    pub fn unknown() -> Self {
        let (os, shell) =
            if cfg!(windows) { (Os::Windows, Shell::Cmd) } else { (Os::Linux, Shell::Posix) };
        Self {
            schema: SCHEMA,
            host: Host { os, shell, arch: std::env::consts::ARCH.to_owned(), ..Host::default() },
            ..Self::default()
        }
    }

    /// Whether `--assume` stands in place of the driver probe.
    pub fn is_described(&self) -> bool {
        self.assumed.iter().any(|key| key.replaces_driver_probe())
    }

    pub fn assumes(&self, key: FactKey) -> bool {
        self.assumed.contains(&key)
    }

    /// The scheduler whose job this is, and which decides what GPUs it may use.
    pub fn scheduler(&self) -> Option<Scheduler> {
        let is_set = |name| self.non_empty_variable(name).is_some();
        if is_set("SLURM_JOB_ID") {
            return Some(Scheduler::Slurm);
        }
        (is_set("PBS_JOBID") || is_set("LSB_JOBID")).then_some(Scheduler::Other)
    }

    /// Whether Slurm runs this as a node's prolog or epilog. It then sets the job's variables, but
    /// wants to know about the whole machine.
    pub fn is_node_check(&self) -> bool {
        self.variable("SLURM_SCRIPT_CONTEXT").is_some_and(|context| context.ends_with("_slurmd"))
    }

    pub fn python_version(&self) -> Option<&crate::util::units::Version> {
        self.python.known()?.version.as_ref()
    }

    /// Whether what is installed was read. A Python that is only assumed has nothing in it.
    pub fn knows_packages(&self) -> bool {
        self.python.is_absent() || self.python.known().is_some_and(|own| !own.prefix.is_empty())
    }

    pub fn active_toolkit(&self) -> Option<&Toolkit> {
        self.toolkits.items().iter().find(|toolkit| toolkit.active)
    }

    pub fn nccl_test(&self) -> Option<&NcclTest> {
        self.link_tests.as_ref()?.nccl.as_ref()
    }

    /// Of a package that is no framework. A saved snapshot knows only those with GPU code or pins.
    pub fn installed_version(&self, name: &str) -> Option<&str> {
        let read = self.packages.items().iter().map(|one| (&one.name, &one.version));
        let others = self.python.known().into_iter().flat_map(|python| python.others.iter());
        let mut all = read.chain(others.map(|one| (&one.name, &one.version)));
        all.find(|(own, _)| *own == name).map(|(_, version)| version.as_str())
    }

    /// Whether the Python that was checked has a framework, or a package with GPU code.
    pub fn has_gpu_software(&self) -> bool {
        !self.frameworks.is_empty()
            || self.packages.items().iter().any(Software::uses_gpu_or_framework)
    }

    /// Or else one of the project's environments that were not checked.
    pub fn has_gpu_software_anywhere(&self) -> bool {
        self.has_gpu_software() || self.other_environments().any(|other| other.has_gpu_software)
    }

    /// The project's environment that was checked, if one was.
    pub fn chosen_environment(&self) -> Option<&Environment> {
        self.environments.items().iter().find(|environment| environment.is_chosen)
    }

    /// The project's environments that were not checked.
    pub fn other_environments(&self) -> impl Iterator<Item = &Environment> {
        self.environments.items().iter().filter(|environment| !environment.is_chosen)
    }

    /// An empty environment takes the place of the one that was checked.
    pub fn use_new_python(&mut self, version: Option<crate::util::units::Version>) {
        self.python = Fact::Known(Python { version, ..Python::default() });
        self.frameworks.clear();
        self.packages = Fact::Skipped;
        self.assumed.insert(FactKey::Python);
    }

    /// Of a framework, or a part of one.
    pub fn is_from_conda(&self, distribution: &str) -> bool {
        let package = self.python.known().and_then(|python| python.package(distribution));
        package.is_some_and(|package| package.from_conda)
    }

    /// The folders in a variable such as `PATH`.
    pub fn search_path(&self, variable: &str) -> Vec<&str> {
        let separator = self.host.os.path_separator();
        // glibc also takes a semicolon.
        let is_separator = |c| separator.contains(c) || (c == ';' && variable == "LD_LIBRARY_PATH");
        let entries = self.variable(variable).unwrap_or_default().split(is_separator);
        entries.filter(|entry| !entry.is_empty()).collect()
    }

    /// Whether an entry of a search path means this folder.
    pub fn is_same_folder(entry: &str, folder: &str) -> bool {
        entry.trim_end_matches(['/', '\\']) == folder
    }

    /// How many GPUs CUDA sees.
    pub fn visible_gpus(&self) -> usize {
        self.gpus.items().iter().filter(|gpu| gpu.cuda_index.is_some()).count()
    }

    /// Whether a variable that takes 0 or 1 is on.
    pub fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| value.trim() == "1")
    }

    /// The launcher's variables say nothing of a machine that is only described.
    pub fn allocation(&self, asked: GpuRequest) -> Allocation {
        match self.is_described() {
            true => Allocation::new(asked, &BTreeMap::new()),
            false => Allocation::new(asked, &self.env),
        }
    }

    /// False for a machine that is only described. No variable is then known to be unset.
    pub fn knows_variables(&self) -> bool {
        !self.env.is_empty() || self.timeout_seconds.is_some()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        debug_assert!(recorded_variable_names().any(|own| *own == name), "{name} is not recorded");
        self.env.get(name).map(String::as_str)
    }

    /// For a variable that counts as unset when it is empty.
    pub fn non_empty_variable(&self, name: &str) -> Option<&str> {
        self.variable(name).filter(|value| !value.is_empty())
    }
}
