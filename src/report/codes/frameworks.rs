//! What the frameworks need while they run, and the Python that they are installed for.

use super::CUBLAS_NOT_INITIALIZED;
use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::Os;

codes!(
    pub static C_COMPILER_MISSING: Kind = Kind {
        code: "c-compiler-missing",
        check: None,
        scope: Scope::Job,
        title: "Triton needs a C compiler",
        explanation: "Triton builds a small C program when it runs, and torch.compile uses \
                      Triton. It uses the compiler in the CC variable, or else gcc or clang. Many \
                      container images have none.",
        symptoms: &[Symptom::new(
            "Failed to find C compiler",
            "RuntimeError: Failed to find C compiler. Please specify via CC environment variable.",
        )],
        fix: GeneralFix::advice("Install gcc, or set CC to a C compiler that is installed."),
        ruled_out: RuledOut::When(&[InstalledFramework, Check(CheckId::Triton)]),
    };

    pub static PTXAS_DISTRUSTED: Kind = Kind {
        code: "ptxas-distrusted",
        check: Some(CheckId::Ptxas),
        scope: Scope::Job,
        title: "This ptxas version has a known bug",
        explanation: "XLA, the compiler in TensorFlow and JAX, warns that this ptxas can compile \
                      some rare code wrongly. It still uses it. Most programs are not affected.",
        symptoms: &[
            Symptom::new(
                "miscompile certain edge cases around clamping",
                "*** WARNING *** Invoking ptxas with version 12.1.105, which corresponds to a \
                 CUDA version <=12.6.2. CUDA versions 12.x.y up to and including 12.6.2 \
                 miscompile certain edge cases around clamping.",
            )
            .with(&[(Placeholder::Found, "12.1.105")]),
            Symptom::new(
                "is known to miscompile XLA code",
                "*** WARNING *** You are using ptxas 11.0.221, which is older than 11.1. ptxas \
                 before 11.1 is known to miscompile XLA code, leading to incorrect results or \
                 invalid-address errors.",
            ),
        ],
        fix: GeneralFix::advice("Install the newer ptxas or CUDA toolkit that the warning names."),
        ruled_out: RuledOut::When(&[Check(CheckId::Ptxas)]),
    };

    pub static VRAM_PREALLOCATION: Kind = Kind {
        code: "vram-preallocation",
        check: Some(CheckId::Vram),
        scope: Scope::Job,
        title: "The framework reserves most of the GPU memory when it starts",
        explanation: "TensorFlow reserves almost all free memory on every visible GPU. JAX \
                      reserves 75% of the total. This is normal, but it leaves little for other \
                      programs, cuBLAS and cuDNN. It is a warning when that much is not free, or \
                      when it is less than --min-vram.",
        symptoms: &[
            CUBLAS_NOT_INITIALIZED,
            Symptom::whole("Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"),
            Symptom::new(
                "failed to create cublas handle",
                "failed to create cublas handle: CUBLAS_STATUS_ALLOC_FAILED",
            ),
        ],
        fix: GeneralFix::advice(
            "Let it take memory only when needed. For TensorFlow, set TF_FORCE_GPU_ALLOW_GROWTH \
             to true. For JAX, set XLA_PYTHON_CLIENT_PREALLOCATE to false.",
        ),
        ruled_out: RuledOut::When(&[XlaFramework]),
    };

    pub static DEEP_FAILED: Kind = Kind {
        code: "deep-failed",
        check: None,
        scope: Scope::Job,
        title: "The framework failed a real test on the GPU",
        explanation: "With --deep, the framework is imported and runs a small matrix product and \
                      a convolution. It crashed, hung or used the CPU. The report shows the \
                      framework's own error.",
        symptoms: &[],
        fix: GeneralFix::advice("Reinstall the framework, best in a new virtual environment."),
        ruled_out: RuledOut::When(&[Framework]),
    };

    pub static ENVIRONMENT_UNREADABLE: Kind = Kind {
        code: "environment-unreadable",
        check: None,
        scope: Scope::Job,
        title: "The Python environment could not be read",
        explanation: "Python does not start, or one of its files or folders cannot be read. The \
                      packages there were not checked.",
        symptoms: &[
            Symptom::new(
                "bad interpreter: No such file or directory",
                "bash: /env/bin/pip: /env/bin/python: bad interpreter: No such file or directory",
            )
            .on(Os::Linux),
            Symptom::new(
                "No module named 'encodings'",
                "ModuleNotFoundError: No module named 'encodings'",
            ),
        ],
        fix: GeneralFix::advice(
            "Create the environment again, or use --python to name the Python that your job uses.",
        ),
        ruled_out: RuledOut::When(&[InstalledFramework]),
    };

    pub static NO_MATCHING_WHEEL: Kind = Kind {
        code: "no-matching-wheel",
        check: None,
        scope: Scope::Job,
        title: "This version is not available for your Python or your system",
        explanation: "Each version of a framework is published for only a few Python versions and \
                      systems. Support for a new Python can take months. pip then says that the \
                      version does not exist.",
        symptoms: &[
            Symptom::new(
                "No matching distribution found for",
                "ERROR: No matching distribution found for onnxruntime-gpu==1.16.3",
            )
            .generic()
            .with(&[(Placeholder::Needed, "onnxruntime-gpu==1.16.3")]),
            Symptom::new(
                "Could not find a version that satisfies the requirement",
                "ERROR: Could not find a version that satisfies the requirement tensorflow==2.2.0 \
                 (from versions: none)",
            )
            .generic(),
        ],
        fix: GeneralFix::run(
            "Use another Python, or another version of the framework. This command finds one.",
            "cuda-preflight recommend",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static NO_FRAMEWORK_NAMED: Kind = Kind {
        code: "no-framework-named",
        check: Some(CheckId::Python),
        scope: Scope::Job,
        title: "The requirements name no GPU framework",
        explanation: "Your requirements are locked or already installed, and no GPU framework is \
                      among them for this system. So the installed frameworks are checked.",
        symptoms: &[],
        fix: GeneralFix::advice("Name the framework with --for, for example --for torch."),
        ruled_out: RuledOut::When(&[Check(CheckId::Python)]),
    };
);
