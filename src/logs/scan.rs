//! Searches a log of any size, keeping only the first match of each pattern.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use memchr::memmem;
use regex::bytes::{Captures, Regex, RegexBuilder, RegexSet};
use regex_automata::{Input, meta};

use super::memory_stats::{self, MemoryLog};
use super::normalize::{normalize, place_in};
use super::reader::Batch;
use super::signatures::{self, Signature, Signatures};
use crate::snapshot::FrameworkId;
use crate::util::secrets;

/// How much of the lines before is matched again with each line, for messages that were broken.
const CARRIED: usize = 120;
const MAX_QUOTE: usize = 300;
/// So much of the start, and of the end, is read for facts about the machine.
const KEPT_BYTES: usize = 128 << 10;

/// A program whose options we can name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KnownProgram {
    Sglang,
    Vllm,
    Ollama,
    LlamaCpp,
    ComfyUi,
}

/// Words that only its logs have, normalized. One that contains another comes first.
const PROGRAMS: [(KnownProgram, &[&str]); 5] = [
    (KnownProgram::Sglang, &["sglang", "mem-fraction-static"]),
    (KnownProgram::Vllm, &["vllm", "gpumemoryutilization", "availablekvcache"]),
    (KnownProgram::Ollama, &["ollama"]),
    (KnownProgram::LlamaCpp, &["ggml", "llamamodelload"]),
    (KnownProgram::ComfyUi, &["comfy", "exceptionduringprocessing"]),
];

/// A line of the log that matched.
#[derive(Clone, Debug, PartialEq)]
pub struct Quote {
    pub number: usize,
    pub text: String,
    /// Its place among the lines read, which a lone CR advances too.
    pub order: u64,
}

/// What a match of one pattern tells.
enum Meaning {
    Error(Signature),
    /// A healthy machine prints the line.
    Noise,
    MemoryStat,
}

/// Everything that is looked for.
struct Patterns {
    /// All but noise in one, to find the few lines that are worth a closer look.
    any: meta::Regex,
    patterns: Vec<String>,
    meanings: Vec<Meaning>,
    /// Each pattern alone, once it is needed.
    singles: Vec<OnceLock<Option<Regex>>>,
    noise: RegexSet,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(Patterns::new);
static SET: LazyLock<RegexSet> = LazyLock::new(|| signatures::compile(&PATTERNS.patterns));

impl Patterns {
    fn new() -> Self {
        let Signatures { all, noise } = Signatures::load();
        let mut rows: Vec<(String, Meaning)> = Vec::new();
        rows.extend(all.into_iter().map(|one| (one.pattern.clone(), Meaning::Error(one))));
        rows.extend(memory_stats::patterns().map(|pattern| (pattern, Meaning::MemoryStat)));
        let any = signatures::compile_for_batch(rows.iter().map(|(pattern, _)| pattern));
        rows.extend(noise.patterns().iter().map(|pattern| (pattern.clone(), Meaning::Noise)));
        let (patterns, meanings): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let singles = vec![OnceLock::new(); patterns.len()];
        Self { any, patterns, meanings, singles, noise }
    }

    fn single(&self, index: usize) -> Option<&Regex> {
        let compile = || {
            RegexBuilder::new(&self.patterns[index].replace(' ', "")).unicode(false).build().ok()
        };
        self.singles[index].get_or_init(compile).as_ref()
    }
}

/// What was seen in a log.
#[derive(Default)]
pub struct Scan {
    seen: BTreeMap<usize, Quote>,
    /// Those whose names are anywhere in it.
    pub frameworks: Vec<FrameworkId>,
    programs: Vec<KnownProgram>,
    pub(super) memory: MemoryLog,
    start: Vec<u8>,
    end: Vec<u8>,
}

impl Scan {
    /// Searches the new lines.
    pub(super) fn search(&mut self, batch: &Batch) {
        let Some(first) = batch.lines.get(batch.first_new) else { return };
        self.note_names(&batch.normalized[first.normalized.start..]);
        self.keep(batch.new_text());
        let mut next = batch.first_new;
        while let Some(line) = batch.lines.get(next) {
            let start = line.normalized.start.saturating_sub(CARRIED);
            let rest = Input::new(&batch.normalized).range(start..).earliest(true);
            let Some(end) = PATTERNS.any.search_half(&rest).map(|found| found.offset()) else {
                break;
            };
            next = next.max(batch.lines.partition_point(|line| line.normalized.end < end));
            self.search_line(batch, next);
            next += 1;
        }
    }

    fn keep(&mut self, text: &[u8]) {
        if self.start.len() < KEPT_BYTES {
            return self.start.extend_from_slice(text);
        }
        self.end.extend_from_slice(text);
        if self.end.len() > 2 * KEPT_BYTES {
            self.end.drain(..self.end.len() - KEPT_BYTES);
        }
    }

    fn note_names(&mut self, normalized: &[u8]) {
        let has = |word: &str| memmem::find(normalized, word.as_bytes()).is_some();
        for id in FrameworkId::ALL {
            if !self.frameworks.contains(&id) && has(&id.to_string()) {
                self.frameworks.push(id);
            }
        }
        for (program, words) in PROGRAMS {
            if !self.programs.contains(&program) && words.iter().any(|word| has(word)) {
                self.programs.push(program);
            }
        }
    }

    fn search_line(&mut self, batch: &Batch, place: usize) {
        let line = &batch.lines[place];
        let carried = line.normalized.start.min(CARRIED);
        let window = &batch.normalized[line.normalized.start - carried..line.normalized.end];
        let (before, own) = window.split_at(carried);
        if PATTERNS.noise.is_match(own) {
            return;
        }
        let text = &batch.text[line.text.clone()];
        let alone = normalize(text);
        for index in SET.matches(window) {
            let meaning = &PATTERNS.meanings[index];
            if let Meaning::Noise = meaning {
                // A harmless message may be broken over two lines. Then take back the match of the
                // first.
                if !PATTERNS.noise.is_match(before) {
                    self.seen.retain(|_, quote| quote.order + 1 != line.order);
                }
                continue;
            }
            let is_stat = matches!(meaning, Meaning::MemoryStat);
            if self.seen.contains_key(&index) || (is_stat && self.memory.is_full()) {
                continue;
            }
            let Some(pattern) = PATTERNS.single(index) else { continue };
            let within = pattern.captures(&alone);
            let start = within.as_ref().map(|found| found.get_match().start());
            let Some(found) = within.or_else(|| across_lines(pattern, window, carried)) else {
                continue;
            };
            if is_stat {
                self.memory.add(index, pattern, &found, batch.before(line));
                continue;
            }
            let text = match start {
                Some(start) => around(text, place_in(text, start)),
                None => {
                    let previous = &batch.text[batch.lines[place.saturating_sub(1)].text.clone()];
                    let both = [previous.trim_ascii(), b" ", text.trim_ascii()].concat();
                    around(&both, previous.trim_ascii().len().saturating_sub(MAX_QUOTE / 6))
                }
            };
            self.seen.insert(index, Quote { number: line.number, text, order: line.order });
        }
    }

    pub fn program(&self) -> Option<KnownProgram> {
        PROGRAMS.iter().map(|(program, _)| *program).find(|one| self.programs.contains(one))
    }

    /// Its start and its end, without colours and loggers' prefixes.
    pub fn ends(&self) -> String {
        String::from_utf8_lossy(&[&self.start[..], &self.end].concat()).into_owned()
    }

    pub fn signatures(&self) -> impl Iterator<Item = (&'static Signature, &Quote)> {
        self.seen.iter().filter_map(|(index, quote)| match &PATTERNS.meanings[*index] {
            Meaning::Error(signature) => Some((signature, quote)),
            _ => None,
        })
    }
}

/// A match that starts in the lines before, and ends in the one that starts at `line_start`.
fn across_lines<'a>(pattern: &Regex, window: &'a [u8], line_start: usize) -> Option<Captures<'a>> {
    if PATTERNS.noise.is_match(window) {
        return None;
    }
    pattern.captures_iter(window).find(|found| found.get_match().end() > line_start)
}

/// The line or, of a long one, the part near `place`.
fn around(line: &[u8], place: usize) -> String {
    // Before the cut, which could leave a secret without the name that shows it to be one.
    let hidden = |text| secrets::hide(&String::from_utf8_lossy(text)).into_owned().into_bytes();
    let (place, line) = (hidden(&line[..place]).len(), hidden(line));
    let start = place.saturating_sub(MAX_QUOTE / 3).min(line.len().saturating_sub(MAX_QUOTE));
    let end = line.len().min(start + MAX_QUOTE);
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let part = String::from_utf8_lossy(line[start..end].trim_ascii());
    format!("{}{part}{}", dots(start > 0), dots(end < line.len()))
}
