//! The files of a model's weights, in any format.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use crate::probe::files;
use crate::snapshot::{FileFault, FileFaultKind};
use crate::util::input::BadInput;

pub const MAX_SHARDS: usize = 10_000;
const MAX_POINTER_BYTES: u64 = 1024;

/// Why a header could not be read.
#[derive(Debug)]
pub enum Problem {
    Truncated,
    Damaged(String),
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::Truncated,
            _ => Self::Damaged(error.to_string()),
        }
    }
}

/// One file, as far as it could be read.
pub struct Shard<T> {
    pub header: Option<T>,
    pub fault: Option<FileFault>,
    /// Without a header: what the file has, or what its Git LFS pointer promises.
    pub bytes: u64,
}

/// `parse` gets the file and its length, and gives the header and the length that it calls for.
pub fn read<T>(
    path: &Path,
    parse: impl FnOnce(File, u64) -> Result<(T, u64), Problem>,
) -> Result<Shard<T>, BadInput> {
    let fault = |kind| Some(FileFault { file: files::name(path), kind });
    let unread = |kind, bytes| Ok(Shard { header: None, fault: fault(kind), bytes });
    let opened = files::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (length, mut file) = match opened {
        Ok(opened) => opened,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return unread(FileFaultKind::Missing, 0);
        }
        Err(error) => return Err(BadInput::in_file(path, error)),
    };
    if let Some(promised) = lfs_size(&mut file, length) {
        return unread(FileFaultKind::LfsPointer, promised);
    }
    match parse(file, length) {
        Ok((header, needed)) => {
            let fault = fault(FileFaultKind::Truncated).filter(|_| length < needed);
            Ok(Shard { header: Some(header), fault, bytes: 0 })
        }
        Err(Problem::Truncated) => unread(FileFaultKind::Truncated, length),
        Err(Problem::Damaged(problem)) => Err(BadInput::in_file(path, problem)),
    }
}

fn lfs_size(file: &mut File, length: u64) -> Option<u64> {
    if length > MAX_POINTER_BYTES {
        return None;
    }
    let mut text = String::new();
    let is_text = file.read_to_string(&mut text).is_ok();
    file.rewind().ok()?;
    let size = text.lines().find_map(|line| line.strip_prefix("size ")?.trim().parse().ok());
    (is_text && text.starts_with(files::LFS_POINTER)).then(|| size.unwrap_or(0))
}

/// All the parts of `model-00002-of-00003.gguf`, whether or not they are there. Any other file is
/// alone.
pub fn with_siblings(path: &Path) -> Result<Vec<PathBuf>, BadInput> {
    let name = files::name(path);
    let Some((stem, width, total, end)) = split_name(&name) else {
        return Ok(vec![path.to_owned()]);
    };
    if total > MAX_SHARDS {
        return Err(BadInput::in_file(path, format!("more than the limit of {MAX_SHARDS} shards")));
    }
    let part = |number: usize| path.with_file_name(format!("{stem}{number:0width$}-of-{end}"));
    // Some publishers count from 0, and some of those name the last number, not the count.
    let first = usize::from(!part(0).exists());
    let last = if first == 0 && !part(total).exists() { total.saturating_sub(1) } else { total };
    Ok((first..=last).map(part).collect())
}

/// The start, the width of the number, the count, and all that follows `-of-`.
fn split_name(name: &str) -> Option<(&str, usize, usize, &str)> {
    let (start, end) = name.rsplit_once("-of-")?;
    let stem = start.trim_end_matches(|c: char| c.is_ascii_digit());
    let total = end.split('.').next()?.parse().ok().filter(|total| *total > 0)?;
    (stem.len() < start.len()).then_some((stem, start.len() - stem.len(), total, end))
}
