//! Which ptxas a framework runs, and which frameworks only serve another.

use super::Stack;
use crate::matrix::profiles::profile;
use crate::report::JobNeed;
use crate::snapshot::{Framework, Ptxas, PtxasSearch};

impl<'a> Stack<'a> {
    /// The ptxas that a search ends on.
    pub fn taken_by<'f>(
        &self,
        framework: &Framework,
        search: &'f PtxasSearch,
    ) -> Option<&'f Ptxas> {
        search
            .candidates
            .iter()
            .find(|ptxas| !self.matrix.xla.skips(framework, ptxas.version.known()))
    }

    /// Each ptxas that a framework runs for a GPU that is here.
    pub fn ptxas_of(&self, framework: &'a Framework) -> impl Iterator<Item = &'a Ptxas> {
        let in_use = framework.ptxas.iter().filter(|search| self.is_in_use(search));
        in_use.filter_map(move |search| self.taken_by(framework, search))
    }

    pub fn is_in_use(&self, search: &PtxasSearch) -> bool {
        if self.capabilities().is_empty() {
            search.from.is_none()
        } else {
            !self.gpus_where(|gpu| search.serves(gpu)).is_empty()
        }
    }

    /// The framework that installs this one, if it is here too.
    pub fn parent_of(&self, framework: &Framework) -> Option<&'a Framework> {
        let parent = profile(framework.id).companion_of?;
        self.frameworks.iter().find(|other| other.id == parent)
    }

    /// The command of `run` may start another Python than the one that was checked.
    pub fn need_of_python(&self) -> JobNeed {
        self.job.command.as_ref().map_or(JobNeed::Yes, |command| command.need_of_python)
    }

    /// Whether it is here only because another framework installs it, as PyTorch does Triton.
    pub fn is_companion(&self, framework: &Framework) -> bool {
        !framework.named && self.parent_of(framework).is_some()
    }

    /// The one feature that needs it, if no package here does.
    pub fn only_feature_of(&self, framework: &Framework) -> Option<&'static str> {
        let is_spare = self.is_companion(framework) && self.users_of(framework.id).next().is_none();
        is_spare.then_some("torch.compile")
    }
}
