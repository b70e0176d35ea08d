//! Reads `pyproject.toml`: the standard tables here, and each tool's own in its file.

mod poetry;
mod project;
mod sources;
mod uv;
pub mod workspace;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::{Table, Value};

use super::graph::{Gap, Id, ROOT};
use super::reader::{FileReader, folder_of};
use super::settings::{UnfollowedSetting, UvWorkspace};
use super::{Tool, Unread, format};
use crate::requirements::leading_name;
use crate::requirements::spec::{Marker, parse_range};
use project::ProjectReader;
pub use uv::is_group_turned_off;
use workspace::WorkspaceRoot;

const FILE_NAME: &str = "pyproject.toml";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Pyproject {
    project: ProjectTable,
    dependency_groups: BTreeMap<String, Vec<Value>>,
    tool: Tools,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct ProjectTable {
    name: Option<String>,
    requires_python: Option<String>,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
    dynamic: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    uv: Option<uv::ToolUv>,
    poetry: Option<poetry::ToolPoetry>,
    setuptools: Table,
    pixi: Option<Table>,
}

/// Many such files only name the project and set up tools. The dependencies are in another file.
pub fn lists_dependencies(table: &Table) -> bool {
    let tool = |name: &str| table.get("tool")?.get(name);
    let project = |key: &&str| table.get("project")?.get(key);
    ["dependencies", "optional-dependencies", "dynamic"].iter().any(|key| project(key).is_some())
        || table.contains_key("dependency-groups")
        || tool("poetry").is_some()
        || tool("uv").is_some_and(|uv| uv.get("workspace").is_some())
}

pub fn read(reader: &mut FileReader, path: &Path, file: &Pyproject) -> Result<(), String> {
    let folder = workspace::absolute_folder_of(path);
    let may_be_member = file.members().is_none() && file.tool() != Some(Tool::Poetry);
    let root = may_be_member.then(|| workspace::root_above(&folder, reader.load)).flatten();
    let has_uvs_files = ["uv.lock", "uv.toml"].iter().any(|name| folder.join(name).is_file());
    let tool = file.tool().or((root.is_some() || has_uvs_files).then_some(Tool::Uv));
    reader.contents.tool = tool;
    reader.contents.names_all_sources = tool == Some(Tool::Poetry);
    reader.contents.python = file.python()?;
    add_workspace(reader, &folder, file, root.as_ref(), tool)?;

    let mut project = ProjectReader::new(reader, path, file, tool, root.as_ref())?;
    project.add_dependencies(ROOT)?;
    project.add_groups()?;
    if root.is_none() {
        project.add_member_gaps()?;
        project.add_settings()?;
    }
    let (extras, groups) = (project.extras, project.groups);
    for (name, id) in extras {
        reader.offer_node(&name, id, false)?;
    }
    let excluded = file.tool.uv.as_ref().map(|uv| uv.excluded(reader)).transpose()?;
    for (name, id) in groups {
        let is_excluded = excluded.as_ref().is_some_and(|names| names.contains(&name));
        let is_default = tool.is_some_and(|tool| file.installs_group(&name, tool))
            && !(tool == Some(Tool::Uv) && is_group_turned_off(reader, &name));
        reader.offer_node(&name, id, is_default && !is_excluded)?;
    }
    Ok(())
}

/// Adds what the project in `folder` gets from the folders and the projects around it.
fn add_workspace(
    reader: &mut FileReader,
    folder: &Path,
    file: &Pyproject,
    root: Option<&WorkspaceRoot>,
    tool: Option<Tool>,
) -> Result<(), String> {
    let (root_folder, root_file, name) = match root {
        Some(root) => (folder_of(&root.path), &root.file, workspace::shown(&root.path)),
        None => (folder, file, reader.contents.name.clone()),
    };
    if file.tool.pixi.is_some() {
        let label = format!("[tool.pixi] in {}", reader.contents.name);
        reader.contents.unfollowed.push(UnfollowedSetting::of_all(&label));
    }
    let table = root_file.tool.uv.as_ref().map(|uv| uv.settings.clone());
    reader.contents.project =
        Some(UvWorkspace { folder: root_folder.to_owned(), file: name.clone(), table });
    if tool != Some(Tool::Uv) {
        return Ok(());
    }
    reader.contents.requested_python = workspace::requested_python(reader, folder, root_folder);
    let limits =
        workspace::limits_of_other_members(reader.load, folder, file, (root_folder, root_file));
    reader.contents.unfollowed.extend(limits);
    let Some(root) = root else { return Ok(()) };
    ProjectReader::new(reader, &root.path, &root.file, tool, None)
        .and_then(|mut root| root.add_settings())
        .map_err(|problem| format!("the workspace's root {name}: {problem}"))
}

/// Adds what the project in `folder` needs below `parent`, and gives its name. Only the `tool` that
/// installs it reads its sources.
pub fn follow(
    reader: &mut FileReader,
    folder: &Path,
    extras: &[String],
    parent: Id,
    tool: Option<Tool>,
) -> Result<Option<String>, String> {
    let path = folder.join(FILE_NAME);
    if reader.is_open(&path) {
        return Ok(None);
    }
    let Some(file) = load(reader, &path) else {
        let unread = Unread {
            headline: format!(
                "The dependencies of the project in {} are unknown",
                folder.display()
            ),
            advice: "That folder has no pyproject.toml that lists them. For an exact answer, pipe \
                     the output of uv pip compile into: cuda-preflight -r -"
                .into(),
        };
        reader.contents.graph.add_gap(parent, Marker::Always, Gap::Dependencies(unread))?;
        return Ok(None);
    };
    reader.open(&path, &mut |reader, _| {
        let mut project = ProjectReader::new(reader, &path, &file, tool, None)?;
        project.add_dependencies(parent)?;
        project.link_extras(parent, extras, &Marker::Always)
    })?;
    Ok(file.name())
}

/// The project that a lock file belongs to.
pub fn beside(reader: &FileReader, lock: &Path) -> Option<Pyproject> {
    load(reader, &folder_of(lock).join(FILE_NAME))
}

fn load(reader: &FileReader, path: &Path) -> Option<Pyproject> {
    let table = format::parse_toml(&(reader.load)(path).ok()?).ok().filter(lists_dependencies)?;
    format::from_toml(table).ok()
}

impl Pyproject {
    pub fn name(&self) -> Option<String> {
        let poetrys = self.tool.poetry.as_ref().and_then(|poetry| poetry.name.as_ref());
        self.project.name.as_ref().or(poetrys).map(|name| leading_name(name))
    }

    pub fn tool(&self) -> Option<Tool> {
        match (&self.tool.uv, &self.tool.poetry) {
            (Some(_), None) => Some(Tool::Uv),
            (Some(_), Some(_)) if !self.project.dependencies.is_empty() => Some(Tool::Uv),
            (_, Some(_)) => Some(Tool::Poetry),
            (None, None) => None,
        }
    }

    /// Whether `uv sync` or `poetry install` installs this group by default.
    pub fn installs_group(&self, name: &str, tool: Tool) -> bool {
        match tool {
            Tool::Uv => self.tool.uv.as_ref().map_or(name == "dev", |uv| uv.installs_group(name)),
            Tool::Poetry => self.tool.poetry.as_ref().is_none_or(|own| own.installs_group(name)),
        }
    }

    fn python(&self) -> Result<Option<Marker>, String> {
        let standard = self.project.requires_python.as_deref().map(parse_range).transpose();
        let standard = standard.map_err(|problem| format!("requires-python: {problem}"))?;
        let poetrys = self.tool.poetry.as_ref().map(poetry::ToolPoetry::python).transpose()?;
        Ok(standard.map(Marker::Python).into_iter().chain(poetrys.flatten()).reduce(Marker::and))
    }
}
