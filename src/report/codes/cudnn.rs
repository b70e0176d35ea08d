//! cuDNN.

use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::{FrameworkId, Os};

pub const TF_NO_CUDNN: Symptom = Symptom::new(
    "Could not load dynamic library 'libcudnn",
    "Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: cannot open \
     shared object file: No such file or directory",
)
.on(Os::Linux)
.by(FrameworkId::Tensorflow)
.with(&[(Placeholder::Library, "libcudnn.so.8")]);
pub const NO_ZLIB: Symptom = Symptom::new(
    "Could not locate zlibwapi.dll",
    "Could not locate zlibwapi.dll. Please make sure it is in your library path!",
)
.on(Os::Windows);
pub const TORCH_CUDNN_VERSION: Symptom = Symptom::new(
    "cuDNN version incompatibility",
    "RuntimeError: cuDNN version incompatibility: PyTorch was compiled against (8, 5, 0) but \
     found runtime version (8, 3, 3).",
)
.by(FrameworkId::Torch)
.with(&[(Placeholder::Needed, "8, 5, 0"), (Placeholder::Found, "8, 3, 3")]);
pub const XLA_CUDNN_VERSION: Symptom = Symptom::new(
    "Loaded runtime CuDNN library",
    "Loaded runtime CuDNN library: 9.5.1 but source was compiled with: 9.8.0. CuDNN library \
     needs to have matching major version and equal or higher minor version.",
)
.with(&[(Placeholder::Needed, "9.8.0"), (Placeholder::Found, "9.5.1")]);
pub const NO_CUDNN_HANDLE: Symptom = Symptom::new(
    "Could not create cudnn handle",
    "Could not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED",
);

codes!(
    pub static CUDNN_MISSING: Kind = Kind {
        code: "cudnn-missing",
        check: Some(CheckId::Cudnn),
        scope: Scope::Job,
        title: "cuDNN cannot be loaded",
        explanation: "cuDNN is NVIDIA's library for neural networks. The driver and the CUDA \
                      toolkit do not include it. It is not installed, not on the library path, or \
                      damaged. On Windows it can also need zlibwapi.dll. Without cuDNN, \
                      TensorFlow uses the CPU and shows no error.",
        symptoms: &[
            TF_NO_CUDNN,
            Symptom::new(
                "libcudnn.so.9: cannot open shared object file",
                "ImportError: libcudnn.so.9: cannot open shared object file: No such file or \
                 directory",
            )
            .on(Os::Linux)
            .with(&[(Placeholder::Library, "libcudnn.so.9")]),
            Symptom::new(
                "libcudnn.so.8: cannot open shared object file",
                "ImportError: libcudnn.so.8: cannot open shared object file: No such file or \
                 directory",
            )
            .on(Os::Linux),
            Symptom::new(
                "Could not load library cudnn",
                "Could not load library cudnn_cnn_infer64_8.dll. Error code 126",
            )
            .on(Os::Windows),
            Symptom::new(
                "Could not locate cudnn",
                "Could not locate cudnn_ops64_9.dll. Please make sure it is in your library path!",
            )
            .on(Os::Windows),
            NO_ZLIB,
        ],
        fix: GeneralFix::advice(
            "Install the cuDNN version that the error names, and add its folder to \
             LD_LIBRARY_PATH (PATH on Windows). See https://developer.nvidia.com/cudnn-archive",
        ),
        ruled_out: RuledOut::When(&[
            Framework,
            NoFinding(&super::LIBRARY_MISSING),
            NoFinding(&super::CUDA_MISMATCH),
            Check(CheckId::Cudnn),
        ]),
    };

    pub static CUDNN_MISMATCH: Kind = Kind {
        code: "cudnn-mismatch",
        check: Some(CheckId::Cudnn),
        scope: Scope::Job,
        title: "cuDNN has the wrong version",
        explanation: "A framework needs the major version of cuDNN that it was built with, and \
                      the same or a newer minor version. For example, one built with 9.3 accepts \
                      9.10, but not 9.1 or 8.9. cuDNN must also be built for the same major \
                      version of CUDA.",
        symptoms: &[
            TORCH_CUDNN_VERSION,
            XLA_CUDNN_VERSION,
            NO_CUDNN_HANDLE,
            Symptom::new(
                "DNN library initialization failed",
                "FAILED_PRECONDITION: DNN library initialization failed. Look at the errors above \
                 for more details.",
            ),
            Symptom::new(
                "CUDNN_STATUS_NOT_INITIALIZED",
                "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED",
            )
            .by(FrameworkId::Torch),
        ],
        fix: GeneralFix::advice(
            "Install the cuDNN version that the framework was built with. Remove other copies \
             from LD_LIBRARY_PATH (PATH on Windows).",
        ),
        ruled_out: RuledOut::When(&[
            Framework,
            NoFinding(&super::LIBRARY_MISSING),
            NoFinding(&super::CUDA_MISMATCH),
            Check(CheckId::Cudnn),
        ]),
    };

    pub static CUDNN_DROPPED_GPU: Kind = Kind {
        code: "cudnn-dropped-gpu",
        check: Some(CheckId::Cudnn),
        scope: Scope::Job,
        title: "This cuDNN version is too new for the GPU",
        explanation: "cuDNN 9.11 and newer do not support Maxwell, Pascal and Volta (such as the \
                      GTX 1080 and the V100). This is also true with CUDA 12. pip installs the \
                      newest cuDNN with TensorFlow and JAX, unless you ask for an older one.",
        symptoms: &[
            Symptom::new(
                "CUDNN_STATUS_EXECUTION_FAILED",
                "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
            ),
            Symptom::new(
                "CUDNN_STATUS_ARCH_MISMATCH",
                "Check failed: status == CUDNN_STATUS_SUCCESS (6 vs. 0) CUDNN_STATUS_ARCH_MISMATCH",
            ),
            Symptom::new(
                "CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH",
                "cuDNN error: CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH",
            ),
            Symptom::new(
                "is not compatible with devices with SM",
                "RuntimeError: cuDNN version 91900 is not compatible with devices with SM < 7.5. \
                 Please install a version of PyTorch with a compatible cuDNN version.",
            )
            .by(FrameworkId::Torch),
        ],
        fix: GeneralFix::run(
            "Install the last cuDNN that supports these GPUs.",
            "pip install nvidia-cudnn-cu12==9.10.2.21",
        ),
        ruled_out: RuledOut::When(&[Framework, Check(CheckId::Cudnn)]),
    };
);
