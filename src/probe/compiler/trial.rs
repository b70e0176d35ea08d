//! `--build`: has nvcc compile and link a small file, once for each architecture.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::host;
use crate::probe::process::{self, Scratch};
use crate::probe::session::{Session, Task};
use crate::snapshot::{Cause, Compilation, Failure, Nvcc, Outcome};
use crate::util::units::Capability;

const SOURCE: &str = include_str!("test.cu");

pub fn compile_for_each(
    session: &Session,
    nvcc: &Nvcc,
    architectures: BTreeSet<Capability>,
) -> Vec<Compilation> {
    let mut targets: Vec<_> = architectures.into_iter().map(Some).collect();
    if targets.is_empty() {
        targets.push(None);
    }
    let start = |target: Option<Capability>| {
        let option = target.map(|target| format!("-arch={}", target.sm()));
        let stage = option.as_ref().map_or("nvcc".to_owned(), |option| format!("nvcc {option}"));
        let mut command = Command::new(crate::probe::files::path(&nvcc.path));
        command.args(option);
        if let Some(compiler) = nvcc.host_compiler.as_ref().and_then(host::passed_by_torch) {
            command.args(["-ccbin", &compiler]);
        }
        let name = format!("{stage} --build");
        (target, session.spawn(&name, move |session| compile(session, command, &stage).into()))
    };
    let started: Vec<_> = targets.into_iter().map(start).collect();
    let finish = |(compute_capability, task): (_, Task<Outcome>)| Compilation {
        compute_capability,
        outcome: task.result().unwrap_or_else(Outcome::Failed),
    };
    started.into_iter().map(finish).collect()
}

fn compile(session: &Session, mut nvcc: Command, stage: &str) -> Result<(), Failure> {
    let unwritable = |error| Failure::unreadable("writing to the temporary folder", error);
    let folder = Scratch::new().map_err(unwritable)?;
    let (source, program) = (folder.path().join("test.cu"), folder.path().join("test"));
    fs::write(&source, SOURCE).map_err(unwritable)?;
    nvcc.arg(&source).arg("-o").arg(&program).env("LC_ALL", "C");
    // An nvcc that is killed leaves its own temporary files behind.
    nvcc.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, folder.path())));

    // Only the end of a long output is kept, and it is the first error that matters.
    let mut first_error = None;
    let ended = process::run_streaming(&mut nvcc, "", session.deadline, |line| {
        if first_error.is_none() && is_error(line) {
            first_error = Some(line.to_owned());
        }
        false
    });
    let Some(cause) = ended.cause else { return Ok(()) };
    let said = first_error.unwrap_or(ended.output);
    let refusals = ["Unsupported gpu architecture", "is not defined for option 'gpu-"];
    let is_refused = refusals.iter().any(|words| said.contains(words));
    Err(failure(stage, if is_refused { Cause::UnknownTarget } else { cause }, &said))
}

fn is_error(line: &str) -> bool {
    let marks = [
        "error:",
        "error #",
        " error C",
        "error   :",
        "fatal   :",
        "No such file",
        "cannot find -l",
    ];
    marks.iter().any(|mark| line.contains(mark))
}

/// A failure that quotes the compiler's first error, or else the end of its output.
pub fn failure(stage: &str, cause: Cause, output: &str) -> Failure {
    let said = output.lines().find(|line| is_error(line)).unwrap_or(output);
    // nvcc's refusals go on for three more lines about a flag.
    let said = said.split(" The nvcc flag ").next().unwrap_or(said);
    Failure::new(stage, cause).with_detail(if cause == Cause::Flood { "" } else { said })
}
