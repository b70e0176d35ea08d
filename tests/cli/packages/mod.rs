//! Compiled packages on top of a framework. No test here relies on a name that the product knows,
//! apart from those of `habits` and `fixes`.

mod by_name;
mod compiled_later;
mod conda;
mod cpu_builds;
mod fixes;
mod installs;
mod kernels;
mod loading;
mod main_files;
mod named_job;
mod requirements;
mod table_rows;

use crate::support::*;

fn with_python() -> Machine {
    Machine::healthy().with_python()
}

/// Several requirements or other headers, for a place that takes one requirement.
fn requiring(lines: &[&str]) -> String {
    let header = |line: &&str| match line.strip_prefix('+') {
        Some(extra) => format!("Provides-Extra: {extra}"),
        None => format!("Requires-Dist: {line}"),
    };
    format!("numpy\n{}", Vec::from_iter(lines.iter().map(header)).join("\n"))
}

const MISMATCH: &[&str] = &["warn package-mismatch"];
