//! Quotes, variables and word splitting. What depends on files or on other programs stays unknown.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, Parameter, ParameterExpr, ParameterTestType, SpecialParameter, TildeExpr, WordPiece,
    WordPieceWithSource,
};

use super::ShellReader;
use crate::command::process::Word;

const NOT_SET: &str = "a variable that must be set, and may not be";

/// The words that one word of the script becomes.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    /// None between two words. A pair of quotes begins a word, even an empty one.
    current: Option<String>,
    /// An assignment's value is one word, whatever is in it.
    is_value: bool,
    is_unknown: bool,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.current.get_or_insert_default().push_str(text);
    }

    fn end_word(&mut self) {
        self.done.extend(self.current.take());
    }

    /// The value of a variable outside quotes.
    fn push_split(&mut self, text: &str) {
        self.is_unknown |= text.contains(['*', '?', '[', '\\']);
        for (place, part) in text.split([' ', '\t', '\n']).enumerate() {
            if place > 0 {
                self.end_word();
            }
            if !part.is_empty() {
                self.push(part);
            }
        }
    }
}

impl ShellReader<'_, '_> {
    pub(super) fn fields(&mut self, word: &str) -> Vec<Word> {
        // The commonest way to pass arguments on. They need not be text, or known.
        if word == "\"$@\"" || word == "\"${@}\"" {
            return self.state.arguments.clone();
        }
        if word == "[" {
            return vec![Word::of(word)];
        }
        let mut fields = Fields::default();
        self.expand(word, false, &mut fields);
        fields.end_word();
        if fields.is_unknown {
            vec![Word::Unknown]
        } else {
            fields.done.into_iter().map(Word::of).collect()
        }
    }

    pub(super) fn value(&mut self, word: &str) -> Word {
        let mut fields = Fields { is_value: true, ..Fields::default() };
        self.expand(word, false, &mut fields);
        if fields.is_unknown { Word::Unknown } else { Word::of(fields.current.unwrap_or_default()) }
    }

    fn expand(&mut self, word: &str, is_quoted: bool, fields: &mut Fields) {
        // The script had bytes that are not UTF-8.
        fields.is_unknown |= word.contains(char::REPLACEMENT_CHARACTER);
        let options = ParserOptions {
            tilde_expansion_after_colon: fields.is_value,
            ..ParserOptions::default()
        };
        match word::parse(word, &options) {
            Ok(pieces) => self.pieces(&pieces, is_quoted, fields),
            Err(_) => self.unknown("a word that could not be read", fields),
        }
    }

    fn unknown(&mut self, what: &str, fields: &mut Fields) {
        self.doubt(what);
        fields.is_unknown = true;
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], is_quoted: bool, fields: &mut Fields) {
        for WordPieceWithSource { piece, .. } in pieces {
            match piece {
                WordPiece::Text(text) => {
                    // Patterns of files, and bash's `{a,b}` and `name=~`.
                    let special: &[char] =
                        if fields.is_value { &['{', '~'] } else { &['*', '?', '[', '{', '(', '~'] };
                    fields.is_unknown |= !is_quoted && text.contains(special);
                    fields.push(text);
                }
                WordPiece::SingleQuotedText(text) => fields.push(text),
                WordPiece::EscapeSequence(text) if text == "\\\n" => {}
                WordPiece::EscapeSequence(text) => fields.push(text.get(1..).unwrap_or_default()),
                WordPiece::DoubleQuotedSequence(inner) => {
                    fields.push("");
                    self.pieces(inner, true, fields);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    let home = self.state.variable("HOME").unwrap_or(Word::Unknown);
                    self.push_value(&home, true, fields);
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.parameter_expansion(expression, is_quoted, fields)
                }
                WordPiece::CommandSubstitution(text)
                | WordPiece::BackquotedCommandSubstitution(text) => {
                    // A `$(...)` only produces a word, so no program in it is the job.
                    let job = self.trace.job();
                    self.subshell(|shell| shell.text(text, false));
                    self.trace.restore_job(job);
                    fields.is_unknown = true;
                }
                WordPiece::ArithmeticExpression(_) => self.unknown("arithmetic", fields),
                _ => fields.is_unknown = true,
            }
        }
    }

    fn push_value(&self, value: &Word, is_quoted: bool, fields: &mut Fields) {
        match value.text() {
            Some(text) if is_quoted || fields.is_value => fields.push(text),
            Some(text) if self.state.splits_as_usual => fields.push_split(text),
            _ => fields.is_unknown = true,
        }
    }

    fn parameter_expansion(
        &mut self,
        expression: &ParameterExpr,
        is_quoted: bool,
        fields: &mut Fields,
    ) {
        let (parameter, test, default) = match expression {
            ParameterExpr::Parameter { parameter, indirect: false } => {
                let value = self.parameter(parameter, is_quoted, fields);
                if self.state.refuses_unset
                    && value.as_ref().is_none_or(|value| *value == Word::Unknown)
                {
                    self.doubt(NOT_SET);
                }
                return self.push_value(&value.unwrap_or(Word::of("")), is_quoted, fields);
            }
            ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                return match self.parameter(parameter, is_quoted, fields) {
                    Some(value) if value.text() != Some("") => {
                        self.push_value(&value, is_quoted, fields)
                    }
                    _ => self.unknown(NOT_SET, fields),
                };
            }
            ParameterExpr::UseDefaultValues {
                parameter,
                indirect: false,
                test_type,
                default_value,
            }
            | ParameterExpr::AssignDefaultValues {
                parameter,
                indirect: false,
                test_type,
                default_value,
            }
            | ParameterExpr::UseAlternativeValue {
                parameter,
                indirect: false,
                test_type,
                alternative_value: default_value,
            } => (parameter, test_type, default_value.as_deref().unwrap_or_default()),
            _ => return self.unknown("a ${...} that is not plain", fields),
        };
        let own = self.parameter(parameter, is_quoted, fields);
        // Shells differ in what quotes mean in a variable's default value.
        let is_plain = !default.contains(['"', '\'', '\\', '~', '`', '(']);
        if !is_plain || own == Some(Word::Unknown) || matches!(parameter, Parameter::Special(_)) {
            return self.unknown("a ${...} that is not plain", fields);
        }
        let own =
            own.filter(|own| matches!(test, ParameterTestType::Unset) || own.text() != Some(""));
        let value = match (expression, own) {
            (ParameterExpr::UseAlternativeValue { .. }, None) => Word::of(""),
            (ParameterExpr::UseAlternativeValue { .. }, Some(_)) => self.value(default),
            (_, Some(own)) => own,
            (
                ParameterExpr::AssignDefaultValues { parameter: Parameter::Named(name), .. },
                None,
            ) => {
                let value = self.value(default);
                self.set_variable(name, value.clone());
                value
            }
            (_, None) => self.value(default),
        };
        self.push_value(&value, is_quoted, fields);
    }

    /// None if it is not set.
    fn parameter(&self, parameter: &Parameter, is_quoted: bool, fields: &Fields) -> Option<Word> {
        let arguments = &self.state.arguments;
        match parameter {
            Parameter::Named(name) => self.state.variable(name),
            Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => {
                Some(self.state.name.clone())
            }
            _ if arguments.contains(&Word::Unknown) => Some(Word::Unknown),
            Parameter::Positional(number) => arguments.get(*number as usize - 1).cloned(),
            // Outside quotes they are split again anyway.
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. })
                if !is_quoted && !fields.is_value =>
            {
                let all: Option<Vec<_>> = arguments.iter().map(Word::text).collect();
                Some(all.map_or(Word::Unknown, |all| Word::of(all.join(" "))))
            }
            _ => Some(Word::Unknown),
        }
    }
}
