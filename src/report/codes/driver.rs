//! The driver and its libraries.

use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};
use crate::snapshot::{FrameworkId, Os};

pub const NO_DRIVER: Symptom = Symptom::new(
    "Found no NVIDIA driver on your system",
    "RuntimeError: Found no NVIDIA driver on your system. Please check that you have an \
     NVIDIA GPU and installed a driver from http://www.nvidia.com/Download/index.aspx",
)
.by(FrameworkId::Torch);
pub const NO_LIBCUDA: Symptom = Symptom::new(
    "libcuda.so.1: cannot open shared object file",
    "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory",
)
.on(Os::Linux);
pub const KEY_REJECTED: Symptom = Symptom::new(
    "could not insert 'nvidia'",
    "modprobe: ERROR: could not insert 'nvidia': Key was rejected by service",
)
.on(Os::Linux);
pub const UNSUPPORTED_COMBINATION: Symptom = Symptom::new(
    "system has unsupported display driver / cuda driver combination",
    "Error 803: system has unsupported display driver / cuda driver combination",
);
pub const FORWARD_COMPATIBILITY: Symptom = Symptom::new(
    "forward compatibility was attempted on non supported HW",
    "Error 804: forward compatibility was attempted on non supported HW",
);
pub const UNSATISFIED_CONDITION: Symptom = Symptom::new(
    "unsatisfied condition: cuda",
    "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8",
)
.with(&[(Placeholder::Needed, "cuda>=12.8")]);
pub const STUB_IN_NUMBA: Symptom = Symptom::new(
    "CUDA_ERROR_STUB_LIBRARY",
    "CudaAPIError: [34] Call to cuInit results in CUDA_ERROR_STUB_LIBRARY",
);
pub const NO_DEVICES_FOUND: Symptom = Symptom::whole("No devices were found");
pub const OS_CALL_FAILED: Symptom = Symptom::new(
    "OS call failed or operation not supported on this OS",
    "Error 304: OS call failed or operation not supported on this OS",
);

codes!(
    pub static DRIVER_MISSING: Kind = Kind {
        code: "driver-missing",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The NVIDIA driver is not installed",
        explanation: "Every CUDA program needs the driver to reach the GPU. Its library is \
                      libcuda.so.1 (nvcuda.dll on Windows). pip, conda and the CUDA toolkit do \
                      not include it.",
        symptoms: &[
            NO_DRIVER,
            NO_LIBCUDA,
            Symptom::new(
                "Could not find cuda drivers on your machine",
                "Could not find cuda drivers on your machine, GPU will not be used.",
            )
            .by(FrameworkId::Tensorflow),
            Symptom::new("nvidia-smi: command not found", "bash: nvidia-smi: command not found")
                .on(Os::Linux),
        ],
        fix: GeneralFix::advice(
            "Install the driver from your Linux distribution or from \
             https://www.nvidia.com/drivers, then reboot. With WSL, install it in Windows. With a \
             container, install it on the host.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_OFF_PATH: Kind = Kind {
        code: "driver-off-path",
        check: Some(CheckId::Driver),
        scope: Scope::Job,
        title: "The driver is installed, but programs do not find it",
        explanation: "GKE, Colab, WSL and NixOS put the driver's libraries in a folder of their \
                      own. Programs find them only if that folder is on the library path. Setting \
                      LD_LIBRARY_PATH to something else can remove it.",
        symptoms: &[NO_DRIVER, NO_LIBCUDA],
        fix: GeneralFix::advice("Add the folder that contains libcuda.so.1 to LD_LIBRARY_PATH."),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_NOT_LOADED: Kind = Kind {
        code: "driver-not-loaded",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver is installed, but it is not running",
        explanation: "The driver's kernel module is not loaded. Usually the machine was not \
                      rebooted after the install, or the Linux kernel was updated and the module \
                      was not rebuilt. Secure Boot and the nouveau driver can also block it.",
        symptoms: &[
            Symptom::new(
                "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver",
                "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. \
                 Make sure that the latest NVIDIA driver is installed and running.",
            ),
            Symptom::new(
                "kernel driver does not appear to be running on this host",
                "kernel driver does not appear to be running on this host (gpu01): \
                 /proc/driver/nvidia/version does not exist",
            )
            .on(Os::Linux)
            .by(FrameworkId::Tensorflow),
            KEY_REJECTED,
        ],
        fix: GeneralFix::run(
            "Reboot. If that does not help, load the module yourself. The command prints the \
             reason if it fails.",
            "sudo modprobe nvidia",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_LIBRARY_MISMATCH: Kind = Kind {
        code: "driver-library-mismatch",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver's libraries do not match the running driver",
        explanation: "The libraries and the kernel module must have exactly the same version. An \
                      update, often an automatic one, replaces the libraries at once. The old \
                      module keeps running until you reboot.",
        symptoms: &[
            Symptom::whole("Failed to initialize NVML: Driver/library version mismatch"),
            UNSUPPORTED_COMBINATION,
            FORWARD_COMPATIBILITY,
            Symptom::new(
                "does not match DSO version",
                "kernel version 550.120.0 does not match DSO version 560.35.5 -- cannot find \
                 working devices in this configuration",
            )
            .on(Os::Linux)
            .by(FrameworkId::Tensorflow),
        ],
        fix: GeneralFix::advice("Reboot. If that does not help, reinstall the driver."),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_LIBRARY_BROKEN: Kind = Kind {
        code: "driver-library-broken",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver's library is damaged",
        explanation: "The file is empty or incomplete, or it needs another library that is \
                      missing. A container image that was built with the NVIDIA runtime can \
                      contain empty copies of the driver's files.",
        symptoms: &[
            Symptom::new(
                "libcuda.so.1: file too short",
                "ImportError: /usr/lib/x86_64-linux-gnu/libcuda.so.1: file too short",
            )
            .on(Os::Linux),
            Symptom::new(
                "is empty, not checked",
                "/sbin/ldconfig.real: File /usr/lib/x86_64-linux-gnu/libcuda.so.418.56 is empty, \
                 not checked.",
            )
            .on(Os::Linux)
            .generic(),
            Symptom::new(
                "is not a valid Win32 application",
                "OSError: [WinError 193] %1 is not a valid Win32 application",
            )
            .on(Os::Windows)
            .generic(),
        ],
        fix: GeneralFix::advice(
            "Reinstall the driver. In a container image, delete the empty libcuda and libnvidia \
             files instead.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_STUB: Kind = Kind {
        code: "driver-stub",
        check: Some(CheckId::Driver),
        scope: Scope::Job,
        title: "A placeholder (stub) library is loaded instead of the driver",
        explanation: "The CUDA toolkit has a stubs folder with a placeholder libcuda. It is only \
                      for building programs, and every call to it fails. This is a failure when \
                      the name libcuda.so.1 leads to the stub. It is a warning when only \
                      libcuda.so does, because few programs use that name.",
        symptoms: &[
            Symptom::new(
                "CUDA driver is a stub library",
                "CUDA error: CUDA driver is a stub library",
            ),
            STUB_IN_NUMBA,
            Symptom::new(
                "Call to cuInit results in UNKNOWN_CUDA_ERROR",
                "CudaAPIError: [-1] Call to cuInit results in UNKNOWN_CUDA_ERROR",
            ),
        ],
        fix: GeneralFix::advice(
            "Remove the stubs folder from LD_LIBRARY_PATH and from /etc/ld.so.conf.d.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_TOO_OLD: Kind = Kind {
        code: "driver-too-old",
        check: Some(CheckId::Driver),
        scope: Scope::Job,
        title: "The driver is too old for this CUDA version or this GPU",
        explanation: "A driver supports its own major version of CUDA and all older ones. For \
                      example, a driver for CUDA 12.2 also runs CUDA 11.8 and 12.8, but not 13.0. \
                      Before CUDA 11, the minor version counted too. A new GPU also needs a new \
                      driver.",
        symptoms: &[
            Symptom::new(
                "The NVIDIA driver on your system is too old",
                "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old \
                 (found version 11040).",
            )
            .by(FrameworkId::Torch)
            .with(&[(Placeholder::Found, "11040")]),
            Symptom::new(
                "device kernel image is invalid",
                "Triton Error [CUDA]: device kernel image is invalid",
            )
            .by(FrameworkId::Triton),
            Symptom::new(
                "CUDA driver version is insufficient for CUDA runtime version",
                "CUDA error: CUDA driver version is insufficient for CUDA runtime version",
            ),
            UNSATISFIED_CONDITION,
        ],
        fix: GeneralFix::run(
            "Update the driver, or install a build for an older CUDA version. This command finds \
             one.",
            "cuda-preflight recommend",
        ),
        ruled_out: RuledOut::When(&[Framework, Check(CheckId::Driver)]),
    };

    pub static DRIVER_DROPPED_GPU: Kind = Kind {
        code: "driver-dropped-gpu",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver is too new for this GPU",
        explanation: "New drivers ignore old GPUs. The last driver for Kepler is 470. The last \
                      for Maxwell, Pascal and Volta (such as the GTX 1080 and the V100) is 580.",
        symptoms: &[
            Symptom::new(
                "Legacy drivers. Please visit",
                "NVRM: The NVIDIA GeForce GTX 1080 GPU installed in this system is supported \
                 through the NVIDIA 580.xx Legacy drivers. Please visit \
                 http://www.nvidia.com/object/unix.html for more information.",
            )
            .with(&[(Placeholder::Gpu, "GeForce GTX 1080"), (Placeholder::Needed, "580")]),
            Symptom::new(
                "NVIDIA driver will ignore this GPU",
                "NVRM: The 595.71.05 NVIDIA driver will ignore this GPU.",
            ),
        ],
        fix: GeneralFix::advice(
            "Install the last driver that supports the GPU: 470 for Kepler, or 580 for Maxwell, \
             Pascal and Volta.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static OPEN_MODULE_NEEDED: Kind = Kind {
        code: "open-module-needed",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "This GPU needs the \"open\" version of the driver",
        explanation: "NVIDIA's Linux driver comes with an open or a proprietary kernel module. \
                      Blackwell (such as the RTX 5090) and newer GPUs work only with the open \
                      one. The proprietary one loads, but finds no GPU.",
        symptoms: &[
            NO_DEVICES_FOUND,
            Symptom::new(
                "requires use of the NVIDIA open kernel modules",
                "NVRM: The NVIDIA GPU 0000:02:00.0 (PCI ID: 10de:2c31) installed in this system \
                 requires use of the NVIDIA open kernel modules.",
            ),
        ],
        fix: GeneralFix::advice(
            "Install the driver package that has \"open\" in its name, then reboot.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_HUNG: Kind = Kind {
        code: "driver-hung",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver does not answer",
        explanation: "A call to the driver was still running when the time limit ended. Your job, \
                      or nvidia-smi, would wait at the same place and print nothing. A failing \
                      GPU can cause this. A large server without persistence mode can also be \
                      this slow while it is healthy.",
        symptoms: &[],
        fix: GeneralFix::run(
            "Check again with more time. If the driver still does not answer, reboot.",
            "cuda-preflight --timeout 300",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_CRASHED: Kind = Kind {
        code: "driver-crashed",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver crashed during the check",
        explanation: "A call to CUDA or NVML (the library behind nvidia-smi) crashed, or would \
                      not stop printing. Frameworks make the same calls. Usually a driver update \
                      did not finish, or a library in LD_PRELOAD is the cause. It is only a \
                      warning when CUDA works, and NVML starts but fails to answer one question.",
        symptoms: &[Symptom::whole("Segmentation fault (core dumped)").generic()],
        fix: GeneralFix::advice(
            "Unset LD_PRELOAD if it is set. Otherwise reinstall the driver, then reboot.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static FORWARD_COMPAT_MISMATCH: Kind = Kind {
        code: "forward-compat-mismatch",
        check: Some(CheckId::Driver),
        scope: Scope::Job,
        title: "The cuda-compat library does not work with this driver or GPU",
        explanation: "CUDA container images include the cuda-compat package, which runs a newer \
                      libcuda on an older driver. This works only on data center GPUs, and only \
                      with some older drivers. Everywhere else, the host's own libcuda must be \
                      used.",
        symptoms: &[FORWARD_COMPATIBILITY, UNSUPPORTED_COMBINATION],
        fix: GeneralFix::advice(
            "Remove the compat folder from LD_LIBRARY_PATH and from /etc/ld.so.conf.d, or use an \
             image with an older CUDA version.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static FABRIC_NOT_READY: Kind = Kind {
        code: "fabric-not-ready",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The links between the GPUs (NVSwitch) are not ready",
        explanation: "On HGX and DGX servers, CUDA starts only after the nvidia-fabricmanager \
                      service has set up the links. This takes some time after each boot. The \
                      service must have exactly the same version as the driver. In a virtual \
                      machine that has no NVSwitch, the provider must run it.",
        symptoms: &[
            Symptom::new("system not yet initialized", "Error 802: system not yet initialized"),
            Symptom::new(
                "CUDA_ERROR_SYSTEM_NOT_READY",
                "Failed call to cuInit: CUDA_ERROR_SYSTEM_NOT_READY: system not yet initialized",
            ),
        ],
        fix: GeneralFix::run(
            "Install nvidia-fabricmanager with the driver's version, and start it.",
            "sudo systemctl enable --now nvidia-fabricmanager",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static CUDA_INIT_FAILED: Kind = Kind {
        code: "cuda-init-failed",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "CUDA does not start",
        explanation: "The driver is installed, but it returns an error when CUDA starts. The \
                      report shows the error, and the likely cause if it finds one.",
        symptoms: &[
            Symptom::new("failed call to cuInit", "failed call to cuInit: CUDA_ERROR_UNKNOWN")
                .with(&[(Placeholder::Found, "CUDA_ERROR_UNKNOWN")]),
            Symptom::new(
                "CUDA unknown error",
                "UserWarning: CUDA initialization: CUDA unknown error - this may be due to an \
                 incorrectly set up environment, e.g. changing env variable CUDA_VISIBLE_DEVICES \
                 after program start.",
            )
            .by(FrameworkId::Torch),
            Symptom::new(
                "CUDA driver initialization failed",
                "RuntimeError: CUDA driver initialization failed, you might not have a CUDA gpu.",
            )
            .by(FrameworkId::Torch),
            OS_CALL_FAILED,
        ],
        fix: GeneralFix::advice(
            "Reboot. If that does not help, look for NVRM or Xid errors in the system log.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };

    pub static DRIVER_FAILS_AFTER_REBOOT: Kind = Kind {
        code: "driver-fails-after-reboot",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The driver works now, but will not after the next reboot",
        explanation: "An update has installed a Linux kernel that has no NVIDIA module, or a \
                      driver that does not support this GPU. The old ones run until you reboot, \
                      so there is still time. The next kernel is the one that GRUB's settings \
                      name, or else the newest.",
        symptoms: &[],
        fix: GeneralFix::advice(
            "Before you reboot, install the headers of the newest kernel and build the module, or \
             go back to the last driver for your GPU.",
        ),
        ruled_out: RuledOut::Never,
    };
);
