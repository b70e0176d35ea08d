//! The commands that put an install into a uv project's own file, so that `uv sync` keeps it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Install, Installable, PackageIndex};
use crate::snapshot::{Section, Shell, UvProject};

/// Each edit is `--frozen`, and only changes the file. The last command locks and installs.
pub fn commands(install: &Install, project: &UvProject, shell: Shell) -> Vec<String> {
    let uv = |action: &str, words: Vec<String>| {
        let folder = project.folder.iter().flat_map(|folder| ["--project", folder]);
        let words = shell.words(folder.map(str::to_owned).chain(words));
        format!("uv {action} {words}").trim_end().to_owned()
    };
    let mut lines = Vec::new();
    for (section, names) in to_remove(install, project) {
        lines.push(uv("remove --frozen", [option_of(section), names].concat()));
    }
    let in_place =
        Vec::from_iter(install.builds_in_place.then(|| "--no-build-isolation".to_owned()));
    let additions = to_add(install, project);
    let uses_pytorchs_index = matches!(install.index, Some(PackageIndex::Pytorch { .. }));
    if let ([words], false) = (&additions[..], uses_pytorchs_index) {
        lines.push(uv("add", [words.clone(), in_place].concat()));
        return lines;
    }
    lines.extend(explicit_index(install, project, shell));
    lines.extend(additions.into_iter().map(|words| uv("add --frozen", words)));
    let sections = install.items.iter().filter_map(|item| project.sections.get(item.name()?));
    let chosen = BTreeSet::from_iter(sections).into_iter().flat_map(|section| match section {
        Section::Extra(name) => ["--extra".to_owned(), name.clone()],
        Section::Group(name) => ["--group".to_owned(), name.clone()],
    });
    // `uv add` would not remove other packages either.
    lines.push(uv("sync --inexact", chosen.chain(in_place).collect()));
    lines
}

fn option_of(section: Option<&Section>) -> Vec<String> {
    match section {
        Some(Section::Extra(name)) => vec!["--optional".to_owned(), name.clone()],
        Some(Section::Group(name)) => vec!["--group".to_owned(), name.clone()],
        None => Vec::new(),
    }
}

/// `uv add` keeps a package's old extras and its old index, and with them the old CUDA.
fn to_remove<'p>(
    install: &Install,
    project: &'p UvProject,
) -> BTreeMap<Option<&'p Section>, Vec<String>> {
    let mut names = BTreeSet::from_iter(&install.removals);
    for item in &install.items {
        let Installable::Package { name, extras, .. } = item else { continue };
        let has_new_index = install.index.as_ref().is_some_and(|index| index.has(item));
        if !extras.is_empty() || (project.with_source.contains(name) && !has_new_index) {
            names.insert(name);
        }
    }
    names.retain(|name| project.dependencies.contains(name) || project.with_source.contains(name));
    let mut by_section = BTreeMap::<_, Vec<String>>::new();
    for name in names {
        by_section.entry(project.sections.get(name)).or_default().push(name.clone());
    }
    by_section
}

/// The words of each `uv add`. It ties every package of one command to that command's index.
fn to_add(install: &Install, project: &UvProject) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for item in &install.items {
        let needs_index = match &install.index {
            Some(index @ PackageIndex::Pytorch { .. }) => index.has(item),
            other => other.is_some(),
        };
        let section = item.name().and_then(|name| project.sections.get(name));
        groups.entry((section, needs_index)).or_default().extend(item.words());
    }
    let words = |((section, needs_index), items): ((Option<&Section>, bool), Vec<String>)| {
        let index = install.index.iter().filter(|_| needs_index).flat_map(|index| match index {
            PackageIndex::Pytorch { variant, .. } => {
                ["--index".to_owned(), format!("pytorch-{variant}={}", index.url())]
            }
            PackageIndex::Extra(url) => ["--index".to_owned(), url.clone()],
            PackageIndex::Links(url) => ["--find-links".to_owned(), url.clone()],
        });
        [option_of(section), items, index.collect()].concat()
    };
    groups.into_iter().map(words).collect()
}

/// PyTorch's index has old copies of common packages, which uv would prefer unless the index is
/// explicit. No command of uv's can say that.
fn explicit_index(install: &Install, project: &UvProject, shell: Shell) -> Option<String> {
    let index @ PackageIndex::Pytorch { variant, .. } = install.index.as_ref()? else {
        return None;
    };
    let name = format!("pytorch-{variant}");
    if project.indexes.contains(&name) {
        return None;
    }
    let (name, url) = (format!("name = \"{name}\""), format!("url = \"{}\"", index.url()));
    let folder = project.folder.as_ref().map(|folder| format!("{folder}/")).unwrap_or_default();
    let lines = ["", "[[tool.uv.index]]", &name, &url, "explicit = true"];
    Some(shell.append(&format!("{folder}pyproject.toml"), &lines))
}
