//! The `CUDA_PREFLIGHT_*` variables, which stand in for options.
//!
//! clap's own `env` would split `;` on the command line too, and refuse an empty variable.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command};

use super::parse::{cause_of, every_option, options};
use crate::util::input::BadInput;
use crate::util::text;

const PREFIX: &str = "CUDA_PREFLIGHT_";

/// The variable that stands in for an option.
pub fn name(long: &str) -> String {
    format!("{PREFIX}{}", long.to_uppercase().replace('-', "_"))
}

/// Empty if it is not set.
pub fn text(long: &str) -> String {
    let value = env::var_os(name(long)).unwrap_or_default();
    unquote(&value.to_string_lossy()).to_owned()
}

/// What stands in for the `PATH` of `check` and `recommend`.
pub fn path() -> Option<PathBuf> {
    Some(text("path")).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// An error if the variable says neither yes nor no.
pub fn flag(long: &str) -> Result<bool, String> {
    is_on(&text(long)).map_err(|problem| format!("{}: {problem}", name(long)))
}

pub fn is_on(value: &str) -> Result<bool, String> {
    match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(format!("'{value}' is not valid. Use 1 for on, or 0 for off")),
    }
}

/// The command's options that only a variable sets, as if they were typed.
pub fn as_options(command: &Command, typed: &[String]) -> Result<Vec<OsString>, BadInput> {
    let mut words = Vec::new();
    for (option, long) in options(command) {
        let name = name(long);
        let Some(value) = env::var_os(&name) else { continue };
        if typed.iter().any(|own| own == long) {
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
    match every_option().try_get_matches_from([String::new()].iter().chain(&words)) {
        Ok(_) => Ok(words),
        Err(error) => Err(cause_of(&error)),
    }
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

/// A warning for each variable that has our prefix and names no option.
pub fn unknown() -> Vec<String> {
    let known: Vec<String> = options(&every_option()).map(|(_, long)| name(long)).collect();
    let endings = || known.iter().filter_map(|name| name.strip_prefix(PREFIX));
    let mut warnings = Vec::new();
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        let upper = name.to_uppercase();
        let Some(ending) = upper.strip_prefix(PREFIX) else { continue };
        let is_known = known.iter().any(|one| *one == name || (cfg!(windows) && *one == upper));
        // A Dockerfile keeps the release that it installs in VERSION.
        if is_known || ["VERSION", "DISABLE", "PATH"].contains(&ending) || value.is_empty() {
            continue;
        }
        let meant = text::closest(ending, endings());
        let hint = meant.map(|meant| format!("; did you mean {PREFIX}{meant}?"));
        warnings.push(format!(
            "{name} is not a known variable, and does nothing{}",
            hint.unwrap_or_default()
        ));
    }
    warnings
}
