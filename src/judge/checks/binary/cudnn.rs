//! Is the cuDNN that a binary loads new enough for it, and old enough for the GPUs?

use super::{faulty, severity};
use crate::judge::checks::cudnn::dropped_gpu;
use crate::judge::fixes::sharing::{self, CudnnWheel};
use crate::judge::fixes::wheels;
use crate::judge::stack::{Binary, Stack};
use crate::matrix::libraries::Library;
use crate::report::symptoms::{Placeholder, TORCH_CUDNN_VERSION, XLA_CUDNN_VERSION};
use crate::report::{Finding, codes, in_order};
use crate::snapshot::{LibraryFile, LibraryUse};
use crate::util::text;
use crate::util::units::Version;

/// The cuDNN that loads.
struct Loaded<'a> {
    library: &'a LibraryUse,
    file: &'a LibraryFile,
    version: &'a Version,
}

impl<'a> Loaded<'a> {
    fn of(library: &'a LibraryUse) -> Option<Self> {
        if !library.is(Library::Cudnn) || library.fault.is_some() {
            return None;
        }
        let file = library.chosen.as_ref()?;
        Some(Self { library, file, version: file.version.as_ref()? })
    }

    fn place(&self) -> String {
        format!("cuDNN: {}", self.file.path)
    }
}

pub fn unsuitable(stack: &Stack, binary: &Binary) -> Vec<Finding> {
    let Some(cudnn) = binary.use_of(Library::Cudnn).and_then(Loaded::of) else { return Vec::new() };
    let findings = [wrong_version(stack, binary, &cudnn), too_new_for_gpu(stack, binary, &cudnn)];
    in_order(findings.into_iter().flatten())
}

pub fn is_too_old(binary: &Binary, library: &LibraryUse) -> bool {
    let Some((cudnn, built_with)) = Loaded::of(library).zip(binary.build.cudnn.as_ref()) else {
        return false;
    };
    // A version given as its major alone says nothing of the minor.
    cudnn.version.has_minor() && cudnn.version.release() < built_with.release()
}

fn with_fixes(stack: &Stack, binary: &Binary, cudnn: &Loaded, finding: Finding) -> Finding {
    if let Some(wheel) = wheels::install(stack, binary, &[cudnn.library]) {
        return finding.fix(wheel).fixes(binary.another_build_if_planned());
    }
    let finding = finding.fix(binary.another_build.clone());
    let Some(CudnnWheel::Contested { rival, .. }) = sharing::cudnn_wheel(stack, binary) else {
        return finding;
    };
    let needs = rival
        .build
        .cudnn
        .as_ref()
        .map(|cudnn| format!("{} needs cuDNN {cudnn} from the same pip package.", rival.label));
    finding.details(needs).fix(sharing::own_environment(&binary.label, &rival.label))
}

fn wrong_version(stack: &Stack, binary: &Binary, cudnn: &Loaded) -> Option<Finding> {
    let (built_with, version) = (binary.build.cudnn.as_ref()?, cudnn.version);
    let mismatch = |needed: String| {
        let headline = format!("{} needs cuDNN {needed}, but gets {version}.", binary.label);
        let finding = codes::CUDNN_MISMATCH.finding(severity(cudnn.library), headline);
        with_fixes(stack, binary, cudnn, finding.detail(cudnn.place()))
    };
    // pip can be asked for a range that takes in the next major, whose file has another name.
    if built_with.major() != version.major() {
        return Some(mismatch(built_with.major().to_string()).without_symptoms());
    }
    if !is_too_old(binary, cudnn.library) {
        return None;
    }
    let needed = format!("{} or newer", built_with.release());
    let defect = format!("That copy is cuDNN {version}, but {needed} is needed.");
    let finding = faulty::wrong_copy(stack, binary, cudnn.library, &defect);
    let finding = finding.unwrap_or_else(|| mismatch(needed));
    // The binary that has a switch for the check is the one that words the error in its own way.
    let Some(switch) = binary.loading.skip_cudnn_check else {
        let finding = finding.typical(XLA_CUDNN_VERSION).error_value(Placeholder::Found, version);
        return Some(finding.error_value(Placeholder::Needed, built_with));
    };
    let as_tuple = |version: &Version| text::join(version.numbers().iter().take(3), ", ");
    let finding = finding
        .typical(TORCH_CUDNN_VERSION)
        .error_value(Placeholder::Needed, as_tuple(built_with))
        .error_value(Placeholder::Found, as_tuple(version));
    if stack.machine.variable(switch) == Some("1") {
        let detail = format!("{switch} is set, so it will try to use that copy anyway.");
        return Some(finding.uncertain(detail).without_symptoms());
    }
    Some(finding)
}

fn too_new_for_gpu(stack: &Stack, binary: &Binary, cudnn: &Loaded) -> Option<Finding> {
    let severity = severity(cudnn.library);
    let mut finding = dropped_gpu(stack, cudnn.version, severity)?
        .detail(format!("{} uses this cuDNN: {}", binary.label, cudnn.file.path));
    let own_copies = cudnn.library.others.iter().filter(|other| other.origin.is_own());
    let mut own_versions = own_copies.filter_map(|own| own.version.as_ref());
    if own_versions.any(|own| dropped_gpu(stack, own, severity).is_none()) {
        finding = finding.fixes(faulty::use_own_copy(stack, cudnn.library).unwrap_or_default());
    }
    Some(with_fixes(stack, binary, cudnn, finding))
}
