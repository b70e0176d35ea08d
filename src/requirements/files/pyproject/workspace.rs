//! uv's workspaces. The root has the settings, and all members are resolved together.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde::Deserialize;
use toml::Value;

use super::{FILE_NAME, Pyproject};
use crate::requirements::files::reader::{FileReader, folder_of};
use crate::requirements::files::settings::{Effect, UnfollowedSetting, python_version_in};
use crate::requirements::files::{Load, format};
use crate::requirements::{Spec, leading_name};
use crate::util::input;
use crate::util::units::Version;

const MAX_MEMBERS: usize = 1000;

/// `[tool.uv.workspace]`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Members {
    pub members: Vec<String>,
    exclude: Vec<String>,
}

pub struct WorkspaceRoot {
    /// Absolute.
    pub path: PathBuf,
    pub file: Pyproject,
}

impl Members {
    /// `folder` is relative to the root.
    fn include(&self, folder: &Path) -> bool {
        let matches = |pattern: &String, require_literal_separator| {
            let parts = Path::new(pattern).components().filter(|part| *part != Component::CurDir);
            let pattern = Pattern::new(&PathBuf::from_iter(parts).to_string_lossy());
            let options = MatchOptions { require_literal_separator, ..MatchOptions::new() };
            pattern.is_ok_and(|pattern| pattern.matches_path_with(folder, options))
        };
        self.members.iter().any(|pattern| matches(pattern, true))
            && !self.exclude.iter().any(|pattern| matches(pattern, false))
    }
}

pub fn absolute_folder_of(file: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder_of(file));
    dunce::canonicalize(&folder).unwrap_or(folder)
}

/// A path for messages: relative, if it is below the current folder.
pub fn shown(path: &Path) -> String {
    let here = absolute_folder_of(Path::new(FILE_NAME));
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

fn load(read: Load, path: &Path) -> Option<Pyproject> {
    let text = read(Some(path).filter(|path| path.is_file())?).ok()?;
    format::from_toml(format::parse_toml(&text).ok()?).ok()
}

/// The nearest project above `folder`, if it has that folder as a member.
pub fn root_above(folder: &Path, read: Load) -> Option<WorkspaceRoot> {
    let above = folder.ancestors().skip(1).find(|above| above.join(FILE_NAME).is_file())?;
    let path = above.join(FILE_NAME);
    let file = load(read, &path)?;
    let is_member = file.members()?.include(folder.strip_prefix(above).ok()?);
    is_member.then_some(WorkspaceRoot { path, file })
}

/// Where `uv pip` starts to look for its settings.
pub fn root_of_current_folder() -> PathBuf {
    let here = absolute_folder_of(Path::new(FILE_NAME));
    let Some(project) = here.ancestors().find(|folder| folder.join(FILE_NAME).is_file()) else {
        return here;
    };
    match root_above(project, &input::read_text) {
        Some(root) => folder_of(&root.path).to_owned(),
        None => project.to_owned(),
    }
}

/// What `UV_PYTHON` or `.python-version` asks for.
pub fn requested_python(reader: &FileReader, folder: &Path, root: &Path) -> Option<Version> {
    if let Some(request) = reader.sources.variable("UV_PYTHON") {
        return python_version_in(request);
    }
    let folders = folder.ancestors().take_while(|folder| folder.starts_with(root));
    let path = folders.map(|folder| folder.join(".python-version")).find(|path| path.is_file())?;
    let text = (reader.load)(&path).ok().filter(|_| !reader.sources.is_on("UV_NO_CONFIG"))?;
    let mut lines = text.lines().map(str::trim);
    python_version_in(lines.find(|line| !line.is_empty() && !line.starts_with('#'))?)
}

/// The ranges and sources of the other members also bind the project in `folder`.
pub fn limits_of_other_members(
    read: Load,
    folder: &Path,
    own: &Pyproject,
    (root_folder, root): (&Path, &Pyproject),
) -> Vec<UnfollowedSetting> {
    let Some(members) = root.members() else { return Vec::new() };
    let escaped = PathBuf::from(Pattern::escape(&root_folder.to_string_lossy()));
    let matching = |pattern: &String| glob::glob(&escaped.join(pattern).to_string_lossy()).ok();
    let found = members.members.iter().filter_map(matching).flatten().flatten().take(MAX_MEMBERS);
    let others = found.filter_map(|other| dunce::canonicalize(other).ok());
    let others =
        others.filter(|one| one.strip_prefix(root_folder).is_ok_and(|at| members.include(at)));

    let have_sources = [own.packages_with_sources(), root.packages_with_sources()].concat();
    let mut limits = Vec::new();
    for other in others.chain([root_folder.to_owned()]).filter(|other| other != folder) {
        let path = other.join(FILE_NAME);
        let Some(file) = load(read, &path) else { continue };
        let label = format!("the workspace member {}", shown(&path));
        let mut with_sources = file.packages_with_sources();
        with_sources.retain(|name| !have_sources.contains(name));
        limits.push(UnfollowedSetting::of(&label, Effect::Files, with_sources));
        limits.push(UnfollowedSetting::of(&label, Effect::Release, file.packages_with_ranges()));
    }
    limits
}

impl Pyproject {
    pub(super) fn members(&self) -> Option<&Members> {
        self.tool.uv.as_ref()?.workspace.as_ref()
    }

    fn packages_with_sources(&self) -> Vec<String> {
        self.tool
            .uv
            .iter()
            .flat_map(|uv| uv.sources.keys())
            .map(|name| leading_name(name))
            .collect()
    }

    fn packages_with_ranges(&self) -> Vec<String> {
        let in_extras = self.project.optional_dependencies.values().flatten();
        let in_groups = self.dependency_groups.values().flatten().filter_map(Value::as_str);
        let all = self.project.dependencies.iter().chain(in_extras).map(String::as_str);
        let specs = all.chain(in_groups).filter_map(|text| Spec::of_any_package(text).ok());
        specs.filter(|spec| !spec.range.is_empty()).map(|spec| spec.name).collect()
    }
}
