//! The secrets in a URL.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// `text` with the user name, password, query and conda token of each URL hidden. Text that is
/// shown goes through [`super::hide`], which does this and more.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    // JSON may write a slash as `\/` or `\u002f`.
    const SLASHES: &str = r"(:(?:\\*/|\\+u002[fF]){2})";
    const SECRETS: [(&str, &str); 3] = [
        // A password that was typed without escapes can hold a slash, so a colon counts too.
        (r#"(?:[^ \t\n"/:]*:[^ \t\n"]*@|[^ \t\n"/]*@)+"#, "${1}****@"),
        (
            r#"((?:[^ \t\n"?\\]|\\+/)+(?:\?|#token=))(?:[^ \t\n"'\\]|\\+(?:/|u0026))+"#,
            "${1}${2}****",
        ),
        (r#"([^ \t\n"/]+/t\\*/)[^ \t\n"'\\/]+"#, "${1}${2}****"),
    ];
    static PATTERNS: LazyLock<[Option<Regex>; 3]> =
        LazyLock::new(|| SECRETS.map(|(rest, _)| Regex::new(&format!("{SLASHES}{rest}")).ok()));
    // Compiling the patterns takes longer than most runs spend on all their text.
    let may_have_some = |word: &str| {
        let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
        has(&["://", r"\/", r"\u002"]) && has(&["@", "?", "#", "/t/", r"/t\"])
    };
    if !text.contains(':') || !text.split(' ').any(may_have_some) {
        return text.into();
    }
    let mut hidden = text.to_owned();
    for (pattern, (_, mask)) in PATTERNS.iter().flatten().zip(SECRETS) {
        hidden = pattern.replace_all(&hidden, mask).into_owned();
    }
    hidden.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_the_rest_of_a_url_stays() {
        for (text, shown) in [
            ("at https://me:secret@host/simple now", "at https://****@host/simple now"),
            ("git+https://token@host/a.git@main", "git+https://****@host/a.git@main"),
            ("https://me@mail.org:se/cr#et@host/x", "https://****@host/x"),
            ("https://me:p@ss@host:8080/x", "https://****@host:8080/x"),
            ("'https://host/a.whl?sig=secret&b=1' failed", "'https://host/a.whl?****' failed"),
            (
                r#"["http://a:b@one","http://two?c","d@e"]"#,
                r#"["http://****@one","http://two?****","d@e"]"#,
            ),
            ("https://host/a.git@main", "https://host/a.git@main"),
            ("https://me:12/secret@host/x", "https://****@host/x"),
            (r"https:\/\/me:secret@host\/x", r"https:\/\/****@host\/x"),
            (r"https:\u002F\u002Fme:secret@host", r"https:\u002F\u002F****@host"),
            (r#""https:\\/\\/host\\/x?a=1\u0026sig=2\n""#, r#""https:\\/\\/host\\/x?****\n""#),
            (r"https:\/\/host\/t\/secret\/main", r"https:\/\/host\/t\/****\/main"),
            ("Is https://host down? Ask a@b.", "Is https://host down? Ask a@b."),
        ] {
            assert_eq!(without_credentials(text), shown);
        }
    }
}
