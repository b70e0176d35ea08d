//! The state that the readers of all formats share: the open files, and what was parsed so far.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::graph::{Graph, Id, MAX_PACKAGES, ROOT};
use super::indexes::Indexes;
use super::settings::{SettingSources, UnfollowedSetting, UvWorkspace};
use super::{Load, Tool, format};
use crate::requirements::spec::Marker;
use crate::requirements::{Spec, leading_name};
use crate::util::input::BadInput;
use crate::util::text;
use crate::util::units::Version;

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_FILES: usize = 1000;
const MAX_EXTRAS: usize = 1000;

/// One file of `-r`, with all that it includes.
#[derive(Clone, Debug, Default)]
pub struct ParsedFile {
    /// For messages.
    pub name: String,
    pub graph: Graph,
    pub constraints: Vec<Spec>,
    pub overrides: Vec<Spec>,
    /// The Pythons that it allows, if it says.
    pub python: Option<Marker>,
    /// The Python that uv is told to use.
    pub requested_python: Option<Version>,
    pub unfollowed: Vec<UnfollowedSetting>,
    /// The names that `--extra` can choose.
    pub extras: BTreeSet<String>,
    pub tool: Option<Tool>,
    /// Set for every `pyproject.toml`, even one with no tool's settings.
    pub project: Option<UvWorkspace>,
    /// Whether it is conda's, which makes a new environment and runs pip there.
    pub is_for_conda: bool,
    /// Set for install commands, which name their installer.
    pub is_for_uv_pip: Option<bool>,
    /// Whether it installs a CUDA of its own, as conda can.
    pub brings_cuda: bool,
    /// Whether its installer takes no index from its settings.
    pub names_all_sources: bool,
}

pub struct FileReader<'a> {
    pub load: Load<'a>,
    pub sources: &'a SettingSources,
    /// From `--extra`.
    pub chosen: &'a BTreeSet<String>,
    /// All files share them, as in pip.
    pub indexes: &'a mut Indexes,
    pub contents: ParsedFile,
    /// Where the installer runs. Empty for the current folder.
    pub working_folder: PathBuf,
    /// The files that include the one being read.
    open: Vec<PathBuf>,
    files_read: usize,
}

impl<'a> FileReader<'a> {
    pub fn new(
        load: Load<'a>,
        sources: &'a SettingSources,
        chosen: &'a BTreeSet<String>,
        indexes: &'a mut Indexes,
    ) -> Self {
        let contents = ParsedFile::default();
        Self {
            load,
            sources,
            chosen,
            indexes,
            contents,
            working_folder: PathBuf::new(),
            open: Vec::new(),
            files_read: 0,
        }
    }

    pub fn read(mut self, path: &Path) -> Result<ParsedFile, BadInput> {
        self.contents.name = name_of(path);
        self.open(path, &mut |reader, text| format::read(reader, path, text)).map_err(BadInput)?;
        Ok(self.contents)
    }

    /// Gives `read` the file's text. An error starts with the file's name.
    pub fn open(
        &mut self,
        path: &Path,
        read: &mut dyn FnMut(&mut Self, &str) -> Result<(), String>,
    ) -> Result<(), String> {
        let in_file = |problem: String| BadInput::in_file(path, problem).0;
        if self.is_open(path) {
            let problem = "this file includes itself; remove the -r or -c that makes the cycle";
            return Err(in_file(problem.into()));
        }
        self.files_read += 1;
        if self.open.len() >= MAX_INCLUDE_DEPTH || self.files_read > MAX_FILES {
            return Err(in_file(format!(
                "too many files are included with -r or -c; the limit is {MAX_INCLUDE_DEPTH} \
                 levels or {MAX_FILES} files"
            )));
        }
        let text = (self.load)(path).map_err(|problem| problem.0)?;
        self.open.push(identity(path));
        let result = read(self, &text);
        self.open.pop();
        result.map_err(in_file)
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.open.contains(&identity(path))
    }

    pub fn constrain(&mut self, spec: Spec) -> Result<(), String> {
        push_within_limit(&mut self.contents.constraints, spec)
    }

    pub fn add_override(&mut self, spec: Spec) -> Result<(), String> {
        push_within_limit(&mut self.contents.overrides, spec)
    }

    /// Lets `--extra` choose this name, and gives the marker that holds once it does.
    pub fn offer(&mut self, name: &str) -> Result<Marker, String> {
        self.contents.extras.insert(leading_name(name));
        if self.contents.extras.len() > MAX_EXTRAS {
            return Err(format!("more than the limit of {MAX_EXTRAS} extras and groups"));
        }
        Ok(Marker::extra(name))
    }

    /// Lets `--extra` choose this node. One that `is_default` is always installed.
    pub fn offer_node(&mut self, name: &str, id: Id, is_default: bool) -> Result<(), String> {
        let when_chosen = self.offer(name)?;
        self.contents.graph.link(ROOT, id, if is_default { Marker::Always } else { when_chosen })
    }

    /// `rivals` are extras or groups that conflict. If `--extra` chooses one, this gives the others.
    pub fn excluded_by_choice(&self, rivals: &[String]) -> Result<Vec<String>, String> {
        let names: BTreeSet<String> = rivals.iter().map(|name| leading_name(name)).collect();
        let (chosen, others): (Vec<_>, _) =
            names.into_iter().partition(|name| self.chosen.contains(name));
        match chosen.len() {
            0 => Ok(Vec::new()),
            1 => Ok(others),
            _ => Err(format!(
                "{} cannot be installed together; give --extra only one of them",
                text::list(chosen)
            )),
        }
    }
}

fn push_within_limit(specs: &mut Vec<Spec>, spec: Spec) -> Result<(), String> {
    if specs.len() >= MAX_PACKAGES {
        return Err(format!("more than the limit of {MAX_PACKAGES} constraints or overrides"));
    }
    specs.push(spec);
    Ok(())
}

fn identity(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

/// Where the paths in this file start.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}
