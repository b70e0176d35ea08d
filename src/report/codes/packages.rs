use crate::report::Examined::*;
use crate::report::symptoms::*;
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

codes! {
    pub static PACKAGE_MISMATCH: Kind = Kind {
        code: "package-mismatch",
        check: Some(CheckId::Packages),
        scope: Scope::Job,
        title: "A package was built for another PyTorch, CUDA or NumPy",
        explanation: "Packages such as torchvision, xformers and flash-attn contain compiled code \
                      that fits only the PyTorch and CUDA that they were built with. When one of \
                      them changes and the other does not, the package fails to load.",
        symptoms: &[
            NO_TORCHVISION_OPERATOR,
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
        explanation: "A compiled file needs at least the glibc and libstdc++ of the system on which \
                      it was built. This one was built on a newer system. An old conda environment \
                      can also bring an old libstdc++ of its own.",
        symptoms: &[GLIBC_NOT_FOUND],
        fix: GeneralFix::advice(
            "Use a build that was made for an older system, compile it here, or use a container \
             with a newer distribution.",
        ),
        ruled_out: RuledOut::Never,
    };
}
