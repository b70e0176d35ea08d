//! Finds the hosts of which a parallel shell or a scheduler printed something, but no report.

use std::collections::BTreeSet;

use super::Hosts;

/// Text of another kind can have any number of labels.
const MAX_LABELS: usize = 100_000;
const TASK: &str = "task ";
/// What the tools themselves put before their lines.
const NOT_HOSTS: &str = "bash clush cuda-preflight debug error fatal info mpiexec mpirun note pdsh \
    salloc sbatch sh slurmstepd srun ssh sudo warn warning zsh";

/// The labels that a stream has shown so far.
#[derive(Default)]
pub struct Labels {
    with_report: Hosts,
    with_text: Hosts,
    /// Those that the parallel shell or ssh itself complained of.
    failed: Hosts,
}

impl Labels {
    pub fn add_report(&mut self, label: &[u8]) {
        self.with_report.extend(name_in(label));
    }

    pub fn add_text(&mut self, line: &[u8]) {
        if self.with_text.len() + self.failed.len() >= MAX_LABELS {
            return;
        }
        let line = String::from_utf8_lossy(line);
        let Some((label, rest)) = line.split_once(':') else { return };
        // "pdsh@login: gpu2: ssh exited with exit code 255"
        if label.starts_with("pdsh@") || label == "clush" {
            self.failed.extend(name_in(rest.as_bytes()));
        } else if rest.starts_with(" ssh: ") {
            self.failed.extend(name_in(line.as_bytes()));
        } else {
            self.with_text.extend(name_in(line.as_bytes()));
        }
    }

    /// Where reports have labels, every host's lines have them. Elsewhere a word before a colon is
    /// just a word.
    pub fn without_report(&self) -> Hosts {
        let kinds: BTreeSet<bool> = self.with_report.iter().map(|name| is_task(name)).collect();
        let labelled = self.with_text.iter().filter(|name| kinds.contains(&is_task(name)));
        labelled
            .chain(&self.failed)
            .filter(|name| !self.with_report.contains(*name))
            .cloned()
            .collect()
    }
}

/// Whether it stands for a host that is only known by the number of its task.
pub fn is_task(name: &str) -> bool {
    name.starts_with(TASK)
}

/// `gpu2` for pdsh's `gpu2: `, and `task 3` for Slurm's `3: ` or Open MPI's `[1,3]<stderr>:`.
pub fn name_in(line: &[u8]) -> Option<String> {
    let (label, rest) = line.split_at(memchr::memchr(b':', line)?);
    let label = str::from_utf8(label).ok()?.trim_start();
    if let Some((numbers, _)) = label.split_once("]<std") {
        return Some(format!("{TASK}{}", numbers.rsplit(',').next()?.parse::<u32>().ok()?));
    }
    if !rest.starts_with(b": ") {
        return None;
    }
    if let Ok(task) = label.parse::<u32>() {
        return Some(format!("{TASK}{task}"));
    }
    let is_name = label.starts_with(|c: char| c.is_ascii_alphanumeric())
        && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && !NOT_HOSTS.split(' ').any(|word| word.eq_ignore_ascii_case(label));
    is_name.then(|| label.to_owned())
}
