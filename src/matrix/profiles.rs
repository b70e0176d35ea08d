//! How each framework behaves. Rules ask the profile and never the framework's name, so a new
//! framework must answer every question here before it compiles.

use crate::snapshot::{FolderUse, FrameworkId};
use crate::util::units::Capability;

/// What is true of every release of one framework. What changes between releases is in `compat/`.
pub struct Profile {
    /// As people write it.
    pub name: &'static str,
    pub kernels: Kernels,
    pub compiler: Compiler,
    pub libraries: Libraries,
    pub preallocation: Preallocation,
    pub packaging: Packaging,
    /// The framework that installs this one, and needs it only for `torch.compile`.
    pub companion_of: Option<FrameworkId>,
    /// The folders that it writes to when it compiles a kernel.
    pub folders: &'static [FolderUse],
    /// Variables that keep it on the CPU when their first entry is `cpu`.
    pub platform_variables: &'static [&'static str],
    /// Whether other packages compile extensions against it with nvcc.
    pub builds_extensions: bool,
    /// Whether its data loader passes batches through `/dev/shm`.
    pub uses_shared_memory: bool,
    /// Whether `--deep` runs an operation with it, or only imports it.
    pub deep_test_computes: bool,
    /// Whether GPU jobs often have its CPU build on purpose.
    pub cpu_build_is_common: bool,
}

/// How much a binary depends on the kernels that are compiled into it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kernels {
    /// They do nearly all its work.
    Many,
    /// It needs them, but they are so few that the driver compiles their PTX quickly.
    Few,
    /// Only some operations need them.
    Optional,
    /// It has none, and generates code for this GPU and newer ones.
    Generated { oldest_gpu: Capability },
}

/// What a framework compiles kernels with while it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    None,
    NvrtcForSome,
    NvrtcForAll,
    /// XLA, which looks on PATH first and can fall back to the driver.
    XlaForSome,
    /// XLA, pointed at NVIDIA's wheel.
    XlaForAll,
    /// Its own code generator and ptxas, and the system's C compiler.
    OwnPtxas,
}

/// How a binary gets NVIDIA's libraries.
#[derive(Clone, Copy)]
pub struct Libraries {
    pub when_missing: WhenMissing,
    /// Whether it pins NVIDIA's wheels exactly, and so never needs the system's toolkit.
    pub pins_wheels: bool,
    pub search: Search,
    /// The call with which a program can have it load NVIDIA's wheels.
    pub preload_call: Option<&'static str>,
    /// The variable that, set to 1, makes it accept an older cuDNN.
    pub skip_cudnn_check: Option<&'static str>,
    /// Whether its files often omit the minor of its cuDNN, although that decides what it accepts.
    pub omits_cudnn_minor: bool,
}

/// What happens when a library that it needs is not found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenMissing {
    FailsToLoad,
    FailsToStart,
    FailsAtFirstKernel,
    UsesCpu,
}

/// Where it looks for a library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Where the system's loader does.
    Loader,
    /// In the toolkit, and on Windows not along PATH. From this major on, in wheels and PATH too.
    Toolkit { wheels_from: u32 },
}

/// How much GPU memory it takes as it starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Preallocation {
    None,
    NearlyAllFree,
    FractionOfTotal,
}

/// How pip is told which CUDA build to install.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packaging {
    /// A local tag such as `+cu126`, with one index for each.
    LocalTag,
    /// The distribution's name or an extra.
    NameOrExtra,
    /// A plugin, whose version must be that of jaxlib.
    Plugin,
    /// One build serves every CUDA.
    OneBuild,
}

pub fn profile(id: FrameworkId) -> &'static Profile {
    match id {
        FrameworkId::Torch => &TORCH,
        FrameworkId::Triton => &TRITON,
        FrameworkId::Tensorflow => &TENSORFLOW,
        FrameworkId::Jax => &JAX,
        FrameworkId::Cupy => &CUPY,
        FrameworkId::Onnxruntime => &ONNXRUNTIME,
    }
}

impl Compiler {
    pub fn is_xla(self) -> bool {
        matches!(self, Self::XlaForSome | Self::XlaForAll)
    }
}

const TORCH: Profile = Profile {
    name: "PyTorch",
    kernels: Kernels::Many,
    compiler: Compiler::NvrtcForSome,
    libraries: Libraries {
        when_missing: WhenMissing::FailsToLoad,
        pins_wheels: true,
        search: Search::Loader,
        preload_call: None,
        skip_cudnn_check: Some("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"),
        omits_cudnn_minor: false,
    },
    preallocation: Preallocation::None,
    packaging: Packaging::LocalTag,
    companion_of: None,
    folders: &[],
    platform_variables: &[],
    builds_extensions: true,
    uses_shared_memory: true,
    deep_test_computes: true,
    cpu_build_is_common: false,
};

const TRITON: Profile = Profile {
    name: "Triton",
    // PyTorch refuses to use it on older GPUs.
    kernels: Kernels::Generated { oldest_gpu: Capability::new(7, 0) },
    compiler: Compiler::OwnPtxas,
    libraries: Libraries {
        when_missing: WhenMissing::FailsAtFirstKernel,
        pins_wheels: false,
        search: Search::Loader,
        preload_call: None,
        skip_cudnn_check: None,
        omits_cudnn_minor: false,
    },
    preallocation: Preallocation::None,
    packaging: Packaging::OneBuild,
    companion_of: Some(FrameworkId::Torch),
    folders: &[FolderUse::Temp, FolderUse::TritonCache, FolderUse::InductorCache],
    platform_variables: &[],
    builds_extensions: false,
    uses_shared_memory: false,
    deep_test_computes: false,
    cpu_build_is_common: false,
};

const TENSORFLOW: Profile = Profile {
    name: "TensorFlow",
    kernels: Kernels::Many,
    compiler: Compiler::XlaForSome,
    libraries: Libraries {
        when_missing: WhenMissing::UsesCpu,
        pins_wheels: false,
        search: Search::Loader,
        preload_call: None,
        skip_cudnn_check: None,
        omits_cudnn_minor: true,
    },
    preallocation: Preallocation::NearlyAllFree,
    packaging: Packaging::NameOrExtra,
    companion_of: None,
    folders: &[FolderUse::Temp],
    platform_variables: &[],
    builds_extensions: false,
    uses_shared_memory: false,
    deep_test_computes: true,
    cpu_build_is_common: false,
};

const JAX: Profile = Profile {
    name: "JAX",
    kernels: Kernels::Few,
    compiler: Compiler::XlaForAll,
    libraries: Libraries {
        when_missing: WhenMissing::UsesCpu,
        pins_wheels: false,
        search: Search::Loader,
        preload_call: None,
        skip_cudnn_check: None,
        omits_cudnn_minor: false,
    },
    preallocation: Preallocation::FractionOfTotal,
    packaging: Packaging::Plugin,
    companion_of: None,
    folders: &[FolderUse::Temp],
    platform_variables: &["JAX_PLATFORMS", "JAX_PLATFORM_NAME"],
    builds_extensions: false,
    uses_shared_memory: false,
    deep_test_computes: true,
    cpu_build_is_common: false,
};

const CUPY: Profile = Profile {
    name: "CuPy",
    // It needs them only to sort, reduce and draw random numbers.
    kernels: Kernels::Optional,
    compiler: Compiler::NvrtcForAll,
    libraries: Libraries {
        when_missing: WhenMissing::FailsAtFirstKernel,
        pins_wheels: false,
        search: Search::Toolkit { wheels_from: 14 },
        preload_call: None,
        skip_cudnn_check: None,
        omits_cudnn_minor: false,
    },
    preallocation: Preallocation::None,
    packaging: Packaging::NameOrExtra,
    companion_of: None,
    folders: &[FolderUse::CupyCache],
    platform_variables: &[],
    builds_extensions: false,
    uses_shared_memory: false,
    deep_test_computes: true,
    cpu_build_is_common: false,
};

const ONNXRUNTIME: Profile = Profile {
    name: "ONNX Runtime",
    kernels: Kernels::Many,
    compiler: Compiler::None,
    libraries: Libraries {
        when_missing: WhenMissing::UsesCpu,
        pins_wheels: false,
        search: Search::Loader,
        preload_call: Some("onnxruntime.preload_dlls()"),
        skip_cudnn_check: None,
        omits_cudnn_minor: false,
    },
    preallocation: Preallocation::None,
    packaging: Packaging::NameOrExtra,
    companion_of: None,
    folders: &[],
    platform_variables: &[],
    builds_extensions: false,
    uses_shared_memory: false,
    deep_test_computes: true,
    cpu_build_is_common: true,
};
