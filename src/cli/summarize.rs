use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use super::arguments::{HostList, Options};
use super::{exit_code, output};
use crate::judge::job::Job;
use crate::matrix::Matrix;
use crate::render;
use crate::summary::stream::Stream;
use crate::summary::{Expected, Needs, SummaryBuilder};
use crate::util::input::{self, BadInput};
use crate::util::text;

const HINT: &str = "To make a report, run `cuda-preflight --json` on each host";

pub fn run(
    options: &Options,
    mut files: Vec<PathBuf>,
    expect: Option<&Expected>,
    list: Option<HostList>,
) -> Result<ExitCode, BadInput> {
    if files.is_empty() {
        if io::stdin().is_terminal() {
            return Err(BadInput(format!(
                "summarize needs reports, in files or from a pipe. {HINT}"
            )));
        }
        files.push("-".into());
    }
    let mut builder =
        SummaryBuilder::new(options.policy(), needs(options)?, options.machine.redact);
    for file in &files {
        let (mut stream, seen) = (Stream::default(), builder.reports_seen());
        builder.start_file(file);
        input::for_each_line(file, |_, line| stream.push(line, &mut |item| builder.add(item)))?;
        stream.finish(&mut |item| builder.add(item));
        if builder.reports_seen() == seen {
            builder.add_file_without_report(file.display().to_string());
        }
    }
    let summary = builder.into_summary(expect, Expected::of_slurm_job());
    if summary.reporting == 0 && summary.not_ready.is_empty() && expect.is_none() {
        return Err(BadInput(format!(
            "no report could be read: the input has {} and {}. {HINT}",
            text::count(summary.unreadable.reports, "damaged report"),
            text::count(summary.unreadable.lines, "other line"),
        )));
    }
    if let Some(list) = list {
        let hosts = match list {
            HostList::NotReady => &summary.not_ready,
            HostList::MachineFaults => &summary.machine_faults,
        };
        let line = text::printable(&summary.for_slurm(hosts));
        output::to_stdout(&if line.is_empty() { line } else { line + "\n" })
    } else {
        output::emit(options, render::summary::page(&summary, options.detail()), &summary)
    }?;
    Ok(exit_code(summary.verdict))
}

fn needs(options: &Options) -> Result<Option<Needs>, BadInput> {
    let (min_vram, gpus, requirements) =
        (options.needs.min_vram, options.gpu_request(), options.needs.require.clone());
    if min_vram.is_none() && gpus.count.is_none() && requirements.is_empty() {
        return Ok(None);
    }
    let job = Job { min_vram, gpus, requirements, ..Job::default() };
    Ok(Some(Needs { job, matrix: Matrix::load(options.machine.compat.as_deref())? }))
}
