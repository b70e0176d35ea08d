//! What pip does to a file before it parses: continuations, comments and variables.

use crate::util::secrets;

/// A pin with every hash of a large package is some tens of KiB.
const MAX_LINE_BYTES: usize = 1 << 20;

/// Lines with continuations joined and comments removed, each with the number of its first.
pub fn logical<'a>(physical: impl Iterator<Item = (usize, &'a str)>) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut continues = false;
    for (number, line) in physical {
        let is_comment = line.trim_start().starts_with('#');
        let joined = if is_comment { None } else { line.trim_end().strip_suffix('\\') };
        // Web pages and word processors leave these behind, and pip takes them for white space.
        let part = joined.unwrap_or(line).replace(['\u{a0}', '\u{feff}', '\u{200b}'], " ");
        match lines.last_mut() {
            Some((_, open)) if continues && is_comment => open.push(' '),
            Some((_, open)) if continues => open.push_str(&part),
            _ if line.is_empty() => {}
            _ => lines.push((number, part)),
        }
        continues = joined.is_some();
    }
    for (_, line) in &mut lines {
        let comment = line
            .match_indices('#')
            .find(|(at, _)| line[..*at].chars().next_back().is_none_or(char::is_whitespace));
        line.truncate(comment.map_or(line.len(), |(at, _)| at));
    }
    lines
}

/// Each `${NAME}`, with its place.
pub fn variables_in(line: &str) -> impl Iterator<Item = (usize, &str)> {
    line.match_indices("${").filter_map(|(at, _)| {
        let rest = &line[at + 2..];
        let end = rest.find(|c: char| !matches!(c, 'A'..='Z' | '0'..='9' | '_'))?;
        (end > 0 && rest[end..].starts_with('}')).then(|| (at, &rest[..end]))
    })
}

/// A variable that is not set stays as it is written.
pub fn expand(line: &str) -> Result<String, String> {
    let (mut expanded, mut done) = (String::new(), 0);
    for (at, name) in variables_in(line) {
        if expanded.len() > MAX_LINE_BYTES {
            break;
        }
        if let Some(value) = std::env::var(name).ok().filter(|value| !value.is_empty()) {
            expanded.extend([&line[done..at], &value]);
            done = at + name.len() + "${}".len();
            secrets::note_variable(name, &value);
        }
    }
    expanded.push_str(&line[done..]);
    if expanded.len() > MAX_LINE_BYTES {
        return Err("longer than the limit of 1 MiB".to_owned());
    }
    Ok(expanded)
}
