//! Reads `pylock.toml`, the standard lock file: a plain list with markers.

use std::path::Path;

use serde::Deserialize;
use toml::Table;

use super::{
    LockEntry, LockedFile, LockedOrigin, check_version, index_of_file, require_environment,
};
use crate::requirements::files::graph::ROOT;
use crate::requirements::files::reader::{FileReader, folder_of};
use crate::requirements::spec::{Marker, parse_range};
use crate::requirements::{leading_name, location};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Pylock {
    lock_version: String,
    requires_python: Option<String>,
    environments: Vec<String>,
    extras: Vec<String>,
    dependency_groups: Vec<String>,
    default_groups: Vec<String>,
    packages: Vec<PylockPackage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PylockPackage {
    name: String,
    version: Option<String>,
    marker: Option<String>,
    index: Option<String>,
    #[serde(alias = "directory")]
    vcs: Option<Table>,
    archive: Option<LockedFile>,
    sdist: Option<LockedFile>,
    wheels: Vec<LockedFile>,
}

pub fn read(reader: &mut FileReader, path: &Path, lock: Pylock) -> Result<(), String> {
    check_version("pylock.toml", &lock.lock_version, &["1"])?;
    reader.contents.names_all_sources = true;
    let python = lock.requires_python.as_deref().map(parse_range).transpose()?;
    reader.contents.python = python.map(Marker::Python);
    require_environment(reader, &lock.environments)?;
    for name in lock.extras.iter().chain(&lock.dependency_groups) {
        reader.offer(name)?;
    }
    for name in &lock.default_groups {
        reader.contents.graph.switch_on(ROOT, leading_name(name));
    }
    for package in &lock.packages {
        let mut spec = package.entry().spec(folder_of(path))?;
        spec.marker = Marker::optional(package.marker.as_deref())
            .map_err(|problem| format!("the marker of {}: {problem}", spec.name))?;
        reader.contents.graph.add(ROOT, spec)?;
    }
    Ok(())
}

impl PylockPackage {
    fn entry(&self) -> LockEntry<'_> {
        let files: Vec<&LockedFile> = self.wheels.iter().chain(&self.sdist).collect();
        let origin = match (&self.archive, &files[..]) {
            _ if self.vcs.is_some() => LockedOrigin::Repository,
            (Some(file), _) => LockedOrigin::File(file.location()),
            (_, [only])
                if self.index.is_none()
                    && location::is_wheel(only.location())
                    && only.path.is_some() =>
            {
                LockedOrigin::File(only.location())
            }
            _ => {
                let index =
                    self.index.as_deref().or_else(|| index_of_file(files.first()?.location()));
                LockedOrigin::Index(index, files.iter().map(|file| file.name()).collect())
            }
        };
        LockEntry { name: &self.name, version: self.version.as_deref(), origin }
    }
}
