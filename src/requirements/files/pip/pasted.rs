//! Lines for a shell, as they are pasted from a README, with or without their fence.

use std::path::Path;

use super::command::{Action, InstallCommand};
use super::{installs, lines, options};
use crate::requirements::Spec;
use crate::requirements::files::foreign;
use crate::requirements::files::reader::{FileReader, name_of};
use crate::requirements::files::settings::UnfollowedSetting;

/// Each is compared with all before it.
const MAX_COMMANDS: usize = 1000;
/// These change no package. Any other program may.
const HARMLESS: [&str; 16] = [
    "git",
    "cd",
    "mkdir",
    "wget",
    "curl",
    "echo",
    "ls",
    "cp",
    "mv",
    "tar",
    "unzip",
    "source",
    ".",
    "nvidia-smi",
    "apt",
    "apt-get",
];

fn has_install(line: &str) -> bool {
    let installs = |words: &Vec<String>| InstallCommand::of(words).is_some();
    line.contains("pip")
        && split(line.trim_end_matches('\\')).is_some_and(|all| all.iter().any(installs))
}

pub fn starts_with_install(text: &str) -> bool {
    foreign::lines(text).next().is_some_and(has_install)
}

pub fn has_installs(text: &str) -> bool {
    foreign::lines(text).any(has_install)
}

pub fn read(reader: &mut FileReader, path: &Path, text: &str) -> Result<(), String> {
    let is_fence = |line: &str| line.trim_start().starts_with("```");
    let has_fence = text.lines().find(|line| !line.trim().is_empty()).is_some_and(is_fence);
    let lines = (1..).zip(text.lines()).filter(|(_, own)| !(has_fence && is_fence(own)));
    let lines = lines::logical(lines);
    // In a script or a whole README, a command may be one of several to choose from.
    let rest = lines.iter().map(|(_, line)| line.as_str()).filter(|line| !has_install(line));
    let start = text.lines().take(1).filter(|line| line.starts_with("#!"));
    if let Some(refusal) = foreign::kind_of(&Vec::from_iter(start.chain(rest)).join("\n")) {
        return Err(refusal);
    }

    let (mut commands, mut folder) = (Vec::new(), reader.working_folder.clone());
    for (number, line) in &lines {
        let at_line = |problem| format!("line {number}: {problem}");
        let line = lines::expand(line).map_err(at_line)?;
        let mut is_followed = !line.contains("||");
        for words in split(&line).ok_or_else(|| at_line("a closing quote is missing".into()))? {
            if let Some(command) = InstallCommand::of(&words) {
                commands.push((*number, command, folder.clone()));
            } else if let [cd, to] = &words[..]
                && cd == "cd"
                && folder.join(to).is_dir()
            {
                // If there is none, the user is in it already, or has not cloned it yet.
                folder.push(to);
            } else if is_harmless(&words) {
                continue;
            } else if Spec::of_any_package(line.trim()).is_ok() {
                commands.push((
                    *number,
                    InstallCommand::of_requirement(line.trim()),
                    folder.clone(),
                ));
                break;
            } else {
                is_followed = false;
            }
        }
        if !is_followed {
            let label = format!("line {number} of {}", name_of(path));
            reader.contents.unfollowed.push(UnfollowedSetting::of_all(&label));
        }
    }
    if commands.len() > MAX_COMMANDS {
        return Err(format!("more than the limit of {MAX_COMMANDS} commands"));
    }
    let is_alone = commands.iter().filter(|(_, own, _)| own.action == Action::Install).count() == 1;
    let mut removed = Vec::new();
    for (number, command, folder) in &commands {
        if command.action == Action::Uninstall {
            removed.extend(installs::uninstall(reader, command));
            continue;
        }
        installs::follow(reader, path, command, folder, is_alone, &removed)
            .map_err(|problem| format!("line {number}: {problem}"))?;
    }
    Ok(())
}

/// The commands on one line, each as its words and without redirections. None if a quote is open.
pub(super) fn split(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut commands, mut current) = (Vec::new(), Vec::new());
    let line = line.trim_start().trim_start_matches("$ ").trim_start_matches("> ");
    let mut words = options::words(line).ok()?.into_iter();
    while let Some(word) = words.next() {
        if word.trim_start_matches(['1', '2', '&']).starts_with('>') {
            words.by_ref().take(usize::from(word.ends_with('>'))).for_each(drop);
            continue;
        }
        let is_operator = ["&&", "||", "|", "&"].contains(&word.as_str());
        let own = if is_operator { "" } else { word.trim_end_matches(';') };
        current.extend((!own.is_empty()).then(|| own.to_owned()));
        if own != word {
            commands.push(std::mem::take(&mut current));
        }
    }
    commands.push(current);
    commands.retain(|words| !words.is_empty());
    Some(commands)
}

fn is_harmless(words: &[String]) -> bool {
    let words = Vec::from_iter(words.iter().map(String::as_str).skip_while(|word| *word == "sudo"));
    match words[..] {
        ["python" | "python3", "-m", module, ..] => module == "venv",
        ["python" | "python3", script, ..] => {
            !script.contains("setup") && !script.contains("install")
        }
        ["uv", "venv"] | [_, "activate", ..] => true,
        [program, ..] => HARMLESS.contains(&program) || program.ends_with("activate"),
        [] => true,
    }
}
