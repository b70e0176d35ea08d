//! Where uv or Poetry takes one package from.

use std::collections::BTreeMap;

use crate::requirements::spec::Marker;
use crate::requirements::{leading_name, validate};

/// Each makes a copy of the requirement. Real projects have one for each platform and CUDA.
const MAX_FOR_ONE_PACKAGE: usize = 64;

#[derive(Clone)]
pub enum Place {
    Index(String),
    /// A wheel, an archive, a repository or a folder.
    Location(String),
    /// Another project of the same uv workspace.
    Workspace,
}

pub struct PackageSource {
    pub place: Place,
    pub marker: Marker,
    /// It counts only for a requirement in this extra or group.
    pub only_in: Option<String>,
}

#[derive(Default)]
pub struct PackageSources(BTreeMap<String, Vec<PackageSource>>);

impl PackageSources {
    pub fn add(&mut self, package: &str, source: PackageSource) -> Result<(), String> {
        let sources = self.0.entry(leading_name(package)).or_default();
        if sources.len() >= MAX_FOR_ONE_PACKAGE {
            return Err(format!("more than the limit of {MAX_FOR_ONE_PACKAGE} sources"));
        }
        sources.push(source);
        Ok(())
    }

    /// Each source with its marker. A last entry of None is for where no source applies.
    pub fn of(&self, package: &str, list: Option<&str>) -> Vec<(Option<Place>, Marker)> {
        let counts = |one: &&PackageSource| one.only_in.is_none() || one.only_in.as_deref() == list;
        let sources = self.0.get(package).into_iter().flatten().filter(counts);
        let mut places: Vec<_> =
            sources.map(|source| (Some(source.place.clone()), source.marker.clone())).collect();
        if !places.iter().any(|(_, marker)| matches!(marker, Marker::Always)) {
            places.push((None, Marker::none_of(places.iter().map(|(_, marker)| marker.clone()))));
        }
        places
    }
}

/// A source's marker is tested again for each requirement, so it may not be long.
pub fn marker(text: Option<&str>) -> Result<Marker, String> {
    validate::length(text.unwrap_or_default())?;
    Marker::optional(text)
}

/// A repository as pip would write it, so that it is never taken for a folder.
pub fn repository(url: &str) -> Place {
    Place::Location(format!("git+ssh://{}", url.rsplit("://").next().unwrap_or_default()))
}
