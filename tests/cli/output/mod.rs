//! What is shown and saved, and what is kept out of it.

mod file;
mod hidden_findings;
mod redact_and_formats;
mod secrets;
