//! pip's configuration files and its `PIP_*` variables.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use configparser::ini::{Ini, IniDefault};

use super::{Applied, Setting, SettingSources};
use crate::snapshot::Snapshot;
use crate::util::input;

/// `[install]` in any file wins over `[global]` in all of them.
const SECTIONS: [&str; 2] = ["global", "install"];

/// Follows the indexes and the constraints, and gives the other settings.
pub fn apply(sources: &SettingSources, machine: &Snapshot, applied: &mut Applied) -> Vec<Setting> {
    // `--index-url` in a requirements file clears every index that pip had before.
    let has_own_index = applied.indexes.main.is_some();
    let mut others = Vec::new();
    for setting in in_force(sources, machine, applied) {
        match &*setting.name {
            "index-url" | "extra-index-url" if has_own_index => {}
            "index-url" => applied.indexes.main = applied.addresses_in(&setting).pop(),
            "extra-index-url" => {
                let addresses = applied.addresses_in(&setting);
                applied.indexes.extra.splice(..0, addresses);
            }
            "find-links" => {
                let addresses = applied.addresses_in(&setting);
                applied.indexes.links.splice(..0, addresses);
            }
            "no-index" => applied.indexes.is_off |= !setting.is_off(),
            "constraint" => applied.add_constraint_files(&setting),
            // The index of `pip search`.
            "index" => {}
            _ => others.push(setting),
        }
    }
    others
}

/// The last value of each setting.
fn in_force(sources: &SettingSources, machine: &Snapshot, applied: &mut Applied) -> Vec<Setting> {
    let prefix = machine.python.known().map(|python| &*python.prefix).filter(|own| !own.is_empty());
    let mut in_files = BTreeMap::new();
    for path in files(sources, prefix.map(Path::new), cfg!(windows)) {
        // pip passes over a file that it may not open.
        if !path.is_file() || File::open(&path).is_err() {
            continue;
        }
        let Some(settings) = read(&path) else {
            applied.cannot_read(&path);
            continue;
        };
        in_files.extend(settings.into_iter().map(|(at, one)| ((at, one.name.clone()), one)));
    }
    // An empty value takes back that of an earlier file, in the same section only.
    let in_files = in_files.into_values().filter(|setting| !setting.words().is_empty());
    let mut last = BTreeMap::new();
    for mut setting in in_files.chain(sources.with_prefix("PIP_")) {
        if setting.name == "pypi-url" {
            "index-url".clone_into(&mut setting.name);
        }
        last.insert(setting.name.clone(), setting);
    }
    last.into_values().collect()
}

/// A later file wins. `prefix` is the environment into which pip installs.
fn files(sources: &SettingSources, prefix: Option<&Path>, is_windows: bool) -> Vec<PathBuf> {
    let (name, null) = if is_windows { ("pip.ini", "nul") } else { ("pip.conf", "/dev/null") };
    let chosen = sources.path("PIP_CONFIG_FILE");
    if !sources.reads_machines_files() || chosen.as_deref() == Some(Path::new(null)) {
        return Vec::new();
    }
    let mut folders = Vec::new();
    if is_windows {
        folders.extend(sources.path("PROGRAMDATA").map(|folder| folder.join("pip")));
    } else {
        folders.extend(sources.xdg_config_folders().map(|folder| folder.join("pip")));
        folders.push("/etc".into());
    }
    if !chosen.as_deref().is_some_and(Path::exists) {
        let (home, legacy) = if is_windows { ("USERPROFILE", "pip") } else { ("HOME", ".pip") };
        folders.extend(sources.path(home).map(|home| home.join(legacy)));
        folders.extend(sources.user_config_folder(is_windows).map(|folder| folder.join("pip")));
    }
    folders.extend(prefix.map(Path::to_owned));
    folders.into_iter().map(|folder| folder.join(name)).chain(chosen).collect()
}

/// Each setting with its place in [`SECTIONS`]. None if pip would refuse the file.
fn read(path: &Path) -> Option<Vec<(usize, Setting)>> {
    const BEFORE_ANY_SECTION: &str = "\n";
    // As Python's configparser reads it.
    let mut rules = IniDefault::default();
    BEFORE_ANY_SECTION.clone_into(&mut rules.default_section);
    (rules.case_sensitive, rules.multiline, rules.enable_inline_comments) = (true, true, false);
    let sections = Ini::new_from_defaults(rules).read(input::read_text(path).ok()?).ok()?;
    if sections.contains_key(BEFORE_ANY_SECTION) {
        return None;
    }
    let (file, mut settings) = (path.display().to_string(), Vec::new());
    for (at, name) in SECTIONS.iter().enumerate() {
        let Some(own) = sections.get(*name) else { continue };
        for (key, value) in sections.get("DEFAULT").into_iter().flatten().chain(own) {
            let value = value.as_deref()?.into();
            settings.push((at, Setting::in_file(key, value, &file, Path::new(""))));
        }
    }
    Some(settings)
}

#[cfg(test)]
mod tests {
    use super::super::PlanFor;
    use super::*;

    #[test]
    fn windows_has_its_own_files() {
        let variables = [("PROGRAMDATA", "data"), ("USERPROFILE", "me"), ("APPDATA", "roaming")];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let mut sources =
            SettingSources { plan_for: PlanFor::ThisMachine, variables, reads_files: true };
        let expected = ["data/pip", "me/pip", "roaming/pip", "env"];
        let expected = expected.map(|folder| Path::new(folder).join("pip.ini"));
        assert_eq!(files(&sources, Some(Path::new("env")), true), expected);

        sources.variables.insert("PIP_CONFIG_FILE".into(), "nul".into());
        assert!(files(&sources, None, true).is_empty());
    }
}
