//! Runs the CUDA and NVML workers side by side, and joins their results.

#[cfg(unix)]
mod clues;
mod contexts;
mod join;
#[cfg(unix)]
mod kernel_log;
#[cfg(unix)]
mod link_name;
pub mod links;
#[cfg(unix)]
mod module;
#[cfg(unix)]
mod next_boot;
mod runner;

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use super::loader::Loader;
use super::ptxas::Architectures;
use super::session::{Session, Slot, Task};
use super::worker::protocol::Event;
use super::worker::{LIBCUDA, LIBNVML, WorkerCommand};
use super::{binary, files, host, process};
use crate::snapshot::{Allocation, Card, Driver, DriverLibrary, Fact, Gpu, Outcome};
use crate::util::units::Version;
use runner::WorkerResult;
pub use runner::own_program;

/// The driver's probes, while they run.
pub struct Probes {
    loader: Arc<Loader>,
    cuda: Task<(WorkerResult, Option<usize>)>,
    nvml: Task<WorkerResult>,
    cards: Task<Fact<Vec<Card>>>,
    nvswitch: Task<bool>,
    #[cfg(unix)]
    link_name: Task<Option<crate::snapshot::OtherLibcuda>>,
    #[cfg(unix)]
    xids: Task<Fact<Vec<crate::snapshot::Xid>>>,
    #[cfg(unix)]
    next_boot: Task<Option<crate::snapshot::NextBoot>>,
}

/// Without an allocation, no GPU is tested.
pub fn start(
    session: &Session,
    loader: &Arc<Loader>,
    jit: Option<Allocation>,
    architectures: Architectures,
) -> Probes {
    let loader = &with_distributions_folder(loader);
    let nvml_finished = Slot::default();
    let cuda = session.spawn("cuda", {
        let (loader, nvml_finished) = (Arc::clone(loader), nvml_finished.clone());
        move |session| {
            let result = probe_cuda(session, &loader, jit, architectures, &nvml_finished);
            let unmasked = count_without_mask(session, &loader, &result);
            (result, unmasked)
        }
    });
    let command = runner::command(&WorkerCommand::Nvml, loader);
    let finished = nvml_finished.clone();
    let nvml = session.spawn("nvml", move |session| {
        let gpus_of = |result: &WorkerResult| result.gpus.values().cloned().collect();
        let result = runner::run(session, command, |event, result| {
            if matches!(event, Event::UsageRead | Event::Finished(_)) {
                finished.set(gpus_of(result));
            }
        });
        finished.set(gpus_of(&result));
        result
    });
    if !nvml.has_started() {
        nvml_finished.set(Vec::new());
    }
    #[cfg(unix)]
    let link_name = session.spawn("libcuda.so", {
        let loader = Arc::clone(loader);
        move |session| link_name::examine(session, &loader)
    });
    let cards = session.spawn("cards", |_| host::cards());
    Probes {
        loader: Arc::clone(loader),
        cuda,
        nvml,
        cards,
        nvswitch: session.spawn("switches", |_| host::has_nvswitch()),
        #[cfg(unix)]
        link_name,
        #[cfg(unix)]
        xids: session.spawn("kernel log", |_| kernel_log::xids()),
        #[cfg(unix)]
        next_boot: session.spawn("next boot", |_| next_boot::read()),
    }
}

/// NixOS keeps the driver off the loader's path on purpose: its own packages name this folder.
pub fn with_distributions_folder(loader: &Arc<Loader>) -> Arc<Loader> {
    let folder = Path::new("/run/opengl-driver/lib");
    if folder.join(LIBCUDA).is_file() && loader.find(LIBCUDA).is_none() {
        return Arc::new(Loader::with_added_folder(folder));
    }
    Arc::clone(loader)
}

pub fn library_at(path: &Path) -> DriverLibrary {
    let file = files::real(path);
    // On WSL the name ends in .so.1.1, which is no driver version.
    let version = binary::full_version(&file).filter(|version| version.major() >= 100);
    DriverLibrary { path: files::text(path), file: files::text(file), version }
}

pub fn nvenc_version(session: &Session, loader: &Loader) -> Fact<Version> {
    let result = runner::run(session, runner::command(&WorkerCommand::Nvenc, loader), |_, _| {});
    match (result.nvenc_version, result.outcome) {
        (Some(version), _) => Fact::Known(version),
        (None, Outcome::Failed(failure)) => Fact::Failed(failure),
        (None, _) => Fact::Skipped,
    }
}

/// One worker tests every GPU: a second would have to start CUDA again, which can take seconds.
fn probe_cuda(
    session: &Session,
    loader: &Loader,
    jit: Option<Allocation>,
    architectures: Architectures,
    nvml_finished: &Slot<Vec<Gpu>>,
) -> WorkerResult {
    session.note_searched(LIBCUDA, loader.places());
    let task = if jit.is_some() { WorkerCommand::Jit } else { WorkerCommand::List };
    let mut command = runner::command(&task, loader);
    // Without this the driver's cache would answer in the compiler's place, and be written to.
    command.env("CUDA_CACHE_DISABLE", "1").stdin(Stdio::piped());
    process::use_huge_pages(&mut command);
    #[cfg(unix)]
    let _link_folder = link_name::redirect_to_driver(&mut command, loader);
    let mut architectures = Some(architectures);
    runner::run(session, command, |event, result| {
        let Some(architectures) = architectures.take_if(|_| *event == Event::Listed) else {
            return;
        };
        architectures.announce(result.gpus.values().filter_map(|gpu| gpu.compute_capability));
        // Our contexts must not count as memory in use, but a stuck NVML must not starve the JIT.
        let left = session.deadline.saturating_duration_since(Instant::now());
        let of_nvml = nvml_finished.wait_until(Instant::now() + left / 2).unwrap_or_default();
        let chosen = jit.map(|allocation| contexts::choose(allocation, &mut result.gpus, &of_nvml));
        result.release_worker(&chosen.unwrap_or_default());
    })
}

/// Tells GPUs hidden by `CUDA_VISIBLE_DEVICES` from GPUs that are not there, with or without NVML.
fn count_without_mask(session: &Session, loader: &Loader, masked: &WorkerResult) -> Option<usize> {
    const NO_DEVICE_OR_INVALID_DEVICE: [Option<u32>; 2] = [Some(100), Some(101)];
    std::env::var_os("CUDA_VISIBLE_DEVICES")?;
    if masked.count != Some(0) && !NO_DEVICE_OR_INVALID_DEVICE.contains(&masked.outcome.code()) {
        return None;
    }
    let mut command = runner::command(&WorkerCommand::Count(LIBCUDA.as_ref()), loader);
    command.env_remove("CUDA_VISIBLE_DEVICES");
    runner::run(session, command, |_, _| {}).count
}

impl Probes {
    pub fn finish(self, session: &Session) -> (Driver, Fact<Vec<Gpu>>) {
        let (cuda, gpus_without_mask) =
            self.cuda.result().unwrap_or_else(|failure| (WorkerResult::failed(failure), None));
        let nvml = self.nvml.result().unwrap_or_else(WorkerResult::failed);
        let (libcuda, cuda_outcome) = self.library(LIBCUDA, &cuda);
        let (libnvml, nvml_outcome) = self.library(LIBNVML, &nvml);
        // Read after cuInit, which may itself load the module.
        let kernel_module = host::kernel_module();
        let version = nvml
            .driver_version
            .clone()
            .or_else(|| Some(kernel_module.known()?.version.clone()))
            .or_else(|| libcuda.known()?.version.clone());
        let driver = Driver {
            clues: None,
            next_boot: None,
            xids: Fact::Skipped,
            has_blocked_gpu: false,
            version,
            cuda_version: cuda.cuda_version.clone(),
            cards: self.cards.fact(),
            nvswitch: self.nvswitch.result().unwrap_or_default(),
            kernel_module,
            libcuda,
            cuda: cuda_outcome,
            link_name: None,
            added_folder: self.loader.added_folder().map(files::text),
            libnvml,
            nvml: nvml_outcome,
            gpus_without_mask,
        };
        // Naming a process that is stuck in the driver can hang too.
        let mut gpus = join::views(cuda, nvml);
        let unnamed = gpus.clone();
        gpus = session
            .spawn("processes", move |_| join::name_processes(unnamed))
            .result()
            .unwrap_or(gpus);
        #[cfg(unix)]
        let driver = self.with_clues(session, driver, &gpus);
        (driver, gpus)
    }

    #[cfg(unix)]
    fn with_clues(&self, session: &Session, mut driver: Driver, gpus: &Fact<Vec<Gpu>>) -> Driver {
        driver.link_name = self.link_name.result().ok().flatten();
        driver.xids = self.xids.result().unwrap_or_default();
        driver.next_boot = self.next_boot.result().ok().flatten();
        let cards = driver.cards.items();
        let listed = gpus.items().iter().filter(|gpu| !gpu.is_mig_instance).count();
        driver.has_blocked_gpu = cards.len() > listed && clues::has_blocked_gpu(cards);
        if driver.cuda != Outcome::Ok
            || gpus.items().iter().all(|gpu| gpu.cuda_index.is_none())
            || gpus.items().iter().any(|gpu| gpu.nvml.failure().is_some())
        {
            // Opening a device node can hang as surely as the driver can.
            let (known, loader) = (driver.clone(), Arc::clone(&self.loader));
            driver.clues =
                session.spawn("clues", move |_| clues::gather(&known, &loader)).result().ok();
        }
        driver
    }

    /// Separates a failure to load a library from a failure inside it.
    fn library(&self, name: &str, result: &WorkerResult) -> (Fact<DriverLibrary>, Outcome) {
        if let Some(path) = &result.library {
            return (Fact::Known(library_at(Path::new(path))), result.outcome.clone());
        }
        match result.outcome.failure() {
            Some(_) if result.finished && self.loader.find(name).is_none() => {
                (Fact::Absent, Outcome::Skipped)
            }
            Some(failure) if result.finished => (Fact::Failed(failure.clone()), Outcome::Skipped),
            _ => (Fact::Skipped, result.outcome.clone()),
        }
    }
}
