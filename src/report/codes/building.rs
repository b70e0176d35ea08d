//! Compiling CUDA code.

use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::Os;

pub const UNSUPPORTED_GCC: Symptom = Symptom::new(
    "unsupported GNU version",
    "#error -- unsupported GNU version! gcc versions later than 13 are not supported!",
)
.on(Os::Linux)
.with(&[(Placeholder::Needed, "13")]);
pub const UNSUPPORTED_CLANG: Symptom =
    Symptom::new("unsupported clang version", "#error -- unsupported clang version!").on(Os::Linux);
pub const UNSUPPORTED_MSVC: Symptom = Symptom::new(
    "unsupported Microsoft Visual Studio version",
    "fatal error C1189: #error: -- unsupported Microsoft Visual Studio version!",
)
.on(Os::Windows);
pub const NO_HOST_COMPILER: Symptom = Symptom::new(
    "Failed to preprocess host compiler properties",
    "nvcc fatal   : Failed to preprocess host compiler properties.",
)
.on(Os::Linux);
pub const NO_CL: Symptom = Symptom::new(
    "Cannot find compiler 'cl.exe' in PATH",
    "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH",
)
.on(Os::Windows);

codes!(
    pub static NVCC_MISSING: Kind = Kind {
        code: "nvcc-missing",
        check: None,
        scope: Scope::Job,
        title: "CUDA code must be compiled, but nvcc is not found",
        explanation: "nvcc, the CUDA compiler, is part of the CUDA toolkit. The driver and \
                      PyTorch do not include it. A build looks in CUDA_HOME or CUDA_PATH. If \
                      neither is set, it looks on PATH, and then in the default folder.",
        symptoms: &[Symptom::new(
            "CUDA_HOME environment variable is not set",
            "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA \
             install root.",
        )],
        fix: GeneralFix::advice(
            "Install a CUDA toolkit, and set CUDA_HOME to its folder. For PyTorch, choose the \
             version in torch.version.cuda.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static HOST_COMPILER_UNSUPPORTED: Kind = Kind {
        code: "host-compiler-unsupported",
        check: None,
        scope: Scope::Job,
        title: "nvcc has no C++ compiler that it can work with",
        explanation: "nvcc needs a C++ compiler, the host compiler, for the code that runs on the \
                      CPU: gcc or clang on Linux, and Visual Studio's on Windows. Each CUDA \
                      version refuses compilers that are too new for it, and can also fail on \
                      newer system headers. Programs that are already compiled are not affected.",
        symptoms: &[UNSUPPORTED_GCC, UNSUPPORTED_MSVC, UNSUPPORTED_CLANG, NO_HOST_COMPILER, NO_CL],
        fix: GeneralFix::advice(
            "Install a compiler that your CUDA version supports, and give it to nvcc with -ccbin \
             (for PyTorch, set CC and CXX). Or install a newer CUDA toolkit.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static BUILD_FAILED: Kind = Kind {
        code: "build-failed",
        check: Some(CheckId::Build),
        scope: Scope::Job,
        title: "nvcc cannot compile or link a small file",
        explanation: "With --build, nvcc builds a few lines of CUDA code. This failed, and the \
                      report shows the compiler's first error. Usually a part of the toolkit is \
                      missing, or a variable gives nvcc a wrong option.",
        symptoms: &[],
        fix: GeneralFix::advice("Reinstall the whole CUDA toolkit."),
        ruled_out: RuledOut::Never,
    };
);
