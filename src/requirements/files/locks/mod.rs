//! Files that a resolver wrote. Each reader here turns its entries into an [`LockEntry`].

pub mod poetry;
pub mod pylock;
pub mod report;
pub mod uv;

use std::path::Path;

use serde::Deserialize;

use super::Unread;
use super::graph::{Gap, ROOT};
use super::reader::FileReader;
use crate::requirements::spec::Marker;
use crate::requirements::{SourceCode, Spec, location};

/// One package of a lock.
struct LockEntry<'a> {
    name: &'a str,
    version: Option<&'a str>,
    origin: LockedOrigin<'a>,
}

enum LockedOrigin<'a> {
    /// An index, which is PyPI if it has no address, and the files there that may be installed.
    Index(Option<&'a str>, Vec<&'a str>),
    /// One wheel or archive.
    File(&'a str),
    Repository,
    Folder,
}

/// A wheel or an archive. The aliases cover all the lock formats.
#[derive(Default, Deserialize)]
#[serde(default)]
struct LockedFile {
    #[serde(alias = "filename", alias = "file")]
    name: Option<String>,
    url: Option<String>,
    path: Option<String>,
}

impl LockedFile {
    fn location(&self) -> &str {
        self.path.as_deref().or(self.url.as_deref()).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.location())
    }
}

impl LockEntry<'_> {
    /// A path starts in `base`.
    fn spec(&self, base: &Path) -> Result<Spec, String> {
        let mut spec = Spec { is_locked: true, ..Spec::named(self.name)? };
        self.fill(&mut spec, base).map_err(|problem| format!("{}: {problem}", self.name))?;
        Ok(spec)
    }

    fn fill(&self, spec: &mut Spec, base: &Path) -> Result<(), String> {
        match &self.origin {
            LockedOrigin::Index(index, files) => {
                if let Some(url) = index {
                    spec.set_index(url);
                }
                if files.iter().all(|file| location::is_wheel(file)) {
                    let name = |file: &&str| location::segments(file).pop();
                    spec.wheels = files.iter().filter_map(name).collect();
                }
            }
            LockedOrigin::File(place) => spec.set_location(place, base)?,
            LockedOrigin::Repository => {
                (spec.from_source, spec.source_code) = (true, Some(SourceCode::Unread));
            }
            LockedOrigin::Folder => spec.from_source = true,
        }
        // A wheel's name has the local tag even where the lock leaves it out.
        match self.version.filter(|_| spec.range.is_empty()) {
            Some(version) => spec.set_version(version),
            None => Ok(()),
        }
    }
}

/// For a format that gives only a file's URL. PyTorch's index keeps its files in its own folder.
fn index_of_file(url: &str) -> Option<&str> {
    url.rsplit_once('/').map(|(folder, _)| folder).filter(|_| location::is_url(url))
}

fn check_version(format: &str, version: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&version.split('.').next().unwrap_or_default()) {
        return Ok(());
    }
    Err(format!("this is version {version} of {format}, which needs a newer cuda-preflight"))
}

/// The lock is only for the machines that meet one of these markers, if there are any.
fn require_environment(reader: &mut FileReader, markers: &[String]) -> Result<(), String> {
    if markers.is_empty() {
        return Ok(());
    }
    let markers: Vec<Marker> =
        markers.iter().map(|text| Marker::parse(text)).collect::<Result<_, _>>()?;
    let unread = Unread {
        headline: format!("{} was made for other systems than this one", reader.contents.name),
        advice: "Make it again for this system and Python, and check that.".into(),
    };
    reader.contents.graph.add_gap(ROOT, Marker::none_of(markers), Gap::Any(unread))
}
