//! What a program is given when it starts: words, variables and a folder.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::probe::{self, files};
use crate::snapshot::VISIBLE_DEVICES;
use crate::util::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Known(OsString),
    /// Only the shell can work it out, and it may become any number of words.
    Unknown,
}

impl Word {
    pub fn of(text: impl Into<OsString>) -> Self {
        Self::Known(text.into())
    }

    pub fn known(&self) -> Option<&OsStr> {
        match self {
            Self::Known(word) => Some(word),
            Self::Unknown => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        self.known()?.to_str()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProcessState {
    pub variables: BTreeMap<OsString, OsString>,
    pub folder: PathBuf,
}

impl ProcessState {
    pub fn current() -> Self {
        // Windows ignores the case of a name.
        let name = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let variables = env::vars_os().map(|(own, value)| (name(own), value)).collect();
        Self { variables, folder: env::current_dir().unwrap_or_default() }
    }

    /// Does `work` with these variables and in this folder, so that it sees what the job will see.
    pub fn inside<T>(&self, work: impl FnOnce() -> T) -> T {
        let enter = |from: &Self, to: &Self| {
            probe::change_variables(&from.variables, &to.variables);
            if from.folder != to.folder {
                let _ = env::set_current_dir(&to.folder);
            }
        };
        let own = Self::current();
        enter(&own, self);
        let result = work();
        enter(self, &own);
        result
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    pub fn which(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        // An entry that is empty or relative starts from this folder, and not from ours.
        let path = self.get("PATH").and_then(|path| {
            env::join_paths(env::split_paths(path).map(|entry| self.folder.join(entry))).ok()
        });
        which::which_in(name, path, &self.folder).ok()
    }

    pub fn put_first_on_path(&mut self, folder: PathBuf) {
        let rest = self.get("PATH").into_iter().flat_map(env::split_paths);
        if let Ok(path) = env::join_paths([folder].into_iter().chain(rest)) {
            self.set("PATH", path);
        }
    }

    /// Leaves only the visible GPUs with these numbers visible. None if there is no such GPU.
    pub fn pick_gpus(&mut self, numbers: &[usize]) -> Option<()> {
        let Some(mask) = self.get(VISIBLE_DEVICES) else {
            self.set(VISIBLE_DEVICES, text::join(numbers, ","));
            return Some(());
        };
        let visible = Vec::from_iter(mask.to_str()?.split(','));
        let picked: Option<Vec<_>> = numbers.iter().map(|number| visible.get(*number)).collect();
        self.set(VISIBLE_DEVICES, text::join(picked?, ","));
        Some(())
    }
}

/// As a table or a message has it: without its folder and `.exe`.
pub fn program_name(word: impl AsRef<OsStr>) -> String {
    files::name(word.as_ref().as_ref()).trim_end_matches(".exe").to_owned()
}
