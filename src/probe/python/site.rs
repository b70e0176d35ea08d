//! What an interpreter's folders contain, from one listing of each.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::probe::{files, path_text};
use crate::requirements::is_relevant;
use crate::snapshot::{Failure, Package};

/// What was found along the import path.
#[derive(Default)]
pub struct Contents {
    pub import_path: Vec<PathBuf>,
    /// Frameworks, their plugins and NVIDIA's wheels, in import order.
    pub packages: Vec<Package>,
    /// All the others. One that is developed in place has no version in its folder's name.
    pub others: Vec<Package>,
    /// The sources of setuptools' import hooks for editable installs.
    pub editable_hooks: Vec<PathBuf>,
    pub unreadable: Vec<Failure>,
    /// The import path, behind any links.
    seen: HashSet<PathBuf>,
}

/// `PYTHONPATH`, then each site folder followed by the folders that its `.pth` files name.
pub fn scan(sites: &[PathBuf], reads_variables: bool) -> Contents {
    let mut contents = Contents::default();
    let first = if reads_variables { files::variable_paths("PYTHONPATH") } else { Vec::new() };
    for folder in first.into_iter().filter_map(|path| std::path::absolute(path).ok()) {
        contents.add(&folder);
    }
    sites.iter().for_each(|site| contents.add_site(site, 0));
    contents
}

impl Contents {
    fn add_site(&mut self, site: &Path, depth: usize) {
        const MAX_DEPTH: usize = 4;
        for list in self.add(site).iter().filter_map(|list| files::read(list).ok()) {
            for line in path_text::from_bytes(&list).trim_start_matches('\u{feff}').lines() {
                if line.starts_with("import ") || line.starts_with("import\t") {
                    let others = added_sites(line).filter(|_| depth < MAX_DEPTH);
                    others.for_each(|other| self.add_site(&other, depth + 1));
                } else if !line.trim().is_empty() && !line.starts_with('#') {
                    self.add(&site.join(files::path(line.trim_end())));
                }
            }
        }
    }

    /// Takes in a folder, and returns its `.pth` files.
    fn add(&mut self, folder: &Path) -> Vec<PathBuf> {
        if !self.seen.insert(files::real(folder)) {
            return Vec::new();
        }
        // By way of ".", which also needs the right to enter the folder.
        let listing = match fs::read_dir(folder.join(".")) {
            Ok(listing) => listing,
            Err(error) => {
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                    self.unreadable.push(Failure::unreadable(
                        format!("listing {}", files::text(folder)),
                        error,
                    ));
                }
                return Vec::new();
            }
        };
        self.import_path.push(folder.to_owned());
        let (mut lists, mut packages) = (Vec::new(), Vec::new());
        for name in listing.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
            if name.ends_with(".pth") && !name.starts_with('.') {
                lists.push(folder.join(name));
            } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
                self.editable_hooks.push(folder.join(name));
            } else {
                packages.extend(package(folder, &name));
            }
        }
        packages.sort_unstable_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
        let (relevant, others): (Vec<_>, Vec<_>) =
            packages.into_iter().partition(|package| is_relevant(&package.name));
        self.packages.extend(relevant.into_iter().filter(|package| !package.version.is_empty()));
        self.others.extend(others);
        lists.sort();
        lists
    }
}

/// The folders in `site.addsitedir("…")`, by which uv lays one environment over others. Newer
/// releases wrap each in `os.fsdecode(b"…")`.
fn added_sites(code: &str) -> impl Iterator<Item = PathBuf> {
    code.split("site.addsitedir(").skip(1).filter_map(|call| {
        let literal = call.split_once(".fsdecode(b").map_or(call, |(_, literal)| literal);
        let quote = literal.chars().next().filter(|first| ['"', '\''].contains(first))?;
        let (escaped, _) = literal[1..].split_once(&format!("{quote})"))?;
        let encoded = escaped.replace('%', "%25").replace(r"\\", "%5C").replace(r"\x", "%");
        let bytes = Vec::from_iter(percent_encoding::percent_decode_str(&encoded));
        Some(files::path(path_text::from_bytes(&bytes))).filter(|folder| folder.is_absolute())
    })
}

/// From a name such as `nvidia_cudnn_cu12-9.1.0.70.dist-info`: no file is opened.
fn package(folder: &Path, entry: &str) -> Option<Package> {
    let stem = entry.strip_suffix(".dist-info").or_else(|| entry.strip_suffix(".egg-info"))?;
    let (name, rest) = stem.split_once('-').unwrap_or((stem, ""));
    let name = name.to_ascii_lowercase().replace(['_', '.'], "-");
    // pip leaves folders such as `~orch-2.3.1.dist-info` behind when it is interrupted.
    name.starts_with(|c: char| c.is_ascii_alphanumeric()).then(|| Package {
        name,
        version: rest.split('-').next().unwrap_or(rest).to_owned(),
        metadata: files::text(folder.join(entry)),
        from_conda: false,
    })
}
