//! Temporary folders for children, which are removed even if a signal ends us.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{fs, thread};

use crate::probe::session::lock;

static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Scratch(PathBuf);

impl Scratch {
    /// In the temporary folder that the job would use.
    pub fn new() -> io::Result<Self> {
        Self::inside(&std::env::temp_dir())
    }

    /// A container's root may be read-only.
    pub fn anywhere() -> io::Result<Self> {
        Self::new().or_else(|error| {
            let mut others = ["/dev/shm", "/tmp", "/var/tmp"].into_iter();
            others.find_map(|place| Self::inside(place.as_ref()).ok()).ok_or(error)
        })
    }

    fn inside(place: &Path) -> io::Result<Self> {
        // Locked across the making, so that a signal cannot miss a folder.
        let mut folders = lock(&FOLDERS);
        let path = tempfile::Builder::new().prefix("cuda-preflight-").tempdir_in(place)?.keep();
        folders.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.0);
        lock(&FOLDERS).retain(|folder| *folder != self.0);
    }
}

/// No folder can be made while the guard lives.
pub fn remove_all() -> MutexGuard<'static, Vec<PathBuf>> {
    let mut folders = lock(&FOLDERS);
    folders.drain(..).for_each(|folder| remove(&folder));
    folders
}

/// A child that was just killed may still add a file or, on Windows, hold one.
fn remove(folder: &Path) {
    const TRIES: usize = 10;
    for _ in 0..TRIES {
        match fs::remove_dir_all(folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                thread::sleep(Duration::from_millis(10));
            }
            _ => return,
        }
    }
}
