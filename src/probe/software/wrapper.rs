//! Finds the program behind a shell script that only starts it.
//!
//! Such a script often works out a folder while it runs, as in `exec "$(best_folder)/gmx" "$@"`.
//! The rest of the path is then looked for near the script.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::probe::files;

const MAX_SCRIPT_BYTES: u64 = 64 << 10;
const MAX_TARGETS: usize = 8;
/// Stands for what only the shell can work out.
const UNKNOWN: char = '\0';

pub struct Script {
    /// For each program that it may start, the files that this may be, the likeliest first.
    pub programs: Vec<Vec<PathBuf>>,
    /// Whether it may change where the program finds its libraries.
    pub adds_libraries: bool,
}

/// None unless it is a shell script.
pub fn read(script: &Path) -> Option<Script> {
    let text = files::read_start_as_text(script, MAX_SCRIPT_BYTES)?;
    let first_line = text.lines().next()?.strip_prefix("#!")?;
    first_line.split_whitespace().find(|word| word.ends_with("sh"))?;
    let mut words = started_by(&text, &files::text(script));
    words.dedup();
    let files_of = |word: &String| {
        let places = places_of(word, script).into_iter();
        places
            .filter(|path| path.is_file() && !files::is_same(path, script))
            .take(MAX_TARGETS)
            .collect()
    };
    let programs = words.iter().take(MAX_TARGETS).map(files_of).collect();
    let reads_more = |line: &str| ["source ", ". "].iter().any(|own| line.trim().starts_with(own));
    let adds_libraries = text.contains("LD_LIBRARY_PATH") || text.lines().any(reads_more);
    Some(Script { programs, adds_libraries })
}

/// The programs to which a script hands its arguments, the last one first.
pub fn started_by(text: &str, script: &str) -> Vec<String> {
    const MAX_WORD_BYTES: usize = 4096;
    let mut variables = HashMap::from([("0".to_owned(), script.to_owned())]);
    let mut programs = Vec::new();
    for line in text.replace("\\\n", " ").lines().map(without_commands).flat_map(commands_in) {
        let passes_arguments = line.contains("$@") || line.contains("${@");
        for word in shlex::split(&line).unwrap_or_default() {
            let word = expand(&word, &variables);
            match word.split_once('=') {
                _ if word.len() > MAX_WORD_BYTES => break,
                Some((name, value)) => drop(variables.insert(name.to_owned(), value.to_owned())),
                None if ["exec", "env", "export", "then", "else"].contains(&word.as_str()) => {}
                None => {
                    programs.extend(passes_arguments.then_some(word));
                    break;
                }
            }
        }
    }
    programs.reverse();
    programs
}

/// A `;` in quotes cuts a command in two, neither of which can then be split into words.
fn commands_in(line: String) -> Vec<String> {
    let is_comment = line.trim_start().starts_with('#');
    line.split(';').filter(|_| !is_comment).map(str::to_owned).collect()
}

/// With each `$(…)` and `` `…` `` made unknown.
fn without_commands(line: &str) -> String {
    let (mut plain, mut depth, mut is_quoted) = (String::new(), 0, false);
    for c in line.chars() {
        match c {
            '(' if depth == 0 && plain.ends_with('$') => {
                plain.pop();
                plain.push(UNKNOWN);
                depth = 1;
            }
            '(' if depth > 0 => depth += 1,
            ')' if depth > 0 => depth -= 1,
            '`' => {
                is_quoted = !is_quoted;
                plain.extend(is_quoted.then_some(UNKNOWN));
            }
            _ if depth == 0 && !is_quoted => plain.push(c),
            _ => {}
        }
    }
    plain
}

fn expand(word: &str, variables: &HashMap<String, String>) -> String {
    const MAX_VARIABLES: usize = 16;
    let mut parts = word.splitn(MAX_VARIABLES, '$');
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = braced.unwrap_or(part.split_at(end.unwrap_or(part.len())));
        whole += variables.get(name).map_or(UNKNOWN.to_string().as_str(), String::as_str);
        whole += rest;
    }
    whole
}

/// An unknown folder is taken for the script's own, the one above, or one beside it with a
/// longer name, as `bin.AVX2` is beside `bin`.
fn places_of(word: &str, script: &Path) -> Vec<PathBuf> {
    let Some((_, rest)) = word.rsplit_once(UNKNOWN) else {
        let on_path = || which::which_all(word).into_iter().flatten().collect();
        return if word.starts_with('/') { vec![files::path(word)] } else { on_path() };
    };
    let Some((_, rest)) = rest.split_once('/') else { return Vec::new() };
    let mut folders = Vec::from_iter(script.ancestors().skip(1).take(2).map(Path::to_owned));
    if let [own, above] = &folders[..] {
        let is_alike =
            |other: &PathBuf| other != own && files::name(other).starts_with(&files::name(own));
        folders.extend(Vec::from_iter(files::entries(above).into_iter().filter(is_alike)));
    }
    folders.iter().map(|folder| folder.join(files::path(rest))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_the_one_that_gets_the_arguments() {
        for (text, program) in [
            ("exec /opt/app/server \"$@\"", "/opt/app/server"),
            ("mkdir -p /tmp/x\nA=1 exec \"$0.bin\" --quiet \"${@}\"", "/bin/app.bin"),
            ("ROOT=/opt\nexport BIN=\"${ROOT}/app\"\n\"$BIN\"/run \\\n  \"$@\"", "/opt/app/run"),
            ("exec \"$( best_folder \"$(uname)\" )/gmx\" \"${@}\"", "\0/gmx"),
            ("here=`dirname $0`\n# old \"$@\"\nexec $here/../libexec/app $@", "\0/../libexec/app"),
        ] {
            assert_eq!(started_by(text, "/bin/app"), [program], "{text}");
        }
    }
}
