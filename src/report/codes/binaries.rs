//! A build that does not suit the GPU or the toolkit, or does not get its libraries.

use super::TORCH_CUDNN_VERSION;
use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::{FrameworkId, Os};

pub const NO_BINARY_FOR_GPU: Symptom = Symptom::new(
    "CUDA_ERROR_NO_BINARY_FOR_GPU",
    "CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available for execution on the device",
);
pub const JIT_FROM_PTX: Symptom = Symptom::new(
    "CUDA kernels will be jit-compiled from PTX",
    "TensorFlow was not built with CUDA kernel binaries compatible with compute capability \
     12.0. CUDA kernels will be jit-compiled from PTX, which could take 30 minutes or longer.",
)
.by(FrameworkId::Tensorflow)
.with(&[(Placeholder::Capability, "12.0")]);
pub const TOO_OLD_FOR_TRITON: Symptom = Symptom::new(
    "is too old to be supported by the triton GPU compiler",
    "RuntimeError: Found NVIDIA GeForce GTX 1080 which is too old to be supported by the \
     triton GPU compiler, which is used as the backend.",
)
.by(FrameworkId::Triton)
.with(&[(Placeholder::Gpu, "NVIDIA GeForce GTX 1080")]);
pub const PLUGIN_VERSION: Symptom = Symptom::new(
    "is not compatible with the installed jaxlib version",
    "RuntimeWarning: JAX plugin jax_cuda12_plugin version 0.5.0 is installed, but it is not \
     compatible with the installed jaxlib version 0.6.2, so it will not be used.",
)
.by(FrameworkId::Jax)
.with(&[(Placeholder::Found, "0.5.0"), (Placeholder::Needed, "0.6.2")]);
pub const SKIPPING_GPUS: Symptom = Symptom::new(
    "Skipping registering GPU devices",
    "Cannot dlopen some GPU libraries. Skipping registering GPU devices...",
)
.by(FrameworkId::Tensorflow);
pub const NO_SHARED_OBJECT: Symptom = Symptom::new(
    "cannot open shared object file",
    "ImportError: libcublas.so.12: cannot open shared object file: No such file or directory",
)
.on(Os::Linux)
.generic()
.with(&[(Placeholder::Library, "libcublas.so.12")]);
pub const NO_LINK_NAME: Symptom =
    Symptom::new("cannot find -lcuda", "/usr/bin/ld: cannot find -lcuda").on(Os::Linux);
pub const DLL_NOT_LOADED: Symptom =
    Symptom::new("Error code 126", "Could not load library cublas64_12.dll. Error code 126")
        .on(Os::Windows)
        .generic()
        .with(&[(Placeholder::Library, "cublas64_12.dll")]);
pub const UNDEFINED_SYMBOL: Symptom = Symptom::new(
    "undefined symbol",
    "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1",
)
.on(Os::Linux)
.generic()
.with(&[
    (Placeholder::Library, "libcusparse.so.12"),
    (Placeholder::Symbol, "__nvJitLinkAddData_12_1"),
]);

codes!(
    pub static CPU_ONLY_BUILD: Kind = Kind {
        code: "cpu-only-build",
        check: None,
        scope: Scope::Job,
        title: "The software is a CPU-only build",
        explanation: "This build cannot use a GPU, whatever driver or toolkit you install. On \
                      Windows, PyTorch from PyPI is CPU-only, and so is TensorFlow after 2.10. \
                      JAX needs an extra such as jax[cuda12]. ONNX Runtime needs the \
                      onnxruntime-gpu package. Other software may have a second package, \
                      an extra or a conda build for CUDA.",
        symptoms: &[
            Symptom::new(
                "Torch not compiled with CUDA enabled",
                "AssertionError: Torch not compiled with CUDA enabled",
            )
            .by(FrameworkId::Torch),
            Symptom::new(
                "a CUDA-enabled jaxlib is not installed",
                "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not \
                 installed. Falling back to cpu.",
            )
            .by(FrameworkId::Jax),
            Symptom::new(
                "Specified provider 'CUDAExecutionProvider' is not in available provider names",
                "UserWarning: Specified provider 'CUDAExecutionProvider' is not in available \
                 provider names.Available providers: 'CPUExecutionProvider'",
            )
            .by(FrameworkId::Onnxruntime),
            Symptom::whole("torch.cuda.is_available(): False").by(FrameworkId::Torch),
            Symptom::new(
                "No GPU/TPU found, falling back to CPU",
                "No GPU/TPU found, falling back to CPU. (Set TF_CPP_MIN_LOG_LEVEL=0 and rerun for \
                 more info.)",
            )
            .by(FrameworkId::Jax),
        ],
        fix: GeneralFix::run(
            "Install a GPU build. This command finds one for your machine.",
            "cuda-preflight recommend",
        ),
        ruled_out: RuledOut::When(&[Framework]),
    };

    pub static NO_KERNELS_FOR_GPU: Kind = Kind {
        code: "no-kernels-for-gpu",
        check: None,
        scope: Scope::Job,
        title: "The software does not support this GPU",
        explanation: "Software contains kernels (GPU programs) for some GPU generations, \
                      numbered by \"compute capability\". A kernel for 8.0 also runs on 8.6 and \
                      8.9, but not on 7.5 or 9.0. Some builds also contain PTX, which the driver \
                      can compile for newer GPUs. That can take many minutes, so it is a warning. \
                      A build with neither sees the GPU, and then crashes when it first uses it.",
        symptoms: &[
            Symptom::new(
                "no kernel image is available for execution on the device",
                "RuntimeError: CUDA error: no kernel image is available for execution on the \
                 device",
            ),
            Symptom::new(
                "is not compatible with the current PyTorch installation",
                "NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the \
                 current PyTorch installation.",
            )
            .by(FrameworkId::Torch),
            NO_BINARY_FOR_GPU,
            JIT_FROM_PTX,
            Symptom::new(
                "CUDA_ERROR_INVALID_HANDLE",
                "'cuLaunchKernel(function, gridX, gridY, gridZ, blockX, blockY, blockZ, 0, \
                 reinterpret_cast<CUstream>(stream), params, nullptr)' failed with \
                 'CUDA_ERROR_INVALID_HANDLE'",
            )
            .by(FrameworkId::Tensorflow),
            TOO_OLD_FOR_TRITON,
        ],
        fix: GeneralFix::run(
            "Install a build that supports your GPU. This command finds one.",
            "cuda-preflight recommend",
        ),
        ruled_out: RuledOut::When(&[Framework]),
    };

    pub static CUDA_MISMATCH: Kind = Kind {
        code: "cuda-mismatch",
        check: None,
        scope: Scope::Job,
        title: "The software needs a different CUDA version",
        explanation: "Some frameworks use the CUDA libraries of your system. They need the same \
                      major version that they were built with, and before CUDA 11 the same minor \
                      version too. A newer toolkit cannot replace an older one.",
        symptoms: &[
            Symptom::new(
                "Could not load dynamic library 'libcudart",
                "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: \
                 cannot open shared object file: No such file or directory",
            )
            .on(Os::Linux)
            .by(FrameworkId::Tensorflow)
            .with(&[(Placeholder::Library, "libcudart.so.11.0")]),
            Symptom::new(
                "Could not load dynamic library 'cudart64",
                "Could not load dynamic library 'cudart64_110.dll'; dlerror: cudart64_110.dll not \
                 found",
            )
            .on(Os::Windows)
            .by(FrameworkId::Tensorflow)
            .with(&[(Placeholder::Library, "cudart64_110.dll")]),
            SKIPPING_GPUS,
            Symptom::new(
                "dlerror: cudart64",
                "Could not load dynamic library 'cudart64_110.dll'; dlerror: cudart64_110.dll not \
                 found",
            )
            .on(Os::Windows)
            .by(FrameworkId::Tensorflow),
            Symptom::new(
                "libcudart.so",
                "ImportError: libcudart.so.11.0: cannot open shared object file: No such file or \
                 directory",
            )
            .on(Os::Linux)
            .generic()
            .with(&[(Placeholder::Library, "libcudart.so.11.0")]),
        ],
        fix: GeneralFix::run(
            "Install the CUDA version that the framework was built with, or a build of the \
             framework that includes CUDA. This command finds one.",
            "cuda-preflight recommend",
        ),
        ruled_out: RuledOut::When(&[
            Framework,
            NoFinding(&super::LIBRARY_MISSING),
            Searched(CheckId::Toolkit),
        ]),
    };

    pub static NVRTC_TOO_OLD: Kind = Kind {
        code: "nvrtc-too-old",
        check: None,
        scope: Scope::Job,
        title: "The software's built-in compiler (NVRTC) is too old for the GPU",
        explanation: "PyTorch compiles some operations when you first use them, such as prod, \
                      lgamma and those on complex numbers. These fail, and the others work. CuPy \
                      compiles almost everything in this way.",
        symptoms: &[
            Symptom::new(
                "nvrtc: error: invalid value for --gpu-architecture",
                "nvrtc: error: invalid value for --gpu-architecture (-arch)",
            ),
            NO_BINARY_FOR_GPU,
        ],
        fix: GeneralFix::run(
            "Install a build for a newer CUDA version. This command finds one.",
            "cuda-preflight recommend",
        ),
        ruled_out: RuledOut::When(&[Framework]),
    };

    pub static NVCC_MISMATCH: Kind = Kind {
        code: "nvcc-mismatch",
        check: None,
        scope: Scope::Job,
        title: "nvcc and PyTorch have different CUDA versions",
        explanation: "PyTorch itself runs without nvcc, the CUDA compiler. You need nvcc only to \
                      build an extension, such as flash-attn or DeepSpeed. Then it must have the \
                      same major CUDA version as PyTorch.",
        symptoms: &[
            Symptom::new(
                "mismatches the version that was used to compile",
                "The detected CUDA version (11.8) mismatches the version that was used to compile \
                 PyTorch (12.1). Please make sure to use the same CUDA versions.",
            )
            .with(&[(Placeholder::Found, "11.8"), (Placeholder::Needed, "12.1")]),
            Symptom::new(
                "does not match the version torch was compiled with",
                "DeepSpeed Op Builder: Installed CUDA version 12.2 does not match the version \
                 torch was compiled with 11.7, unable to compile cuda/cpp extensions without a \
                 matching cuda version.",
            ),
        ],
        fix: GeneralFix::advice(
            "Install the CUDA toolkit that has the version in torch.version.cuda, and set \
             CUDA_HOME to its folder.",
        ),
        ruled_out: RuledOut::When(&[Framework, Check(CheckId::Toolkit)]),
    };

    pub static LIBRARY_MISSING: Kind = Kind {
        code: "library-missing",
        check: None,
        scope: Scope::Job,
        title: "The software cannot load a library that it needs",
        explanation: "The library is not installed, is damaged, or is in a folder where the \
                      software does not look. conda's lib folder and NVIDIA's pip packages are \
                      not on the library path by default. TensorFlow, JAX and ONNX Runtime then \
                      use the CPU.",
        symptoms: &[
            Symptom::new(
                "Could not load dynamic library",
                "Could not load dynamic library 'libcublas.so.11'; dlerror: libcublas.so.11: \
                 cannot open shared object file: No such file or directory",
            )
            .on(Os::Linux)
            .by(FrameworkId::Tensorflow)
            .generic()
            .with(&[(Placeholder::Library, "libcublas.so.11")]),
            Symptom::new(
                "Cannot dlopen some GPU libraries",
                "Cannot dlopen some GPU libraries. Skipping registering GPU devices...",
            )
            .by(FrameworkId::Tensorflow),
            Symptom::new(
                "Failed to create CUDAExecutionProvider",
                "Failed to create CUDAExecutionProvider. Require cuDNN 9.* and CUDA 12.*.",
            )
            .by(FrameworkId::Onnxruntime),
            NO_SHARED_OBJECT,
            DLL_NOT_LOADED,
            NO_LINK_NAME,
        ],
        fix: GeneralFix::advice(
            "Install the library that the error names, and add its folder to LD_LIBRARY_PATH \
             (PATH on Windows). If it came with the framework, reinstall the framework.",
        ),
        ruled_out: RuledOut::When(&[
            Framework,
            NoFinding(&super::CUDA_MISMATCH),
            Searched(CheckId::Toolkit),
        ]),
    };

    pub static LIBRARY_SHADOWED: Kind = Kind {
        code: "library-shadowed",
        check: None,
        scope: Scope::Job,
        title: "The software loads the wrong copy of a library",
        explanation: "NVIDIA's libraries look in LD_LIBRARY_PATH before their own folders. So a \
                      CUDA toolkit on your system can replace a library that pip installed. This \
                      is reported only when that copy lacks a function that is needed, or is a \
                      cuDNN that is too old.",
        symptoms: &[
            UNDEFINED_SYMBOL,
            Symptom::new(
                "undefined symbol: __nvJitLink",
                "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, \
                 version libnvJitLink.so.12",
            )
            .on(Os::Linux),
            Symptom::new(
                "undefined symbol: cublas",
                "OSError: libcublas.so.11: undefined symbol: cublasLtGetStatusString, version \
                 libcublasLt.so.11",
            )
            .on(Os::Linux),
            TORCH_CUDNN_VERSION,
        ],
        fix: GeneralFix::advice(
            "Remove the folders of other CUDA and cuDNN installations from LD_LIBRARY_PATH (PATH \
             on Windows).",
        ),
        ruled_out: RuledOut::When(&[InstalledFramework]),
    };

    pub static WHEEL_CONFLICT: Kind = Kind {
        code: "wheel-conflict",
        check: None,
        scope: Scope::Job,
        title: "Some installed packages conflict with each other",
        explanation: "NVIDIA's packages for CUDA 11 and CUDA 12 write the same files. So do the \
                      CPU and GPU packages of one framework. The last one installed wins, and pip \
                      does not warn you. Also, JAX's CUDA plugin must have exactly the same \
                      version as jaxlib.",
        symptoms: &[
            Symptom::new(
                "undefined symbol: nccl",
                "ImportError: libtorch_cuda.so: undefined symbol: ncclMemFree",
            )
            .on(Os::Linux),
            PLUGIN_VERSION,
            Symptom::new(
                "multiple CuPy packages are installed",
                "UserWarning: CuPy may not function correctly because multiple CuPy packages are \
                 installed in your environment",
            )
            .by(FrameworkId::Cupy),
            UNDEFINED_SYMBOL,
        ],
        fix: GeneralFix::advice(
            "Uninstall all the conflicting packages, then install only the one that you need. A \
             new virtual environment also works.",
        ),
        ruled_out: RuledOut::When(&[InstalledFramework]),
    };
);
