//! WSL's libcuda comes from Windows. A Linux one finds no kernel module to talk to.

use crate::judge::stack::Stack;
use crate::report::symptoms::NO_DEVICE;
use crate::report::{Condition, Finding, Fix, JobNeed, Step, codes};
use crate::snapshot::{DriverLibrary, Os};

pub const FOLDER: &str = "/usr/lib/wsl/lib";

fn has_windows_driver(stack: &Stack) -> bool {
    stack.machine.driver.clues.as_ref().is_some_and(|clues| clues.wsl_libcuda)
}

pub fn linux_driver(stack: &Stack, library: &DriverLibrary) -> Option<Finding> {
    let is_foreign = has_windows_driver(stack) && !library.file.starts_with("/usr/lib/wsl");
    if stack.machine.host.os != Os::Wsl || !is_foreign {
        return None;
    }
    Some(hides_windows_driver(stack, &library.file))
}

/// The same under the bare name alone, which Numba opens.
pub fn linux_link_name(stack: &Stack) -> Option<Finding> {
    let other = stack.machine.driver.link_name.as_ref()?;
    if stack.machine.host.os != Os::Wsl || other.cuda.code().is_none() {
        return None;
    }
    Some(
        hides_windows_driver(stack, &other.path)
            .detail("This affects only Numba and the few other programs that load libcuda.so.")
            .needed(JobNeed::OnlyIf(Condition::UsesThatPart)),
    )
}

fn hides_windows_driver(stack: &Stack, file: &str) -> Finding {
    let find_package = Step::Run(format!("dpkg -S {}", stack.machine.host.shell.word(file)));
    codes::DRIVER_LIBRARY_MISMATCH
        .fail("A Linux driver is installed inside WSL.")
        .detail("WSL must use the driver from Windows, but this file is loaded instead:")
        .detail(file)
        .typical(NO_DEVICE)
        .fix(use_windows_driver())
        .fix(Fix::new(
            "Permanent fix: uninstall the package that this command prints.",
            [find_package],
        ))
}

fn use_windows_driver() -> Fix {
    Fix::new("Use the driver from Windows.", [Step::PrependPath("LD_LIBRARY_PATH", FOLDER.into())])
}
