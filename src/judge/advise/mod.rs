//! The newest build that works here. It has no rules of its own: it runs the checks on each build.

mod another_build;
mod another_set;
mod candidates;
mod environment;
mod project;
mod reasons;
mod replacement;
mod set;
mod set_install;
#[cfg(test)]
mod tests;
mod together;

use serde::Serialize;

use crate::install::{PackageSpecs, TORCH};
use crate::judge::age;
use crate::judge::fixes::packages::change_framework;
use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::matrix::profiles::profile;
use crate::report::Step;
use crate::requirements::{Spec, is_relevant};
use crate::snapshot::FrameworkId;
use crate::util::text;
use crate::util::units::Version;
pub use another_build::fill_in_builds;
pub use another_set::fill_in_sets;
use candidates::{best, best_after};
use environment::{Environment, admit};

/// What to install for one framework, or for packages and their PyTorch, or why nothing works.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Recommendation {
    /// The framework, or the first of the packages.
    pub package: String,
    /// Empty when nothing works.
    pub requirements: Vec<String>,
    pub command: Option<String>,
    pub uv_command: Option<String>,
    /// Whether `command` is uv's already, because the environment has no pip.
    #[cfg_attr(test, schemars(default))]
    pub uses_uv: bool,
    /// For a project that needs an index of PyTorch's: the lines for its `pyproject.toml`.
    pub pyproject: Option<String>,
    pub reason: String,
}

impl Recommendation {
    fn nothing(stack: &Stack, package: impl ToString, reason: String) -> Self {
        Self {
            package: package.to_string(),
            requirements: Vec::new(),
            command: None,
            uv_command: None,
            uses_uv: stack.machine.python.known().is_some_and(|python| python.made_by_uv),
            pyproject: None,
            reason,
        }
    }

    fn of(
        stack: &Stack,
        package: impl ToString,
        requirements: Vec<String>,
        steps: &[Step],
        sentences: &[String],
    ) -> Self {
        let machine = stack.machine;
        let age = age::remark(stack);
        let reason = text::join(sentences.iter().chain(&age).filter(|one| !one.is_empty()), " ");
        Self {
            requirements,
            command: Some(text::join(steps.iter().filter_map(|step| step.command(machine)), "\n")),
            uv_command: Some(text::join(
                steps.iter().filter_map(|step| step.for_uv(machine)),
                "\n",
            )),
            ..Self::nothing(stack, package, reason)
        }
    }
}

/// One recommendation for each framework. The packages on top of PyTorch share its one.
/// `typed` are those of the command line, which come before those of `--for` and `-r`.
pub fn for_all(stack: &Stack, typed: &[Spec]) -> Result<Vec<Recommendation>, String> {
    let packages = &stack.job.packages;
    let mut asked = typed.to_vec();
    if typed.is_empty() {
        asked = packages.specs(stack.machine);
        asked.extend(packages.others().cloned());
    }
    let is_typed = !typed.is_empty() || packages.files.is_empty();
    let mut members = another_set::members(stack, asked.iter());
    if members.iter().all(|spec| spec.name == TORCH) {
        members.clear();
    }
    asked.retain(|spec| members.iter().all(|member| member.name != spec.name));
    let has_torch = !members.is_empty() || asked.iter().any(|spec| spec.name == TORCH);
    let needs_choice = |(id, spec): &(FrameworkId, &Spec)| {
        let comes_with_torch = has_torch && profile(*id).companion_of.is_some();
        let is_on_cpu =
            !is_typed && profile(*id).cpu_build_is_common && spec.name == id.to_string();
        !comes_with_torch && !is_on_cpu
    };
    let frameworks: Vec<(FrameworkId, &Spec)> = asked
        .iter()
        .filter_map(|spec| Some((FrameworkId::of_distribution(&spec.name)?, spec)))
        .filter(needs_choice)
        .collect();
    let mut others = asked.clone();
    others.retain(|spec| is_typed && FrameworkId::of_distribution(&spec.name).is_none());
    if let (Some(unknown), true) = (others.first(), members.is_empty() && !typed.is_empty()) {
        return Err(not_recommendable(stack, &unknown.name));
    }

    let mut all = Vec::new();
    all.extend(
        (!members.is_empty()).then(|| together::recommend(stack, &members, &others, is_typed)),
    );
    if all.is_empty() && frameworks.is_empty() {
        let usual = FrameworkId::ALL.into_iter().filter(|id| *id != FrameworkId::Triton);
        return Ok(usual.map(|id| recommend(stack, id, None, &[])).collect());
    }
    for (id, spec) in frameworks {
        let earlier: Vec<String> = all.iter().flat_map(|one| one.requirements.clone()).collect();
        let mut found = recommend(stack, id, Some(spec), &earlier);
        let looser = [spec.in_any_build(), spec.in_any_release()];
        let mut looser = looser.iter().map(|spec| recommend(stack, id, Some(spec), &earlier));
        if found.command.is_none()
            && !is_typed
            && let Some(near) = looser.find(|one| one.command.is_some())
        {
            found = Recommendation {
                reason: format!("{} {}", reasons::FILES_DO_NOT_WORK, near.reason),
                ..near
            };
        }
        all.push(found);
    }
    Ok(all)
}

fn not_recommendable(stack: &Stack, name: &str) -> String {
    if is_relevant(name) {
        return format!(
            "'{name}' is not a framework. Ask for the framework that uses it, such as torch"
        );
    }
    let frameworks = FrameworkId::ALL.map(|id| id.to_string());
    let known = frameworks.iter().chain(stack.matrix.releases().package.keys());
    let suggestion = text::suggestion(name, known.map(String::as_str));
    format!(
        "the compatibility table does not list '{name}', so no release can be recommended{suggestion}"
    )
}

/// `earlier` are the requirements of the other frameworks that are to share its environment.
pub fn recommend(
    stack: &Stack,
    id: FrameworkId,
    spec: Option<&Spec>,
    earlier: &[String],
) -> Recommendation {
    if let Some(reason) = reasons::why_no_framework_works(stack) {
        return Recommendation::nothing(stack, id, reason);
    }
    let wanted = |build: &Published| spec.is_none_or(|spec| is_asked_for(build, spec));
    let mut chosen = best(stack, id, &wanted);
    let mut sentences = vec![reasons::why_no_newer(stack, id, &wanted, chosen.as_ref())];
    sentences.extend(reasons::with_newer_driver(stack, id, &wanted, chosen.as_ref()));
    if let Some(alone) = chosen.as_ref().filter(|_| !earlier.is_empty()) {
        let empty = Environment { packages: PackageSpecs::default(), frameworks: Vec::new() };
        let shared = [empty.with(stack, earlier)];
        let beside = text::list(earlier);
        match best_after(stack, id, &wanted, &|alone| admit(stack, &shared, &alone)) {
            Some(other) if other.requirements == alone.requirements => {}
            Some(other) => {
                sentences = vec![format!("This is the latest build that works beside {beside}.")];
                chosen = Some(other);
            }
            None => sentences.push(format!("It cannot share an environment with {beside}.")),
        }
    }
    let Some(chosen) = chosen else {
        return Recommendation::nothing(stack, id, sentences.join(" "));
    };
    sentences.extend(reasons::remarks(stack, &chosen));
    let change = change_framework(stack, &chosen.build, &chosen.requirements);
    sentences.push(change.remarks().trim().to_owned());
    let is_tagged = id == FrameworkId::Torch && !chosen.build.wheel.default;
    let lines = is_tagged
        .then(|| project::index_lines(stack, chosen.build.key.variant.as_str(), &[id.to_string()]));
    Recommendation {
        pyproject: lines.flatten(),
        ..Recommendation::of(stack, id, chosen.requirements, &change.steps, &sentences)
    }
}

/// A plain name asks for any GPU build; a CUDA in its name, tag or extra narrows that.
fn is_asked_for(build: &Published, spec: &Spec) -> bool {
    let has = |cuda: Version| {
        build.wheel.cuda.as_ref().is_some_and(|own| own.numbers().starts_with(cuda.numbers()))
    };
    spec.allows(build.version) && spec.cuda_hints().all(has)
}
