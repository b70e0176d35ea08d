//! Whether pip would take a wheel here, by the tags in its name.

use super::catalogue::Obstacle;
use crate::snapshot::{Os, Snapshot};
use crate::util::units::Version;

/// What is unknown of the machine rules nothing out.
pub fn obstacle(wheel: &str, machine: &Snapshot) -> Option<Obstacle> {
    let mut tags = wheel.strip_suffix(".whl")?.rsplit('-');
    let (platforms, abi, pythons) = (tags.next()?, tags.next()?, tags.next()?);
    let of_platform = platforms.split('.').map(|tag| of_platform(tag, machine)).min()?;
    let suits = |python| pythons.split('.').any(|tag| is_for_python(tag, abi, python));
    let of_python = machine.python_version().filter(|python| !suits(python));
    of_platform.max(of_python.map(|_| Obstacle::Python))
}

/// Whether its binaries are of the kind that this system has.
pub fn is_for_os(wheel: &str, os: Os) -> bool {
    let platform = wheel.rsplit('-').next().unwrap_or_default();
    platform.starts_with("any")
        || platform.contains(if os == Os::Windows { "win_" } else { "linux" })
}

fn of_platform(tag: &str, machine: &Snapshot) -> Option<Obstacle> {
    let host = &machine.host;
    let is_ours = match (host.os, host.arch.as_str()) {
        (Os::Windows, "aarch64") => tag == "win_arm64",
        (Os::Windows, _) => tag == "win_amd64",
        (_, arch) => {
            tag.ends_with(arch) && (tag.starts_with("linux") || tag.starts_with("manylinux"))
        }
    };
    if !is_ours {
        return (tag != "any").then_some(Obstacle::Platform);
    }
    let needed = Version::leading(&tag.strip_prefix("manylinux_")?.replacen('_', ".", 1))?;
    (*host.glibc.as_ref()? < needed).then_some(Obstacle::Glibc)
}

fn is_for_python(tag: &str, abi: &str, python: &Version) -> bool {
    let Some(minor) = tag.strip_prefix("cp3").or_else(|| tag.strip_prefix("py3")) else {
        return false;
    };
    let Ok(minor) = minor.parse::<u32>() else { return true };
    let is_open = tag.starts_with("py") || abi.starts_with("abi3");
    python.minor() == minor || (is_open && python.minor() > minor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::{Fact, Python};

    #[test]
    fn tags_are_matched_as_pip_does() {
        let mut machine = Snapshot::unknown();
        (machine.host.os, machine.host.arch) = (Os::Linux, "x86_64".to_owned());
        machine.host.glibc = "2.31".parse().ok();
        machine.python =
            Fact::Known(Python { version: "3.11.7".parse().ok(), ..Python::default() });
        for (tags, expected) in [
            ("py2.py3-none-any", None),
            ("cp38-abi3-manylinux1_x86_64", None),
            ("1-cp311-cp311-linux_x86_64", None),
            ("py3-none-manylinux_2_34_x86_64.manylinux_2_28_x86_64", None),
            ("cp311-cp311-manylinux_2_34_x86_64", Some(Obstacle::Glibc)),
            ("cp312-abi3-manylinux2014_x86_64", Some(Obstacle::Python)),
            ("cp310-cp310-linux_x86_64", Some(Obstacle::Python)),
            ("pp311-pypy311_pp73-linux_x86_64", Some(Obstacle::Python)),
            ("cp39-cp39-win_amd64", Some(Obstacle::Platform)),
            ("cp311-cp311-manylinux2014_aarch64", Some(Obstacle::Platform)),
            ("cp311-cp311-musllinux_1_2_x86_64", Some(Obstacle::Platform)),
            ("cp311-cp311-macosx_11_0_x86_64", Some(Obstacle::Platform)),
        ] {
            assert_eq!(obstacle(&format!("a-1.0-{tags}.whl"), &machine), expected, "{tags}");
        }
    }
}
