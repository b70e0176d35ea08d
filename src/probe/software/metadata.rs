//! What a distribution declares in its metadata folder.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::probe::files;
use crate::requirements::{Spec, leading_name};
use crate::snapshot::{FrameworkId, Pin, Snapshot, Source};
use crate::util::text;
use crate::util::units::Version;

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// The headers that matter here.
#[derive(Default)]
pub struct Metadata {
    pub version: Option<String>,
    pub requirements: Vec<String>,
}

impl Metadata {
    pub fn read(folder: &Path) -> Self {
        let file = ["METADATA", "PKG-INFO"]
            .into_iter()
            .find_map(|name| files::open(&folder.join(name)).ok());
        file.map(Self::parse).unwrap_or_default()
    }

    pub fn parse(file: impl Read) -> Self {
        let mut metadata = Self::default();
        // The description after the headers is most of the file.
        let lines = BufReader::new(file.take(MAX_HEADER_BYTES)).lines().map_while(Result::ok);
        for line in lines.take_while(|line| !line.is_empty()) {
            match line.split_once(':') {
                Some(("Version", version)) => metadata.version = Some(version.trim().to_owned()),
                Some(("Requires-Dist", spec)) => metadata.requirements.push(spec.trim().to_owned()),
                _ => {}
            }
        }
        metadata
    }

    /// The names that it always requires.
    pub fn required(&self) -> impl Iterator<Item = String> {
        let is_optional =
            |spec: &str| spec.split_once(';').is_some_and(|(_, rest)| rest.contains("extra"));
        self.requirements
            .iter()
            .filter(move |spec| !is_optional(spec))
            .map(|spec| leading_name(spec))
    }

    /// Those and the names in its extras.
    pub fn mentioned(&self) -> impl Iterator<Item = String> {
        self.requirements.iter().map(|spec| leading_name(spec))
    }

    pub fn refuses_numpy_1(&self, machine: &Snapshot) -> bool {
        let of_numpy = self.requirements.iter().filter(|text| leading_name(text) == "numpy");
        let mut specs = of_numpy.filter_map(|text| Spec::of_any_package(text).ok());
        specs.any(|spec| spec.applies_to(machine) && !spec.allows(&Version::new(&[1, 26, 4])))
    }

    /// `machine` decides the markers.
    pub fn pins(&self, machine: &Snapshot) -> Vec<Pin> {
        let pin = |text: &String| {
            let framework = FrameworkId::of_distribution(&leading_name(text))?;
            let spec = text.parse::<Spec>().ok().filter(|spec| spec.applies_to(machine))?;
            (!spec.range.is_empty()).then(|| Pin { framework, range: spec.range_text() })
        };
        self.requirements.iter().filter_map(pin).collect()
    }
}

pub fn source(folder: &Path, is_on_index: bool, has_pins: bool) -> Source {
    let has =
        |file, text| files::read_text(folder.join(file)).is_some_and(|all| all.contains(text));
    // Conda's packages name the place where they were built, and have a plain tag.
    if has("INSTALLER", "conda") {
        return Source::Published;
    }
    if let Ok(origin) = files::read(folder.join("direct_url.json")) {
        let otherwise = if is_on_index { Source::Published } else { Source::Elsewhere };
        return direct_source(&origin).unwrap_or(otherwise);
    }
    if folder.extension().is_some_and(|end| end == "egg-info")
        && let Some(project) = folder.ancestors().take(3).find(|one| one.join("setup.py").is_file())
    {
        return Source::Folder { path: files::text(project), editable: true };
    }
    // PyPI refuses the plain `linux` tag, so such a wheel was built locally. Some published wheels
    // were only renamed and keep that tag inside, but those pin their framework.
    if !is_on_index && !has_pins && has("WHEEL", "-linux_") {
        Source::Built
    } else {
        Source::Published
    }
}

fn direct_source(origin: &[u8]) -> Option<Source> {
    let origin: serde_json::Value = serde_json::from_slice(origin).ok()?;
    let url = origin["url"].as_str()?;
    if let Some(repository) = origin.get("vcs_info") {
        let (system, commit) = (repository["vcs"].as_str()?, repository["commit_id"].as_str()?);
        let folder =
            origin["subdirectory"].as_str().map(|folder| format!("#subdirectory={folder}"));
        let whole = format!("{system}+{url}@{commit}{}", folder.unwrap_or_default());
        return (text::without_credentials(url) == url)
            .then_some(Source::Repository { url: whole });
    }
    let editable = origin.get("dir_info")?["editable"] == true;
    let path = url::Url::parse(url).ok()?.to_file_path().ok()?;
    path.is_dir().then(|| Source::Folder { path: files::text(path), editable })
}
