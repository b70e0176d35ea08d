//! Does to a [`World`] what a printed fix says.

use regex::Regex;
use serde_json::Value;

use super::rules::list;
use super::world::{Content, Folder, World};

/// The ways in which a report says that nothing can be done with this machine and environment.
const NOTHING_CAN: [&str; 9] = [
    "Mend torch first",
    "No other known",
    "No single driver supports all of these GPUs",
    "No CUDA version supports",
    "No cuDNN supports",
    "Use WSL or Linux",
    "Leave it out.",
    "a newer GPU",
    "environment of its own",
];

/// What a description has no way to say.
const CANNOT_BE_DESCRIBED: [&str; 6] = [
    // They are ways to check, and change nothing.
    "check that list",
    "Install it, and check again",
    // It changes the user's build command, and not the machine.
    "Compile for exactly your GPU",
    // It leaves the choice to the user, or to the fix for PyTorch itself.
    "Use a build for another CUDA version",
    // Only an installed framework is searched by these. frameworks::run_time_compilers follows them.
    "TRITON_PTXAS_",
    "CUDA_ROOT",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Followed {
    Done,
    NothingCan,
    CannotBeDescribed,
}

/// What a fix changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Driver,
    Toolkit,
    Build,
    Python,
    Cudnn,
    Libraries,
    Compiler,
}

impl Kind {
    pub fn of(fix: &Value) -> Self {
        let text = fix["text"].as_str().unwrap();
        let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
        match () {
            () if says(&["Install driver"]) => Self::Driver,
            () if says(&["Use Python"]) => Self::Python,
            () if says(&[" instead.", "the newest that works"]) => Self::Build,
            () if says(&["ptxas", "libdevice"]) => Self::Compiler,
            () if says(&["Install cuDNN", "nvidia-cudnn"]) => Self::Cudnn,
            () if says(&["Install CUDA", "Use CUDA"]) => Self::Toolkit,
            () => Self::Libraries,
        }
    }
}

/// An error for a fix that is not understood, or that cannot do what it says.
pub fn follow(world: &mut World, fix: &Value, report: &Value) -> Result<Followed, String> {
    let text = fix["text"].as_str().unwrap();
    let commands = fix["command"].as_str().unwrap_or_default();
    if NOTHING_CAN.iter().any(|phrase| text.contains(phrase)) {
        return Ok(Followed::NothingCan);
    }
    if text.ends_with(" works here.") {
        return Ok(Followed::NothingCan);
    }
    if CANNOT_BE_DESCRIBED.iter().any(|part| text.contains(part) || commands.contains(part)) {
        return Ok(Followed::CannotBeDescribed);
    }
    for name in left_out(text) {
        world.specs.retain(|spec| package(spec) != name);
    }
    if let Some(version) = version_after("Install driver ", text) {
        // The oldest that is allowed. Two fixes that each ask for "or newer" get the newer.
        world.driver = world.driver.take().into_iter().chain([version]).max();
        return Ok(Followed::Done);
    }
    let toolkit = version_after("Install CUDA ", text).or(version_after("Use CUDA ", text));
    let archived = Regex::new(r"Install cuDNN ([\d.]+) for CUDA").unwrap();
    let cudnn = archived.captures(text).map(|found| found[1].to_owned());
    if let Some(version) = &toolkit {
        world.toolkits.retain(|other| other != version);
        world.toolkits.insert(0, version.clone());
        world.paths.values_mut().for_each(|all| all.retain(|one| one.content != Content::Ptxas));
    }
    if let Some(version) = cudnn {
        let folder = Folder { path: "archive".to_owned(), content: Content::Cudnn, version };
        world.paths.entry("LD_LIBRARY_PATH".to_owned()).or_default().insert(0, folder);
        return Ok(Followed::Done);
    }
    if toolkit.is_some() && !text.contains("Install cuDNN") {
        return Ok(Followed::Done);
    }
    if commands.is_empty() {
        return Err(format!("cannot follow '{text}'"));
    }
    commands.lines().try_for_each(|line| run(world, line, report))?;
    Ok(Followed::Done)
}

/// The packages that a fix says to do without.
pub fn left_out(text: &str) -> Vec<&str> {
    let names =
        text.strip_prefix("No known release of ").and_then(|rest| rest.split_once(" works"));
    let words = names.into_iter().flat_map(|(names, _)| names.split([',', ' ']));
    words.filter(|word| !["", "and"].contains(word)).collect()
}

fn version_after(start: &str, text: &str) -> Option<String> {
    let rest = text.strip_prefix(start)?;
    let version = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    (!version.is_empty()).then(|| version.trim_end_matches('.').to_owned())
}

fn run(world: &mut World, line: &str, report: &Value) -> Result<(), String> {
    let line = line.replace('\\', "/");
    let words = shlex::split(&line).unwrap();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [_, "-m", "pip", "install", ref arguments @ ..] => pip_install(world, arguments),
        [python, "-m", "venv", _] | ["py", python, "-m", "venv", _] => {
            world.python =
                Some(python.trim_start_matches(|c: char| !c.is_ascii_digit()).to_owned());
            // The new environment has only what the fix goes on to install.
            world.specs.clear();
            Ok(())
        }
        [.., script] if script.contains("/activate") => Ok(()),
        ["export" | "set", assignment] => assign(world, assignment, report),
        _ => Err(format!("cannot follow '{line}'")),
    }
}

fn pip_install(world: &mut World, arguments: &[&str]) -> Result<(), String> {
    let (mut target, mut requirements) = (None, Vec::new());
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument {
            "--target" => target = arguments.next(),
            // The requirement's own tag or extra already says which build it is.
            "--index-url" | "--extra-index-url" | "--find-links" => _ = arguments.next(),
            "--no-deps" | "--no-build-isolation" => {}
            _ if argument.starts_with('-') => return Err(format!("cannot follow '{argument}'")),
            _ => requirements.push(argument.to_owned()),
        }
    }
    let Some(target) = target else {
        world.specs.retain(|old| requirements.iter().all(|new| package(new) != package(old)));
        world.specs.extend(requirements);
        world.specs.sort();
        return Ok(());
    };
    // All of NVIDIA's wheels are in the folder `nvidia`, and pip does not add to one that is there.
    if *world.targets.entry(target.to_owned()).or_insert(requirements.clone()) != requirements {
        return Err(format!("pip skips a second install into {target}"));
    }
    Ok(())
}

/// The distributions of one framework count as one package.
pub fn package(requirement: &str) -> &str {
    let name = requirement.split(['[', '=', '<', '>']).next().unwrap();
    let frameworks = ["cupy", "onnxruntime", "tensorflow"];
    frameworks.into_iter().find(|framework| name.starts_with(framework)).unwrap_or(name)
}

fn assign(world: &mut World, assignment: &str, report: &Value) -> Result<(), String> {
    let (name, value) = assignment.split_once('=').unwrap();
    if name.starts_with("XLA_") || name.starts_with("TF_") {
        world.variables.insert(name.to_owned(), value.to_owned());
        return Ok(());
    }
    if name != "PATH" && name != "LD_LIBRARY_PATH" {
        return Err(format!("cannot follow '{assignment}'"));
    }
    let own = value.split(['$', '%']).next().unwrap();
    let separator = if value.contains('%') { ';' } else { ':' };
    let folders = own.split(separator).filter(|path| !path.is_empty());
    let new: Vec<Folder> =
        folders.map(|path| folder(world, path, report)).collect::<Result<_, _>>()?;
    let on_path = world.paths.entry(name.to_owned()).or_default();
    if own == value && on_path.iter().any(|old| !new.contains(old)) {
        return Err(format!("'{assignment}' undoes an earlier fix"));
    }
    on_path.retain(|old| !new.contains(old));
    on_path.splice(..0, new);
    Ok(())
}

/// What is in a folder, by the wheel that was installed there.
fn folder(world: &World, path: &str, report: &Value) -> Result<Folder, String> {
    let found = |content, version: String| Ok(Folder { path: path.to_owned(), content, version });
    if let Some(toolkit) = Regex::new(r"(?:cuda-|CUDA/v)([\d.]+)/bin$").unwrap().captures(path) {
        return found(Content::Ptxas, toolkit[1].to_owned());
    }
    let unknown = || format!("nothing is installed in {path}");
    let (root, inside) = path.split_once("/nvidia/").ok_or_else(unknown)?;
    let is_cudnn = inside.starts_with("cudnn/");
    let Some(wheels) = world.targets.get(root) else {
        let version = in_site_packages(report, path, is_cudnn).ok_or_else(unknown)?;
        return found(if is_cudnn { Content::Cudnn } else { Content::Runtime }, version);
    };
    let wheel = wheels.iter().find(|one| one.contains("cudnn") == is_cudnn).ok_or_else(unknown)?;
    let content = match wheel {
        _ if is_cudnn => Content::Cudnn,
        _ if wheel.contains("nvcc") => Content::Ptxas,
        _ => Content::Runtime,
    };
    found(content, version_of(wheel))
}

/// What pip takes for one of NVIDIA's wheels: its pin, else the last release of its major.
fn version_of(wheel: &str) -> String {
    match wheel.split_once("==") {
        Some((_, "13.*")) => "13.5",
        Some((_, pin)) => pin.trim_end_matches(".*"),
        None if wheel.ends_with("-cu11") => "11.8",
        None => "12.9",
    }
    .to_owned()
}

/// The version of a wheel that a planned framework does not look into. Its own, if none is given.
fn in_site_packages(report: &Value, path: &str, is_cudnn: bool) -> Option<String> {
    let is_there = |copy: &&Value| copy["path"].to_string().replace(r"\\", "/").contains(path);
    let of_framework = |framework: &Value| {
        let libraries = list(framework, "libraries").iter();
        let copy = libraries.flat_map(|library| list(library, "others")).find(is_there)?;
        let own = &framework["build"]["value"][if is_cudnn { "cudnn" } else { "cuda" }];
        copy["version"].as_str().or(own.as_str()).map(str::to_owned)
    };
    let files = list(report, "planned_packages").iter().flat_map(|one| list(one, "files"));
    let mut libraries = files.flat_map(|file| list(file, "libraries"));
    let of_packages =
        libraries.find(|library| list(library, "others").iter().any(|one| is_there(&one)));
    // Of a package's library only the major is known, from the file's name.
    let of_packages = of_packages.map(|library| library["name"].to_string());
    let major = |name: String| {
        Some(Regex::new(r"(?:so\.|64_)(\d+)").unwrap().captures(&name)?[1].to_owned())
    };
    let of_packages = of_packages.and_then(major);
    list(report, "planned").iter().find_map(of_framework).or(of_packages)
}
