//! Loading and serving a model.

use crate::report::Examined::*;
use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

pub const NO_MODEL_BUFFER: Symptom = Symptom::new(
    "unable to allocate CUDA",
    "llama_model_load: error loading model: unable to allocate CUDA0 buffer",
);
pub const HEADS_NOT_DIVISIBLE: Symptom = Symptom::new(
    "must be divisible by tensor parallel size",
    "ValueError: Total number of attention heads (32) must be divisible by tensor parallel size \
     (3).",
)
.with(&[(Placeholder::Found, "32"), (Placeholder::Needed, "3")]);
pub const INCOMPLETE_BUFFER: Symptom = Symptom::new(
    "Error while deserializing header",
    "SafetensorError: Error while deserializing header: incomplete metadata, file not fully \
     covered",
);
pub const HEADER_TOO_LARGE: Symptom = Symptom::new(
    "header too large",
    "SafetensorError: Error while deserializing header: header too large",
)
.generic();
pub const NOT_IN_FILE_BOUNDS: Symptom = Symptom::new(
    "data is not within the file bounds",
    "llama_model_load: error loading model: tensor 'output.weight' data is not within the file \
     bounds, model is corrupted or incomplete",
);
pub const NO_BFLOAT16: Symptom = Symptom::new(
    "Bfloat16 is only supported on GPUs",
    "ValueError: Bfloat16 is only supported on GPUs with compute capability of at least 8.0.",
);
pub const NO_FP8: Symptom = Symptom::new(
    "type fp8e4nv not supported in this architecture",
    "ValueError: type fp8e4nv not supported in this architecture.",
);

codes!(
    pub static MODEL_TOO_LARGE: Kind = Kind {
        code: "model-too-large",
        check: Some(CheckId::Model),
        scope: Scope::Job,
        title: "The model does not fit on the GPUs",
        explanation: "A model needs memory for its weights, for a cache that grows with the \
                      context, and for the engine's own work. This is a failure if the weights and \
                      the cache alone cannot fit. It is a warning if only our estimate of the rest \
                      does not, or if the engine would leave layers on the CPU. The figures are \
                      for inference: training needs several times as much.",
        symptoms: &[
            Symptom::new(
                "larger than the available KV cache memory",
                "ValueError: To serve at least one request with the model's max seq len (131072), \
                 (4.54 GiB KV cache is needed, which is larger than the available KV cache memory \
                 (1.71 GiB).",
            ),
            Symptom::new(
                "No available memory for the cache blocks",
                "ValueError: No available memory for the cache blocks.",
            ),
            NO_MODEL_BUFFER,
            HEADS_NOT_DIVISIBLE,
        ],
        fix: GeneralFix::run(
            "Use a shorter context, a quantized model or more GPUs. This command gives the \
             figures.",
            "cuda-preflight --model PATH",
        ),
        ruled_out: RuledOut::When(&[Check(CheckId::Model)]),
    };

    pub static MODEL_INCOMPLETE: Kind = Kind {
        code: "model-incomplete",
        check: Some(CheckId::Model),
        scope: Scope::Job,
        title: "Some of the model's files are missing or cut short",
        explanation: "A download was interrupted, or the disk was full. Or the model was cloned \
                      without Git LFS, which leaves small text files in place of the weights.",
        symptoms: &[INCOMPLETE_BUFFER, HEADER_TOO_LARGE, NOT_IN_FILE_BOUNDS],
        fix: GeneralFix::advice("Download the model again. In a git clone, run git lfs pull."),
        ruled_out: RuledOut::When(&[Check(CheckId::Model)]),
    };

    pub static FEATURE_UNSUPPORTED: Kind = Kind {
        code: "feature-unsupported",
        check: Some(CheckId::Gpu),
        scope: Scope::Job,
        title: "The GPU is too old for bf16, FP8 or FlashAttention",
        explanation: "bf16 and FlashAttention 2 need compute capability 8.0 (Ampere), and FP8 \
                      needs 8.9 (Ada). Many engines fall back to float16 by themselves, and \
                      others stop.",
        symptoms: &[
            NO_BFLOAT16,
            Symptom::new(
                "FlashAttention only supports Ampere GPUs or newer",
                "RuntimeError: FlashAttention only supports Ampere GPUs or newer.",
            ),
            NO_FP8,
        ],
        fix: GeneralFix::advice(
            "Use float16 in place of bf16 or FP8 (in vLLM: --dtype half), and sdpa in place of \
             FlashAttention. Or use a newer GPU.",
        ),
        ruled_out: RuledOut::Never,
    };
);
