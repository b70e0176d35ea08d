//! Where nothing works: what is in the way, and what works without it. Each guess is one more
//! search, with that thing taken away.

use std::rc::Rc;

use super::ladder::{Ladder, NEAREST};
use super::search::{Proposal, Search};
use super::trial::Environment;
use crate::install::TORCH;
use crate::matrix::profiles::profile;
use crate::snapshot::{Framework, Os};

pub enum Obstacle {
    Windows,
    Glibc,
    /// With their labels.
    OtherFrameworks(Vec<String>),
    /// Those of which no release works here.
    Packages(Vec<String>),
    /// A package that works, but not beside the rest.
    Clash(String),
    /// A requirement on a package that the search does not choose.
    Pin(String),
}

pub struct Way<'a> {
    pub obstacle: Obstacle,
    /// None if nothing is left to install.
    pub without: Option<Proposal<'a>>,
}

/// `ladder` is what may change once the obstacle is gone. Empty if the hardware is in the way.
pub fn find<'a>(search: &Search<'a>, ladder: &Ladder) -> Vec<Way<'a>> {
    let in_environment = frameworks(search, ladder)
        .or_else(|| numpy(search, ladder))
        .or_else(|| packages(search, ladder));
    let Some(system) = system(search, ladder) else { return Vec::from_iter(in_environment) };
    [system].into_iter().chain(in_environment.filter(|way| way.without.is_some())).collect()
}

/// The search on another machine. What the builds did by themselves does not hold there.
pub fn on_machine<'a>(search: &Search<'a>, environment: Environment<'a>) -> Search<'a> {
    Search::new(Rc::new(environment.check()), search.members.id, Vec::new())
}

fn system<'a>(search: &Search<'a>, ladder: &Ladder) -> Option<Way<'a>> {
    let environment = &search.now.environment;
    let host = &environment.machine.host;
    let (obstacle, mut elsewhere) = match host.os {
        Os::Windows => {
            let in_wsl = environment.edited(|machine| {
                machine.host.os = Os::Wsl;
                machine.use_new_python(machine.python_version().cloned());
            });
            (Obstacle::Windows, in_wsl)
        }
        _ if host.glibc.is_some() && !search.members.packages.is_empty() => {
            (Obstacle::Glibc, environment.edited(|machine| machine.host.glibc = None))
        }
        Os::Linux | Os::Wsl => return None,
    };
    elsewhere.packages.ask_for(search.members.installed_to_take_along(&search.goal));
    // There it gets an environment of its own.
    let elsewhere = elsewhere.without(&other_names(search));
    let alone_here = search.moved_to(environment.without(&other_names(search)));
    let without = on_machine(search, elsewhere).first(ladder)?;
    alone_here.first(ladder).is_none().then_some(Way { obstacle, without: Some(without) })
}

fn others<'s>(search: &'s Search) -> impl Iterator<Item = &'s Framework> {
    let all = search.now.frameworks.iter();
    all.filter(|other| other.id != search.members.id && profile(other.id).companion_of.is_none())
}

fn other_names(search: &Search) -> Vec<String> {
    others(search).map(|other| other.distribution.clone()).collect()
}

fn frameworks<'a>(search: &Search<'a>, ladder: &Ladder) -> Option<Way<'a>> {
    let mut names = other_names(search);
    if names.is_empty() {
        return None;
    }
    // What is on top of PyTorch would bring it back.
    if names.iter().any(|name| name == TORCH) {
        names.extend(search.now.job.packages.others().map(|spec| spec.name.clone()));
    }
    let without = search.moved_to(search.now.environment.without(&names)).first(ladder)?;
    let labels = others(search).map(Framework::label).collect();
    Some(Way { obstacle: Obstacle::OtherFrameworks(labels), without: Some(without) })
}

/// Only an old PyTorch may work here, and that refuses NumPy 2.
fn numpy<'a>(search: &Search<'a>, ladder: &Ladder) -> Option<Way<'a>> {
    let spec = search.now.environment.packages.all().find(|spec| spec.name == "numpy")?;
    let rest = search.leaving_out(std::slice::from_ref(&spec.name));
    let without = rest.first(ladder).filter(|found| found.change.numpy.is_some())?;
    Some(Way { obstacle: Obstacle::Pin(spec.as_requirement()), without: Some(without) })
}

fn packages<'a>(search: &Search<'a>, ladder: &Ladder) -> Option<Way<'a>> {
    let names: Vec<String> = search.members.packages.iter().map(|one| one.name.clone()).collect();
    if names.is_empty() {
        return None;
    }
    let without = |gone: &[String]| search.moved_to(search.now.environment.without(gone));
    // They do work, only no better than now.
    if !search.goal.is_empty() && without(&[]).first(ladder).is_some() {
        return None;
    }
    // The hardware may suit no build of the framework at all.
    let bare = without(&[names.clone(), other_names(search)].concat());
    if bare.members.current.is_some() {
        bare.first(NEAREST)?;
    }
    let works_alone = |name: &String| {
        let mut rest = other_names(search);
        rest.extend(names.iter().filter(|other| *other != name).cloned());
        !rest.is_empty() && without(&rest).first(ladder).is_some()
    };
    let hopeless: Vec<String> = names.iter().filter(|name| !works_alone(name)).cloned().collect();
    // The other frameworks may lose the libraries of a PyTorch that only these packages bring.
    let rest_without = |gone: &[String]| {
        let mut rest = search.leaving_out(gone);
        rest.before = Rc::clone(&search.before);
        rest
    };
    if !hopeless.is_empty() {
        let rest = rest_without(&hopeless);
        let is_empty = rest.members.current.is_none() && rest.members.packages.is_empty();
        let without = if is_empty { None } else { rest.first(ladder) };
        return Some(Way { obstacle: Obstacle::Packages(hopeless), without });
    }
    // Each works by itself, so two of them disagree.
    names.iter().rev().find_map(|name| {
        let without = rest_without(std::slice::from_ref(name)).first(ladder)?;
        Some(Way { obstacle: Obstacle::Clash(name.clone()), without: Some(without) })
    })
}
