//! The locks of Poetry 1 have markers only on the dependencies between packages. What the project
//! itself asks for is in its `pyproject.toml`, or else has to be worked out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{PoetryLock, PoetryPackage, parse_marker};
use crate::requirements::files::graph::{Gap, Graph, Id, ROOT};
use crate::requirements::files::indexes::Indexes;
use crate::requirements::files::pyproject::{self, Pyproject};
use crate::requirements::files::reader::FileReader;
use crate::requirements::files::{Unread, format, left_out, poetry_range};
use crate::requirements::spec::Marker;
use crate::requirements::{Spec, leading_name};

/// Real locks have one for each platform or Python.
const MAX_ENTRIES_OF_ONE_NAME: usize = 64;

/// All entries of one name. Dependencies lead to its node, and that leads to one of them.
struct Name<'a> {
    id: Id,
    entries: Vec<(Id, &'a PoetryPackage, Spec)>,
}

type Names<'a> = BTreeMap<String, Name<'a>>;

pub fn read(
    reader: &mut FileReader,
    path: &Path,
    lock: &PoetryLock,
    project: Option<&Pyproject>,
) -> Result<(), String> {
    let declared = project.and_then(|project| read_declared(reader, path, project));
    let graph = &mut reader.contents.graph;
    let names = place(graph, path, lock)?;
    for name in names.values() {
        for (id, package, _) in &name.entries {
            for (needed, marker) in dependencies(package)? {
                names.get(&needed).map_or(Ok(()), |to| graph.link(*id, to.id, marker))?;
            }
        }
        link_entries(graph, name, declared.is_some())?;
    }
    let Some(declared) = declared else { return link_likely_roots(reader, lock, &names) };
    for (id, wanted) in declared {
        let Some(name) = names.get(&wanted.name) else { continue };
        graph.link(id, name.id, Marker::Always)?;
        let meant = name.entries.iter().rfind(|(_, _, locked)| satisfies(locked, &wanted));
        if let Some((entry, ..)) = meant.filter(|_| name.entries.len() > 1) {
            graph.switch_on(id, switch(*entry));
        }
    }
    Ok(())
}

/// Takes the project's graph, with its extras and groups, and gives the packages that were in it.
fn read_declared(
    reader: &mut FileReader,
    path: &Path,
    project: &Pyproject,
) -> Option<Vec<(Id, Spec)>> {
    let mut indexes = Indexes::default();
    let mut own = FileReader::new(reader.load, reader.sources, reader.chosen, &mut indexes);
    pyproject::read(&mut own, path, project).ok()?;
    reader.contents.graph = own.contents.graph;
    reader.contents.extras = own.contents.extras;
    Some(reader.contents.graph.take_specs())
}

fn place<'a>(graph: &mut Graph, path: &Path, lock: &'a PoetryLock) -> Result<Names<'a>, String> {
    let mut names = Names::new();
    for package in &lock.package {
        let spec = lock.spec(package, path)?;
        let id = graph.node(Some(spec.clone()))?;
        let new = Name { id: graph.node(None)?, entries: Vec::new() };
        let name = names.entry(spec.name.clone()).or_insert(new);
        if name.entries.len() >= MAX_ENTRIES_OF_ONE_NAME {
            return Err(format!(
                "{} has more than the limit of {MAX_ENTRIES_OF_ONE_NAME} entries",
                spec.name
            ));
        }
        name.entries.push((id, package, spec));
    }
    Ok(names)
}

fn dependencies(package: &PoetryPackage) -> Result<Vec<(String, Marker)>, String> {
    let mut all = Vec::new();
    for (name, entries) in &package.dependencies {
        for entry in format::one_or_many(entries) {
            let marker = parse_marker(entry.get("markers").and_then(toml::Value::as_str))
                .map_err(|problem| format!("the dependency {name}: {problem}"))?;
            // The lock has the dependencies of only those extras that something asks for.
            all.push((leading_name(name), marker.with_all_extras()));
        }
    }
    Ok(all)
}

fn switch(entry: Id) -> String {
    format!("entry {entry}")
}

fn satisfies(locked: &Spec, wanted: &Spec) -> bool {
    let variant = |spec: &Spec| spec.index.as_ref().map(|index| index.variant.clone());
    locked.pinned().is_none_or(|version| wanted.allows(&version))
        && (wanted.wheels.is_empty() || wanted.wheels == locked.wheels)
        && locked.from_source == wanted.from_source
        && variant(locked) == variant(wanted)
        && (wanted.variant == locked.variant || wanted.variant.is_none() && wanted.index.is_some())
}

/// The entry that the project asks for, or else the newest that suits the Python.
fn link_entries(graph: &mut Graph, name: &Name, has_project: bool) -> Result<(), String> {
    let entries = match &name.entries[..] {
        [(only, ..)] => return graph.link(name.id, *only, Marker::Always),
        [(_, _, spec), ..] if !has_project && left_out::is_gpu_framework(spec) => {
            let unread = Unread {
                headline: format!("This poetry.lock has several builds of {}", spec.name),
                advice: "Only its pyproject.toml says which one is for this machine. Keep the two \
                         files in one folder."
                    .into(),
            };
            return graph.add_gap(name.id, Marker::Always, Gap::Any(unread));
        }
        entries => entries,
    };
    let mut taken: Vec<Marker> =
        entries.iter().map(|(id, ..)| Marker::Extra(switch(*id))).collect();
    for (id, package, _) in entries.iter().rev() {
        let suits = poetry_range::of_python(&package.python_versions).unwrap_or_default();
        graph.link(name.id, *id, Marker::Extra(switch(*id)))?;
        graph.link(name.id, *id, Marker::none_of(taken.clone()).and(suits.clone()))?;
        taken.push(suits);
    }
    Ok(())
}

/// A package is there for the project's sake if no other one explains it.
fn link_likely_roots(
    reader: &mut FileReader,
    lock: &PoetryLock,
    names: &Names,
) -> Result<(), String> {
    let required = || lock.package.iter().filter(|package| !package.optional);
    let mut needs = BTreeMap::new();
    for package in required() {
        for (needed, marker) in dependencies(package)? {
            needs.insert((leading_name(&package.name), needed), matches!(marker, Marker::Always));
        }
    }
    // torch 2.0 needs triton on Linux, and triton always needs torch.
    let explained: BTreeSet<&String> = needs
        .iter()
        .filter(|((by, needed), always)| {
            !(**always && needs.contains_key(&(needed.clone(), by.clone())))
        })
        .map(|((_, needed), _)| needed)
        .collect();
    let roots = required().map(|package| leading_name(&package.name));
    for name in roots.filter(|name| !explained.contains(name)).filter_map(|name| names.get(&name)) {
        reader.contents.graph.link(ROOT, name.id, Marker::Always)?;
    }
    for (extra, packages) in &lock.extras {
        let chosen = reader.offer(extra)?;
        for name in packages.iter().filter_map(|name| names.get(&leading_name(name))) {
            reader.contents.graph.link(ROOT, name.id, chosen.clone())?;
        }
    }
    Ok(())
}
