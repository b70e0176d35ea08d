//! What install commands leave, one after the other: that of `run`, or those of a README.

use std::path::{Path, PathBuf};

use super::command::InstallCommand;
use super::{RequirementsFile, Role, lines, read};
use crate::requirements::files::graph::{Gap, ROOT};
use crate::requirements::files::reader::{FileReader, name_of};
use crate::requirements::files::settings::{Effect, UnfollowedSetting};
use crate::requirements::files::{Unread, foreign};
use crate::requirements::spec::{Marker, Replaces};
use crate::requirements::{Index, Spec, leading_name, location};
use crate::snapshot::FrameworkId;

/// With these, nothing is installed into the environment that was checked.
const ELSEWHERE: [&str; 4] = ["target", "prefix", "root", "directory"];
/// The reader acts on these, apart from those of a requirements file.
const FOLLOWED: [&str; 6] =
    ["upgrade", "force-reinstall", "torch-backend", "index-strategy", "python", "default-timeout"];

fn has_install(line: &str) -> bool {
    line.contains("install")
        && InstallCommand::split_line(line).iter().any(|words| InstallCommand::of(words).is_some())
}

pub fn starts_with_install(text: &str) -> bool {
    foreign::lines(text).next().is_some_and(|line| has_install(line.trim_end_matches('\\')))
}

pub fn has_installs(text: &str) -> bool {
    foreign::lines(text).any(|line| has_install(line.trim_end_matches('\\')))
}

/// Lines for a shell, as they are pasted from a README, with or without their fence.
pub fn read_pasted(reader: &mut FileReader, path: &Path, text: &str) -> Result<(), String> {
    let is_fence = |line: &str| line.trim_start().starts_with("```");
    let has_fence = text.lines().find(|line| !line.trim().is_empty()).is_some_and(is_fence);
    let lines =
        lines::logical((1..).zip(text.lines()).filter(|(_, own)| !(has_fence && is_fence(own))));
    // In a script or a whole README, a command may be one of several to choose from.
    let rest = lines.iter().map(|(_, line)| line.as_str()).filter(|line| !has_install(line));
    let start = text.lines().take(1).filter(|line| line.starts_with("#!"));
    if let Some(refusal) = foreign::kind_of(&Vec::from_iter(start.chain(rest)).join("\n")) {
        return Err(refusal);
    }
    let mut commands = Vec::new();
    let mut folder = PathBuf::new();
    for (number, line) in &lines {
        for words in InstallCommand::split_line(&lines::expand(line)?) {
            let others_install = ["install", "sync", "add", "create"];
            match (InstallCommand::of(&words), words.as_slice()) {
                (Some(command), _) => commands.push((*number, command, folder.clone())),
                // After `git clone`, the user may be in that folder already.
                (None, [cd, to]) if cd == "cd" && folder.join(to).is_dir() => folder.push(to),
                (None, [word]) if Spec::of_any_package(word).is_ok() => {
                    commands.push((*number, InstallCommand::of_requirement(word), folder.clone()));
                }
                _ if words.iter().any(|word| others_install.contains(&word.as_str())) => {
                    not_followed(reader, path, *number)?;
                }
                _ => {}
            }
        }
    }
    let is_alone = commands.len() == 1;
    for (number, command, folder) in &commands {
        follow(reader, path, command, folder, is_alone)
            .map_err(|problem| format!("line {number}: {problem}"))?;
    }
    Ok(())
}

fn not_followed(reader: &mut FileReader, path: &Path, number: usize) -> Result<(), String> {
    let unread = Unread {
        headline: format!(
            "Line {number} of {} is no pip command, and is not followed",
            name_of(path)
        ),
        advice: "Run that line, and then check the lines after it.".into(),
    };
    reader.contents.graph.add_gap(ROOT, Marker::Always, Gap::Any(unread))
}

/// `folder` is where it runs. The index of a command that is not alone serves only that command.
pub fn follow(
    reader: &mut FileReader,
    path: &Path,
    command: &InstallCommand,
    folder: &Path,
    is_alone: bool,
) -> Result<(), String> {
    reader.contents.is_for_uv_pip = Some(command.is_uv);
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
        spec.replaces = replaces;
        spec.is_installed_first = !is_alone && names_torch;
        own_index.iter().for_each(|url| spec.set_index(url));
    }
    reader.contents.graph.replace_earlier(first);
    Ok(())
}

fn has_torch(reader: &mut FileReader, from: usize) -> bool {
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
            // A pipe has its text only once, and that is for pip.
            if included.exists() && !included.is_file() || name == "-" {
                return Err(format!("{name} is no regular file"));
            }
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
