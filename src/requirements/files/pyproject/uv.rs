//! What only a project can say in `[tool.uv]`. The rest of that table goes to `settings`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::{Table, Value};

use super::sources::{self, PackageSource, PackageSources, Place};
use super::workspace::{Members, WorkspaceRoot};
use crate::requirements::files::format;
use crate::requirements::files::locks::uv::ConflictItem;
use crate::requirements::files::reader::{FileReader, folder_of};
use crate::requirements::files::settings::{Effect, UnfollowedSetting, split_index_name};
use crate::requirements::{leading_name, location};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ToolUv {
    pub sources: BTreeMap<String, Value>,
    /// A list, or "all".
    default_groups: Option<Value>,
    conflicts: Vec<Vec<ConflictItem>>,
    pub dev_dependencies: Vec<String>,
    pub constraint_dependencies: Vec<String>,
    /// A requirement, or a table that is for the dependencies of one package.
    pub override_dependencies: Vec<Value>,
    pub exclude_dependencies: Vec<Value>,
    pub workspace: Option<Members>,
    #[serde(flatten)]
    pub settings: Table,
}

#[derive(Deserialize)]
struct SourceEntry {
    index: Option<String>,
    git: Option<String>,
    #[serde(alias = "url")]
    path: Option<String>,
    marker: Option<String>,
    #[serde(alias = "group")]
    extra: Option<String>,
}

/// A project's own sources, and its workspace's for every other package.
pub fn sources(
    reader: &FileReader,
    own: Option<&ToolUv>,
    root: Option<&WorkspaceRoot>,
) -> Result<PackageSources, String> {
    let of_root = root.and_then(|root| Some((root.file.tool.uv.as_ref()?, folder_of(&root.path))));
    let tables: Vec<_> = own.map(|own| (own, Path::new(""))).into_iter().chain(of_root).collect();
    let variables = ["UV_DEFAULT_INDEX", "UV_INDEX"].map(|name| reader.sources.variable(name));
    let words = variables.into_iter().flatten().flat_map(str::split_whitespace);
    let of_variables = words.map(split_index_name).filter_map(|(name, url)| Some((name?, url)));
    let indexes: Vec<_> =
        of_variables.chain(tables.iter().flat_map(|(uv, _)| uv.named_indexes())).collect();

    let mut by_package = BTreeMap::new();
    for (uv, folder) in tables.iter().rev() {
        by_package.extend(uv.sources.iter().map(|(name, all)| (leading_name(name), (all, folder))));
    }
    let mut sources = PackageSources::default();
    for (package, (entries, folder)) in by_package {
        for entry in format::one_or_many(entries) {
            source(entry, &indexes, folder)
                .and_then(|source| sources.add(&package, source))
                .map_err(|problem| format!("tool.uv.sources.{package}: {problem}"))?;
        }
    }
    Ok(sources)
}

/// `indexes` are names with their addresses. A path starts in `folder`.
fn source(entry: &Value, indexes: &[(&str, &str)], folder: &Path) -> Result<PackageSource, String> {
    let is_member = entry.get("workspace").is_some();
    let entry: SourceEntry = format::from_toml(entry.clone())?;
    let place = match (entry.index, entry.git, entry.path) {
        (Some(name), ..) => {
            let index = indexes.iter().find(|(own, _)| *own == name);
            Place::Index(index.ok_or(format!("no [[tool.uv.index]] is named {name}"))?.1.to_owned())
        }
        (_, Some(url), _) => sources::repository(&url),
        (_, _, Some(url)) if location::is_url(&url) => Place::Location(url),
        (_, _, Some(path)) => Place::Location(folder.join(path).display().to_string()),
        _ if is_member => Place::Workspace,
        _ => return Err("expected an index, git, url, path or workspace".into()),
    };
    let marker = sources::marker(entry.marker.as_deref())?;
    Ok(PackageSource { place, marker, only_in: entry.extra.map(|name| leading_name(&name)) })
}

/// For an override or an exclusion such as `{ package = { name = "a" }, dependencies = ["b"] }`.
pub fn for_one_package(entry: &Value, label: &str) -> Vec<UnfollowedSetting> {
    let package = entry.get("package").and_then(|one| one.get("name").unwrap_or(one).as_str());
    let dependencies = entry.get("dependencies").and_then(Value::as_array);
    let (Some(package), Some(dependencies)) = (package, dependencies) else {
        return vec![UnfollowedSetting::of_all(label)];
    };
    let dependencies = dependencies.iter().filter_map(Value::as_str).map(leading_name).collect();
    vec![
        UnfollowedSetting::of(label, Effect::Files, vec![leading_name(package)]),
        UnfollowedSetting::of(label, Effect::Release, dependencies),
    ]
}

impl ToolUv {
    fn named_indexes(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.settings.get("index").into_iter().flat_map(format::one_or_many);
        entries.filter_map(|one| Some((one.get("name")?.as_str()?, one.get("url")?.as_str()?)))
    }

    pub fn installs_group(&self, name: &str) -> bool {
        let Some(groups) = &self.default_groups else { return name == "dev" };
        let mut names = format::one_or_many(groups).iter().filter_map(Value::as_str);
        groups.as_str() == Some("all") || names.any(|own| leading_name(own) == name)
    }

    /// The extras and groups that conflict with a chosen one.
    pub fn excluded(&self, reader: &FileReader) -> Result<Vec<String>, String> {
        ConflictItem::excluded(&self.conflicts, reader)
    }
}

/// Whether a variable takes this group out of those that `uv sync` installs by default.
pub fn is_group_turned_off(reader: &FileReader, name: &str) -> bool {
    let sources = reader.sources;
    let mut named = sources.variable("UV_NO_GROUP").into_iter().flat_map(str::split_whitespace);
    sources.is_on("UV_NO_DEFAULT_GROUPS")
        || (name == "dev" && sources.is_on("UV_NO_DEV"))
        || named.any(|own| leading_name(own) == name)
}
