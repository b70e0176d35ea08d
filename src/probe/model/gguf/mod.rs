//! A GGUF model, as llama.cpp loads it.

pub mod header;

use std::io::BufReader;
use std::path::Path;

use super::{MAX_LAYERS, grouped, shards, usual_sliding_period};
use crate::snapshot::{Attention, Model, Weights};
use crate::util::input::BadInput;
use crate::util::units::Size;
use header::{Header, Tensor};

/// Any part of a split model will do. Only the first has the settings.
pub fn read(path: &Path) -> Result<Model, BadInput> {
    let (mut whole, mut faults, mut unread) = (Header::default(), Vec::new(), Size(0));
    for path in shards::with_siblings(path)? {
        let shard = shards::read(&path, |file, length| header::read(BufReader::new(file), length))?;
        faults.extend(shard.fault);
        unread = unread.plus(Size(shard.bytes));
        let Some(mut part) = shard.header else { continue };
        whole.tensors.append(&mut part.tensors);
        if whole.architecture.is_empty() {
            (whole.architecture, whole.numbers) = (part.architecture, part.numbers);
        }
    }
    let mut model = whole.describe();
    model.weights.bytes = model.weights.bytes.plus(unread);
    Ok(Model { faults, ..model })
}

impl Header {
    pub fn describe(&self) -> Model {
        let sum = |test: &dyn Fn(&str) -> bool| {
            let chosen = self.tensors.iter().filter(|tensor| test(&tensor.name));
            chosen.fold(Size(0), |sum, Tensor { bytes, .. }| sum.plus(Size(*bytes)))
        };
        let layers = self.layers();
        let is_loaded = |name: &str| layers.is_none_or(|layers| layer_of(name) < Some(layers));
        // Without an output layer of its own, the table of tokens is on the GPU too.
        let has_output = sum(&|name| name == "output.weight").0 > 0;
        let is_on_host = |name: &str| match name {
            "token_embd.weight" => has_output,
            _ => name == "per_layer_token_embd.weight",
        };
        Model {
            is_gguf: true,
            weights: Weights {
                bytes: sum(&is_loaded),
                host_bytes: sum(&is_on_host),
                ..Weights::default()
            },
            layers,
            max_context: self.number("context_length"),
            cache: self.cache(),
            ..Model::default()
        }
    }

    fn list(&self, name: &str) -> Option<&[u64]> {
        self.numbers.get(&format!("{}.{name}", self.architecture)).map(Vec::as_slice)
    }

    /// A setting is one number for all layers, or one for each.
    fn of_layer(&self, name: &str, layer: u64) -> Option<u64> {
        match self.list(name)? {
            [only] => Some(*only),
            each => each.get(layer as usize).copied(),
        }
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.of_layer(name, 0).filter(|number| *number > 0)
    }

    /// Without the layers for multi-token prediction.
    fn layers(&self) -> Option<u64> {
        let all = self.number("block_count").filter(|count| *count <= MAX_LAYERS)?;
        all.checked_sub(self.number("nextn_predict_layers").unwrap_or(0))
    }

    fn cache(&self) -> Option<Vec<Attention>> {
        let has_encoder = self.tensors.iter().any(|tensor| tensor.name.starts_with("enc."));
        let has_setting = |part: &str| self.numbers.keys().any(|key| key.contains(part));
        let says_which = self.list("attention.head_count_kv").is_some_and(|list| list.len() > 1)
            || self.number("full_attention_interval").is_some();
        let is_recurrent = [".ssm.", ".wkv.", ".shortconv."].into_iter().any(has_setting);
        if has_encoder
            || self.of_layer("attention.causal", 0) == Some(0)
            || (is_recurrent && !says_which)
            || has_setting("compress")
        {
            return None;
        }
        let own =
            self.layers()?.checked_sub(self.number("attention.shared_kv_layers").unwrap_or(0))?;
        (0..own).map(|layer| self.attention(layer)).collect::<Option<Vec<_>>>().map(grouped)
    }

    fn attention(&self, layer: u64) -> Option<Attention> {
        let heads = self.of_layer("attention.head_count", layer)?;
        let kv_heads = self.of_layer("attention.head_count_kv", layer).unwrap_or(heads);
        let interval = self.number("full_attention_interval").unwrap_or(1);
        if kv_heads == 0 || !(layer + 1).is_multiple_of(interval) {
            return Some(Attention::default());
        }
        let window = self.number("attention.sliding_window").filter(|_| self.slides(layer));
        if let Some(rank) = self.number("attention.kv_lora_rank") {
            let key_size = rank.saturating_add(self.number("rope.dimension_count")?);
            return Some(Attention { layers: 1, kv_heads: 1, key_size, value_size: 0, window });
        }
        let size = |name: &str| {
            let of_sliding = self.number(&format!("{name}_swa")).filter(|_| window.is_some());
            of_sliding
                .or(self.number(name))
                .or_else(|| self.number("embedding_length")?.checked_div(heads))
        };
        let (key_size, value_size) =
            (size("attention.key_length")?, size("attention.value_length")?);
        Some(Attention { layers: 1, kv_heads, key_size, value_size, window })
    }

    /// llama.cpp ignores the window of a model in which every layer would slide.
    fn slides(&self, layer: u64) -> bool {
        let period = match self.list("attention.sliding_window_pattern") {
            Some([period]) => Some(*period),
            Some(each) => return each.get(layer as usize) == Some(&1),
            None => usual_sliding_period(&self.architecture),
        };
        period.is_some_and(|period| !(layer + 1).is_multiple_of(period))
    }
}

fn layer_of(tensor: &str) -> Option<u64> {
    tensor.strip_prefix("blk.")?.split('.').next()?.parse().ok()
}
