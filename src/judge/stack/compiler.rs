//! Which of the visible GPUs a CUDA compiler supports. Its own answer outranks the table.

use super::{GpuSet, Stack};
use crate::matrix::{Support, Unverified};
use crate::snapshot::{Cause, Outcome, Trial};
use crate::util::units::{Capability, Version};

/// Some GPUs that a compiler cannot compile for.
pub struct Unsupported<'a> {
    pub gpus: GpuSet<'a>,
    /// The first release that supports them all or, if they were dropped, the last.
    pub nearest_release: Option<&'a Version>,
    pub unverified: Unverified,
}

/// Why a compiler refuses a GPU.
#[derive(Clone, Copy, PartialEq)]
enum Refusal {
    NotYet,
    NoLonger,
}

impl<'a> Stack<'a> {
    /// The GPUs that are newer than this compiler.
    pub fn not_yet_supported(
        &self,
        version: Option<&Version>,
        trials: &[Trial],
    ) -> Option<Unsupported<'a>> {
        let mut refused = self.refused(version, trials, Refusal::NotYet)?;
        let first_release = |gpu| Some(&self.matrix.architectures.get(gpu)?.first_cuda);
        let first = refused.gpus.capabilities().into_iter().filter_map(first_release).max();
        // The table can be at odds with what the compiler itself said.
        refused.nearest_release =
            first.filter(|first| version.is_none_or(|version| version.release() < **first));
        Some(refused)
    }

    /// The GPUs that this compiler has dropped.
    pub fn no_longer_supported(
        &self,
        version: Option<&Version>,
        trials: &[Trial],
    ) -> Option<Unsupported<'a>> {
        let mut refused = self.refused(version, trials, Refusal::NoLonger)?;
        let last_release = |gpu| self.matrix.architectures.get(gpu)?.last_cuda.as_ref();
        refused.nearest_release =
            refused.gpus.capabilities().into_iter().filter_map(last_release).min();
        Some(refused)
    }

    /// Whether a release can compile for some GPU of this one's major, whose kernels then run on it.
    pub fn supports_major_of(&self, cuda: &Version, gpu: Capability) -> bool {
        let table = &self.matrix.architectures;
        let mut same_major = table.capability.keys().filter(|known| known.major == gpu.major);
        same_major.any(|known| table.support(cuda, *known) == Support::Yes)
    }

    fn refused(
        &self,
        version: Option<&Version>,
        trials: &[Trial],
        why: Refusal,
    ) -> Option<Unsupported<'a>> {
        let gpus =
            self.gpus_where(|gpu| self.refusal(version, outcome(trials, gpu), gpu) == Some(why));
        if gpus.is_empty() {
            return None;
        }
        let is_unverified =
            |gpu| outcome(trials, gpu).is_none() && self.matrix.architectures.unverified(gpu).0;
        let unverified = Unverified(gpus.capabilities().into_iter().all(is_unverified));
        Some(Unsupported { gpus, nearest_release: None, unverified })
    }

    fn refusal(
        &self,
        version: Option<&Version>,
        trial: Option<&Outcome>,
        gpu: Capability,
    ) -> Option<Refusal> {
        if trial == Some(&Outcome::Ok) {
            return None;
        }
        let support = match version {
            Some(version) => self.matrix.architectures.support(version, gpu),
            None => Support::Unknown,
        };
        let failure = trial.and_then(Outcome::failure);
        let said_no = failure.is_some_and(|failure| failure.cause == Cause::UnknownTarget);
        // ptxas words both refusals alike. A release past the table can only have dropped a listed GPU.
        let is_past_table = version.is_some_and(|new| self.matrix.cuda.is_newer_than_known(new));
        match support {
            Support::NotYet { .. } => Some(Refusal::NotYet),
            Support::Dropped { .. } => Some(Refusal::NoLonger),
            Support::Yes if said_no && is_past_table => Some(Refusal::NoLonger),
            Support::Yes | Support::Unknown => said_no.then_some(Refusal::NotYet),
        }
    }
}

fn outcome(trials: &[Trial], gpu: Capability) -> Option<&Outcome> {
    trials.iter().find(|trial| trial.compute_capability == gpu).map(|trial| &trial.outcome)
}
