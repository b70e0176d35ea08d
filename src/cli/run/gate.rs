//! The parent of `run`. It reads none of the user's files and starts no thread, so that little can
//! go wrong in it.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::{Arg, ArgMatches, CommandFactory};

use super::{REFUSED, START, not_started};
use crate::cli::arguments::{Arguments, seconds};
use crate::cli::{BAD_INPUT, output, parse, variables};
use crate::probe;
use crate::util::text;

/// The first argument of the child.
pub const CHECKER: &str = "--check-for-run";
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// A command line of `run`, read so that no wrong option or variable is an error.
pub struct Gate<'a> {
    words: &'a [OsString],
    program: OsString,
    arguments: Vec<OsString>,
    /// None if an option is unknown.
    options: Option<ArgMatches>,
    /// Where it differs from our own, for both the check and the command.
    path: Option<OsString>,
}

impl<'a> Gate<'a> {
    /// None for another command, and if it is not clear what is to be started.
    pub fn of(words: &'a [OsString]) -> Option<Self> {
        if !words.iter().any(|word| word == "run") {
            return None;
        }
        let (command, options) = match parse::find_command(words) {
            Some((place, _)) if words[place] != "run" => return None,
            Some((place, _)) => match leniently(words, place) {
                Ok(given) => (given.get_many("command")?.cloned().collect(), Some(given)),
                Err(help) if !help.use_stderr() => return None,
                Err(_) => (after_dashes(words)?, None),
            },
            None if asks_for_help(words) => return None,
            None => (after_dashes(words)?, None),
        };
        let (program, arguments) = command.split_first()?;
        let (program, arguments) = (program.clone(), arguments.to_vec());
        Some(Self { words, program, arguments, options, path: probe::path_before_uvx() })
    }

    pub fn pass(&self) -> ExitCode {
        if variables::flag("disable") == Ok(true) {
            say("CUDA_PREFLIGHT_DISABLE is set, so nothing was checked");
            return self.start();
        }
        let mut checker = probe::own_program();
        checker.arg(CHECKER).args(self.words.iter().skip(1)).envs(self.variables());
        let warns_only = self.is_on("warn-only");
        let problem = match probe::supervise(&mut checker, self.time_limit()) {
            Ok(START) => return self.start(),
            Ok(code @ (REFUSED | BAD_INPUT)) if !warns_only => return ExitCode::from(code),
            Ok(BAD_INPUT) => "stopped at this error".to_owned(),
            Ok(other) => format!("ended with exit code {other}"),
            Err(problem) => problem,
        };
        let name = self.program.to_string_lossy();
        if warns_only {
            say(&format!("the check {problem}; starting {name} anyway"));
            return self.start();
        }
        say(&format!("the check {problem}, so {}", not_started(&name)));
        ExitCode::from(REFUSED)
    }

    fn variables(&self) -> Option<(&str, &OsString)> {
        self.path.as_ref().map(|path| ("PATH", path))
    }

    fn own_words(&self) -> impl Iterator<Item = &str> {
        self.words[..self.words.len() - self.arguments.len() - 1]
            .iter()
            .filter_map(|word| word.to_str())
    }

    fn is_on(&self, long: &str) -> bool {
        let is_it = |word: &str| {
            let (name, value) = word.split_once('=').unwrap_or((word, "1"));
            name.strip_prefix("--") == Some(long) && variables::is_on(value) == Ok(true)
        };
        self.own_words().any(is_it) || variables::flag(long) == Ok(true)
    }

    fn time(&self, long: &str) -> Option<Duration> {
        let typed = self.options.as_ref().and_then(|given| given.get_one::<OsString>(long));
        let text =
            typed.map_or_else(|| variables::text(long), |text| text.to_string_lossy().into());
        seconds(&text).ok()
    }

    /// The child has its own deadlines. This one is for a child that is frozen.
    fn time_limit(&self) -> Duration {
        const GRACE: Duration = Duration::from_secs(5);
        let reads_stdin = self.own_words().any(|word| word == "-" || word.ends_with("=-"));
        if reads_stdin && !self.is_on("warn-only") {
            return Duration::MAX;
        }
        let each =
            self.time("timeout").unwrap_or_else(|| probe::default_timeout(self.is_on("deep")));
        self.time("wait").unwrap_or_default() + 3 * each + GRACE
    }

    /// Returns only if the command cannot be started.
    fn start(&self) -> ExitCode {
        let mut command = Command::new(&self.program);
        let error = probe::become_command(command.args(&self.arguments).envs(self.variables()));
        say(&format!("cannot run {}: {error}", self.program.display()));
        ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN })
    }
}

/// Takes every command's options, with any values, on either side of the `run` at `place`.
fn leniently(words: &[OsString], place: usize) -> Result<ArgMatches, clap::Error> {
    let command = Arg::new("command").num_args(1..).required(true).trailing_var_arg(true);
    let parser = parse::every_option().arg(command).mut_args(parse::with_any_value);
    parser.try_get_matches_from(words[..place].iter().chain(&words[place + 1..]))
}

fn asks_for_help(words: &[OsString]) -> bool {
    Arguments::command().try_get_matches_from(words).is_err_and(|help| !help.use_stderr())
}

/// An unknown option may take a value, so only `--` shows where the command starts.
fn after_dashes(words: &[OsString]) -> Option<Vec<OsString>> {
    let (own, rest) = words.split_at(words.iter().position(|word| word == "--")?);
    own.iter().any(|word| word == "run").then(|| rest[1..].to_vec())
}

fn say(news: &str) {
    output::to_stderr(&format!("cuda-preflight: {}\n", text::printable(news)));
}
