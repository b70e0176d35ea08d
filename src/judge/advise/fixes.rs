//! Puts what the search finds into the findings that ask for it.

use std::cell::LazyCell;
use std::rc::Rc;

use super::change::Change;
use super::ladder::{NEAREST, NEWEST, SMALLEST};
use super::obstacle::{self, Obstacle, Way};
use super::search::{Proposal, Search};
use super::trial::{Environment, cudnn_of, lacks_libraries};
use super::{edits, paths, reasons};
use crate::judge::fixes::build;
use crate::judge::stack::Stack;
use crate::matrix::profiles::profile;
use crate::report::{Deferred, Finding, Fix, Policy, Severity, Step};
use crate::requirements::is_relevant;
use crate::snapshot::{Fact, Framework, FrameworkId};
use crate::util::text;

pub fn complete_fixes(stack: &Stack, findings: &mut [Finding]) {
    fill_in_reinstalls(stack, findings);
    let leads: Vec<FrameworkId> = FrameworkId::ALL
        .into_iter()
        .filter(|id| findings.iter().any(|finding| asks_at(stack, finding, *id).is_some()))
        .collect();
    let wheels = wheels_of_first_fixes(findings);
    // Most checks have nothing to install, and need no trial.
    if !leads.is_empty() {
        let now = Rc::new(Environment::of(stack, stack.job.gpus).check());
        let mut followed = wheels;
        for id in leads {
            // An earlier framework's fix may have mended them.
            if findings.iter().all(|finding| asks_at(stack, finding, id).is_none()) {
                continue;
            }
            let later = (!followed.is_empty()).then(|| now.environment.after(&followed).check());
            let mut search = Search::new(Rc::clone(&now), id, goal(stack, findings, id));
            search.later = later.map(Rc::new);
            followed.extend(fill_in(stack, &search, findings));
        }
    }
    paths::combine(stack.machine, findings);
}

/// Where among its fixes a finding asks for a change of this framework, or of what is on top of it.
fn asks_at(stack: &Stack, finding: &Finding, id: FrameworkId) -> Option<usize> {
    finding.fixes.iter().position(|fix| lead_of(stack, fix) == Some(id))
}

fn lead_of(stack: &Stack, fix: &Fix) -> Option<FrameworkId> {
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

/// One change serves all that ask. Returns its steps, if it is the first fix of any.
fn fill_in(stack: &Stack, search: &Search, findings: &mut [Finding]) -> Vec<Step> {
    let id = search.members.id;
    let matters = search.goal.iter().any(|finding| finding.severity() > Severity::Note);
    let smallest = search.first(SMALLEST);
    let newest = LazyCell::new(|| {
        let is_other = |newest: &Proposal| {
            smallest.as_ref().is_some_and(|first| {
                first.change.requirements != newest.change.requirements
                    && !newest.change.moved.is_empty()
            })
        };
        search.first(NEWEST).filter(is_other)
    });
    let ways = LazyCell::new(|| match smallest {
        None if matters => obstacle::find(search, NEAREST),
        _ => Vec::new(),
    });
    let mut followed = Vec::new();
    for finding in findings.iter_mut() {
        let Some(mut place) = asks_at(stack, finding, id) else { continue };
        finding.fixes.retain(|fix| lead_of(stack, fix) != Some(id));
        let mends = |one: &&Proposal| one.change.mends(finding, &search.now, &one.after);
        let Some(first) = smallest.as_ref().filter(mends) else {
            let fixes = ways.iter().filter_map(|way| around(stack, search, way, finding));
            let fixes: Vec<Fix> = fixes.collect();
            finding.fixes.extend(fixes);
            if finding.fixes.is_empty() {
                finding.fixes.push(none_works(search, finding));
            }
            continue;
        };
        if place > 0 && only_pins_cudnn(search, &first.change) {
            continue;
        }
        // A new driver keeps every package, so it comes first where one cannot follow.
        if !first.change.stuck.is_empty() {
            place = finding.fixes.len();
        }
        let mut fixes = vec![as_fix(stack, &first.change, smallest_in_words(stack, &first.change))];
        if place == 0 && finding.severity() > Severity::Note {
            fixes.extend(newest.as_ref().filter(mends).map(|newest| {
                let text = format!("Use the newest that works: {}.", moves(&newest.change));
                as_fix(stack, &newest.change, text)
            }));
        }
        if place == 0 {
            followed.clone_from(&first.change.steps);
        }
        finding.fixes.splice(place..place, fixes);
    }
    if let Some(first) = smallest.as_ref().filter(|_| !followed.is_empty()) {
        share(stack, search, first, findings);
    }
    followed
}

/// Another framework needs no change of its own if this one mends it, as by a newer NVRTC.
fn share(stack: &Stack, search: &Search, first: &Proposal, findings: &mut [Finding]) {
    for finding in findings {
        let Some(place) = finding.fixes.iter().position(|fix| lead_of(stack, fix).is_some()) else {
            continue;
        };
        let is_there = finding.framework.is_some_and(|id| first.after.framework(id).is_some());
        if is_there
            && search.now.has(finding)
            && first.change.mends(finding, &search.now, &first.after)
        {
            finding.fixes.retain(|fix| lead_of(stack, fix).is_none());
            let fix = as_fix(stack, &first.change, smallest_in_words(stack, &first.change));
            finding.fixes.insert(place, fix);
        }
    }
}

/// Then it says no more than the fix that installs that cuDNN.
fn only_pins_cudnn(search: &Search, change: &Change) -> bool {
    let ([build], Some(current)) = (&change.builds[..], &search.members.current) else {
        return false;
    };
    change.moved.len() == 2
        && change.packages.is_empty()
        && current.release().as_ref() == Some(build.version)
        && build::is_build_of(build, current)
        && cudnn_of(current).is_some()
}

fn moves(change: &Change) -> String {
    text::list(&change.moved)
}

pub fn smallest_in_words(stack: &Stack, change: &Change) -> String {
    let own = text::list(stack.machine.python_version().map(|own| own.release()));
    match (&change.python, change.builds.first()) {
        (Some(python), _) if change.moved.is_empty() => {
            format!("Use Python {python}, and change nothing else.")
        }
        (Some(python), _) => format!(
            "Python {own} is in the way. Use Python {python} with {} instead.",
            moves(change)
        ),
        (None, Some(build)) if change.is_reinstall && change.moved.is_empty() => format!(
            "Install the published build of {}. Your copy differs from it.",
            text::list(stack.framework(build.id).map(Framework::label))
        ),
        (None, _) => format!("Use {} instead.", moves(change)),
    }
}

fn as_fix(stack: &Stack, change: &Change, first: String) -> Fix {
    let mut sentences = [vec![first], change.remarks()].concat();
    if !change.is_for_conda && matches!(stack.machine.toolkits, Fact::Skipped | Fact::Failed(_)) {
        sentences
            .extend(change.builds.first().and_then(|build| reasons::system_needs(stack, build)));
    }
    sentences.extend(edits::needed(stack, change));
    Fix::new(sentences.join(" "), change.steps_to_type(stack))
}

/// The fix that goes around an obstacle, if that is what this finding needs.
fn around(stack: &Stack, search: &Search, way: &Way, finding: &Finding) -> Option<Fix> {
    let leave_out = |names: &[String], place: &str| {
        let is_enough = |without: &Proposal| {
            without.change.moved.is_empty() || names.iter().any(|name| finding.is_about(name))
        };
        let none = format!("No known release of {} works {place}.", text::list(names));
        let Some(without) = &way.without else { return Fix::advice(none) };
        if is_enough(without) {
            return Fix::advice(format!("{none} Leave it out."));
        }
        let text = format!("{none} Leave it out, and use {} instead.", moves(&without.change));
        as_fix(stack, &without.change, text)
    };
    match &way.obstacle {
        Obstacle::Packages(names) => return Some(leave_out(names, "here")),
        Obstacle::Clash(name) => {
            return Some(leave_out(std::slice::from_ref(name), "beside the rest"));
        }
        _ => {}
    }
    let without = way.without.as_ref()?;
    let (change, all) = (&without.change, text::list(&without.change.requirements));
    if !change.mends(finding, &search.now, &without.after) {
        return None;
    }
    Some(match &way.obstacle {
        Obstacle::Windows => Fix::advice(format!(
            "Windows is in the way. Use WSL or Linux, where this works: {all}."
        )),
        Obstacle::Glibc => Fix::advice(reasons::glibc_is_in_the_way(stack, &all)),
        Obstacle::OtherFrameworks(labels) => Fix::advice(format!(
            "Use {all} instead, in an environment of its own. It cannot share one with {}.",
            text::list(labels)
        )),
        Obstacle::Packages(_) | Obstacle::Clash(_) => return None,
    })
}

fn none_works(search: &Search, finding: &Finding) -> Fix {
    let subject = finding.subject().unwrap_or_else(|| search.members.id.to_string());
    if finding.framework.is_none() && search.now.fails(search.members.id) {
        let id = search.members.id;
        return Fix::advice(format!("Mend {id} first. It decides which {subject} can work."));
    }
    if finding.framework.is_none() {
        return Fix::advice(format!(
            "No other known release of {subject} works better here. Use a build for this machine, \
             or compile it here."
        ));
    }
    let newest = reasons::what_stops(search, &search.published);
    let why = newest.map(|why| format!(" Of the newest: {why}")).unwrap_or_default();
    Fix::advice(format!("No other known build works better on this machine.{why}"))
}

fn fill_in_reinstalls(stack: &Stack, findings: &mut [Finding]) {
    for fix in findings.iter_mut().flat_map(|finding| &mut finding.fixes) {
        let Some(Deferred::Reinstall(id)) = fix.deferred else { continue };
        if let Some(framework) = stack.frameworks.iter().find(|framework| framework.id == id) {
            *fix = build::reinstall(stack, framework);
        }
    }
}
