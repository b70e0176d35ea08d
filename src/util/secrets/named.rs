//! The values of names that stand for a secret, as in `HF_TOKEN=a` or `--api-key a`.

use std::ops::Range;

use super::{is_in_name, looks_random, names};

/// A name that ends in one of these holds a secret.
const SECRET_ENDINGS: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
];
/// Before `key`, these make it a secret. A dictionary has keys too.
const SECRET_KEYS: &str = "access account api app auth client encryption license master private \
    secret signing subscription";
/// Before `token`, these make it a piece of text.
const TEXT_TOKENS: &str = "audio bos cls end eog eom eos eot first image last lf mask max new next \
    pad per sep special start stop unexpected unk video";
/// They stand where a value would, and are none.
const NOT_VALUES: &str = "and argument false flag for if in is none null option or the to true";
const AUTHORIZATION_SCHEMES: [&str; 4] = ["bearer ", "basic ", "token ", "apikey "];

/// `HF_TOKEN`, `--api-key` or `clientSecret`, and not `--max-tokens` or `eos_token`.
pub fn is_secret_name(name: &str) -> bool {
    // Most words are no such name, and end otherwise: versions above all.
    if !name.ends_with(|c: char| c.is_ascii_alphabetic()) {
        return false;
    }
    let lower = name.to_ascii_lowercase();
    // llama.cpp's short name for --hf-token.
    if name == "-hft" || SECRET_ENDINGS.iter().any(|ending| lower.ends_with(ending)) {
        return true;
    }
    let word_before = |ending: &str| {
        lower.strip_suffix(ending)?.trim_end_matches(['_', '-']).rsplit(['_', '-']).next()
    };
    if let Some(word) = word_before("token") {
        return !is_listed(TEXT_TOKENS, word);
    }
    let key = word_before("key").or_else(|| word_before("keys"));
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
    key.is_some_and(|word| is_listed(SECRET_KEYS, word))
        || (is_variable
            && ["_KEY", "_PAT", "_PASS", "_PWD", "_AUTH"].iter().any(|end| name.ends_with(end)))
}

pub fn named_values(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut done) = (Vec::new(), 0);
    for word in names(text) {
        if word.start < done {
            continue;
        }
        let name = &text[word.clone()];
        let mut cursor = Cursor { text, at: word.end };
        if name.eq_ignore_ascii_case("bearer") && cursor.take(" ") {
            places.extend(Some(cursor.word()).filter(|value| is_no_word(&text[value.clone()])));
        } else if is_secret_name(name) {
            let is_file = text[..word.start].ends_with('/');
            let values = cursor.values_of(name, is_file).into_iter();
            places.extend(values.filter(|value| is_secret_value(name, &text[value.clone()])));
        } else if name.starts_with("--") && name.ends_with("key") {
            // `--wandb-key` has a secret, and `--import-key` a file.
            let values = cursor.values_of(name, false).into_iter();
            places.extend(values.filter(|value| looks_random(&text[value.clone()], 6)));
        }
        done = cursor.at;
    }
    places
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether it is too odd to be the next word of a sentence.
fn is_no_word(value: &str) -> bool {
    let value = value.trim_end_matches(['.', ':']);
    value.len() >= 6 && value.chars().skip(1).any(|c| !c.is_ascii_lowercase())
}

fn is_secret_value(name: &str, value: &str) -> bool {
    let is_placeholder = value.starts_with('<')
        || value.strip_prefix('$').is_some_and(|variable| {
            variable.chars().all(|c| c.is_ascii_uppercase() || "_{}".contains(c))
        });
    // The number of a token in a vocabulary, or a switch.
    let is_number = value.parse::<i32>().is_ok_and(|number| {
        (0..=1).contains(&number)
            || (number < 1_000_000 && name.to_ascii_lowercase().ends_with("token"))
    });
    !value.is_empty() && !is_placeholder && !is_number && !is_listed(NOT_VALUES, value)
}

/// A place in a text, after a name.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Steps over `start` in either case, if it is next.
    fn take(&mut self, start: &str) -> bool {
        let is_next = self.rest().get(..start.len()).is_some_and(|s| s.eq_ignore_ascii_case(start));
        self.at += if is_next { start.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, is_inside: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !is_inside(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn take_spaces(&mut self) -> bool {
        !self.take_while(|c| c == ' ' || c == '\t').is_empty()
    }

    /// A quote, with the backslashes that JSON has put before it.
    fn take_quote(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let length =
            rest.find(|c| c != '\\').filter(|at| rest[*at..].starts_with(['"', '\'']))? + 1;
        self.at += length;
        Some(&rest[..length])
    }

    /// What `NAME=a`, `"name": "a"`, `Name: a`, `--name a` or `'--name', 'a'` gives the name.
    fn values_of(&mut self, name: &str, is_file: bool) -> Vec<Range<usize>> {
        let is_option = name.starts_with("--") || name == "-hft";
        let is_quoted = self.take_quote().is_some();
        let has_space = self.take_spaces();
        if self.take("=") {
            // `TOKEN= train` sets it to nothing, and `token == a` is a comparison.
            if self.take("=") || (self.take_spaces() && !has_space) {
                return Vec::new();
            }
            return self.values();
        }
        if is_option && is_quoted && self.take(",") {
            self.take_spaces();
            return if self.rest().starts_with(['"', '\'', '\\']) { self.values() } else { vec![] };
        }
        if is_option && has_space {
            return self.values_of_option(name);
        }
        if is_option || is_file || !self.take(":") || self.rest().starts_with(':') {
            return Vec::new();
        }
        self.take_spaces();
        let mut values = self.values();
        // "Invalid token: expected a number" is a sentence.
        let goes_on = self.take_spaces() && self.rest().starts_with(char::is_alphabetic);
        if goes_on && !is_quoted && !name.eq_ignore_ascii_case("authorization") {
            values.retain(|value| is_no_word(&self.text[value.clone()]));
        }
        values
    }

    fn values_of_option(&mut self, name: &str) -> Vec<Range<usize>> {
        if self.rest().starts_with('-') {
            return Vec::new();
        }
        let mut values = self.values();
        // vLLM takes several keys.
        while name.contains("key") {
            let mut next = *self;
            if !next.take_spaces() || next.rest().starts_with('-') {
                break;
            }
            let word = next.value();
            let key = &self.text[word.clone()];
            if !is_no_word(key) || !key.bytes().all(is_in_name) {
                break;
            }
            values.push(word);
            *self = next;
        }
        values
    }

    /// One value, or a list of quoted ones.
    fn values(&mut self) -> Vec<Range<usize>> {
        if !self.take("[") {
            return vec![self.value()];
        }
        let mut values = Vec::new();
        loop {
            self.take_while(|c| c == ' ' || c == ',');
            let Some(quote) = self.take_quote() else { return values };
            values.push(self.quoted(quote));
        }
    }

    fn value(&mut self) -> Range<usize> {
        // Python's bytes.
        if self.rest().starts_with("b'") {
            self.take("b");
        }
        if let Some(quote) = self.take_quote() {
            return self.quoted(quote);
        }
        self.take_scheme();
        self.word()
    }

    fn take_scheme(&mut self) {
        AUTHORIZATION_SCHEMES.iter().any(|scheme| self.take(scheme));
    }

    /// Up to the closing quote, or else the end of the line.
    fn quoted(&mut self, quote: &str) -> Range<usize> {
        self.take_scheme();
        let start = self.at;
        loop {
            self.take_while(|c| !"\n\\\"'".contains(c));
            let end = self.at;
            let mut next = *self;
            match next.take_quote() {
                Some(other) => {
                    *self = next;
                    if other == quote {
                        return start..end;
                    }
                }
                None if self.take_while(|c| c == '\\').is_empty() => return start..end,
                None => {}
            }
        }
    }

    /// Without the punctuation that follows it in a list or a call.
    fn word(&mut self) -> Range<usize> {
        let start = self.at;
        let word = self.take_while(|c| !c.is_whitespace() && !"\"'`\\".contains(c));
        start..start + word.trim_end_matches([',', ';', ')', ']', '}']).len()
    }
}
