//! Are all of the model's files there, and whole?

use crate::judge::stack::Stack;
use crate::report::symptoms::{HEADER_TOO_LARGE, INCOMPLETE_BUFFER, NOT_IN_FILE_BOUNDS};
use crate::report::{Finding, Fix, Severity, Step, codes};
use crate::snapshot::{FileFaultKind, Model, folder_of};
use crate::util::text;

const MAX_NAMED: usize = 3;

pub fn bad_files(stack: &Stack, model: &Model) -> Option<Finding> {
    let serving = &stack.job.serving;
    let Some(worst) = model.faults.iter().map(|fault| fault.kind).min() else {
        let is_needed_now =
            model.awaits_download && stack.job.command.is_some() && !serving.downloads;
        return is_needed_now.then(|| {
            let headline = format!("The weights of {} are not downloaded.", model.name);
            codes::MODEL_INCOMPLETE.fail(headline).without_symptoms()
        });
    };
    let is_downloaded = worst == FileFaultKind::Missing && serving.downloads;
    let severity = if is_downloaded { Severity::Note } else { Severity::Fail };
    let finding =
        codes::MODEL_INCOMPLETE.finding(severity, format!("{} is not complete.", model.name));
    let kinds = [
        (FileFaultKind::LfsPointer, "Only a Git LFS pointer"),
        (FileFaultKind::Truncated, "Cut short"),
        (FileFaultKind::Missing, "Missing"),
    ];
    let finding = finding
        .details(
            kinds
                .iter()
                .filter_map(|(kind, label)| Some(format!("{label}: {}", names(model, *kind)?))),
        )
        .details(is_downloaded.then_some("The engine will download the rest."));
    let finding = match (worst, model.is_gguf) {
        (FileFaultKind::LfsPointer, false) => finding.typical(HEADER_TOO_LARGE),
        (FileFaultKind::Truncated, false) => finding.typical(INCOMPLETE_BUFFER),
        (FileFaultKind::Truncated, true) => finding.typical(NOT_IN_FILE_BOUNDS),
        _ => finding.without_symptoms(),
    };
    Some(finding.fix(fix(stack, model, worst)))
}

fn names(model: &Model, kind: FileFaultKind) -> Option<String> {
    let faults = model.faults.iter().filter(|fault| fault.kind == kind);
    let names = Vec::from_iter(faults.map(|fault| &fault.file));
    (!names.is_empty()).then(|| text::few(names, MAX_NAMED))
}

fn fix(stack: &Stack, model: &Model, worst: FileFaultKind) -> Fix {
    let shell = stack.machine.host.shell;
    if worst == FileFaultKind::LfsPointer {
        let is_file = model.path.ends_with(".gguf") || model.path.ends_with(".safetensors");
        let folder = shell.word(if is_file { folder_of(&model.path) } else { &model.path });
        return Fix::new("Get the real files.", [Step::Run(format!("git -C {folder} lfs pull"))]);
    }
    // Only a name in the cache has a slash, and says where the files come from.
    if !model.name.contains('/') || model.is_gguf {
        return Fix::advice("Download these files again. Check that the disk has room.");
    }
    let force = if worst == FileFaultKind::Truncated { " --force-download" } else { "" };
    Fix::new(
        "Download it again.",
        [Step::Run(format!("hf download {}{force}", shell.word(&model.name)))],
    )
}
