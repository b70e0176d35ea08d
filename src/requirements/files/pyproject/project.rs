//! Puts one project's dependencies, extras and groups into the graph.

use std::collections::BTreeMap;
use std::path::Path;

use toml::Value;

use super::sources::{PackageSources, Place};
use super::workspace::{self, WorkspaceRoot};
use super::{Pyproject, follow, uv};
use crate::requirements::files::graph::{Gap, Id, ROOT};
use crate::requirements::files::reader::{FileReader, folder_of, name_of};
use crate::requirements::files::settings::{Effect, UnfollowedSetting};
use crate::requirements::files::{Tool, Unread, format, pip};
use crate::requirements::spec::{Marker, RequirementParts};
use crate::requirements::{Spec, leading_name, location};

pub struct ProjectReader<'a, 'b> {
    pub reader: &'a mut FileReader<'b>,
    path: &'a Path,
    file: &'a Pyproject,
    tool: Option<Tool>,
    name: Option<String>,
    sources: PackageSources,
    pub extras: BTreeMap<String, Id>,
    pub groups: BTreeMap<String, Id>,
}

/// A list of requirements: its node, and its name unless it is the main one.
#[derive(Clone, Copy)]
pub struct DependencyList<'a>(pub Id, pub Option<&'a str>);

impl<'a, 'b> ProjectReader<'a, 'b> {
    pub fn new(
        reader: &'a mut FileReader<'b>,
        path: &'a Path,
        file: &'a Pyproject,
        tool: Option<Tool>,
        root: Option<&WorkspaceRoot>,
    ) -> Result<Self, String> {
        let sources = match (tool, &file.tool.uv, &file.tool.poetry) {
            (Some(Tool::Uv), own, _) => uv::sources(reader, own.as_ref(), root)?,
            (Some(Tool::Poetry), _, Some(poetry)) => poetry.sources(&file.project)?,
            _ => PackageSources::default(),
        };
        let (extras, groups) = Default::default();
        Ok(Self { reader, path, file, tool, name: file.name(), sources, extras, groups })
    }

    pub fn extra(&mut self, name: &str) -> Result<Id, String> {
        node_of(&mut self.extras, name, self.reader)
    }

    pub fn group(&mut self, name: &str) -> Result<Id, String> {
        node_of(&mut self.groups, name, self.reader)
    }

    /// The main ones below `parent`, and those of each extra below its own node.
    pub fn add_dependencies(&mut self, parent: Id) -> Result<(), String> {
        let (file, standard) = (self.file, &self.file.project);
        // One extra may ask for another that comes later.
        for name in standard.optional_dependencies.keys() {
            self.extra(name)?;
        }
        self.add_all(DependencyList(parent, None), &standard.dependencies)?;
        for (name, requirements) in &standard.optional_dependencies {
            let id = self.extra(name)?;
            self.add_all(DependencyList(id, Some(&leading_name(name))), requirements)?;
        }
        match &file.tool.poetry {
            Some(poetry) => poetry.add_dependencies(self, standard, parent),
            None => self.add_dynamic(parent),
        }
    }

    /// setuptools can take them from files. Any other way runs the project's code.
    fn add_dynamic(&mut self, parent: Id) -> Result<(), String> {
        let file = self.file;
        let stated = |key: &str| file.tool.setuptools.get("dynamic")?.get(key);
        let extras = stated("optional-dependencies").and_then(Value::as_table);
        for (name, files) in extras.into_iter().flatten() {
            let id = self.extra(name)?;
            self.add_files(id, files)?;
        }
        if !file.project.dynamic.iter().any(|key| key == "dependencies") {
            return Ok(());
        }
        match stated("dependencies") {
            Some(files) => self.add_files(parent, files),
            None => self.add_dynamic_gap(parent),
        }
    }

    fn add_files(&mut self, parent: Id, setting: &Value) -> Result<(), String> {
        let folder = folder_of(self.path);
        let Some(files) = setting.get("file") else { return self.add_dynamic_gap(parent) };
        for name in format::one_or_many(files).iter().filter_map(Value::as_str) {
            let path = folder.join(".").join(name);
            if (self.reader.load)(&path).is_err() {
                return self.add_dynamic_gap(parent);
            }
            let role = pip::Role::Wanted(parent);
            self.reader
                .open(&path, &mut |reader, text| pip::read(reader, &path, text, role, folder))?;
        }
        Ok(())
    }

    fn add_dynamic_gap(&mut self, parent: Id) -> Result<(), String> {
        let unread = Unread {
            headline: format!("{} has dynamic dependencies, which are unknown", name_of(self.path)),
            advice: "For an exact answer, use uv pip compile pyproject.toml | cuda-preflight -r -"
                .into(),
        };
        self.reader.contents.graph.add_gap(parent, Marker::Always, Gap::Dependencies(unread))
    }

    pub fn add_groups(&mut self) -> Result<(), String> {
        let file = self.file;
        for (name, entries) in &file.dependency_groups {
            let id = self.group(name)?;
            for entry in entries {
                self.add_to_group(DependencyList(id, Some(&leading_name(name))), entry)
                    .map_err(|problem| format!("dependency-groups.{name}: {problem}"))?;
            }
        }
        if let Some(uv) = file.tool.uv.as_ref().filter(|uv| !uv.dev_dependencies.is_empty()) {
            let id = self.group("dev")?;
            self.add_all(DependencyList(id, Some("dev")), &uv.dev_dependencies)?;
        }
        file.tool.poetry.as_ref().map_or(Ok(()), |poetry| poetry.add_groups(self))
    }

    fn add_to_group(&mut self, list: DependencyList, entry: &Value) -> Result<(), String> {
        if let Some(requirement) = entry.as_str() {
            return self.add_text(list, requirement);
        }
        let included = entry.get("include-group").and_then(Value::as_str);
        let id = self.group(included.ok_or("expected a requirement or an include-group")?)?;
        self.reader.contents.graph.link(list.0, id, Marker::Always)
    }

    /// A workspace's root that is no project itself installs every member.
    pub fn add_member_gaps(&mut self) -> Result<(), String> {
        let Some(workspace) = self.file.members().filter(|_| self.name.is_none()) else {
            return Ok(());
        };
        workspace.members.iter().try_for_each(|member| self.add_workspace_gap(ROOT, member))
    }

    /// What only the project that is being installed can set, or the root of its workspace.
    pub fn add_settings(&mut self) -> Result<(), String> {
        let file = self.file;
        match (self.tool, &file.tool.uv, &file.tool.poetry) {
            (Some(Tool::Uv), Some(uv), _) => {
                for text in &uv.constraint_dependencies {
                    let specs = self.at_each_source(text)?;
                    specs.into_iter().try_for_each(|spec| self.reader.constrain(spec))?;
                }
                uv.override_dependencies.iter().try_for_each(|entry| self.add_override(entry))?;
                uv.exclude_dependencies.iter().try_for_each(|entry| self.add_exclusion(entry))
            }
            (Some(Tool::Poetry), _, Some(poetry)) => {
                poetry.add_settings(self.reader, &file.project)
            }
            _ => Ok(()),
        }
    }

    fn label(&self, setting: &str) -> String {
        let file =
            if self.path.is_absolute() { workspace::shown(self.path) } else { name_of(self.path) };
        format!("{setting} in {file}")
    }

    fn add_override(&mut self, entry: &Value) -> Result<(), String> {
        let Some(text) = entry.as_str() else {
            let label = self.label("override-dependencies");
            self.reader.contents.unfollowed.extend(uv::for_one_package(entry, &label));
            return Ok(());
        };
        self.at_each_source(text)?.into_iter().try_for_each(|spec| self.reader.add_override(spec))
    }

    fn add_exclusion(&mut self, entry: &Value) -> Result<(), String> {
        let label = self.label("exclude-dependencies");
        let Some(name) = entry.as_str() else {
            self.reader.contents.unfollowed.extend(uv::for_one_package(entry, &label));
            return Ok(());
        };
        // It is an override that applies nowhere. If another package needs it all the same, the
        // job gets it from a place that we do not know.
        let spec = Spec { marker: Marker::any_of([]), ..Spec::named(name)? };
        let elsewhere = UnfollowedSetting::of(&label, Effect::Files, vec![spec.name.clone()]);
        self.reader.contents.unfollowed.push(elsewhere);
        self.reader.add_override(spec)
    }

    fn at_each_source(&self, requirement: &str) -> Result<Vec<Spec>, String> {
        let spec = RequirementParts::of(requirement).into_spec(folder_of(self.path))?;
        let places = self.sources.of(&spec.name, None).into_iter();
        places.map(|(place, marker)| self.placed(spec.clone(), place.as_ref(), marker)).collect()
    }

    fn add_all(&mut self, list: DependencyList, requirements: &[String]) -> Result<(), String> {
        requirements.iter().try_for_each(|text| self.add_text(list, text))
    }

    fn add_text(&mut self, list: DependencyList, requirement: &str) -> Result<(), String> {
        let parts = RequirementParts::of(requirement);
        let location = parts.location.map(|place| Place::Location(place.to_owned()));
        let spec = parts.into_spec(folder_of(self.path))?;
        if Some(&spec.name) == self.name.as_ref() {
            return self.link_extras(list.0, &spec.extras, &spec.marker);
        }
        let places = match location {
            Some(place) => vec![(Some(place), Marker::Always)],
            None => self.sources.of(&spec.name, list.1),
        };
        places
            .into_iter()
            .try_for_each(|(place, marker)| self.add(list.0, spec.clone(), place.as_ref(), marker))
    }

    /// As in pip, an extra that the project lacks brings nothing.
    pub fn link_extras(&mut self, from: Id, names: &[String], when: &Marker) -> Result<(), String> {
        let mut ids = names.iter().filter_map(|name| self.extras.get(&leading_name(name)));
        ids.try_for_each(|id| self.reader.contents.graph.link(from, *id, when.clone()))
    }

    fn placed(&self, mut spec: Spec, place: Option<&Place>, when: Marker) -> Result<Spec, String> {
        match place {
            Some(Place::Index(url)) => spec.set_index(url),
            Some(Place::Location(at)) => spec.set_location(at, folder_of(self.path))?,
            Some(Place::Workspace) => spec.from_source = true,
            None => {}
        }
        Ok(Spec { marker: spec.marker.and(when), ..spec })
    }

    /// One package from one place and, if it is another project here, all that it needs.
    pub fn add(
        &mut self,
        parent: Id,
        spec: Spec,
        place: Option<&Place>,
        when: Marker,
    ) -> Result<(), String> {
        let spec = self.placed(spec, place, when)?;
        let (name, extras) = (spec.name.clone(), spec.extras.clone());
        let id = self.reader.contents.graph.add(parent, spec)?;
        match place {
            Some(Place::Location(at)) => {
                let Some(folder) = location::local_folder(at, folder_of(self.path)) else {
                    return Ok(());
                };
                follow(self.reader, &folder, &extras, id, self.tool).map(drop)
            }
            Some(Place::Workspace) => self.add_workspace_gap(id, &name),
            Some(Place::Index(_)) | None => Ok(()),
        }
    }

    fn add_workspace_gap(&mut self, parent: Id, member: &str) -> Result<(), String> {
        let unread = Unread {
            headline: format!("The dependencies of the workspace member {member} are unknown"),
            advice: "Check the workspace's lock file: -r uv.lock".into(),
        };
        self.reader.contents.graph.add_gap(parent, Marker::Always, Gap::Dependencies(unread))
    }
}

fn node_of(
    nodes: &mut BTreeMap<String, Id>,
    name: &str,
    reader: &mut FileReader,
) -> Result<Id, String> {
    let name = leading_name(name);
    if let Some(id) = nodes.get(&name) {
        return Ok(*id);
    }
    let id = reader.contents.graph.node(None)?;
    nodes.insert(name, id);
    Ok(id)
}
