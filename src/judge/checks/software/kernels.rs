//! Has the software code for each GPU? It may keep one file for each family of GPUs.

use std::collections::BTreeSet;

use super::subject::Subject;
use crate::install::planned::Evidence;
use crate::judge::checks::binary;
use crate::judge::fixes::packages;
use crate::judge::stack::{Binary, Coverage, Stack};
use crate::report::{Condition, Finding, Fix, JobNeed};
use crate::snapshot::{Build, NativeFile};
use crate::util::text;
use crate::util::units::{Capability, Suffix, Version};

pub fn missing_for_gpus(stack: &Stack, subject: &Subject) -> Vec<Finding> {
    let files = &without_default_target(&subject.software.files);
    let mut whole = subject.build();
    whole.targets.retain(|target| files.iter().any(|file| file.targets.contains(target)));
    // Such a package picks its compiled operations by the GPU, and has others in Python.
    let is_optional =
        stack.runtime_needs(subject.software).is_some_and(|needs| needs.optional_files);
    // Its own kernels only tune what a package that it runs on does for every GPU.
    let is_tuning = whole.targets.iter().all(|target| target.suffix == Suffix::Exact)
        && stack
            .packages()
            .any(|one| one.has_kernels() && subject.software.runs_on.contains(&one.name));
    if whole.targets.is_empty() || is_optional || is_tuning {
        return Vec::new();
    }
    let is_served = |gpu| files.iter().any(|file| runs_on(stack, file, gpu));
    let mut findings =
        check(&stack.only(stack.gpus_where(|gpu| !is_served(gpu))), subject, &whole, None);

    // A file with nothing for this GPU is for another family. One with PTX for it is meant to run.
    let is_refused = |file: &NativeFile, gpu| {
        is_served(gpu)
            && stack.coverage(&build(file), gpu) == Coverage::Ptx
            && !runs_on(stack, file, gpu)
    };
    let refused = files.iter().find_map(|file| {
        Some((file, stack.gpus_where(|gpu| is_refused(file, gpu))))
            .filter(|(_, gpus)| !gpus.is_empty())
    });
    if let Some((file, gpus)) = refused {
        let label = format!("A part of {} ({})", subject.label(), file.name());
        let of_part = check(&stack.only(gpus), subject, &build(file), Some(label));
        findings.extend(
            of_part
                .into_iter()
                .map(|finding| finding.needed(JobNeed::OnlyIf(Condition::UsesThatPart))),
        );
    }
    findings
}

/// nvcc compiles for 5.2 any source that the build gave no flags. That is no sign of support in a
/// build for 7.0 and many newer GPUs, which leaves out 6.x.
fn without_default_target(files: &[NativeFile]) -> Vec<NativeFile> {
    const DEFAULT: Capability = Capability::new(5, 2);
    let targets = files.iter().flat_map(|file| &file.targets);
    let all = Vec::from_iter(BTreeSet::from_iter(targets.map(|target| target.capability)));
    let is_accident = matches!(all[..], [DEFAULT, next, _, _, ..] if next.major >= 7);
    let mut files = files.to_vec();
    for file in files.iter_mut().filter(|_| is_accident) {
        file.targets.retain(|target| target.capability != DEFAULT);
    }
    files
}

fn build(file: &NativeFile) -> Build {
    Build { cuda: file.cuda.clone(), targets: file.targets.clone(), ..Build::default() }
}

fn runs_on(stack: &Stack, file: &NativeFile, gpu: Capability) -> bool {
    match stack.coverage(&build(file), gpu) {
        Coverage::Nothing => false,
        Coverage::Ptx => !file.cuda.as_ref().is_some_and(|cuda| stack.refuses_ptx_of(cuda)),
        Coverage::Cubin => true,
    }
}

fn check(stack: &Stack, subject: &Subject, build: &Build, label: Option<String>) -> Vec<Finding> {
    let binary = subject.binary(stack, build, &[]);
    let another_build = subject.another_build(stack, another_build(stack, subject));
    let label = label.unwrap_or_else(|| subject.label());
    let findings = binary::missing_kernels(stack, &Binary { label, another_build, ..binary });
    findings.into_iter().map(|finding| subject.uncertain_without(Evidence::All, finding)).collect()
}

fn another_build(stack: &Stack, subject: &Subject) -> Fix {
    let (name, gpus) = (&subject.known_as().name, stack.capabilities());
    let wanted = text::list(&gpus);
    if !subject.is_program
        && let Some(fix) = packages::rebuild_for(subject.software, &gpus)
    {
        return fix;
    }
    let dropped = |cuda: &&Version| stack.no_longer_supported(Some(cuda), &[]).is_some();
    let cuda = subject.software.cuda().filter(dropped);
    if let Some(fix) = cuda.and_then(|cuda| subject.for_older_cuda(stack, cuda.major())) {
        return fix;
    }
    Fix::advice(format!(
        "Use a build of {name} for compute capability {wanted}, or compile it here."
    ))
}
