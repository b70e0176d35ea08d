//! What to do about running out of GPU memory, in the words of the program.

use super::memory_stats::MemoryStats;
use super::scan::KnownProgram;
use crate::report::{Fix, Step};

pub fn shrink(stats: &MemoryStats, program: Option<KnownProgram>) -> Fix {
    if let Some(tokens) = stats.get("tokens") {
        return Fix::advice(format!(
            "Give vLLM --max-model-len {}, or a higher --gpu-memory-utilization.",
            tokens.0
        ));
    }
    Fix::advice(match program {
        Some(KnownProgram::Vllm) => {
            "Give vLLM a lower --max-model-len or --max-num-seqs, or --enforce-eager. If the weights \
             do not fit, use a quantized model or --tensor-parallel-size."
        }
        Some(KnownProgram::Sglang) => {
            "If SGLang fails as it starts, give it a higher --mem-fraction-static or --tp-size. If it \
             fails later, give it a lower --mem-fraction-static or --chunked-prefill-size."
        }
        Some(KnownProgram::LlamaCpp) => {
            "Give llama.cpp a lower --n-gpu-layers or --ctx-size, or use a more quantized model."
        }
        Some(KnownProgram::Ollama) => {
            "Give Ollama a lower num_ctx or num_gpu, or use a smaller model."
        }
        Some(KnownProgram::ComfyUi) => {
            "Use a smaller picture, fewer frames, a tiled VAE decode or an FP8 model. Or start \
             ComfyUI with --lowvram or --reserve-vram 2."
        }
        None => {
            "Use a smaller batch or model, lower precision, gradient checkpointing, or a larger GPU."
        }
    })
}

pub fn stop_growth() -> Fix {
    Fix::advice(
        "Limit the length of a sample. Look for tensors that are kept from step to step: add up \
         loss.item(), not loss, and evaluate without gradients.",
    )
}

/// For vLLM, which says what was free when it started.
pub fn smaller_share(stats: &MemoryStats) -> Option<Fix> {
    let percent = stats.get("start")?.0.saturating_mul(100).checked_div(stats.get("total")?.0)?;
    let percent = percent.checked_sub(2).filter(|percent| *percent > 0)?;
    Some(Fix::advice(format!("Give vLLM --gpu-memory-utilization 0.{percent:02}")))
}

pub fn defragment(stats: &MemoryStats) -> Fix {
    // Only TensorFlow and XLA speak of a pool.
    if stats.pool().is_some() {
        return Fix::new(
            "Use CUDA's own memory allocator. For JAX, set XLA_PYTHON_CLIENT_ALLOCATOR=platform \
             instead.",
            [Step::set("TF_GPU_ALLOCATOR", "cuda_malloc_async")],
        );
    }
    Fix::new(
        "Let PyTorch join the pieces. Before PyTorch 2.1, use the value max_split_size_mb:128.",
        [Step::set("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")],
    )
}
