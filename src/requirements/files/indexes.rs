//! The indexes that an installer searches for any package.

use std::collections::BTreeSet;

use super::{Listed, Tool, Variables};
use crate::requirements::{Index, index, location};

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
    /// The one that `UV_TORCH_BACKEND` names.
    backend: Option<Index>,
}

impl Indexes {
    pub fn add_variables(&mut self, variables: Variables, tool: Option<Tool>) {
        let list = |name| -> Vec<String> {
            let value = variables(name).unwrap_or_default();
            // uv lets a name stand before the address.
            let url = |word: &str| match word.split_once('=') {
                Some((name, url)) if !name.contains('/') => url.to_owned(),
                _ => word.to_owned(),
            };
            value.split_whitespace().map(url).collect()
        };
        self.first.splice(..0, [list("UV_INDEX"), list("UV_EXTRA_INDEX_URL")].concat());
        self.strategy = variables("UV_INDEX_STRATEGY").or(self.strategy.take());
        let uv_main = list("UV_DEFAULT_INDEX").pop().or_else(|| list("UV_INDEX_URL").pop());
        if tool == Some(Tool::Uv) {
            self.main = uv_main.or(self.main.take());
            return;
        }
        self.backend = variables("UV_TORCH_BACKEND").and_then(|name| Index::of_variant(&name));
        // A file's `--index-url` clears all that pip had before.
        if self.main.is_none() {
            self.main = list("PIP_INDEX_URL").pop().or(uv_main);
            self.extra.splice(..0, list("PIP_EXTRA_INDEX_URL"));
        }
    }

    pub fn add_to(&self, listed: &mut Listed) {
        let mut indexes: Vec<Index> = self.backend.iter().cloned().collect();
        let mut settled: Vec<_> = indexes.iter().map(|index| index.id).collect();
        let mut others = BTreeSet::new();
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
                    settled.extend(is_first.then_some(index.id));
                    indexes.push(index);
                }
                None if index::is_pypi(url) => {}
                None => drop(others.insert(location::address(url))),
            }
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
