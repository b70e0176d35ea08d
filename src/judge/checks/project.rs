//! Which of a project's environments and files were taken for the job, and what was left out.

use std::path::Path;

use crate::judge::stack::Stack;
use crate::report::{CheckId, Diagnostics, Finding, Fix, Status, Step, codes};
use crate::requirements::{Project, Spec};
use crate::snapshot::{Fact, FrameworkId, PythonSource};
use crate::util::text;

const MAX_NAMED: usize = 5;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let project = stack.job.packages.project.as_ref();
    let mut findings = Vec::from_iter(search_failed(stack));
    findings.extend(broken_environment(stack));
    findings.extend(other_environments(stack));
    findings.extend(project.and_then(|project| unclear_files(stack, project)));
    findings.extend(other_versions(stack));
    findings.extend(not_run_for_deep(stack));

    let mut parts = Vec::from_iter(chosen_environment(stack));
    parts.extend(project.and_then(|project| chosen_file(stack, project)));
    match (parts.is_empty(), findings.iter().any(|one| one.kind == &codes::NOT_CHECKED)) {
        (false, _) => diagnostics.row(CheckId::Project, Status::Pass, parts.join("; ")),
        (true, true) => diagnostics.row(CheckId::Project, Status::Unknown, "the job is not clear"),
        (true, false) if findings.is_empty() => {}
        (true, false) => {
            diagnostics.row(CheckId::Project, Status::Skip, "its environment was left out")
        }
    }
    diagnostics.extend(findings.into_iter().map(|finding| finding.under(CheckId::Project)));
}

/// Whether this check has its own word on files that name nothing.
pub fn explains_files(stack: &Stack) -> bool {
    let project = stack.job.packages.project.as_ref();
    project.is_some_and(|project| unclear_files(stack, project).is_some())
}

fn chosen_environment(stack: &Stack) -> Option<String> {
    let prefix = &stack.machine.chosen_environment()?.prefix;
    if stack.machine.python.known()?.may_run() {
        return None;
    }
    Some(match stack.job.folder {
        Some(_) => format!("read its environment, {prefix}"),
        None => {
            format!("read the environment {prefix}, because the Python on PATH has no GPU software")
        }
    })
}

fn chosen_file(stack: &Stack, project: &Project) -> Option<String> {
    let file = project.file.as_ref()?.display();
    Some(match project.was_found {
        true => format!("checked what {file} would install, because no GPU software is installed"),
        false if stack.machine.has_gpu_software() => format!("checked what {file} asks for"),
        false => format!("checked what {file} would install"),
    })
}

/// This program again, with these words after the project's folder.
fn check_again<'a>(stack: &Stack, words: impl IntoIterator<Item = &'a str>) -> Step {
    let project = stack.job.packages.project.as_ref().map(|project| project.folder.as_path());
    let mut all = Vec::from_iter(project.map(as_word));
    all.extend(words.into_iter().map(str::to_owned));
    Step::Run(format!("cuda-preflight {}", stack.machine.host.shell.words(all)))
}

/// A folder may have the name of a command or of an option.
fn as_word(path: &Path) -> String {
    let is_clear = path.is_absolute() || path.starts_with(".") || path.starts_with("..");
    if is_clear {
        path.display().to_string()
    } else {
        Path::new(".").join(path).display().to_string()
    }
}

fn search_failed(stack: &Stack) -> Option<Finding> {
    let failure = stack.machine.environments.failure()?;
    let advice = format!("Name the job's environment with {}.", stack.caller().option("python"));
    let finding = codes::NOT_CHECKED
        .warn("The current folder could not be searched for an environment.")
        .detail(format!("Reason: {failure}"))
        .hidden_if(|cause, _| cause.kind == &codes::NOT_CHECKED && cause.is_failure());
    (!stack.machine.has_gpu_software()).then(|| finding.fix(Fix::advice(advice)))
}

fn broken_environment(stack: &Stack) -> Option<Finding> {
    let (environment, failure) =
        stack.machine.chosen_environment().zip(stack.machine.python.failure())?;
    let finding = codes::NOT_CHECKED
        .warn(format!("The environment {} cannot start here.", environment.prefix))
        .detail(format!("Reason: {}.", failure.detail))
        .fix(Fix::advice(
            "Make it again on this machine, or load the Python that it was made with.",
        ));
    Some(finding.hiding_if(|_, other| other.kind == &codes::ENVIRONMENT_UNREADABLE))
}

fn other_environments(stack: &Stack) -> Option<Finding> {
    let machine = stack.machine;
    let mut others = Vec::from_iter(machine.other_environments());
    others.sort_by_key(|other| !other.has_gpu_software);
    let first = *others.first()?;
    let names = text::few(others.iter().map(|other| &other.prefix), MAX_NAMED);
    // As a PATH it is only read, which is enough unless a project needs that place.
    let option = stack.job.packages.project.is_some().then_some("--python");
    let step = check_again(stack, option.into_iter().chain([first.prefix.as_str()]));
    if !first.has_gpu_software || machine.has_gpu_software() {
        let why = machine.python.known().map(|python| match python.source {
            PythonSource::Path if stack.machine.chosen_environment().is_none() => {
                "The Python on PATH was checked."
            }
            PythonSource::Named => "The Python that started this check comes first.",
            PythonSource::Notebook => "The notebook's Python comes first.",
            PythonSource::Activated => "The activated environment comes first.",
            PythonSource::Path | PythonSource::Found => {
                "Of several, .venv is taken, or else the only one with GPU software."
            }
        });
        let noun =
            if others.len() == 1 { "This environment was" } else { "These environments were" };
        let finding = codes::ENVIRONMENT_LEFT_OUT.note(format!("{noun} not checked: {names}"));
        return Some(
            finding.details(why).fix(Fix::new("If your job runs there, name it.", [step])),
        );
    }
    let detail = match machine.python {
        Fact::Skipped => format!("The project has several: {names}"),
        _ => format!("The one that was checked has no GPU software. The project also has {names}"),
    };
    let finding = codes::NOT_CHECKED.warn("It is not clear which environment your job uses.");
    Some(finding.detail(detail).fix(Fix::new("Name it, for example:", [step])))
}

fn unclear_files(stack: &Stack, project: &Project) -> Option<Finding> {
    let is_checked = |spec: &Spec| {
        stack.frameworks.iter().any(|one| FrameworkId::of_distribution(&spec.name) == Some(one.id))
    };
    let imports = project.imports.as_ref().filter(|spec| !is_checked(spec));
    let is_installed = stack.job.packages.keeps_installed && imports.is_none();
    // The question of the environment comes first.
    let has_no_python = stack.machine.python == Fact::Skipped;
    if is_installed || (has_no_python && stack.machine.other_environments().next().is_some()) {
        return None;
    }
    if !project.alternatives.is_empty() && stack.job.packages.named.is_empty() {
        return Some(several_files(stack, project));
    }
    if let Some(problem) = project.problem.as_ref().filter(|_| stack.job.packages.named.is_empty())
    {
        let finding =
            codes::NOT_CHECKED.warn("One of the project's lists of packages could not be read.");
        let advice = "Do what that says. Or install the project, and check again.";
        return Some(finding.detail(problem).fix(Fix::advice(advice)));
    }
    if let Some(spec) = imports {
        return Some(only_imported(stack, spec));
    }
    let has_job = !stack.job.packages.files.is_empty()
        || stack.job.packages.all().next().is_some()
        || project.cuda_sources.is_some()
        || project.imports.is_some()
        || stack.machine.has_gpu_software_anywhere()
        || stack.machine.python.failure().is_some();
    (!has_job).then(|| nothing_found(stack, project))
}

fn several_files(stack: &Stack, project: &Project) -> Finding {
    let names = Vec::from_iter(project.alternatives.iter().map(|path| path.display().to_string()));
    let usual = project.file.as_ref().map(|file| file.display().to_string());
    let words = usual.iter().chain(names.first()).flat_map(|file| ["-r", file]);
    codes::NOT_CHECKED
        .warn("It is not clear which of the project's files you will install from.")
        .detail(format!("These name GPU software: {}", text::few(&names, MAX_NAMED)))
        .fix(Fix::new("Name the one for your machine, for example:", [check_again(stack, words)]))
}

fn only_imported(stack: &Stack, spec: &Spec) -> Finding {
    let wanted = stack.machine.host.shell.word(&spec.as_requirement());
    codes::NOT_CHECKED
        .warn(format!("The project uses {}, which is not installed.", spec.name))
        .detail("No file that can be read says which build it will get.")
        .about(&spec.name)
        .fix(Fix::new(
            "See which build works here. Install that, and check again.",
            [Step::Run(format!("cuda-preflight recommend {wanted}"))],
        ))
}

fn nothing_found(stack: &Stack, project: &Project) -> Finding {
    let caller = stack.caller();
    codes::NOT_CHECKED
        .warn(format!("No GPU job was found in the folder '{}'.", project.folder.display()))
        .detail("The check looked for an environment with GPU software, a list of packages and CUDA code.")
        .fix(Fix::advice(format!(
            "Name the job: a package with {}, or a program with {}.",
            caller.option("for"),
            caller.option("program")
        )))
}

fn other_versions(stack: &Stack) -> Option<Finding> {
    let packages = &stack.job.packages;
    if packages.installed_otherwise.is_empty() {
        return None;
    }
    let asked = text::few(packages.installed_otherwise.iter().map(Spec::as_requirement), MAX_NAMED);
    let file = packages.files.first()?;
    let line = format!("cuda-preflight -r {}", stack.machine.host.shell.word(file));
    let finding = codes::OTHER_VERSION_INSTALLED
        .note(format!("{file} asks for {asked}, but the installed version was checked."));
    Some(finding.fix(Fix::new("To check the file instead:", [Step::Run(line)])))
}

fn not_run_for_deep(stack: &Stack) -> Option<Finding> {
    let python = stack.machine.python.known().filter(|python| !python.may_run())?;
    let is_wanted =
        stack.job.deep && stack.machine.has_gpu_software() && !stack.machine.is_described();
    let step = check_again(stack, ["--deep", "--python", &python.prefix]);
    is_wanted.then(|| {
        codes::NOT_CHECKED
            .warn("The packages were not imported.")
            .detail("An environment that was only found is never run: it may be a stranger's.")
            .fix(Fix::new("If you trust it, name it.", [step]))
    })
}
