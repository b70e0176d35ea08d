//! `recommend` for packages that must be chosen together with their PyTorch.

use super::another_set::nearest;
use super::set::{self, Keep, Set, Torch};
use super::{Recommendation, project, reasons};
use crate::install::{PackageSpecs, TORCH};
use crate::judge::checks;
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::report::{Finding, Policy, Severity, codes};
use crate::requirements::Spec;
use crate::snapshot::{Fact, GpuCount, GpuRequest, Snapshot};
use crate::util::text;

/// `others` are installed in the same command, and are not checked. `is_typed` is false for the
/// specs of a file, which may be loosened.
pub fn recommend(
    stack: &Stack,
    members: &[Spec],
    others: &[Spec],
    is_typed: bool,
) -> Recommendation {
    let name = members.first().map_or(TORCH, |spec| &spec.name);
    if let Some(reason) = reasons::why_no_framework_works(stack) {
        return Recommendation::nothing(stack, name, reason);
    }
    let mut sentences = Vec::new();
    let mut found = as_asked(stack, members).map(|set| (set, members.to_vec()));
    if found.is_none() && !is_typed {
        found = nearest(stack, members, &|_| true);
        sentences.extend(found.as_ref().map(|_| reasons::FILES_DO_NOT_WORK.to_owned()));
    }
    let Some((set, mut wanted)) = found else {
        let why = obstacle(stack, members).or_else(|| obstacle(stack, &newest(stack, members)));
        let why = why.unwrap_or_default();
        let reason = format!("No release works on this machine now. {why}");
        return Recommendation::nothing(stack, name, reason.trim_end().to_owned());
    };
    sentences.push(why_these(stack, &set, members));
    sentences.extend(notes(&set));
    match &set.torch {
        Torch::New(candidate) => sentences.extend(reasons::remarks(stack, candidate)),
        Torch::Kept(_) | Torch::NotNeeded => sentences.extend(reasons::unknowns(stack)),
    }
    if !others.is_empty() {
        let names = text::list(others.iter().map(|spec| &spec.name));
        sentences.push(format!("The compatibility table does not list {names}."));
    }
    wanted.extend_from_slice(others);
    let install = set.install(stack, &wanted);
    sentences.push(install.remarks.trim().to_owned());
    let mut recommendation =
        Recommendation::of(stack, name, install.requirements, &install.steps, &sentences);
    recommendation.pyproject =
        install.index.and_then(|(variant, names)| project::index_lines(stack, &variant, &names));
    recommendation
}

/// First with the releases that are installed, then with the installed PyTorch, then with any.
fn as_asked<'a>(stack: &Stack<'a>, members: &[Spec]) -> Option<Set<'a>> {
    let installed = members.iter().filter(|spec| spec.name != TORCH).filter_map(|spec| {
        let version = stack.machine.installed_version(&spec.name)?.split('+').next()?;
        Spec::of_any_package(&format!("{}=={version}", spec.name)).ok()
    });
    let kept: Vec<Spec> = members.iter().cloned().chain(installed).collect();
    let with_kept = (kept.len() > members.len()).then(|| set::best(stack, &kept, Keep::Torch));
    with_kept
        .flatten()
        .or_else(|| set::best(stack, members, Keep::Torch))
        .or_else(|| set::best(stack, members, Keep::Nothing))
}

/// What the commands do not settle.
fn notes(set: &Set) -> Vec<String> {
    let mut notes = Vec::new();
    for placed in set.packages.iter().filter(|placed| placed.release.row.compiled) {
        notes.push(format!(
            "{} has no wheel, so pip may compile it. That needs nvcc, can take hours, and was not tested.",
            placed.release.name
        ));
    }
    for finding in set.findings.iter().filter(|one| one.kind != &codes::CPU_ONLY_BUILD) {
        notes.push(match set::is_preparation(finding) {
            true => format!("{} The further commands mend that.", finding.headline),
            false => format!("Note: {}", reasons::as_sentences(finding)),
        });
    }
    notes
}

fn why_these(stack: &Stack, set: &Set, members: &[Spec]) -> String {
    if let Torch::Kept(torch) = set.torch {
        return format!("This keeps the installed {}.", torch.label());
    }
    match obstacle(stack, members) {
        Some(why) => format!("Why not what pip would choose? {why}"),
        None => "These are the latest releases that fit your request and this machine.".to_owned(),
    }
}

/// pip may go back to a release so old that it names no PyTorch, and so shows no problem.
fn newest(stack: &Stack, members: &[Spec]) -> Vec<Spec> {
    let pinned = |spec: &Spec| {
        let rows = stack.matrix.releases().package.get(&spec.name)?.values();
        let versions = rows.flat_map(|row| &row.versions.0);
        let newest =
            versions.filter(|one| spec.written.iter().all(|own| own.contains(one))).max()?;
        Spec::of_any_package(&format!("{}=={newest}", spec.name_with_extras())).ok()
    };
    members.iter().map(|spec| pinned(spec).unwrap_or_else(|| spec.clone())).collect()
}

/// The worst problem of what pip would put into a new environment.
fn obstacle(stack: &Stack, members: &[Spec]) -> Option<String> {
    let machine =
        &Snapshot { frameworks: Vec::new(), packages: Fact::Skipped, ..stack.machine.clone() };
    let mut packages = PackageSpecs::of(members.to_vec());
    packages.keep_wheels_of(&stack.job.packages, members);
    let job = Job { gpus: GpuRequest::of(GpuCount::All), ..Job::default() };
    let (job, frameworks) = job.installing(packages, machine, stack.matrix);
    let trial =
        Stack { is_trial: true, ..Stack::resolve(machine, stack.matrix, &job, &frameworks) };
    let mut findings = checks::refusals_to_install(&trial);
    findings.extend(
        frameworks
            .iter()
            .filter(|one| !trial.is_companion(one))
            .flat_map(|one| checks::build_findings(&trial, one)),
    );
    let is_about_compiling = |finding: &Finding| {
        job.planned.iter().any(|placed| {
            finding.is_about(&placed.release.name) && set::is_about_compiling(finding, placed)
        })
    };
    findings.extend(
        checks::planned_findings(&trial).into_iter().filter(|one| !is_about_compiling(one)),
    );
    let findings = Policy::default().counted(findings);
    // A newer driver does not help a GPU that is too old.
    let worst = findings
        .iter()
        .filter(|one| one.severity() > Severity::Note)
        .min_by_key(|one| (!one.is_failure(), one.kind == &codes::DRIVER_TOO_OLD));
    worst.map(reasons::as_sentences)
}
