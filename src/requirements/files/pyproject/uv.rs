//! `[tool.uv]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Value;

use super::sources::{self, PackageSource, PackageSources, Place};
use crate::requirements::files::format;
use crate::requirements::files::indexes::Indexes;
use crate::requirements::files::locks::uv::ConflictItem;
use crate::requirements::files::reader::FileReader;
use crate::requirements::leading_name;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ToolUv {
    sources: BTreeMap<String, Value>,
    index: Vec<NamedIndex>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    find_links: Vec<String>,
    index_strategy: Option<String>,
    /// A list, or "all".
    default_groups: Option<Value>,
    conflicts: Vec<Vec<ConflictItem>>,
    pub dev_dependencies: Vec<String>,
    pub constraint_dependencies: Vec<String>,
    pub override_dependencies: Vec<String>,
    pub workspace: Workspace,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Workspace {
    pub members: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamedIndex {
    name: String,
    url: String,
    explicit: bool,
    default: bool,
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

impl ToolUv {
    pub fn sources(&self) -> Result<PackageSources, String> {
        let mut sources = PackageSources::default();
        for (package, entries) in &self.sources {
            for entry in format::one_or_many(entries) {
                self.source(entry)
                    .and_then(|source| sources.add(package, source))
                    .map_err(|problem| format!("tool.uv.sources.{package}: {problem}"))?;
            }
        }
        Ok(sources)
    }

    fn source(&self, entry: &Value) -> Result<PackageSource, String> {
        let is_member = entry.get("workspace").is_some();
        let entry: SourceEntry = format::from_toml(entry.clone())?;
        let place = match (entry.index, entry.git, entry.path) {
            (Some(name), ..) => {
                let index = self.index.iter().find(|index| index.name == name);
                Place::Index(
                    index.ok_or(format!("no [[tool.uv.index]] is named {name}"))?.url.clone(),
                )
            }
            (_, Some(url), _) => sources::repository(&url),
            (_, _, Some(location)) => Place::Location(location),
            _ if is_member => Place::Workspace,
            _ => return Err("expected an index, git, url, path or workspace".into()),
        };
        let marker = sources::marker(entry.marker.as_deref())?;
        Ok(PackageSource { place, marker, only_in: entry.extra.map(|name| leading_name(&name)) })
    }

    pub fn add_indexes(&self, indexes: &mut Indexes) {
        let general = self.index.iter().filter(|index| !index.explicit);
        let (main, first): (Vec<_>, Vec<_>) = general.partition(|index| index.default);
        let first = first.into_iter().map(|index| &index.url);
        indexes.first.extend(first.chain(&self.extra_index_url).cloned());
        let main = main.first().map(|index| &index.url).or(self.index_url.as_ref());
        indexes.main = main.cloned().or(indexes.main.take());
        indexes.links.extend(self.find_links.iter().cloned());
        indexes.strategy.clone_from(&self.index_strategy);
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
