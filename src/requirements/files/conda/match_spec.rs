//! One of conda's requirements: `channel::name=version=build`, `name >=1.2 build`.

use pep440_rs::VersionSpecifier;

use crate::requirements::spec::parse_range;
use crate::requirements::validate;
use crate::util::text;
use crate::util::units::Version;

pub struct MatchSpec {
    pub name: String,
    version: String,
    pub build: String,
}

impl MatchSpec {
    pub fn parse(text: &str) -> Self {
        let text = text.rsplit("::").next().unwrap_or_default().trim();
        let (text, brackets) = text.split_once('[').unwrap_or((text, ""));
        let end = text.find(|c| " =<>!~".contains(c)).unwrap_or(text.len());
        let (name, rest) = text.split_at(end);
        // The build follows the first space or `=` that is between two words.
        let rest = rest.trim();
        let divides = |(at, _): &(usize, &str)| {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '*';
            rest[..*at].ends_with(is_word) && rest[at + 1..].trim_start().starts_with(is_word)
        };
        let (version, build) = match rest.match_indices([' ', '=']).find(divides) {
            Some((at, _)) => (&rest[..at], &rest[at + 1..]),
            None => (rest, ""),
        };
        let option = |key: &str| {
            let value = brackets.split_once(key)?.1;
            match value.strip_prefix(['"', '\'']) {
                Some(quoted) => quoted.split(['"', '\'']).next(),
                None => value.split([',', ']']).next(),
            }
        };
        Self {
            name: name.to_ascii_lowercase(),
            version: option("version=").unwrap_or(version).replace(' ', ""),
            build: option("build=").unwrap_or(build).trim().to_owned(),
        }
    }

    /// Of `1.2|1.3`, only the last alternative counts. `=2.1` means `==2.1.*`.
    pub fn range(&self) -> Result<Vec<VersionSpecifier>, String> {
        let standard = |clause: &str| {
            let version = clause.strip_prefix('=').unwrap_or(clause);
            if !version.starts_with(|c: char| c.is_ascii_digit()) {
                return clause.to_owned();
            }
            let stem = version.trim_end_matches(['*', '.']);
            let is_whole = stem.matches('.').count() >= 2;
            format!("=={stem}{}", if is_whole { "" } else { ".*" })
        };
        let clauses = self.version.rsplit('|').next().unwrap_or_default().split(',');
        let clauses = clauses.filter(|clause| !["", "*"].contains(&clause.trim_start_matches('=')));
        parse_range(&text::join(clauses.map(standard), ",")).map_err(|_| {
            format!("{} is not a version of {}", validate::quote(&self.version), self.name)
        })
    }

    /// Major and minor, if it allows only one such release.
    pub fn release(&self) -> Option<Version> {
        let version = Version::leading(self.version.trim_start_matches('='))?;
        (version.has_minor() && !self.version.contains('|')).then(|| version.release())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_range_and_the_build() {
        for (text, range, build) in [
            ("pytorch", "", ""),
            ("pytorch=2.1", "==2.1.*", ""),
            ("pytorch==2.1", "==2.1", ""),
            ("pytorch = 2.1.0", "==2.1.0", ""),
            ("conda-forge/linux-64::pytorch 2.1* cuda*", "==2.1.*", "cuda*"),
            (
                "pytorch=2.1.0=py3.10_cuda11.8_cudnn8.7.0_0",
                "==2.1.0",
                "py3.10_cuda11.8_cudnn8.7.0_0",
            ),
            ("pytorch >= 2.0, <2.3", ">=2.0,<2.3", ""),
            ("pytorch=*=*cpu*", "", "*cpu*"),
            ("pytorch[version='>=2,<3',build=cuda126*]", ">=2,<3", "cuda126*"),
        ] {
            let spec = MatchSpec::parse(text);
            let found = (&*spec.name, &*text::join(spec.range().unwrap(), ","), &*spec.build);
            assert_eq!(found, ("pytorch", range, build), "{text}");
        }
    }
}
