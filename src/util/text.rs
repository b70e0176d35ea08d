//! Wording helpers, and the guard that keeps untrusted text from controlling a terminal.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::{Display, Write};
use std::ops::Range;

use serde::Deserialize;

use super::{privacy, secrets};

/// Whether a terminal would act on the character rather than show it.
pub fn is_terminal_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with no secrets and, under `--redact`, no names.
pub fn shareable(text: &str) -> Cow<'_, str> {
    // Secrets first: one that has a name in it would no longer be recognised.
    match secrets::hide(text) {
        Cow::Borrowed(text) => privacy::hide(text),
        Cow::Owned(text) => privacy::hide(&text).into_owned().into(),
    }
}

/// `json` with `edit` applied to each of its strings, so that the syntax stays.
pub fn edit_json_strings(json: &str, edit: fn(&str) -> Cow<'_, str>) -> String {
    #[derive(Deserialize)]
    struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

    let (mut edited, mut rest) = (String::with_capacity(json.len()), json);
    // Field names come again and again.
    let mut unchanged = HashSet::new();
    while let Some(start) = memchr::memchr(b'"', rest.as_bytes()) {
        let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
        let Some(Ok(Text(string))) = strings.next() else { break };
        let (written, after) = rest.split_at(start + strings.byte_offset());
        rest = after;
        if unchanged.contains(&*string) {
            edited.push_str(written);
            continue;
        }
        let new = edit(&string);
        if new == string {
            edited.push_str(written);
            unchanged.insert(string);
        } else {
            edited.extend([&written[..start], &serde_json::Value::from(new).to_string()]);
        }
    }
    edited + rest
}

/// Where `word` stands with no letter or digit beside it.
pub fn places_of_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> {
    let places = text.match_indices(word).map(|(start, word)| start..start + word.len());
    places.filter(|place| {
        !place.is_empty()
            && !text[..place.start].ends_with(char::is_alphanumeric)
            && !text[place.end..].starts_with(char::is_alphanumeric)
    })
}

/// `text` with `new` in each of these places, which may overlap.
pub fn replace_places(
    text: &str,
    places: impl IntoIterator<Item = Range<usize>>,
    new: &str,
) -> String {
    let mut places = Vec::from_iter(places);
    places.sort_by_key(|place| place.start);
    let (mut replaced, mut done) = (String::new(), 0);
    for place in places {
        if place.start >= done {
            replaced.extend([&text[done..place.start], new]);
        }
        done = done.max(place.end);
    }
    replaced + &text[done..]
}

/// `text` on one line, with control characters spelled out and no secrets.
pub fn printable(text: &str) -> String {
    let text = shareable(text);
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_terminal_control(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The end of a program's output as one short line: the error comes last.
pub fn excerpt(output: &str) -> String {
    const MAX_CHARACTERS: usize = 600;
    let line = secrets::hide(output).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth_back(MAX_CHARACTERS) {
        Some((start, _)) => format!("...{}", &line[start..]),
        None => line,
    }
}

/// "1 GPU", "2 GPUs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "131,072".
pub fn number(number: u64) -> String {
    let digits = number.to_string();
    join(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy), ",")
}

/// "GPU 0", or "GPUs 0 and 1".
pub fn gpus(numbers: &[impl Display]) -> String {
    format!("{} {}", if numbers.len() == 1 { "GPU" } else { "GPUs" }, list(numbers))
}

/// `list` has spaces between its words.
pub fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let (mut joined, mut before) = (String::new(), "");
    for item in items {
        let _ = write!(joined, "{before}{item}");
        before = separator;
    }
    joined
}

/// "a, b and c".
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut words: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The first items as a list: "a, b and 3 more".
pub fn few(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut names = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if names.len() > most {
        let more = names.split_off(most).len();
        names.push(format!("{more} more"));
    }
    list(names)
}

/// "2 x Tesla T4 and NVIDIA A10".
pub fn count_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_unstable();
    list(names.chunk_by(|a, b| a == b).map(|same| match same.len() {
        1 => same[0].to_owned(),
        count => format!("{count} x {}", same[0]),
    }))
}

/// The one of `known` that `typed` is likely a mistake for.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|word| (strsim::jaro(typed, word), word));
    let (score, word) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score > 0.8).then_some(word)
}

/// "; did you mean 'x'?" when one of `known` is close to `typed`.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(typed, known).map(|word| format!("; did you mean '{word}'?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2J\nb\u{202e}é"), "a\\u{1b}[2J\\nb\\u{202e}é");
    }

    #[test]
    fn an_excerpt_keeps_the_end() {
        let shown = excerpt(&format!("{}\nfatal:  no", "é".repeat(5000)));
        assert!(shown.starts_with("...é") && shown.ends_with("é fatal: no"));
        assert!(shown.chars().count() < 610);
    }
}
