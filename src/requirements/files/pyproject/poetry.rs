//! `[tool.poetry]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Table, Value};

use super::ProjectTable;
use super::project::ProjectReader;
use super::sources::{self, PackageSource, PackageSources, Place};
use crate::requirements::files::graph::Id;
use crate::requirements::files::reader::FileReader;
use crate::requirements::files::{format, poetry_range};
use crate::requirements::spec::Marker;
use crate::requirements::{Spec, leading_name};
use crate::util::text;

const PYPI: &str = "https://pypi.org/simple";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ToolPoetry {
    pub name: Option<String>,
    dependencies: Table,
    dev_dependencies: Table,
    group: BTreeMap<String, Group>,
    extras: BTreeMap<String, Vec<String>>,
    source: Vec<Repository>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    optional: bool,
    dependencies: Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    name: String,
    url: Option<String>,
    priority: Option<String>,
    secondary: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DependencyEntry {
    version: String,
    extras: Vec<String>,
    optional: bool,
    python: Option<String>,
    platform: Option<String>,
    markers: Option<String>,
    source: Option<String>,
    git: Option<String>,
    #[serde(alias = "url", alias = "file")]
    path: Option<String>,
}

struct Dependency {
    spec: Spec,
    place: Option<Place>,
    is_optional: bool,
}

impl ToolPoetry {
    pub fn python(&self) -> Result<Option<Marker>, String> {
        let range = self.dependencies.get("python").and_then(Value::as_str);
        range.map(poetry_range::of_python).transpose()
    }

    pub fn installs_group(&self, name: &str) -> bool {
        !self.group.iter().any(|(own, group)| group.optional && leading_name(own) == name)
    }

    /// Beside the standard tables, Poetry's own only add to what those say of a package.
    fn additions(&self, standard: &ProjectTable) -> Result<Vec<Dependency>, String> {
        if is_empty(standard) { Ok(Vec::new()) } else { self.parse(&self.dependencies) }
    }

    pub fn sources(&self, standard: &ProjectTable) -> Result<PackageSources, String> {
        let mut sources = PackageSources::default();
        for Dependency { spec, place, .. } in self.additions(standard)? {
            if let Some(place) = place {
                sources
                    .add(&spec.name, PackageSource { place, marker: spec.marker, only_in: None })?;
            }
        }
        Ok(sources)
    }

    pub fn add_dependencies(
        &self,
        project: &mut ProjectReader,
        standard: &ProjectTable,
        parent: Id,
    ) -> Result<(), String> {
        if !standard.dependencies.is_empty() {
            return Ok(());
        }
        let mut optional = BTreeMap::new();
        for Dependency { spec, place, is_optional } in self.parse(&self.dependencies)? {
            let mut list = parent;
            if is_optional {
                list = project.reader.contents.graph.node(None)?;
                optional.entry(spec.name.clone()).or_insert_with(Vec::new).push(list);
            }
            project.add(list, spec, place.as_ref(), Marker::Always)?;
        }
        for (name, packages) in &self.extras {
            let extra = project.extra(name)?;
            for id in packages.iter().filter_map(|name| optional.get(&leading_name(name))).flatten()
            {
                project.reader.contents.graph.link(extra, *id, Marker::Always)?;
            }
        }
        Ok(())
    }

    pub fn add_groups(&self, project: &mut ProjectReader) -> Result<(), String> {
        let groups = self.group.iter().map(|(name, group)| (name.as_str(), &group.dependencies));
        let old = Some(("dev", &self.dev_dependencies)).filter(|(_, table)| !table.is_empty());
        for (name, table) in groups.chain(old) {
            let id = project.group(name)?;
            for Dependency { spec, place, .. } in self.parse(table)? {
                project.add(id, spec, place.as_ref(), Marker::Always)?;
            }
        }
        Ok(())
    }

    pub fn add_settings(
        &self,
        reader: &mut FileReader,
        standard: &ProjectTable,
    ) -> Result<(), String> {
        let mut ranges =
            self.additions(standard)?.into_iter().filter(|one| !one.spec.range.is_empty());
        ranges.try_for_each(|one| reader.constrain(one.spec))?;
        // The first primary source takes the place of PyPI. A supplemental one comes after PyPI,
        // which has every framework.
        for source in &self.source {
            match source.priority.as_deref() {
                Some("explicit" | "supplemental") => {}
                Some("secondary") => reader.indexes.extra.push(source.url()),
                _ if source.secondary || reader.indexes.main.is_some() => {
                    reader.indexes.extra.push(source.url());
                }
                _ => reader.indexes.main = Some(source.url()),
            }
        }
        Ok(())
    }

    fn parse(&self, table: &Table) -> Result<Vec<Dependency>, String> {
        let packages = table.iter().filter(|(name, _)| *name != "python");
        let entries = packages.flat_map(|(name, entries)| {
            format::one_or_many(entries).iter().map(move |entry| (name, entry))
        });
        let parse = |(name, entry): (&String, &Value)| {
            self.parse_one(name, entry)
                .map_err(|problem| format!("the dependency {name}: {problem}"))
        };
        entries.map(parse).collect()
    }

    fn parse_one(&self, name: &str, entry: &Value) -> Result<Dependency, String> {
        let entry = match entry {
            Value::String(version) => {
                DependencyEntry { version: version.clone(), ..DependencyEntry::default() }
            }
            table => format::from_toml(table.clone())?,
        };
        let mut spec = Spec::named(name)?;
        spec.set_range(&poetry_range::of_package(&entry.version)?);
        spec.extras = entry.extras.iter().map(|extra| leading_name(extra)).collect();
        spec.marker = entry.marker()?;
        let place = match (entry.git, entry.path, entry.source) {
            (Some(url), ..) => Some(sources::repository(&url)),
            (_, Some(location), _) => Some(Place::Location(location)),
            (_, _, Some(name)) => Some(Place::Index(self.url_of(&name)?)),
            _ => None,
        };
        Ok(Dependency { spec, place, is_optional: entry.optional })
    }

    fn url_of(&self, name: &str) -> Result<String, String> {
        match self.source.iter().find(|source| source.name.eq_ignore_ascii_case(name)) {
            Some(source) => Ok(source.url()),
            None if name.eq_ignore_ascii_case("pypi") => Ok(PYPI.to_owned()),
            None => Err(format!("no [[tool.poetry.source]] is named {name}")),
        }
    }
}

fn is_empty(standard: &ProjectTable) -> bool {
    standard.dependencies.is_empty() && standard.optional_dependencies.is_empty()
}

impl Repository {
    /// A source without a URL is PyPI.
    fn url(&self) -> String {
        self.url.as_deref().unwrap_or(PYPI).to_owned()
    }
}

impl DependencyEntry {
    fn marker(&self) -> Result<Marker, String> {
        let test = |platform: &str| match platform.trim().strip_prefix("!=") {
            Some(other) => format!("sys_platform != '{}'", other.trim()),
            None => format!("sys_platform == '{}'", platform.trim()),
        };
        let platforms = self.platform.as_deref().filter(|platforms| *platforms != "*");
        let platforms = platforms.map(|all| text::join(all.split("||").map(test), " or "));
        let python = self.python.as_deref().map(poetry_range::of_python).transpose()?;
        Ok(sources::marker(self.markers.as_deref())?
            .and(sources::marker(platforms.as_deref())?)
            .and(python.unwrap_or_default()))
    }
}
