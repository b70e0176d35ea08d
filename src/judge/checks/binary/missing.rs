//! Does the binary find every library that it needs?

use super::{needed, severity};
use crate::judge::checks::cudnn::without_zlib;
use crate::judge::fixes::{cudnn, libraries as fix, wheels};
use crate::judge::stack::{Binary, Stack};
use crate::matrix::libraries::{DRIVER, Library, ZLIB};
use crate::matrix::profiles::WhenMissing;
use crate::report::symptoms::{self, Placeholder, Symptom};
use crate::report::{Finding, Fix, Kind, Severity, Step, codes};
use crate::snapshot::{LibraryUse, Origin, Os, folder_of};
use crate::util::text;
use crate::util::units::Version;

pub fn libraries(stack: &Stack, binary: &Binary) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut missing = Vec::new();
    for library in needed(binary) {
        if library.name == ZLIB {
            findings.extend(zlib(stack, binary, library));
        } else if library.chosen.is_none() && library.component == DRIVER {
            findings.push(no_link_name(stack, binary, library));
        } else if library.chosen.is_none() {
            missing.push(library);
        }
    }
    findings.extend(runtime_out_of_range(stack, binary));

    // cuDNN is installed apart from the rest, so its absence is a cause of its own.
    let (cudnn, rest): (Vec<_>, Vec<_>) = missing.iter().partition(|library| {
        library.is(Library::Cudnn) && (library.others.is_empty() || missing.len() == 1)
    });
    findings.extend(from_toolkit(stack, binary, &rest));
    findings.extend(cudnn.first().map(|library| no_cudnn(stack, binary, library)));
    findings
}

fn zlib(stack: &Stack, binary: &Binary, zlib: &LibraryUse) -> Option<Finding> {
    if zlib.chosen.is_some() && zlib.fault.is_none() {
        return None;
    }
    let finding = without_zlib(stack, &format!("The cuDNN of {}", binary.label), severity(zlib));
    if zlib.chosen.is_some() {
        return Some(finding);
    }
    Some(finding.fixes_first(fix::use_existing(stack, binary, &[zlib])))
}

/// A runtime of the right name that the binary still cannot use.
fn runtime_out_of_range(stack: &Stack, binary: &Binary) -> Option<Finding> {
    let library = binary.use_of(Library::Cudart).or(binary.use_of(Library::Nvrtc))?;
    let version = library.chosen.as_ref()?.version.as_ref()?;
    if !version.has_minor() {
        return None;
    }
    let runtime = version.release();
    let needed = match (&binary.build.oldest_cuda, &binary.build.newest_cuda) {
        (Some(oldest), _) if runtime < *oldest => format!("{oldest} or newer"),
        (_, Some(newest)) if runtime > *newest => format!("{newest} or older"),
        _ => return None,
    };
    Some(
        codes::CUDA_MISMATCH
            .fail(format!("{} needs CUDA {needed}.", binary.label))
            .detail(format!("It would load CUDA {runtime} on this machine."))
            .typical(symptoms::SKIPPING_GPUS)
            .fix(binary.another_build.clone())
            .fixes(fix::install_toolkit(stack, binary, &[library])),
    )
}

/// A finding that names the libraries, and says what will happen without them.
fn not_found(
    stack: &Stack,
    binary: &Binary,
    missing: &[&LibraryUse],
    kind: &'static Kind,
    headline: String,
) -> Finding {
    let severity = missing.iter().copied().map(severity).max().unwrap_or(Severity::Fail);
    let consequence = match (severity, binary.loading.when_missing) {
        (Severity::Note | Severity::Warn, _) => "Some operations will fail.",
        (Severity::Fail, WhenMissing::FailsToLoad) => "It will fail when you import it.",
        (Severity::Fail, WhenMissing::FailsToStart) => "It will not start.",
        (Severity::Fail, WhenMissing::FailsAtFirstKernel) => {
            "It will fail when it first uses the GPU."
        }
        (Severity::Fail, WhenMissing::UsesCpu) => "It will use the CPU instead of the GPU.",
    };
    let mut finding = kind.finding(severity, headline);
    // The headline of library-missing names a single library itself.
    if *kind != codes::LIBRARY_MISSING || missing.len() > 1 {
        let names = text::list(missing.iter().map(|library| &library.name));
        finding = finding.detail(format!("Not found: {names}."));
    }
    finding = finding.detail(consequence);
    if let Some(first) = missing.first() {
        finding = finding.error_value(Placeholder::Library, &first.name);
    }
    match symptom(stack, binary) {
        Some(symptom) => finding.typical(symptom),
        None => finding,
    }
}

/// The loader's own error reaches the user, unless the binary catches it and uses the CPU.
fn symptom(stack: &Stack, binary: &Binary) -> Option<Symptom> {
    match (binary.loading.when_missing, stack.machine.host.os) {
        (WhenMissing::UsesCpu, _) => None,
        (_, Os::Windows) => Some(symptoms::DLL_NOT_LOADED),
        (WhenMissing::FailsToStart, _) => Some(symptoms::PROGRAM_LACKS_LIBRARY),
        (_, Os::Linux | Os::Wsl) => Some(symptoms::NO_SHARED_OBJECT),
    }
}

fn from_toolkit(stack: &Stack, binary: &Binary, missing: &[&LibraryUse]) -> Option<Finding> {
    let label = &binary.label;
    let what = match missing {
        [] => return None,
        [only] => &only.name,
        _ => "some CUDA libraries",
    };
    let headline = format!("{label} does not find {what}.");
    let finding = not_found(stack, binary, missing, &codes::LIBRARY_MISSING, headline);
    if let Some(fix) = fix::use_existing(stack, binary, missing) {
        return Some(off_path(binary, missing, finding).fix(fix));
    }
    let reinstall_wheels = fix::reinstall_wheels(stack, binary, missing);
    if binary.loading.pins_wheels {
        return Some(finding.fixes(reinstall_wheels).fix(binary.reinstall.clone()));
    }
    let wheels = wheels::install(stack, binary, missing);
    let toolkit = fix::install_toolkit(stack, binary, missing);
    if let Some((own, installed)) = binary.cuda().zip(stack.toolkit_version())
        && !missing.iter().all(|library| library.is_in_toolkit(installed, own))
    {
        let headline = format!("{label} needs CUDA {own}, but your toolkit is {installed}.");
        let finding = not_found(stack, binary, missing, &codes::CUDA_MISMATCH, headline);
        return Some(finding.fixes(wheels).fixes(toolkit).fix(binary.another_build.clone()));
    }
    let finding = finding.fixes(reinstall_wheels).fixes(binary.another_build_if_planned());
    let finding = finding.fixes(wheels).fixes(toolkit);
    if finding.fixes.is_empty() {
        return Some(finding.fix(binary.another_build.clone()));
    }
    Some(finding)
}

/// Completes the finding for libraries that are installed, but not where the binary looks.
fn off_path(binary: &Binary, missing: &[&LibraryUse], finding: Finding) -> Finding {
    let copies: Vec<_> = missing.iter().filter_map(|library| library.others.first()).collect();
    let folder = copies.first().map_or("", |copy| folder_of(&copy.path));
    let finding =
        finding.detail(format!("There is a copy in a folder where it does not look: {folder}"));
    match binary.loading.preload_call {
        Some(call) if copies.iter().all(|copy| copy.origin == Origin::Wheel) => finding.uncertain(
            format!("It does work if your program first imports torch or calls {call}."),
        ),
        _ => finding,
    }
}

fn no_cudnn(stack: &Stack, binary: &Binary, library: &LibraryUse) -> Finding {
    let label = &binary.label;
    let new = |kind, headline| not_found(stack, binary, &[library], kind, headline);
    if let Some(fix) = fix::use_existing(stack, binary, &[library]) {
        let finding = new(&codes::CUDNN_MISSING, format!("{label} does not find cuDNN."));
        return off_path(binary, &[library], finding).fix(fix);
    }
    let cudnn = match &binary.build.cudnn {
        Some(own) => format!("cuDNN {}", own.major()),
        None => "another cuDNN".to_owned(),
    };
    let finding = match stack.cudnn.and_then(|other| other.version.known()) {
        Some(other) => {
            let headline = format!("{label} needs {cudnn}, but yours is {other}.");
            let finding = new(&codes::CUDNN_MISMATCH, headline);
            finding.typical(symptom(stack, binary).unwrap_or(symptoms::TF_NO_CUDNN))
        }
        None => new(&codes::CUDNN_MISSING, format!("{label} needs cuDNN, which is not installed.")),
    };
    // pip does nothing for a wheel that it still lists, even if its files are gone.
    let install = match is_listed_as_installed(stack, binary, library) {
        true => fix::reinstall_wheels(stack, binary, &[library]),
        false => wheels::install(stack, binary, &[library]),
    };
    finding
        .fixes(install)
        .fixes(binary.another_build_if_planned())
        .or_advise(&format!("Install that cuDNN version from {}", cudnn::ARCHIVE))
}

fn is_listed_as_installed(stack: &Stack, binary: &Binary, cudnn: &LibraryUse) -> bool {
    let file_name = || {
        let wheel = Library::Cudnn.wheel(binary.cuda()?.major())?;
        let version = Version::leading(&stack.machine.python.known()?.package(&wheel)?.version)?;
        Some(Library::Cudnn.file_name(stack.machine.host.os, &version))
    };
    binary.is_installed && file_name().as_ref() == Some(&cudnn.name)
}

fn no_link_name(stack: &Stack, binary: &Binary, library: &LibraryUse) -> Finding {
    let host = &stack.machine.host;
    let link = library.others.first().map(|driver| {
        let link = host.os.join(folder_of(&driver.path), &library.name);
        Step::RunAsRoot(format!("ln -s {}", host.shell.words([&driver.path, &link])))
    });
    codes::LIBRARY_MISSING
        .finding(severity(library), format!("{} does not find libcuda.so.", binary.label))
        .detail("It needs the driver's library under this name, but there is only libcuda.so.1.")
        .typical(symptoms::NO_LINK_NAME)
        .fix(Fix::new("Create libcuda.so as a link to libcuda.so.1.", link))
}
