//! The commands that a shell runs by itself. No other program can change its variables or folder.

use std::path::{Component, Path, PathBuf};

use super::{End, ShellReader};
use crate::command::process::{ProcessState, Word};
use crate::util::text::has_word;

/// They change nothing that a job could see.
const HARMLESS: &str = "[ disown false hash jobs kill pwd test times type umask wait";
/// The rest of dash's and bash's.
const NOT_FOLLOWED: &str = "alias bg bind break builtin caller chdir command compgen complete compopt \
    continue declare dirs enable eval fc fg getopts help history let local logout mapfile popd printf \
    pushd readarray readonly return shopt suspend trap typeset ulimit unalias";

impl ShellReader<'_, '_> {
    /// `process` is the shell's own, with the assignments that stand before the command.
    pub(super) fn builtin_or_program(
        &mut self,
        process: ProcessState,
        words: &[Word],
        is_last: bool,
    ) -> End {
        let name = words.first().and_then(Word::text).unwrap_or_default();
        let arguments = words.get(1..).unwrap_or_default();
        let first = arguments.first().and_then(Word::text);
        let is_in = |names: &str| has_word(names, name);
        if self.state.functions.contains(name) {
            return self.doubt(&format!("the function {name}"));
        }
        // Shells differ in whether such an assignment lasts.
        let keeps = is_in(": . cd export set shift source times trap unset")
            || (name == "exec" && arguments.is_empty());
        if keeps && process != self.state.process {
            self.doubt(&format!("an assignment before {name}"));
        }
        match name {
            ":" | "true" | "echo" => End::Succeeds,
            "cd" => self.change_folder(arguments),
            "export" | "unset" => self.export_or_unset(name, arguments),
            "read" => self.read(arguments),
            "set" => self.set(arguments),
            "shift" => self.shift(arguments),
            "." | "source" => self.source(name, arguments, is_last),
            "exit" if first.is_some_and(|code| matches!(code.parse(), Ok(1..=u8::MAX))) => {
                End::ExitsWithError
            }
            "exit" => End::Exits,
            "exec" if arguments.is_empty() => End::Succeeds,
            "exec" if first.is_some_and(|word| word.starts_with('-')) => {
                self.doubt("an option of exec")
            }
            "exec" => {
                self.trace.start(process, arguments, is_last);
                End::Exits
            }
            "printf" if first.is_some_and(|format| !format.starts_with('-')) => End::MayFail,
            "command" if first == Some("-v") => End::MayFail,
            "trap" if arguments.iter().all(is_for_signals) => End::MayFail,
            // Open files, the stack and core files. We check the limit on locked memory.
            "ulimit" if arguments.len() == 2 && matches!(first, Some("-n" | "-s" | "-c")) => {
                End::MayFail
            }
            _ if is_in(HARMLESS) => End::MayFail,
            _ if is_in(NOT_FOLLOWED) => self.doubt(&format!("the shell's {name}")),
            _ => {
                self.trace.start(process, words, is_last);
                End::MayFail
            }
        }
    }

    fn change_folder(&mut self, arguments: &[Word]) -> End {
        let target = match arguments {
            [target] if self.state.variable("CDPATH").is_none() => target.text(),
            _ => None,
        };
        let Some(target) = target.filter(|target| {
            !target.is_empty() && !target.starts_with(['-']) && !target.starts_with("//")
        }) else {
            return self.doubt("a cd to a folder that only the shell can work out");
        };
        let joined = self.state.process.folder.join(target);
        let folder = without_dots(&joined);
        // Looking up `.` in the folder tests the right to enter it.
        if !joined.is_dir() || !folder.join(".").is_dir() {
            return self.doubt("a cd to a folder that is not there yet");
        }
        // An earlier step may have removed it, or made it a link to another.
        if !self.trace.knows_files() {
            self.doubt("a cd after a step that may change files");
        }
        self.state.process.set("PWD", &folder);
        self.state.process.folder = folder;
        End::Succeeds
    }

    fn export_or_unset(&mut self, builtin: &str, arguments: &[Word]) -> End {
        for word in arguments {
            let text = word.text().unwrap_or_default();
            let (name, value) =
                text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            match (builtin, value) {
                ("export", _) if is_name(name) => {
                    value.into_iter().for_each(|value| self.set_variable(name, Word::of(value)));
                    self.export(name);
                }
                (_, None) if is_name(name) => self.state.unset(name),
                _ => return self.doubt(&format!("an {builtin} that is not plain")),
            }
        }
        End::Succeeds
    }

    fn read(&mut self, arguments: &[Word]) -> End {
        for word in arguments {
            match word.text() {
                Some("-r") => {}
                Some(name) if is_name(name) => self.set_variable(name, Word::Unknown),
                _ => return self.doubt("a read that is not plain"),
            }
        }
        End::MayFail
    }

    fn set(&mut self, words: &[Word]) -> End {
        let (_, operands) = self.set_options(words, "");
        if !operands.is_empty() || words.last().and_then(Word::text) == Some("--") {
            self.state.arguments = operands.to_vec();
        }
        End::Succeeds
    }

    /// Returns those of the letters in `also` that were given, and the words after the options.
    pub(super) fn set_options<'w>(
        &mut self,
        mut words: &'w [Word],
        also: &str,
    ) -> (String, &'w [Word]) {
        let mut found = String::new();
        while let [word, rest @ ..] = words {
            let Some((sign, letters)) = word.text().and_then(|text| text.split_at_checked(1))
            else {
                if word.text().is_none() {
                    self.doubt("a word that only the shell can work out");
                }
                break;
            };
            if sign != "-" && sign != "+" {
                break;
            }
            words = rest;
            if letters == "-" || letters.is_empty() {
                break;
            }
            if letters.starts_with('-') {
                self.doubt(&format!("the shell's option -{letters}"));
                continue;
            }
            for letter in letters.chars() {
                let long =
                    if letter == 'o' { words.split_off_first().and_then(Word::text) } else { None };
                match (letter, long) {
                    ('a', _) | (_, Some("allexport")) => self.state.exports_all = sign == "-",
                    ('u', _) | (_, Some("nounset")) => self.state.refuses_unset = sign == "-",
                    ('e' | 'x' | 'v' | 'm' | 'E', _) => {}
                    (_, Some("errexit" | "xtrace" | "pipefail" | "errtrace")) => {}
                    _ if also.contains(letter) => found.push(letter),
                    ('l' | 'i', _) => _ = self.doubt("a shell that first reads a profile"),
                    _ => _ = self.doubt(&format!("the shell's option -{letter}")),
                }
            }
        }
        (found, words)
    }

    fn shift(&mut self, words: &[Word]) -> End {
        let count = words.first().map_or(Some(1), |count| count.text()?.parse().ok());
        let dropped = count.and_then(|count| self.state.arguments.get(..count));
        let Some(count) =
            dropped.filter(|words| !words.contains(&Word::Unknown)).map(<[Word]>::len)
        else {
            return self.doubt("a shift that is not plain");
        };
        self.state.arguments.drain(..count);
        End::Succeeds
    }

    fn source(&mut self, builtin: &str, arguments: &[Word], is_last: bool) -> End {
        if builtin == "source" {
            self.needs_bash("source");
        }
        let [Word::Known(file)] = arguments else { return self.doubt("a file that it reads in") };
        let path = self.state.process.folder.join(file);
        // A name alone is first looked for on PATH.
        if !file.as_encoded_bytes().contains(&b'/') {
            self.doubt(&format!("the script {}", file.display()));
        }
        // An activation script is too complex to follow, but its effect on PATH is known.
        if let Some(programs) = path.parent().filter(|_| path.ends_with("bin/activate")) {
            self.state.process.put_first_on_path(programs.to_owned());
            return self.doubt("the script activate");
        }
        let (mut end, state, is_bash) = (End::MayFail, &mut self.state, self.is_bash);
        self.trace.nested(|trace| {
            let mut shell = ShellReader { trace, state: state.clone(), is_bash };
            end = shell.file(&path, is_last);
            *state = shell.state;
        });
        end
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A trap on anything but a signal or the exit would run between the steps.
fn is_for_signals(word: &Word) -> bool {
    word.text()
        .is_some_and(|text| !["DEBUG", "ERR", "RETURN"].contains(&text.to_uppercase().as_str()))
}

/// `cd link/..` goes back to where it was, and not to the parent of the link's target.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
