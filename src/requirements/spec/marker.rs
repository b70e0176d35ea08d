//! The condition after a requirement's `;`.
//!
//! pep508_rs reads each comparison. It would turn a whole marker into a decision diagram, which can
//! double with each test, and a lock file's markers have hundreds. It also lacks `'x' in extras`.

use std::collections::BTreeSet;
use std::sync::Arc;

use pep440_rs::VersionSpecifier;

use super::pep508::{self, Comparison, Platform, PlatformTest};
use super::{in_range, leading_name};
use crate::requirements::validate;
use crate::snapshot::Host;
use crate::util::secrets;
use crate::util::units::Version;

/// What markers are evaluated with when the machine's Python is unknown.
pub const LIKELY_PYTHON: [u32; 2] = [3, 12];
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, Default)]
pub enum Marker {
    #[default]
    Always,
    All(Arc<[Marker]>),
    Any(Arc<[Marker]>),
    Not(Arc<Marker>),
    /// This extra or dependency group is chosen.
    Extra(String),
    Python(Vec<VersionSpecifier>),
    Platform(PlatformTest),
}

/// The system, Python and extras for which markers are evaluated.
#[derive(Clone)]
pub struct MarkerContext {
    platform: Platform,
    python: Version,
    pub extras: BTreeSet<String>,
}

impl MarkerContext {
    pub fn new(host: &Host, python: Option<&Version>) -> Self {
        let python = python.cloned().unwrap_or_else(|| Version::new(&LIKELY_PYTHON));
        Self { platform: Platform::new(host, &python), python, extras: BTreeSet::new() }
    }
}

impl Marker {
    pub fn parse(text: &str) -> Result<Self, String> {
        // The parser's error would quote a part of a URL, in which no password can be recognised.
        let text = secrets::without_credentials(text);
        let text = text.trim();
        for (word, join) in [("or", Self::Any as fn(_) -> _), ("and", Self::All)] {
            let parts = split_outside_brackets(text, word)?;
            if parts.len() > 1 {
                return parts.into_iter().map(Self::parse).collect::<Result<_, _>>().map(join);
            }
        }
        match text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(inside) => Self::parse(inside),
            None => Self::parse_comparison(text),
        }
    }

    pub fn optional(text: Option<&str>) -> Result<Self, String> {
        text.map_or(Ok(Self::Always), Self::parse)
    }

    fn parse_comparison(text: &str) -> Result<Self, String> {
        validate::comparison(text)?;
        let list = ["extras", "dependency_groups"].iter().find_map(|list| text.strip_suffix(list));
        if let Some(name) = list.and_then(|rest| rest.trim_end().strip_suffix("in")) {
            return Self::parse_comparison(&match name.trim_end().strip_suffix("not") {
                Some(name) => format!("extra != {name} "),
                None => format!("extra == {name} "),
            });
        }
        Ok(match pep508::parse_comparison(text)? {
            Comparison::Extra { name, is_chosen: true } => Self::extra(&name),
            Comparison::Extra { name, is_chosen: false } => Self::none_of([Self::extra(&name)]),
            Comparison::Platform(test) => Self::Platform(test),
            Comparison::Meaningless => Self::Always,
        })
    }

    pub fn extra(name: &str) -> Self {
        Self::Extra(leading_name(name))
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Always, one) | (one, Self::Always) => one,
            (one, other) => Self::All([one, other].into()),
        }
    }

    pub fn any_of(markers: impl IntoIterator<Item = Self>) -> Self {
        Self::Any(markers.into_iter().collect())
    }

    pub fn none_of(markers: impl IntoIterator<Item = Self>) -> Self {
        Self::Not(Self::any_of(markers).into())
    }

    /// As if every extra that it asks for were chosen.
    pub fn with_all_extras(&self) -> Self {
        match self {
            Self::All(parts) => Self::All(parts.iter().map(Self::with_all_extras).collect()),
            Self::Any(parts) => Self::any_of(parts.iter().map(Self::with_all_extras)),
            Self::Extra(_) => Self::Always,
            other => other.clone(),
        }
    }

    pub fn holds(&self, target: &MarkerContext) -> bool {
        match self {
            Self::Always => true,
            Self::All(parts) => parts.iter().all(|part| part.holds(target)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(target)),
            Self::Not(marker) => !marker.holds(target),
            Self::Extra(name) => target.extras.contains(name),
            Self::Python(range) => in_range(range, &target.python),
            Self::Platform(test) => target.platform.passes(test),
        }
    }
}

/// Splits at each `word` that is in no quotes and no brackets.
fn split_outside_brackets<'a>(text: &'a str, word: &str) -> Result<Vec<&'a str>, String> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    let (mut parts, mut start, mut depth, mut quote) = (Vec::new(), 0, 0usize, None);
    for (at, c) in text.char_indices() {
        match c {
            _ if quote.is_some() => quote = quote.filter(|open| *open != c),
            '\'' | '"' => quote = Some(c),
            '(' if depth == MAX_DEPTH => {
                return Err(format!(
                    "a marker has more than the limit of {MAX_DEPTH} open brackets"
                ));
            }
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or("a marker has a ')' too many")?,
            _ if depth > 0 || text[..at].ends_with(is_in_word) => {}
            _ if text[at..]
                .strip_prefix(word)
                .is_some_and(|rest| !rest.starts_with(is_in_word)) =>
            {
                parts.push(&text[start..at]);
                start = at + word.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::snapshot::Snapshot;

    fn target() -> MarkerContext {
        let mut target = MarkerContext::new(&Snapshot::unknown().host, None);
        target.extras.insert("cu-128".into());
        target
    }

    fn markers() -> impl Strategy<Value = String> {
        let comparisons = vec![
            "python_version>='3.12'",
            "python_full_version < \"3.11.4\"",
            "platform_release != 'a or (b'",
            "'darwin' in sys_platform",
            "extra == 'CU_128'",
            "'cu-128' != extra",
        ];
        prop::sample::select(comparisons).prop_map(str::to_owned).prop_recursive(4, 24, 2, |part| {
            (part.clone(), part, 0..4usize).prop_map(|(a, b, form)| match form {
                0 => format!("{a} and {b}"),
                1 => format!("{a} or {b}"),
                2 => format!("({a}) and ({b})"),
                _ => format!("( {a} or {b} )"),
            })
        })
    }

    proptest! {
        #[test]
        fn a_marker_means_what_pep508_rs_makes_of_it_whole(text in markers()) {
            let target = target();
            let expected = target.platform.evaluate_whole(&text, "cu-128");
            prop_assert_eq!(Marker::parse(&text).unwrap().holds(&target), expected);
        }
    }

    #[test]
    fn a_lock_may_ask_for_extras_and_groups() {
        for (text, holds) in [
            ("'cu_128' in extras", true),
            ("'cu-128' not in dependency_groups", false),
            ("'cpu' in extras", false),
        ] {
            assert_eq!(Marker::parse(text).unwrap().holds(&target()), holds, "{text}");
        }
    }

    #[test]
    fn a_broken_marker_is_refused() {
        for text in ["", "os_name == 'a' and", "(os_name == 'a'", "os_name == 'a')", "os == 'a'"] {
            assert!(Marker::parse(text).is_err(), "{text}");
        }
    }
}
