//! Searches a log of any size, keeping only the first line that each rule matches.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use regex::bytes::Captures;

use super::index::{INDEX, Meaning, Term};
use super::memory::stats::MemoryLog;
use super::reader::Batch;
use super::rules::{Rule, Strength};
use super::sentences::{self, Sentence};
use super::window::{CARRIED, Quote, Window};
use super::{is_of_memory, nvidia};
use crate::report::errors::{ErrorLibrary, NvidiaError};
use crate::util::pattern::Pattern;

/// So much of the start, and of the end, is read for facts about the machine.
const KEPT_BYTES: usize = 128 << 10;
/// A longer line may be a whole log that lost its line breaks. Noise then hides only what is near it.
const NOISE_REACH: usize = 300;
const MAX_UNRECOGNIZED: usize = 5;

/// Which rule matched: a pattern's, or the one that a table writes out in these words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RuleId {
    Pattern(usize),
    Error(&'static str),
    Sentence(&'static str, bool),
}

/// A rule, and the line that it matched.
pub struct Sighting {
    pub rule: Rule,
    pub quote: Quote,
}

/// What the patterns found in one line.
struct LineMatches {
    /// The numbers that follow the name of a library, with their places.
    numbers: Vec<(ErrorLibrary, u32, Range<usize>)>,
    /// Where each harmless message starts.
    noise: Vec<usize>,
    /// Whether a rule has named a likely cause.
    is_explained: bool,
}

/// What was seen in a log.
#[derive(Default)]
pub struct Scan {
    seen: BTreeMap<RuleId, Sighting>,
    signs: BTreeSet<&'static str>,
    /// Each with the place of the last line that shows it.
    later_signs: BTreeMap<&'static str, u64>,
    /// Each of NVIDIA's errors once, with its first line.
    pub errors: Vec<(&'static NvidiaError, Quote)>,
    /// Lines that look like GPU errors, and fit no rule.
    pub unrecognized: Vec<Quote>,
    pub(super) memory: MemoryLog,
    start: Vec<u8>,
    end: Vec<u8>,
    /// Those two as one text, made once the whole log is read.
    ends: OnceCell<String>,
    bytes_read: u64,
}

impl Scan {
    /// Searches the new lines.
    pub(super) fn search(&mut self, batch: &Batch) {
        let Some(first) = batch.lines.get(batch.first_new) else { return };
        self.keep(batch.new_text());
        let start = first.normalized.start.saturating_sub(CARRIED);
        let hits = INDEX.hits(&batch.normalized, start, self.bytes_read);
        for line in &batch.lines[batch.first_new..] {
            let window = Window::new(batch, line, &hits);
            if !window.hits.is_empty() {
                self.search_line(&window);
            }
        }
    }

    fn keep(&mut self, text: &[u8]) {
        self.bytes_read += text.len() as u64;
        if self.start.len() < KEPT_BYTES {
            return self.start.extend_from_slice(text);
        }
        self.end.extend_from_slice(text);
        if self.end.len() > 2 * KEPT_BYTES {
            self.end.drain(..self.end.len() - KEPT_BYTES);
        }
    }

    fn search_line(&mut self, window: &Window) {
        let Some(LineMatches { numbers, noise, mut is_explained }) = self.match_patterns(window)
        else {
            return;
        };
        for mention in nvidia::find(window, &numbers) {
            let (is_in_words, error, place) = (mention.is_in_words(), mention.error, mention.place);
            if is_clear(&place, &noise) {
                self.note_error(error, window, &place);
                // A harmless message such as "Not Found" may be part of a sentence that says more.
                is_explained |= !error.causes.is_empty() || !is_in_words;
            }
        }
        if is_explained || !noise.is_empty() {
            return;
        }
        // A number that is newer than our table is still an error.
        let unknown =
            numbers.into_iter().find(|(library, number, _)| library.error(*number).is_none());
        self.note_sentence(
            sentences::find(window).or(unknown.map(|(.., place)| Sentence::Unknown { place })),
            window,
        );
    }

    /// Notes the signs, errors and sizes that the patterns find. None if the whole line is noise.
    fn match_patterns(&mut self, window: &Window) -> Option<LineMatches> {
        let (mut numbers, mut noise, mut is_explained) = (Vec::new(), Vec::new(), false);
        // In the order of the index, which has the noise before what it hides.
        for (index, literal) in candidates(window) {
            let (pattern, meaning) = &INDEX.patterns[index];
            let place = || literal.clone().or_else(|| Some(locate(pattern, window)?.0));
            match meaning {
                Meaning::Sign(name) if !self.signs.contains(name) => {
                    // An environment is often named after a program.
                    let is_name = |own: &Range<usize>| {
                        window.batch.normalized[..own.start].ends_with(b"envs/")
                    };
                    self.signs.extend(place().filter(|own| !is_name(own)).map(|_| *name));
                }
                Meaning::LaterSign(name) if place().is_some() => {
                    self.later_signs.insert(name, window.line.order);
                }
                Meaning::Sign(_) | Meaning::LaterSign(_) => {}
                Meaning::Noise => {
                    let Some(place) = place() else { continue };
                    self.take_back(window, &place);
                    if window.own().len() <= NOISE_REACH {
                        return None;
                    }
                    let start = window.line.normalized.start;
                    let others = pattern.regex().find_iter(window.own());
                    noise.extend(others.map(|own| start + own.start()).chain([place.start]));
                }
                Meaning::Error(rule) => {
                    let Some(place) = place().filter(|own| is_clear(own, &noise)) else { continue };
                    let is_sure = rule.remedy.is_none_or(|remedy| remedy.when.is_empty());
                    is_explained |= is_sure && rule.strength >= Strength::Typical;
                    self.note(RuleId::Pattern(index), || Some(rule.clone()), window, &place);
                }
                Meaning::ErrorNumber(library) => numbers.extend(number(pattern, *library, window)),
                Meaning::MemoryStat if self.memory.is_full() || !noise.is_empty() => {}
                Meaning::MemoryStat => {
                    let Some((_, found)) = locate(pattern, window) else { continue };
                    let before = window.batch.up_to(window.line);
                    self.memory.add(index, pattern.regex(), &found, before);
                }
            }
        }
        Some(LineMatches { numbers, noise, is_explained })
    }

    fn note_error(&mut self, error: &'static NvidiaError, window: &Window, place: &Range<usize>) {
        if self.errors.iter().all(|(known, _)| known.name != error.name) {
            self.errors.push((error, window.quote(place)));
        }
        let rule = || Some(Rule { is_nvidias: true, ..Rule::parse(error.causes)? });
        self.note(RuleId::Error(error.causes), rule, window, place);
    }

    fn note_sentence(&mut self, sentence: Option<Sentence>, window: &Window) {
        match sentence {
            Some(Sentence::Known { causes, place, is_loose }) => {
                let most = if is_loose { Strength::Possible } else { Strength::Certain };
                let rule = || {
                    Rule::parse(causes).map(|own| Rule { strength: own.strength.min(most), ..own })
                };
                self.note(RuleId::Sentence(causes, is_loose), rule, window, &place);
            }
            Some(Sentence::Unknown { place }) if self.unrecognized.len() < MAX_UNRECOGNIZED => {
                let quote = window.quote(&place);
                if self.unrecognized.iter().all(|known| known.text != quote.text) {
                    self.unrecognized.push(quote);
                }
            }
            _ => {}
        }
    }

    /// An error takes the place of a warning in the same words.
    fn note(
        &mut self,
        id: RuleId,
        rule: impl Fn() -> Option<Rule>,
        window: &Window,
        place: &Range<usize>,
    ) {
        if self.seen.get(&id).is_some_and(|known| !known.quote.is_aside || window.is_aside()) {
            return;
        }
        let Some(rule) = rule() else { return };
        if rule.causes.iter().copied().any(is_of_memory) {
            self.memory.note_error(window.batch.up_to(window.line));
        }
        self.seen.insert(id, Sighting { rule, quote: window.quote(place) });
    }

    /// A harmless message may be broken over two lines. Then the match of the first was wrong.
    fn take_back(&mut self, window: &Window, noise: &Range<usize>) {
        if noise.start < window.line.normalized.start {
            let is_other = |quote: &Quote| quote.order + 1 != window.line.order;
            self.seen.retain(|_, known| is_other(&known.quote));
            self.unrecognized.retain(is_other);
        }
    }

    /// Its start and its end, without colours and loggers' prefixes.
    pub fn ends(&self) -> &str {
        self.ends.get_or_init(|| {
            String::from_utf8_lossy(&[&self.start[..], &self.end].concat()).into_owned()
        })
    }

    pub fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.seen.values()
    }

    pub fn shows(&self, sign: &str) -> bool {
        self.signs.contains(sign)
    }

    pub fn shows_after(&self, sign: &str, quote: &Quote) -> bool {
        self.later_signs.get(sign).is_some_and(|order| *order > quote.order)
    }

    /// Whether any line is, or looks like, a GPU error.
    pub fn has_error(&self) -> bool {
        !(self.seen.is_empty() && self.errors.is_empty() && self.unrecognized.is_empty())
    }
}

fn is_clear(place: &Range<usize>, noise: &[usize]) -> bool {
    noise.iter().all(|at| at.abs_diff(place.start) > NOISE_REACH)
}

/// The patterns that may match, each with its match if a keyword alone is one.
fn candidates(window: &Window) -> Vec<(usize, Option<Range<usize>>)> {
    let mut all = Vec::new();
    for hit in window.hits.iter().filter(|hit| hit.place.start >= window.start) {
        let Term::Keyword { pattern, is_match } = hit.term else { continue };
        if !is_match || hit.place.end > window.line.normalized.start {
            all.push((pattern, is_match.then(|| hit.place.clone())));
        }
    }
    all.sort_by_key(|(pattern, literal)| (*pattern, literal.is_none()));
    all.dedup_by_key(|(pattern, _)| *pattern);
    all
}

/// A match in the line itself, else one that starts in the lines before and ends in it.
fn locate<'a>(pattern: &Pattern, window: &Window<'a>) -> Option<(Range<usize>, Captures<'a>)> {
    let (regex, own_start) = (pattern.regex(), window.line.normalized.start);
    if !(regex.is_match(window.whole()) || (pattern.is_anchored && regex.is_match(window.own()))) {
        return None;
    }
    let placed = |start: usize, found: Captures<'a>| {
        let range = found.get_match().range();
        (start + range.start..start + range.end, found)
    };
    let across = regex.captures_iter(window.whole()).map(|found| placed(window.start, found));
    let own = regex.captures(window.own()).map(|found| placed(own_start, found));
    own.into_iter().chain(across).find(|(place, _)| place.end > own_start)
}

fn number(
    pattern: &Pattern,
    library: ErrorLibrary,
    window: &Window,
) -> Option<(ErrorLibrary, u32, Range<usize>)> {
    let (place, found) = locate(pattern, window)?;
    let origin = window.origin(&place);
    // In make's "[test_cuda] Error 2", the number is an exit code.
    let is_of_make =
        memchr::memmem::find(&window.batch.text[origin.clone()], b"] Error ").is_some();
    if place.start < window.line.normalized.start
        || !window.is_word_edge(origin.start)
        || is_of_make
    {
        return None;
    }
    let digits = str::from_utf8(found.name("number")?.as_bytes()).ok()?;
    let number = match digits.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    Some((library, number.ok()?, place))
}
