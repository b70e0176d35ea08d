//! Says what a job on this machine will really use. It does no I/O.

mod binary;
mod compiler;
mod frameworks;
mod gpus;
mod named;
mod nvcc;
mod software;

use crate::judge::job::Job;
use crate::matrix::{DriverFit, Matrix};
use crate::report::{Condition, JobNeed};
use crate::snapshot::{
    Allocation, Caller, Cudnn, FactKey, Framework, Gpu, Origin, Ptxas, Snapshot, Software, Toolkit,
};
use crate::util::units::{Capability, Version};
pub use binary::{Binary, Coverage};
pub use gpus::{GpuSet, VisibleGpu};

/// The machine, the job, and the parts of the machine that the job uses.
pub struct Stack<'a> {
    pub machine: &'a Snapshot,
    pub matrix: &'a Matrix,
    pub job: &'a Job,
    pub allocation: Allocation,
    /// The GPUs that CUDA sees, in its order. A rank has only its own here.
    pub gpus: Vec<VisibleGpu<'a>>,
    pub toolkit: Option<&'a Toolkit>,
    /// The one that `ptxas` runs in this shell, else the active toolkit's.
    pub ptxas: Option<&'a Ptxas>,
    pub cudnn: Option<&'a Cudnn>,
    pub frameworks: &'a [Framework],
    /// Whether this is a build being tried for a recommendation, of which only the build counts.
    pub is_trial: bool,
}

impl<'a> Stack<'a> {
    pub fn resolve(
        machine: &'a Snapshot,
        matrix: &'a Matrix,
        job: &'a Job,
        frameworks: &'a [Framework],
    ) -> Self {
        let allocation = machine.allocation(job.gpus);
        let own = allocation.own(machine.visible_gpus());
        let visible = |facts: &'a Gpu| {
            let index = facts.cuda_index?;
            let used = own.contains(&index);
            (used || allocation.rank.is_none()).then_some(VisibleGpu { index, used, facts })
        };
        Self {
            machine,
            matrix,
            job,
            allocation,
            gpus: machine.gpus.items().iter().filter_map(visible).collect(),
            toolkit: machine.active_toolkit(),
            ptxas: machine.ptxas.items().iter().find(|ptxas| {
                matches!(ptxas.origin, Origin::Path | Origin::Toolkit | Origin::Assumed)
            }),
            cudnn: machine.cudnn.items().first(),
            frameworks,
            is_trial: false,
        }
    }

    /// Those of the visible GPUs that the job uses.
    pub fn used_gpus(&self) -> impl Iterator<Item = &VisibleGpu<'a>> {
        self.gpus.iter().filter(|gpu| gpu.used)
    }

    /// How many GPUs the job has on this machine. If nobody says, it may use all that it sees.
    pub fn gpus_of_job(&self) -> usize {
        match (self.allocation.rank, self.allocation.count) {
            (Some(rank), _) => rank.count.unwrap_or(self.machine.visible_gpus()),
            (None, Some(_)) => self.used_gpus().count(),
            (None, None) => self.gpus.len(),
        }
    }

    /// For what only a job on several GPUs uses, such as the links between them.
    pub fn need_of_several_gpus(&self) -> JobNeed {
        if self.gpus_of_job() <= 1 {
            return JobNeed::No;
        }
        let is_stated = self.allocation.rank.is_some() || self.allocation.count.is_some();
        JobNeed::unless_known(is_stated, Condition::UsesSeveralGpus)
    }

    /// The newest CUDA that the driver supports: its own word, else its branch's.
    pub fn driver_cuda(&self) -> Option<&'a Version> {
        let driver = &self.machine.driver;
        driver
            .cuda_version
            .as_ref()
            .or_else(|| Some(self.matrix.cuda.supported_by(driver.version.as_ref()?)?.0))
    }

    /// "535.129.03 (CUDA 12.2)".
    pub fn driver_label(&self) -> String {
        match (&self.machine.driver.version, self.driver_cuda()) {
            (Some(version), Some(cuda)) => format!("{version} (CUDA {cuda})"),
            (Some(version), None) => version.to_string(),
            (None, Some(cuda)) => format!("for CUDA {cuda}"),
            (None, None) => "of unknown version".to_owned(),
        }
    }

    /// "Your driver is 535.129.03 (CUDA 12.2)."
    pub fn your_driver(&self) -> String {
        format!("Your driver is {}.", self.driver_label())
    }

    /// The driver that came with a CUDA release, for this system.
    pub fn paired_driver(&self, cuda: &Version) -> Option<Version> {
        self.matrix.cuda.paired_driver(cuda, self.machine.host.os)
    }

    pub fn caller(&self) -> Caller {
        self.machine.host.caller
    }

    pub fn is_driver_too_old_for(&self, cuda: &Version) -> bool {
        matches!(self.driver_fit(cuda), DriverFit::TooOld(_))
    }

    pub fn toolkit_version(&self) -> Option<&'a Version> {
        self.toolkit?.version.as_ref()
    }

    pub fn oldest_gpu(&self) -> Option<Capability> {
        self.capabilities().first().copied()
    }

    /// The same stack, narrowed to some of its GPUs.
    pub fn only(&self, gpus: GpuSet<'a>) -> Self {
        Self { gpus: gpus.0, ..*self }
    }

    pub fn driver_fit(&self, cuda: &Version) -> DriverFit {
        let driver = &self.machine.driver;
        // A libcuda that did not start may be a stub, whose version says nothing of the driver.
        if driver.cuda.failure().is_some() && self.gpus.is_empty() {
            return DriverFit::Unknown;
        }
        // JetPack numbers its drivers in its own way.
        if self.is_tegra() && driver.cuda_version.is_none() {
            return DriverFit::Unknown;
        }
        self.matrix.cuda.fit(
            cuda,
            driver.version.as_ref(),
            driver.cuda_version.as_ref(),
            self.machine.host.os,
        )
    }

    /// The visible GPUs of known capability that pass `test`.
    pub fn gpus_where(&self, test: impl Fn(Capability) -> bool) -> GpuSet<'a> {
        GpuSet(
            self.gpus
                .iter()
                .filter(|gpu| gpu.facts.compute_capability.is_some_and(&test))
                .copied()
                .collect(),
        )
    }

    pub fn is_tegra(&self) -> bool {
        let is_tegras = |gpu| self.matrix.architectures.get(gpu).is_some_and(|row| row.tegra);
        (self.machine.host.tegra && !self.machine.assumes(FactKey::Gpu))
            || !self.gpus_where(is_tegras).is_empty()
    }

    pub fn capabilities(&self) -> Vec<Capability> {
        self.gpus_where(|_| true).capabilities()
    }

    /// Every GPU here with a name for it, visible or not: from the driver, else from the PCI bus.
    pub fn hardware(&self) -> Vec<(String, Capability)> {
        let listed = self.machine.gpus.items().iter().filter_map(|gpu| {
            let capability = gpu.compute_capability?;
            Some((gpus::model_name(gpu), capability))
        });
        let table = &self.matrix.architectures;
        let on_bus = self.machine.driver.cards.items().iter().filter_map(|card| {
            let family = table.family_of(card.device_id)?;
            Some((format!("the {} GPU at {}", table.get(family)?.name, card.address), family))
        });
        if self.machine.gpus.items().is_empty() { on_bus.collect() } else { listed.collect() }
    }

    pub fn ptxas_at(&self, path: &str) -> Option<&'a Ptxas> {
        self.machine.ptxas.items().iter().find(|ptxas| ptxas.path == path)
    }

    /// With no other software and no command, the system's toolkit is the thing being checked.
    /// Software that uses it has a finding of its own.
    pub fn need_of_toolkit(&self) -> JobNeed {
        if !self.frameworks.is_empty() || self.whole_job().is_some() {
            return JobNeed::No;
        }
        let has_other_job =
            self.job.command.is_some() || self.packages().any(Software::has_gpu_code);
        JobNeed::unless_known(!has_other_job, Condition::Compiles)
    }
}
