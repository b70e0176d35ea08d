//! Causes that only a log can show.

use crate::report::symptoms::Symptom;
use crate::report::{GeneralFix, Kind, RuledOut, Scope};

codes!(
    pub static PROGRAM_ERROR: Kind = Kind {
        code: "program-error",
        check: None,
        scope: Scope::Job,
        title: "A bug in the program, not in your installation",
        explanation: "The program, or a library that it calls, asked the GPU for something that \
                      cannot work. Your installation is not at fault, and reinstalling will not \
                      help. A GPU reports errors late, so the traceback may show the wrong line.",
        symptoms: &[
            Symptom::new(
                "device-side assert triggered",
                "RuntimeError: CUDA error: device-side assert triggered",
            ),
            Symptom::new(
                "an illegal memory access was encountered",
                "RuntimeError: CUDA error: an illegal memory access was encountered",
            ),
            Symptom::new(
                "Cannot re-initialize CUDA in forked subprocess",
                "RuntimeError: Cannot re-initialize CUDA in forked subprocess.",
            ),
        ],
        fix: GeneralFix::advice(
            "Run it again with the variable CUDA_LAUNCH_BLOCKING set to 1, or on the CPU. The \
             traceback then shows the real line.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static KERNEL_TIMEOUT: Kind = Kind {
        code: "kernel-timeout",
        check: None,
        scope: Scope::Job,
        title: "The display's watchdog ended a kernel",
        explanation: "A GPU that draws a screen cannot do that while a kernel runs, so the system \
                      ends any kernel that takes more than a few seconds. A slow GPU, or a large \
                      input, reaches that limit. Your installation is not at fault.",
        symptoms: &[Symptom::new(
            "the launch timed out and was terminated",
            "CUDA error: the launch timed out and was terminated",
        )],
        fix: GeneralFix::advice(
            "Give each kernel less work, or use a GPU that draws no screen. Or raise the limit: \
             on Windows with TdrDelay in the registry, on Linux with Option \"Interactive\" \"0\" \
             in xorg.conf.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static HOST_MEMORY_LOW: Kind = Kind {
        code: "host-memory-low",
        check: None,
        scope: Scope::Job,
        title: "The computer ran out of main memory (RAM), not GPU memory",
        explanation: "Loading a model or data needs main memory too, and each rank and each \
                      DataLoader worker takes its own. Linux kills a process that takes too much, \
                      with signal 9 and no traceback. A container or a cluster's job has its own \
                      limit.",
        symptoms: &[
            Symptom::new(
                "DefaultCPUAllocator: not enough memory",
                "RuntimeError: DefaultCPUAllocator: not enough memory: you tried to allocate \
                 5242880 bytes.",
            ),
            Symptom::new("oom-kill event", "slurmstepd: error: Detected 1 oom-kill event(s)"),
        ],
        fix: GeneralFix::advice(
            "Use fewer DataLoader workers, or a smaller model or data set. Or give the job more \
             memory: --mem in Slurm, --memory in Docker, memory= in WSL's .wslconfig.",
        ),
        ruled_out: RuledOut::Never,
    };
);
