//! For `tools/refresh`: prints what a wheel's binaries need, as JSON. Its form may change.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use super::{BAD_INPUT, output};
use crate::matrix::Matrix;
use crate::probe;
use crate::snapshot::Os;
use crate::util::input::BadInput;
use crate::util::text;

pub const ARGUMENT: &str = "__wheel-facts";

pub fn main(arguments: &[OsString]) -> ExitCode {
    let Err(problem) = print(arguments) else { return ExitCode::SUCCESS };
    output::to_stderr(&format!("error: {}\n", text::printable(&problem.0)));
    ExitCode::from(BAD_INPUT)
}

fn print(arguments: &[OsString]) -> Result<(), BadInput> {
    let usage =
        || BadInput(format!("{ARGUMENT} takes a wheel and a platform, such as linux-x86_64"));
    let [wheel, platform] = arguments else { return Err(usage()) };
    let (os, arch) = match platform.to_str().and_then(|platform| platform.split_once('-')) {
        Some(("linux", arch)) => (Os::Linux, arch),
        Some(("windows", arch)) => (Os::Windows, arch),
        _ => return Err(usage()),
    };
    let facts = probe::wheel_facts(Path::new(wheel), &Matrix::load(None)?, os, arch)?;
    output::to_stdout(&output::json_line(&facts, false)?)
}
