//! The words of `pip install …` and `uv pip install …`.

use super::options::LineOptions;
use crate::requirements::files::settings::python_version_in;
use crate::util::units::Version;

/// The options of both programs that take a value, with their short names.
const WITH_VALUE: &str = "requirement:r requirements constraint:c constraints editable:e index-url:i \
     extra-index-url index default-index find-links:f target:t prefix root src python:p python-version \
     python-platform platform implementation abi upgrade-strategy upgrade-package:P reinstall-package \
     config-settings:C config-setting global-option install-option no-binary only-binary progress-bar \
     root-user-action report log proxy retries resume-retries timeout default-timeout exists-action \
     trusted-host allow-insecure-host cert client-cert cache-dir use-feature use-deprecated \
     keyring-provider group extra override overrides build-constraint build-constraints:b \
     index-strategy resolution prerelease exclude-newer uploaded-prior-to link-mode torch-backend \
     no-build-isolation-package color directory project config-file";
const FLAGS: &str = "upgrade:U ignore-installed:I quiet:q verbose:v help:h no-cache:n";
/// Other spellings, and the name that the readers know.
const SYNONYMS: [(&str, &str); 6] = [
    ("requirements", "requirement"),
    ("constraints", "constraint"),
    ("default-index", "index-url"),
    ("index", "extra-index-url"),
    ("reinstall", "force-reinstall"),
    ("ignore-installed", "force-reinstall"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Install,
    Uninstall,
}

#[derive(Clone, Debug, Default)]
pub struct InstallCommand {
    pub action: Action,
    pub is_uv: bool,
    /// The 3.8 of `python3.8 -m pip`, `pip3.8` or `--python 3.8`.
    pub(super) python_version: Option<Version>,
    pub(super) options: LineOptions,
    /// The names of the variables that are set before it.
    pub(super) variables: Vec<String>,
}

impl InstallCommand {
    /// None for any other command. `words` start with the program, or with `python -m`.
    pub fn of(words: &[String]) -> Option<Self> {
        let is_prefix = |word: &&String| *word == "sudo" || variable_set_by(word).is_some();
        let (before, words) = words.split_at(words.iter().take_while(is_prefix).count());
        let variables = before.iter().filter_map(|word| variable_set_by(word)).collect();
        let started = words.first()?.replace("pip", "python");
        let words = match words.iter().take(4).position(|word| word == "-m") {
            Some(place) => &words[place + 1..],
            None => words,
        };
        let program = words.first()?.rsplit(['/', '\\']).next()?.trim_start_matches(['!', '%']);
        let program = program.trim_end_matches(".exe");
        let is_uv = program == "uv";
        if !is_uv && program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') != "pip" {
            return None;
        }
        let mut options = parse(&words[1..]);
        let mut operands = std::mem::take(&mut options.stray_words).into_iter();
        if is_uv && operands.next()? != "pip" {
            return None;
        }
        let action = match operands.next()?.as_str() {
            "install" => Action::Install,
            "uninstall" => Action::Uninstall,
            "sync" if is_uv => {
                operands.by_ref().for_each(|file| options.push("requirement", &file));
                Action::Install
            }
            _ => return None,
        };
        options.stray_words = operands.collect();
        let python_version = python_version_in(options.first("python").unwrap_or(&started));
        Some(Self { action, is_uv, python_version, options, variables })
    }

    pub(super) fn of_requirement(line: &str) -> Self {
        let mut command = Self::default();
        command.options.stray_words.push(line.to_owned());
        command
    }

    /// The Python that it is told to change.
    pub fn python(&self) -> Option<&String> {
        self.options.first("python")
    }

    pub fn has(&self, option: &'static str) -> bool {
        self.options.first(option).is_some()
    }

    /// For messages.
    pub fn name(&self) -> &'static str {
        if self.is_uv { "uv pip install" } else { "pip install" }
    }
}

fn variable_set_by(word: &str) -> Option<String> {
    let (name, _) = word.split_once('=')?;
    let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    is_name.then(|| name.to_owned())
}

/// An option that is on no list is taken for a flag. As an unknown setting, it puts the plan in doubt.
fn parse(words: &[String]) -> LineOptions {
    let (mut options, mut words) = (LineOptions::default(), words.iter());
    while let Some(word) = words.next() {
        if let Some(long) = word.strip_prefix("--").filter(|long| !long.is_empty()) {
            let (name, attached) = long.split_once('=').map_or((long, None), |(a, b)| (a, Some(b)));
            let takes_value = entries(WITH_VALUE).any(|(own, _)| own == name);
            let value = attached.or_else(|| takes_value.then(|| words.next())?.map(String::as_str));
            options.push(usual_name(name), value.unwrap_or_default());
            continue;
        }
        let Some(mut letters) = word.strip_prefix('-').map(str::chars) else {
            options.stray_words.push(word.clone());
            continue;
        };
        while let Some(letter) = letters.next().filter(|letter| *letter != '-') {
            let long = |list| entries(list).find(|(_, short)| short.starts_with(letter));
            if let Some((name, _)) = long(WITH_VALUE) {
                let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
                options.push(
                    name,
                    attached.or_else(|| words.next().map(String::as_str)).unwrap_or(""),
                );
                break;
            }
            let unknown = letter.to_string();
            options.push(long(FLAGS).map_or(&unknown, |(name, _)| usual_name(name)), "");
        }
    }
    options
}

fn usual_name(name: &str) -> &str {
    SYNONYMS.iter().find(|(other, _)| *other == name).map_or(name, |(_, usual)| usual)
}

fn entries(list: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    list.split_whitespace().map(|entry| entry.split_once(':').unwrap_or((entry, "")))
}

#[cfg(test)]
mod tests {
    use super::super::pasted;
    use super::*;

    fn command(line: &str) -> Option<InstallCommand> {
        InstallCommand::of(&pasted::split(line).unwrap()[0])
    }

    #[test]
    fn the_requirements_are_the_words_that_belong_to_no_option() {
        for line in [
            "pip install torch 'jax[cuda12]'",
            "$ pip3.11 -q install -U torch --index-url https://a.example 'jax[cuda12]'",
            r"..\python_embeded\python.exe -s -m pip install torch -ihttps://a.example jax[cuda12]",
            "!pip install -qUr more.txt torch jax[cuda12] && python train.py",
            "MAX_JOBS=4 uv pip install --python 3.12 torch --torch-backend=auto jax[cuda12]; ls",
        ] {
            assert_eq!(
                command(line).unwrap().options.stray_words,
                ["torch", "jax[cuda12]"],
                "{line}"
            );
        }
        for line in
            ["pip download torch", "pipx install torch", "uv tool install a", "pip", "pip==24"]
        {
            assert!(command(line).is_none(), "{line}");
        }
    }
}
