//! What was asked for, and is neither installed nor in a table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::plan_certainty;
use crate::install::planned::Evidence;
use crate::install::{PlannedPackage, is_installed};
use crate::judge::checks::project;
use crate::judge::fixes::project::install_and_check;
use crate::judge::stack::Stack;
use crate::matrix::releases::Row;
use crate::report::{CheckId, Finding, Fix, Step, codes};
use crate::requirements::{SourceCode, Spec};
use crate::snapshot::FrameworkId;
use crate::util::text;

pub fn not_checked(stack: &Stack) -> Vec<Finding> {
    let packages = &stack.job.packages;
    let mut findings: Vec<Finding> =
        stack.job.planned.iter().filter_map(|one| unseen(stack, one)).collect();
    for unread in &packages.unread {
        let headline = format!("{}.", unread.headline);
        findings.push(codes::NOT_CHECKED.warn(headline).fix(Fix::advice(&unread.advice)));
    }
    let (unread, unlisted_specs): (Vec<_>, Vec<_>) =
        unseen_specs(stack).partition(|spec| is_unread(spec));
    findings.extend(unlisted_specs.into_iter().filter_map(|spec| unlisted(stack, spec)));
    findings.extend(unread_sources(stack, &unread));
    if findings.is_empty() && !project::explains_files(stack) {
        findings.extend(nothing_known(stack));
    }
    findings.extend(unfollowed_settings(stack));
    findings
}

/// Those that may have GPU code, and are neither installed nor planned. CUDA sources that can be
/// read are for the build check.
pub fn unseen_specs<'a>(stack: &'a Stack) -> impl Iterator<Item = &'a Spec> {
    let packages = &stack.job.packages;
    // A file lists many packages that have nothing to do with the GPU.
    let may_use_gpu = |spec: &&Spec| {
        let rows = || stack.matrix.releases().package.get(&spec.name);
        let has_torch =
            stack.frameworks.iter().any(|one| one.id == FrameworkId::Torch && one.named);
        // Whatever its release, a package with no binaries only brings PyTorch.
        let adds_nothing = |rows: &BTreeMap<_, Arc<Row>>| {
            (has_torch || spec.is_locked) && !rows.values().any(|row| row.has_binaries())
        };
        let is_named = packages.names_other(&spec.name);
        match rows() {
            Some(rows) => !adds_nothing(rows),
            None => is_named || is_unread(spec) || has_gpu_tag(spec),
        }
    };
    let has_cuda_sources = |spec: &&Spec| matches!(spec.source_code, Some(SourceCode::Cuda(_)));
    let absent = packages.others().filter(|spec| is_absent(stack, spec));
    absent.filter(move |spec| !has_cuda_sources(spec)).filter(may_use_gpu)
}

fn is_unread(spec: &Spec) -> bool {
    spec.source_code == Some(SourceCode::Unread)
}

/// As in `+cu128`.
fn has_gpu_tag(spec: &Spec) -> bool {
    spec.variant
        .as_ref()
        .is_some_and(|variant| variant.as_str().starts_with("cu") && variant.cuda().is_some())
}

fn unread_sources(stack: &Stack, specs: &[&Spec]) -> Option<Finding> {
    if specs.is_empty() {
        return None;
    }
    let names = || specs.iter().map(|spec| spec.name.clone());
    let finding = codes::NOT_CHECKED
        .warn(format!("{} could not be checked.", text::few(names(), 4)))
        .detail(
            "The source code is in a repository, an archive or a folder that cannot be read here. \
             If it has CUDA code, it needs nvcc.",
        )
        .details(stack.nvcc().is_absent().then_some("nvcc is not found on this machine."))
        .fix(install_and_check(stack));
    Some(finding.about_all(names()))
}

/// How many of the files' packages are in no table. Any of them may have GPU code.
pub fn unknown_among_files(stack: &Stack) -> usize {
    let listed = stack.job.packages.other_listed.iter().filter(|spec| !spec.is_reported);
    let unknown =
        listed.filter(|spec| is_absent(stack, spec) && !stack.matrix.knows_package(&spec.name));
    BTreeSet::from_iter(unknown.map(|spec| &spec.name)).len()
}

/// Even a plan with no fault is no answer, if the installer may choose other files.
fn unfollowed_settings(stack: &Stack) -> Option<Finding> {
    let (packages, settings) = plan_certainty::all_in_doubt(stack)?;
    let finding = codes::NOT_CHECKED
        .warn(format!(
            "You may get other files of {} than those that were checked.",
            text::few(&packages, 4)
        ))
        .about_all(packages)
        .detail(format!("The check does not follow {settings}."));
    let is_uv_project = stack.job.packages.settings.is_for_uv_project;
    if is_uv_project {
        let steps = ["uv lock", "cuda-preflight -r uv.lock"].map(|line| Step::Run(line.into()));
        return Some(finding.fix(Fix::new("Let uv choose, and check its lock file.", steps)));
    }
    Some(finding.fix(Fix::advice(
        "Install the packages, and check again. Or check the installer's own choice: give -r the \
         output of pip install --dry-run --ignore-installed --quiet --report -, or of uv pip compile.",
    )))
}

fn is_absent(stack: &Stack, spec: &Spec) -> bool {
    !is_installed(spec, stack.machine)
        && stack.job.planned.iter().all(|planned| planned.software.name != spec.name)
}

fn unlisted(stack: &Stack, spec: &Spec) -> Option<Finding> {
    let (name, table) = (&spec.name, &stack.matrix.releases().package);
    let finding =
        codes::NOT_CHECKED.warn(format!("{} could not be checked.", spec.as_requirement()));
    if table.contains_key(name) {
        let detail = "It is not installed, and the compatibility table does not list this release.";
        return Some(finding.detail(detail).fix(install_and_check(stack)).about(name));
    }
    // Its pin is checked against PyTorch, and it has no GPU code.
    if name == "numpy" && knows_any(stack) {
        return None;
    }
    let frameworks = FrameworkId::ALL.map(|id| id.to_string());
    let installed = stack.machine.packages.items().iter().map(|package| &package.name);
    let known = frameworks.iter().chain(table.keys()).chain(installed).map(String::as_str);
    let meant = text::closest(name, known.filter(|other| other != name));
    let finding = finding
        .detail("It is not installed, and the compatibility table does not list it.")
        .details(meant.map(|meant| format!("Did you mean {meant}?")))
        .fixes((!knows_any(stack)).then(|| resolve_first(stack)))
        .fix(install_and_check(stack));
    Some(finding.about(name))
}

fn unseen(stack: &Stack, package: &PlannedPackage) -> Option<Finding> {
    let release = &package.release;
    let wheel = stack.job.packages.wheel_of(&release.name);
    let torch = stack.framework(FrameworkId::Torch);
    let is_compared = wheel.is_some_and(|wheel| wheel.against_installed.is_some())
        && torch.is_some_and(|torch| torch.is_installed());
    let is_for_any_torch = release.row.torch.as_ref().is_some_and(|range| range.is_empty());
    let (detail, fix) = if let Some(failure) = wheel.and_then(|wheel| wheel.unreadable.first()) {
        (format!("Reason: {failure}"), install_and_check(stack))
    } else if release.evidence == Evidence::Unknown {
        let fix =
            format!("Download its wheel, and give that file to {}.", stack.caller().option("for"));
        (
            "The compatibility table does not describe the binaries of this build.".into(),
            Fix::advice(fix),
        )
    } else if is_for_any_torch && !is_compared {
        let fix = "Install torch, and check again. The two are then compared file by file.";
        ("It does not say for which torch it is built.".into(), Fix::advice(fix))
    } else {
        return None;
    };
    let finding =
        codes::NOT_CHECKED.warn(format!("{} could not be fully checked.", release.label()));
    Some(finding.detail(detail).fix(fix).about(&release.name))
}

fn knows_any(stack: &Stack) -> bool {
    stack.frameworks.iter().any(|framework| framework.named)
        || stack.job.packages.keeps_installed
        || !stack.job.packages.to_compile(stack.machine).is_empty()
        || stack.job.planned.iter().any(|planned| !planned.software.files.is_empty())
        || stack
            .packages()
            .any(|package| stack.is_named(package) && package.uses_gpu_or_framework())
}

fn nothing_known(stack: &Stack) -> Option<Finding> {
    let packages = &stack.job.packages;
    let is_asked = !packages.files.is_empty() || packages.all().next().is_some();
    if !is_asked || knows_any(stack) {
        return None;
    }
    let is_settled =
        |spec: &Spec| spec.is_locked || spec.file.is_some() || is_installed(spec, stack.machine);
    if !packages.others().all(is_settled) {
        let finding = codes::NOT_CHECKED
            .warn("The requirements could not be checked.")
            .detail("They name no GPU package that the compatibility table knows.")
            .detail("The packages that they name may still install one.");
        return Some(finding.fix(resolve_first(stack)));
    }
    if !packages.other_named.is_empty() {
        return None;
    }
    let finding = codes::NO_FRAMEWORK_NAMED
        .note("The requirements name no GPU framework for this system.")
        .detail("Only the installed packages were checked.")
        .fix(codes::NO_FRAMEWORK_NAMED.fix.to_fix());
    Some(finding.under(CheckId::Python))
}

/// A resolver finds all that gets installed, and we know the GPU packages among that.
fn resolve_first(stack: &Stack) -> Fix {
    let (packages, shell) = (&stack.job.packages, stack.machine.host.shell);
    let with_pip = || {
        let text = "Install them, and check again. Or let pip list all that it would install.";
        let words = shell.words(packages.others().map(Spec::as_requirement));
        let list = "pip install --dry-run --ignore-installed --quiet --report -";
        Fix::new(text, [Step::Run(format!("{list} {words} | cuda-preflight -r -"))])
    };
    let input = match &packages.other_named[..] {
        [] if packages.files.is_empty() => return with_pip(),
        [] if packages.files.iter().all(|file| file != "-") => {
            format!("uv pip compile {}", shell.words(&packages.files))
        }
        [] => "uv pip compile requirements.txt".to_owned(),
        [spec] => format!("echo {} | uv pip compile -", shell.word(&spec.as_requirement())),
        [_, ..] => return with_pip(),
    };
    let text = "Let uv list all that would be installed, and check that list.";
    Fix::new(text, [Step::Run(format!("{input} | cuda-preflight -r -"))])
}
