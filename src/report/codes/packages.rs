//! Packages on top of a framework, and programs.

use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::Os;

pub const RESOLUTION_IMPOSSIBLE: Symptom = Symptom::new(
    "ResolutionImpossible",
    "ERROR: ResolutionImpossible: for help visit \
     https://pip.pypa.io/en/latest/topics/dependency-resolution/#dealing-with-dependency-conflicts",
);
pub const UNDEFINED_IN_TORCH: Symptom = Symptom::new(
    "undefined symbol: _ZN3c10",
    "OSError: libtorchaudio.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
)
.on(Os::Linux);
pub const NO_PROCEDURE: Symptom = Symptom::new(
    "The specified procedure could not be found",
    "OSError: [WinError 127] The specified procedure could not be found",
)
.on(Os::Windows);
pub const DIFFERENT_CUDA_MAJORS: Symptom = Symptom::new(
    "were compiled with different CUDA major versions",
    "RuntimeError: Detected that PyTorch and torchvision were compiled with different CUDA major \
     versions.",
);
pub const NO_BITSANDBYTES_BINARY: Symptom = Symptom::new(
    "Could not find the bitsandbytes CUDA binary",
    "Could not find the bitsandbytes CUDA binary at libbitsandbytes_cuda130.so",
);
pub const BUILT_WITH_NUMPY_1: Symptom = Symptom::new(
    "compiled using NumPy 1.x cannot be run in",
    "A module that was compiled using NumPy 1.x cannot be run in NumPy 2.0.0 as it may crash.",
);
pub const PROGRAM_LACKS_LIBRARY: Symptom = Symptom::new(
    "error while loading shared libraries",
    "error while loading shared libraries: libcublas.so.12: cannot open shared object file: No \
     such file or directory",
)
.on(Os::Linux)
.with(&[(Placeholder::Library, "libcublas.so.12")]);

codes!(
    pub static PACKAGE_MISMATCH: Kind = Kind {
        code: "package-mismatch",
        check: Some(CheckId::Packages),
        scope: Scope::Job,
        title: "A package was built for another PyTorch, CUDA, NumPy or GPU package",
        explanation: "Packages such as torchvision, xformers and flash-attn contain compiled code \
                      that fits only the PyTorch and CUDA that they were built with. When one of \
                      them changes and the other does not, the package fails to load.",
        symptoms: &[
            Symptom::new(
                "operator torchvision::nms does not exist",
                "RuntimeError: operator torchvision::nms does not exist",
            ),
            UNDEFINED_IN_TORCH,
            NO_PROCEDURE,
            DIFFERENT_CUDA_MAJORS,
            NO_BITSANDBYTES_BINARY,
            BUILT_WITH_NUMPY_1,
        ],
        fix: GeneralFix::advice(
            "Install the package and your version of PyTorch in one pip command, so that pip \
             chooses a release that fits.",
        ),
        ruled_out: RuledOut::When(&[SameEnvironment, Check(CheckId::Packages)]),
    };

    pub static PROGRAM_DAMAGED: Kind = Kind {
        code: "program-damaged",
        check: Some(CheckId::Program),
        scope: Scope::Job,
        title: "A program's file is damaged",
        explanation: "The file is cut short, or it is an error page that a download saved under \
                      the program's name.",
        symptoms: &[],
        fix: GeneralFix::advice("Download or copy it again. Check that the disk has room."),
        ruled_out: RuledOut::Never,
    };

    pub static GLIBC_TOO_OLD: Kind = Kind {
        code: "glibc-too-old",
        check: None,
        scope: Scope::Job,
        title: "The system's C or C++ library is too old",
        explanation: "A compiled file needs at least the glibc and libstdc++ of the system on \
                      which it was built. This one was built on a newer system. An old conda \
                      environment can also bring an old libstdc++ of its own.",
        symptoms: &[Symptom::new(
            "version `GLIBC",
            "ImportError: libc.so.6: version `GLIBC_2.32' not found",
        )
        .on(Os::Linux)
        .with(&[(Placeholder::Library, "libc.so.6"), (Placeholder::Needed, "GLIBC_2.32")])],
        fix: GeneralFix::advice(
            "Use a build that was made for an older system, compile it here, or use a container \
             with a newer distribution.",
        ),
        ruled_out: RuledOut::Never,
    };
);
