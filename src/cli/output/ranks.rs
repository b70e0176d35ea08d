//! Gives each process of a launch a file of its own, on one machine or many.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::snapshot::{LAUNCHERS, Launcher};
use crate::summary::hosts;
use crate::util::text;

/// `report.json` for rank 0, and `report.rank3.json` for rank 3. A name that already tells the
/// processes apart, by the host or the rank, stays.
pub fn own_file(path: &Path, host: &str, variable: impl Fn(&str) -> Option<String>) -> PathBuf {
    let number = |name: &&str| variable(name)?.trim().parse::<usize>().ok();
    let host = hosts::short(host);
    let names_host = text::places_of_word(&path.to_string_lossy(), host).next().is_some();
    let rank_of = |launcher: &Launcher| {
        let in_job = if names_host { &[] } else { launcher.rank };
        in_job.iter().chain(launcher.local_rank).filter_map(number).max()
    };
    let mut ranks: Vec<usize> = LAUNCHERS.iter().filter_map(rank_of).collect();
    // Slurm calls a batch script task 0, and all that the script starts inherits that.
    if ranks.len() > 1 && number(&"SLURM_PROCID") == Some(0) && variable("SLURM_STEP_ID").is_none()
    {
        ranks.pop();
    }
    // One launcher often passes on the numbers of another.
    if ranks.iter().all(|rank| *rank == ranks[0]) {
        ranks.truncate(1);
    }

    let stem = path.file_stem().unwrap_or_default();
    let sizes = LAUNCHERS.iter().flat_map(|launcher| launcher.size);
    let count = sizes.filter_map(number).max();
    let name = stem.to_string_lossy();
    let named = last_number(&if names_host { name.replace(host, "") } else { name.into_owned() });
    // One rank owns each name, so that `try-1.json` is safe even if all of them were given it.
    let owner = named.filter(|named| count.is_none_or(|count| *named < count)).unwrap_or(0);
    if ranks.is_empty() || ranks == [owner] {
        return path.to_owned();
    }
    let mut name = OsString::from(stem);
    name.push(format!(".rank{}", text::join(ranks, "-")));
    if let Some(ending) = path.extension() {
        name.extend([".".as_ref(), ending]);
    }
    path.with_file_name(name)
}

fn last_number(name: &str) -> Option<usize> {
    name.rsplit(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_processes_of_a_launch_get_one_name() {
        for (variables, given, own) in [
            ("", "r1.json", "r1.json"),
            ("LOCAL_RANK=-1", "r.json", "r.json"),
            ("LOCAL_RANK=0", "r.json", "r.json"),
            ("LOCAL_RANK=1", "a/r", "a/r.rank1"),
            ("LOCAL_RANK=0 RANK=8", "r.json", "r.rank8.json"),
            ("LOCAL_RANK=3 RANK=3 SLURM_PROCID=0 SLURM_LOCALID=0", "r.json", "r.rank3.json"),
            ("RANK=3 SLURM_PROCID=0 SLURM_STEP_ID=0", "r.json", "r.rank3-0.json"),
            ("RANK=0 SLURM_PROCID=3 SLURM_STEP_ID=0", "r.json", "r.rank0-3.json"),
            ("PMIX_RANK=3 SLURM_PROCID=3 SLURM_LOCALID=0", "r.json", "r.rank3.json"),
            ("LOCAL_RANK=1", "r-01.json", "r-01.json"),
            ("LOCAL_RANK=0", "r-01.json", "r-01.rank0.json"),
            ("RANK=0 WORLD_SIZE=8", "job-4711.json", "job-4711.json"),
            ("SLURM_PROCID=5 SLURM_LOCALID=0", "gpu2.lab.json", "gpu2.lab.json"),
            ("SLURM_PROCID=5 SLURM_LOCALID=1", "gpu2/r.json", "gpu2/r.rank1.json"),
            ("SLURM_PROCID=5 SLURM_LOCALID=0", "gpu20.json", "gpu20.rank5.json"),
        ] {
            let variable = |name: &str| {
                let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
            };
            assert_eq!(
                own_file(given.as_ref(), "gpu2.lab", variable),
                Path::new(own),
                "{variables}"
            );
        }
    }
}
