//! The lines of a `pyproject.toml` that take packages from one of PyTorch's indexes.

use crate::judge::fixes::build::PYTORCH_INDEX;
use crate::judge::stack::Stack;
use crate::requirements::Tool;
use crate::util::text;

/// None unless the input was a project.
pub fn index_lines(stack: &Stack, variant: &str, packages: &[String]) -> Option<String> {
    let index = format!("pytorch-{variant}");
    let address = format!("name = \"{index}\"\nurl = \"{PYTORCH_INDEX}/{variant}\"");
    let sources = |key: &str| {
        text::join(packages.iter().map(|name| format!("{name} = {{ {key} = \"{index}\" }}")), "\n")
    };
    Some(match stack.job.packages.tool? {
        Tool::Uv => format!(
            "[tool.uv.sources]\n{}\n\n[[tool.uv.index]]\n{address}\nexplicit = true",
            sources("index")
        ),
        Tool::Poetry => format!(
            "[tool.poetry.dependencies]\n{}\n\n[[tool.poetry.source]]\n{address}\npriority = \"explicit\"",
            sources("source")
        ),
    })
}
