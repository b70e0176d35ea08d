//! The libraries that software needs and does not get.

use super::dependencies;
use super::subject::Subject;
use crate::install::planned::Evidence;
use crate::judge::checks::binary;
use crate::judge::stack::Stack;
use crate::matrix::libraries::{DRIVER, Library, version_in_name};
use crate::report::symptoms::{NO_SHARED_OBJECT, PROGRAM_LACKS_LIBRARY, Placeholder};
use crate::report::{Finding, Fix, codes};
use crate::snapshot::{Build, LibraryUse, NativeFile};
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
    let mut findings = faults_of(stack, subject, &nvidias);
    let completion = dependencies::completion(stack, subject.software);
    findings.extend(not_found(subject, &others).map(|one| one.fixes_first(completion)));
    if let Some(reason) = why_it_may_work(subject) {
        findings = findings.into_iter().map(|finding| finding.uncertain(reason)).collect();
    }
    let files = || subject.software.files.iter();
    let loaded = Vec::from_iter(files().flat_map(|file| &file.loaded).cloned());
    // That only some of its work needs cuDNN is likely, so a cuDNN for other GPUs proves nothing.
    let of_cudnn = faults_of(stack, subject, &loaded).into_iter();
    findings.extend(of_cudnn.map(|one| one.uncertain("It may do your work without cuDNN.")));
    findings.extend(unfound_by_name(stack, subject));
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

fn why_it_may_work(subject: &Subject) -> Option<&'static str> {
    if subject.software.wrapper.as_ref().is_some_and(|wrapper| wrapper.adds_libraries) {
        return Some("The script that starts it may add the folder.");
    }
    let mut lacking = subject.software.files.iter().filter(|file| !file.libraries.is_empty());
    let is_optional = !subject.is_program && lacking.all(|file| file.is_plugin);
    is_optional.then_some("Only a part of it needs that, and your job may not use that part.")
}

fn faults_of(stack: &Stack, subject: &Subject, libraries: &[LibraryUse]) -> Vec<Finding> {
    let cudnn = libraries.iter().find(|library| library.is(Library::Cudnn));
    let cudnn = cudnn.and_then(|library| version_in_name(&library.name));
    let in_name = libraries.iter().filter(|one| one.kind().is_some_and(Library::has_cuda_major));
    let in_name = in_name.filter_map(|library| version_in_name(&library.name)).max();
    // Its PTX tells the release that compiled it, but any of that major will do.
    let cuda = subject.software.cuda().or(in_name.as_ref());
    let build =
        Build { cuda: cuda.map(|cuda| Version::new(&[cuda.major()])), cudnn, ..Build::default() };
    binary::library_faults(stack, &subject.binary(stack, &build, libraries))
}

fn unfound_by_name(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let mut vital = Vec::new();
    for file in &subject.software.files {
        vital.extend(file.unfound_by_name.iter().filter(|one| is_vital(file, one)).cloned());
    }
    let is_any_cudnn =
        vital.iter().any(|one| one.is(Library::Cudnn) && version_in_name(&one.name).is_none());
    let weigh = |mut finding: Finding| {
        if is_any_cudnn && finding.kind == &codes::CUDNN_MISSING {
            finding.fixes = vec![Fix::advice(format!(
                "Install the cuDNN that the documentation of {} names, and add its folder to LD_LIBRARY_PATH.",
                subject.known_as().name
            ))];
        }
        finding
            .without_symptoms()
            .uncertain("This is not certain: its file only names the library.")
    };
    faults_of(stack, subject, &vital).into_iter().map(weigh).collect()
}

/// Whether software that opens this library is likely to need it for all its GPU work. A compiler
/// of kernels also names cuBLAS and NVRTC, for single features.
fn is_vital(file: &NativeFile, library: &LibraryUse) -> bool {
    match library.kind() {
        _ if file.is_plugin => false,
        Some(Library::Cublas) => !file.targets.is_empty(),
        Some(Library::Cudart | Library::Cudnn) => true,
        _ => library.component == DRIVER,
    }
}

fn not_found(subject: &Subject, missing: &[LibraryUse]) -> Option<Finding> {
    let first = &missing.first()?.name;
    let names = text::list(missing.iter().map(|library| &library.name));
    let source = if subject.software.conda.is_some() { "conda" } else { "your distribution" };
    let finding = codes::LIBRARY_MISSING
        .fail(format!("{} does not find {names}.", subject.label()))
        .typical(if subject.is_program { PROGRAM_LACKS_LIBRARY } else { NO_SHARED_OBJECT })
        .error_value(Placeholder::Library, first)
        .fix(Fix::advice(format!(
            "Install the package of {source} that contains {first}. If you have that file, add its \
             folder to LD_LIBRARY_PATH."
        )));
    Some(finding)
}
