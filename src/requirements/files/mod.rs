//! Reads the files of `-r`. Every format gives the same plain list.

mod conda;
mod foreign;
mod format;
mod graph;
mod indexes;
mod left_out;
mod locks;
mod pip;
mod poetry_range;
mod pyproject;
mod reader;
mod settings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::spec::{LIKELY_PYTHON, Marker, MarkerContext};
use super::{Index, Spec, leading_name, validate};
use crate::snapshot::{FactKey, Snapshot};
use crate::util::input::BadInput;
use crate::util::text;
use crate::util::units::Version;
use indexes::Indexes;
pub use pip::{Action, InstallCommand};
use reader::{FileReader, ParsedFile};
use settings::{Applied, Installer, SettingSources};
pub use settings::{Effect, PlanFor, UnfollowedSetting, UsedSettings};

/// Gives the text of a file.
pub type Load<'a> = &'a dyn Fn(&Path) -> Result<String, BadInput>;

/// The files, read before the machine is known.
#[derive(Clone, Debug, Default)]
pub struct Files {
    files: Vec<ParsedFile>,
    indexes: Indexes,
    sources: SettingSources,
    /// From `--extra`.
    extras: BTreeSet<String>,
}

/// What the files ask for on one machine. Only what meets its marker is here.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    /// In the order of the files.
    pub wanted: Vec<Spec>,
    pub constraints: Vec<Spec>,
    /// Each replaces every other requirement on its package.
    pub overrides: Vec<Spec>,
    /// The indexes with builds of a framework, which are searched for every package.
    pub indexes: Vec<Index>,
    /// The addresses of all other indexes but PyPI, without credentials.
    pub other_indexes: Vec<String>,
    /// The Python that the project gets, if it cannot have the machine's.
    pub python: Option<Version>,
    /// The minor releases of Python 3 that the files allow. None if they name none.
    pub pythons: Option<Vec<u32>>,
    /// Whether conda installs a CUDA of its own.
    pub brings_cuda: bool,
    pub unread: Vec<Unread>,
    pub settings: UsedSettings,
    /// The packages on which the pins of other packages do not count.
    pub overridden: Vec<String>,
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
    /// With no paths, it gives only what the installer's settings say. Its configuration files are
    /// read only if `installs_any`: a plain check must not wait for a home folder on a hung mount.
    pub fn read(
        paths: &[PathBuf],
        working_folder: &Path,
        typed_extras: &[String],
        plan_for: PlanFor,
        installs_any: bool,
        load: Load,
    ) -> Result<Self, BadInput> {
        let sources = SettingSources::new(plan_for, installs_any);
        if paths.iter().filter(|path| *path == Path::new("-")).count() > 1 {
            return Err(BadInput("-r can read standard input only once".into()));
        }
        let extras = typed_extras.iter().map(|name| leading_name(name)).collect();
        let (mut files, mut indexes) = (Vec::new(), Indexes::default());
        for path in paths {
            let mut reader = FileReader::new(load, &sources, &extras, &mut indexes);
            working_folder.clone_into(&mut reader.working_folder);
            files.push(reader.read(path)?);
        }
        if !files.is_empty() {
            typed_extras.iter().try_for_each(|name| check_extra(name, &files))?;
        }
        Ok(Self { files, indexes, sources, extras })
    }

    /// Adds what the command of `run` installs.
    pub fn add_command(&mut self, command: &InstallCommand, load: Load) -> Result<(), BadInput> {
        let mut reader = FileReader::new(load, &self.sources, &self.extras, &mut self.indexes);
        command.name().clone_into(&mut reader.contents.name);
        let name = Path::new(command.name());
        pip::installs::follow(&mut reader, name, command, Path::new(""), true, &[])
            .map_err(BadInput)?;
        self.files.push(reader.contents);
        Ok(())
    }

    /// For an environment that is there already, whatever Python the files would choose.
    pub fn in_any_python(&self) -> Self {
        let mut all = self.clone();
        all.files.iter_mut().for_each(|file| (file.python, file.requested_python) = (None, None));
        all
    }

    /// Every package, for any machine and any extra.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.files.iter().flat_map(|file| file.graph.specs())
    }

    /// None for locks and for Poetry, which take nothing from the settings of pip or uv.
    fn installer(&self, machine: &Snapshot) -> Option<Installer<'_>> {
        let open: Vec<_> = self.files.iter().filter(|file| !file.names_all_sources).collect();
        if open.is_empty() && !self.files.is_empty() {
            return None;
        }
        if let Some(is_uv) = open.iter().find_map(|file| file.is_for_uv_pip) {
            return Some(if is_uv { Installer::UvPip } else { Installer::Pip });
        }
        let has_only_uv = machine.python.known().is_some_and(|python| python.made_by_uv);
        let is_uvs = |file: &&&ParsedFile| has_only_uv || file.tool == Some(Tool::Uv);
        Some(match open.iter().filter(is_uvs).find_map(|file| file.project.as_ref()) {
            Some(project) => Installer::UvSync(project),
            None if has_only_uv && !open.iter().any(|file| file.is_for_conda) => Installer::UvPip,
            None => Installer::Pip,
        })
    }

    /// Adds the indexes and the settings, and gives the constraints that those have.
    fn add_settings(&self, listed: &mut Listed, machine: &Snapshot) -> Vec<Spec> {
        let indexes = self.indexes.clone();
        let installer = self.installer(machine);
        listed.settings.is_for_uv_project = matches!(installer, Some(Installer::UvSync(_)));
        let mut applied = match installer {
            Some(installer) => self.sources.apply(&installer, indexes, machine),
            None => Applied::without_settings(indexes),
        };
        applied.indexes.add_to(listed);
        applied.note_origins(&listed.indexes);
        let of_files = self.files.iter().flat_map(|file| &file.unfollowed).cloned();
        listed.settings.unfollowed.extend(of_files.chain(applied.used.unfollowed));
        listed.settings.followed = applied.used.followed;
        applied.constraints
    }

    pub fn on(&self, machine: &Snapshot) -> Listed {
        let tool = self.files.iter().find_map(|file| file.tool);
        let tool =
            tool.or(self.files.iter().any(|file| file.project.is_some()).then_some(Tool::Uv));
        let brings_cuda = self.files.iter().any(|file| file.brings_cuda);
        let mut listed = Listed { tool, brings_cuda, ..Listed::default() };
        let constraints = self.add_settings(&mut listed, machine);
        listed.pythons = allowed_pythons(&self.files, machine);
        match choose_python(&self.files, machine) {
            Ok(python) => listed.python = python,
            Err(unread) => listed.unread.push(unread),
        }
        let python = listed.python.as_ref().or(machine.python_version());
        let mut target = MarkerContext::new(&machine.host, python);
        target.extras.clone_from(&self.extras);

        let mut gaps = Vec::new();
        let applies = |spec: &&Spec| spec.marker.holds(&target);
        // Later steps do not know the extras, so they must not evaluate these markers again.
        let plain = |spec: &Spec| Spec { marker: Marker::Always, ..spec.clone() };
        listed.constraints.extend(constraints.iter().filter(applies).map(plain));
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
        listed.overridden = gone.iter().copied().cloned().collect();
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

fn check_extra(typed: &str, files: &[ParsedFile]) -> Result<(), BadInput> {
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

/// Above every minor and patch number that Python 3 has.
const NUMBERS: u32 = 30;

fn all_allow(files: &[ParsedFile], machine: &Snapshot, python: &Version) -> bool {
    let context = MarkerContext::new(&machine.host, Some(python));
    files.iter().flat_map(|file| &file.python).all(|allowed| allowed.holds(&context))
}

/// The first release of a minor that all files allow.
fn first_allowed(files: &[ParsedFile], machine: &Snapshot, minor: u32) -> Option<Version> {
    let patches = (1..NUMBERS).map(|patch| Version::new(&[3, minor, patch]));
    [Version::new(&[3, minor])]
        .into_iter()
        .chain(patches)
        .find(|one| all_allow(files, machine, one))
}

fn allowed_pythons(files: &[ParsedFile], machine: &Snapshot) -> Option<Vec<u32>> {
    files.iter().find(|file| file.python.is_some())?;
    Some((0..NUMBERS).filter(|minor| first_allowed(files, machine, *minor).is_some()).collect())
}

/// The nearest Python that all files allow. None if they allow the machine's own.
fn choose_python(files: &[ParsedFile], machine: &Snapshot) -> Result<Option<Version>, Unread> {
    let stating: Vec<&ParsedFile> = files.iter().filter(|file| file.python.is_some()).collect();
    // `--assume python` stands for `uv sync --python`, which wins over `.python-version`.
    let requested = files.iter().find_map(|file| file.requested_python.as_ref());
    let requested = requested.filter(|_| !machine.assumes(FactKey::Python));
    if stating.is_empty() && requested.is_none() {
        return Ok(None);
    }
    let allows = |version: &Version| all_allow(files, machine, version);
    let first_of = |minor: u32| first_allowed(files, machine, minor);
    let own = machine.python_version();
    if let Some(version) = requested.and_then(|version| first_of(version.minor()))
        && own.is_none_or(|own| own.minor() != version.minor())
    {
        return Ok(Some(version));
    }
    // A described machine may give no patch number.
    let fits =
        |own: &Version| allows(own) || (own.numbers().len() < 3 && first_of(own.minor()).is_some());
    if own.is_some_and(fits) {
        return Ok(None);
    }
    let near = own.map_or(LIKELY_PYTHON[1], Version::minor);
    let mut minors: Vec<u32> = (0..NUMBERS).rev().collect();
    minors.sort_by_key(|minor| minor.abs_diff(near));
    minors.into_iter().find_map(first_of).map(Some).ok_or_else(|| Unread {
        headline: format!(
            "No Python 3 suits {}",
            text::list(stating.iter().map(|file| &file.name))
        ),
        advice: "Correct the Python version that is asked for, or check one file at a time.".into(),
    })
}
