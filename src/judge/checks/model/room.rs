//! The memory that the job's GPUs have for a model.

use super::fit::{Layout, divides};
use crate::judge::job::Engine;
use crate::judge::stack::{Stack, VisibleGpu};
use crate::snapshot::Model;
use crate::util::text;
use crate::util::units::Size;

/// The memory of one GPU: the fullest or, where layers go wherever there is room, the average one.
pub struct Room<'a> {
    pub gpus: Vec<VisibleGpu<'a>>,
    pub fullest: VisibleGpu<'a>,
    pub is_pooled: bool,
    pub free: Size,
    pub total: Size,
    /// What the weights and the cache may take, and what the whole engine may.
    pub most: Size,
    pub budget: Size,
}

/// Tensor parallelism where the heads allow it, else whole layers.
pub fn layout(stack: &Stack, model: &Model) -> Layout {
    let used = stack.used_gpus().count();
    let count = if stack.allocation.rank.is_some() { stack.gpus_of_job() } else { used };
    match stack.job.serving.parallel {
        Some((tensor, stages)) => Layout { tensor, stages },
        None => layout_for(model, count.max(1) as u64),
    }
}

pub fn layout_for(model: &Model, gpus: u64) -> Layout {
    match !model.is_gguf && divides(model, gpus) {
        true => Layout { tensor: gpus, stages: 1 },
        false => Layout { tensor: 1, stages: gpus },
    }
}

impl<'a> Room<'a> {
    /// None if the memory of one of the GPUs is unknown.
    pub fn of(stack: &Stack<'a>, layout: Layout) -> Option<Self> {
        let used = stack.used_gpus().take(layout.gpus() as usize);
        let gpus: Vec<VisibleGpu> = used.copied().collect();
        let sizes = |gpu: &VisibleGpu| {
            let free = gpu.facts.free_bytes?;
            Some((free, gpu.facts.total_bytes.unwrap_or(free)))
        };
        let all: Vec<(Size, Size)> = gpus.iter().map(sizes).collect::<Option<_>>()?;
        let fullest = *gpus.iter().min_by_key(|gpu| gpu.facts.free_bytes)?;
        let serving = &stack.job.serving;
        let is_pooled = layout.stages > 1 && serving.parallel.is_none();
        let of_all = |pick: fn(&(Size, Size)) -> Size| match is_pooled {
            true => Size(all.iter().map(pick).fold(Size(0), Size::plus).0 / all.len() as u64),
            false => all.iter().map(pick).min().unwrap_or_default(),
        };
        let (free, total) = (of_all(|sizes| sizes.0), of_all(|sizes| sizes.1));
        // An engine's own default differs between releases, so only a stated share counts.
        let most = Size((total.0 as f64 * serving.memory_fraction.unwrap_or(1.0)) as u64);
        // SGLang's share is for the weights and the cache alone.
        let budget = if serving.engine == Some(Engine::Sglang) { total } else { most };
        Some(Self { gpus, fullest, is_pooled, free, total, most, budget })
    }

    /// What the model can count on now.
    pub fn usable(&self) -> Size {
        self.free.min(self.budget)
    }

    /// A size for one GPU, as the user is told it.
    pub fn shown(&self, size: Size) -> Size {
        if self.is_pooled { Size(size.0.saturating_mul(self.gpus.len() as u64)) } else { size }
    }

    pub fn label(&self) -> String {
        match (self.gpus.len(), self.is_pooled) {
            (1, _) => self.fullest.label(),
            (count, true) => format!("{} together", text::count(count, "GPU")),
            (count, false) => format!("each of {}", text::count(count, "GPU")),
        }
    }
}
