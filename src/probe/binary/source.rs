//! Where a library's bytes are: in a file, or in memory for a member of a wheel.

use std::fmt::Display;
use std::io::{Read, Seek};
use std::path::Path;

use crate::probe::files;
use crate::snapshot::Failure;

pub type Source = Box<dyn Seekable>;

pub trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

pub fn open(path: &Path) -> Result<Source, Failure> {
    Ok(Box::new(files::open(path).map_err(|error| unreadable(path, error))?))
}

/// Why a file does not open, if it lacks a part that the loader needs.
pub const INCOMPLETE: &str = "the file is incomplete";

pub fn unreadable(path: &Path, reason: impl Display) -> Failure {
    Failure::unreadable(format!("reading {}", path.display()), reason)
}
