//! `cuda-preflight PATH`: what the path is, by its content, and which option it stands for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::arguments::{Arguments, Options};
use super::deadline;
use crate::matrix::Matrix;
use crate::probe::{self, files, model};
use crate::requirements::{Spec, is_relevant, leading_name, project};
use crate::snapshot::Snapshot;
use crate::util::input::BadInput;
use crate::util::text;

#[derive(Debug, PartialEq)]
enum Target {
    Project(PathBuf),
    Environment,
    Python,
    ProjectFile,
    Wheel,
    Program,
    Model,
}

impl Options {
    /// Sets the options that mean the same as this path.
    pub fn add_target(&mut self, path: &Path) -> Result<(), BadInput> {
        let _watchdog = deadline::Input::of_path(self, path).start();
        let twice = |option: &str| {
            BadInput::in_file(path, format!("--{option} names one too; give only one of them"))
        };
        let target = identify(path)?;
        let option = match target {
            Target::ProjectFile => Some("--requirements"),
            Target::Wheel => Some("--for"),
            _ => None,
        };
        self.job_words.extend(option.into_iter().flat_map(|own| [own.into(), files::text(path)]));
        match target {
            Target::Environment | Target::Python if self.machine.python.is_some() => {
                return Err(twice("python"));
            }
            Target::Model if self.probes.model.is_some() => return Err(twice("model")),
            Target::Project(folder) => {
                self.job_words.insert(0, files::text(path));
                self.script = path.is_file().then(|| path.to_owned());
                (self.project, self.folder) = (Some(folder.clone()), Some(folder));
            }
            // A stranger's folder may pass for one, so it is read like one that was found.
            Target::Environment => self.folder = Some(path.to_owned()),
            Target::Python => self.machine.python = Some(path.to_owned()),
            Target::ProjectFile => self.packages.requirements.push(path.to_owned()),
            Target::Wheel => {
                let spec = Spec::of_any_package(&Path::new(".").join(path).to_string_lossy());
                self.packages.for_packages.push(spec.map_err(BadInput)?);
            }
            Target::Program => self.probes.program.push(path.to_owned()),
            Target::Model => self.probes.model = Some(path.to_owned()),
        }
        Ok(())
    }

    /// The words of `recommend`. A folder does not take a known package's name away.
    pub fn add_targets_among(&mut self, words: &[PathBuf]) -> Result<Vec<Spec>, BadInput> {
        let mut specs = Vec::new();
        for word in words {
            let text = word.to_string_lossy();
            if word.exists() && !is_known_package(&text) && word.extension() != Some("whl".as_ref())
            {
                self.add_target(word)?;
            } else {
                specs.push(Spec::of_any_package(&text).map_err(BadInput)?);
            }
        }
        if self.probes.model.is_some() || !self.probes.program.is_empty() {
            let advice =
                "recommend chooses packages, and has none for a program or a model. Use check";
            return Err(BadInput(advice.to_owned()));
        }
        Ok(specs)
    }
}

fn identify(path: &Path) -> Result<Target, BadInput> {
    if path == Path::new("-") {
        return Ok(Target::ProjectFile);
    }
    match path.metadata() {
        Ok(found) if found.is_dir() => identify_folder(path),
        Ok(found) if found.is_file() => identify_file(path),
        // A pipe, as from <(pip freeze), can be read only once.
        Ok(_) => Ok(Target::ProjectFile),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(no_such_path(path)),
        Err(error) => Err(BadInput::in_file(path, error)),
    }
}

fn identify_folder(folder: &Path) -> Result<Target, BadInput> {
    let is_project = project::is_project(folder);
    if !is_project && probe::is_environment(folder) {
        return Ok(Target::Environment);
    }
    // A model's repository has a .git, and often code. A project may have a model's config.
    let is_model = match (model::is_described_in(folder), model::has_weights(folder)) {
        (true, true) => true,
        (false, false) => false,
        _ => !project::has_code(folder),
    };
    if is_model {
        return Ok(Target::Model);
    }
    std::fs::read_dir(folder).map_err(|error| BadInput::in_file(folder, error))?;
    Ok(project_around(folder))
}

fn project_around(folder: &Path) -> Target {
    let above = project::roots_above(&files::real(folder)).into_iter().next();
    Target::Project(above.filter(|_| !project::is_project(folder)).unwrap_or(folder.to_owned()))
}

fn identify_file(path: &Path) -> Result<Target, BadInput> {
    let start = files::read_start(path, 4096).map_err(|error| BadInput::in_file(path, error))?;
    let starts_with = |signs: &[&[u8]]| signs.iter().any(|sign| start.starts_with(sign));
    let ending = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_python_code = ["py", "ipynb"].contains(&ending)
        || (starts_with(&[b"#!"]) && String::from_utf8_lossy(first_line).contains("python"));
    let is_program = starts_with(&[b"\x7fELF", b"MZ", b"#!"]);
    Ok(if is_program && files::is_python(path) {
        Target::Python
    } else if model::is_file_of_one(path, &start) {
        Target::Model
    } else if is_python_code || path.ends_with("setup.cfg") {
        // What these need is in the project around them.
        project_around(path.parent().filter(|own| *own != Path::new("")).unwrap_or(Path::new(".")))
    } else if is_program {
        Target::Program
    } else if ending == "whl" || starts_with(&[b"PK\x03\x04"]) {
        if ending != "whl" {
            return Err(BadInput::in_file(
                path,
                "this is a zip file. Unpack it or, if it is a wheel, give it its first name back",
            ));
        }
        Target::Wheel
    } else {
        Target::ProjectFile
    })
}

fn is_known_package(name: &str) -> bool {
    let is_listed = || Matrix::load(None).is_ok_and(|own| own.knows_package(name));
    leading_name(name) == name && (is_relevant(name) || is_listed())
}

fn no_such_path(path: &Path) -> BadInput {
    let word = path.to_string_lossy();
    let program = Arguments::command();
    let commands = program.get_subcommands().map(clap::Command::get_name);
    let quoted = Snapshot::unknown().host.shell.word(&word);
    let meant = if is_known_package(&leading_name(&word)) {
        Some(format!("--for {quoted}"))
    } else if let Some(command) = text::closest(&word, commands) {
        Some(command.to_owned())
    } else if let Ok(found) = which::which(path) {
        Some(format!("--{} {quoted}", if files::is_python(&found) { "python" } else { "program" }))
    } else {
        model::locate(path).map(|_| format!("--model {quoted}"))
    };
    let hint = match meant {
        Some(words) => format!("Did you mean: cuda-preflight {words}"),
        None => "For a package, use --for. To see the commands: cuda-preflight -h".to_owned(),
    };
    BadInput(format!("'{word}' is no file, folder or command. {hint}"))
}
