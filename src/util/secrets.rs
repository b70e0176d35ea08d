//! Takes passwords, keys and tokens out of text. All output passes through [`hide`].
//!
//! It runs on every line of every report, so it scans by hand and compiles no pattern.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, RwLock};

use super::text;

const MASK: &str = "****";

/// How the tokens of well-known services start, and the fewest characters that follow.
const TOKEN_STARTS: [(&str, usize); 23] = [
    ("hf_", 30),
    ("api_org_", 30),
    ("sk-", 20),
    ("gsk_", 30),
    ("nvapi-", 30),
    ("wandb_v1_", 30),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghs_", 30),
    ("ghu_", 30),
    ("ghr_", 30),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("dckr_pat_", 20),
    ("pypi-AgE", 30),
    ("npm_", 30),
    ("rpa_", 30),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    // A JSON Web Token.
    ("eyJ", 30),
];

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

/// Values that are secret wherever they stand.
static KNOWN: LazyLock<RwLock<BTreeSet<String>>> = LazyLock::new(|| {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let value = value.into_string().ok()?;
        // A password such as `pytorch` is a word of our messages too.
        (is_secret_name(name.to_str()?) && looks_random(&value, 8)).then_some(value)
    });
    RwLock::new(variables.collect())
});

/// Tells of a variable whose value went into text that may be shown. Then even a short one is hidden.
pub fn note_variable(name: &str, value: &str) {
    if is_secret_name(name)
        && value.len() >= 4
        && let Ok(mut known) = KNOWN.write()
    {
        known.insert(value.to_owned());
    }
}

/// `text` with `****` in place of each secret.
pub fn hide(text: &str) -> Cow<'_, str> {
    let mut text = text::without_credentials(text);
    for find in [known_values, named_values, tokens, proxy_passwords] {
        let places = find(&text);
        if !places.is_empty() {
            text = text::replace_places(&text, places, MASK).into();
        }
    }
    text
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether it is neither a word, a number nor a path.
fn looks_random(value: &str, least_length: usize) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    value.len() >= least_length
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && (has_digit || value.len() >= 16)
        && !value.starts_with(['/', '~', '.'])
}

/// Each run of the characters that `is_inside` takes.
fn runs(text: &str, is_inside: fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_inside)?;
        end = text[start..].find(|c| !is_inside(c)).map_or(text.len(), |length| start + length);
        Some(start..end)
    })
}

fn known_values(text: &str) -> Vec<Range<usize>> {
    let Ok(known) = KNOWN.read() else { return Vec::new() };
    known.iter().flat_map(|value| text::places_of_word(text, value)).collect()
}

fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for word in runs(text, is_in_name) {
        // The parts of a web token have dots between them.
        if let Some(last) = places.last_mut()
            && text[last.start..].starts_with("eyJ")
            && &text[last.end..word.start] == "."
        {
            last.end = word.end;
        } else if is_token(&text[word.clone()]) {
            places.push(word);
        }
    }
    places
}

fn is_token(word: &str) -> bool {
    let rest = TOKEN_STARTS
        .iter()
        .find_map(|(start, least)| word.strip_prefix(start).filter(|rest| rest.len() >= *least));
    // `hf_hub_download_with_a_long_name` is made of short words in lower case.
    rest.is_some_and(|rest| {
        rest.split(['_', '-']).any(|part| part.len() >= 16)
            || (looks_random(rest, 0) && rest.contains(|c: char| c.is_ascii_uppercase()))
    })
}

/// `user:password@host:3128`, as a proxy is often written, with no scheme before it.
fn proxy_passwords(text: &str) -> Vec<Range<usize>> {
    if !text.contains('@') {
        return Vec::new();
    }
    let credentials = |word: Range<usize>| {
        let (before, address) = text[word.clone()].rsplit_once('@')?;
        let port = address.trim_end_matches(['.', ':', ')']).split_once(':')?.1;
        let is_proxy = before.contains(':') && port.parse::<u16>().is_ok();
        is_proxy.then_some(word.start..word.start + before.len())
    };
    runs(text, |c| !c.is_whitespace() && !"/\\\"'=,([".contains(c))
        .filter_map(credentials)
        .collect()
}

/// `HF_TOKEN`, `--api-key` or `clientSecret`, and not `--max-tokens` or `eos_token`.
fn is_secret_name(name: &str) -> bool {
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

fn named_values(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut done) = (Vec::new(), 0);
    for word in runs(text, is_in_name) {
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
            if !is_no_word(key) || !key.chars().all(is_in_name) {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_value_is_hidden_however_it_is_given_to_a_secret_name() {
        for form in [
            "vllm serve m --api-key % --port 80",
            "vllm serve m --api-key=% failed",
            "--api-key % % RuntimeError: CUDA error",
            "--hf-token '%' --wandb_api_key \"%\"",
            "['vllm', '--api-key', '%', '--port', '80']",
            "HF_TOKEN=% WANDB_API_KEY='%' PGPASSWORD=% AWS_SECRET_ACCESS_KEY=% train",
            "OPENAI_KEY=% DB_PASS=% GITHUB_PAT=%",
            "Namespace(api_key='%', token=%, port=80)",
            "{'api_key': ['%', '%'], 'port': 80}",
            r#"{"clientSecret":"%","a":1}"#,
            r#"{"log":"{\"password\": \"%\"} x\n"}"#,
            r#"{"log":"HF_TOKEN=%\nnext"}"#,
            "--wandb-key % -hft %",
            "password = %",
            "x-api-key: % was refused",
            "curl -H 'Authorization: Bearer %' -H \"Authorization: Basic %\"",
            "{'Authorization': b'Bearer %'}",
            "sent Bearer % to it",
        ] {
            for secret in ["hunter2", "S3cr-et_0"] {
                assert_eq!(hide(&form.replace('%', secret)), form.replace('%', MASK));
            }
        }
        assert_eq!(hide(r#"password: "a \" b's" c"#), r#"password: "****" c"#);
        assert_eq!(hide("--password swordfish now"), "--password **** now");
        assert_eq!(hide("--token 48151623"), "--token ****");
        assert_eq!(hide("password: swordfish"), "password: ****");
        assert_eq!(hide("token='cut\nnext"), "token='****\nnext");
    }

    #[test]
    fn a_token_is_known_by_its_shape() {
        for (start, _) in TOKEN_STARTS {
            let token = format!("{start}{}", "Ab3".repeat(12));
            assert_eq!(hide(&format!("got '{token}', /{token}/")), "got '****', /****/");
        }
        assert_eq!(hide(&format!("eyJ{0}.eyJ{0}.{0}. Next", "a1".repeat(16))), "****. Next");
        assert_eq!(hide("proxy=me:p@ss@proxy.corp:3128."), "proxy=****@proxy.corp:3128.");
    }

    #[test]
    fn what_only_looks_like_a_secret_stays() {
        for text in [
            "--max-tokens 5 --max-num-batched-tokens=8192 --tokenizer a/b --token-budget 9",
            "export TOKENIZERS_PARALLELISM=false HF_HUB_DISABLE_IMPLICIT_TOKEN=1 PWD=/srv",
            "HF_TOKEN=$HF_TOKEN A_TOKEN=${A_TOKEN} B_TOKEN=<yours> C_TOKEN= train",
            "HF_TOKEN_PATH=/run/a --api-key-file keys.txt --ssl-keyfile a.pem",
            "api_key=None, use_auth_token=True, eos_token='[SEP]', key=layer1, BOS token = 128000",
            "Invalid token: expected a number. Pass --token to log in, or a bearer token.",
            "argument --api-key: expected one argument",
            "/run/hf_token: NoSuchFile, Token::Kind, if token == other1",
            "hf_hub_download_with_a_very_long_name_v2 sk-learn-is-a-package-with-a-long-name",
            "sudo apt-key adv --fetch-keys a.pub; mokutil --import-key /var/lib/mok.pub",
            "nvidia/cuda:12.4@sha256:0123abcd me@box:22 error:cudaFree@libcudart.so.12",
        ] {
            assert_eq!(hide(text), text);
        }
    }

    proptest! {
        #[test]
        fn any_text_is_scanned_to_its_end(
            text in r#"(token|--api-key|Bearer|eyJ|a1|é|[ =:,"'\\\[\n@$.]){0,24}"#
        ) {
            let shown = hide(&text);
            prop_assert!(shown == text || shown.contains(MASK));
            prop_assert_eq!(shown.matches('\n').count(), text.matches('\n').count());
        }
    }
}
