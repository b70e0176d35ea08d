//! `--deep` with several GPUs: peer copies and an all-reduce, each in a worker of its own.

use std::process::Command;
use std::time::Instant;

use super::runner;
use crate::matrix::libraries::Library;
use crate::probe::files;
use crate::probe::loader::Loader;
use crate::probe::session::Session;
use crate::probe::worker::WorkerCommand;
use crate::probe::worker::protocol::Event;
use crate::snapshot::{
    Allocation, Cause, Framework, Gpu, LinkTests, NcclTest, Outcome, PeerCopy, Transport,
};
use crate::util::text;
use crate::util::units::Size;

const MAX_WARNINGS: usize = 2;

pub struct Tester<'a> {
    pub session: &'a Session,
    pub loader: &'a Loader,
}

impl Tester<'_> {
    /// None unless two of the job's GPUs work. A rank must keep off the GPUs of the others.
    pub fn test(
        &self,
        allocation: Allocation,
        gpus: &[Gpu],
        frameworks: &[Framework],
    ) -> Option<LinkTests> {
        let own = allocation.own(gpus.len());
        let working = gpus.iter().filter(|gpu| gpu.jit == Outcome::Ok && !gpu.is_mig_instance);
        let is_ours = |gpu: &&Gpu| {
            gpu.cuda_index.is_some_and(|index| own.contains(&index))
                || (allocation.count.is_none() && is_idle(gpu))
        };
        let numbers: Vec<usize> =
            working.filter(is_ours).filter_map(|gpu| gpu.cuda_index).collect();
        if numbers.len() < 2 || allocation.rank.is_some_and(|rank| !rank.is_bound) {
            return None;
        }
        let list = text::join(&numbers, ",");
        let (peers, copies) = self.copy(&list);
        let nccl = self.find_nccl(frameworks).map(|library| self.test_nccl(&list, &library));
        Some(LinkTests { gpus: numbers, peers, copies, nccl })
    }

    /// A worker gets a third of the time that is left, so that a hang leaves some for the next.
    fn run(&self, mut command: Command, mut observe: impl FnMut(&Event)) -> runner::WorkerResult {
        let mut session = self.session.clone();
        let now = Instant::now();
        session.deadline = now + session.deadline.saturating_duration_since(now) / 3;
        command.env("CUDA_CACHE_DISABLE", "1");
        #[cfg(unix)]
        let _link_folder = super::link_name::redirect_to_driver(&mut command, self.loader);
        let mut has_begun = false;
        let mut result = runner::run(&session, command, |event, _| {
            has_begun |= matches!(event, Event::Copying { .. } | Event::NcclVersion(_));
            observe(event);
        });
        // Starting CUDA has worked once, so running out of time in it says nothing of the links.
        if let Outcome::Failed(failure) = &mut result.outcome
            && failure.cause == Cause::Timeout
            && !has_begun
        {
            failure.cause = Cause::OutOfTime;
        }
        result
    }

    fn copy(&self, gpus: &str) -> (Outcome, Vec<PeerCopy>) {
        let mut copies: Vec<PeerCopy> = Vec::new();
        let command = runner::command(&WorkerCommand::Peers(gpus), self.loader);
        let result = self.run(command, |event| match (event, copies.last_mut()) {
            (&Event::Copying { from, to }, _) => {
                copies.push(PeerCopy { from, to, outcome: Outcome::Skipped });
            }
            (Event::Copied(outcome), Some(copy)) => copy.outcome = outcome.clone(),
            _ => {}
        });
        let Some(unfinished) = copies.last_mut().filter(|copy| copy.outcome == Outcome::Skipped)
        else {
            return (result.outcome, copies);
        };
        unfinished.outcome = result.outcome;
        (Outcome::Ok, copies)
    }

    /// The system's copy counts only where no framework would bring or contain another.
    fn find_nccl(&self, frameworks: &[Framework]) -> Option<String> {
        if frameworks.iter().all(|framework| framework.build.is_absent()) {
            return self.loader.find("libnccl.so.2").map(|found| files::text(found.path));
        }
        let libraries = frameworks.iter().flat_map(|framework| &framework.libraries);
        let mut nccl = libraries.filter(|library| library.kind() == Some(Library::Nccl));
        nccl.find_map(|library| Some(library.chosen.as_ref()?.path.clone()))
    }

    fn test_nccl(&self, gpus: &str, library: &str) -> NcclTest {
        use Transport::{Nvls, P2p, Shm};

        let first = self.all_reduce(gpus, library, &[]);
        if first.outcome == Outcome::Ok || first.version.is_none() {
            return first;
        }
        let blames = |word| first.warnings.iter().any(|warning| warning.contains(word));
        let singles: [&[_]; 2] =
            if blames("/dev/shm") { [&[Shm], &[P2p]] } else { [&[P2p], &[Shm]] };
        let mut tries = blames("NVLS")
            .then_some(&[Nvls][..])
            .into_iter()
            .chain(singles)
            .chain([&[P2p, Shm][..]]);
        let working = tries.find(|off| self.all_reduce(gpus, library, off).outcome == Outcome::Ok);
        NcclTest { works_without: working.unwrap_or_default().to_vec(), ..first }
    }

    fn all_reduce(&self, gpus: &str, library: &str, without: &[Transport]) -> NcclTest {
        let file = files::path(library);
        let mut command = runner::command(&WorkerCommand::Nccl(gpus, file.as_ref()), self.loader);
        command
            .env("NCCL_DEBUG", "WARN")
            .envs(without.iter().map(|one| (one.variable(), one.off())));
        // On standard output its warnings wait in a buffer, and are lost if the worker is killed.
        command.env("NCCL_DEBUG_FILE", "/dev/stderr");
        // These would have it write files, or wait for the job's other machines.
        for name in ["NCCL_TOPO_DUMP_FILE", "NCCL_GRAPH_DUMP_FILE", "NCCL_COMM_ID"] {
            command.env_remove(name);
        }
        let mut version = None;
        let result = self.run(command, |event| {
            if let Event::NcclVersion(own) = event {
                version = Some(own.clone());
            }
        });
        let (warnings, mut outcome) = (warnings(&result.output), result.outcome);
        if let (Outcome::Failed(failure), false) =
            (&mut outcome, result.finished || warnings.is_empty())
        {
            failure.detail.clear();
        }
        NcclTest {
            library: library.to_owned(),
            version,
            outcome,
            warnings,
            works_without: Vec::new(),
        }
    }
}

/// The driver and a desktop take less than this.
fn is_idle(gpu: &Gpu) -> bool {
    gpu.total_bytes
        .zip(gpu.free_bytes)
        .is_some_and(|(total, free)| total.minus(free) < Size::mib(1536))
}

/// NCCL's first warning is the cause. Each GPU may repeat it with other numbers.
fn warnings(output: &str) -> Vec<String> {
    let mut distinct: Vec<&str> = Vec::new();
    for (_, warning) in output.lines().filter_map(|line| line.split_once("NCCL WARN ")) {
        let is_repeat = |known: &&str| known.split(' ').take(3).eq(warning.split(' ').take(3));
        if !distinct.iter().any(is_repeat) {
            distinct.push(warning);
        }
    }
    distinct.into_iter().take(MAX_WARNINGS).map(text::excerpt).collect()
}
