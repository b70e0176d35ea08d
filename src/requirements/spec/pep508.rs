//! All use of pep508_rs. It is no longer maintained, so a change of crate touches only this file.

use pep440_rs::VersionSpecifier;
use pep508_rs::{
    ExtraOperator, MarkerEnvironment, MarkerEnvironmentBuilder, MarkerExpression, MarkerTree,
    Requirement, VersionOrUrl,
};

use crate::snapshot::{Host, Os};
use crate::util::units::Version;

/// The `torch[a,b]>=2` of a requirement.
pub struct Head {
    pub name: String,
    pub extras: Vec<String>,
    pub range: Vec<VersionSpecifier>,
}

pub fn parse_head(text: &str) -> Result<Head, String> {
    let requirement = text.parse::<Requirement>().map_err(|error| error.message.to_string())?;
    let range = match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(range)) => range.to_vec(),
        _ => Vec::new(),
    };
    let extras = requirement.extras.iter().map(ToString::to_string).collect();
    Ok(Head { name: requirement.name.to_string(), extras, range })
}

/// One comparison of a marker.
pub enum Comparison {
    Extra {
        name: String,
        is_chosen: bool,
    },
    Platform(PlatformTest),
    /// Such as `'a' == 'b'`, which uv ignores.
    Meaningless,
}

pub fn parse_comparison(text: &str) -> Result<Comparison, String> {
    Ok(match MarkerExpression::from_str(text).map_err(|error| error.message.to_string())? {
        Some(MarkerExpression::Extra { operator, name }) => Comparison::Extra {
            name: name.to_string(),
            is_chosen: operator == ExtraOperator::Equal,
        },
        Some(other) => Comparison::Platform(PlatformTest(MarkerTree::expression(other))),
        None => Comparison::Meaningless,
    })
}

/// Such as `sys_platform == 'linux'` or `python_version < '3.12'`.
#[derive(Clone, Debug)]
pub struct PlatformTest(MarkerTree);

/// The values of a marker's variables.
#[derive(Clone)]
pub struct Platform(Option<MarkerEnvironment>);

impl Platform {
    pub fn new(host: &Host, python: &Version) -> Self {
        let full = python.to_string();
        let (os_name, platform_system, sys_platform, platform_machine) = match host.os {
            Os::Windows => {
                ("nt", "Windows", "win32", if host.arch == "aarch64" { "ARM64" } else { "AMD64" })
            }
            Os::Linux | Os::Wsl => ("posix", "Linux", "linux", host.arch.as_str()),
        };
        let environment = MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: &full,
            os_name,
            platform_machine,
            platform_python_implementation: "CPython",
            platform_release: host.kernel.as_deref().unwrap_or_default(),
            platform_system,
            platform_version: "",
            python_full_version: &full,
            python_version: &python.release().to_string(),
            sys_platform,
        });
        Self(environment.ok())
    }

    pub fn passes(&self, test: &PlatformTest) -> bool {
        self.0.as_ref().is_some_and(|environment| test.0.evaluate(environment, &[]))
    }

    /// The crate's own answer for a whole marker.
    #[cfg(test)]
    pub fn evaluate_whole(&self, marker: &str, extra: &str) -> bool {
        let whole = marker.parse::<MarkerTree>().unwrap();
        whole.evaluate(self.0.as_ref().unwrap(), &[extra.parse().unwrap()])
    }
}
