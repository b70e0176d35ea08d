//! The GPUs that CUDA sees, and their names in a message.

use crate::report::{Condition, JobNeed};
use crate::snapshot::Gpu;
use crate::util::list::push_once;
use crate::util::text;
use crate::util::units::Capability;

/// A GPU that CUDA sees.
#[derive(Clone, Copy)]
pub struct VisibleGpu<'a> {
    pub index: usize,
    /// Whether the job uses it.
    pub used: bool,
    pub facts: &'a Gpu,
}

impl VisibleGpu<'_> {
    /// "GPU 0 (Tesla T4)".
    pub fn label(&self) -> String {
        match &self.facts.name {
            Some(name) => format!("GPU {} ({name})", self.index),
            None => format!("GPU {}", self.index),
        }
    }

    /// Nothing says for certain that the job keeps off the other GPUs that it sees.
    pub fn need(&self) -> JobNeed {
        JobNeed::unless_known(self.used, Condition::UsesGpu)
    }
}

/// "the Tesla T4".
pub(super) fn model_name(gpu: &Gpu) -> String {
    match (&gpu.name, gpu.compute_capability) {
        (Some(name), _) => format!("the {name}"),
        (None, Some(capability)) => format!("the GPU with compute capability {capability}"),
        (None, None) => "this GPU".to_owned(),
    }
}

/// The GPUs that one problem affects.
pub struct GpuSet<'a>(pub Vec<VisibleGpu<'a>>);

impl GpuSet<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|gpu| gpu.index)
    }

    /// Each once, the oldest first.
    pub fn capabilities(&self) -> Vec<Capability> {
        let mut all: Vec<Capability> =
            self.0.iter().filter_map(|gpu| gpu.facts.compute_capability).collect();
        all.sort();
        all.dedup();
        all
    }

    /// "the Tesla T4 and the NVIDIA A10", with each model once.
    pub fn models(&self) -> String {
        let mut models = Vec::new();
        for model in self.0.iter().map(|gpu| model_name(gpu.facts)) {
            push_once(&mut models, model);
        }
        text::list(models)
    }

    /// "Your GPU is 6.1.", to follow a sentence about compute capabilities.
    pub fn yours(&self) -> String {
        let subject = if self.0.len() == 1 { "GPU is" } else { "GPUs are" };
        format!("Your {subject} {}.", text::list(self.capabilities()))
    }

    /// "compute capability 8.9 (sm_89)", with the name that compilers print.
    pub fn architectures(&self) -> String {
        let names = self.capabilities().into_iter().map(|one| format!("{one} ({})", one.sm()));
        format!("compute capability {}", text::list(names))
    }

    pub fn need(&self) -> JobNeed {
        self.0.iter().map(VisibleGpu::need).max().unwrap_or(JobNeed::Yes)
    }
}
