use super::arguments::{Format, Options};
use super::check::Checker;
use super::output::{self, Document};
use crate::facts::redact;
use crate::render::{Page, markdown};
use crate::util::input::BadInput;

pub fn run(options: &Options) -> Result<(), BadInput> {
    let checker = Checker::new(options)?;
    let mut machine = checker.facts.completed(checker.source());
    if options.redact {
        machine = redact::redacted(machine)?;
    }
    let json = &|indented| output::json_line(&machine, indented);
    // It has no text but its JSON.
    let format =
        Some(options.format()).filter(|format| *format != Format::Text).unwrap_or(Format::Json);
    let markdown = &|| Ok(markdown::snapshot(&json(false)?));
    let document = Document { text: Page::default(), json, markdown: Some(markdown) };
    document.emit_as(format, options)
}
