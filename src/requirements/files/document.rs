//! TOML, with errors on one line.

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::util::text;

pub fn parse(text: &str) -> Result<Table, String> {
    text.parse().map_err(|error: toml::de::Error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        format!("line {line}: this seems to be TOML, but it is damaged: {}", error.message())
    })
}

pub fn typed<T: DeserializeOwned>(value: impl Into<Value>) -> Result<T, String> {
    value.into().try_into().map_err(|error| text::excerpt(&error.to_string()))
}

/// The items of a list, or the one value that stands for a list of itself.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
