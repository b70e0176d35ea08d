//! The tests that run on the GPUs, and between them.

use crate::report::Examined::*;
use crate::report::symptoms::Symptom;
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

pub const NO_JIT_LIBRARY: Symptom = Symptom::new(
    "PTX JIT compiler library not found",
    "RuntimeError: UNKNOWN: PTX JIT compiler library not found",
);
pub const NCCL_SYSTEM_ERROR: Symptom = Symptom::new(
    "unhandled system error",
    "NCCL operation ncclGroupEnd() failed: unhandled system error",
);
pub const NO_SOCKET_INTERFACE: Symptom =
    Symptom::new("no socket interface found", "NCCL WARN Bootstrap : no socket interface found");

codes!(
    pub static JIT_FAILED: Kind = Kind {
        code: "jit-failed",
        check: Some(CheckId::Jit),
        scope: Scope::Machine,
        title: "A small test program did not run on the GPU",
        explanation: "The driver compiles a small test kernel (a GPU program), and each GPU runs \
                      it. Every driver since CUDA 9.0 accepts this kernel. If it fails, the \
                      driver's installation or the GPU has a problem. A wrong result points to \
                      the hardware.",
        symptoms: &[
            Symptom::new(
                "a PTX JIT compilation failed",
                "CUDA_ERROR_INVALID_PTX: a PTX JIT compilation failed",
            ),
            NO_JIT_LIBRARY,
            Symptom::new(
                "ERROR_JIT_COMPILER_NOT_FOUND",
                "CUDA_ERROR_JIT_COMPILER_NOT_FOUND: PTX JIT compiler library not found",
            ),
            Symptom::new(
                "CUDA_ERROR_INVALID_PTX",
                "CUDA_ERROR_INVALID_PTX: a PTX JIT compilation failed",
            ),
        ],
        fix: GeneralFix::advice(
            "Reinstall the driver, then reboot. If the result was wrong, turn off any \
             overclocking and have the GPU tested.",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Jit)]),
    };

    pub static PEER_TRANSFER_FAILED: Kind = Kind {
        code: "peer-transfer-failed",
        check: Some(CheckId::Links),
        scope: Scope::Machine,
        title: "A direct copy between two GPUs does not work",
        explanation: "The driver says that the GPUs can reach each other's memory, but a copy \
                      hangs or delivers wrong data. Jobs on several GPUs then hang at their first \
                      step, or compute nonsense. The usual cause is the machine's IOMMU, or PCIe \
                      ACS. Only --deep tests this.",
        symptoms: &[],
        fix: GeneralFix::advice(
            "Set NCCL_P2P_DISABLE to 1. For a real fix, check the IOMMU and ACS in the BIOS.",
        ),
        ruled_out: RuledOut::When(&[RealMachine, LinksTested]),
    };

    pub static NCCL_FAILED: Kind = Kind {
        code: "nccl-failed",
        check: Some(CheckId::Links),
        scope: Scope::Job,
        title: "NCCL cannot connect the GPUs",
        explanation: "Frameworks use NCCL to exchange data between GPUs. It needs a network \
                      interface, even on one machine, and either direct copies or shared memory. \
                      --deep runs a small all-reduce, and finds out which of these fails.",
        symptoms: &[NCCL_SYSTEM_ERROR, NO_SOCKET_INTERFACE],
        fix: GeneralFix::run(
            "Find the cause with a real test.",
            "cuda-preflight --deep --gpus all",
        ),
        ruled_out: RuledOut::Never,
    };
);
