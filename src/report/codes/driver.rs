use crate::report::Examined::*;
use crate::report::symptoms::*;
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

codes! {
    pub static DRIVER_MISSING: Kind = Kind {
        code: "driver-missing",
        check: Some(CheckId::Driver),
        scope: Scope::Machine,
        title: "The NVIDIA driver is not installed",
        explanation: "Every CUDA program needs the driver to reach the GPU. Its library is \
                      libcuda.so.1 (nvcuda.dll on Windows). pip, conda and the CUDA toolkit do \
                      not include it.",
        symptoms: &[NO_DRIVER, NO_LIBCUDA, NO_CUDA_DRIVERS, NO_NVIDIA_SMI],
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
        symptoms: &[CANNOT_COMMUNICATE, KERNEL_DRIVER_NOT_RUNNING, KEY_REJECTED],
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
            NVML_VERSION_MISMATCH,
            UNSUPPORTED_COMBINATION,
            FORWARD_COMPATIBILITY,
            DSO_VERSION,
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
        symptoms: &[FILE_TOO_SHORT, EMPTY_LIBRARY, NOT_WIN32],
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
        symptoms: &[STUB_LIBRARY, STUB_IN_NUMBA, OLD_STUB_IN_NUMBA],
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
        symptoms: &[TORCH_DRIVER_TOO_OLD, INVALID_IMAGE, INSUFFICIENT_DRIVER],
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
        symptoms: &[LEGACY_GPU, GPU_IGNORED],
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
        symptoms: &[NO_DEVICES_FOUND, OPEN_MODULES],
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
        symptoms: &[SEGFAULT],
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
        symptoms: &[NOT_YET_INITIALIZED, SYSTEM_NOT_READY],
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
        symptoms: &[CUINIT_FAILED, UNKNOWN_ERROR, INITIALIZATION_FAILED, OS_CALL_FAILED],
        fix: GeneralFix::advice(
            "Reboot. If that does not help, look for NVRM or Xid errors in the system log.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, Check(CheckId::Driver)]),
    };
}
