//! The model, the GPUs and the cache on the command lines of vLLM, SGLang and llama.cpp.

use std::num::NonZeroUsize;

use super::CommandReading;
use super::options::ProgramOptions;
use super::process::{ProcessState, Word};
use crate::judge::job::{CacheType, Context, Engine, Serving, tokens};
use crate::matrix::commands::{ProgramKind, Setting};
use crate::report::Certainty;
use crate::snapshot::{GpuCount, GpuRequest, Model, Sharing};

/// What an engine is told to serve.
pub struct Server {
    /// A path, or a name on Hugging Face.
    pub model: Option<String>,
    serving: Serving,
    quantizes: bool,
}

impl Server {
    /// What the options do not say is taken from the model's files.
    pub fn serving(&self, model: &Model) -> Serving {
        let mut serving = self.serving.clone();
        if self.quantizes && !model.is_quantized {
            let reason = "This is not certain, because --quantization makes the model smaller.";
            serving.certainty = serving.certainty.and(Certainty::uncertain(reason));
        }
        if serving.cache_type == CacheType::default() && model.has_fp8_cache {
            serving.cache_type = CacheType::FP8;
        }
        if serving.context == Context::Full && model.has_several_limits {
            serving.context = Context::FullInSomeReleases;
        }
        serving
    }
}

pub fn read(options: &mut ProgramOptions, reading: &mut CommandReading) {
    options.look_for_configuration(&reading.process, &reading.command.files);
    let mut server = match options.syntax.kind {
        ProgramKind::LlamaCpp => llama_cpp(options, reading),
        ProgramKind::Sglang => vllm_or_sglang(Engine::Sglang, options, reading),
        _ => vllm_or_sglang(Engine::Vllm, options, reading),
    };
    reading.doubt_gpus(options.certainty.clone());
    let serving = &mut server.serving;
    serving.certainty = options.certainty.clone().and(serving.certainty.clone());
    serving.downloads =
        server.model.as_ref().is_some_and(|model| !reading.process.folder.join(model).exists());
    reading.server = Some(server);
}

fn vllm_or_sglang(
    engine: Engine,
    options: &mut ProgramOptions,
    reading: &mut CommandReading,
) -> Server {
    let mut models =
        Vec::from_iter(options.operands.iter().filter_map(Word::text).map(str::to_owned));
    models.extend(options.all(Setting::Model).map(str::to_owned));
    if models.len() > 1 || options.operands.contains(&Word::Unknown) {
        options.doubt("a word that is no option");
    }
    if engine == Engine::Sglang && !options.has_options {
        options.doubt("SGLang's own recipe for this model");
    }
    let mut size = |setting| options.parsed(setting).unwrap_or(NonZeroUsize::MIN);
    let (tensor, stages) = (size(Setting::TensorParallel), size(Setting::PipelineParallel));
    let copies = size(Setting::DataParallel);
    let count = tensor.saturating_mul(stages).saturating_mul(copies);
    pick_gpus(options, &mut reading.process, Setting::Devices, |list| numbers(list, ""));
    pick_gpus(options, &mut reading.process, Setting::FirstDevice, |first| {
        let first = usize::from(first.parse::<u8>().ok()?);
        Some(Vec::from_iter(first..first + usize::from(u8::try_from(count.get()).ok()?)))
    });
    let is_stated = !options.spans_machines() && count.get() > 1;
    reading.gpus = GpuRequest {
        count: is_stated.then_some(GpuCount::First(count)),
        source: is_stated.then_some("the parallel sizes"),
        // Older releases of vLLM turn to a Ray cluster by themselves.
        sharing: if engine == Engine::Vllm { Sharing::Possible } else { Sharing::None },
        starts_ranks: true,
    };

    let context = options.value(Setting::Context, |text| match text {
        "-1" | "auto" => Some(Context::Fitted),
        _ => tokens(text).ok().map(Context::Tokens),
    });
    // vLLM does not start unless one request of the model's full length fits.
    let usual = if engine == Engine::Vllm { Context::Full } else { Context::Fitted };
    let cache_type = options.parsed(Setting::CacheType).unwrap_or_default();
    let memory_fraction = options.value(Setting::MemoryShare, |text| {
        text.parse().ok().filter(|part| (0.0..=1.0).contains(part))
    });
    let dtype = options.text(Setting::Dtype);
    let mut serving = Serving {
        engine: Some(engine),
        context: context.unwrap_or(usual),
        cache_type,
        parallel: Some((tensor.get() as u64, stages.get() as u64)),
        memory_fraction,
        avoids_bf16: matches!(dtype, Some("half" | "float16" | "float" | "float32")),
        keeps_float32: matches!(dtype, Some("float" | "float32")),
        ..Serving::default()
    };
    if copies.get() > 1 {
        let reason = "This is not certain, because data parallelism may spread a model's experts.";
        serving.certainty = Certainty::uncertain(reason);
    }
    let quantizes = options.text(Setting::Quantization).is_some();
    Server { model: models.into_iter().next(), serving, quantizes }
}

/// The engine numbers the GPUs that are visible to it.
fn pick_gpus(
    options: &mut ProgramOptions,
    process: &mut ProcessState,
    setting: Setting,
    numbers: impl Fn(&str) -> Option<Vec<usize>>,
) {
    options.value(setting, |text| process.pick_gpus(&numbers(text)?));
}

/// "CUDA0,CUDA2" with the prefix "CUDA" is 0 and 2.
pub fn numbers(list: &str, prefix: &str) -> Option<Vec<usize>> {
    list.split(',').map(|one| one.strip_prefix(prefix)?.parse().ok()).collect()
}

fn llama_cpp(options: &mut ProgramOptions, reading: &mut CommandReading) -> Server {
    if !options.operands.is_empty() {
        options.doubt("a word that is no option");
    }
    let fits = options.value(Setting::Fit, |text| match text {
        "on" | "1" | "true" | "enabled" => Some(true),
        "off" | "0" | "false" | "disabled" => Some(false),
        _ => None,
    });
    // With --fit off, llama.cpp puts every layer on the GPU unless an option limits them.
    let takes_all = fits == Some(false);
    let layers = options.value(Setting::GpuLayers, |text| match text {
        "auto" | "-1" => Some(None),
        "all" => Some(Some(u64::MAX)),
        count => count.parse().ok().map(Some),
    });
    let context = match options.parsed(Setting::Context) {
        Some(count @ 1..) => Context::Tokens(count),
        _ if takes_all => Context::Full,
        Some(0) => Context::FullInSomeReleases,
        None => Context::Fitted,
    };
    let usual = CacheType::default();
    let mut serving = Serving {
        engine: Some(Engine::LlamaCpp),
        context,
        cache_type: CacheType {
            keys: options.parsed(Setting::KeyType).unwrap_or(usual.keys),
            values: options.parsed(Setting::ValueType).unwrap_or(usual.values),
        },
        gpu_layers: layers.flatten().or(takes_all.then_some(u64::MAX)),
        ..Serving::default()
    };
    pick_llama_gpus(options, reading);

    let mut model = options.text(Setting::Model).map(str::to_owned);
    if let Some(name) = options.text(Setting::Repository) {
        model = Some(if name.contains(':') { name.to_owned() } else { format!("{name}:Q4_K_M") });
        let reason = "This is not certain, because llama.cpp may download another file.";
        serving.certainty = Certainty::uncertain(reason);
    }
    Server { model, serving, quantizes: false }
}

/// llama.cpp uses every GPU, unless an option picks some.
fn pick_llama_gpus(options: &mut ProgramOptions, reading: &mut CommandReading) {
    pick_gpus(options, &mut reading.process, Setting::Devices, |list| numbers(list, "CUDA"));
    let splits = options.value(Setting::SplitMode, |mode| match mode {
        "layer" => Some(true),
        "none" => Some(false),
        _ => None,
    });
    if splits == Some(false) {
        return pick_gpus(options, &mut reading.process, Setting::FirstDevice, |one| {
            numbers(one, "")
        });
    }
    reading.gpus = GpuRequest { source: Some("llama.cpp"), ..GpuRequest::of(GpuCount::All) };
}
