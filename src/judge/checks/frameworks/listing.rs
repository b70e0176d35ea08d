//! Whether a planned framework can be installed, and whether the table knows it.

use crate::judge::stack::Stack;
use crate::matrix::profiles::{Packaging, profile};
use crate::report::symptoms::{Placeholder, RESOLUTION_IMPOSSIBLE};
use crate::report::{Finding, Fix, codes};
use crate::snapshot::{Fact, Framework, Listing};
use crate::util::units::Version;

pub fn not_published(stack: &Stack, framework: &Framework) -> Option<Finding> {
    let finding = match &framework.listing {
        Listing::Installed | Listing::Listed => return None,
        Listing::Unlisted => return Some(unlisted(stack, framework)),
        Listing::Contradictory => return Some(contradictory(framework)),
        Listing::NotForPlatform => not_for_platform(stack, framework),
        Listing::NotForPython { from, to } => not_for_python(stack, framework, from, to.as_ref())?,
    };
    let version = framework.release().map(|release| format!("=={release}")).unwrap_or_default();
    let requirement = format!("{}{version}", framework.distribution);
    Some(
        finding.error_value(Placeholder::Needed, requirement).fix(Fix::another_build(framework.id)),
    )
}

fn unlisted(stack: &Stack, framework: &Framework) -> Finding {
    let checked = match framework.build {
        Fact::Skipped => "it was not checked",
        _ => "only the CUDA version in its name was checked",
    };
    codes::UNKNOWN_VERSION
        .note(format!("The compatibility table does not list {}.", framework.label()))
        .detail(format!(
            "It has no such build for {}, so {checked}.",
            stack.machine.host.platform()
        ))
}

fn contradictory(framework: &Framework) -> Finding {
    let advice = match profile(framework.id).packaging {
        Packaging::Plugin => "Ask for one version of it, and the same version of all its parts.",
        Packaging::LocalTag | Packaging::NameOrExtra | Packaging::OneBuild => {
            "Ask for only one version."
        }
    };
    codes::WHEEL_CONFLICT
        .fail(format!("The requirements for {} contradict each other.", framework.id))
        .detail(format!("No version meets all of these: {}", framework.version))
        .typical(RESOLUTION_IMPOSSIBLE)
        .fix(Fix::advice(advice))
}

fn not_for_platform(stack: &Stack, framework: &Framework) -> Finding {
    let platform = stack.machine.host.platform();
    if framework.variant().is_some() {
        return codes::NO_MATCHING_WHEEL
            .fail(format!("{} is not available for {platform}.", framework.label()))
            .detail("This build is published only for other systems.");
    }
    // pip may still build it from source, or find it on an index that we do not know.
    codes::NO_MATCHING_WHEEL
        .warn(format!("{} may not be available for {platform}.", framework.label()))
        .detail("The compatibility table lists it only for other systems.")
}

fn not_for_python(
    stack: &Stack,
    framework: &Framework,
    from: &Version,
    to: Option<&Version>,
) -> Option<Finding> {
    let python = stack.machine.python_version()?.release();
    let range = to.map_or(format!("{from} or newer"), |to| format!("{from} to {to}"));
    Some(
        codes::NO_MATCHING_WHEEL
            .fail(format!("{} is not available for Python {python}.", framework.label()))
            .detail(format!("It needs Python {range}.")),
    )
}
