//! Code that is compiled while the software runs: by nvcc, NVRTC or NVVM.

use super::subject::Subject;
use crate::judge::checks::building;
use crate::judge::checks::driver::too_old_for;
use crate::judge::fixes::{driver, packages as fix};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::matrix::packages::NvccNeed;
use crate::report::symptoms::UNSUPPORTED_TOOLCHAIN;
use crate::report::{Finding, Fix, Severity, Step, codes};
use crate::requirements::in_range;
use crate::snapshot::{DriverUse, FrameworkId, LibraryFile, NativeFile, Software};
use crate::util::units::Version;

pub fn unmet_needs(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let software = subject.software;
    let needs = stack.runtime_needs(software).filter(|_| !subject.is_program);
    let by_sign = software.runs_nvcc.then(|| NvccNeed {
        like_torch: software.frameworks.contains(&FrameworkId::Torch),
        ..NvccNeed::default()
    });
    let nvcc_need = needs.and_then(|needs| needs.nvcc.as_ref()).or(by_sign.as_ref());
    let mut findings = nvcc_need.map(|need| nvcc(stack, subject, need)).unwrap_or_default();
    let others = [
        needs.and_then(|needs| nvvm(stack, subject, &needs.nvvm_wheels)),
        main_file(software).and_then(|file| without_kernels(stack, subject, file)),
    ];
    findings.extend(others.into_iter().flatten().map(|one| one.needed(subject.need_of_gpu_code())));
    findings
}

/// Of software with no kernels, the file that does most on the GPU. A framework answers for its
/// own extensions.
pub fn main_file(software: &Software) -> Option<&NativeFile> {
    let users = software.files.iter().filter(|file| file.driver_use.is_some());
    let file = users.max_by_key(|file| (file.driver_use, file.loaded.len()))?;
    (!software.has_kernels() && file.framework.is_none()).then_some(file)
}

pub fn nvrtc_of(file: &NativeFile) -> Option<(&LibraryFile, &Version)> {
    let copy = file.loaded.iter().find(|library| library.is(Library::Nvrtc))?.chosen.as_ref()?;
    Some((copy, copy.version.as_ref().filter(|version| version.has_minor())?))
}

fn without_kernels(stack: &Stack, subject: &Subject, file: &NativeFile) -> Option<Finding> {
    let nvrtc = nvrtc_of(file);
    let cuda = nvrtc.map(|(_, version)| version).or(file.cuda.as_ref())?;
    if let Some(finding) = dropped_gpu(stack, subject, cuda) {
        return Some(match file.driver_use >= Some(DriverUse::CompilesCubins) {
            true => finding,
            false => finding.uncertain("It has no kernels of its own, so a part of it may work."),
        });
    }
    let (copy, _) = nvrtc?;
    let (label, release) = (subject.label(), cuda.release());
    let compiles = format!("It compiles its kernels while it runs, with NVRTC {release}");
    if file.driver_use == Some(DriverUse::CompilesCubins) {
        let refused = stack.not_yet_supported(Some(cuda), &[])?;
        let finding = codes::NVRTC_TOO_OLD
            .fail(format!("The NVRTC of {label} is too old for {}.", refused.gpus.models()))
            .detail(format!("{compiles}: {}", copy.path))
            .uncertain("It may still work, if it falls back to PTX.")
            .needed(refused.gpus.need())
            .on_gpus(refused.gpus.indices());
        let newer = refused.nearest_release.and_then(|first| fix::use_nvrtc(stack, copy, first));
        return Some(finding.fixes(newer).or_advise("Install a newer CUDA toolkit."));
    }
    if !stack.refuses_ptx_of(&release) {
        return None;
    }
    let needed = stack.paired_driver(&release);
    let finding = codes::DRIVER_TOO_OLD
        .fail(format!("The driver is too old for {label}."))
        .detail(format!("{compiles}, and gives them to the driver as PTX."))
        .detail(format!("That needs a driver for CUDA {release}. {}", stack.your_driver()))
        .typical(UNSUPPORTED_TOOLCHAIN)
        .fixes(stack.driver_cuda().and_then(|own| fix::use_nvrtc(stack, copy, own)));
    Some(finding.fixes(driver::upgrade(stack, needed)))
}

fn dropped_gpu(stack: &Stack, subject: &Subject, cuda: &Version) -> Option<Finding> {
    let dropped = stack.no_longer_supported(Some(cuda), &[])?;
    let (gpus, major) = (&dropped.gpus, cuda.major());
    let advice = format!("Use a build of {} for a CUDA older than {major}.", subject.software.name);
    let finding = codes::NO_KERNELS_FOR_GPU
        .fail(format!("{} does not support {}.", subject.label(), gpus.models()))
        .detail(format!("It uses CUDA {major}, which no longer supports {}.", gpus.architectures()))
        .needed(gpus.need())
        .on_gpus(gpus.indices())
        .rests_on(dropped.unverified);
    Some(finding.fix(subject.for_older_cuda(stack, major).unwrap_or(Fix::advice(advice))))
}

fn nvcc(stack: &Stack, subject: &Subject, need: &NvccNeed) -> Vec<Finding> {
    if need.unless.as_ref().is_some_and(|other| stack.has_package(other)) {
        return Vec::new();
    }
    let mut keys = Vec::from_iter(stack.capabilities().iter().map(ToString::to_string));
    keys.push("*".to_owned());
    let release = Version::leading(&subject.software.version);
    let of_release = need
        .oldest_in
        .iter()
        .filter_map(|(range, limits)| in_range(range, release.as_ref()?).then_some(limits));
    let limits = of_release.chain([&need.oldest]);
    let oldest = limits.flat_map(|limits| keys.iter().filter_map(|key| limits.get(key))).max();
    let findings =
        building::nvcc_faults_at_run_time(stack, &subject.label(), oldest, need.like_torch)
            .into_iter();
    // An engine that installs it, as vLLM does FlashInfer, does without it where there is no nvcc.
    let weigh = |finding: Finding| match finding.kind == &codes::NVCC_MISSING
        || subject.software.runs_nvcc
    {
        true => finding.needed(subject.need_of_gpu_code()),
        false => finding,
    };
    findings.map(weigh).map(Finding::hidden_by_missing_gpus).collect()
}

/// The releases of NVVM that are here: in these wheels, or else in a toolkit.
pub fn nvvm_releases(stack: &Stack, wheels: &[String]) -> Vec<Version> {
    let python = stack.machine.python.known();
    let installed = wheels.iter().filter_map(|wheel| python?.package(wheel));
    let releases = Vec::from_iter(installed.filter_map(|own| Version::leading(&own.version)));
    if !releases.is_empty() {
        return releases;
    }
    let toolkits = stack.machine.toolkits.items().iter().filter(|own| own.libdevice.is_some());
    toolkits.filter_map(|toolkit| toolkit.version.clone()).collect()
}

fn nvvm(stack: &Stack, subject: &Subject, wheels: &[String]) -> Option<Finding> {
    let machine = stack.machine;
    let python = machine.python.known().filter(|_| !wheels.is_empty())?;
    if let Some(oldest) = nvvm_releases(stack, wheels).into_iter().min() {
        let older = subject.for_older_cuda(stack, oldest.major());
        let too_old =
            too_old_for(stack, &subject.label(), &Version::new(&[oldest.major()]), Severity::Fail);
        return dropped_gpu(stack, subject, &oldest).or(too_old.map(|one| one.fixes_first(older)));
    }

    let may_be_there = machine.toolkits.items().iter().any(|toolkit| toolkit.libdevice.is_some())
        // Conda's copy comes without the nvcc by which a toolkit is known.
        || machine.variable("CONDA_PREFIX") == Some(&python.prefix)
        || (python.conda.is_some() && !python.may_run());
    if may_be_there || !machine.toolkits.is_settled() {
        return None;
    }
    let torch = stack.framework(FrameworkId::Torch).and_then(|torch| torch.cuda());
    let major = torch.or(stack.driver_cuda()).map_or(12, |cuda| cuda.major().clamp(12, 13));
    let install = fix::with_extra(subject.software, &format!("cu{major}"));
    let finding = codes::LIBRARY_MISSING
        .fail(format!("{} does not find NVVM, the compiler that it needs.", subject.label()))
        .detail("It will fail when it first compiles a kernel.")
        .without_symptoms();
    Some(finding.fix(Fix::new("Install it with its CUDA libraries.", [Step::Install(install)])))
}
