//! Which files an installed distribution has: from its RECORD or conda's, or else from its folders.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::thread;

use regex::bytes::Regex;

use super::conda::Record;
use super::metadata::Metadata;
use super::symbols;
use crate::matrix::libraries::{is_nvidias, is_of_toolkit, is_on_top, split_wheel_name};
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::link_map::Spares;
use crate::requirements::is_relevant;
use crate::snapshot::{FrameworkId, Os, Package};
use crate::util::units::Variant;

const MAX_RECORD_BYTES: u64 = 64 << 20;
/// A source tree can have a data set in it.
const MAX_ENTRIES: usize = 50_000;

/// An installed distribution and its files.
#[derive(Default)]
pub struct Distribution {
    pub package: Package,
    pub conda: Option<Record>,
    pub libraries: Vec<PathBuf>,
    /// Only conda's packages list their programs.
    pub programs: Vec<PathBuf>,
    /// A copy of the program that a wheel brings.
    pub ffmpeg: Option<PathBuf>,
    pub modules: Vec<String>,
    pub scripts: Vec<String>,
    python_files: usize,
    cuda_sources: usize,
    metadata: OnceCell<Metadata>,
    /// The words of its name that its parts share.
    family: Vec<String>,
    /// Cached, because loading each of its libraries needs both.
    by_name: OnceCell<Spares>,
    defined: OnceCell<HashSet<String>>,
}

impl Distribution {
    /// In the same order. Thousands of small reads wait on the kernel, so threads share them.
    pub fn list_all(context: &ProbeContext, packages: &[&Package]) -> Vec<Self> {
        const MAX_THREADS: usize = 4;
        const AT_LEAST: usize = 100;
        let list =
            |some: &[&Package]| Vec::from_iter(some.iter().map(|one| Self::list(context, one)));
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

    /// One of conda's packages that is no Python distribution.
    pub fn of_record(record: Record) -> Self {
        let (name, version) = (record.name(), record.version.clone());
        let metadata = files::text(&record.path);
        let mut own = Self::new(Package { name, version, metadata, from_conda: true });
        own.metadata = OnceCell::from(Metadata::default());
        own.add_record(record);
        own
    }

    /// conda also installs files outside site-packages, and may move those of the RECORD.
    pub fn add_record(&mut self, record: Record) {
        (self.libraries, self.programs) = (record.libraries.clone(), record.programs.clone());
        self.conda = Some(record);
    }

    fn new(package: Package) -> Self {
        Self { family: family_of(&package.name), package, ..Self::default() }
    }

    pub fn metadata(&self) -> &Metadata {
        self.metadata.get_or_init(|| Metadata::read(&files::path(&self.package.metadata)))
    }

    pub fn version(&self) -> String {
        let own = Some(self.package.version.clone()).filter(|version| !version.is_empty());
        own.or_else(|| self.metadata().version.clone()).unwrap_or_default()
    }

    pub fn is_python(&self) -> bool {
        !self.package.metadata.ends_with(".json")
    }

    pub fn has_conda_variants(&self) -> bool {
        self.conda.as_ref().is_some_and(Record::has_gpu_variants)
    }

    pub fn is_tagged_cpu(&self) -> bool {
        Variant::of_version(&self.package.version).is_some_and(|own| own.is_cpu())
    }

    pub fn has_files(&self) -> bool {
        self.is_python() || !self.libraries.is_empty() || !self.programs.is_empty()
    }

    pub fn framework(&self) -> Option<FrameworkId> {
        FrameworkId::of_distribution(&self.package.name)
    }

    /// Whether it is neither a framework nor a part of the toolkit, which have readers of their own.
    pub fn is_on_top(&self) -> bool {
        let name = &self.package.name;
        let starts = ["cuda-", "cudatoolkit", "cudnn", "gds-tools", "libtorch", "nccl", "nsight-"];
        let is_condas_own = !self.is_python()
            && name != "cuda-python"
            && (starts.iter().any(|start| name.starts_with(start)) || is_of_toolkit(name));
        !is_condas_own && (!is_relevant(name) || is_on_top(name))
    }

    pub fn has_cuda_in_name(&self) -> bool {
        let is_cuda = |word: &str| word == "cuda" || Variant::new(word).cuda().is_some();
        self.package.name.split('-').any(is_cuda)
    }

    pub fn declared_cuda(&self) -> Option<u32> {
        split_wheel_name(&self.package.name).1.or_else(|| self.conda.as_ref()?.cuda_major)
    }

    /// By their names alone.
    pub fn may_have_part(&self, other: &Self) -> bool {
        other.family.starts_with(&self.family) && other.is_on_top()
    }

    /// The start of its metadata, with the description.
    pub fn description(&self) -> String {
        const START: u64 = 64 << 10;
        let file = files::path(&self.package.metadata).join("METADATA");
        files::read_start_as_text(&file, START).unwrap_or_default()
    }

    /// Most packages with a GPU build say so.
    pub fn mentions_gpu(&self) -> bool {
        let text = self.description();
        ["CUDA", "GPU", "cuda", "gpu"].iter().any(|word| text.contains(word))
    }

    /// The code of its first `__init__.py`.
    pub fn main_module(&self) -> Option<String> {
        let folder = self.modules.first()?.replace('.', "/");
        files::read_text(
            files::path(&self.package.metadata).with_file_name(folder).join("__init__.py"),
        )
    }

    /// A large package may have a few for one model or example.
    pub fn has_many_cuda_sources(&self) -> bool {
        const ONE_IN: usize = 20;
        self.cuda_sources > 0 && self.cuda_sources * ONE_IN >= self.python_files
    }

    pub fn has_few_python_files(&self) -> bool {
        self.python_files <= 200
    }

    /// Tests and examples are left out.
    pub fn has_python_code_like(&self, pattern: &Regex) -> bool {
        const MAX_FILES: usize = 2000;
        let metadata = files::path(&self.package.metadata);
        let record = files::read_text(metadata.join("RECORD")).unwrap_or_default();
        let is_aside = |path: &str| {
            let names = ["test", "tests", "testing", "examples", "benchmarks", "setup.py"];
            path.split('/').any(|part| names.contains(&part))
        };
        let paths = record.lines().map(path_in).filter(|path| path.ends_with(".py"));
        let paths = paths.filter(|path| !is_aside(path)).take(MAX_FILES);
        let mut paths = paths.map(|path| metadata.with_file_name(path));
        paths.any(|path| files::read(path).is_ok_and(|code| pattern.is_match(&code)))
    }

    /// The files among which a libavcodec of its own would be.
    pub fn video_files(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.libraries.iter().chain(&self.ffmpeg)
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

    fn list(context: &ProbeContext, package: &Package) -> Self {
        let mut listed = Self::new(package.clone());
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
            let path = path_in(&line);
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            self.python_files += usize::from(name.ends_with(".py"));
            self.cuda_sources += usize::from(name.ends_with(".cu") || name.ends_with(".cuh"));
            if is_library(name) {
                self.libraries.push(metadata.with_file_name(path));
            } else if name == "__init__.py" {
                self.add_module(folder);
            } else if folder.ends_with("bin") || folder.ends_with("Scripts") {
                self.scripts.push(name.trim_end_matches(".exe").to_owned());
            } else if is_ffmpeg(name) {
                self.ffmpeg = Some(metadata.with_file_name(path));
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

/// `ffmpeg`, `ffmpeg.exe` or `ffmpeg-linux-x86_64-v7.0.2`, and not `ffmpeg_reader.py`.
fn is_ffmpeg(name: &str) -> bool {
    let Some(rest) = name.strip_prefix("ffmpeg") else { return false };
    let rest = rest.trim_end_matches(".exe");
    rest.is_empty() || (rest.starts_with('-') && rest.ends_with(|c: char| c.is_ascii_digit()))
}

fn path_in(line_of_record: &str) -> &str {
    // Only a path in quotes can contain a comma.
    match line_of_record.strip_prefix('"') {
        Some(rest) => rest.rsplit_once('"').map_or(rest, |(path, _)| path),
        None => line_of_record.split(',').next().unwrap_or_default().trim_end(),
    }
}

pub fn is_part_name(whole: &str, other: &str) -> bool {
    family_of(other) == family_of(whole)
}

/// `cudf` for cudf-cu12, libcudf-cu12 and pylibcudf-cu12.
fn family_of(name: &str) -> Vec<String> {
    let is_noise = |word: &str| {
        ["nvidia", "py", "python", "cpu", "gpu", "libs"].contains(&word)
            || Variant::new(word).cuda().is_some()
    };
    let mut words = Vec::from_iter(name.split('-').filter(|word| !is_noise(word)));
    match words.first_mut() {
        Some(first) => *first = first.trim_start_matches("py").trim_start_matches("lib"),
        None => words.push(name),
    }
    words.into_iter().map(str::to_owned).collect()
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
