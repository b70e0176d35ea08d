//! Which program looks after an environment, so that a fix can speak its language.

use std::path::Path;

use crate::probe::files;
use crate::requirements::{is_relevant, leading_name};
use crate::snapshot::{CondaTool, Package, UvProject};

/// None if it is no environment of conda's.
pub fn conda_tool(prefix: &Path) -> Option<CondaTool> {
    let records = prefix.join("conda-meta");
    if !records.is_dir() {
        return None;
    }
    if records.join("pixi").exists() {
        return Some(CondaTool::Pixi);
    }
    // Each change is logged with its command: "# cmd: /opt/bin/micromamba create ...".
    let history = files::read_text(records.join("history")).unwrap_or_default();
    let command = history.lines().rev().find_map(|line| line.strip_prefix("# cmd: "));
    let program = command.and_then(|command| command.split(' ').next()).unwrap_or_default();
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    let tools = [CondaTool::Micromamba, CondaTool::Mamba];
    Some(tools.into_iter().find(|tool| name.starts_with(&tool.to_string())).unwrap_or_default())
}

pub fn is_from_conda(package: &Package) -> bool {
    let installer = files::read_text(files::path(&package.metadata).join("INSTALLER"));
    installer.is_some_and(|installer| installer.trim() == "conda")
}

/// None unless uv has locked the project in this folder.
pub fn uv_project(folder: &Path) -> Option<UvProject> {
    folder.join("uv.lock").is_file().then_some(())?;
    let file: toml::Table = files::read_text(folder.join("pyproject.toml"))?.parse().ok()?;
    let listed = file.get("project")?.get("dependencies").and_then(toml::Value::as_array);
    let names = listed.into_iter().flatten().filter_map(toml::Value::as_str).map(leading_name);
    let is_current = std::env::current_dir().is_ok_and(|current| current == files::real(folder));
    Some(UvProject {
        folder: (!is_current).then(|| files::text(folder)),
        dependencies: names.filter(|name| is_relevant(name)).collect(),
    })
}
