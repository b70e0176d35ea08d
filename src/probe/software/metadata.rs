//! What a distribution declares in its metadata folder.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::probe::files;
use crate::requirements::{Spec, leading_name};
use crate::snapshot::{FrameworkId, Pin, Snapshot, Source};
use crate::util::secrets;
use crate::util::units::Version;

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// The headers that matter here.
#[derive(Default)]
pub struct Metadata {
    pub version: Option<String>,
    pub requirements: Vec<String>,
    extras: Vec<String>,
}

/// One thing that a package requires.
#[derive(Clone)]
pub struct Requirement {
    pub name: String,
    pub is_for_conda: bool,
    /// Whether it is in an extra that only seems to have been chosen.
    pub is_guess: bool,
    /// As it is written. Most are never parsed.
    text: String,
}

impl Requirement {
    pub fn new(text: &str) -> Self {
        Self {
            name: leading_name(text),
            is_for_conda: false,
            is_guess: false,
            text: text.to_owned(),
        }
    }

    /// conda's solver has seen to the version.
    pub fn for_conda(name: &str) -> Self {
        Self { is_for_conda: true, ..Self::new(name) }
    }

    fn spec(&self) -> Option<Spec> {
        Spec::of_any_package(&self.text).ok()
    }

    pub fn extras(&self) -> Vec<String> {
        let spec = self.text.contains('[').then(|| self.spec()).flatten();
        spec.map(|spec| spec.extras).unwrap_or_default()
    }

    pub fn range(&self) -> String {
        self.spec().map(|spec| spec.range_text()).unwrap_or_default()
    }

    pub fn allows(&self, version: &str) -> bool {
        let both = self.spec().zip(Version::leading(version));
        both.is_none_or(|(spec, version)| spec.allows(&version))
    }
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
                Some(("Provides-Extra", name)) => metadata.extras.push(name.trim().to_owned()),
                _ => {}
            }
        }
        metadata
    }

    /// The names that it requires without an extra, on any system.
    pub fn required(&self) -> impl Iterator<Item = String> {
        self.requirements.iter().filter(|text| !is_optional(text)).map(|text| leading_name(text))
    }

    /// What it requires without an extra. `machine` decides the markers.
    pub fn always(&self, machine: &Snapshot) -> Vec<Requirement> {
        let all = self.requirements.iter().filter(|text| !is_optional(text));
        all.filter(|text| applies(text, machine, &[])).map(|text| Requirement::new(text)).collect()
    }

    pub fn of_extra(&self, extra: &str, machine: &Snapshot) -> Vec<Requirement> {
        let first_word = extra.split(['-', '_']).next().unwrap_or_default();
        let is_its = |text: &&String| {
            is_optional(text)
                && text.contains(first_word)
                && applies(text, machine, &[extra.to_owned()])
        };
        self.requirements.iter().filter(is_its).map(|text| Requirement::new(text)).collect()
    }

    /// Those with a name such as `gpu`, `cuda12` or `cu13`, and what each requires here.
    pub fn gpu_extras(&self, machine: &Snapshot) -> Vec<(String, Vec<Requirement>)> {
        let is_for_gpu = |extra: &&String| {
            let name = extra.trim_end_matches(|c: char| c.is_ascii_digit() || "-_x".contains(c));
            ["cu", "cuda", "gpu"].contains(&name)
        };
        let all = self.extras.iter().filter(is_for_gpu);
        let all = all.map(|extra| (extra.clone(), self.of_extra(extra, machine)));
        all.filter(|(_, list)| !list.is_empty()).collect()
    }

    /// What it requires of one package: always, or in an extra that is named after that package.
    pub fn ranges_for(&self, name: &str, machine: &Snapshot) -> Vec<Requirement> {
        let is_its = |text: &&String| {
            let starts = text.as_bytes().first().map(u8::to_ascii_lowercase) == name.bytes().next();
            starts && leading_name(text) == name
        };
        let extras = self.extras.iter().filter(|extra| name.starts_with(extra.as_str()));
        let all = self.requirements.iter().filter(is_its);
        all.filter(|text| applies(text, machine, &Vec::from_iter(extras.clone().cloned())))
            .map(|text| Requirement::new(text))
            .collect()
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

fn is_optional(requirement: &str) -> bool {
    requirement.split_once(';').is_some_and(|(_, marker)| marker.contains("extra"))
}

fn applies(requirement: &str, machine: &Snapshot, extras: &[String]) -> bool {
    let applies = |spec: Spec| spec.applies_with(machine, extras);
    !requirement.is_empty()
        && (!requirement.contains(';') || Spec::of_any_package(requirement).is_ok_and(applies))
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
        return (secrets::without_credentials(url) == url)
            .then_some(Source::Repository { url: whole });
    }
    let editable = origin.get("dir_info")?["editable"] == true;
    let path = url::Url::parse(url).ok()?.to_file_path().ok()?;
    path.is_dir().then(|| Source::Folder { path: files::text(path), editable })
}
