//! The text of a requirement. pep508_rs gets only the name, extras and range: it would refuse a path.

use std::path::Path;

use pep440_rs::{VersionSpecifier, VersionSpecifiers};

use super::{Marker, Spec, pep508};
use crate::requirements::{location, validate};
use crate::util::{secrets, text};

/// `head @ location ; marker`.
pub struct RequirementParts<'a> {
    text: &'a str,
    /// The name, extras and range. Empty for a bare location.
    pub head: &'a str,
    pub location: Option<&'a str>,
    /// The `a,b` of `./folder[a,b]`.
    extras: &'a str,
    marker: Option<&'a str>,
}

impl<'a> RequirementParts<'a> {
    pub fn of(text: &'a str) -> Self {
        let (body, marker) = split_marker(text.trim());
        let parts = Self { text, head: body, location: None, extras: "", marker };
        let is_head = |head: &str| !head.contains([':', '/', '\\']);
        if let Some((head, place)) = body.split_once('@').filter(|(head, _)| is_head(head)) {
            return Self { head: head.trim(), location: Some(place.trim()), ..parts };
        }
        let with_extras = body.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let (place, extras) = with_extras.unwrap_or((body, ""));
        if !is_location(place) {
            return parts;
        }
        Self { head: "", location: Some(place), extras, ..parts }
    }

    /// Whether it is a repository, an archive or a folder with no name before it.
    pub fn is_bare_source(&self) -> bool {
        self.head.is_empty()
            && self.location.is_some_and(|place| is_location(place) && !location::is_wheel(place))
            && !self.text.trim_start().starts_with('@')
    }

    /// A path starts in `base`.
    pub fn into_spec(self, base: &Path) -> Result<Spec, String> {
        let wheel = self.location.map(location::wheel_at).transpose()?.flatten();
        self.into_spec_named(&wheel.map(|wheel| wheel.name).unwrap_or_default(), base)
    }

    /// With this name, if the text has none.
    pub fn into_spec_named(self, name: &str, base: &Path) -> Result<Spec, String> {
        self.parse(name, base).map_err(|problem| {
            format!("{} is not a valid pip requirement: {problem}", validate::quote(self.text))
        })
    }

    fn parse(&self, name: &str, base: &Path) -> Result<Spec, String> {
        let mut spec = match self.head {
            "" if name.is_empty() => return Err("it must start with a package's name".into()),
            "" => parse_head(&format!("{name}[{}]", self.extras))?,
            head => parse_head(head)?,
        };
        match self.location {
            Some("") => return Err("a URL or a path must follow @".into()),
            Some(place) => spec.set_location(place, base)?,
            None => {}
        }
        spec.marker = Marker::optional(self.marker)?;
        Ok(spec)
    }
}

/// A URL may hold a `;` of its own, so there a marker needs a space or a quote.
fn split_marker(text: &str) -> (&str, Option<&str>) {
    let split = match text.split_once(';') {
        Some((body, _)) if body.contains("://") => text
            .rsplit_once(';')
            .filter(|(body, rest)| body.ends_with(' ') || rest.contains([' ', '\'', '"'])),
        split => split,
    };
    split.map_or((text, None), |(body, marker)| (body.trim_end(), Some(marker)))
}

fn is_location(text: &str) -> bool {
    if location::is_url(text) || location::is_wheel(text) {
        return true;
    }
    let has_drive = text.get(1..3).is_some_and(|after| [":\\", ":/"].contains(&after));
    let is_one_word = !text.contains([' ', '\t', '=', '<', '>', ':', '(']);
    [".", ".."].contains(&text)
        || ["./", "../", ".\\", "..\\", "/"].iter().any(|start| text.starts_with(start))
        || has_drive
        || (is_one_word && (text.contains(['/', '\\']) || location::is_archive(text)))
}

fn parse_head(head: &str) -> Result<Spec, String> {
    // The parser's error would quote a part of a URL, in which no password can be recognised.
    let head = without_needless_stars(&secrets::without_credentials(head));
    validate::requirement(&head)?;
    let head = pep508::parse_head(&head)?;
    let mut spec = Spec { extras: head.extras, ..Spec::named(&head.name)? };
    spec.set_range(&head.range);
    Ok(spec)
}

/// A range such as `>=3.9,<3.13`.
pub fn parse_range(range: &str) -> Result<Vec<VersionSpecifier>, String> {
    validate::length(range)?;
    match without_needless_stars(range.trim()).parse::<VersionSpecifiers>() {
        Ok(range) => Ok(range.to_vec()),
        Err(_) => Err(format!("{} is not a range of versions", validate::quote(range))),
    }
}

/// Older files have `>=1.20.*`, which uv and older pips read as `>=1.20`.
fn without_needless_stars(range: &str) -> String {
    let clauses = range.split(',').map(|clause| {
        if clause.contains(['<', '>']) { clause.replace(".*", "") } else { clause.to_owned() }
    });
    text::join(clauses, ",")
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHEEL: &str = "xformers-0.0.28.post3+cu121-cp311-cp311-linux_x86_64.whl";

    #[test]
    fn a_wheel_gives_its_name_version_and_tag() {
        for text in [
            WHEEL.to_owned(),
            format!("./my wheels/{WHEEL}[a] ; os_name == 'posix'"),
            format!("https://me:pw@example.org/a;b/{}#sha256=0", WHEEL.replace('+', "%2B")),
            format!("xformers @ https://me:pw@example.org/{WHEEL};os_name=='posix'"),
        ] {
            let spec = Spec::of_any_package(&text).unwrap();
            assert_eq!(
                (&*spec.name, spec.variant.unwrap().as_str()),
                ("xformers", "cu121"),
                "{text}"
            );
            assert_eq!(text::join(&spec.written, ","), "==0.0.28.post3");
            assert_eq!(spec.wheels, [WHEEL]);
            assert!(spec.file.is_none() == text.contains("https") && !spec.from_source);
        }
    }

    #[test]
    fn a_wheel_on_this_machine_gives_its_path() {
        let folder = tempfile::Builder::new().prefix("my wheels").tempdir().unwrap();
        let path = folder.path().join(WHEEL);
        std::fs::write(&path, "").unwrap();
        let url = url::Url::from_file_path(&path).unwrap();
        for text in [path.display().to_string(), url.to_string(), format!("xformers @ {url}")] {
            assert_eq!(Spec::of_any_package(&text).unwrap().file.as_ref(), Some(&path), "{text}");
        }
    }

    #[test]
    fn a_renamed_wheel_is_refused() {
        for name in
            ["x.whl", "torch-2.1.0.whl", "a-b-cp311-none-any.whl", "a-1-py3-none-any (1).whl"]
        {
            let problem = Spec::of_any_package(name).unwrap_err();
            assert!(problem.contains("is not a wheel's name"), "{problem}");
        }
    }
}
