//! Containers, shared memory, limits and folders.

use super::{ALLOCATION_FAILED, NCCL_SYSTEM_ERROR, NO_DRIVER, NO_LIBCUDA};
use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::Os;

pub const NVML_UNKNOWN_ERROR: Symptom = Symptom::whole("Failed to initialize NVML: Unknown Error");
pub const BUS_ERROR: Symptom = Symptom::new(
    "is killed by signal: Bus error",
    "RuntimeError: DataLoader worker (pid 125) is killed by signal: Bus error.",
);
pub const CANNOT_MAP_SEGMENT: Symptom = Symptom::new(
    "failed to map segment from shared object",
    "ImportError: cuda_utils.so: failed to map segment from shared object",
);
pub const FOLDER_MISSING: Symptom = Symptom::new(
    "No such file or directory",
    "FileNotFoundError: [Errno 2] No such file or directory: '/.triton'",
)
.generic()
.with(&[(Placeholder::Found, "/.triton")]);
pub const FOLDER_DENIED: Symptom =
    Symptom::new("Permission denied", "PermissionError: [Errno 13] Permission denied: '/.triton'")
        .generic()
        .with(&[(Placeholder::Found, "/.triton")]);
pub const DISK_FULL: Symptom =
    Symptom::new("No space left on device", "OSError: [Errno 28] No space left on device")
        .generic();

codes!(
    pub static CONTAINER_NO_GPU: Kind = Kind {
        code: "container-no-gpu",
        check: Some(CheckId::Host),
        scope: Scope::Machine,
        title: "The container cannot use the host's GPUs",
        explanation: "A container gets the GPUs and the driver only if you ask for them when you \
                      start it. A running container can also lose them when systemd reloads on \
                      the host. Installing a driver inside the image does not help.",
        symptoms: &[
            Symptom::new(
                "The NVIDIA Driver was not detected",
                "WARNING: The NVIDIA Driver was not detected. GPU functionality will not be \
                 available.",
            ),
            NO_DRIVER,
            NVML_UNKNOWN_ERROR,
            NO_LIBCUDA,
        ],
        fix: GeneralFix::run(
            "Start the container with its GPUs. The host needs the NVIDIA Container Toolkit.",
            "docker run --gpus all IMAGE",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Container, Check(CheckId::Host)]),
    };

    pub static CONTAINER_NO_COMPUTE: Kind = Kind {
        code: "container-no-compute",
        check: Some(CheckId::Host),
        scope: Scope::Machine,
        title: "The container has nvidia-smi, but no CUDA",
        explanation: "A container gets the CUDA driver library only with the \"compute\" \
                      capability. With \"utility\" alone, nvidia-smi shows the GPU, but CUDA \
                      programs find no driver.",
        symptoms: &[
            NO_DRIVER,
            Symptom::new(
                "CUDA Version: N/A",
                "NVIDIA-SMI 535.129.03   Driver Version: 535.129.03   CUDA Version: N/A",
            ),
            NO_LIBCUDA,
        ],
        fix: GeneralFix::run(
            "Start the container with the compute capability.",
            "docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility IMAGE",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Container, Check(CheckId::Host)]),
    };

    pub static SHM_SMALL: Kind = Kind {
        code: "shm-small",
        check: Some(CheckId::Host),
        scope: Scope::Job,
        title: "Shared memory (/dev/shm) is too small",
        explanation: "Docker gives a container only 64 MiB. PyTorch's DataLoader workers send \
                      every batch through it. NCCL, the library for multi-GPU jobs, also uses it \
                      when the GPUs cannot reach each other directly: 74 to 148 MiB for four \
                      GPUs. The real need depends on the job, so this is a warning.",
        symptoms: &[
            NCCL_SYSTEM_ERROR,
            Symptom::new(
                "Error while creating shared memory segment",
                "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-1YsMbG (size \
                 7340384)",
            ),
            Symptom::new(
                "posix_fallocate failed",
                "NCCL WARN Call to posix_fallocate failed: No space left on device",
            ),
            BUS_ERROR,
            Symptom::new(
                "out of shared memory",
                "RuntimeError: DataLoader worker (pid 47) is killed by signal: Bus error. It is \
                 possible that dataloader's workers are out of shared memory.",
            )
            .generic(),
            Symptom::new(
                "insufficient shared memory",
                "ERROR: Unexpected bus error encountered in worker. This might be caused by \
                 insufficient shared memory (shm).",
            ),
        ],
        fix: GeneralFix::run(
            "Start the container with more shared memory.",
            "docker run --shm-size=8g IMAGE",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Container, Check(CheckId::Host)]),
    };

    pub static SHM_UNWRITABLE: Kind = Kind {
        code: "shm-unwritable",
        check: Some(CheckId::Host),
        scope: Scope::Job,
        title: "Shared memory (/dev/shm) is missing or read-only",
        explanation: "NCCL, PyTorch's DataLoader workers and Python's multiprocessing all create \
                      files there.",
        symptoms: &[
            Symptom::new(
                "Call to shm_open failed",
                "NCCL WARN Call to shm_open failed : Permission denied",
            ),
            NCCL_SYSTEM_ERROR,
        ],
        fix: GeneralFix::advice("Mount /dev/shm so that everyone can write to it (mode 1777)."),
        ruled_out: RuledOut::When(&[RealMachine, Container, Check(CheckId::Host)]),
    };

    pub static MEMLOCK_LOW: Kind = Kind {
        code: "memlock-low",
        check: Some(CheckId::Host),
        scope: Scope::Job,
        title: "The limit on locked memory is too low for InfiniBand",
        explanation: "NCCL must lock the memory that it gives to the network adapter. The limit \
                      that counts is the one in the job's own processes. It can differ from the \
                      one in limits.conf.",
        symptoms: &[
            Symptom::new(
                "Call to ibv_reg_mr",
                "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory",
            ),
            Symptom::new(
                "Call to ibv_create_cq failed",
                "NCCL WARN Call to ibv_create_cq failed with error Cannot allocate memory",
            ),
            Symptom::new(
                "Call to ibv_create_qp failed",
                "NCCL WARN Call to ibv_create_qp failed with error Cannot allocate memory",
            ),
        ],
        fix: GeneralFix::run(
            "Remove the limit in the shell that starts the job. With Docker, add --ulimit \
             memlock=-1 instead.",
            "ulimit -l unlimited",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Host)]),
    };

    pub static FOLDER_UNUSABLE: Kind = Kind {
        code: "folder-unusable",
        check: Some(CheckId::Host),
        scope: Scope::Job,
        title: "A temporary folder or a cache folder cannot be used",
        explanation: "TensorFlow, JAX and nvcc write files to the temporary folder when they \
                      compile. Triton and CuPy save compiled code in a cache folder. Triton also \
                      loads libraries from there, which fails if the folder is mounted with \
                      noexec.",
        symptoms: &[
            Symptom::new(
                "couldn't get temp CUBIN file name",
                "ptxas returned an error during compilation of ptx to sass: 'INTERNAL: couldn't \
                 get temp CUBIN file name'",
            ),
            CANNOT_MAP_SEGMENT,
            Symptom::new(
                "No usable temporary directory found",
                "FileNotFoundError: [Errno 2] No usable temporary directory found in ['/tmp', \
                 '/var/tmp', '/usr/tmp']",
            ),
        ],
        fix: GeneralFix::advice(
            "Set TMPDIR, TRITON_CACHE_DIR or CUPY_CACHE_DIR to a folder that you can write to. It \
             needs free space, and must not be mounted with noexec.",
        ),
        ruled_out: RuledOut::When(&[InstalledFramework, RealMachine]),
    };

    pub static PAGE_FILE_SMALL: Kind = Kind {
        code: "page-file-small",
        check: Some(CheckId::Host),
        scope: Scope::Machine,
        title: "The Windows page file is too small",
        explanation: "Windows lets programs use GPU memory only if RAM and the page file have \
                      room for the same amount. If the page file is off or limited, CUDA runs out \
                      of memory while the GPU still has some free. A page file that Windows \
                      manages grows when needed.",
        symptoms: &[
            ALLOCATION_FAILED,
            Symptom::new(
                "The paging file is too small for this operation to complete",
                "OSError: [WinError 1455] The paging file is too small for this operation to \
                 complete.",
            )
            .on(Os::Windows),
        ],
        fix: GeneralFix::run(
            "Run this command. In the window, choose Advanced and then Virtual memory, and let \
             Windows manage the page file. Then reboot.",
            "SystemPropertiesPerformance.exe",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Host)]),
    };
);
