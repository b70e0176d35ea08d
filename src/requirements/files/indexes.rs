//! The indexes that an installer searches for any package.

use std::collections::BTreeSet;
use std::path::Path;

use super::Listed;
use super::settings::{Effect, UnfollowedSetting};
use crate::requirements::{Index, index, leading_name, location};

#[derive(Clone, Debug, Default)]
pub struct Indexes {
    /// uv searches these first, in order, and stops at one that has the package.
    pub first: Vec<String>,
    /// It takes the place of PyPI.
    pub main: Option<String>,
    /// pip takes the best version in any of these and the main one.
    pub extra: Vec<String>,
    /// Pages and folders of wheels.
    pub links: Vec<String>,
    /// Whether only the links count.
    pub is_off: bool,
    /// uv's `index-strategy`.
    pub strategy: Option<String>,
    /// The one that uv's `torch-backend` names.
    pub backend: Option<Index>,
}

impl Indexes {
    pub fn is_empty(&self) -> bool {
        self.main.is_none() && self.extra.is_empty() && self.links.is_empty() && !self.is_off
    }

    pub fn add_to(&self, listed: &mut Listed) {
        let mut indexes: Vec<Index> = self.backend.iter().cloned().collect();
        let mut settled: Vec<_> = indexes.iter().map(|index| index.id).collect();
        let (mut others, mut may_have_stopped) = (BTreeSet::new(), false);
        let takes_first = self.strategy.as_deref().is_none_or(|name| name == "first-index");
        let (first, rest) = self.searched(takes_first);
        let has_pypi = rest.iter().any(|url| index::is_pypi(url));
        let is_alone = first.is_empty() && rest.len() == 1;

        for (place, url) in first.iter().chain(&rest).enumerate() {
            let (is_first, is_main) = (place < first.len(), self.main.as_ref() == Some(url));
            let replaces_pypi = is_first || self.is_off || (is_main && !has_pypi);
            let index = Index::at(url, replaces_pypi)
                .or_else(|| Index::with_torch(url).filter(|_| is_alone && replaces_pypi));
            match index {
                Some(index) if settled.contains(&index.id) => {}
                Some(index) => {
                    if may_have_stopped {
                        let label = "an index that uv searches before the framework's";
                        let framework = vec![index.id.to_string()];
                        listed.settings.unfollowed.push(UnfollowedSetting::of(
                            label,
                            Effect::Index,
                            framework,
                        ));
                    }
                    settled.extend(is_first.then_some(index.id));
                    indexes.push(index);
                }
                None if index::is_pypi(url) => {}
                None => {
                    // A mirror has every framework, and a private index none.
                    may_have_stopped |= is_first;
                    others.insert(location::address(url));
                    listed.settings.unfollowed.extend(packages_in_folder(url));
                }
            }
        }
        if self.is_off && indexes.is_empty() {
            listed.settings.unfollowed.push(UnfollowedSetting::of_all("no-index"));
        }
        listed.indexes = indexes;
        listed.other_indexes = others.into_iter().collect();
    }

    /// Those that are searched one by one, and those that are searched together.
    fn searched(&self, takes_first: bool) -> (Vec<&String>, Vec<&String>) {
        if self.is_off {
            return (Vec::new(), self.links.iter().collect());
        }
        let rest = self.main.iter().chain(&self.extra).chain(&self.links);
        if !takes_first {
            return (Vec::new(), self.first.iter().chain(rest).collect());
        }
        // PyPI has every framework, so uv gets no further.
        match self.first.iter().position(|url| index::is_pypi(url)) {
            Some(end) => (self.first[..end].iter().collect(), self.links.iter().collect()),
            None => (self.first.iter().collect(), rest.collect()),
        }
    }
}

/// A folder of wheels is no mirror: it may have any build of the packages that it has.
fn packages_in_folder(address: &str) -> Option<UnfollowedSetting> {
    const MAX_FILES: usize = 50_000;
    let folder = location::local_path(address, Path::new(""))?;
    let files = std::fs::read_dir(&folder).ok()?.flatten().take(MAX_FILES);
    let package = |file: std::fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let is_package = location::is_wheel(&name) || location::is_archive(&name);
        Some(leading_name(&location::likely_name(&name).filter(|_| is_package)?))
    };
    let label = format!("the folder of wheels {}", folder.display());
    Some(UnfollowedSetting::of(&label, Effect::Files, files.filter_map(package).collect()))
}
