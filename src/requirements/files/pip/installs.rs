//! What install commands leave, one after the other: that of `run`, or those of a README.

use std::path::Path;

use super::command::InstallCommand;
use super::{RequirementsFile, Role, read};
use crate::requirements::files::graph::{Id, ROOT};
use crate::requirements::files::reader::FileReader;
use crate::requirements::files::settings::{Effect, UnfollowedSetting};
use crate::requirements::spec::Replaces;
use crate::requirements::{Index, leading_name, location};
use crate::snapshot::FrameworkId;

/// With these, nothing is installed into the environment that was checked.
const ELSEWHERE: [&str; 4] = ["target", "prefix", "root", "directory"];
/// The reader acts on these, apart from those of a requirements file.
const FOLLOWED: [&str; 6] =
    ["upgrade", "force-reinstall", "torch-backend", "index-strategy", "python", "default-timeout"];

/// Takes back what earlier commands installed, and gives the names.
pub fn uninstall(reader: &mut FileReader, command: &InstallCommand) -> Vec<String> {
    let names = Vec::from_iter(command.options.stray_words.iter().map(|word| leading_name(word)));
    reader.contents.graph.remove(&names);
    names
}

/// `folder` is where it runs. The index of a command that is not alone serves only that command.
/// `removed` are the packages that earlier commands have uninstalled.
pub fn follow(
    reader: &mut FileReader,
    path: &Path,
    command: &InstallCommand,
    folder: &Path,
    is_alone: bool,
    removed: &[String],
) -> Result<(), String> {
    reader.contents.is_for_uv_pip = Some(command.is_uv);
    reader.contents.requested_python =
        command.python_version.clone().or(reader.contents.requested_python.take());
    let (first, shared) = (reader.contents.graph.next_id(), reader.indexes.clone());
    let had_torch = has_torch(reader, ROOT);
    add_requirements(reader, path, command, folder)?;

    let replaces = match (command.has("force-reinstall"), command.has("upgrade")) {
        (true, _) => Replaces::Always,
        (false, true) => Replaces::IfOlder,
        (false, false) => Replaces::Never,
    };
    let names_torch = has_torch(reader, first);
    let own_index = command.options.values("index-url").last().filter(|_| !is_alone && names_torch);
    if !is_alone && (own_index.is_some() || (had_torch && !names_torch)) {
        reader.indexes.main = shared.main;
    }
    for spec in reader.contents.graph.specs_from(first) {
        spec.replaces = if removed.contains(&spec.name) { Replaces::Always } else { replaces };
        spec.is_installed_first = !is_alone && names_torch;
        own_index.iter().for_each(|url| spec.set_index(url));
    }
    reader.contents.graph.replace_earlier(first);
    Ok(())
}

fn has_torch(reader: &mut FileReader, from: Id) -> bool {
    let mut specs = reader.contents.graph.specs_from(from);
    specs.any(|spec| FrameworkId::of_distribution(&spec.name) == Some(FrameworkId::Torch))
}

fn add_requirements(
    reader: &mut FileReader,
    path: &Path,
    command: &InstallCommand,
    working_folder: &Path,
) -> Result<(), String> {
    let options = &command.options;
    note_settings(reader, command);
    let role = Role::Wanted(ROOT);
    let mut file = RequirementsFile { reader, path, role, working_folder, is_locked: false };
    file.note_unfollowed(&options.without(&FOLLOWED), "");
    file.set_indexes(options)?;
    options.stray_words.iter().try_for_each(|requirement| file.add(requirement))?;
    options
        .values("editable")
        .try_for_each(|place| file.add_editable(std::slice::from_ref(place)))?;
    for (option, role) in [("requirement", role), ("constraint", Role::Constraints)] {
        for name in options.values(option) {
            let included = location::local_path(name, working_folder)
                .ok_or_else(|| super::needs_network(&location::address(name)))?;
            let include = &mut |reader: &mut FileReader, text: &str| {
                read(reader, &included, text, role, working_folder)
            };
            file.reader.open(&included, include)?;
        }
    }
    Ok(())
}

fn note_settings(reader: &mut FileReader, command: &InstallCommand) {
    let (options, unfollowed) = (&command.options, &mut reader.contents.unfollowed);
    for option in ELSEWHERE.into_iter().filter(|option| command.has(option)) {
        unfollowed.push(UnfollowedSetting::of_all(&format!("--{option}")));
    }
    let packages = Vec::from_iter(options.stray_words.iter().map(|word| leading_name(word)));
    for name in &command.variables {
        let is_installers = name.starts_with("PIP_") || name.starts_with("UV_");
        let effect = if is_installers { Effect::Files } else { Effect::Compiling };
        unfollowed.push(UnfollowedSetting::of(name, effect, packages.clone()));
    }
    if let Some(strategy) = options.first("index-strategy") {
        reader.indexes.strategy = Some(strategy.clone());
    }
    let Some(backend) = options.first("torch-backend") else { return };
    reader.indexes.backend = Index::of_variant(backend);
    // With `auto`, uv chooses by rules of its own.
    if reader.indexes.backend.is_none() {
        let torch = vec![FrameworkId::Torch.to_string()];
        unfollowed.push(UnfollowedSetting::of("--torch-backend", Effect::Files, torch));
    }
}
