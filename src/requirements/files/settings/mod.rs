//! The settings of pip and uv: their variables and their configuration files.
//!
//! Indexes and constraints are followed. `effects` says what any other setting may change.

mod effects;
mod pip;
mod uv;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toml::Value;

use super::indexes::Indexes;
use super::reader::{FileReader, ParsedFile};
use super::{format, pip as requirements_file};
use crate::requirements::{Index, Spec, location};
use crate::snapshot::Snapshot;
use crate::util::input;
use crate::util::units::Version;
pub use effects::{Effect, UnfollowedSetting};
pub use uv::{UvWorkspace, split_index_name};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PlanFor {
    ThisMachine,
    /// Only the project's own files count, because they go with it.
    #[default]
    AnotherMachine,
}

/// The settings that bear on a plan. It has only their names: a value may hold a password.
#[derive(Clone, Debug, Default)]
pub struct UsedSettings {
    /// Such as "index-url in /etc/pip.conf", each with a package for which it chooses.
    pub followed: BTreeSet<(String, String)>,
    pub unfollowed: Vec<UnfollowedSetting>,
    pub is_for_uv_project: bool,
}

pub enum Installer<'a> {
    Pip,
    UvPip,
    UvSync(&'a UvWorkspace),
}

/// Where an installer looks for its settings.
#[derive(Clone, Debug, Default)]
pub struct SettingSources {
    plan_for: PlanFor,
    /// Empty for another machine.
    variables: BTreeMap<String, String>,
    reads_files: bool,
}

/// One variable, one key of a configuration file, or one option of a requirements file.
#[derive(Clone, Debug)]
pub struct Setting {
    /// In lower case, with hyphens.
    name: String,
    value: Value,
    /// For messages: "PIP_INDEX_URL", or "index-url in /etc/pip.conf".
    label: String,
    /// Where the paths in it start.
    folder: PathBuf,
}

/// What an installer's settings add to the files of `-r`.
#[derive(Default)]
pub struct Applied {
    pub indexes: Indexes,
    pub constraints: Vec<Spec>,
    pub used: UsedSettings,
    /// Each address, with the label of its setting.
    addresses: Vec<(String, String)>,
}

impl SettingSources {
    pub fn new(plan_for: PlanFor, reads_files: bool) -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let name = name.into_string().ok()?;
            let name = if cfg!(windows) { name.to_ascii_uppercase() } else { name };
            Some((name, value.to_string_lossy().into_owned())).filter(|_| !value.is_empty())
        };
        let variables = match plan_for {
            PlanFor::ThisMachine => std::env::vars_os().filter_map(as_text).collect(),
            PlanFor::AnotherMachine => BTreeMap::new(),
        };
        Self { plan_for, variables, reads_files }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn is_on(&self, variable: &str) -> bool {
        self.variable(variable).is_some_and(|value| !means_no(value))
    }

    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.variable(variable).map(PathBuf::from)
    }

    fn reads_machines_files(&self) -> bool {
        self.reads_files && self.plan_for == PlanFor::ThisMachine
    }

    fn with_prefix(&self, prefix: &str) -> Vec<Setting> {
        let setting = |(variable, value): (&String, &String)| {
            Some(Setting {
                name: normalised(variable.strip_prefix(prefix)?),
                value: value.as_str().into(),
                label: variable.clone(),
                folder: PathBuf::new(),
            })
        };
        self.variables.iter().filter_map(setting).collect()
    }

    fn user_config_folder(&self, is_windows: bool) -> Option<PathBuf> {
        if is_windows {
            return self.path("APPDATA");
        }
        self.path("XDG_CONFIG_HOME").or_else(|| Some(self.path("HOME")?.join(".config")))
    }

    fn xdg_config_folders(&self) -> impl Iterator<Item = &Path> {
        let list = self.variable("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg");
        list.split(':').filter(|folder| !folder.is_empty()).map(Path::new)
    }

    /// `indexes` are those that the files of `-r` name.
    pub fn apply(&self, installer: &Installer, indexes: Indexes, machine: &Snapshot) -> Applied {
        let mut applied = Applied::without_settings(indexes);
        let others = match installer {
            Installer::Pip => pip::apply(self, machine, &mut applied),
            Installer::UvPip => uv::apply(self, None, &mut applied),
            Installer::UvSync(project) => uv::apply(self, Some(project), &mut applied),
        };
        let others = others.iter().filter(|setting| !setting.names_python_of(machine));
        applied.used.unfollowed.extend(others.filter_map(Setting::unfollowed));
        applied
    }
}

impl Applied {
    pub fn without_settings(indexes: Indexes) -> Self {
        Self { indexes, ..Self::default() }
    }

    /// The addresses in a setting, which is remembered as their origin.
    fn addresses_in(&mut self, setting: &Setting) -> Vec<String> {
        setting.words().into_iter().map(|word| self.address(word, setting)).collect()
    }

    fn address(&mut self, written: &str, setting: &Setting) -> String {
        let address = match location::is_url(written) {
            true => written.to_owned(),
            false => setting.folder.join(written).display().to_string(),
        };
        self.addresses.push((address.clone(), setting.label.clone()));
        address
    }

    /// Records which settings name these indexes.
    pub fn note_origins(&mut self, searched: &[Index]) {
        for (address, label) in &self.addresses {
            let index = Index::at(address, false).or_else(|| Index::with_torch(address));
            let Some(index) = index else { continue };
            if searched.iter().any(|one| one.id == index.id && one.variant == index.variant) {
                self.used.followed.insert((label.clone(), index.id.to_string()));
            }
        }
    }

    fn constrain(&mut self, specs: Vec<Spec>, setting: &Setting) {
        let names = specs.iter().map(|spec| (setting.label.clone(), spec.name.clone()));
        self.used.followed.extend(names);
        self.constraints.extend(specs);
    }

    fn add_constraint_files(&mut self, setting: &Setting) {
        for word in setting.words() {
            match read_constraints(word, setting) {
                Some((file, indexes)) if indexes.is_empty() => {
                    self.used.unfollowed.extend(file.unfollowed);
                    self.constrain(file.constraints, setting);
                }
                _ => self.used.unfollowed.push(UnfollowedSetting::of_all(&setting.label)),
            }
        }
    }

    fn cannot_read(&mut self, file: &Path) {
        let label = format!("the unreadable file {}", file.display());
        self.used.unfollowed.push(UnfollowedSetting::of_all(&label));
    }
}

/// None unless it is a file on this machine with only constraints in it.
fn read_constraints(place: &str, setting: &Setting) -> Option<(ParsedFile, Indexes)> {
    let path = location::local_path(place, &setting.folder)?;
    if path == Path::new("/dev/null") {
        return Some(Default::default());
    }
    if !path.is_file() {
        return None;
    }
    let (extras, sources, mut indexes) = Default::default();
    let mut reader = FileReader::new(&input::read_text, &sources, &extras, &mut indexes);
    let role = requirements_file::Role::Constraints;
    let read = &mut |reader: &mut FileReader, text: &str| {
        requirements_file::read(reader, &path, text, role, Path::new(""))
    };
    reader.open(&path, read).ok()?;
    let file = reader.contents;
    file.graph.is_empty().then_some((file, indexes))
}

impl Setting {
    /// `file` is its name in messages.
    pub fn in_file(key: &str, value: Value, file: &str, folder: &Path) -> Self {
        // A line that is no setting at all may be a token.
        let is_word = |word: &str| word.len() < 16 && word.chars().all(|c| c.is_ascii_lowercase());
        let name = normalised(key);
        let shown = if name.split(['-', '.']).all(is_word) { key } else { "a setting" };
        Self { label: format!("{shown} in {file}"), name, value, folder: folder.to_owned() }
    }

    /// The items of a list. In a variable or in pip.conf, spaces divide them.
    fn words(&self) -> Vec<&str> {
        match &self.value {
            Value::String(text) => text.split_whitespace().collect(),
            list => format::one_or_many(list).iter().filter_map(Value::as_str).collect(),
        }
    }

    fn is_variable(&self) -> bool {
        !self.label.contains(' ')
    }

    fn is_off(&self) -> bool {
        match &self.value {
            Value::Boolean(is_on) => !is_on,
            Value::String(text) => means_no(text),
            Value::Array(items) => items.is_empty(),
            Value::Table(items) => items.is_empty(),
            Value::Integer(_) | Value::Float(_) | Value::Datetime(_) => false,
        }
    }

    /// Whether it only chooses the Python that is being checked.
    fn names_python_of(&self, machine: &Snapshot) -> bool {
        let is_about_python = ["python", "python-version"].contains(&&*self.name);
        let Some(named) = self.value.as_str().filter(|_| is_about_python) else { return false };
        let Some(python) = machine.python.known() else { return false };
        match python_version_in(named) {
            Some(version) => python.version.as_ref().map(Version::release) == Some(version),
            None if python.prefix.is_empty() => false,
            // The interpreter that was checked is the first of these on PATH.
            None if ["python", "python3"].contains(&named) => python.command.starts_with("python"),
            None => named == python.command || Path::new(named).starts_with(&python.prefix),
        }
    }
}

/// The 3.11 of `3.11.4`, `python3.11` or `cpython@3.11`.
pub fn python_version_in(request: &str) -> Option<Version> {
    let request = request.trim().trim_start_matches('c').trim_start_matches("python");
    let version = Version::leading(request.trim_start_matches(['@', '-']))?;
    version.has_minor().then(|| version.release())
}

fn normalised(name: &str) -> String {
    name.trim_start_matches("--").to_ascii_lowercase().replace('_', "-")
}

fn means_no(value: &str) -> bool {
    ["", "0", "f", "false", "n", "no", "off"].contains(&&*value.trim().to_ascii_lowercase())
}
