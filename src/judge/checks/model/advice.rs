//! The changes with which a model would fit, in the words of the job's engine.

use super::fit::Setup;
use super::room::{Room, layout_for};
use crate::judge::job::{CacheType, Engine, Serving};
use crate::judge::stack::Stack;
use crate::report::Fix;
use crate::util::text;
use crate::util::units::Size;

/// A shorter one is of no use.
const MIN_CONTEXT: u64 = 1024;
const MAX_GPUS: u64 = 64;

pub fn all(stack: &Stack, setup: &Setup, room: &Room, is_certain: bool) -> Vec<Fix> {
    let fixes = [
        larger_budget(setup, room),
        shorter_context(stack, setup, room),
        smaller_cache(stack, setup, room),
        more_gpus(stack, setup, room),
        fewer_layers(setup, room),
        is_certain.then(|| smaller_weights(setup, room)).flatten(),
    ];
    fixes.into_iter().flatten().map(Fix::advice).collect()
}

fn context(setup: &Setup) -> u64 {
    setup.required_context().unwrap_or(MIN_CONTEXT)
}

fn fits(setup: &Setup, room: &Room) -> bool {
    setup.need(context(setup)).likely() <= room.usable()
}

fn larger_budget(setup: &Setup, room: &Room) -> Option<String> {
    const MAX_FRACTION: f64 = 0.95;
    let needed = setup.need(context(setup)).likely();
    let fraction = (needed.0 as f64 / room.total.0 as f64 * 100.0).ceil() / 100.0;
    (setup.serving.engine == Some(Engine::Vllm) && needed <= room.free && fraction <= MAX_FRACTION)
        .then(|| format!("Let vLLM take more of the GPU: --gpu-memory-utilization {fraction:.2}"))
}

fn shorter_context(stack: &Stack, setup: &Setup, room: &Room) -> Option<String> {
    setup.required_context()?;
    let tokens = setup.longest_context(room.usable())? / MIN_CONTEXT * MIN_CONTEXT;
    let option = match setup.serving.engine {
        Some(Engine::Vllm) => format!("--max-model-len {tokens}"),
        Some(Engine::Sglang) => format!("--context-length {tokens}"),
        Some(Engine::LlamaCpp) => format!("--ctx-size {tokens}"),
        None => stack.caller().with("context", tokens),
    };
    (tokens > 0).then(|| format!("Use a context of {} tokens: {option}", text::number(tokens)))
}

fn smaller_cache(stack: &Stack, setup: &Setup, room: &Room) -> Option<String> {
    setup.required_context()?;
    let (cache_type, option) = match (setup.serving.engine, setup.model.is_gguf) {
        (Some(Engine::LlamaCpp), _) => {
            (CacheType::Q8, "--cache-type-k q8_0 --cache-type-v q8_0".to_owned())
        }
        (None, true) => (CacheType::Q8, stack.caller().with("kv-cache-dtype", "q8_0")),
        (Some(Engine::Sglang), _) => (CacheType::FP8, "--kv-cache-dtype fp8_e5m2".to_owned()),
        (Some(Engine::Vllm), _) => (CacheType::FP8, "--kv-cache-dtype fp8".to_owned()),
        (None, false) => (CacheType::FP8, stack.caller().with("kv-cache-dtype", "fp8")),
    };
    fits(&Setup { cache_type, ..*setup }, room)
        .then(|| format!("Keep the cache in 8 bits: {option}"))
}

fn more_gpus(stack: &Stack, setup: &Setup, room: &Room) -> Option<String> {
    let layouts = (setup.layout.gpus() + 1..=MAX_GPUS).map(|gpus| layout_for(setup.model, gpus));
    let mut layouts = layouts.filter(|layout| setup.model.is_gguf || layout.stages == 1);
    let count = layouts.find(|layout| fits(&Setup { layout: *layout, ..*setup }, room))?.gpus();
    let option = match setup.serving.engine {
        Some(Engine::Vllm) => format!(": --tensor-parallel-size {count}"),
        Some(Engine::Sglang) => format!(": --tp-size {count}"),
        Some(Engine::LlamaCpp) => ".".to_owned(),
        None => format!(": {}", stack.caller().with("gpus", count)),
    };
    let here = stack.machine.visible_gpus();
    let elsewhere = (count > here as u64).then(|| format!(" (this machine has {here})"));
    Some(format!("Use {count} such GPUs{}{option}", elsewhere.unwrap_or_default()))
}

fn fewer_layers(setup: &Setup, room: &Room) -> Option<String> {
    let all = setup.model.layers.filter(|_| setup.model.is_gguf)?;
    let fits_with = |layers: &u64| {
        let serving = &Serving { gpu_layers: Some(*layers), ..setup.serving.clone() };
        fits(&Setup { serving, ..*setup }, room)
    };
    let layers = (1..all).rfind(fits_with)?;
    Some(format!("Put only {layers} of its {all} layers on the GPU: --n-gpu-layers {layers}"))
}

fn smaller_weights(setup: &Setup, room: &Room) -> Option<String> {
    let need = setup.need(context(setup));
    let left = room.usable().minus(need.cache).minus(need.overhead);
    let whole = Size(left.0.saturating_mul(setup.layout.gpus()));
    (left.0 > 0).then(|| format!("Use a smaller or more quantized model, of at most {whole}."))
}
