//! What other software prints when it meets a problem. Each symptom is written with its code.

// A symptom has a name if several codes share it, or if a check picks it.
pub use super::codes::*;
use crate::snapshot::{FrameworkId, Os};

/// One error message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symptom {
    /// The part that is the same in every log.
    pub fragment: &'static str,
    /// A whole line that contains it.
    pub line: &'static str,
    /// Whether any program can print the fragment, so that alone it is no evidence in a log.
    pub is_generic: bool,
    /// Linux stands for WSL too.
    os: Option<Os>,
    /// The one framework that prints it.
    pub(super) framework: Option<FrameworkId>,
    /// The parts of the line that are only examples.
    examples: &'static [(Placeholder, &'static str)],
}

/// A part of an error that differs from one machine to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placeholder {
    Gpu,
    /// 8.9
    Capability,
    /// The 89 of `sm_89`.
    Architecture,
    /// A file's name.
    Library,
    Symbol,
    /// A version or a requirement, as that program writes it.
    Needed,
    Found,
}

impl Symptom {
    pub(super) const fn new(fragment: &'static str, line: &'static str) -> Self {
        Self { fragment, line, is_generic: false, os: None, framework: None, examples: &[] }
    }

    /// An error that is always the same, from its first word to its last.
    pub(super) const fn whole(line: &'static str) -> Self {
        Self::new(line, line)
    }

    pub(super) const fn generic(self) -> Self {
        Self { is_generic: true, ..self }
    }

    pub(super) const fn on(self, os: Os) -> Self {
        Self { os: Some(os), ..self }
    }

    pub(super) const fn by(self, framework: FrameworkId) -> Self {
        Self { framework: Some(framework), ..self }
    }

    pub(super) const fn with(self, examples: &'static [(Placeholder, &'static str)]) -> Self {
        Self { examples, ..self }
    }

    pub(super) fn is_seen_on(&self, os: Os) -> bool {
        self.os.is_none_or(|own| (own == Os::Windows) == (os == Os::Windows))
    }

    /// The line, with each example replaced where there is a value for it.
    pub(super) fn fill(&self, values: &[(Placeholder, String)]) -> String {
        fill(self.line, self.examples, values)
    }
}

/// Piece by piece, so that a value is never taken for the next example.
fn fill(line: &str, examples: &[(Placeholder, &str)], values: &[(Placeholder, String)]) -> String {
    let [(placeholder, example), rest @ ..] = examples else { return line.to_owned() };
    let value =
        values.iter().find(|(own, _)| own == placeholder).map_or(*example, |(_, value)| value);
    let pieces: Vec<String> = line.split(example).map(|piece| fill(piece, rest, values)).collect();
    pieces.join(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::codes;

    #[test]
    fn each_line_contains_its_fragment_and_its_examples() {
        for symptom in codes::all().flat_map(|kind| kind.symptoms) {
            assert!(symptom.line.contains(symptom.fragment), "{symptom:?}");
            for (_, example) in symptom.examples {
                assert!(symptom.line.contains(example), "{symptom:?}");
            }
        }
    }

    #[test]
    fn a_value_is_not_taken_for_the_next_example() {
        let examples = [(Placeholder::Needed, "a"), (Placeholder::Found, "b")];
        let values = [(Placeholder::Needed, "b".to_owned()), (Placeholder::Found, "c".to_owned())];
        assert_eq!(fill("a, not b", &examples, &values), "b, not c");
        assert_eq!(fill("a, not b", &examples, &values[1..]), "a, not c");
    }
}
