//! Takes passwords, keys and tokens out of text. All output passes through [`hide`].
//!
//! It runs on every line of every report, so it scans by hand. Only a URL that may hold a secret
//! makes it compile a pattern.

mod named;
mod urls;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, RwLock};

use super::text;
use named::{is_secret_name, named_values};
pub use urls::without_credentials;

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

const SHORTEST_TOKEN: usize = 20;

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
    let mut text = without_credentials(text);
    for find in [known_values, named_values, tokens, proxy_passwords] {
        let places = find(&text);
        if !places.is_empty() {
            text = text::replace_places(&text, places, MASK).into();
        }
    }
    text
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Whether it is neither a word, a number nor a path.
fn looks_random(value: &str, least_length: usize) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    value.len() >= least_length
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && (has_digit || value.len() >= 16)
        && !value.starts_with(['/', '~', '.'])
}

/// Each run of the characters that a name may have.
fn names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| is_in_name(*byte))?;
        end = start + bytes[start..].iter().take_while(|byte| is_in_name(**byte)).count();
        Some(start..end)
    })
}

fn known_values(text: &str) -> Vec<Range<usize>> {
    let Ok(known) = KNOWN.read() else { return Vec::new() };
    known.iter().flat_map(|value| text::places_of_word(text, value)).collect()
}

fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for word in names(text) {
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
    if word.len() < SHORTEST_TOKEN {
        return false;
    }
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
    let (mut places, mut start) = (Vec::new(), 0);
    let ends = text.match_indices(|c: char| c.is_whitespace() || "/\\\"'=,([".contains(c));
    for (end, separator) in ends.chain([(text.len(), "")]) {
        places.extend(credentials(start..end));
        start = end + separator.len();
    }
    places
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_known_token_is_too_short_to_be_looked_at() {
        assert!(TOKEN_STARTS.iter().all(|(start, least)| start.len() + least >= SHORTEST_TOKEN));
    }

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
