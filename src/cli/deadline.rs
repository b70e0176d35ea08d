//! `--timeout` for the files that the user names. On a hung mount, any read can wait for ever.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::arguments::Options;
use super::{BAD_INPUT, output};
use crate::probe::{self, Watchdog};
use crate::util::text;

impl Options {
    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or_else(|| probe::default_timeout(self.deep))
    }

    fn named_files(&self) -> Vec<&PathBuf> {
        let single = [&self.model, &self.from, &self.python, &self.compat, &self.output];
        let wheels = self.for_packages.iter().filter_map(|spec| spec.file.as_ref());
        single
            .into_iter()
            .flatten()
            .chain(&self.requirements)
            .chain(&self.program)
            .chain(wheels)
            .collect()
    }
}

/// The time for the files that the options name, and their names.
pub struct Input(Option<(Duration, String)>);

impl Input {
    /// Standard input has no limit: the program before the pipe may take its time.
    pub fn of(options: &Options) -> Self {
        let files = options.named_files();
        let is_piped =
            options.reads_files_from_stdin() || options.from.as_deref() == Some(Path::new("-"));
        if files.is_empty() || is_piped {
            return Self(None);
        }
        Self(Some((
            options.time_limit(),
            text::join(files.iter().map(|file| file.display()), " or "),
        )))
    }

    pub fn start(&self) -> Option<Watchdog> {
        let (limit, files) = self.0.as_ref()?;
        Some(start(*limit, format!("error: reading {files}"), BAD_INPUT).beside_a_read())
    }
}

/// Each probe has a deadline of its own. This is for the steps between them.
pub fn for_probing(limit: Duration) -> Watchdog {
    const GRACE: Duration = Duration::from_secs(5);
    start(limit + GRACE, "error: looking at this machine".to_owned(), BAD_INPUT)
}

/// If `--output` cannot be written in time, the program ends with `code`.
pub fn for_saving(options: &Options, code: u8) -> Option<Watchdog> {
    let level = if code == BAD_INPUT { "error" } else { "warning" };
    let what = format!("{level}: writing {}", options.output.as_ref()?.display());
    Some(start(options.time_limit(), what, code).beside_a_read())
}

fn start(limit: Duration, what: String, code: u8) -> Watchdog {
    Watchdog::start(limit, move || {
        output::to_stderr(&format!(
            "{} did not end within {} s. If the disk is only slow, allow more time with --timeout\n",
            text::printable(&what),
            limit.as_secs_f64()
        ));
        code
    })
}
