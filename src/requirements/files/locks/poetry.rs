//! Reads `poetry.lock`. Since Poetry 2, each package says when it is installed.

mod older;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::{Table, Value};

use super::{LockEntry, LockedFile, LockedOrigin, check_version};
use crate::requirements::files::graph::ROOT;
use crate::requirements::files::pyproject::{self, Pyproject};
use crate::requirements::files::reader::{FileReader, folder_of};
use crate::requirements::files::{Tool, poetry_range};
use crate::requirements::spec::Marker;
use crate::requirements::{Spec, leading_name};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PoetryLock {
    package: Vec<PoetryPackage>,
    extras: BTreeMap<String, Vec<String>>,
    metadata: PoetryMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PoetryMetadata {
    lock_version: Option<String>,
    python_versions: String,
    /// Where the first version of the format keeps them.
    files: BTreeMap<String, Vec<LockedFile>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PoetryPackage {
    name: String,
    version: String,
    optional: bool,
    python_versions: String,
    groups: Vec<String>,
    /// One for all groups, or one for each.
    markers: Option<Value>,
    files: Vec<LockedFile>,
    dependencies: Table,
    source: BTreeMap<String, String>,
}

pub fn read(reader: &mut FileReader, path: &Path, lock: PoetryLock) -> Result<(), String> {
    check_version(
        "poetry.lock",
        lock.metadata.lock_version.as_deref().unwrap_or("1"),
        &["1", "2"],
    )?;
    let project = pyproject::beside(reader, path).filter(|file| file.tool() != Some(Tool::Uv));
    if lock.package.iter().any(|package| !package.groups.is_empty()) {
        read_marked(reader, path, &lock, project.as_ref())?;
    } else {
        older::read(reader, path, &lock, project.filter(|file| file.tool().is_some()).as_ref())?;
    }
    reader.contents.tool = Some(Tool::Poetry);
    reader.contents.names_all_sources = true;
    reader.contents.python = Some(poetry_range::of_python(&lock.metadata.python_versions)?);
    Ok(())
}

fn read_marked(
    reader: &mut FileReader,
    path: &Path,
    lock: &PoetryLock,
    project: Option<&Pyproject>,
) -> Result<(), String> {
    for name in lock.extras.keys() {
        reader.offer(name)?;
    }
    // Only the project's own file says which groups are optional.
    let is_default = |group: &str| match project {
        Some(project) => project.installs_group(&leading_name(group), Tool::Poetry),
        None => ["main", "dev"].contains(&group),
    };
    for package in &lock.package {
        let id = reader.contents.graph.node(Some(lock.spec(package, path)?))?;
        for group in &package.groups {
            let chosen = if group == "main" { Marker::Always } else { reader.offer(group)? };
            let chosen = if is_default(group) { Marker::Always } else { chosen };
            let marker = package
                .markers
                .as_ref()
                .and_then(|all| all.as_str().or_else(|| all.get(group)?.as_str()));
            let marker = parse_marker(marker)
                .map_err(|problem| format!("the marker of {}: {problem}", package.name))?;
            reader.contents.graph.link(ROOT, id, chosen.and(marker))?;
        }
    }
    Ok(())
}

/// Poetry has its own word for a marker that never holds.
fn parse_marker(text: Option<&str>) -> Result<Marker, String> {
    match text {
        Some("<empty>") => Ok(Marker::any_of([])),
        text => Marker::optional(text.filter(|text| !text.is_empty())),
    }
}

impl PoetryLock {
    fn spec(&self, package: &PoetryPackage, path: &Path) -> Result<Spec, String> {
        let field = |name: &str| package.source.get(name).map(String::as_str);
        let origin = match (field("type"), field("url")) {
            (Some("url" | "file"), Some(location)) => LockedOrigin::File(location),
            (Some("git"), _) => LockedOrigin::Repository,
            (Some("directory"), _) => LockedOrigin::Folder,
            (_, index) => {
                let files = self.metadata.files.get(&package.name).unwrap_or(&package.files);
                LockedOrigin::Index(index, files.iter().map(LockedFile::name).collect())
            }
        };
        LockEntry { name: &package.name, version: Some(&package.version), origin }
            .spec(folder_of(path))
    }
}
