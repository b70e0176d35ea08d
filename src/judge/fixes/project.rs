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
    let folder = project.working_folder();
    let step = |file: &String| {
        let path = Path::new(file);
        let own = path.strip_prefix(&folder).unwrap_or(path).display().to_string();
        match own.as_str() {
            "uv.lock" => Step::run("uv sync"),
            "poetry.lock" => Step::run("poetry install"),
            "pyproject.toml" => Step::Install(Install::of([Installable::Editable(".".into())])),
            name if name.ends_with(".yml") || name.ends_with(".yaml") => {
                Step::Run(format!("conda env create -f {}", shell.word(name)))
            }
            _ => Step::Install(Install::of([Installable::RequirementsFile(own)])),
        }
    };
    // What follows conda's file goes into an environment that is not there yet.
    let mut steps = Vec::from_iter(packages.files.iter().filter(|file| *file != "-").map(step));
    if let Some(place) = steps.iter().position(|step| matches!(step, Step::Run(_))) {
        steps.truncate(place + 1);
    }
    if folder != Path::new("") {
        steps.insert(
            0,
            Step::Run(format!("cd {}", shell.word(&project.folder.display().to_string()))),
        );
    }
    Fix::new("Install the project. Then activate its environment, and check again.", steps)
}
