//! Looks through a tree of folders, at a cost that does not grow with its size.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

/// A folder with more than these holds data. The rest of it is not read, nor anything below it.
const MAX_ENTRIES: usize = 250;
const MAX_FOLDERS: usize = 100;
/// People keep data beside their code, so more of the root is read.
const MAX_ENTRIES_OF_ROOT: usize = 10_000;
/// Large, and never what a project is made of.
const SKIPPED: [&str; 4] = [".git", "node_modules", "__pycache__", "site-packages"];

#[derive(Clone, Copy)]
pub struct Limits {
    /// The levels below the root that are listed.
    pub depth: usize,
    pub folders: usize,
    pub entries: usize,
}

/// One folder, and the names in it, sorted.
pub struct Listing {
    pub path: PathBuf,
    pub depth: usize,
    pub files: Vec<String>,
    /// With all links, as it takes another call to learn where one leads.
    pub folders: Vec<String>,
}

impl Listing {
    pub fn of(path: PathBuf, depth: usize) -> Self {
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        let most = if depth == 0 { MAX_ENTRIES_OF_ROOT } else { MAX_ENTRIES };
        for entry in fs::read_dir(&path).into_iter().flatten().take(most).flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if is_file { files.push(name) } else { folders.push(name) }
        }
        files.sort_unstable();
        folders.sort_unstable();
        Self { path, depth, files, folders }
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.iter().chain(&self.folders).any(|own| own == name)
    }
}

/// Calls `visit` for each folder, the nearest first. It says whether to go on below that one.
/// A link or a cache is visited, but nothing below it.
pub fn walk(root: &Path, limits: Limits, mut visit: impl FnMut(&Listing) -> bool) {
    let mut open = VecDeque::from([(root.to_owned(), 0)]);
    let mut entries = 0;
    for _ in 0..limits.folders {
        let Some((path, depth)) = open.pop_front().filter(|_| entries < limits.entries) else {
            return;
        };
        let listing = Listing::of(path, depth);
        entries += if depth == 0 { 0 } else { listing.files.len() + listing.folders.len() };
        if !visit(&listing) || depth == limits.depth {
            continue;
        }
        let is_data = listing.folders.len() > MAX_FOLDERS;
        if depth > 0 && (is_data || listing.has("CACHEDIR.TAG") || listing.path.is_symlink()) {
            continue;
        }
        let names = listing.folders.iter().filter(|name| !SKIPPED.contains(&name.as_str()));
        open.extend(names.map(|name| (listing.path.join(name), depth + 1)));
    }
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
