//! `uv.toml`, the settings in `[tool.uv]`, and the `UV_*` variables.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::{Applied, Effect, PlanFor, Setting, SettingSources, UnfollowedSetting};
use crate::requirements::files::format;
use crate::requirements::files::pyproject::workspace;
use crate::requirements::{Index, Spec};
use crate::snapshot::FrameworkId;
use crate::util::input;

/// The root of the workspace that `uv sync` installs from. A lone project is its own root.
#[derive(Clone, Debug, Default)]
pub struct UvWorkspace {
    /// Absolute.
    pub folder: PathBuf,
    /// The name of its `pyproject.toml` in messages.
    pub file: String,
    /// Its `[tool.uv]`, without what the reader of a project has followed.
    pub table: Option<Table>,
}

/// `uv sync` takes these from the project's root alone, or not at all.
const ONLY_FOR_UV_PIP: [&str; 7] = [
    "constraint",
    "constraint-dependencies",
    "exclude",
    "exclude-dependencies",
    "override",
    "override-dependencies",
    "torch-backend",
];

/// uv searches the indexes of these settings in this order, whichever file has them.
const INDEX_SETTINGS: [&str; 4] = ["default-index", "index", "extra-index-url", "index-url"];

/// Follows the indexes and the constraints, and gives the other settings. Without a project, it is
/// for `uv pip install`.
pub fn apply(
    sources: &SettingSources,
    project: Option<&UvWorkspace>,
    applied: &mut Applied,
) -> Vec<Setting> {
    let mut settings = in_force(sources, project, applied);
    if project.is_some() {
        // The project's reader has followed a Python that is given by its version.
        let is_version = |one: &Setting| one.value.as_str().and_then(super::python_version_in);
        settings.retain(|one| !ONLY_FOR_UV_PIP.contains(&&*one.name));
        settings.retain(|one| one.name != "python" || is_version(one).is_none());
    }
    let mut others = add_indexes(&settings, project.is_none(), applied);
    for setting in settings {
        match &*setting.name {
            name if INDEX_SETTINGS.contains(&name) => {}
            "find-links" => add_links(&setting, applied),
            "no-index" => applied.indexes.is_off |= !setting.is_off(),
            "index-strategy" => applied.indexes.strategy = setting.value.as_str().map(Into::into),
            "torch-backend" => set_torch_backend(&setting, applied),
            "constraint" => applied.add_constraint_files(&setting),
            "constraint-dependencies" => {
                match setting.words().into_iter().map(Spec::of_any_package).collect() {
                    Ok(specs) => applied.constrain(specs, &setting),
                    Err(_) => others.push(setting),
                }
            }
            _ => others.push(setting),
        }
    }
    others
}

/// The strongest first. Lists and tables add up; of any other setting, only the first value counts.
fn in_force(
    sources: &SettingSources,
    project: Option<&UvWorkspace>,
    applied: &mut Applied,
) -> Vec<Setting> {
    let (mut of_pip, mut general) = (Vec::new(), Vec::new());
    let files = config_files(sources, project, applied);
    for file in &files {
        let pip = file.table.get("pip").and_then(Value::as_table).filter(|_| project.is_none());
        of_pip.extend(pip.into_iter().flat_map(|table| file.settings(table)));
        general.extend(file.settings(&file.table));
    }
    // Another file hides the project's settings, but not what only a project can have.
    if let Some(own) = project.and_then(ConfigFile::of_project)
        && files.iter().all(|file| file.name != own.name)
    {
        general.extend(own.settings(&own.table).filter(may_be_of_project));
    }
    let mut seen = BTreeSet::new();
    let mut settings = [sources.with_prefix("UV_"), of_pip, general].concat();
    settings.retain(|one| {
        seen.insert(one.name.clone()) || one.value.is_array() || one.value.is_table()
    });
    settings
}

fn may_be_of_project(setting: &Setting) -> bool {
    let name = &*setting.name;
    let is_of_index = INDEX_SETTINGS.contains(&name)
        || ["find-links", "no-index", "index-strategy"].contains(&name);
    name == "required-environments" || (!is_of_index && setting.effect().is_none())
}

struct ConfigFile {
    name: String,
    folder: PathBuf,
    table: Table,
}

impl ConfigFile {
    fn of_project(project: &UvWorkspace) -> Option<Self> {
        let (name, folder) = (project.file.clone(), project.folder.clone());
        Some(Self { name, folder, table: project.table.clone()? })
    }

    /// None if it is not there, or is a `pyproject.toml` without `[tool.uv]`.
    fn read(path: &Path, applied: &mut Applied) -> Option<Self> {
        if !path.is_file() {
            return None;
        }
        let text = input::read_text(path).ok();
        let Some(mut table) = text.and_then(|text| format::parse_toml(&text).ok()) else {
            applied.cannot_read(path);
            return None;
        };
        if path.ends_with("pyproject.toml") {
            table = table.get("tool")?.get("uv")?.as_table()?.clone();
        }
        Some(Self { name: workspace::shown(path), folder: path.parent()?.to_owned(), table })
    }

    fn settings<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = Setting> + 'a {
        let keys = table.iter().filter(|(key, _)| *key != "pip");
        keys.map(|(key, value)| Setting::in_file(key, value.clone(), &self.name, &self.folder))
    }
}

/// The project's, the user's and the system's.
fn config_files(
    sources: &SettingSources,
    project: Option<&UvWorkspace>,
    applied: &mut Applied,
) -> Vec<ConfigFile> {
    if !sources.reads_files {
        return Vec::new();
    }
    if let Some(path) = sources.path("UV_CONFIG_FILE") {
        if !path.exists() {
            applied.cannot_read(&path);
        }
        return Vec::from_iter(ConfigFile::read(&path, applied));
    }
    if sources.is_on("UV_NO_CONFIG") {
        return Vec::new();
    }
    let mut files = Vec::from_iter(nearest_file(sources, project, applied));
    let paths = machines_files(sources, cfg!(windows));
    files.extend(paths.iter().filter_map(|path| ConfigFile::read(path, applied)));
    files
}

/// The first `uv.toml` or `[tool.uv]` from the workspace's root upwards.
fn nearest_file(
    sources: &SettingSources,
    project: Option<&UvWorkspace>,
    applied: &mut Applied,
) -> Option<ConfigFile> {
    let start = match project {
        Some(project) => project.folder.clone(),
        None => workspace::root_of_current_folder(),
    };
    // What is outside the repository belongs to this machine.
    let levels = match sources.plan_for {
        PlanFor::ThisMachine => usize::MAX,
        PlanFor::AnotherMachine => {
            start.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0) + 1
        }
    };
    start.ancestors().take(levels).find_map(|folder| {
        ConfigFile::read(&folder.join("uv.toml"), applied).or_else(|| match project {
            Some(project) if folder == start => ConfigFile::of_project(project),
            _ => ConfigFile::read(&folder.join("pyproject.toml"), applied),
        })
    })
}

fn machines_files(sources: &SettingSources, is_windows: bool) -> Vec<PathBuf> {
    if !sources.reads_machines_files() {
        return Vec::new();
    }
    let system: Vec<PathBuf> = match sources.variable("SYSTEMDRIVE") {
        _ if sources.is_on("UV_NO_SYSTEM_CONFIG") => Vec::new(),
        drive if is_windows => vec![format!(r"{}\ProgramData", drive.unwrap_or("C:")).into()],
        _ => sources.xdg_config_folders().chain([Path::new("/etc")]).map(Into::into).collect(),
    };
    let file_in = |folder: PathBuf| folder.join("uv").join("uv.toml");
    let system = system.into_iter().map(file_in).find(|path| path.is_file());
    sources.user_config_folder(is_windows).map(file_in).into_iter().chain(system).collect()
}

struct IndexEntry<'a> {
    name: Option<&'a str>,
    url: &'a str,
    is_default: bool,
    /// Only a package's source can choose it.
    is_explicit: bool,
    /// The keys of its table that are not followed.
    others: Vec<(&'a String, &'a Value)>,
}

/// The name and the address in `pytorch=https://…`, as a variable may have them.
pub fn split_index_name(word: &str) -> (Option<&str>, &str) {
    match word.split_once('=') {
        Some((name, url)) if !name.contains('/') => (Some(name), url),
        _ => (None, word),
    }
}

/// None for a form that we do not know, such as only an index's name.
fn entries(setting: &Setting) -> Option<Vec<IndexEntry<'_>>> {
    const KNOWN_KEYS: [&str; 7] =
        ["name", "url", "default", "explicit", "authenticate", "ignore-error-codes", "format"];
    let of_word = |word| {
        let (name, url) = split_index_name(word);
        let is_default = ["default-index", "index-url"].contains(&&*setting.name);
        let entry = IndexEntry { name, url, is_default, is_explicit: false, others: Vec::new() };
        url.contains(['/', '\\']).then_some(entry)
    };
    let Some(items) = setting.value.as_array() else {
        return setting.value.as_str()?.split_whitespace().map(of_word).collect();
    };
    let mut entries = Vec::new();
    for item in items {
        let Some(table) = item.as_table() else {
            entries.push(of_word(item.as_str()?)?);
            continue;
        };
        let is_set = |key: &str| table.get(key).and_then(Value::as_bool) == Some(true);
        entries.push(IndexEntry {
            name: table.get("name").and_then(Value::as_str),
            url: table.get("url")?.as_str()?,
            is_default: is_set("default"),
            is_explicit: is_set("explicit"),
            others: table.iter().filter(|(key, _)| !KNOWN_KEYS.contains(&key.as_str())).collect(),
        });
    }
    Some(entries)
}

/// Gives the settings of single indexes, such as an `exclude-newer` of their own.
fn add_indexes(settings: &[Setting], is_uv_pip: bool, applied: &mut Applied) -> Vec<Setting> {
    let (mut first, mut main, mut names, mut others) = (vec![], None, BTreeSet::new(), vec![]);
    let named = |name| settings.iter().filter(move |setting| setting.name == name);
    let mut ordered: Vec<&Setting> = INDEX_SETTINGS.into_iter().flat_map(named).collect();
    // Only `uv pip` puts every variable before every file.
    ordered.sort_by_key(|setting| is_uv_pip && !setting.is_variable());
    for setting in ordered {
        let Some(entries) = entries(setting) else {
            others.push(setting.clone());
            continue;
        };
        for entry in entries.iter().filter(|one| one.name.is_none_or(|name| names.insert(name))) {
            others.extend(entry.others.iter().map(|(key, value)| {
                let place = format!("an {}", setting.label);
                Setting::in_file(key, (*value).clone(), &place, &setting.folder)
            }));
            if entry.is_explicit || (entry.is_default && main.is_some()) {
                continue;
            }
            let address = applied.address(entry.url, setting);
            if entry.is_default {
                main = Some(address);
            } else {
                first.push(address);
            }
        }
    }
    // Those of a requirements file come last. uv stops at an extra index that has the package.
    let indexes = &mut applied.indexes;
    first.append(&mut indexes.extra);
    indexes.first = first;
    indexes.main = main.or(indexes.main.take());
    others
}

fn add_links(setting: &Setting, applied: &mut Applied) {
    // The variable divides them with commas.
    let places = match setting.value.as_str() {
        Some(text) => text.split(',').map(str::trim).collect(),
        None => setting.words(),
    };
    for place in places {
        let address = applied.address(place, setting);
        applied.indexes.links.push(address);
    }
}

/// With `auto`, uv chooses by rules of its own.
fn set_torch_backend(setting: &Setting, applied: &mut Applied) {
    let torch = FrameworkId::Torch.to_string();
    applied.indexes.backend = setting.value.as_str().and_then(Index::of_variant);
    if applied.indexes.backend.is_some() {
        applied.used.followed.insert((setting.label.clone(), torch));
        return;
    }
    applied.used.unfollowed.push(UnfollowedSetting::of(&setting.label, Effect::Files, vec![torch]));
}
