//! Each shell's syntax. Whatever a path contains, it stays one word and runs nothing.

use crate::snapshot::Shell;
use crate::util::text::{self, is_terminal_control};

impl Shell {
    pub fn word(self, text: &str) -> String {
        let windows = matches!(self, Self::Cmd | Self::Powershell);
        let is_plain = |c: char| {
            c.is_alphanumeric()
                || "_-./:=+".contains(c)
                || (c == '\\' && windows)
                || (c == ',' && !windows)
        };
        if !text.is_empty() && text.chars().all(is_plain) {
            text.to_owned()
        } else {
            self.quoted(text)
        }
    }

    pub fn words<S: AsRef<str>>(self, words: impl IntoIterator<Item = S>) -> String {
        text::join(words.into_iter().map(|word| self.word(word.as_ref())), " ")
    }

    /// A path as the first word of a command.
    pub fn program(self, path: &str) -> String {
        match self.word(path) {
            quoted if self == Self::Powershell && quoted != path => format!("& {quoted}"),
            word => word,
        }
    }

    fn quoted(self, text: &str) -> String {
        let inside: String = text.chars().map(|c| self.inside_quotes(c)).collect();
        if self == Self::Cmd { format!("\"{inside}\"") } else { format!("'{inside}'") }
    }

    fn inside_quotes(self, c: char) -> String {
        let bytes = |spell: fn(u8) -> String| c.to_string().bytes().map(spell).collect::<String>();
        match (self, c) {
            (Self::Posix, c) if is_terminal_control(c) => {
                format!("'$'{}''", bytes(|byte| format!("\\{byte:03o}")))
            }
            (Self::Fish, c) if is_terminal_control(c) => {
                format!("'{}'", bytes(|byte| format!("\\x{byte:02x}")))
            }
            (_, c) if is_terminal_control(c) => "?".to_owned(),
            (Self::Posix | Self::Csh, '\'') => r"'\''".to_owned(),
            (Self::Csh, '!') | (Self::Fish, '\'' | '\\') => format!("\\{c}"),
            // PowerShell also ends a string at a typographic quote.
            (Self::Powershell, '\'' | '\u{2018}'..='\u{201b}') => format!("{c}{c}"),
            // No Windows path contains a double quote, and cmd expands %NAME% even between quotes.
            (Self::Cmd, '"') => "?".to_owned(),
            (Self::Cmd, '%') => "\"^%\"".to_owned(),
            (_, c) => c.to_string(),
        }
    }

    pub fn set(self, variable: &str, value: &str) -> String {
        match self {
            Self::Posix => format!("export {variable}={}", self.word(value)),
            Self::Fish => format!("set -gx {variable} {}", self.word(value)),
            Self::Csh => format!("setenv {variable} {}", self.word(value)),
            Self::Cmd => format!("set {}", self.quoted(&format!("{variable}={value}"))),
            Self::Powershell => format!("$env:{variable} = {}", self.quoted(value)),
        }
    }

    /// Adds lines of our own to a file. cmd cannot quote them.
    pub fn append(self, file: &str, lines: &[&str]) -> String {
        let file = self.word(file);
        match self {
            Self::Posix | Self::Fish | Self::Csh => {
                format!("printf '%s\\n' {} >> {file}", self.words(lines))
            }
            Self::Cmd => format!("(echo.{}) >> {file}", lines.join("& echo.")),
            Self::Powershell => {
                let lines = text::join(lines.iter().map(|line| self.quoted(line)), ", ");
                format!("Add-Content {file} {lines}")
            }
        }
    }

    pub fn unset(self, variable: &str) -> String {
        match self {
            Self::Posix => format!("unset {variable}"),
            Self::Fish => format!("set -e {variable}"),
            Self::Csh => format!("unsetenv {variable}"),
            Self::Cmd => format!("set \"{variable}=\""),
            Self::Powershell => format!("Remove-Item Env:{variable}"),
        }
    }

    pub fn prepend(self, variable: &str, folder: &str, separator: &str) -> String {
        let head = format!("{folder}{separator}");
        match self {
            Self::Posix | Self::Csh => format!("{}\"${variable}\"", self.set(variable, &head)),
            Self::Fish => format!("{} ${variable}", self.set(variable, folder)),
            Self::Cmd => {
                let head: String = head.chars().map(|c| self.inside_quotes(c)).collect();
                format!("set \"{variable}={head}%{variable}%\"")
            }
            Self::Powershell => format!("{} + $env:{variable}", self.set(variable, &head)),
        }
    }

    /// For a variable that may be unset. An empty entry would put the current folder on the path.
    pub fn prepend_or_set(self, variable: &str, folder: &str, separator: &str) -> String {
        let set = self.set(variable, folder);
        match self {
            Self::Posix => format!("{set}\"${{{variable}:+{separator}${variable}}}\""),
            // csh stops at an unset variable, even in a branch that it does not take.
            Self::Csh => format!("{set}\"`printenv {variable} | sed 's/^./{separator}&/'`\""),
            Self::Fish | Self::Cmd | Self::Powershell => self.prepend(variable, folder, separator),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_syntax() {
        for (shell, folder, separator, expected) in [
            (Shell::Posix, "/opt/cuda/bin", ":", r#"export PATH=/opt/cuda/bin:"$PATH""#),
            (Shell::Posix, "/my cuda", ":", r#"export PATH='/my cuda:'"$PATH""#),
            (Shell::Fish, "/it's", ":", r"set -gx PATH '/it\'s' $PATH"),
            (Shell::Csh, "/opt/bin", ":", r#"setenv PATH /opt/bin:"$PATH""#),
            (Shell::Cmd, r"C:\a b\bin", ";", r#"set "PATH=C:\a b\bin;%PATH%""#),
            (Shell::Powershell, r"C:\it's", ";", r"$env:PATH = 'C:\it''s;' + $env:PATH"),
        ] {
            assert_eq!(shell.prepend("PATH", folder, separator), expected);
        }
    }

    #[cfg(unix)]
    #[test]
    fn two_folders_add_up_in_a_variable_that_was_unset() {
        let add = |folder| Shell::Posix.prepend_or_set("FOLDERS", folder, ":");
        let script = format!("set -u\n{}\n{}\nprintf %s \"$FOLDERS\"", add("/a b"), add("/c"));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), "/c:/a b");
    }

    #[cfg(unix)]
    #[test]
    fn any_text_comes_through_bash_as_one_word() {
        for text in
            ["a b", "it's \"so\"", "$(echo no) `echo no` *", "new\nline\u{1b}[2J", "é\\", ""]
        {
            let word = Shell::Posix.word(text);
            assert!(!word.contains(is_terminal_control));
            let script = format!("printf '[%s]' {word}");
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{text}]"));
        }
    }
}
