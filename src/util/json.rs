//! Typed values from JSON, with errors that name the field.
//!
//! Each kind of deserializer compiles all of a type's code again. Keep to one of these for a type.

use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

/// For text that no person has written, so the error leaves out its line and column.
pub fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut reader = serde_json::Deserializer::from_str(text);
    serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let message = error.to_string();
        message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
    })
}
