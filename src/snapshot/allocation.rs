//! Which GPUs are the job's. The probe and the checks must agree on that.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::str::FromStr;

pub const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";

/// The value of `--gpus`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GpuCount {
    First(NonZeroUsize),
    All,
}

impl FromStr for GpuCount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        text.trim().parse().map(Self::First).map_err(|_| "expected a number from 1 up, or 'all'")
    }
}

/// Whether other machines or processes may have some of the GPUs that a count stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sharing {
    #[default]
    None,
    Possible,
}

/// What the command line says of the job's GPUs.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuRequest {
    pub count: Option<GpuCount>,
    /// What gave the count, unless it is `--gpus`.
    pub source: Option<&'static str>,
    pub sharing: Sharing,
    /// Whether the command starts a process for each GPU by itself.
    pub starts_ranks: bool,
}

impl GpuRequest {
    pub fn of(count: GpuCount) -> Self {
        Self { count: Some(count), ..Self::default() }
    }
}

/// What the user and the launcher say of the job's GPUs on this machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allocation {
    /// None if nobody says.
    pub count: Option<GpuCount>,
    /// The option or the variable that gave the count, unless it is `--gpus`.
    pub source: Option<&'static str>,
    pub sharing: Sharing,
    pub rank: Option<Rank>,
}

/// One of several processes that a launcher has started on this machine.
#[derive(Clone, Copy, Debug)]
pub struct Rank {
    pub index: usize,
    pub count: Option<usize>,
    /// Whether it was given its own GPUs, and sees no others.
    pub is_bound: bool,
}

type Variables = BTreeMap<String, String>;

impl Allocation {
    pub fn new(asked: GpuRequest, variables: &Variables) -> Self {
        let stated = stated_count(variables).filter(|_| asked.count.is_none());
        let GpuRequest { count, source, sharing, .. } = stated.unwrap_or(asked);
        // A launcher is no rank. But `--gpus` counts the GPUs of all tasks, if there are several.
        let is_launcher =
            |rank: &Rank| asked.starts_ranks && (asked.source.is_some() || rank.count.is_none());
        Self { count, source, sharing, rank: rank(variables).filter(|rank| !is_launcher(rank)) }
    }

    /// The job's GPUs that no rank is known to test. The first rank reads their health.
    pub fn unowned(&self, visible: usize) -> Range<usize> {
        let Some(Rank { index: 0, count, is_bound: false }) = self.rank else { return 0..0 };
        count.unwrap_or(1)..Self { rank: None, ..*self }.own(visible).end.min(visible)
    }

    /// The GPUs that this process will use, by CUDA's numbers.
    pub fn own(&self, visible: usize) -> Range<usize> {
        match (self.rank, self.count) {
            (Some(rank), _) if rank.is_bound => 0..visible,
            (Some(rank), _) => {
                let index = rank.index % visible.max(1);
                index..index + 1
            }
            (None, Some(GpuCount::All)) => 0..visible,
            (None, Some(GpuCount::First(count))) => 0..count.get(),
            (None, None) => 0..1,
        }
    }

    /// How many GPUs this process must see.
    pub fn needed(&self) -> Option<usize> {
        let GpuCount::First(count) = self.count? else { return Some(1) };
        match self.rank {
            Some(Rank { is_bound: true, count: ranks, .. }) => {
                Some(ranks.map_or(1, |ranks| count.get().div_ceil(ranks)))
            }
            _ => Some(count.get()),
        }
    }
}

fn number(variables: &Variables, name: &str) -> Option<usize> {
    variables.get(name)?.trim().parse().ok()
}

fn mask(variables: &Variables) -> Option<Vec<&str>> {
    Some(variables.get(VISIBLE_DEVICES)?.split_terminator(',').map(str::trim).collect())
}

/// The variables in which one kind of launcher numbers its processes.
pub struct Launcher {
    pub rank: &'static [&'static str],
    /// How many processes there are.
    pub size: &'static [&'static str],
    /// The same on this machine. The two lists are in the same order.
    pub local_rank: &'static [&'static str],
    pub local_size: &'static [&'static str],
}

/// From the innermost on: Slurm may start mpirun, and either may start torchrun.
pub const LAUNCHERS: [Launcher; 3] = [
    Launcher {
        rank: &["RANK"],
        size: &["WORLD_SIZE", "LOCAL_WORLD_SIZE"],
        local_rank: &["LOCAL_RANK"],
        local_size: &["LOCAL_WORLD_SIZE"],
    },
    Launcher {
        rank: &["OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"],
        size: &["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE"],
        local_rank: &["OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"],
        local_size: &["OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"],
    },
    // Slurm's local size is no plain number: see `slurm_tasks_here`.
    Launcher {
        rank: &["SLURM_PROCID"],
        size: &["SLURM_NTASKS"],
        local_rank: &["SLURM_LOCALID"],
        local_size: &[],
    },
];

fn rank(variables: &Variables) -> Option<Rank> {
    let get = |name| number(variables, name);
    let of_slurm =
        slurm_tasks_here(variables).and_then(|tasks| Some((get("SLURM_LOCALID")?, Some(tasks))));
    let pairs = LAUNCHERS.iter().flat_map(|one| one.local_rank.iter().zip(one.local_size));
    let of_others = pairs.filter_map(|(index, count)| Some((get(index)?, get(count))));
    let all: Vec<_> = of_others.chain(of_slurm).collect();
    let index = all.first()?.0;
    // A wrapper often copies the outer launcher's number into LOCAL_RANK, and no more.
    let count = all.iter().take_while(|(own, _)| *own == index).find_map(|(_, count)| *count);
    if count.is_some_and(|count| count <= 1) {
        return None;
    }
    let is_slurms = of_slurm == Some((index, count));
    // A wrapper gives each rank one GPU. The same one for all is a mistake that torchrun dies of.
    let has_one = mask(variables).is_some_and(|mask| match mask[..] {
        ["0"] => index == 0 || get("LOCAL_WORLD_SIZE").is_none(),
        [_] => true,
        _ => false,
    });
    Some(Rank { index, count, is_bound: has_one || (is_slurms && slurm_binds(variables)) })
}

/// From `8(x2),4`, which has one entry for each node of the step.
fn slurm_tasks_here(variables: &Variables) -> Option<usize> {
    let mut node = number(variables, "SLURM_NODEID").unwrap_or(0);
    for entry in variables.get("SLURM_STEP_TASKS_PER_NODE")?.split(',') {
        let (tasks, nodes) = entry.trim_end_matches(')').split_once("(x").unwrap_or((entry, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(further) => node = further,
            None => return tasks.parse().ok(),
        }
    }
    None
}

fn slurm_binds(variables: &Variables) -> bool {
    let options: Vec<&String> = ["SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND", "SLURM_TRES_BIND"]
        .iter()
        .filter_map(|name| variables.get(*name))
        .collect();
    // With `closest`, neighbouring tasks share several GPUs.
    let shares = |option: &&String| {
        option.contains("none") || option.contains("closest") || option.ends_with("verbose")
    };
    // The job's script may have set the mask again.
    let sizes = mask(variables).zip(number(variables, "SLURM_GPUS_PER_TASK"));
    let sees_more = sizes.is_some_and(|(mask, own)| mask.len() > own);
    !options.is_empty() && !options.iter().any(shares) && !sees_more
}

fn stated_count(variables: &Variables) -> Option<GpuRequest> {
    let masked = mask(variables).map(|mask| mask.len());
    let (count, name, may_share) = match number(variables, "LOCAL_WORLD_SIZE") {
        // A wrapper may give each rank several GPUs.
        Some(count @ 2..) => (count, "LOCAL_WORLD_SIZE", masked > Some(1)),
        // A job may give each of its programs only some of its GPUs.
        _ => {
            let given = number(variables, "SLURM_GPUS_ON_NODE")?;
            (given.min(masked.unwrap_or(given)), "SLURM_GPUS_ON_NODE", masked.is_none())
        }
    };
    let request = GpuRequest::of(GpuCount::First(NonZeroUsize::new(count)?));
    let sharing = if may_share { Sharing::Possible } else { Sharing::None };
    Some(GpuRequest { source: Some(name), sharing, ..request })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_launcher_gives_the_gpus_of_this_process() {
        for (variables, visible, own, needed) in [
            ("", 8, 0..1, None),
            ("LOCAL_RANK=5 LOCAL_WORLD_SIZE=8", 8, 5..6, Some(8)),
            ("LOCAL_RANK=5", 8, 5..6, None),
            ("LOCAL_RANK=-1", 8, 0..1, None),
            ("LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 SLURM_GPUS_ON_NODE=4", 4, 0..4, Some(4)),
            ("SLURM_GPUS_ON_NODE=1", 4, 0..1, Some(1)),
            (
                "LOCAL_RANK=0 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1 SLURM_GPUS_ON_NODE=4",
                4,
                0..4,
                Some(4),
            ),
            ("MPI_LOCALRANKID=2 MPI_LOCALNRANKS=4 SLURM_GPUS_ON_NODE=4", 4, 2..3, Some(4)),
            (
                "LOCAL_RANK=3 LOCAL_WORLD_SIZE=8 SLURM_LOCALID=3 SLURM_STEP_TASKS_PER_NODE=8 \
                 SLURM_GPUS_PER_TASK=1 CUDA_VISIBLE_DEVICES=0",
                1,
                0..1,
                Some(1),
            ),
            (
                "SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=2 SLURM_GPUS_PER_TASK=1 \
                 CUDA_VISIBLE_DEVICES=0,1",
                2,
                1..2,
                None,
            ),
            ("LOCAL_RANK=5 LOCAL_WORLD_SIZE=8 CUDA_VISIBLE_DEVICES=5", 1, 0..1, Some(1)),
            ("LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 CUDA_VISIBLE_DEVICES=0", 1, 0..1, Some(2)),
            ("OMPI_COMM_WORLD_LOCAL_RANK=5 OMPI_COMM_WORLD_LOCAL_SIZE=16", 4, 1..2, None),
            ("SLURM_LOCALID=0", 8, 0..1, None),
            ("SLURM_LOCALID=3 SLURM_NODEID=1 SLURM_STEP_TASKS_PER_NODE=8(x2),1", 8, 3..4, None),
            (
                "SLURM_LOCALID=0 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=8(x2),1 \
                 SLURM_GPUS_ON_NODE=2 CUDA_VISIBLE_DEVICES=0,1",
                2,
                0..2,
                Some(2),
            ),
            ("SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=2 SLURM_GPUS_PER_TASK=2", 2, 0..2, None),
            (
                "SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=2 SLURM_GPUS_PER_TASK=1 SLURM_GPU_BIND=none",
                2,
                1..2,
                None,
            ),
            ("SLURM_GPUS_ON_NODE=8 CUDA_VISIBLE_DEVICES=3", 1, 0..1, Some(1)),
            ("SLURM_GPUS_ON_NODE=0", 0, 0..1, None),
        ] {
            let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
            let all = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let allocation = Allocation::new(GpuRequest::default(), &all);
            assert_eq!(
                (allocation.own(visible), allocation.needed()),
                (own, needed),
                "{variables}"
            );
        }
    }
}
