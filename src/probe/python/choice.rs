//! Chooses the job's Python: the usual one, or an environment of the project.

use std::path::{Path, PathBuf};

use super::interpreter::Interpreter;
use super::search::{self, Search};
use super::{describe, read_found};
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::software::packages::has_gpu_software;
use crate::snapshot::{Environment, Fact, Failure, Python, PythonSource};

#[derive(Clone)]
pub struct Choice {
    pub python: Fact<Python>,
    pub environments: Fact<Vec<Environment>>,
}

/// One of the project's environments.
#[derive(Clone)]
struct Candidate {
    facts: Environment,
    python: Fact<Python>,
}

pub fn choose(context: &ProbeContext, named: Option<Interpreter>, search: &Search) -> Choice {
    let searching = search.folder().map(|folder| {
        let (its_context, search) = (context.clone(), search.clone());
        context.session.spawn("environments", move |_| candidates(&its_context, &search, folder))
    });
    let usual = Interpreter::usual(named, *search == Search::OnlyPath);
    let is_users_choice = usual.as_ref().is_some_and(|own| own.source != PythonSource::Path);
    let usual = usual.map_or(Fact::Absent, |own| describe(context, own));
    let mut found = match searching.map_or(Ok(Vec::new()), |task| task.result()?) {
        Ok(found) if !found.is_empty() => found,
        Ok(_) => return Choice { python: usual, environments: Fact::Skipped },
        Err(failure) => return Choice { python: usual, environments: Fact::Failed(failure) },
    };

    let is_usual = |candidate: &Candidate| {
        let Some(usual) = usual.known() else { return false };
        let own = files::path(&candidate.facts.prefix);
        // `uv run --with` lays an environment of its own over the project's.
        let site = candidate.python.known().and_then(|python| python.site.as_ref());
        files::is_same(files::path(&usual.prefix), own)
            || site.is_some_and(|site| usual.import_path.contains(site))
    };
    let place_of_usual = found.iter().position(is_usual);
    let keeps_usual = match search {
        Search::In(_) => is_users_choice && place_of_usual.is_some(),
        _ => is_users_choice || usual.known().is_some_and(|own| has_gpu_software(context, own)),
    };
    let chosen = if keeps_usual { place_of_usual } else { pick(&found) };
    let is_unsettled = found.iter().any(|candidate| candidate.facts.has_gpu_software);
    let python = match chosen {
        Some(place) if chosen != place_of_usual => found[place].python.clone(),
        None if !keeps_usual && is_unsettled => Fact::Skipped,
        _ => usual,
    };
    if let Some(place) = chosen {
        found[place].facts.is_chosen = true;
    }
    Choice { python, environments: Fact::Known(found.into_iter().map(|one| one.facts).collect()) }
}

fn candidates(
    context: &ProbeContext,
    search: &Search,
    folder: PathBuf,
) -> Result<Vec<Candidate>, Failure> {
    let mut candidates = Vec::new();
    for layout in search::environments(folder, context.session.deadline)? {
        let is_named = matches!(search, Search::In(own) if files::is_same(own, &layout.prefix));
        // An installer keeps a Python of its own beside the one that it makes for the app.
        let may_be_a_tool = layout.is_installation() && !is_named;
        let prefix = files::text(&layout.prefix);
        let python = read_found(context, layout);
        let has_gpu_software = python.known().is_some_and(|own| has_gpu_software(context, own));
        if has_gpu_software || !may_be_a_tool {
            let facts = Environment { prefix, has_gpu_software, is_chosen: false };
            candidates.push(Candidate { facts, python });
        }
    }
    Ok(candidates)
}

/// The nearest `.venv`, else the only one with GPU software, else the only one.
fn pick(found: &[Candidate]) -> Option<usize> {
    let only = |test: &dyn Fn(&Environment) -> bool| {
        let mut passing = (0..found.len()).filter(|place| test(&found[*place].facts));
        passing.next().filter(|_| passing.next().is_none())
    };
    let depth = |one: &Environment| Path::new(&one.prefix).components().count();
    let least = found.iter().map(|candidate| depth(&candidate.facts)).min()?;
    only(&|one| Path::new(&one.prefix).ends_with(".venv") && depth(one) == least)
        .or_else(|| only(&|one| one.has_gpu_software))
        .or_else(|| only(&|_| true))
}
