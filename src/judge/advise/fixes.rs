//! Puts what the search finds into the findings that ask for it.

use std::cell::LazyCell;

use super::change::Change;
use super::choices::{self, Choice, asks_at, lead_of};
use super::ladder::{NEAREST, NEWEST};
use super::obstacle::{self, Obstacle, Way};
use super::search::{Proposal, Search};
use super::trial::cudnn_of;
use super::{edits, paths, reasons};
use crate::judge::fixes::build;
use crate::judge::stack::Stack;
use crate::report::{Deferred, Finding, Fix, Severity};
use crate::snapshot::{Fact, Framework};
use crate::util::text;

pub fn complete_fixes(stack: &Stack, findings: &mut [Finding]) {
    fill_in_reinstalls(stack, findings);
    let choices = choices::choose(stack, findings);
    choices.iter().for_each(|choice| fill_in(stack, choice, findings));
    for choice in &choices {
        put_first_where_moved(stack, choice, findings);
    }
    paths::combine(stack.machine, findings);
}

/// One change serves all that ask.
fn fill_in(stack: &Stack, Choice { search, smallest }: &Choice, findings: &mut [Finding]) {
    let id = search.members.id;
    let matters = search.goal.iter().any(|finding| finding.severity() > Severity::Note);
    let smallest = smallest.as_deref();
    let newest = LazyCell::new(|| {
        let is_other = |newest: &Proposal| {
            smallest.is_some_and(|first| {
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
    for finding in findings {
        let Some(mut place) = asks_at(stack, finding, id) else { continue };
        finding.fixes.retain(|fix| lead_of(stack, fix) != Some(id));
        let mends = |one: &&Proposal| one.change.mends(finding, &search.now, &one.after);
        let Some(first) = smallest.filter(mends) else {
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
        finding.fixes.splice(place..place, fixes);
    }
}

/// A first fix that also replaces another framework leaves no use for a library for the old one.
fn put_first_where_moved(stack: &Stack, choice: &Choice, findings: &mut [Finding]) {
    let Some(Proposal { change, after }) = choice.smallest.as_deref() else { return };
    if change.builds.len() < 2 {
        return;
    }
    let fix = as_fix(stack, change, smallest_in_words(stack, change));
    if findings.iter().all(|finding| finding.fixes.first() != Some(&fix)) {
        return;
    }
    for finding in findings {
        let is_moved = change.builds.iter().any(|build| finding.framework == Some(build.id));
        if is_moved
            && choice.search.now.has(finding)
            && change.mends(finding, &choice.search.now, after)
        {
            finding.fixes.retain(|other| *other != fix);
            finding.fixes.insert(0, fix.clone());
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
        let Some(without) = &way.without else { return Some(Fix::advice(none)) };
        if !without.change.mends(finding, &search.now, &without.after)
            && !names.iter().any(|name| finding.is_about(name))
        {
            return None;
        }
        if is_enough(without) {
            return Some(Fix::advice(format!("{none} Leave it out.")));
        }
        let text = format!("{none} Leave it out, and use {} instead.", moves(&without.change));
        let change = Change { left_out: names.to_vec(), ..without.change.clone() };
        Some(as_fix(stack, &change, text))
    };
    match &way.obstacle {
        Obstacle::Packages(names) => return leave_out(names, "here"),
        Obstacle::Clash(name) => {
            return leave_out(std::slice::from_ref(name), "beside the rest");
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
        Obstacle::Pin(pin) => as_fix(
            stack,
            change,
            format!("{pin} is in the way. Drop it, and use {} instead.", moves(change)),
        ),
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
