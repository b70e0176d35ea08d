//! How the job runs its model.

use std::fmt;
use std::str::FromStr;

use crate::report::Certainty;

/// `--context`, `--kv-cache-dtype`, and what the command of `run` says.
#[derive(Clone, Debug, Default)]
pub struct Serving {
    pub context: Context,
    pub cache_type: CacheType,
    pub engine: Option<Engine>,
    /// The engine's own tensor-parallel size, and its pipeline's stages.
    pub parallel: Option<(u64, u64)>,
    /// The part of each GPU to which the engine keeps.
    pub memory_fraction: Option<f64>,
    /// The most layers that llama.cpp may put on the GPUs, if the command says.
    pub gpu_layers: Option<u64>,
    /// Whether this is all that decides what the engine loads.
    pub certainty: Certainty,
    /// Whether it converts the weights to another 16-bit type than bf16.
    pub avoids_bf16: bool,
    /// Whether it leaves 32-bit weights as they are.
    pub keeps_float32: bool,
    /// Whether it would download the files that are missing.
    pub downloads: bool,
}

/// The tokens that the cache must have room for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Context {
    /// As many as fit.
    #[default]
    Fitted,
    Tokens(u64),
    /// As many as the model takes.
    Full,
    /// The same, but other releases of the engine take fewer.
    FullInSomeReleases,
}

/// A server whose command line we can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Vllm,
    Sglang,
    LlamaCpp,
}

/// The types in which keys and values are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CacheType {
    pub keys: ValueType,
    pub values: ValueType,
}

/// A type's name, and the bytes that 32 values take in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueType(&'static str, pub u64);

const F16: ValueType = ValueType("16-bit", 64);
const FP8: ValueType = ValueType("fp8", 32);
const Q8: ValueType = ValueType("q8_0", 34);

impl FromStr for ValueType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "f32" | "fp32" | "float32" => Self("32-bit", 128),
            "auto" | "16-bit" | "f16" | "fp16" | "float16" | "half" | "bf16" | "bfloat16" => F16,
            name if name.starts_with("fp8") || name == "int8" => FP8,
            "q8_0" => Q8,
            "q5_1" => Self("q5_1", 24),
            "q5_0" => Self("q5_0", 22),
            "q4_1" => Self("q4_1", 20),
            "q4_0" => Self("q4_0", 18),
            "iq4_nl" => Self("iq4_nl", 18),
            _ => {
                return Err(format!(
                    "'{text}' is not one of f32, f16, bf16, fp8, q8_0, q5_1, q5_0, q4_1, q4_0 and \
                     iq4_nl"
                ));
            }
        })
    }
}

impl CacheType {
    pub const FP8: Self = Self { keys: FP8, values: FP8 };
    pub const Q8: Self = Self { keys: Q8, values: Q8 };
}

impl Default for CacheType {
    fn default() -> Self {
        Self { keys: F16, values: F16 }
    }
}

/// One type, or two: `q8_0,q4_0`.
impl FromStr for CacheType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (keys, values) = text.split_once([',', '/']).unwrap_or((text, text));
        Ok(Self { keys: keys.parse()?, values: values.parse()? })
    }
}

impl fmt::Display for CacheType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.keys == self.values {
            true => f.write_str(self.keys.0),
            false => write!(f, "{} and {}", self.keys.0, self.values.0),
        }
    }
}

/// As vLLM reads it: `32k` is 32,000, and `32K` is 32,768.
pub fn tokens(text: &str) -> Result<u64, &'static str> {
    const MAX_TOKENS: f64 = 1e9;
    let text = text.trim().replace([',', '_'], "");
    let units = [('k', 1e3), ('K', 1024.0), ('m', 1e6), ('M', 1_048_576.0)];
    let with_unit =
        units.iter().find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, *unit)));
    let (number, unit) = with_unit.unwrap_or((&text, 1.0));
    // A dot in a plain number may be meant to group its thousands.
    let is_clear = with_unit.is_some() || !number.contains('.');
    match number.parse::<f64>().map(|number| number * unit) {
        Ok(count @ 1.0..=MAX_TOKENS) if is_clear => Ok(count as u64),
        _ => Err("expected a number of tokens, such as 8192 or 32K (at most one billion)"),
    }
}
