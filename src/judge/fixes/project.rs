//! Installing a project, for what only its installed files can show.

use std::path::Path;

use crate::judge::stack::Stack;
use crate::report::{Fix, Install, Installable, Step};

/// For a project, with the command of its own installer.
pub fn install_and_check(stack: &Stack) -> Fix {
    let packages = &stack.job.packages;
    let Some(project) = packages.project.as_ref().filter(|_| !packages.files.is_empty()) else {
        return Fix::advice("Install it, and check again. Installed files need no table.");
    };
    let shell = stack.machine.host.shell;
    let folder = project.folder.display().to_string();
    let in_folder = |command: &str, option: &str| match project.folder == Path::new(".") {
        true => Step::run(command),
        false => Step::Run(format!("{command} {option} {}", shell.word(&folder))),
    };
    let step = |file: &String| match file.rsplit(['/', '\\']).next().unwrap_or_default() {
        "uv.lock" => in_folder("uv sync", "--project"),
        "poetry.lock" => in_folder("poetry install", "--directory"),
        "pyproject.toml" => Step::Install(Install::of([Installable::Editable(folder.clone())])),
        name if name.ends_with(".yml") || name.ends_with(".yaml") => {
            Step::Run(format!("conda env create -f {}", shell.word(file)))
        }
        _ => Step::Install(Install::of([Installable::RequirementsFile(file.clone())])),
    };
    // What follows conda's file goes into an environment that is not there yet.
    let mut steps = Vec::from_iter(packages.files.iter().filter(|file| *file != "-").map(step));
    steps.truncate(
        steps.iter().position(|step| matches!(step, Step::Run(_))).map_or(steps.len(), |at| at + 1),
    );
    Fix::new("Install the project. Then activate its environment, and check again.", steps)
}
