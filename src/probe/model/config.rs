//! `config.json`: which layers keep a cache, and what they keep for each token.

use std::path::Path;

use serde_json::Value;

use super::{MAX_LAYERS, grouped, read_json, usual_sliding_period};
use crate::snapshot::{Attention, Model, Weights};
use crate::util::input::BadInput;
use crate::util::units::Size;

const MAX_CONFIG: Size = Size::mib(16);
/// Where a model that also sees or hears keeps its language model.
const NESTED: [&str; 4] = ["text_config", "llm_config", "language_config", "thinker_config"];
/// A key with one of these in it means that some layers are no ordinary attention.
const RECURRENT: [&str; 8] =
    ["conv_", "linear_", "lru_", "mamba", "recurrent", "ssm_", "state_size", "hybrid"];
/// And these mean a cache that we cannot work out.
const UNKNOWN: [&str; 5] = ["compress_", "cla_", "kv_reuse", "kv_shar", "attention_types"];

/// The whole file, and the language model's part of it. Both are null where there is no file.
#[derive(Default)]
pub struct Config {
    whole: Value,
    text: Value,
    /// From the files beside it: the tokenizer's own limit, and ModelOpt's settings.
    tokenizer_limit: Option<u64>,
    modelopt: Value,
}

/// What a layer keeps.
#[derive(Clone, Copy, PartialEq)]
enum LayerKind {
    Full,
    Sliding,
    /// It has no attention, or a state of fixed size.
    Nothing,
}

impl Config {
    pub fn in_folder(folder: &Path) -> Result<Self, BadInput> {
        let path = folder.join("config.json");
        if !path.exists() {
            return Ok(Self::default());
        }
        let config = Self::parse(&read_json(&path, MAX_CONFIG)?)
            .map_err(|problem| BadInput::in_file(&path, problem))?;
        let beside = |name: &str| -> Value {
            let text = read_json(&folder.join(name), MAX_CONFIG).unwrap_or_default();
            serde_json::from_str(&text).unwrap_or_default()
        };
        Ok(Self {
            tokenizer_limit: beside("tokenizer_config.json")["model_max_length"].as_u64(),
            modelopt: beside("hf_quant_config.json")["quantization"].clone(),
            ..config
        })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        // Python writes these, though JSON has no such numbers.
        let text =
            text.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null");
        let mut whole: Value =
            serde_json::from_str(&text).map_err(|error| format!("not valid JSON: {error}"))?;
        make_whole_numbers(&mut whole);
        let mut text = &whole;
        while let Some(inner) = NESTED.iter().map(|key| &text[key]).find(|inner| inner.is_object())
        {
            text = inner;
        }
        let config = Self { text: with_defaults(text.clone()), whole, ..Self::default() };
        if config.layers() > Some(MAX_LAYERS) {
            return Err(format!("it has more than the limit of {MAX_LAYERS} layers"));
        }
        Ok(config)
    }

    pub fn is_empty(&self) -> bool {
        self.whole.is_null()
    }

    /// The first of these keys that has a number above 0.
    fn number(&self, keys: &[&str]) -> Option<u64> {
        keys.iter().find_map(|key| self.text[key].as_u64().filter(|number| *number > 0))
    }

    fn either(&self, key: &str) -> &Value {
        if self.whole[key].is_null() { &self.text[key] } else { &self.whole[key] }
    }

    fn has_key(&self, parts: &[&str]) -> bool {
        let is_set = |value: &Value| !value.is_null() && *value != false && *value != 0;
        let mut pairs = self.text.as_object().into_iter().flatten();
        pairs.any(|(key, value)| {
            is_set(value)
                && key != "num_kv_shared_layers"
                && parts.iter().any(|part| key.contains(part))
        })
    }

    pub fn layers(&self) -> Option<u64> {
        let listed = || Some(self.text["layers_block_type"].as_array()?.len() as u64);
        self.number(&["num_hidden_layers", "n_layer", "num_layers", "n_layers"]).or_else(listed)
    }

    fn heads(&self) -> Option<u64> {
        self.number(&["num_attention_heads", "n_head", "n_heads", "num_heads"])
    }

    pub fn ties_embeddings(&self) -> bool {
        *self.either("tie_word_embeddings") == true
    }

    /// For weights whose headers are not here.
    pub fn weights(&self, bytes: Size) -> Weights {
        let is = |name: &str| *self.either("dtype") == name || *self.either("torch_dtype") == name;
        let quantization = self.either("quantization_config");
        Weights {
            bytes,
            float32_bytes: if is("float32") && quantization.is_null() { bytes } else { Size(0) },
            has_bf16: is("bfloat16"),
            has_fp8: quantization["quant_method"].as_str().is_some_and(|name| name.contains("fp8")),
            ..Weights::default()
        }
    }

    pub fn describe(&self, weights: Weights) -> Model {
        let contexts = ["max_position_embeddings", "n_positions", "max_seq_len", "seq_length"];
        let scaling = [&self.text["rope_scaling"], &self.text["rope_parameters"]];
        let stretched =
            scaling.iter().filter(|rope| rope["rope_type"] == "yarn" || rope["type"] == "yarn");
        let stretched = stretched.filter_map(|rope| {
            Some(
                (rope["original_max_position_embeddings"].as_f64()? * rope["factor"].as_f64()?)
                    as u64,
            )
        });
        let max_context = stretched.chain(self.number(&contexts)).max();
        // Llama 3's kind of scaling leaves the limit as it is.
        let is_scaled = |rope: &&Value| {
            let kind = rope["rope_type"].as_str().or(rope["type"].as_str());
            kind.is_some_and(|kind| kind != "default" && kind != "llama3")
        };
        let mut limits =
            contexts.iter().filter_map(|key| self.number(&[key])).chain(self.tokenizer_limit);
        let own = self.either("quantization_config");
        let quantization = if own.is_null() { &self.modelopt } else { own };
        let cache_type = quantization["kv_cache_quant_algo"].as_str();
        let cache_bits = quantization["kv_cache_scheme"]["num_bits"].as_u64();
        let has_fp8_cache = cache_bits == Some(8) || cache_type == Some("FP8");
        let is_cache_known = has_fp8_cache || (cache_type.is_none() && cache_bits.is_none());
        Model {
            weights,
            is_quantized: !quantization.is_null(),
            has_fp8_cache,
            layers: self.layers(),
            heads: self.heads(),
            max_context,
            has_several_limits: scaling.iter().any(is_scaled)
                || limits.any(|limit| Some(limit) < max_context),
            cache: self.cache().filter(|_| is_cache_known),
            ..Model::default()
        }
    }

    /// Whether it makes its text token by token, and from nothing but the earlier ones.
    fn is_decoder(&self) -> bool {
        let Some(class) = self.whole["architectures"][0].as_str() else {
            return self.whole["is_encoder_decoder"] != true;
        };
        self.whole["is_encoder_decoder"] != true
            && (["CausalLM", "LMHead", "Generation"].iter().any(|part| class.contains(part))
                || self.whole != self.text)
    }

    fn cache(&self) -> Option<Vec<Attention>> {
        if !self.is_decoder() || self.has_key(&UNKNOWN) {
            return None;
        }
        // The last layers may read the cache of earlier ones.
        let own =
            self.layers()?.checked_sub(self.number(&["num_kv_shared_layers"]).unwrap_or(0))?;
        let layers = (0..own as usize).map(|layer| self.attention(layer, self.kind(layer)?));
        layers.collect::<Option<Vec<_>>>().map(grouped)
    }

    fn attention(&self, layer: usize, kind: LayerKind) -> Option<Attention> {
        let window = match kind {
            LayerKind::Nothing => return Some(Attention::default()),
            LayerKind::Sliding => Some(self.number(&["sliding_window", "attention_chunk_size"])?),
            LayerKind::Full => None,
        };
        if let Some(rank) = self.number(&["kv_lora_rank"]) {
            let key_size = rank.saturating_add(self.number(&["qk_rope_head_dim"]).unwrap_or(0));
            return Some(Attention { layers: 1, kv_heads: 1, key_size, value_size: 0, window });
        }
        // Some models give single layers, or their two kinds of layer, other sizes.
        let mut overrides = self.text["per_layer_config"].as_object().into_iter().flatten();
        let own = overrides.find(|(number, _)| number.parse() == Ok(layer)).map(|(_, own)| own);
        let of_kind = |name: &str| match (own.and_then(|own| own[name].as_u64()), kind) {
            (Some(size), _) => Some(size),
            (None, LayerKind::Sliding) => self.number(&[&format!("swa_{name}")]),
            (None, _) => {
                self.number(&[&format!("global_{name}"), &name.replace("num_", "num_global_")])
            }
        };
        let width =
            || self.number(&["hidden_size", "n_embd", "d_model"])?.checked_div(self.heads()?);
        let key_size =
            of_kind("head_dim").or_else(|| self.number(&["head_dim", "kv_channels", "dim_head"]));
        let key_size = key_size.or_else(width)?;
        let value_size = of_kind("v_head_dim").or(self.number(&["v_head_dim"])).unwrap_or(key_size);
        let kv_heads = self.kv_heads(layer, of_kind("num_key_value_heads"))?;
        Some(Attention { layers: 1, kv_heads, key_size, value_size, window })
    }

    fn kv_heads(&self, layer: usize, of_kind: Option<u64>) -> Option<u64> {
        let text = &self.text;
        let lists = ["num_key_value_heads", "num_key_value_heads_per_layer"];
        if let Some(list) = lists.iter().find_map(|key| text[key].as_array()) {
            return list.get(layer)?.as_u64();
        }
        if let Some(group) = text["block_configs"][layer]["attention"]["n_heads_in_group"].as_u64()
        {
            return self.heads()?.checked_div(group);
        }
        if text["multi_query"] == true && text["new_decoder_architecture"] != true {
            return Some(1);
        }
        let keys = ["num_key_value_heads", "num_kv_heads", "n_head_kv", "multi_query_group_num"];
        let nested = text["attn_config"]["kv_n_heads"].as_u64();
        of_kind.or(self.number(&keys)).or(nested).or(self.heads())
    }

    /// None if the config has signs of other layers, and does not say which.
    fn kind(&self, layer: usize) -> Option<LayerKind> {
        let text = &self.text;
        let only_if =
            |has_attention| Some(if has_attention { LayerKind::Full } else { LayerKind::Nothing });
        let is_among =
            |list: &Value, number: usize| Some(list.as_array()?.iter().any(|one| *one == number));
        if let Some(names) = text["layer_types"].as_array().or(text["layers_block_type"].as_array())
        {
            return kind_named(names.get(layer)?.as_str()?);
        }
        if let Some(blocks) = text["block_configs"].as_array() {
            let attention = &blocks.get(layer)?["attention"];
            return only_if(attention["no_op"] != true && attention["replace_with_linear"] != true);
        }
        if let Some(pattern) = text["hybrid_override_pattern"].as_str() {
            return only_if(*pattern.as_bytes().get(layer)? == b'*');
        }
        if let Some(types) = text["attn_type_list"].as_array() {
            return only_if(*types.get(layer)? == 1);
        }
        let listed = is_among(&text["attn_layer_indices"], layer)
            .or_else(|| is_among(&text["full_attn_idxs"], layer))
            .or_else(|| is_among(&text["linear_attn_config"]["full_attn_layers"], layer + 1))
            .or_else(|| is_among(&text["cross_attention_layers"], layer).map(|is_cross| !is_cross));
        if let Some(has_attention) = listed {
            return only_if(has_attention);
        }
        let layer = layer as u64;
        if let Some(period) = self.number(&["full_attention_interval"]) {
            return only_if((layer + 1).is_multiple_of(period));
        }
        if let Some(period) = self.number(&["attn_layer_period"]) {
            return only_if(Some(layer % period) == text["attn_layer_offset"].as_u64());
        }
        (!self.has_key(&RECURRENT)).then(|| self.by_window(layer))
    }

    fn by_window(&self, layer: u64) -> LayerKind {
        let has_window = self.number(&["sliding_window", "attention_chunk_size"]).is_some();
        let usual = usual_sliding_period(self.text["model_type"].as_str().unwrap_or_default());
        let slides = match self.number(&["sliding_window_pattern"]).or(usual) {
            _ if !has_window || self.text["use_sliding_window"] == false => false,
            Some(period) => !(layer + 1).is_multiple_of(period),
            None => layer >= self.number(&["max_window_layers"]).unwrap_or(0),
        };
        if slides { LayerKind::Sliding } else { LayerKind::Full }
    }
}

/// JSON has one kind of number, and a script that divides writes 8 as `8.0`.
fn make_whole_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers),
        Value::Object(pairs) => pairs.values_mut().for_each(make_whole_numbers),
        _ => {
            let number = value.as_f64().filter(|_| value.is_f64());
            if let Some(number) = number.filter(|number| *number == (*number as u64) as f64) {
                *value = (number as u64).into();
            }
        }
    }
}

/// Gemma 3's files leave out what transformers' class has by default.
fn with_defaults(mut text: Value) -> Value {
    if text["model_type"] != "gemma3_text" {
        return text;
    }
    for (key, usual) in [
        ("head_dim", 256),
        ("max_position_embeddings", 131_072),
        ("num_attention_heads", 8),
        ("num_key_value_heads", 4),
    ] {
        if text[key].is_null() {
            text[key] = usual.into();
        }
    }
    text
}

fn kind_named(name: &str) -> Option<LayerKind> {
    match name {
        "full_attention" | "attention" => Some(LayerKind::Full),
        "sliding_attention" | "chunked_attention" => Some(LayerKind::Sliding),
        "linear_attention" | "mamba" | "conv" | "mlp" | "moe" => Some(LayerKind::Nothing),
        _ => None,
    }
}
