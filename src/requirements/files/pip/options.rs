//! The options on one line, as Python's optparse reads them for pip.

use crate::requirements::validate;
use crate::util::text;

/// The long name, the short one, and whether it takes a value.
const OPTIONS: [KnownOption; 22] = [
    ("index-url", Some('i'), true),
    ("pypi-url", None, true),
    ("extra-index-url", None, true),
    ("no-index", None, false),
    ("constraint", Some('c'), true),
    ("requirement", Some('r'), true),
    ("editable", Some('e'), true),
    ("find-links", Some('f'), true),
    ("no-binary", None, true),
    ("only-binary", None, true),
    ("prefer-binary", None, false),
    ("require-hashes", None, false),
    ("no-require-hashes", None, false),
    ("pre", None, false),
    ("all-releases", None, true),
    ("only-final", None, true),
    ("trusted-host", None, true),
    ("use-feature", None, true),
    ("global-option", None, true),
    ("install-option", None, true),
    ("hash", None, true),
    ("config-settings", Some('C'), true),
];

/// The reader acts on these. Any other option counts as a setting that is not followed.
const FOLLOWED: [&str; 7] = [
    "index-url",
    "extra-index-url",
    "no-index",
    "find-links",
    "constraint",
    "requirement",
    "editable",
];

#[derive(Clone, Debug, Default)]
pub struct LineOptions {
    given: Vec<(String, String)>,
    /// In a file pip ignores them. On a command line they are the requirements.
    pub stray_words: Vec<String>,
}

impl LineOptions {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut options, mut words) = (Self::default(), words(text)?.into_iter());
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                options.stray_words.push(word);
                continue;
            }
            if let Some(name) = new_option(&word) {
                options.given.push((name.to_owned(), String::new()));
                continue;
            }
            let ((name, _, takes_value), attached) = find(&word)?;
            let value = match attached {
                Some(_) if !takes_value => return Err(format!("--{name} takes no value")),
                Some(value) => value.to_owned(),
                None if takes_value => words.next().ok_or(format!("--{name} needs a value"))?,
                None => String::new(),
            };
            let name = if name == "pypi-url" { "index-url" } else { name };
            options.given.push((name.to_owned(), value));
        }
        Ok(options)
    }

    pub fn push(&mut self, name: &str, value: &str) {
        self.given.push((name.to_owned(), value.to_owned()));
    }

    pub fn without(&self, names: &[&str]) -> Self {
        let mut rest = self.clone();
        rest.given.retain(|(name, _)| !names.contains(&name.as_str()));
        rest
    }

    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &String> {
        self.given.iter().filter(move |(given, _)| *given == name).map(|(_, value)| value)
    }

    /// The names and values of those that the reader does not act on.
    pub fn others(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.given.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|(name, _)| !FOLLOWED.contains(name))
    }

    pub fn first(&self, name: &'static str) -> Option<&String> {
        self.values(name).next()
    }
}

/// Splits a line into its requirement and its options. Either may be empty.
pub fn split(line: &str) -> (&str, &str) {
    let starts_word = |at: &usize| *at == 0 || line[..*at].ends_with(char::is_whitespace);
    let start = line.match_indices('-').map(|(at, _)| at).find(starts_word);
    let (requirement, options) = line.split_at(start.unwrap_or(line.len()));
    (requirement.trim(), options)
}

type KnownOption = (&'static str, Option<char>, bool);

/// The name of an option that a newer pip or uv may have. None for a known one, or a slip of one.
fn new_option(word: &str) -> Option<&str> {
    let name = word.strip_prefix("--")?.split('=').next()?;
    let is_name = name.len() < 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let is_near = |known: &str| known.starts_with(name) || strsim::osa_distance(known, name) <= 2;
    (is_name && !OPTIONS.iter().any(|option| is_near(option.0))).then_some(name)
}

/// The option, and the value that is a part of the same word.
fn find(word: &str) -> Result<(KnownOption, Option<&str>), String> {
    let unknown = |typed: &str, hint: String| {
        format!("{} is not an option that pip takes in a file{hint}", validate::quote(typed))
    };
    let Some(long) = word.strip_prefix("--") else {
        let mut rest = word[1..].chars();
        let short = rest.next();
        let option = OPTIONS.into_iter().find(|option| short.is_some() && option.1 == short);
        let value = Some(rest.as_str()).filter(|value| !value.is_empty());
        return Ok((option.ok_or_else(|| unknown(word, String::new()))?, value));
    };
    let (name, value) = long.split_once('=').map_or((long, None), |(a, b)| (a, Some(b)));
    let starting: Vec<KnownOption> =
        OPTIONS.into_iter().filter(|one| one.0.starts_with(name)).collect();
    match (starting.iter().find(|option| option.0 == name), &starting[..]) {
        (Some(option), _) | (None, [option]) => Ok((*option, value)),
        _ => {
            let hint = text::closest(name, OPTIONS.map(|option| option.0));
            let hint = hint.map(|meant| format!("; did you mean --{meant}?")).unwrap_or_default();
            Err(unknown(&format!("--{name}"), hint))
        }
    }
}

/// Splits as a shell does, except that a backslash is Windows' separator and escapes nothing.
pub fn words(text: &str) -> Result<Vec<String>, String> {
    // NUL can stand in for it, because a file that contains one has been refused.
    let words = shlex::split(&text.replace('\\', "\0")).ok_or("a closing quote is missing")?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_backslashes_and_spaces() {
        for (line, expected) in [
            (r"-r ..\base\gpu.txt", r"..\base\gpu.txt"),
            (r#"--requirement="C:\my app\gpu.txt""#, r"C:\my app\gpu.txt"),
            (r"-r'\\server\pins.txt'", r"\\server\pins.txt"),
        ] {
            assert_eq!(LineOptions::parse(line).unwrap().first("requirement").unwrap(), expected);
        }
    }
}
