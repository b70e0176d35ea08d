//! Chooses the builds that [`Fix::another_build`] stands for.

use super::candidates::{Candidate, best_after};
use super::environment::{Environment, admit, ways_to_ask};
use crate::judge::stack::Stack;
use crate::report::Severity;
use crate::snapshot::{Framework, FrameworkId};

/// What can take the place of a framework.
pub enum Replacement<'a> {
    /// A build of it, and then one of each other framework that would break beside that build.
    Builds(Vec<Candidate<'a>>),
    /// A build that works only without the other frameworks.
    Apart(Box<Candidate<'a>>),
    Nothing,
}

/// A build must work in each of `environments`: the user may or may not follow the earlier fixes.
pub fn choose<'a>(
    stack: &Stack<'a>,
    framework: &Framework,
    environments: &[Environment],
) -> Replacement<'a> {
    let Some(alone) = better_build(stack, framework, &Some) else { return Replacement::Nothing };
    let fits = |candidate| admit(stack, environments, &candidate);
    if let Some(candidate) = better_build(stack, framework, &fits) {
        return Replacement::Builds(vec![candidate]);
    }
    match with_others(stack, environments, &alone) {
        Some(builds) => Replacement::Builds(builds),
        None => Replacement::Apart(Box::new(alone)),
    }
}

/// A build of the framework that works here: of the user's own release, if that has one.
fn better_build<'a>(
    stack: &Stack<'a>,
    framework: &Framework,
    fits: &dyn Fn(Candidate<'a>) -> Option<Candidate<'a>>,
) -> Option<Candidate<'a>> {
    let (id, release) = (framework.id, framework.release());
    let same_release =
        best_after(stack, id, &|build| Some(build.version) == release.as_ref(), fits);
    same_release
        .filter(|candidate| candidate.worst() == Severity::Note)
        .or_else(|| best_after(stack, id, &|_| true, fits))
}

/// This build, and a new one of each framework that it would harm.
fn with_others<'a>(
    stack: &Stack<'a>,
    environments: &[Environment],
    alone: &Candidate<'a>,
) -> Option<Vec<Candidate<'a>>> {
    let now = environments.first()?;
    let mut ways = ways_to_ask(alone).into_iter();
    let (first, mut after) =
        ways.find_map(|requirements| now.install(stack, alone, requirements))?;
    let harmed: Vec<FrameworkId> = now.harmed(stack, &after, alone.build.id);
    let mut builds = vec![first];
    for framework in now.frameworks.iter().filter(|framework| harmed.contains(&framework.id)) {
        let fits = |candidate| admit(stack, std::slice::from_ref(&after), &candidate);
        let build = better_build(stack, framework, &fits)?;
        after = after.with(stack, &build.requirements);
        builds.push(build);
    }
    Some(builds).filter(|builds| builds.len() > 1)
}
