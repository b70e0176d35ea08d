//! A shell's variables, arguments and functions.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;

use super::ShellReader;
use crate::command::process::{ProcessState, Word};
use crate::probe::files;
use crate::util::text::has_word;

/// The variables that dash or bash set by themselves, besides PWD and those that start with BASH.
const SHELLS_OWN: &str = "COLUMNS DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HISTCMD IFS \
    LINENO LINES OLDPWD OPTERR OPTIND PIPESTATUS PPID PS1 PS2 PS4 RANDOM REPLY SECONDS SHELLOPTS SHLVL SRANDOM UID _";
/// And those that they set only if nobody has.
const DEFAULTED: &str = "COMP_WORDBREAKS HOSTNAME HOSTTYPE MACHTYPE OSTYPE PATH SHELL TERM";

#[derive(Clone, PartialEq)]
pub struct ShellState {
    /// It has the exported variables.
    pub process: ProcessState,
    locals: BTreeMap<String, Word>,
    /// Exported before they had a value.
    awaited: BTreeSet<String>,
    pub exports_all: bool,
    pub refuses_unset: bool,
    pub splits_as_usual: bool,
    /// `$0`, and `$1` onwards.
    pub name: Word,
    pub arguments: Vec<Word>,
    pub functions: BTreeSet<String>,
}

impl ShellState {
    pub fn new(mut process: ProcessState, name: &OsStr) -> Self {
        // A shell keeps the links in the folder's name, if PWD still leads there.
        let named = process.get("PWD").map(PathBuf::from).filter(|named| named.is_absolute());
        let real = files::real(&process.folder);
        process.folder = named.filter(|named| files::real(named) == real).unwrap_or(real);
        process.set("PWD", process.folder.clone());
        let functions = process.variables.keys().filter_map(|name| {
            Some(
                name.to_str()?
                    .strip_prefix("BASH_FUNC_")?
                    .trim_end_matches(['%', '(', ')'])
                    .to_owned(),
            )
        });
        Self {
            functions: functions.collect(),
            process,
            locals: BTreeMap::new(),
            awaited: BTreeSet::new(),
            exports_all: false,
            refuses_unset: false,
            splits_as_usual: true,
            name: Word::of(name),
            arguments: Vec::new(),
        }
    }

    /// None if it is not set.
    pub fn variable(&self, name: &str) -> Option<Word> {
        if is_shells_own(name) {
            return Some(Word::Unknown);
        }
        let value = self.process.get(name).map(Word::of).or(self.locals.get(name).cloned());
        value.or(has_word(DEFAULTED, name).then_some(Word::Unknown))
    }

    pub fn unset(&mut self, name: &str) {
        self.process.unset(name);
        self.locals.remove(name);
        self.awaited.remove(name);
    }
}

fn is_shells_own(name: &str) -> bool {
    name.starts_with("BASH") || has_word(SHELLS_OWN, name)
}

impl ShellReader<'_, '_> {
    pub(super) fn set_variable(&mut self, name: &str, value: Word) {
        if name == "IFS" {
            self.state.splits_as_usual = false;
        } else if is_shells_own(name) || name == "PWD" {
            self.doubt(&format!("a value for the shell's own {name}"));
        }
        let state = &mut self.state;
        let is_exported =
            state.exports_all || state.process.get(name).is_some() || state.awaited.contains(name);
        state.locals.insert(name.to_owned(), value);
        if is_exported {
            self.export(name);
        }
    }

    pub(super) fn export(&mut self, name: &str) {
        match self.state.locals.remove(name).or_else(|| self.state.variable(name)) {
            Some(Word::Known(value)) => self.state.process.set(name, value),
            // The old value stays, as the best guess.
            Some(Word::Unknown) => {
                _ = self.doubt(&format!("a value of {name} that only the shell can work out"))
            }
            None => _ = self.state.awaited.insert(name.to_owned()),
        }
    }
}
