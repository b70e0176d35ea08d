//! Parses the command line, with `CUDA_PREFLIGHT_*` standing in for the options that it lacks.
//!
//! clap's own `env` would split `;` on the command line too, and refuse an empty variable.

use std::env;
use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, Parser};

use super::arguments::Arguments;
use super::{groups, output, warnings};
use crate::facts::redact;
use crate::snapshot::Snapshot;
use crate::util::input::BadInput;
use crate::util::text;

pub fn parse(typed: Vec<OsString>) -> Result<Arguments, BadInput> {
    let mut command = groups::command();
    let given = match command.try_get_matches_from_mut(&typed) {
        Ok(given) => given,
        // clap would quote a word with its control characters and credentials.
        Err(error) if error.use_stderr() && typed.iter().any(is_unprintable) => {
            return Err(BadInput(cause_of(&error)));
        }
        Err(error) => error.exit(),
    };
    let mut words = typed.clone();
    let options_start = put_command_first(&mut words, &given);
    words.splice(options_start..options_start, from_variables(&command, &given)?);
    let all =
        if words == typed { given.clone() } else { Arguments::command().get_matches_from(words) };
    super::facts::refuse_two_models(&all)?;
    let mut arguments = Arguments::from_arg_matches(&all).unwrap_or_else(|error| error.exit());
    arguments.options.job_words = job_words(&command, &all);
    if arguments.options.redact && groups::uses(all.subcommand_name().unwrap_or("check"), "redact")
    {
        redact::hide_names(&Snapshot::unknown());
    }
    for warning in warnings::all(&command, &given, &arguments.options) {
        output::warn(&warning);
    }
    Ok(arguments)
}

fn job_words(command: &Command, all: &ArgMatches) -> Vec<String> {
    let mut words = Vec::new();
    for (option, long) in groups::options(command) {
        if !groups::describes_job(long) || !groups::is_typed(option, all) {
            continue;
        }
        for value in all.get_raw(option.get_id().as_str()).into_iter().flatten() {
            words.push(format!("--{long}"));
            words.extend(option.get_action().takes_values().then(|| value.display().to_string()));
        }
    }
    words
}

/// The variable that stands in for an option. Empty if it is not set.
pub fn text(long: &str) -> String {
    let value = env::var_os(groups::variable(long)).unwrap_or_default();
    unquote(&value.to_string_lossy()).to_owned()
}

/// An error if the variable says neither yes nor no.
pub fn flag(long: &str) -> Result<bool, String> {
    is_on(&text(long)).map_err(|problem| format!("{}: {problem}", groups::variable(long)))
}

pub fn is_on(value: &str) -> Result<bool, String> {
    match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(format!("'{value}' is not valid. Use 1 for on, or 0 for off")),
    }
}

fn is_unprintable(word: &OsString) -> bool {
    let word = word.to_string_lossy();
    text::printable(&word) != word
}

/// clap would drop the values of a repeated option that stand before the command. Returns where
/// the options now start.
fn put_command_first(words: &mut [OsString], given: &ArgMatches) -> usize {
    let after_program = words.len().min(1);
    let Some(name) = given.subcommand_name() else { return after_program };
    let is_command =
        |at: &usize| words[*at] == name && Arguments::try_parse_from(&words[..*at]).is_ok();
    let Some(at) = (1..words.len()).find(is_command) else { return after_program };
    words[1..=at].rotate_right(1);
    2
}

/// The options that only a variable sets, as if they were typed.
fn from_variables(command: &Command, given: &ArgMatches) -> Result<Vec<OsString>, BadInput> {
    let mut words = Vec::new();
    for (option, long) in groups::options(command) {
        let name = groups::variable(long);
        let Some(value) = env::var_os(&name) else { continue };
        if groups::is_typed(option, given) {
            continue;
        }
        let added = as_words(option, long, &value.to_string_lossy())
            .map_err(|problem| BadInput(format!("{name}: {problem}")))?;
        words.splice(..0, added.into_iter().map(OsString::from));
    }
    Ok(words)
}

fn as_words(option: &Arg, long: &str, value: &str) -> Result<Vec<String>, String> {
    let with_values = |values: &mut dyn Iterator<Item = &str>| {
        values
            .map(unquote)
            .filter(|value| !value.is_empty())
            .map(|value| format!("--{long}={value}"))
            .collect()
    };
    let value = unquote(value);
    let words: Vec<String> = match option.get_action() {
        ArgAction::SetTrue => Vec::from_iter(is_on(value)?.then(|| format!("--{long}"))),
        ArgAction::Append => with_values(&mut value.split([';', '\n'])),
        _ => with_values(&mut [value].into_iter()),
    };
    match Arguments::try_parse_from([String::new()].iter().chain(&words)) {
        Ok(_) => Ok(words),
        Err(error) => Err(cause_of(&error)),
    }
}

/// On one line, with no advice on usage.
fn cause_of(error: &clap::Error) -> String {
    let message = error.to_string();
    let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    cause.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Docker's `--env-file` keeps the quotes that people put around a value.
fn unquote(value: &str) -> &str {
    let value = value.trim();
    let inside = |quote| {
        value
            .strip_prefix(quote)?
            .strip_suffix(quote)
            .filter(|inside: &&str| !inside.contains(quote))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}
