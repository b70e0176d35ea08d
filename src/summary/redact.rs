//! `summarize --redact`: hosts get numbers, and the text of their findings loses its names.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::report::HostReport;
use super::{Hosts, Summary, hosts};
use crate::facts::redact;
use crate::snapshot::Snapshot;
use crate::util::{privacy, text};

/// Only a host's own report knows its users, its home folders and its processes.
pub fn hide_in_findings(report: &mut HostReport) {
    let mut machine =
        Snapshot::deserialize(&report.machine).unwrap_or_else(|_| Snapshot::unknown());
    machine.host.name.clone_from(&report.host);
    redact::hide_names(&machine);
    let (host, processes) = (report.host.clone(), report.process_names());
    let node = report.node_name().unwrap_or_default().to_owned();
    let hide = |said: &mut String| {
        *said = privacy::hide(said).into_owned();
        // A name of letters only is left where it may be a word, as in `--exclude=alpha`.
        for name in [&host, hosts::short(&host), &node] {
            *said = text::replace_places(said, text::places_of_word(said, name), redact::HOST);
        }
    };
    // No command names a process, and `python` must stay in those that run it.
    let hide_in_sentence = |said: &mut String| {
        hide(said);
        for name in &processes {
            *said = text::replace_places(said, text::places_of_word(said, name), "process");
        }
    };
    for finding in &mut report.findings {
        hide_in_sentence(&mut finding.message);
        finding.headline.iter_mut().chain(&mut finding.details).for_each(hide_in_sentence);
        for fix in &mut finding.fix {
            hide_in_sentence(&mut fix.text);
            fix.command.iter_mut().for_each(hide);
        }
    }
    // One host's names may be ordinary words in the rest of the summary.
    redact::hide_names(&Snapshot::unknown());
}

/// `host1`, `host2` and so on, in the order of the real names. Files are often named after hosts.
pub fn number_hosts(summary: &mut Summary) {
    let all: Hosts = [&summary.ready, &summary.not_ready, &summary.missing]
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let numbers: BTreeMap<String, usize> = all.into_iter().zip(1..).collect();
    let numbered = |name: &String| format!("host{}", numbers.get(name).unwrap_or(&0));
    let mut lists = vec![
        &mut summary.ready,
        &mut summary.untested,
        &mut summary.not_ready,
        &mut summary.machine_faults,
        &mut summary.missing,
    ];
    for group in &mut summary.findings {
        group.example_host = numbered(&group.example_host);
        lists.push(&mut group.hosts);
    }
    let values = summary.differences.iter_mut().flat_map(|difference| &mut difference.values);
    lists.extend(values.map(|value| &mut value.hosts));
    for list in lists {
        *list = list.iter().map(numbered).collect();
    }
    summary.node_names.clear();
    for (file, number) in summary.unreadable.files.iter_mut().zip(1..) {
        *file = format!("file{number}");
    }
}
