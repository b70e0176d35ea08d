//! Many hosts' reports as one table.

use anstyle::Style;

use super::finding::{severity_style, write_details, write_fixes};
use super::report::Detail;
use super::table::StatusRow;
use super::{DIM, FAIL, GOOD, PLAIN, Page, WARN};
use crate::report::Verdict;
use crate::summary::{Difference, Hosts, SharedValue, Summary, hosts};
use crate::util::text;

/// Beyond these, only `--verbose` and `--json` are complete.
const MAX_HOST_LIST_LENGTH: usize = 400;
const MAX_UNUSUAL_VALUES: usize = 8;

pub fn page(summary: &Summary, detail: Detail) -> Page {
    let mut page = Page::default();
    if detail == Detail::Quiet && summary.verdict == Verdict::Pass {
        return page;
    }
    page.status_table(["What", "Status", "Hosts", "Which"], rows(summary, detail));
    for group in &summary.findings {
        page.gap();
        let label = format!("{}[{}] ", group.severity, group.code);
        let example = format!("on {}: {}", group.example_host, group.headline);
        page.paragraph(severity_style(group.severity), &label, &example, 4);
        write_details(&mut page, &group.details);
        write_fixes(&mut page, group.fix.get(..1).unwrap_or_default());
    }
    page.gap();
    write_verdict(&mut page, summary);
    page
}

/// The hosts that have something in common.
struct HostGroup<'a> {
    what: &'a str,
    status: (&'a str, Style),
    hosts: &'a Hosts,
    remark: &'a str,
}

impl HostGroup<'_> {
    fn row(self, detail: Detail) -> StatusRow<4> {
        let (status, style) = self.status;
        let count = self.hosts.len().to_string();
        let which = host_list(self.hosts, detail) + self.remark;
        StatusRow { cells: [self.what.to_owned(), status.to_owned(), count, which], style }
    }
}

fn rows(summary: &Summary, detail: Detail) -> Vec<StatusRow<4>> {
    let mut rows = Vec::new();
    let mut unexplained: Hosts = summary.not_ready.difference(&summary.missing).cloned().collect();
    if !summary.missing.is_empty() {
        let is_failure = !summary.missing.is_disjoint(&summary.not_ready);
        let status = if is_failure { ("FAIL", FAIL) } else { ("WARN", WARN) };
        let missing = HostGroup { what: "no report", status, hosts: &summary.missing, remark: "" };
        rows.push(missing.row(detail));
    }
    for found in &summary.findings {
        let word = found.severity.to_string().to_uppercase();
        let status = (word.as_str(), severity_style(found.severity));
        rows.push(
            HostGroup { what: &found.code, status, hosts: &found.hosts, remark: "" }.row(detail),
        );
        unexplained.retain(|host| !found.hosts.contains(host));
    }
    if !unexplained.is_empty() {
        let (status, remark) = (("FAIL", FAIL), ": the cause could not be read");
        rows.push(HostGroup { what: "not ready", status, hosts: &unexplained, remark }.row(detail));
    }
    if detail == Detail::Quiet {
        return rows;
    }
    if !summary.ready.is_empty() {
        let ready =
            HostGroup { what: "ready", status: ("ok", GOOD), hosts: &summary.ready, remark: "" };
        rows.push(ready.row(detail));
    }
    rows.extend(summary.differences.iter().flat_map(|one| difference_rows(one, detail)));
    rows
}

fn difference_rows(difference: &Difference, detail: Detail) -> Vec<StatusRow<4>> {
    let [usual, unusual @ ..] = &difference.values[..] else { return Vec::new() };
    let name = |shared: &SharedValue| shared.value.clone().unwrap_or_else(|| "none".to_owned());
    // In a tie, neither side is the unusual one.
    let is_tie = unusual.first().is_some_and(|next| next.hosts.len() == usual.hosts.len());
    let (shown, contrast) = if is_tie {
        (&difference.values[..], String::new())
    } else {
        (unusual, format!(", but {} hosts have {}", usual.hosts.len(), name(usual)))
    };
    let row = |hosts: &Hosts, remark: &str| {
        HostGroup { what: &difference.fact, status: ("differs", DIM), hosts, remark }.row(detail)
    };
    let count = if detail == Detail::Verbose { usize::MAX } else { MAX_UNUSUAL_VALUES };
    let mut rows = Vec::new();
    for value in shown.iter().take(count) {
        rows.push(row(&value.hosts, &format!(": {}{contrast}", name(value))));
    }
    let others: Hosts = shown.iter().skip(count).flat_map(|value| value.hosts.clone()).collect();
    if !others.is_empty() {
        rows.push(row(&others, ": other values"));
    }
    rows
}

fn host_list(names: &Hosts, detail: Detail) -> String {
    let all = hosts::fold(names.iter().map(String::as_str)).join(",");
    match all.char_indices().nth(MAX_HOST_LIST_LENGTH) {
        Some((end, _)) if detail != Detail::Verbose => {
            format!("{},...", &all[..all[..end].rfind(',').unwrap_or(end)])
        }
        _ => all,
    }
}

fn write_verdict(page: &mut Page, summary: &Summary) {
    let total = summary.ready.len() + summary.not_ready.len();
    let mut hosts = text::count(total, "host");
    if summary.reports > total {
        hosts.push_str(&format!(", from {} reports", summary.reports));
    }
    let unread = [(summary.unreadable.reports, "report"), (summary.unreadable.lines, "other line")];
    let unread = text::list(
        unread
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| text::count(*number, noun)),
    );
    if !unread.is_empty() {
        page.line(0, PLAIN, &format!("Could not read {unread}."));
    }
    if !summary.unreadable.files.is_empty() {
        page.paragraph(
            PLAIN,
            "There is no report in ",
            &format!("{}.", text::list(&summary.unreadable.files)),
            2,
        );
    }
    let expected = text::count(summary.expected.unwrap_or(total), "host");
    let absent = summary.expected.unwrap_or(0).saturating_sub(summary.reporting);
    let absent = format!("{} of {expected} did not report", absent.max(summary.missing.len()));
    let failing = summary.not_ready.difference(&summary.missing).count();
    match (summary.verdict, failing) {
        (Verdict::Warn, _) if summary.lacks_hosts() => {
            page.line(0, WARN, &format!("Incomplete: {absent}. The others passed."));
        }
        (Verdict::Fail, 0) if summary.lacks_hosts() => {
            page.line(0, FAIL, &format!("Not ready: {absent}."));
        }
        (Verdict::Fail, _) if summary.lacks_hosts() => {
            page.line(0, FAIL, &format!("Not ready: {absent}, and {failing} failed."));
        }
        (Verdict::Pass, _) => page.line(0, GOOD.bold(), &format!("Ready: {hosts}.")),
        (Verdict::Warn, _) => page.line(0, WARN, &format!("Ready, with warnings: {hosts}.")),
        (Verdict::Fail, 0) => {
            page.line(0, FAIL, "Not ready: a report is missing or damaged, and --strict is on.")
        }
        (Verdict::Fail, failing) => {
            page.line(0, FAIL, &format!("Not ready: {failing} of {hosts}."))
        }
    }
    if !summary.untested.is_empty() {
        let untested = text::count(summary.untested.len(), "ready host");
        page.line(0, PLAIN, &format!("No GPU was tested on {untested}."));
    }
}
