use serde::{Deserialize, Serialize};

use crate::util::units::Size;

/// A model on this machine, as its headers describe it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Model {
    pub name: String,
    pub path: String,
    pub is_gguf: bool,
    pub weights: Weights,
    /// Whether its config says so.
    pub is_quantized: bool,
    /// Whether its config asks for an 8-bit cache.
    pub has_fp8_cache: bool,
    /// Whether only the shard index is here.
    pub awaits_download: bool,
    pub faults: Vec<FileFault>,
    pub layers: Option<u64>,
    /// Attention heads, which tensor parallelism shares out.
    pub heads: Option<u64>,
    pub max_context: Option<u64>,
    /// Whether its files also give a shorter limit, which an engine may take.
    pub has_several_limits: bool,
    /// The layers whose cache grows with the context. None for an architecture that we do not know.
    pub cache: Option<Vec<Attention>>,
}

/// The tensors that an engine loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Weights {
    pub bytes: Size,
    /// The part that llama.cpp keeps in the host's memory.
    pub host_bytes: Size,
    /// The part that is 32-bit, which most engines load as 16-bit.
    pub float32_bytes: Size,
    pub has_bf16: bool,
    pub has_fp8: bool,
}

/// Layers that keep the same for each token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Attention {
    pub layers: u64,
    /// 1 for latent attention, which has only keys.
    pub kv_heads: u64,
    pub key_size: u64,
    pub value_size: u64,
    /// The most tokens that a sliding layer keeps.
    pub window: Option<u64>,
}

/// A file of the weights that cannot be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileFault {
    pub file: String,
    pub kind: FileFaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum FileFaultKind {
    LfsPointer,
    Truncated,
    Missing,
}
