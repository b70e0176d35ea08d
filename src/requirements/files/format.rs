//! Tells the formats apart by content. A name says nothing: files get renamed, or come from a pipe.

use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::graph::{Gap, ROOT};
use super::reader::FileReader;
use super::{Unread, conda, foreign, locks, pip, pyproject};
use crate::requirements::spec::Marker;
use crate::util::text;

pub fn read(reader: &mut FileReader, path: &Path, text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        return empty(reader, path);
    }
    let first = foreign::lines(text).next().unwrap_or_default();
    if text.contains('\0') {
        Err(foreign::binary(text))
    } else if first.starts_with('{') {
        read_json(reader, path, text)
    } else if pip::pasted::starts_with_install(text) {
        pip::pasted::read(reader, path, text)
    } else if is_toml(first) {
        read_toml(reader, path, text)
    } else if text.lines().any(starts_conda_list) {
        conda::read(reader, path, text)
    } else if pip::pasted::has_installs(text) {
        pip::pasted::read(reader, path, text)
    } else {
        let folder = reader.working_folder.clone();
        pip::read(reader, path, text, pip::Role::Wanted(ROOT), &folder)
    }
}

fn empty(reader: &mut FileReader, path: &Path) -> Result<(), String> {
    if path == Path::new("-") {
        return Err("it is empty. Did the command before the pipe fail?".into());
    }
    let headline = format!("{} is empty", reader.contents.name);
    let unread = Unread { headline, advice: "If a command wrote it, run that again.".into() };
    reader.contents.graph.add_gap(ROOT, Marker::Always, Gap::Dependencies(unread))
}

/// `torch=2.1` is TOML too, but it is far more likely a mistake for `torch==2.1`.
fn is_toml(first_line: &str) -> bool {
    let Some((key, value)) = first_line.split_once('=') else { return first_line.starts_with('[') };
    let is_key = key.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-_.\"".contains(c));
    first_line.starts_with('[')
        || key.trim() == "version" && !value.starts_with('=')
        || is_key && value.trim_start().starts_with(['"', '\'', '[', '{'])
}

fn starts_conda_list(line: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(key, _)| key.trim().trim_matches(['"', '\'']) == "dependencies")
}

fn read_json(reader: &mut FileReader, path: &Path, text: &str) -> Result<(), String> {
    let json: serde_json::Value = serde_json::from_str(text)
        .map_err(|error| format!("this seems to be JSON, but it is damaged: {error}"))?;
    if json["install"].is_array() && json["pip_version"].is_string() {
        return locks::report::read(reader, json);
    }
    // `conda env export --json`. JSON is YAML too.
    if json["dependencies"].is_array() && json["channels"].is_array() {
        return conda::read(reader, path, text);
    }
    Err(foreign::json(&json))
}

fn read_toml(reader: &mut FileReader, path: &Path, text: &str) -> Result<(), String> {
    let table = parse_toml(text).map_err(|problem| foreign::text(text).unwrap_or(problem))?;
    let has = |key: &str| table.contains_key(key);
    let has_inside =
        |outer: &str, key: &str| table.get(outer).is_some_and(|t| t.get(key).is_some());
    if has("lock-version") {
        locks::pylock::read(reader, path, from_toml(table)?)
    } else if has_inside("metadata", "content-hash") {
        locks::poetry::read(reader, path, from_toml(table)?)
    } else if has("version") && has("requires-python") && !has("project") {
        locks::uv::read(reader, path, from_toml(table)?)
    } else if pyproject::lists_dependencies(&table) {
        pyproject::read(reader, path, &from_toml(table)?)
    } else {
        Err(foreign::toml(&table))
    }
}

/// With its error on one line.
pub fn parse_toml(text: &str) -> Result<Table, String> {
    text.parse().map_err(|error: toml::de::Error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        format!("line {line}: this seems to be TOML, but it is damaged: {}", error.message())
    })
}

pub fn from_toml<T: DeserializeOwned>(value: impl Into<Value>) -> Result<T, String> {
    value.into().try_into().map_err(|error| text::excerpt(&error.to_string()))
}

/// The items of a list, or the one value that stands for a list of itself.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
