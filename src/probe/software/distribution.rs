//! Which files an installed distribution has: from its RECORD, or else from its folders.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::thread;

use super::symbols;
use crate::matrix::libraries::is_nvidias;
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::link_map::Spares;
use crate::snapshot::{Os, Package};

const MAX_RECORD_BYTES: u64 = 64 << 20;
/// A source tree can have a data set in it.
const MAX_ENTRIES: usize = 50_000;

/// An installed distribution and its files.
pub struct Distribution<'a> {
    pub package: &'a Package,
    pub libraries: Vec<PathBuf>,
    pub modules: Vec<String>,
    pub scripts: Vec<String>,
    /// Cached, because loading each of its libraries needs both.
    by_name: OnceCell<Spares>,
    defined: OnceCell<HashSet<String>>,
}

impl<'a> Distribution<'a> {
    /// In the same order. Thousands of small reads wait on the kernel, so threads share them.
    pub fn list_all(context: &ProbeContext, packages: &[&'a Package]) -> Vec<Self> {
        const MAX_THREADS: usize = 4;
        const AT_LEAST: usize = 100;
        let list =
            |some: &[&'a Package]| Vec::from_iter(some.iter().map(|one| Self::list(context, one)));
        let mut shares = packages.chunks(packages.len().div_ceil(MAX_THREADS).max(AT_LEAST));
        let own = shares.next().unwrap_or_default();
        thread::scope(|scope| {
            let start =
                |share| (share, thread::Builder::new().spawn_scoped(scope, move || list(share)));
            let others: Vec<_> = shares.map(start).collect();
            let mut all = list(own);
            for (share, thread) in others {
                all.extend(
                    thread
                        .ok()
                        .and_then(|thread| thread.join().ok())
                        .unwrap_or_else(|| list(share)),
                );
            }
            all
        })
    }

    pub fn libraries_by_name(&self) -> &Spares {
        let named = || self.libraries.iter().map(|own| (files::name(own), own.clone())).collect();
        self.by_name.get_or_init(named)
    }

    /// Whether one of its libraries defines this symbol of a framework itself.
    pub fn defines(&self, symbol: &str) -> bool {
        let own = self.libraries.iter().filter(|path| !is_nvidias(&files::name(path)));
        let read = || symbols::defined_by(own.filter_map(|path| Binary::open(path).ok()));
        self.defined.get_or_init(read).contains(symbol)
    }

    fn list(context: &ProbeContext, package: &'a Package) -> Self {
        let (libraries, modules, scripts, by_name, defined) = Default::default();
        let mut listed = Self { package, libraries, modules, scripts, by_name, defined };
        let folder = files::path(&package.metadata);
        let record = files::open_unchecked(&folder.join("RECORD"));
        if !record.is_ok_and(|record| listed.read_record(record.take(MAX_RECORD_BYTES))) {
            listed.read_folders(context);
        }
        if listed.modules.len() > 1 {
            let own = package.name.replace('-', "_");
            let rank = |module: &String| (module.to_lowercase() != own, module.starts_with('_'));
            listed.modules.sort_by_key(rank);
        }
        listed
    }

    /// False if it is empty, or points to a source tree whose files it does not list.
    fn read_record(&mut self, record: impl Read) -> bool {
        let metadata = files::path(&self.package.metadata);
        let (mut record, mut line) = (BufReader::new(record), String::new());
        let (mut is_empty, mut is_editable) = (true, false);
        while record.read_line(&mut line).is_ok_and(|length| length > 0) {
            let path = line.rsplitn(3, ',').last().unwrap_or_default().trim_end().trim_matches('"');
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            if is_library(name) {
                self.libraries.push(metadata.with_file_name(path));
            } else if name == "__init__.py" {
                self.add_module(folder);
            } else if folder.ends_with("bin") || folder.ends_with("Scripts") {
                self.scripts.push(name.trim_end_matches(".exe").to_owned());
            } else if folder.is_empty() && name.ends_with(".pth") {
                is_editable = true;
            }
            is_empty = false;
            line.clear();
        }
        !(is_empty || (is_editable && self.modules.is_empty()))
    }

    /// Only the outermost packages are kept. One in a namespace has a dot in its name.
    fn add_module(&mut self, folder: &str) {
        let is_within = |inner: &str, outer: &str| {
            inner.len() > outer.len()
                && inner
                    .bytes()
                    .zip(outer.bytes().chain([b'.']))
                    .all(|(a, b)| a == b || (a, b) == (b'/', b'.'))
        };
        if folder.is_empty() || self.modules.iter().any(|outer| is_within(folder, outer)) {
            return;
        }
        let module = folder.replace('/', ".");
        self.modules.retain(|inner| !is_within(inner, &module));
        self.modules.push(module);
    }

    fn read_folders(&mut self, context: &ProbeContext) {
        let declared = files::read_text(files::path(&self.package.metadata).join("top_level.txt"));
        let names = declared.unwrap_or_else(|| self.package.name.replace('-', "_"));
        let mut pending = Vec::new();
        for name in names.split_whitespace() {
            if let Some(folder) = context.package_folder(name) {
                self.modules.push(name.to_owned());
                pending.push(folder);
            }
        }
        // An extension module may stand beside the package.
        if names.split_whitespace().count() > pending.len() {
            let beside = pending.first().and_then(|folder| folder.parent()).map(files::entries);
            let is_declared = |name: &str| {
                is_library(name)
                    && names.split_whitespace().any(|own| name.split('.').next() == Some(own))
            };
            let beside = beside.into_iter().flatten();
            self.libraries.extend(beside.filter(|path| is_declared(&files::name(path))));
        }
        let mut seen = 0;
        while let Some(folder) = pending.pop().filter(|_| seen < MAX_ENTRIES) {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                seen += 1;
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push(entry.path());
                } else if is_library(&entry.file_name().to_string_lossy()) {
                    self.libraries.push(entry.path());
                }
            }
        }
        self.libraries.sort();
    }
}

/// Whether a file is named like a library of this system.
pub fn is_library(name: &str) -> bool {
    is_library_of(Os::NATIVE, name)
}

pub fn is_library_of(os: Os, name: &str) -> bool {
    if os == Os::Windows {
        return name.ends_with(".dll") || name.ends_with(".pyd");
    }
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').ends_with(".so")
}
