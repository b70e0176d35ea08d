//! Which program looks after an environment, so that a fix can speak its language.

use std::collections::BTreeMap;
use std::path::Path;

use toml::Value;

use crate::probe::files;
use crate::requirements::{is_relevant, leading_name};
use crate::snapshot::{CondaTool, Package, Section, UvProject};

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

/// None unless uv has locked the project in this folder. `extras` are those of `--extra`.
pub fn uv_project(folder: &Path, extras: &[String]) -> Option<UvProject> {
    folder.join("uv.lock").is_file().then_some(())?;
    let file = Value::Table(files::read_text(folder.join("pyproject.toml"))?.parse().ok()?);
    let table = |keys: &[&str]| {
        let found = keys.iter().try_fold(&file, |value, key| value.get(key));
        found.and_then(Value::as_table).into_iter().flatten()
    };
    let main = names_in(file.get("project")?.get("dependencies"));
    let of_extras = table(&["project", "optional-dependencies"])
        .map(|(name, list)| (name, Section::Extra(name.clone()), list));
    let of_groups = table(&["dependency-groups"])
        .map(|(name, list)| (name, Section::Group(name.clone()), list));
    let mut lists: Vec<_> = of_extras.chain(of_groups).collect();
    // The last one wins: what the user chose, else what uv installs by default.
    lists.sort_by_key(|(name, ..)| (extras.contains(name), *name == "dev"));
    let mut sections = BTreeMap::new();
    for (_, section, list) in lists {
        sections.extend(names_in(Some(list)).into_iter().map(|name| (name, section.clone())));
    }
    sections.retain(|name, _| !main.contains(name));

    let indexes = file.get("tool").and_then(|tool| tool.get("uv")?.get("index")?.as_array());
    let indexes = indexes.into_iter().flatten().filter_map(|index| index.get("name")?.as_str());
    let is_current = std::env::current_dir().is_ok_and(|current| current == files::real(folder));
    Some(UvProject {
        folder: (!is_current).then(|| files::text(folder)),
        dependencies: main
            .iter()
            .chain(sections.keys())
            .filter(|name| is_relevant(name))
            .cloned()
            .collect(),
        with_source: table(&["tool", "uv", "sources"])
            .map(|(name, _)| leading_name(name))
            .filter(|name| main.contains(name) || sections.contains_key(name))
            .collect(),
        indexes: indexes.map(str::to_owned).collect(),
        sections,
    })
}

fn names_in(list: Option<&Value>) -> Vec<String> {
    let items = list.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str).map(leading_name).collect()
}
