//! One requirement, as pip reads it, for the packages that can be checked.

mod marker;
mod parse;
mod pep508;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use pep440_rs::{Operator, VersionSpecifier, VersionSpecifiers};

use super::{Index, SourceCode, index, location, validate};
use crate::snapshot::{FrameworkId, Pin, Snapshot};
use crate::util::text;
use crate::util::units::{Variant, Version};
pub use marker::{LIKELY_PYTHON, Marker, MarkerContext};
pub use parse::{RequirementParts, parse_range};

/// A requirement such as `torch==2.7.1+cu126` or `jax[cuda12]`.
#[derive(Clone, Debug)]
pub struct Spec {
    /// In lower case, with hyphens.
    pub name: String,
    pub extras: Vec<String>,
    /// With every pinned pre-release widened to its release, and with no local tag.
    pub range: Vec<VersionSpecifier>,
    /// The `cu126` of `==2.7.1+cu126`.
    pub variant: Option<Variant>,
    /// Whether it is built from a repository or a folder, so that no table can know it.
    pub from_source: bool,
    /// What that source code is, if it may need nvcc.
    pub source_code: Option<SourceCode>,
    pub replaces: Replaces,
    /// Whether a command of its own installs it, so that a later one may replace it.
    pub is_installed_first: bool,
    /// The range with its pre- and post-releases, and with no local tag.
    pub written: Vec<VersionSpecifier>,
    /// Where it comes from, if a file says so for this one package.
    pub index: Option<Index>,
    /// The same for any other index but PyPI: its address, without credentials.
    pub other_index: Option<String>,
    /// Whether a resolver has chosen it, and listed all that it needs.
    pub is_locked: bool,
    /// Whether conda installs it before pip runs, so that pip may replace it.
    pub is_from_conda: bool,
    /// Whether a pasted text lists it as installed, so that it needs no wheel and no compiler.
    pub is_reported: bool,
    /// The names of the only wheels that it can come from. Empty if it is not tied to any.
    pub wheels: Vec<String>,
    /// Its wheel, if that is on this machine.
    pub file: Option<PathBuf>,
    pub marker: Marker,
}

/// What becomes of an installed release that is in the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replaces {
    Never,
    /// pip's `--upgrade`.
    IfOlder,
    Always,
}

/// The name that starts a requirement, normalised.
pub fn leading_name(text: &str) -> String {
    let normal = |c: char| match c {
        '-' | '_' | '.' => Some('-'),
        _ => c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()),
    };
    text.trim_start().chars().map_while(normal).collect()
}

/// Frameworks, the parts of JAX that choose its variant, and NVIDIA's wheels.
pub fn is_relevant(name: &str) -> bool {
    FrameworkId::of_distribution(name).is_some()
        || ["nvidia-", "jaxlib", "jax-cuda"].iter().any(|start| name.starts_with(start))
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = leading_name(text);
        validate::length(&name)?;
        if !is_relevant(&name) {
            return Err(unsupported(&name));
        }
        Self::of_any_package(text)
    }
}

impl Spec {
    /// Also for a wheel's path or URL, and for a package that no table knows.
    pub fn of_any_package(text: &str) -> Result<Self, String> {
        RequirementParts::of(text).into_spec(Path::new(""))
    }

    /// Any version of this package, from anywhere.
    pub fn named(name: &str) -> Result<Self, String> {
        validate::name(name)?;
        Ok(Self {
            name: leading_name(name),
            extras: Vec::new(),
            range: Vec::new(),
            variant: None,
            from_source: false,
            source_code: None,
            replaces: Replaces::Never,
            is_installed_first: false,
            written: Vec::new(),
            index: None,
            other_index: None,
            is_locked: false,
            is_from_conda: false,
            is_reported: false,
            wheels: Vec::new(),
            file: None,
            marker: Marker::Always,
        })
    }

    pub(super) fn set_range(&mut self, range: &[VersionSpecifier]) {
        self.variant = range.iter().find_map(|one| Variant::of_version(&one.version().to_string()));
        self.written = range.iter().map(without_tag).collect();
        self.range = range.iter().cloned().map(widen_to_release).collect();
    }

    pub(super) fn set_version(&mut self, version: &str) -> Result<(), String> {
        let pin = parse_range(&format!("=={version}"));
        self.set_range(&pin.map_err(|_| format!("{} is not a version", validate::quote(version)))?);
        Ok(())
    }

    /// It comes from this wheel, archive, repository or folder. A path starts in `base`.
    pub(super) fn set_location(&mut self, place: &str, base: &Path) -> Result<(), String> {
        let Some(wheel) = location::wheel_at(place)? else {
            self.set_range(&[]);
            self.from_source = true;
            self.source_code = match location::local_folder(place, base) {
                // `pip freeze` names the folders in which conda once built its packages.
                Some(folder) if !folder.exists() && folder.ends_with("work") => None,
                Some(folder) => SourceCode::in_folder(&self.name, &folder),
                None => Some(SourceCode::Unread),
            };
            return Ok(());
        };
        self.set_version(&wheel.version)?;
        self.wheels = vec![wheel.file_name];
        self.file = location::local_path(place, base);
        Ok(())
    }

    /// It comes from this index, and from no other.
    pub(super) fn set_index(&mut self, url: &str) {
        let has_torch = FrameworkId::of_distribution(&self.name) == Some(FrameworkId::Torch);
        self.index = if has_torch { Index::with_torch(url) } else { Index::at(url, true) };
        let is_other = self.index.is_none() && !index::is_pypi(url);
        self.other_index = is_other.then(|| location::address(url));
    }
}

fn unsupported(name: &str) -> String {
    let names = FrameworkId::ALL.map(|id| id.to_string());
    let suggestion = text::suggestion(name, names.iter().map(String::as_str));
    format!(
        "'{name}' cannot be checked. The supported packages are {} and NVIDIA's \
         nvidia-* packages{suggestion}",
        names.join(", ")
    )
}

fn without_tag(specifier: &VersionSpecifier) -> VersionSpecifier {
    let version = specifier.version().clone().without_local();
    VersionSpecifier::from_version(*specifier.operator(), version).unwrap_or(specifier.clone())
}

fn widen_to_release(specifier: VersionSpecifier) -> VersionSpecifier {
    match specifier.operator() {
        Operator::Equal | Operator::ExactEqual => {
            VersionSpecifier::equals_version(specifier.version().only_release())
        }
        _ => specifier,
    }
}

/// The version of an `==`.
pub fn pinned_version(specifier: &VersionSpecifier) -> Option<Version> {
    if *specifier.operator() != Operator::Equal {
        return None;
    }
    Version::leading(&specifier.version().to_string())
}

impl Spec {
    pub fn allows(&self, version: &Version) -> bool {
        in_range(&self.range, version)
    }

    /// Whether pip leaves what `earlier` has installed. An open range gives a recent release.
    pub(super) fn keeps(&self, earlier: &Self) -> bool {
        let is_met = match earlier.pinned() {
            Some(version) => self.allows(&version),
            None => self.pinned().is_none() && self.overlaps(earlier),
        };
        let is_same_pin = self.pinned().is_some() && self.replaces == Replaces::IfOlder;
        is_met
            && (self.replaces == Replaces::Never || is_same_pin)
            && self.wheels.is_empty()
            && !self.from_source
            && (self.variant.is_none() || self.variant == earlier.variant)
    }

    /// Two ranges that share a release share one at or just above a bound, or the lowest.
    fn overlaps(&self, other: &Self) -> bool {
        let bounds = self.range.iter().chain(&other.range);
        let bounds = bounds.filter_map(|one| Version::leading(&one.version().to_string()));
        let near =
            bounds.flat_map(|bound| [Version::new(&[bound.numbers(), &[0, 1]].concat()), bound]);
        near.chain([Version::new(&[0])]).any(|one| self.allows(&one) && other.allows(&one))
    }

    /// The CUDA versions in its variant, name and extras: `+cu126`, `cupy-cuda12x`, `[cuda12]`.
    pub fn cuda_hints(&self) -> impl Iterator<Item = Version> {
        let names = self.name.strip_prefix("cupy-").into_iter();
        let names = names.chain(self.extras.iter().map(String::as_str)).map(Variant::new);
        self.variant.clone().into_iter().chain(names).filter_map(|variant| variant.cuda())
    }

    /// The one version that it allows.
    pub fn pinned(&self) -> Option<Version> {
        let pin = self.range.iter().find(|specifier| *specifier.operator() == Operator::Equal)?;
        Version::leading(&pin.version().to_string())
    }

    /// As a person would write it, without extras.
    pub fn range_text(&self) -> String {
        self.range.iter().cloned().collect::<VersionSpecifiers>().to_string().replace(' ', "")
    }

    pub fn name_with_extras(&self) -> String {
        match self.extras.is_empty() {
            true => self.name.clone(),
            false => format!("{}[{}]", self.name, self.extras.join(",")),
        }
    }

    /// As pip takes it, without its marker and its source.
    pub fn as_requirement(&self) -> String {
        let tag = self.variant.as_ref().map(|variant| format!("+{variant}")).unwrap_or_default();
        format!("{}{}{tag}", self.name_with_extras(), text::join(&self.written, ","))
    }

    /// The same releases, from any index.
    pub fn in_any_build(&self) -> Self {
        let plain = format!("{}{}", self.name_with_extras(), text::join(&self.written, ","));
        Self::of_any_package(&plain).unwrap_or_else(|_| self.clone())
    }

    pub fn in_any_release(&self) -> Self {
        Self::of_any_package(&self.name_with_extras()).unwrap_or_else(|_| self.clone())
    }

    pub fn applies_to(&self, machine: &Snapshot) -> bool {
        self.applies_with(machine, &[])
    }

    /// For a requirement of a package that is installed with these extras.
    pub fn applies_with(&self, machine: &Snapshot, extras: &[String]) -> bool {
        if matches!(self.marker, Marker::Always) {
            return true;
        }
        let mut target = MarkerContext::new(&machine.host, machine.python_version());
        target.extras.extend(extras.iter().map(|extra| leading_name(extra)));
        self.marker.holds(&target)
    }
}

impl Pin {
    fn specifiers(&self) -> Vec<VersionSpecifier> {
        let spec = Spec::of_any_package(&format!("any{}", self.range));
        spec.map(|spec| spec.range).unwrap_or_default()
    }

    pub fn allows(&self, version: &Version) -> bool {
        in_range(&self.specifiers(), version)
    }

    /// The one version that it allows.
    pub fn exact(&self) -> Option<Version> {
        self.specifiers().iter().find_map(pinned_version)
    }

    /// Whether it asks for a newer release than this one.
    pub fn is_above(&self, version: &Version) -> bool {
        let is_upper = |one: &VersionSpecifier| {
            matches!(
                one.operator(),
                Operator::LessThan | Operator::LessThanEqual | Operator::NotEqual
            )
        };
        let named = |one: &VersionSpecifier| Version::leading(&one.version().to_string());
        let mut lower = self.specifiers().into_iter().filter(|one| !is_upper(one));
        lower.any(|one| named(&one).is_some_and(|own| own > *version))
    }
}

pub fn in_range(range: &[VersionSpecifier], version: &Version) -> bool {
    if range.is_empty() {
        return true;
    }
    let version =
        pep440_rs::Version::new(version.numbers().iter().map(|number| u64::from(*number)));
    range.iter().all(|specifier| specifier.contains(&version))
}
