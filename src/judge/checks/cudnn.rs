//! Does the cuDNN that the loader would pick suit the GPUs and the CUDA beside it?

use crate::judge::fixes::{cudnn as fix, toolkit};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::report::symptoms::{NO_CUDNN_HANDLE, NO_ZLIB};
use crate::report::{CheckId, Diagnostics, Finding, Fix, Severity, Status, Step, codes, in_order};
use crate::snapshot::{Cudnn, Fact, FactKey, Origin};
use crate::util::text;
use crate::util::units::Version;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    // A framework's own check has the findings about the copy that it loads.
    let rows = rows_of_frameworks(stack);
    if !rows.is_empty() {
        for (status, summary) in rows {
            diagnostics.row(CheckId::Cudnn, status, summary);
        }
        return;
    }
    let Some(cudnn) = stack.cudnn else {
        let (status, summary) = super::row_without(stack, FactKey::Cudnn, &stack.machine.cudnn);
        return diagnostics.row(CheckId::Cudnn, status, summary);
    };
    // With no framework to need it, a faulty cuDNN blocks nothing.
    let need = stack.need_of_toolkit();
    match &cudnn.version {
        Fact::Known(version) => {
            diagnostics.row(CheckId::Cudnn, Status::Pass, format!("{version}, {}", cudnn.origin));
            diagnostics.extend(
                faults_of_copy(stack, cudnn, version).into_iter().map(|one| one.needed(need)),
            );
            diagnostics.extend(newer_than_table(stack, version));
        }
        Fact::Failed(failure) => {
            diagnostics.row(CheckId::Cudnn, Status::Unknown, format!("cannot read {}", cudnn.path));
            let finding =
                codes::CUDNN_MISSING.warn("cuDNN is damaged.").needed(need).without_symptoms();
            let reinstall = fix::install(stack, Some(cudnn), |_| true);
            diagnostics.add(finding.detail(format!("Error: {failure}")).fix(reinstall));
        }
        Fact::Absent | Fact::Skipped => {
            diagnostics.row(CheckId::Cudnn, Status::Unknown, "version unknown");
        }
    }
}

fn rows_of_frameworks(stack: &Stack) -> Vec<(Status, String)> {
    let users: Vec<_> = stack
        .frameworks
        .iter()
        .filter_map(|framework| Some((framework.id, framework.use_of(Library::Cudnn)?)))
        .collect();
    let mut rows = Vec::new();
    for (id, library) in &users {
        let Some(file) = &library.chosen else { continue };
        let user = if users.len() > 1 { format!(" for {id}") } else { String::new() };
        rows.push(match &file.version {
            Some(version) => (Status::Pass, format!("{version}{user}, {}", file.origin)),
            None => (Status::Unknown, format!("version unknown{user}, {}", file.origin)),
        });
    }
    rows
}

fn faults_of_copy(stack: &Stack, cudnn: &Cudnn, version: &Version) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(finding) = dropped_gpu(stack, version, Severity::Warn) {
        let older = fix::install(stack, Some(cudnn), |other| other.major() <= version.major());
        findings.push(finding.fix(older));
    }
    if cudnn.lacks_zlib {
        findings.push(without_zlib(stack, &format!("cuDNN {version}"), Severity::Warn));
    }
    findings.extend(for_another_cuda(stack, cudnn, version));
    findings.extend(older_than_gpu(stack, version));
    in_order(findings.into_iter().map(|finding| finding.detail(format!("cuDNN: {}", cudnn.path))))
}

fn newer_than_table(stack: &Stack, version: &Version) -> Option<Finding> {
    if !stack.matrix.cudnn.is_newer_than_known(version) {
        return None;
    }
    let headline = format!("cuDNN {version} is newer than the compatibility table.");
    Some(codes::UNKNOWN_VERSION.note(headline).under(CheckId::Cudnn))
}

pub fn without_zlib(stack: &Stack, cudnn: &str, severity: Severity) -> Finding {
    let mut finding = codes::CUDNN_MISSING
        .finding(severity, format!("{cudnn} needs zlibwapi.dll, and cannot load it."))
        .detail("There is no working 64-bit copy next to cuDNN or on PATH.")
        .detail("Your program will crash at its first convolution.")
        .typical(NO_ZLIB);
    if stack.machine.variable("CONDA_PREFIX").is_some() {
        let install = Step::conda_install(["libzlib-wapi"]);
        finding = finding.fix(Fix::new("Install it in this conda environment.", [install]));
    }
    finding
        .fix(fix::install(stack, None, |release| release.major() == 8))
        .fix(Fix::advice("Put a 64-bit zlibwapi.dll next to cuDNN's DLL files."))
}

pub fn dropped_gpu(stack: &Stack, version: &Version, severity: Severity) -> Option<Finding> {
    let row = stack.matrix.cudnn.row(version)?;
    let gpus = stack.gpus_where(|capability| capability < row.oldest_gpu);
    if gpus.is_empty() {
        return None;
    }
    let headline = format!("cuDNN {version} no longer supports {}.", gpus.models());
    Some(
        codes::CUDNN_DROPPED_GPU
            .finding(severity, headline)
            .needed(gpus.need())
            .detail(format!(
                "It needs compute capability {} or higher. {}",
                row.oldest_gpu,
                gpus.yours()
            ))
            .on_gpus(gpus.indices())
            .rests_on(row.unverified),
    )
}

fn for_another_cuda(stack: &Stack, cudnn: &Cudnn, version: &Version) -> Option<Finding> {
    if stack.matrix.cudnn.is_newer_than_known(version) {
        return None;
    }
    let row = stack.matrix.cudnn.row(version)?;
    let built_for = cudnn.cuda_major.map_or(row.cuda.clone(), |major| vec![major]);
    let headline = format!("cuDNN {version} is built for CUDA {}.", text::join(&built_for, " or "));
    let finding = codes::CUDNN_MISMATCH
        .warn(headline)
        .detail(why_no_such_cuda(stack, cudnn, &built_for)?)
        .typical(NO_CUDNN_HANDLE)
        .rests_on(row.unverified);
    // The toolkit must go anyway, and the next one may suit this cuDNN.
    let next = fix::future_toolkit(stack).filter(|next| Some(*next) != stack.toolkit_version());
    let fix = match next {
        Some(next) if built_for.contains(&next.major()) => toolkit::install(stack, next),
        Some(next) => {
            fix::install(stack, Some(cudnn), |_| true).after(toolkit::install(stack, next))
        }
        None => fix::install(stack, Some(cudnn), |_| true),
    };
    Some(finding.fix(fix))
}

/// None if it can have a CUDA of one of these majors.
fn why_no_such_cuda(stack: &Stack, cudnn: &Cudnn, majors: &[u32]) -> Option<String> {
    // Wheels and conda bring the CUDA that their cuDNN needs; the system's relies on a toolkit.
    let brings_cuda = matches!(cudnn.origin, Origin::Wheel | Origin::Conda);
    if !brings_cuda && let Some(active) = stack.toolkit_version() {
        let toolkits = stack.machine.toolkits.items();
        let mut installed = toolkits.iter().filter_map(|toolkit| toolkit.version.as_ref());
        let has_one = installed.any(|cuda| majors.contains(&cuda.major()));
        return (!has_one).then(|| format!("Your CUDA toolkit is {active}."));
    }
    let is_too_new = |major: &u32| stack.is_driver_too_old_for(&Version::new(&[*major]));
    majors
        .iter()
        .all(is_too_new)
        .then(|| format!("That needs a newer driver. {}", stack.your_driver()))
}

/// Only a note: the driver may still compile its PTX, and frameworks have kernels of their own.
fn older_than_gpu(stack: &Stack, version: &Version) -> Option<Finding> {
    if stack.matrix.cudnn.is_newer_than_known(version) {
        return None;
    }
    let row = stack.matrix.cudnn.row(version)?;
    let gpus = stack.gpus_where(|capability| capability.major > row.newest_gpu.major);
    if gpus.is_empty() {
        return None;
    }
    Some(
        codes::CUDNN_MISMATCH
            .note(format!("cuDNN {version} is older than {}.", gpus.models()))
            .detail("On this GPU it will start slowly, or not work at all.")
            .without_symptoms()
            .on_gpus(gpus.indices()),
    )
}
