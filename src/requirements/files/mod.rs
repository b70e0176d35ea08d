//! Reads the files of `-r`. Every format gives the same plain list.

mod conda;
mod document;
mod foreign;
mod format;
mod graph;
mod indexes;
mod left_out;
mod locks;
mod pip;
mod poetry_range;
mod pyproject;
mod python;
mod reader;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::spec::{Marker, Target};
use super::{Index, Spec, leading_name, validate};
use crate::snapshot::Snapshot;
use crate::util::input::BadInput;
use crate::util::text;
use crate::util::units::Version;
use indexes::Indexes;
use reader::{Contents, Reader};

/// Gives the text of a file.
pub type Load<'a> = &'a dyn Fn(&Path) -> Result<String, BadInput>;
/// Gives the value of an environment variable, unless it is empty.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The files, read before the machine is known.
#[derive(Clone, Debug, Default)]
pub struct Files {
    files: Vec<Contents>,
    indexes: Indexes,
    /// From `--extra`.
    extras: BTreeSet<String>,
}

/// What the files ask for on one machine. Only what meets its marker is here.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    /// In the order of the files.
    pub wanted: Vec<Spec>,
    pub constraints: Vec<Spec>,
    /// These take the place of all else that is asked of a package.
    pub overrides: Vec<Spec>,
    /// Those that serve any package.
    pub indexes: Vec<Index>,
    /// The addresses of all other indexes but PyPI, without credentials.
    pub other_indexes: Vec<String>,
    /// The Python that the project gets, if it cannot have the machine's.
    pub python: Option<Version>,
    /// Whether conda installs a CUDA of its own.
    pub brings_cuda: bool,
    pub unread: Vec<Unread>,
    /// The tool whose settings a `pyproject.toml` or its lock file has, or would get.
    pub tool: Option<Tool>,
}

/// A part of a file that may decide what is installed, and could not be followed.
#[derive(Clone, Debug)]
pub struct Unread {
    pub headline: String,
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Uv,
    Poetry,
}

impl Files {
    /// With no paths, it gives only the indexes that pip's and uv's variables name.
    pub fn read(paths: &[PathBuf], typed_extras: &[String], load: Load) -> Result<Self, BadInput> {
        let variables = &|name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        if paths.iter().filter(|path| *path == Path::new("-")).count() > 1 {
            return Err(BadInput("-r can read standard input only once".into()));
        }
        let extras = typed_extras.iter().map(|name| leading_name(name)).collect();
        let (mut files, mut indexes) = (Vec::new(), Indexes::default());
        for path in paths {
            files.push(Reader::new(load, variables, &extras, &mut indexes).read(path)?);
        }
        if !files.is_empty() {
            typed_extras.iter().try_for_each(|name| check_extra(name, &files))?;
        }
        if files.is_empty() || files.iter().any(|file| !file.names_all_sources) {
            indexes.add_variables(variables, files.iter().find_map(|file| file.tool));
        }
        Ok(Self { files, indexes, extras })
    }

    pub fn on(&self, machine: &Snapshot) -> Listed {
        let tool = self.files.iter().find_map(|file| file.tool);
        let tool = tool.or(self.files.iter().any(|file| file.is_project).then_some(Tool::Uv));
        let brings_cuda = self.files.iter().any(|file| file.brings_cuda);
        let mut listed = Listed { tool, brings_cuda, ..Listed::default() };
        self.indexes.add_to(&mut listed);
        match python::choose(&self.files, machine) {
            Ok(python) => listed.python = python,
            Err(unread) => listed.unread.push(unread),
        }
        let python = listed.python.as_ref().or(machine.python_version());
        let mut target = Target::new(&machine.host, python);
        target.extras.clone_from(&self.extras);

        let mut gaps = Vec::new();
        let applies = |spec: &&Spec| spec.marker.holds(&target);
        // The machine alone could not answer a marker again.
        let plain = |spec: &Spec| Spec { marker: Marker::Always, ..spec.clone() };
        for file in &self.files {
            let reached = file.graph.walk(&target);
            listed.wanted.extend(reached.specs.into_iter().map(plain));
            gaps.push(reached.gaps);
            listed.constraints.extend(file.constraints.iter().filter(applies).map(plain));
            listed.overrides.extend(file.overrides.iter().filter(applies).map(plain));
        }
        // An override whose marker fails takes the package away.
        let overridden = self.files.iter().flat_map(|file| &file.overrides);
        let mut gone: BTreeSet<&String> = overridden.map(|spec| &spec.name).collect();
        for spec in &listed.overrides {
            gone.remove(&spec.name);
        }
        listed.wanted.retain(|spec| !gone.contains(&spec.name));

        for (file, gaps) in self.files.iter().zip(gaps) {
            listed.unread.extend(left_out::of(file, &gaps, &listed.wanted, &target));
        }
        listed
    }
}

fn check_extra(typed: &str, files: &[Contents]) -> Result<(), BadInput> {
    let known: BTreeSet<&str> =
        files.iter().flat_map(|file| &file.extras).map(String::as_str).collect();
    if validate::name(typed).is_ok() && known.contains(&*leading_name(typed)) {
        return Ok(());
    }
    let names = text::list(files.iter().map(|file| &file.name));
    let hint = match text::suggestion(typed, known.iter().copied()) {
        _ if known.is_empty() => "; there are none".to_owned(),
        hint if hint.is_empty() => format!("; choose from {}", text::list(known)),
        hint => hint,
    };
    Err(BadInput(format!(
        "--extra: {} is no extra or dependency group of {names}{hint}",
        validate::quote(typed)
    )))
}
