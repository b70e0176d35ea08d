//! Chooses one change for each framework that a report's findings ask about, so that all the
//! first fixes can be followed together.

use std::rc::Rc;

use super::change::Change;
use super::ladder::SMALLEST;
use super::search::{Proposal, Search};
use super::trial::{Environment, Trial, lacks_libraries};
use crate::judge::stack::Stack;
use crate::matrix::profiles::profile;
use crate::report::{Deferred, Finding, Fix, Policy, Step};
use crate::requirements::is_relevant;
use crate::snapshot::FrameworkId;

pub struct Choice<'a> {
    pub search: Search<'a>,
    /// Several frameworks may share one.
    pub smallest: Option<Rc<Proposal<'a>>>,
}

pub fn choose<'a>(stack: &Stack<'a>, findings: &[Finding]) -> Vec<Choice<'a>> {
    let is_asked = |id: &FrameworkId| findings.iter().any(|one| asks_at(stack, one, *id).is_some());
    let leads: Vec<FrameworkId> = FrameworkId::ALL.into_iter().filter(is_asked).collect();
    // Most checks have nothing to install, and need no trial.
    if leads.is_empty() {
        return Vec::new();
    }
    let now = Rc::new(Environment::of(stack, stack.job.gpus).check());
    let wheels = wheels_of_first_fixes(findings);
    let after = |firsts: &[Rc<Proposal>]| {
        let followed = [wheels.clone(), steps_of(firsts)].concat();
        (!followed.is_empty()).then(|| Rc::new(now.environment.after(&followed).check()))
    };
    let mut choices: Vec<Choice> = Vec::new();
    // The changes so far that are the first fix of some finding.
    let mut firsts: Vec<Rc<Proposal>> = Vec::new();
    for id in leads {
        let mut search = Search::new(Rc::clone(&now), id, goal(stack, findings, id));
        // The fix for another framework may be enough, as by a newer NVRTC.
        if let Some(shared) = firsts.iter().find(|first| serves(first, &search)) {
            choices.push(Choice { search, smallest: Some(Rc::clone(shared)) });
            continue;
        }
        search.later = after(&firsts);
        let mut smallest = search.first(SMALLEST).map(Rc::new);
        let comes_first = search.goal.iter().any(|one| asks_at(stack, one, id) == Some(0));
        let reaches_others = firsts.iter().chain(&smallest).any(|one| one.change.reaches_others());
        if comes_first && reaches_others && !firsts.is_empty() {
            let is_first = |choice: &&mut Choice<'a>| {
                choice.smallest.iter().any(|own| firsts.iter().any(|first| Rc::ptr_eq(own, first)))
            };
            let earlier: Vec<&mut Choice> = choices.iter_mut().filter(is_first).collect();
            smallest = one_for_all(&now, &firsts, &search)
                .map(Rc::new)
                .filter(|all| earlier.iter().all(|choice| mends_any(all, &choice.search)));
            if smallest.is_some() {
                earlier.into_iter().for_each(|choice| choice.smallest.clone_from(&smallest));
                firsts.clear();
            }
        }
        firsts.extend(smallest.clone().filter(|own| comes_first && own.change.stuck.is_empty()));
        choices.push(Choice { search, smallest });
    }
    // A way around an obstacle is looked for last, so it must suit all the others.
    for choice in choices.iter_mut().filter(|choice| choice.smallest.is_none()) {
        choice.search.later = after(&firsts);
    }
    choices
}

fn steps_of(proposals: &[Rc<Proposal>]) -> Vec<Step> {
    proposals.iter().flat_map(|one| one.change.steps.clone()).collect()
}

fn serves(proposal: &Proposal, search: &Search) -> bool {
    let (id, now) = (search.members.id, &search.now);
    let is_mended =
        |one: &Finding| now.has(one) && proposal.change.mends(one, now, &proposal.after);
    proposal.after.framework(id).is_some()
        && !proposal.after.fails(id)
        && search.goal.iter().all(is_mended)
}

fn mends_any(proposal: &Proposal, search: &Search) -> bool {
    search.goal.iter().any(|one| proposal.change.mends(one, &search.now, &proposal.after))
}

/// A new Python, or a move of another framework, would undo a separate fix. So the search goes on
/// from where the earlier changes end, and all become one.
fn one_for_all<'a>(
    now: &Trial<'a>,
    earlier: &[Rc<Proposal<'a>>],
    search: &Search<'a>,
) -> Option<Proposal<'a>> {
    let between = Rc::new(now.environment.after(&steps_of(earlier)).check());
    let goal = search.goal.iter().filter(|finding| between.has(finding)).cloned().collect();
    let last = Search::new(between, search.members.id, goal).first(SMALLEST)?;
    let mut changes = earlier.iter().map(|one| one.change.clone()).chain([last.change]);
    let mut change = changes.next()?;
    changes.for_each(|next| change.join(next));
    Some(Proposal { change, after: last.after })
}

/// Where among its fixes a finding asks for a change of this framework, or of what is on top of it.
pub fn asks_at(stack: &Stack, finding: &Finding, id: FrameworkId) -> Option<usize> {
    finding.fixes.iter().position(|fix| lead_of(stack, fix) == Some(id))
}

pub fn lead_of(stack: &Stack, fix: &Fix) -> Option<FrameworkId> {
    match fix.deferred? {
        Deferred::AnotherBuild(id) => {
            let parent = profile(id).companion_of;
            Some(parent.filter(|parent| stack.framework(*parent).is_some()).unwrap_or(id))
        }
        Deferred::AnotherSet => Some(FrameworkId::Torch),
        Deferred::Reinstall(_) => None,
    }
}

/// The worst findings that ask. A lesser one is no reason for a larger change.
fn goal(stack: &Stack, findings: &[Finding], id: FrameworkId) -> Vec<Finding> {
    let asking = || findings.iter().filter(|finding| asks_at(stack, finding, id).is_some());
    let worst = asking().map(Finding::severity).max();
    let mut goal = Vec::from_iter(asking().filter(|one| Some(one.severity()) == worst).cloned());
    // Nor are libraries that can be installed by themselves.
    let has_own_fix = |one: &Finding| lacks_libraries(one) && Change::own_steps(one).is_some();
    if !goal.iter().all(has_own_fix) {
        goal.retain(|finding| !has_own_fix(finding));
    }
    goal
}

/// What the report's other fixes put into the environment.
fn wheels_of_first_fixes(findings: &[Finding]) -> Vec<Step> {
    let is_of_wheels = |step: &&Step| {
        let Step::Install(install) = step else { return false };
        let mut names = install.items.iter().filter_map(|item| item.name());
        install.target.is_none()
            && !install.is_forced
            && names.any(|name| name.starts_with("nvidia-") && is_relevant(name))
    };
    let shown = Policy::default().counted(findings.to_vec());
    let first_fixes = shown.iter().filter_map(|finding| finding.fixes.first());
    first_fixes.flat_map(Fix::steps).filter(is_of_wheels).cloned().collect()
}
