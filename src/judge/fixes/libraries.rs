//! Getting a binary the NVIDIA libraries that it needs.

use super::{prepend_libraries, toolkit};
use crate::judge::stack::{Binary, Stack};
use crate::matrix::Support;
use crate::matrix::libraries::Library;
use crate::report::{Fix, Install, Installable, Step};
use crate::snapshot::{LibraryUse, Need, Origin, folder_of};
use crate::util::list::push_once;
use crate::util::units::Version;

/// Reinstalls the wheels that contain these libraries, and touches nothing else.
pub fn reinstall_wheels(stack: &Stack, binary: &Binary, libraries: &[&LibraryUse]) -> Option<Fix> {
    let python = stack.machine.python.known()?;
    let mut pins = Vec::new();
    for library in libraries {
        let package = python.package(&library.kind()?.wheel(binary.cuda()?.major())?)?;
        push_once(&mut pins, Installable::exactly(&package.name, &package.version));
    }
    let install = Step::Install(Install::again(pins));
    Some(Fix::new("Reinstall the package that contains it.", [install]))
}

/// Removes all of them, because removing one takes the shared files with it, and installs `keep`.
pub fn keep_only(stack: &Stack, conflicting: &[String], keep: &str) -> Fix {
    let installed = stack.machine.python.known().and_then(|python| python.package(keep));
    let range = installed.map(|package| format!("=={}", package.version)).unwrap_or_default();
    let install = Install {
        removals: conflicting.to_vec(),
        // A project must be told, or its next sync brings the others back.
        is_alone: stack.machine.uv_project.is_none(),
        ..Install::of([Installable::new(keep, range)])
    };
    Fix::new(format!("Keep only {keep}."), [Step::Install(install)])
}

/// For a copy in one of NVIDIA's wheels that is too old. They stay compatible within a CUDA major.
pub fn upgrade_wheel(stack: &Stack, binary: &Binary, library: &LibraryUse) -> Option<Fix> {
    let (python, kind) = (stack.machine.python.known()?, library.kind()?);
    let major = binary.cuda()?.major();
    let package = python.package(&kind.wheel(major)?)?;
    let (name, version) = (&package.name, &package.version);
    let range = match kind.has_cuda_major() && major >= 13 {
        true => format!(">{version},<{}", major + 1),
        false => format!(">{version}"),
    };
    Some(Fix::new(format!("Upgrade {name}, which provides it."), [Step::install(name, range)]))
}

/// Lets the binary find the copies that are already here, if every library has one.
pub fn use_existing(stack: &Stack, binary: &Binary, libraries: &[&LibraryUse]) -> Option<Fix> {
    let os = stack.machine.host.os;
    let mut folders = Vec::new();
    for library in libraries {
        let copy = library.others.first()?;
        let has_release = library.is(Library::Cudart) || library.is(Library::Nvrtc);
        let release = copy.version.as_ref().filter(|own| has_release && own.has_minor());
        if release.is_some_and(|cuda| !can_use(stack, binary, library, cuda)) {
            return None;
        }
        push_once(&mut folders, folder_of(&copy.path));
    }
    // What only some operations need would be the next error.
    let unfound = binary.libraries.iter().filter(|library| library.chosen.is_none());
    let copies =
        unfound.filter(|one| one.need == Need::Optional).filter_map(|one| one.others.first());
    for copy in
        copies.filter(|copy| copy.origin == Origin::Wheel && !binary.ignores_library_path(os))
    {
        push_once(&mut folders, folder_of(&copy.path));
    }
    if !binary.ignores_library_path(os) {
        let text = format!("Add the installed copies to {}.", os.library_path_variable());
        return Some(Fix::new(text, [prepend_libraries(stack.machine, folders)]));
    }
    let [folder] = folders[..] else { return None };
    let root = folder_of(folder.trim_end_matches(r"\x64"));
    let text = format!("Set CUDA_PATH to that toolkit. {} does not search PATH.", binary.label);
    Some(Fix::new(text, [Step::set("CUDA_PATH", root)]))
}

/// Whether the binary would work with the copy of this library that is in a CUDA release.
pub(super) fn can_use(
    stack: &Stack,
    binary: &Binary,
    library: &LibraryUse,
    cuda: &Version,
) -> bool {
    let (build, release) = (binary.build, cuda.release());
    let compiles = library.is(Library::Nvrtc) && library.need == Need::Required;
    let mut gpus = stack.used_gpus().filter(|_| compiles);
    // Code for an older GPU of the same major runs too.
    let is_refused = |gpu| match stack.matrix.architectures.support(cuda, gpu) {
        Support::NotYet { .. } => !stack.supports_major_of(cuda, gpu),
        Support::Dropped { .. } => true,
        Support::Yes | Support::Unknown => false,
    };
    binary.cuda().is_some_and(|own| library.is_in_toolkit(cuda, own))
        && build.oldest_cuda.as_ref().is_none_or(|oldest| release >= *oldest)
        && build.newest_cuda.as_ref().is_none_or(|newest| release <= *newest)
        && !gpus.any(|gpu| gpu.facts.compute_capability.is_some_and(is_refused))
}

/// A toolkit with these libraries that also suits the GPUs: the binary's own release, if that does.
pub fn install_toolkit(stack: &Stack, binary: &Binary, libraries: &[&LibraryUse]) -> Option<Fix> {
    let own = binary.cuda()?.release();
    let works = |cuda: &Version| libraries.iter().all(|one| can_use(stack, binary, one, cuda));
    if works(&own)
        && toolkit::is_harmless(stack, &own)
        && toolkit::best(stack, [(&own, ())]).is_some()
    {
        return Some(toolkit::install(stack, &own));
    }
    Some(toolkit::install(stack, toolkit::best_release(stack, works)?))
}
