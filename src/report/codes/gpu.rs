//! The GPUs and their memory.

use super::{NO_DEVICES_FOUND, NO_DRIVER};
use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::FrameworkId;

pub const NO_CAPABLE_DEVICE: Symptom = Symptom::new(
    "no CUDA-capable device is detected",
    "CUDA error: no CUDA-capable device is detected",
);
pub const NO_GPUS_AVAILABLE: Symptom =
    Symptom::new("No CUDA GPUs are available", "RuntimeError: No CUDA GPUs are available")
        .by(FrameworkId::Torch);
pub const NO_DEVICE: Symptom = Symptom::new(
    "CUDA_ERROR_NO_DEVICE",
    "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected",
);
pub const DEVICE_OUT_OF_RANGE: Symptom = Symptom::new(
    "device >= 0 && device < num_gpus",
    "RuntimeError: device >= 0 && device < num_gpus INTERNAL ASSERT FAILED",
)
.by(FrameworkId::Torch);
pub const NO_DEVICE_HANDLE: Symptom = Symptom::new(
    "Unable to determine the device handle for GPU",
    "Unable to determine the device handle for GPU0000:03:00.0: Unknown Error",
)
.with(&[(Placeholder::Found, "0000:03:00.0")]);
pub const TORCH_OUT_OF_MEMORY: Symptom = Symptom::new(
    "CUDA out of memory",
    "RuntimeError: CUDA out of memory. Tried to allocate 2.56 GiB",
)
.by(FrameworkId::Torch);
pub const ALLOCATION_FAILED: Symptom = Symptom::new(
    "CUDA_ERROR_OUT_OF_MEMORY",
    "failed to allocate 1.00GiB (1073741824 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY: out \
     of memory",
);
pub const OUT_OF_MEMORY: Symptom =
    Symptom::new("CUDA error: out of memory", "RuntimeError: CUDA error: out of memory");
pub const CUBLAS_NOT_INITIALIZED: Symptom = Symptom::new(
    "CUBLAS_STATUS_NOT_INITIALIZED",
    "failed to create cublas handle: CUBLAS_STATUS_NOT_INITIALIZED",
);

codes!(
    pub static NO_GPU: Kind = Kind {
        code: "no-gpu",
        check: Some(CheckId::Gpu),
        scope: Scope::Machine,
        title: "This machine has no NVIDIA GPU",
        explanation: "Neither the system nor the driver finds an NVIDIA GPU. On a cluster, you \
                      may be on a login node. In a cloud or a hosted notebook, you may have \
                      chosen a machine type without a GPU.",
        symptoms: &[NO_CAPABLE_DEVICE, NO_GPUS_AVAILABLE, NO_DRIVER, NO_DEVICE, NO_DEVICES_FOUND],
        fix: GeneralFix::advice(
            "Use a machine with a GPU. On a cluster, ask the scheduler for one. In a cloud or a \
             hosted notebook, choose a GPU machine type.",
        ),
        ruled_out: RuledOut::When(&[RealMachine]),
    };

    pub static GPU_HIDDEN: Kind = Kind {
        code: "gpu-hidden",
        check: Some(CheckId::Gpu),
        scope: Scope::Job,
        title: "CUDA_VISIBLE_DEVICES hides the GPUs",
        explanation: "This variable lists the GPUs that CUDA may use, by number (the first is 0) \
                      or by UUID. CUDA stops reading at the first wrong entry. An empty value or \
                      a repeated entry hides every GPU. nvidia-smi ignores the variable, so it \
                      still shows them all.",
        symptoms: &[NO_CAPABLE_DEVICE, NO_GPUS_AVAILABLE, NO_DEVICE],
        fix: GeneralFix::advice(
            "Correct CUDA_VISIBLE_DEVICES, or unset it. On a cluster, ask the scheduler for a GPU \
             instead.",
        ),
        ruled_out: RuledOut::When(&[RealMachine]),
    };

    pub static TOO_FEW_GPUS: Kind = Kind {
        code: "too-few-gpus",
        check: Some(CheckId::Gpu),
        scope: Scope::Job,
        title: "The job needs more GPUs than CUDA sees",
        explanation: "--gpus or the job's launcher asks for more GPUs than are visible. Each \
                      process that is left without a GPU crashes when it starts.",
        symptoms: &[
            Symptom::new(
                "invalid device ordinal",
                "RuntimeError: CUDA error: invalid device ordinal",
            ),
            Symptom::new(
                "Duplicate GPU detected",
                "NCCL WARN Duplicate GPU detected : rank 0 and rank 2 both on CUDA device 1000",
            ),
            DEVICE_OUT_OF_RANGE,
        ],
        fix: GeneralFix::advice(
            "Start no more processes than there are GPUs, or get more GPUs. Check that \
             CUDA_VISIBLE_DEVICES does not hide any.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static GPU_BUSY: Kind = Kind {
        code: "gpu-busy",
        check: Some(CheckId::Gpu),
        scope: Scope::Machine,
        title: "The GPU does not accept another process",
        explanation: "In exclusive mode, only one process can use a GPU at a time. In prohibited \
                      mode, none can. Free memory makes no difference.",
        symptoms: &[
            Symptom::new(
                "CUDA-capable device(s) is/are busy or unavailable",
                "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable",
            ),
            Symptom::new(
                "all CUDA-capable devices are busy or unavailable",
                "RuntimeError: CUDA error: all CUDA-capable devices are busy or unavailable",
            ),
            Symptom::new(
                "CUDA_ERROR_DEVICE_UNAVAILABLE",
                "failed call to cuDevicePrimaryCtxRetain: CUDA_ERROR_DEVICE_UNAVAILABLE: \
                 CUDA-capable device(s) is/are busy or unavailable",
            ),
        ],
        fix: GeneralFix::run(
            "Wait for the other process to finish, or use another GPU. This command shows who is \
             using it.",
            "nvidia-smi",
        ),
        ruled_out: RuledOut::When(&[RealMachine]),
    };

    pub static GPU_UNHEALTHY: Kind = Kind {
        code: "gpu-unhealthy",
        check: Some(CheckId::Gpu),
        scope: Scope::Machine,
        title: "A GPU has a hardware problem",
        explanation: "The GPU is disconnected (\"fallen off the bus\"), or its memory has errors \
                      that could not be corrected. A restart may help. If the problem comes back, \
                      the GPU needs repair. Past errors are only a warning, unless the driver \
                      asks for a reset or cannot repair the memory.",
        symptoms: &[
            Symptom::new(
                "uncorrectable ECC error encountered",
                "RuntimeError: CUDA error: uncorrectable ECC error encountered",
            ),
            NO_DEVICE_HANDLE,
            Symptom::new(
                "GPU has fallen off the bus",
                "NVRM: GPU 0000:01:00.0: GPU has fallen off the bus.",
            ),
            Symptom::new(
                "GPU is lost",
                "Unable to determine the device handle for GPU0000:01:00.0: GPU is lost. Reboot \
                 the system to recover this GPU",
            ),
        ],
        fix: GeneralFix::advice(
            "Turn the machine off and on again. If the problem comes back, have the GPU checked \
             or replaced.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static GPU_DEGRADED: Kind = Kind {
        code: "gpu-degraded",
        check: Some(CheckId::Gpu),
        scope: Scope::Machine,
        title: "A GPU or one of its links works, but slowly",
        explanation: "The GPU is too hot or lacks power, a link is narrow or down, or a variable \
                      for debugging is set. In a job on several GPUs, all of them wait for the \
                      slowest.",
        symptoms: &[],
        fix: GeneralFix::run(
            "Check its cooling, its power and its slot. This command shows its state.",
            "nvidia-smi -q",
        ),
        ruled_out: RuledOut::When(&[RealMachine]),
    };

    pub static MIG_MISCONFIGURED: Kind = Kind {
        code: "mig-misconfigured",
        check: Some(CheckId::Gpu),
        scope: Scope::Machine,
        title: "MIG mode hides GPUs from CUDA",
        explanation: "MIG divides a GPU into smaller instances. In this mode CUDA sees only the \
                      instances, so a GPU without any is invisible. Before driver 570, one \
                      process can use only one instance, although nvidia-smi shows them all.",
        symptoms: &[NO_GPUS_AVAILABLE, DEVICE_OUT_OF_RANGE],
        fix: GeneralFix::advice(
            "Turn MIG off, or create an instance. Give each process exactly one instance with \
             CUDA_VISIBLE_DEVICES.",
        ),
        ruled_out: RuledOut::When(&[RealMachine]),
    };

    pub static GPU_ORDER_DIFFERS: Kind = Kind {
        code: "gpu-order-differs",
        check: Some(CheckId::Gpu),
        scope: Scope::Job,
        title: "CUDA and nvidia-smi number the GPUs differently",
        explanation: "CUDA puts the fastest GPU first. nvidia-smi sorts them by their slot. If \
                      the GPUs are different models, a number from nvidia-smi can select the \
                      wrong one.",
        symptoms: &[],
        fix: GeneralFix::advice("Set the variable CUDA_DEVICE_ORDER to PCI_BUS_ID."),
        ruled_out: RuledOut::When(&[RealMachine]),
    };

    pub static VRAM_LOW: Kind = Kind {
        code: "vram-low",
        check: Some(CheckId::Vram),
        scope: Scope::Job,
        title: "Not enough GPU memory is free",
        explanation: "Other processes are using the memory, or the job needs more than the GPU \
                      has. This is a failure when less than --min-vram is free, or when the GPU \
                      is too full to start anything. Without --min-vram, it is a warning when \
                      more than half of the memory is in use.",
        symptoms: &[
            TORCH_OUT_OF_MEMORY,
            OUT_OF_MEMORY,
            ALLOCATION_FAILED,
            Symptom::new(
                "CUBLAS_STATUS_ALLOC_FAILED",
                "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling \
                 `cublasCreate(handle)`",
            )
            .by(FrameworkId::Torch),
            CUBLAS_NOT_INITIALIZED,
            Symptom::new("Blas GEMM launch failed", "InternalError: Blas GEMM launch failed")
                .by(FrameworkId::Tensorflow),
        ],
        fix: GeneralFix::run(
            "Use a smaller batch or model, or stop other programs that use the GPU. This command \
             lists them.",
            "nvidia-smi",
        ),
        ruled_out: RuledOut::Never,
    };
);
