//! Picks the JSON documents out of what a scheduler or a parallel shell printed.
//!
//! Whatever stands before a document's first brace is its label, such as `3: ` or `node3: `. The
//! lines that start with the same label continue it, be it indented or cut into pieces.

use std::collections::{BTreeSet, HashMap};

use serde::de::IgnoredAny;

use super::chunks::Pieces;
use crate::util::units::Size;

const MAX_LABEL_BYTES: usize = 256;
/// Room for half of every report of the largest cluster at once.
const MAX_BUFFERED: Size = Size::mib(256);

type Label = Vec<u8>;

/// Something found in the stream, with its label.
pub enum Item<'a> {
    /// Its braces balance, which is all that is known of it.
    Document(&'a [u8], &'a [u8]),
    Unfinished(&'a [u8], &'a [u8]),
    StrayLine(&'a [u8]),
}

/// Separates the documents of many hosts, whose lines may be mixed.
#[derive(Default)]
pub struct Stream {
    pieces: Pieces,
    open: HashMap<Label, PartialJson>,
    label_lengths: BTreeSet<usize>,
    buffered_bytes: usize,
}

/// A JSON object that is being read, and the state of the scan.
#[derive(Default)]
struct PartialJson {
    text: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Stream {
    pub fn push(&mut self, line: &[u8], emit: &mut impl FnMut(Item)) -> Result<(), String> {
        // With no pieces waiting, a line that parses is complete, even if it was edited.
        if self.pieces.buffered_bytes == 0
            && line.starts_with(b"{")
            && serde_json::from_slice::<IgnoredAny>(line).is_ok()
        {
            emit(Item::Document(b"", line));
            return Ok(());
        }
        let line = self.pieces.take(line, |whole| emit(Item::Document(b"", whole)));
        self.push_labelled(line, emit);
        if (self.buffered_bytes + self.pieces.buffered_bytes) as u64 > MAX_BUFFERED.0 {
            return Err(format!(
                "the incomplete reports in it are larger than the limit of {MAX_BUFFERED}"
            ));
        }
        Ok(())
    }

    fn push_labelled(&mut self, line: &[u8], emit: &mut impl FnMut(Item)) {
        let Some((mut label, mut document, mut at)) = self.resume(line).or_else(|| start(line, 0))
        else {
            if !is_blank(line) {
                emit(Item::StrayLine(line));
            }
            return;
        };
        loop {
            at += document.extend(&line[at..]);
            let is_complete = document.depth == 0;
            if is_complete {
                emit(Item::Document(&label, &document.text));
            } else if at < line.len() {
                emit(Item::Unfinished(&label, &document.text));
            } else {
                return self.keep_open(label, document, emit);
            }
            let Some((next_label, next, next_at)) = start(line, at) else { return };
            (document, at) = (next, next_at);
            // A document that follows a complete one comes from the same task.
            if !is_complete {
                label = next_label;
            }
        }
    }

    /// The open document that this line continues, with its label and where its text goes on.
    fn resume(&mut self, line: &[u8]) -> Option<(Label, PartialJson, usize)> {
        let mut labels = self.label_lengths.iter().rev().filter_map(|length| line.get(..*length));
        let (label, document) = labels.find_map(|label| self.open.remove_entry(label))?;
        self.buffered_bytes -= memory_of(&label, &document);
        let at = label.len();
        Some((label, document, at))
    }

    fn keep_open(&mut self, label: Label, document: PartialJson, emit: &mut impl FnMut(Item)) {
        if let Some(earlier) = self.open.remove(&label) {
            self.buffered_bytes -= memory_of(&label, &earlier);
            emit(Item::Unfinished(&label, &earlier.text));
        }
        self.buffered_bytes += memory_of(&label, &document);
        self.label_lengths.insert(label.len());
        self.open.insert(label, document);
    }

    pub fn finish(self, emit: &mut impl FnMut(Item)) {
        self.open
            .iter()
            .for_each(|(label, document)| emit(Item::Unfinished(label, &document.text)));
        self.pieces.into_unfinished().for_each(|text| emit(Item::Unfinished(b"", &text)));
    }
}

/// The next document that starts at or after `from`, with its label and the place of its brace.
fn start(line: &[u8], from: usize) -> Option<(Label, PartialJson, usize)> {
    let opens_object =
        |brace: &usize| matches!(line[brace + 1..].trim_ascii_start(), [] | [b'"', ..]);
    let at =
        memchr::memchr_iter(b'{', &line[from..]).map(|brace| from + brace).find(opens_object)?;
    let label = if at <= MAX_LABEL_BYTES { line[..at].to_vec() } else { Label::new() };
    Some((label, PartialJson::default(), at))
}

/// Slurm labels even the empty last piece of a line.
fn is_blank(line: &[u8]) -> bool {
    match line.trim_ascii() {
        [] => true,
        [rank @ .., b':'] => rank.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

fn memory_of(label: &[u8], document: &PartialJson) -> usize {
    size_of::<(Label, PartialJson)>() + label.len() + document.text.len()
}

impl PartialJson {
    /// Takes bytes up to its closing brace or the start of another report, and says how many.
    fn extend(&mut self, bytes: &[u8]) -> usize {
        for (at, &byte) in bytes.iter().enumerate() {
            if byte == b'{' && self.is_interrupted_by(&bytes[at..], at == 0) {
                return at;
            }
            self.text.push(byte);
            match (self.in_string, std::mem::take(&mut self.escaped), byte) {
                (true, false, b'\\') => self.escaped = true,
                (_, false, b'"') => self.in_string = !self.in_string,
                (false, _, b'{') => self.depth += 1,
                (false, _, b'}') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth == 0 {
                return at + 1;
            }
        }
        bytes.len()
    }

    fn is_interrupted_by(&self, rest: &[u8], starts_line: bool) -> bool {
        let starts_document = rest.starts_with(br#"{"schema""#) || (starts_line && rest == b"{");
        starts_document
            && !self.text.is_empty()
            && !self.text.trim_ascii_end().ends_with(br#""machine":"#)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unfinished_reports_count_towards_the_limit() {
        let mut stream =
            Stream { buffered_bytes: MAX_BUFFERED.0 as usize - 1000, ..Stream::default() };
        let mut push = |line: String| stream.push(line.as_bytes(), &mut |_| {});
        let start = |rank: u32| format!("{rank}: {{\"{}", "x".repeat(600));
        assert_eq!(
            [push(start(0)), push("0: \":1}".into()), push(start(1))],
            [const { Ok(()) }; 3]
        );
        assert!(push(start(2)).unwrap_err().contains("limit of 256 MiB"));
    }
}
