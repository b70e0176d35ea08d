//! A driver that is installed where the loader does not look.

use super::wsl;
use crate::judge::fixes::prepend_libraries;
use crate::judge::stack::Stack;
use crate::report::{Finding, Fix, Severity, codes};

pub fn off_path(stack: &Stack) -> Option<Finding> {
    let driver = &stack.machine.driver;
    let clues = driver.clues.as_ref().filter(|_| driver.libcuda.is_absent())?;
    let folder = if clues.wsl_libcuda { wsl::FOLDER } else { clues.folder_off_path.as_ref()? };
    Some(not_found(
        stack,
        Severity::Fail,
        "The driver is installed, but programs do not find it.",
        folder,
    ))
}

/// NixOS builds the folder into its own packages, and so leaves it off the path.
pub fn only_for_own_packages(stack: &Stack) -> Option<Finding> {
    let folder = stack.machine.driver.added_folder.as_ref()?;
    let is_from_nix = |location: &str| location.starts_with("/nix/store/");
    let mut frameworks = stack.frameworks.iter();
    let all_find_it = !stack.frameworks.is_empty()
        && frameworks.all(|framework| framework.folder().is_some_and(is_from_nix));
    let severity = if all_find_it { Severity::Note } else { Severity::Warn };
    let finding = not_found(stack, severity, "Packages from pip will not find the driver.", folder);
    Some(finding.detail("Packages from Nix find it by themselves."))
}

fn not_found(stack: &Stack, severity: Severity, headline: &str, folder: &str) -> Finding {
    codes::DRIVER_OFF_PATH
        .finding(severity, headline)
        .detail(format!("Its libraries are in {folder}, which is not on the library path."))
        .fix(Fix::new("Add that folder.", [prepend_libraries(stack.machine, [folder])]))
}
