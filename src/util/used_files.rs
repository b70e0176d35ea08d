//! The files that this process has read or run, so that none of them is written over.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use same_file::Handle;

static USED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub fn note(path: &Path) {
    USED.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
}

/// Whether the regular file at `path` is one of them or standard input, under any name.
pub fn contains(path: &Path) -> bool {
    let Ok(file) = Handle::from_path(path) else { return false };
    let is_it = |other: &PathBuf| {
        if other == Path::new("-") {
            return Handle::stdin().is_ok_and(|stdin| stdin == file);
        }
        // Opening a FIFO would block.
        fs::metadata(other).is_ok_and(|other| other.is_file())
            && Handle::from_path(other).is_ok_and(|other| other == file)
    };
    let used = USED.lock().unwrap_or_else(PoisonError::into_inner).clone();
    used.iter().any(is_it)
}
