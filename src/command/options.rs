//! Reads a program's options by its row in `compat/commands.toml`.

use std::str::FromStr;

use super::process::{ProcessState, Word};
use crate::matrix::commands::{ProgramKind, Setting, Syntax};
use crate::report::Certainty;

pub struct ProgramOptions<'t> {
    pub syntax: &'t Syntax,
    /// In order: the setting, the option or variable that set it, and its value.
    given: Vec<(Setting, &'t str, String)>,
    /// The words that are no options. For all but an engine, they are another command.
    pub operands: Vec<Word>,
    /// Whether every word, and every variable of the program, was understood.
    pub certainty: Certainty,
    pub asks_for_help: bool,
    pub has_options: bool,
}

impl<'t> ProgramOptions<'t> {
    pub fn read(syntax: &'t Syntax, arguments: &[Word], process: &ProcessState) -> Self {
        let mut options = Self {
            syntax,
            given: Vec::new(),
            operands: Vec::new(),
            certainty: Certainty::Certain,
            asks_for_help: false,
            has_options: false,
        };
        // The command line wins, so it comes last.
        options.read_variables(process);
        options.read_words(arguments);
        options
    }

    /// The last one wins.
    pub fn text(&self, setting: Setting) -> Option<&str> {
        self.all(setting).last()
    }

    pub fn all(&self, setting: Setting) -> impl Iterator<Item = &str> {
        self.given.iter().filter(move |(own, ..)| *own == setting).map(|(.., value)| value.as_str())
    }

    /// The option or variable that gave it.
    pub fn name(&self, setting: Setting) -> Option<&'t str> {
        self.given.iter().rfind(|(own, ..)| *own == setting).map(|(_, name, _)| *name)
    }

    /// A value that `parse` refuses is not understood.
    pub fn value<T>(
        &mut self,
        setting: Setting,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let value = parse(self.text(setting)?);
        if value.is_none() {
            self.doubt(&format!("the value of {}", self.name(setting)?));
        }
        value
    }

    pub fn parsed<T: FromStr>(&mut self, setting: Setting) -> Option<T> {
        self.value(setting, |text| text.parse().ok())
    }

    /// If so, its GPU counts are for all machines together. vLLM's `mp` backend means one machine.
    pub fn spans_machines(&mut self) -> bool {
        let spans = self.all(Setting::Machines).any(|value| value != "1" && value != "mp");
        if spans {
            self.doubt("the job's other machines");
        }
        spans
    }

    /// Marks the options as not understood. `what` must not quote a value, which could be a secret.
    pub fn doubt(&mut self, what: &str) {
        let reason = format!("This is not certain, because {what} may change it.");
        self.certainty = self.certainty.clone().and(Certainty::Uncertain(reason));
    }

    /// `files` says whether an earlier step of the command may write one.
    pub fn look_for_configuration(&mut self, process: &ProcessState, files: &Certainty) {
        if !self.syntax.files.0.is_empty() {
            self.certainty = self.certainty.clone().and(files.clone());
        }
        for pattern in &self.syntax.files.0 {
            let path = match pattern.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
                Some((name, rest)) => {
                    process.get(name).map(|root| process.folder.join(root).join(rest))
                }
                None => Some(pattern.into()),
            };
            if let Some(path) = path.filter(|path| path.exists()) {
                self.doubt(&format!("the file {}", path.display()));
            }
        }
    }

    fn read_variables(&mut self, process: &ProcessState) {
        let syntax = self.syntax;
        for (name, value) in &process.variables {
            let name = name.to_string_lossy();
            let matches = |pattern: &String| match pattern.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => *pattern == name,
            };
            if let Some((setting, own)) = self.setting_of(&name) {
                self.given.push((setting, own, value.to_string_lossy().into_owned()));
            } else if syntax.variables.0.iter().any(matches)
                && !syntax.harmless_variables.0.iter().any(matches)
            {
                self.doubt(&format!("the variable {name}"));
            }
        }
    }

    fn read_words(&mut self, mut words: &[Word]) {
        while let [word, rest @ ..] = words {
            let option = word.text().filter(|text| is_option(text));
            if !self.is_engine() && (option.is_none() || option == Some("--")) {
                self.operands.extend_from_slice(if option.is_some() { rest } else { words });
                break;
            }
            words = match option {
                Some(option) => self.read_option(option, rest),
                None => {
                    self.operands.push(word.clone());
                    rest
                }
            };
            // What follows Python's -m or -c is not Python's.
            if self.syntax.kind == ProgramKind::Python && !self.given.is_empty() {
                self.operands.extend_from_slice(words);
                return;
            }
        }
        if self.operands.first() == Some(&Word::Unknown) {
            self.doubt("a word that only the shell can work out");
        }
    }

    /// Returns the words that are left.
    fn read_option<'w>(&mut self, word: &str, rest: &'w [Word]) -> &'w [Word] {
        let syntax = self.syntax;
        // `-um` is `-u -m`.
        if let Some((flag, others)) = word.split_at_checked(2).filter(|_| !self.is_engine())
            && others.starts_with(|c: char| c.is_ascii_alphabetic())
            && others.len() < 8
            && syntax.flags.0.iter().any(|own| own == flag)
        {
            self.read_option(flag, &[]);
            return self.read_option(&format!("-{others}"), rest);
        }
        let (typed, attached) = self.split(word);
        self.has_options = true;
        self.asks_for_help |= ["-h", "--help", "--version"].contains(&typed);
        let name = self.full_name(typed);
        let is_in = |names: &[String]| names.iter().any(|own| Some(own.as_str()) == name);
        let plain = rest.iter().take_while(|word| !word.text().is_some_and(is_option)).count();
        let count = match name {
            _ if attached.is_some() || is_in(&syntax.flags.0) => 0,
            _ if is_in(&syntax.lists.0) => plain.max(1),
            // An unknown option may have any number of values, and they may be secrets.
            None if self.is_engine() => plain,
            None if syntax.kind == ProgramKind::Python => 0,
            Some(_) if !is_in(&syntax.maybe_values.0) => 1,
            _ => plain.min(1),
        };
        let (values, left) = rest.split_at(count.min(rest.len()));
        let Some(name) = name else {
            self.doubt(&format!("the option {typed}"));
            return left;
        };
        let value = attached.or(values.first().map_or(Some(""), Word::text));
        let is_usual = |value| {
            syntax.usual.get(name).is_none_or(|usual| usual.0.iter().any(|own| own == value))
        };
        match value {
            Some(value)
                if values.len() == count && !values.contains(&Word::Unknown) && is_usual(value) =>
            {
                let setting = self.setting_of(name);
                self.given.extend(setting.map(|(setting, _)| (setting, name, value.to_owned())));
            }
            _ => self.doubt(&format!("the value of {name}")),
        }
        left
    }

    /// `--port=80` and `-n5` have their values attached. An engine's `-ngl` is one name.
    fn split<'w>(&self, word: &'w str) -> (&'w str, Option<&'w str>) {
        if !self.is_engine()
            && let Some((short, value)) =
                word.split_at_checked(2).filter(|(_, value)| !value.is_empty())
            && self.names().any(|name| name == short)
            && !self.syntax.flags.0.iter().any(|flag| flag == short)
        {
            return (short, Some(value));
        }
        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)))
    }

    /// `_` is the same as `-`, and Python's programs take the start of a long name.
    fn full_name(&mut self, typed: &str) -> Option<&'t str> {
        let plain = typed.replace('_', "-");
        if let Some(name) = self.names().find(|name| *name == plain) {
            return Some(name);
        }
        let mut longer = self.names().filter(|name| plain.len() > 2 && name.starts_with(&plain));
        let name = longer.next().filter(|_| longer.next().is_none())?;
        // An engine has hundreds of options, and this may be the whole name of another.
        if self.is_engine() {
            self.doubt(&format!("the option {typed}"));
        }
        Some(name)
    }

    fn names(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        let syntax = self.syntax;
        let harmless = [&syntax.flags, &syntax.values, &syntax.maybe_values, &syntax.lists];
        let listed = harmless.into_iter().chain(syntax.options.values()).flat_map(|names| &names.0);
        listed.chain(syntax.usual.keys()).map(String::as_str)
    }

    fn setting_of(&self, name: &str) -> Option<(Setting, &'t str)> {
        self.syntax.options.iter().find_map(|(setting, names)| {
            Some((*setting, names.0.iter().find(|own| *own == name)?.as_str()))
        })
    }

    fn is_engine(&self) -> bool {
        matches!(self.syntax.kind, ProgramKind::Vllm | ProgramKind::Sglang | ProgramKind::LlamaCpp)
    }
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}
