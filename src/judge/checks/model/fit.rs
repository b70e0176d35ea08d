//! The arithmetic: what a model takes of the job's GPUs.

use crate::judge::job::{CacheType, Context, Serving};
use crate::snapshot::{Attention, Model};
use crate::util::units::Size;

/// Beyond any model's own limit.
const MAX_CONTEXT: u64 = 1 << 30;

/// How a model is shared out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    /// Each layer is cut into this many parts.
    pub tensor: u64,
    /// And the layers are dealt out to this many groups of GPUs.
    pub stages: u64,
}

/// One way to run a model.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub model: &'a Model,
    pub serving: &'a Serving,
    pub layout: Layout,
    pub cache_type: CacheType,
    /// Whether 32-bit weights are loaded as 16-bit.
    pub converts: bool,
}

/// What it takes of one GPU.
#[derive(Clone, Copy)]
pub struct Need {
    pub weights: Size,
    pub cache: Size,
    pub overhead: Size,
}

impl Need {
    pub fn least(self) -> Size {
        self.weights.plus(self.cache)
    }

    pub fn likely(self) -> Size {
        self.least().plus(self.overhead)
    }
}

impl Layout {
    pub fn gpus(self) -> u64 {
        self.tensor.saturating_mul(self.stages)
    }
}

/// Each GPU must get whole heads. Where there are too few of the cache's, they are copied.
pub fn divides(model: &Model, parts: u64) -> bool {
    let suits = |layer: &Attention| {
        layer.kv_heads.is_multiple_of(parts) || parts.is_multiple_of(layer.kv_heads)
    };
    model.heads.is_none_or(|heads| heads.is_multiple_of(parts))
        && model.cache.iter().flatten().all(suits)
}

impl Setup<'_> {
    /// On one of `parts` GPUs. None for an unknown architecture.
    pub fn cache(&self, context: u64, parts: u64) -> Option<Size> {
        let CacheType { keys, values } = self.cache_type;
        let of_group = |group: &Attention| {
            let per_32_heads = (group.key_size as f64)
                .mul_add(keys.1 as f64, group.value_size as f64 * values.1 as f64);
            let tokens = context.min(group.window.unwrap_or(context));
            let heads = group.kv_heads.div_ceil(parts);
            group.layers as f64 * heads as f64 * tokens as f64 * per_32_heads / 32.0
        };
        Some(Size(self.model.cache.as_ref()?.iter().map(of_group).sum::<f64>() as u64))
    }

    pub fn need(&self, context: u64) -> Need {
        let weights = self.model.weights;
        let saved = Size(if self.converts { weights.float32_bytes.0 / 2 } else { 0 });
        let on_gpus = weights.bytes.minus(weights.host_bytes).minus(saved);
        let cache = self.cache(context, self.layout.tensor).unwrap_or_default();
        let share =
            |size: Size, parts: u64| Size((size.0 as f64 * self.offloaded()) as u64 / parts);
        let weights = share(on_gpus, self.layout.gpus());
        Need { weights, cache: share(cache, self.layout.stages), overhead: self.overhead(weights) }
    }

    /// The part of the layers that llama.cpp is told to put on the GPUs. Its output layer is one more.
    fn offloaded(&self) -> f64 {
        match self.serving.gpu_layers.zip(self.model.layers) {
            Some((wanted, all)) if wanted < all => wanted as f64 / (all + 1) as f64,
            _ => 1.0,
        }
    }

    /// A context, and the buffers of one step. They grow with the model, up to what large ones were
    /// seen to need.
    fn overhead(&self, weights: Size) -> Size {
        let most = Size::mib(if self.model.is_gguf { 1024 } else { 2048 });
        Size::mib(512).plus(Size(weights.0 / 4)).min(most)
    }

    /// The most tokens that fit beside the overhead. None if there is no room, or no known cache.
    pub fn longest_context(&self, room: Size) -> Option<u64> {
        self.model.cache.as_ref()?;
        let fits = |context| self.need(context).likely() <= room;
        let (mut low, mut high) =
            (0, self.model.max_context.unwrap_or(MAX_CONTEXT).min(MAX_CONTEXT));
        while low < high {
            let middle = (low + high).div_ceil(2);
            if fits(middle) { low = middle } else { high = middle - 1 }
        }
        (low > 0).then_some(low)
    }

    /// What it takes at the least context that the job can do with.
    pub fn required(&self) -> Need {
        self.need(self.required_context().unwrap_or(1))
    }

    pub fn required_context(&self) -> Option<u64> {
        match self.serving.context {
            Context::Fitted => None,
            Context::Tokens(count) => Some(count),
            Context::Full | Context::FullInSomeReleases => self.model.max_context,
        }
    }
}
