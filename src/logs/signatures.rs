//! The table of what errors can mean, with every finding's symptoms added.

use std::collections::BTreeMap;

use regex::bytes::{RegexSet, RegexSetBuilder};
use regex_automata::meta;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;
use serde::Deserialize;

use super::normalize::normalize;
use crate::report::{Kind, ReportedFix, codes};

/// How surely a text points at its causes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Only a code's symptom. Several codes may share it, in no order.
    Symptom,
    Possible,
    Typical,
    Certain,
}

/// A pattern, and what an error that matches it can mean.
pub struct Signature {
    pub pattern: String,
    pub strength: Strength,
    /// The likeliest first.
    pub causes: Vec<&'static Kind>,
    /// For the first of them, in place of its general one.
    pub fix: Option<ReportedFix>,
    /// Whether the vaguer errors after it only follow from it.
    pub explains_rest: bool,
}

/// An error with a fix of its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Remedy {
    codes: String,
    #[serde(default)]
    certain: Vec<String>,
    #[serde(default)]
    typical: Vec<String>,
    fix: Option<String>,
    command: Option<String>,
    #[serde(default)]
    explains_rest: bool,
}

/// From a list of codes to the patterns that point at them.
type Rows = BTreeMap<String, Vec<String>>;

/// `report/codes/patterns.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    noise: Vec<String>,
    certain: Rows,
    typical: Rows,
    possible: Rows,
    numbers: BTreeMap<String, String>,
    remedies: BTreeMap<String, Remedy>,
}

/// Every known error, and the lines that only look like one.
pub struct Signatures {
    pub all: Vec<Signature>,
    pub noise: RegexSet,
}

/// Spaces in a pattern are there for its reader.
pub fn compile<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> RegexSet {
    let patterns = patterns.into_iter().map(|pattern| pattern.as_ref().replace(' ', ""));
    let mut builder = RegexSetBuilder::new(patterns);
    builder.unicode(false).dfa_size_limit(8 << 20).build().expect("a test compiles every pattern")
}

/// Finds where any of them ends in a batch. That text has no line ends, so `$` is left out.
pub fn compile_for_batch<'a>(patterns: impl Iterator<Item = &'a String>) -> meta::Regex {
    let patterns: Vec<_> = patterns.map(|pattern| pattern.replace([' ', '$'], "")).collect();
    let config = meta::Config::new()
        .which_captures(WhichCaptures::Implicit)
        .utf8_empty(false)
        .hybrid_cache_capacity(8 << 20);
    meta::Builder::new()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .build_many(&patterns)
        .expect("a test compiles every pattern")
}

impl Signature {
    fn new(pattern: String, strength: Strength, causes: Vec<&'static Kind>) -> Self {
        Self { pattern, strength, causes, fix: None, explains_rest: false }
    }
}

impl Signatures {
    pub fn load() -> Self {
        let table: Table = toml::from_str(codes::PATTERNS).expect("a test reads the table");
        let mut all = from_remedies(table.remedies);
        all.extend(from_rows(Strength::Certain, table.certain));
        all.extend(from_rows(Strength::Typical, table.typical));
        all.extend(from_rows(Strength::Possible, table.possible));
        all.extend(from_numbers(&table.numbers, &all));
        all.extend(from_symptoms());
        Self { all, noise: compile(table.noise) }
    }
}

fn kinds(codes: &str) -> Vec<&'static Kind> {
    codes.split(' ').map(|code| codes::find(code).expect("a test reads the table")).collect()
}

fn from_rows(strength: Strength, rows: Rows) -> Vec<Signature> {
    let mut signatures = Vec::new();
    for (codes, patterns) in rows {
        signatures
            .extend(patterns.into_iter().map(|one| Signature::new(one, strength, kinds(&codes))));
    }
    signatures
}

fn from_remedies(rows: BTreeMap<String, Remedy>) -> Vec<Signature> {
    let mut signatures = Vec::new();
    for row in rows.into_values() {
        let fix = row.fix.map(|text| ReportedFix { text, command: row.command });
        for (strength, patterns) in
            [(Strength::Certain, row.certain), (Strength::Typical, row.typical)]
        {
            signatures.extend(patterns.into_iter().map(|pattern| Signature {
                fix: fix.clone(),
                explains_rest: row.explains_rest && strength == Strength::Certain,
                ..Signature::new(pattern, strength, kinds(&row.codes))
            }));
        }
    }
    signatures
}

/// An error's number has the causes of its name.
fn from_numbers(numbers: &BTreeMap<String, String>, by_name: &[Signature]) -> Vec<Signature> {
    let names = compile(by_name.iter().map(|signature| &signature.pattern));
    let mut signatures = Vec::new();
    for (number, name) in numbers {
        let Some(row) = names.matches(&normalize(name.as_bytes())).into_iter().next() else {
            continue;
        };
        let pattern = format!(
            "(cuda (runtime |driver )?(error|failure)|cuinit|cu result|cuda get device count|cuda api error|cuda set device|(cudart|driver library) init failure)\
             ( returned| failed| with| error| err| code| status|=)* {number}([^0-9.]|$)"
        );
        let strength = by_name[row].strength.min(Strength::Typical);
        signatures.push(Signature::new(pattern, strength, by_name[row].causes.clone()));
    }
    signatures
}

fn from_symptoms() -> Vec<Signature> {
    let mut signatures = Vec::new();
    for kind in codes::all() {
        for symptom in kind.symptoms.iter().filter(|symptom| !symptom.is_generic) {
            let text = normalize(symptom.fragment.as_bytes());
            let pattern = regex::escape(&String::from_utf8_lossy(&text));
            signatures.push(Signature::new(pattern, Strength::Symptom, vec![kind]));
        }
    }
    signatures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_has_a_row() {
        let table: Table = toml::from_str(codes::PATTERNS).unwrap();
        let signatures = Signatures::load().all;
        for number in table.numbers.keys() {
            let mark = format!("* {number}(");
            assert!(signatures.iter().any(|one| one.pattern.contains(&mark)), "{number}");
        }
    }
}
