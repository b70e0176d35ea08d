//! Small, bounded reads of files that may be missing, huge or not files at all.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::path_text;
pub use super::path_text::path;
use crate::snapshot::Os;
use crate::util::used_files;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// The start of the small file that a clone without Git LFS has in place of a large one.
pub const LFS_POINTER: &str = "version https://git-lfs";

/// Opens a regular file. Opening a FIFO would block.
pub fn open(path: &Path) -> io::Result<File> {
    Ok(open_with_length(path)?.0)
}

pub fn open_with_length(path: &Path) -> io::Result<(File, u64)> {
    let facts = fs::metadata(path)?;
    if !facts.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    used_files::note(path);
    Ok((File::open(path)?, facts.len()))
}

/// Zero if it is not there.
pub fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |facts| facts.len())
}

/// Cheaper than `open`, for thousands of small files. A FIFO does not block, and seems empty.
pub fn open_unchecked(path: &Path) -> io::Result<File> {
    used_files::note(path);
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    read_start(path.as_ref(), MAX_FILE_BYTES)
}

pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_start_as_text(path: &Path, limit: u64) -> Option<String> {
    Some(String::from_utf8_lossy(&read_start(path, limit).ok()?).into_owned())
}

pub fn read_text(path: impl AsRef<Path>) -> Option<String> {
    read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A folder's entries in name order; none if it cannot be read.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = listing.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// With this system's separator throughout. [`path`] gives the path back.
pub fn text(path: impl AsRef<Path>) -> String {
    let text = path_text::from_bytes(path.as_ref().as_os_str().as_encoded_bytes());
    if cfg!(windows) { text.replace('/', r"\") } else { text }
}

/// The file behind any links, or the path itself.
pub fn real(path: impl AsRef<Path>) -> PathBuf {
    dunce::canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned())
}

/// Whether both lead to one place, behind any links.
pub fn is_same(one: impl AsRef<Path>, other: impl AsRef<Path>) -> bool {
    real(one) == real(other)
}

pub fn variable_path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn variable_paths(name: &str) -> Vec<PathBuf> {
    variable_path(name).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

/// Keeps the first path to each file.
pub fn dedup_by_file<T>(items: &mut Vec<T>, path: impl Fn(&T) -> &Path) {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(real(path(item))));
}

/// The value of `#define NAME value` in a C header, without quotes.
pub fn defined<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    header.lines().find_map(|line| {
        let rest = line.trim_start().strip_prefix("#define")?.trim_start().strip_prefix(name)?;
        rest.starts_with(char::is_whitespace).then(|| rest.trim().trim_matches('"'))
    })
}

pub fn program_files() -> PathBuf {
    variable_path("ProgramFiles").unwrap_or_else(|| r"C:\Program Files".into())
}

/// Where a conda environment keeps what is not Python's.
pub fn conda_root(prefix: impl AsRef<Path>) -> PathBuf {
    if cfg!(windows) { prefix.as_ref().join("Library") } else { prefix.as_ref().to_owned() }
}

pub fn conda_libraries(prefix: impl AsRef<Path>) -> PathBuf {
    conda_root(prefix).join(Os::NATIVE.library_folder())
}

/// python, python3, python3.13t, pythonw.exe.
pub fn is_python(program: &Path) -> bool {
    let file = name(program).to_lowercase();
    let rest = file.trim_end_matches(".exe").strip_prefix("python");
    rest.is_some_and(|rest| {
        rest.trim_end_matches(['t', 'w']).chars().all(|c| c.is_ascii_digit() || c == '.')
    })
}
