//! Reads `uv.lock`: a graph of packages with markers on its edges, which `uv sync` walks from the
//! project. One name may have several entries, for other platforms or for extras that conflict.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{LockEntry, LockedFile, LockedOrigin, check_version, require_environment};
use crate::requirements::files::graph::{Graph, Id, ROOT};
use crate::requirements::files::pyproject::workspace;
use crate::requirements::files::reader::{FileReader, folder_of};
use crate::requirements::files::{Tool, pyproject};
use crate::requirements::spec::{Marker, parse_range};
use crate::requirements::{Spec, leading_name};

type Lists = BTreeMap<String, Vec<UvDependency>>;
/// Such as `registry = URL` or `editable = "."`.
type SourceTable = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct UvLock {
    version: u32,
    requires_python: String,
    supported_markers: Vec<String>,
    conflicts: Vec<Vec<ConflictItem>>,
    manifest: Manifest,
    package: Vec<UvPackage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Manifest {
    members: Vec<String>,
    /// The requirements, if the lock is that of a script.
    requirements: Vec<UvDependency>,
    /// The groups of a workspace root that has no `[project]`.
    dependency_groups: Lists,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct UvPackage {
    name: String,
    version: Option<String>,
    source: SourceTable,
    resolution_markers: Vec<String>,
    dependencies: Vec<UvDependency>,
    optional_dependencies: Lists,
    #[serde(alias = "dependency-groups")]
    dev_dependencies: Lists,
    sdist: Option<LockedFile>,
    wheels: Vec<LockedFile>,
    metadata: UvMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct UvMetadata {
    /// All its extras, also those with no dependencies.
    provides_extras: Vec<String>,
}

/// It has a version and a source only if the name is not enough.
#[derive(Default, Deserialize)]
#[serde(default)]
struct UvDependency {
    name: String,
    version: Option<String>,
    source: Option<SourceTable>,
    #[serde(alias = "extras")]
    extra: Vec<String>,
    marker: Option<String>,
}

/// One of several things that cannot be installed together.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConflictItem {
    package: Option<String>,
    #[serde(alias = "group")]
    extra: Option<String>,
}

impl ConflictItem {
    /// The extras, groups and projects that conflict with a chosen extra or group.
    pub fn excluded(sets: &[Vec<Self>], reader: &FileReader) -> Result<Vec<String>, String> {
        let name = |one: &Self| one.extra.clone().or_else(|| one.package.clone());
        let of_set = |set: &Vec<Self>| {
            reader.excluded_by_choice(&set.iter().filter_map(name).collect::<Vec<_>>())
        };
        Ok(sets.iter().map(of_set).collect::<Result<Vec<_>, _>>()?.concat())
    }
}

/// A package with its places in the graph.
struct PackageNode<'a> {
    package: &'a UvPackage,
    id: Id,
    extras: BTreeMap<&'a str, Id>,
    /// The platforms for which this entry counts, if its name has several.
    fork: Marker,
}

struct PackageNodes<'a>(BTreeMap<&'a str, Vec<PackageNode<'a>>>);

/// Real locks have one for each platform, Python and CUDA.
const MAX_ENTRIES_OF_ONE_NAME: usize = 256;

pub fn read(reader: &mut FileReader, path: &Path, lock: UvLock) -> Result<(), String> {
    check_version("uv.lock", &lock.version.to_string(), &["1"])?;
    reader.contents.tool = Some(Tool::Uv);
    reader.contents.names_all_sources = true;
    reader.contents.python = Some(Marker::Python(parse_range(&lock.requires_python)?));
    let folder = workspace::absolute_folder_of(path);
    reader.contents.requested_python = workspace::requested_python(reader, &folder, &folder);
    require_environment(reader, &lock.supported_markers)?;

    let excluded = ConflictItem::excluded(&lock.conflicts, reader)?;
    let packages =
        PackageNodes::place(&lock, folder_of(path), &excluded, &mut reader.contents.graph)?;
    let roots = packages.roots(&lock.manifest.members);
    let Manifest { requirements, dependency_groups, .. } = &lock.manifest;
    if roots.is_empty() && requirements.is_empty() && dependency_groups.is_empty() {
        return Err("this uv.lock has no entry for its own project. Make it again: uv lock".into());
    }
    packages.link_all(&mut reader.contents.graph, ROOT, requirements)?;

    // Only the project's own file says which groups are installed by default.
    let is_own = |file: &pyproject::Pyproject| {
        file.name().is_none_or(|name| roots.iter().any(|root| root.package.name == name))
    };
    let project = pyproject::beside(reader, path).filter(is_own).unwrap_or_default();
    let add_groups = |reader: &mut FileReader, owner: &str, groups: &Lists| {
        groups.iter().try_for_each(|(name, dependencies)| {
            let id = reader.contents.graph.node(None)?;
            reader.contents.graph.switch_on(id, conflict_name("group", owner, Some(name)));
            packages.link_all(&mut reader.contents.graph, id, dependencies)?;
            let is_default = project.installs_group(name, Tool::Uv)
                && !excluded.contains(name)
                && !pyproject::is_group_turned_off(reader, name);
            reader.offer_node(name, id, is_default)
        })
    };
    add_groups(reader, "", dependency_groups)?;
    for root in &roots {
        reader.contents.graph.link(ROOT, root.id, Marker::Always)?;
        root.extras.iter().try_for_each(|(name, id)| reader.offer_node(name, *id, false))?;
        add_groups(reader, &root.package.name, &root.package.dev_dependencies)?;
    }
    Ok(())
}

/// How a marker asks whether an extra, a group or a project is installed.
fn conflict_name(kind: &str, package: &str, part: Option<&str>) -> String {
    let part = part.map(|part| format!("-{part}")).unwrap_or_default();
    leading_name(&format!("{kind}-{}-{package}{part}", package.len()))
}

impl UvPackage {
    fn folder(&self) -> Option<&String> {
        ["editable", "virtual", "directory"].iter().find_map(|key| self.source.get(*key))
    }

    fn is_at_top(&self) -> bool {
        self.folder().is_some_and(|folder| folder == ".")
    }

    fn spec(&self, base: &Path) -> Result<Spec, String> {
        let file = ["url", "path", "directory"].iter().find_map(|key| self.source.get(*key));
        let origin = match (self.source.get("registry"), file) {
            (Some(url), _) => {
                let files = self.wheels.iter().chain(&self.sdist);
                LockedOrigin::Index(Some(url), files.map(LockedFile::name).collect())
            }
            (_, Some(location)) => LockedOrigin::File(location),
            _ if self.folder().is_some() => LockedOrigin::Folder,
            _ => LockedOrigin::Repository,
        };
        LockEntry { name: &self.name, version: self.version.as_deref(), origin }.spec(base)
    }
}

impl<'a> PackageNodes<'a> {
    fn place(
        lock: &'a UvLock,
        base: &Path,
        excluded: &[String],
        graph: &mut Graph,
    ) -> Result<Self, String> {
        let mut packages = Self(BTreeMap::new());
        for package in &lock.package {
            let name = package.name.as_str();
            let spec = (!package.is_at_top()).then(|| package.spec(base)).transpose()?;
            let id = graph.node(spec)?;
            let is_local = package.folder().is_some();
            if is_local && !excluded.contains(&package.name) {
                graph.switch_on(id, conflict_name("project", name, None));
            }
            let mut extras = BTreeMap::new();
            let empty = package
                .metadata
                .provides_extras
                .iter()
                .filter(|extra| !package.optional_dependencies.contains_key(*extra));
            for extra in package.optional_dependencies.keys().chain(empty) {
                let id = graph.node(None)?;
                if is_local {
                    graph.switch_on(id, conflict_name("extra", name, Some(extra)));
                }
                extras.insert(extra.as_str(), id);
            }
            let forks = package.resolution_markers.iter().map(|text| Marker::parse(text));
            let forks = forks.collect::<Result<Vec<_>, _>>()?;
            let fork = if forks.is_empty() { Marker::Always } else { Marker::any_of(forks) };
            let namesakes = packages.0.entry(name).or_default();
            if namesakes.len() >= MAX_ENTRIES_OF_ONE_NAME {
                return Err(format!(
                    "{name} has more than the limit of {MAX_ENTRIES_OF_ONE_NAME} entries"
                ));
            }
            namesakes.push(PackageNode { package, id, extras, fork });
        }
        for PackageNode { package, id, extras, .. } in packages.all() {
            packages.link_all(graph, *id, &package.dependencies)?;
            for (extra, id) in extras {
                let dependencies = package.optional_dependencies.get(*extra);
                packages.link_all(graph, *id, dependencies.map_or(&[], Vec::as_slice))?;
            }
        }
        Ok(packages)
    }

    fn all(&self) -> impl Iterator<Item = &PackageNode<'a>> {
        self.0.values().flatten()
    }

    /// The project in the lock's folder or, if there is none, every member of the workspace.
    fn roots(&self, members: &[String]) -> Vec<&PackageNode<'a>> {
        if let Some(top) = self.all().find(|one| one.package.is_at_top()) {
            return vec![top];
        }
        members.iter().filter_map(|name| self.0.get(name.as_str())?.first()).collect()
    }

    fn link_all(&self, graph: &mut Graph, from: Id, all: &[UvDependency]) -> Result<(), String> {
        all.iter().try_for_each(|dependency| {
            self.link(graph, from, dependency)
                .map_err(|problem| format!("the dependency {}: {problem}", dependency.name))
        })
    }

    fn link(&self, graph: &mut Graph, from: Id, dependency: &UvDependency) -> Result<(), String> {
        let is_meant = |one: &&PackageNode| {
            (dependency.version.is_none() || dependency.version == one.package.version)
                && dependency.source.as_ref().is_none_or(|source| *source == one.package.source)
        };
        let namesakes = self.0.get(dependency.name.as_str()).into_iter().flatten();
        let meant: Vec<&PackageNode> = namesakes.filter(is_meant).collect();
        if meant.is_empty() {
            return Err(
                "it has no entry, so this uv.lock is damaged. Make it again: uv lock".into()
            );
        }
        let marker = Marker::optional(dependency.marker.as_deref())?;
        for one in &meant {
            let fork = if meant.len() > 1 { one.fork.clone() } else { Marker::Always };
            let extras = dependency.extra.iter().filter_map(|name| one.extras.get(name.as_str()));
            for to in extras.chain([&one.id]) {
                graph.link(from, *to, marker.clone().and(fork.clone()))?;
            }
        }
        Ok(())
    }
}
