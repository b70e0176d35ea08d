//! The driver's other interfaces. They have a row only for a job that shows a sign of them.

pub mod graphics;
pub mod video;

use crate::judge::fixes::container;
use crate::judge::fixes::driver::{self, parts};
use crate::judge::fixes::graphics::install_libraries;
use crate::judge::stack::Stack;
use crate::matrix::libraries::is_of_driver;
use crate::report::{Finding, Kind, codes};
use crate::snapshot::{Api, DriverPart, Fact};
use crate::util::text;

/// The code for an API that does not work.
pub fn unavailable(api: Api) -> &'static Kind {
    if Api::VIDEO.contains(&api) { &codes::VIDEO_UNAVAILABLE } else { &codes::GRAPHICS_UNAVAILABLE }
}

/// Why the driver's library for `api` does not load. `headline` says what follows from that.
fn not_loading(stack: &Stack, api: Api, part: &DriverPart, headline: &str) -> Option<Finding> {
    let (finding, name) = (unavailable(api).fail(headline), &part.name);
    let of_driver = |finding: Finding| {
        let cause = container::lacking_capability(stack.machine, parts::capability(api));
        finding.details(cause).fixes(parts::install(stack, api))
    };
    match &part.library {
        Fact::Skipped => return None,
        Fact::Absent => {
            return Some(of_driver(
                finding.detail(format!("The driver's library {name} was not found.")),
            ));
        }
        Fact::Failed(failure) => {
            let finding = finding.detail(format!("{name} is damaged. Error: {failure}"));
            return Some(finding.fix(driver::reinstall(stack)));
        }
        Fact::Known(_) if part.lacks.is_empty() => return None,
        Fact::Known(_) => {}
    }
    let (own, others): (Vec<_>, Vec<_>) =
        part.lacks.iter().cloned().partition(|name| is_of_driver(name));
    let verb = if part.lacks.len() == 1 { "is" } else { "are" };
    let finding =
        finding.detail(format!("{name} needs {}, which {verb} missing.", text::list(&part.lacks)));
    Some(match own.is_empty() {
        true => finding.fix(install_libraries(stack.machine, &others)),
        false => of_driver(finding),
    })
}

/// A library that is left over from another driver.
fn of_other_driver(stack: &Stack, api: Api, part: &DriverPart, headline: &str) -> Option<Finding> {
    let library = part.library.known()?;
    let (own, running) = library.version.as_ref().zip(stack.machine.driver.version.as_ref())?;
    (own != running && !stack.is_tegra()).then(|| {
        unavailable(api)
            .fail(headline)
            .detail(format!(
                "The driver is {running}, but this library is from {own}: {}",
                library.file
            ))
            .without_symptoms()
            .fixes(parts::install(stack, api))
            .hidden_if(|cause, _| cause.kind == &codes::DRIVER_LIBRARY_MISMATCH)
    })
}
