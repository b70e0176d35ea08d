//! The CUDA toolkit and ptxas.

use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::{FrameworkId, Os};

pub const UNSUPPORTED_ARCHITECTURE: Symptom = Symptom::new(
    "Unsupported gpu architecture",
    "nvcc fatal   : Unsupported gpu architecture 'compute_89'",
)
.with(&[(Placeholder::Architecture, "89")]);
pub const UNKNOWN_GPU_NAME: Symptom = Symptom::new(
    "is not defined for option 'gpu-name'",
    "ptxas fatal   : Value 'sm_89' is not defined for option 'gpu-name'",
)
.with(&[(Placeholder::Architecture, "89")]);
pub const NVRTC_ARCHITECTURE: Symptom = Symptom::new(
    "invalid value for --gpu-architecture",
    "nvrtc: error: invalid value for --gpu-architecture (-arch)",
);
pub const UNSUPPORTED_TOOLCHAIN: Symptom = Symptom::new(
    "the provided PTX was compiled with an unsupported toolchain",
    "CUDA error: the provided PTX was compiled with an unsupported toolchain.",
);
pub const PTXAS_NOT_FOUND: Symptom =
    Symptom::new("ptxas: not found", "sh: 1: ptxas: not found").on(Os::Linux);
pub const PTXAS_CODE_MINUS_ONE: Symptom = Symptom::new(
    "ptxas exited with non-zero error code -1",
    "INTERNAL: ptxas exited with non-zero error code -1, output:",
)
.on(Os::Windows);

codes!(
    pub static TOOLKIT_DROPPED_GPU: Kind = Kind {
        code: "toolkit-dropped-gpu",
        check: Some(CheckId::Toolkit),
        scope: Scope::Job,
        title: "This CUDA version is too new for the GPU",
        explanation: "New CUDA versions stop supporting old GPUs. CUDA 11 removed the first \
                      Kepler GPUs, and CUDA 12 the rest. CUDA 13 removed Maxwell, Pascal and \
                      Volta. The CUDA version in nvidia-smi is the driver's, and does not tell \
                      you this.",
        symptoms: &[
            Symptom::new(
                UNSUPPORTED_ARCHITECTURE.fragment,
                "nvcc fatal   : Unsupported gpu architecture 'compute_61'",
            )
            .with(&[(Placeholder::Architecture, "61")]),
            Symptom::new(
                UNKNOWN_GPU_NAME.fragment,
                "ptxas fatal   : Value 'sm_61' is not defined for option 'gpu-name'",
            )
            .with(&[(Placeholder::Architecture, "61")]),
            NVRTC_ARCHITECTURE,
        ],
        fix: GeneralFix::advice(
            "Install an older CUDA toolkit: 12.9 for Maxwell, Pascal and Volta, or 11.8 for late \
             Kepler GPUs. See https://developer.nvidia.com/cuda-toolkit-archive",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Toolkit)]),
    };

    pub static TOOLKIT_NEWER_THAN_DRIVER: Kind = Kind {
        code: "toolkit-newer-than-driver",
        check: Some(CheckId::Toolkit),
        scope: Scope::Job,
        title: "The CUDA toolkit is newer than the driver",
        explanation: "Programs that are compiled for exactly your GPU still run. Other programs \
                      contain PTX, which the driver must compile first, and this driver cannot \
                      read PTX from a newer toolkit. nvcc builds such programs when you do not \
                      give it -arch.",
        symptoms: &[
            UNSUPPORTED_TOOLCHAIN,
            Symptom::new(
                "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
                "LinkerError: [222] Call to cuLinkAddData results in \
                 CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            ),
            Symptom::new(
                "API call is not supported in the installed CUDA driver",
                "CUDA error: API call is not supported in the installed CUDA driver",
            ),
        ],
        fix: GeneralFix::advice(
            "Update the driver, or compile for exactly your GPU with nvcc -arch=native.",
        ),
        ruled_out: RuledOut::When(&[Framework, Check(CheckId::Toolkit), Check(CheckId::Driver)]),
    };

    pub static NVCC_TOO_OLD: Kind = Kind {
        code: "nvcc-too-old",
        check: Some(CheckId::Toolkit),
        scope: Scope::Job,
        title: "nvcc is too old for the GPU",
        explanation: "nvcc, the CUDA compiler, always uses the tools of its own toolkit. So a \
                      newer ptxas on PATH does not help it, and compiling CUDA code for this GPU \
                      fails. Programs that use only ptxas are not affected.",
        symptoms: &[UNSUPPORTED_ARCHITECTURE],
        fix: GeneralFix::advice(
            "Install a newer CUDA toolkit from https://developer.nvidia.com/cuda-toolkit-archive",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Toolkit)]),
    };

    pub static LIBDEVICE_MISSING: Kind = Kind {
        code: "libdevice-missing",
        check: Some(CheckId::Toolkit),
        scope: Scope::Job,
        title: "CUDA's math library for compilers (libdevice) is not found",
        explanation: "The file libdevice.10.bc contains math functions that nvcc, Numba and XLA \
                      (the compiler in TensorFlow and JAX) add to GPU code. XLA looks for it in \
                      nvvm/libdevice under a few folders, and never on PATH. A program fails when \
                      it first needs one of these functions, often in the optimizer.",
        symptoms: &[
            Symptom::new(
                "libdevice not found at",
                "INTERNAL: libdevice not found at ./libdevice.10.bc",
            ),
            Symptom::new(
                "Can't find libdevice directory",
                "Can't find libdevice directory ${CUDA_DIR}/nvvm/libdevice. This may result in \
                 compilation or runtime failures, if the program we try to run uses routines from \
                 libdevice.",
            ),
            Symptom::new(
                "libdevice is required by this HLO module",
                "libdevice is required by this HLO module but was not found at ./libdevice.10.bc",
            ),
        ],
        fix: GeneralFix::advice(
            "Set the variable XLA_FLAGS to --xla_gpu_cuda_data_dir=FOLDER, where FOLDER is a CUDA \
             toolkit that contains nvvm/libdevice.",
        ),
        ruled_out: RuledOut::When(&[XlaFramework, Searched(CheckId::Toolkit)]),
    };

    pub static CUDA_HOME_INVALID: Kind = Kind {
        code: "cuda-home-invalid",
        check: Some(CheckId::Toolkit),
        scope: Scope::Job,
        title: "CUDA_HOME or CUDA_PATH does not point to a CUDA toolkit",
        explanation: "Build scripts look at these variables first, and fail if the folder \
                      contains no toolkit. Programs that are already built are not affected.",
        symptoms: &[
            Symptom::new("/bin/nvcc: not found", "/bin/sh: 1: /usr/local/cuda/bin/nvcc: not found"),
            Symptom::new(
                "/bin/nvcc: No such file or directory",
                "bash: /usr/local/cuda/bin/nvcc: No such file or directory",
            ),
        ],
        fix: GeneralFix::advice(
            "Set the variable to the toolkit's folder, which contains bin/nvcc, or unset it.",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Toolkit)]),
    };

    pub static PTXAS_MISSING: Kind = Kind {
        code: "ptxas-missing",
        check: Some(CheckId::Ptxas),
        scope: Scope::Job,
        title: "ptxas is needed, but it is not installed",
        explanation: "ptxas is the part of the CUDA toolkit that compiles code for one GPU model. \
                      nvcc, TensorFlow, JAX and Triton run it. conda's cudatoolkit package and \
                      NVIDIA's \"runtime\" images do not include it.",
        symptoms: &[
            Symptom::new(
                "Couldn't invoke ptxas",
                "Couldn't get ptxas version string: INTERNAL: Couldn't invoke ptxas --version",
            ),
            Symptom::new(
                "Couldn't get ptxas version",
                "Couldn't get ptxas version string: INTERNAL: Couldn't invoke ptxas --version",
            ),
            PTXAS_NOT_FOUND,
            PTXAS_CODE_MINUS_ONE,
        ],
        fix: GeneralFix::advice(
            "Install a CUDA toolkit that supports your GPU, and add its bin folder to PATH. See \
             https://developer.nvidia.com/cuda-toolkit-archive",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Ptxas), XlaOrNoFramework]),
    };

    pub static PTXAS_TOO_OLD: Kind = Kind {
        code: "ptxas-too-old",
        check: Some(CheckId::Ptxas),
        scope: Scope::Job,
        title: "ptxas is too old for the GPU",
        explanation: "ptxas is the part of the CUDA toolkit that compiles code for one GPU model. \
                      It knows only the GPUs that existed when it was released, and so does the \
                      nvcc beside it. A job can start normally and crash later, when it first \
                      compiles something. A newer ptxas works with older CUDA libraries.",
        symptoms: &[
            UNKNOWN_GPU_NAME,
            PTXAS_CODE_MINUS_ONE,
            Symptom::new(
                "ptxas returned an error during compilation of ptx to sass",
                "ptxas returned an error during compilation of ptx to sass: 'INTERNAL: ptxas \
                 exited with non-zero error code -1, output: '",
            ),
            UNSUPPORTED_ARCHITECTURE,
            Symptom::new(
                "ptxas does not support CC",
                "Falling back to the CUDA driver for PTX compilation; ptxas does not support CC \
                 8.9",
            )
            .by(FrameworkId::Tensorflow)
            .with(&[(Placeholder::Capability, "8.9")]),
        ],
        fix: GeneralFix::advice(
            "Install a CUDA toolkit that supports your GPU, and put its bin folder first on PATH. \
             See https://developer.nvidia.com/cuda-toolkit-archive",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Ptxas)]),
    };

    pub static PTXAS_BROKEN: Kind = Kind {
        code: "ptxas-broken",
        check: Some(CheckId::Ptxas),
        scope: Scope::Job,
        title: "ptxas does not work",
        explanation: "ptxas is the part of the CUDA toolkit that compiles code for one GPU model. \
                      This copy does not start, hangs, crashes, or rejects test code that every \
                      version since CUDA 9.0 accepts.",
        symptoms: &[
            Symptom::new(
                "ptxas exited with non-zero error code",
                "INTERNAL: ptxas exited with non-zero error code 65280, output:",
            ),
            Symptom::new(
                "'ptxas' died due to signal",
                "nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)",
            ),
        ],
        fix: GeneralFix::advice(
            "Reinstall the CUDA toolkit or the package that this ptxas came with.",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Ptxas)]),
    };
);
