//! Reads `pylock.toml`, the standard lock file: a plain list with markers.

use std::path::Path;

use serde::Deserialize;
use toml::Table;

use super::{Entry, File, Origin, check_version, index_of_file, require_environment};
use crate::requirements::files::graph::ROOT;
use crate::requirements::files::reader::{Reader, folder_of};
use crate::requirements::spec::{Marker, parse_range};
use crate::requirements::{leading_name, location};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Lock {
    lock_version: String,
    requires_python: Option<String>,
    environments: Vec<String>,
    extras: Vec<String>,
    dependency_groups: Vec<String>,
    default_groups: Vec<String>,
    packages: Vec<Package>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    name: String,
    version: Option<String>,
    marker: Option<String>,
    index: Option<String>,
    #[serde(alias = "directory")]
    vcs: Option<Table>,
    archive: Option<File>,
    sdist: Option<File>,
    wheels: Vec<File>,
}

pub fn read(reader: &mut Reader, path: &Path, lock: Lock) -> Result<(), String> {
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

impl Package {
    fn entry(&self) -> Entry<'_> {
        let files: Vec<&File> = self.wheels.iter().chain(&self.sdist).collect();
        let origin = match (&self.archive, &files[..]) {
            _ if self.vcs.is_some() => Origin::Source,
            (Some(file), _) => Origin::File(file.location()),
            (_, [only])
                if self.index.is_none()
                    && location::is_wheel(only.location())
                    && only.path.is_some() =>
            {
                Origin::File(only.location())
            }
            _ => {
                let index =
                    self.index.as_deref().or_else(|| index_of_file(files.first()?.location()));
                Origin::Index(index, files.iter().map(|file| file.name()).collect())
            }
        };
        Entry { name: &self.name, version: self.version.as_deref(), origin }
    }
}
