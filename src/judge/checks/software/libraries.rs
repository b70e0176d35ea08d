//! The libraries that software needs and does not get.

use super::subject::Subject;
use crate::install::planned::Evidence;
use crate::judge::checks::binary;
use crate::judge::stack::Stack;
use crate::matrix::libraries::{Library, version_in_name};
use crate::report::symptoms::{NO_SHARED_OBJECT, PROGRAM_LACKS_LIBRARY, Placeholder};
use crate::report::{Finding, Fix, codes};
use crate::snapshot::{Build, LibraryUse};
use crate::util::text;
use crate::util::units::Version;

pub const UNKNOWN_SYSTEM: &str =
    "PyTorch brings another version. Your system was not checked for this one.";

pub fn not_loading(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let mut all: Vec<LibraryUse> = Vec::new();
    for library in subject.software.files.iter().flat_map(|file| &file.libraries) {
        if all.iter().all(|known| known.name != library.name) {
            all.push(library.clone());
        }
    }
    let (nvidias, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|library| {
        library.kind().is_some() || library.chosen.is_some() || !library.others.is_empty()
    });
    let cudnn = nvidias.iter().find(|library| library.is(Library::Cudnn));
    let cudnn = cudnn.and_then(|library| version_in_name(&library.name));
    // Its PTX tells the release that compiled it, but any of that major will do.
    let cuda = subject.software.cuda().map(|cuda| Version::new(&[cuda.major()]));
    let build = Build { cuda, cudnn, ..Build::default() };
    let mut findings = binary::library_faults(stack, &subject.binary(stack, &build, &nvidias));
    findings.extend(not_found(subject, &others));
    let Some(planned) = subject.planned else { return findings };
    let weigh = |finding: Finding| {
        // Before the install, releases that agree cost less than more libraries.
        let finding =
            subject.uncertain_without(Evidence::Cuda, finding).fixes_first([Fix::another_set()]);
        match planned.needs_unknown_system {
            true => finding.uncertain(UNKNOWN_SYSTEM),
            false => finding,
        }
    };
    findings.into_iter().map(weigh).collect()
}

fn not_found(subject: &Subject, missing: &[LibraryUse]) -> Option<Finding> {
    let first = &missing.first()?.name;
    let names = text::list(missing.iter().map(|library| &library.name));
    let finding = codes::LIBRARY_MISSING
        .fail(format!("{} does not find {names}.", subject.label()))
        .typical(if subject.is_program { PROGRAM_LACKS_LIBRARY } else { NO_SHARED_OBJECT })
        .error_value(Placeholder::Library, first)
        .fix(Fix::advice(format!(
            "Install the package of your distribution that contains {first}. If you have that \
             file, add its folder to LD_LIBRARY_PATH."
        )));
    Some(finding)
}
