//! Where a package or an index is: a URL, or a path from any system.
//!
//! A URL may still hold a variable, as `https://mirror:${PORT}/cu126` does. So only those of local
//! files go to the strict parser.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

use super::validate;
use crate::util::{secrets, text};

const ARCHIVES: [&str; 6] = [".tar.gz", ".tar.bz2", ".tar.xz", ".tgz", ".tar", ".zip"];

pub struct WheelName {
    pub file_name: String,
    pub name: String,
    pub version: String,
}

pub fn is_url(location: &str) -> bool {
    let is_scheme = |scheme: &str| scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
    location.starts_with("file:")
        || location.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

fn decode(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().into_owned()
}

/// The decoded parts of its path, without any query or fragment.
pub fn segments(location: &str) -> Vec<String> {
    let path = match location.split_once("://") {
        Some((_, rest)) => without_query(rest.split_once('/').unwrap_or_default().1),
        None => location.strip_prefix("file:").map_or(location, without_query),
    };
    path.split(['/', '\\']).map(decode).collect()
}

/// In lower case. Empty for a path.
pub fn host(location: &str) -> String {
    let rest = location.split_once("://").unwrap_or_default().1;
    let authority = rest.split('/').next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    host.split(':').next().unwrap_or_default().to_ascii_lowercase()
}

/// Without the credentials and the query.
pub fn address(location: &str) -> String {
    let hidden = secrets::without_credentials(location).replace("://****@", "://");
    without_query(&hidden).trim_end_matches('/').to_owned()
}

/// The file or folder, unless it is on the network. A relative one starts in `base`.
pub fn local_path(location: &str, base: &Path) -> Option<PathBuf> {
    if !is_url(location) {
        return Some(base.join(location));
    }
    let rest = location.strip_prefix("file:")?;
    let Some(after_slashes) = rest.strip_prefix("//") else {
        return Some(base.join(decode(without_query(rest))));
    };
    let path = after_slashes.trim_start_matches("localhost").strip_prefix('/')?;
    Url::parse(&format!("file:///{path}")).ok()?.to_file_path().ok()
}

/// The folder, unless it is on the network, a wheel or an archive.
pub fn local_folder(location: &str, base: &Path) -> Option<PathBuf> {
    local_path(location, base).filter(|_| !is_wheel(location) && !is_archive(location))
}

fn file_name(location: &str) -> String {
    segments(location).pop().unwrap_or_default()
}

pub fn is_wheel(location: &str) -> bool {
    file_name(location).ends_with(".whl")
}

pub fn is_archive(location: &str) -> bool {
    let name = file_name(location);
    ARCHIVES.iter().any(|end| name.ends_with(end))
}

/// The wheel that it ends in, if any.
pub fn wheel_at(location: &str) -> Result<Option<WheelName>, String> {
    let file_name = file_name(location);
    let Some(stem) = file_name.strip_suffix(".whl") else { return Ok(None) };
    let parts: Vec<&str> = stem.split('-').collect();
    let is_valid = (5..=6).contains(&parts.len())
        && !parts.contains(&"")
        && validate::name(parts[0]).is_ok()
        && parts[1].parse::<pep440_rs::Version>().is_ok()
        && stem.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+!".contains(c));
    if !is_valid {
        return Err(format!(
            "{} is not a wheel's name, so pip refuses it. Give the file its first name back, which \
             has the form NAME-VERSION-PYTHON-ABI-PLATFORM.whl",
            validate::quote(&file_name)
        ));
    }
    Ok(Some(WheelName { name: parts[0].to_owned(), version: parts[1].to_owned(), file_name }))
}

/// The package in a repository or an archive, as far as the address tells.
pub fn likely_name(location: &str) -> Option<String> {
    let fragment = location.split_once('#').unwrap_or_default().1;
    if let Some(egg) = fragment.split('&').find_map(|part| part.strip_prefix("egg=")) {
        return Some(super::leading_name(egg));
    }
    let mut parts = segments(location);
    // A branch or a tag follows `@` or `archive`.
    let last = parts.iter().position(|part| part.contains('@')).map(|at| at + 1);
    let end = last.or_else(|| parts.iter().position(|part| part == "archive"));
    parts.truncate(end.unwrap_or(parts.len()));
    let last = parts.iter().rfind(|part| !part.is_empty())?.split('@').next()?;
    let stem = ARCHIVES.iter().chain(&[".git"]).find_map(|end| last.strip_suffix(end));
    let words = stem.unwrap_or(last).split('-');
    let name = words.take_while(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
    Some(text::join(name, "-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_is_recognised_in_urls_and_paths() {
        for location in [
            "https://example.org/torch-2.1.0%2Bcu118-cp311-none-any.whl?a=b/c#sha256=aa",
            "https://example.org:${PORT}/torch-2.1.0%2bcu118-cp311-none-any.whl",
            "https://Ex\u{e4}mple.org/torch-2.1.0%2bcu118-cp311-none-any.whl",
            "torch-2.1.0+cu118-cp311-none-any.whl",
            r"C:\my wheels\torch-2.1.0+cu118-cp311-none-any.whl",
            r"..\wheels\torch-2.1.0+cu118-cp311-none-any.whl",
            r"\\server\wheels\torch-2.1.0+cu118-cp311-none-any.whl",
        ] {
            let wheel = wheel_at(location).unwrap().unwrap();
            assert_eq!([wheel.name, wheel.version], ["torch", "2.1.0+cu118"], "{location}");
        }
        assert!(wheel_at("git+https://example.org/torch.git").unwrap().is_none());
    }

    #[test]
    fn source_code_is_named_by_its_address() {
        for location in [
            "git+https://example.org/a/b.git@v1#subdirectory=c&egg=flash-attn[x]",
            "git+ssh://git@example.org/a/flash-attn.git@fix/one",
            "git+https://example.org/a/flash-attn.git/#0.45.5",
            "https://example.org/a/flash-attn/archive/refs/tags/v2.zip",
            "./flash-attn-2.8.3.tar.gz",
        ] {
            assert_eq!(likely_name(location).unwrap(), "flash-attn", "{location}");
        }
    }
}
