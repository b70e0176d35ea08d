//! `libcuda.so` is the linker's name for the driver, and often leads to a toolkit's stub.
//! Most programs load `libcuda.so.1`; a few, and cudarc, try the bare name first.

use std::path::Path;
use std::process::Command;

use super::runner;
use crate::probe::files;
use crate::probe::loader::{Found, Loader, is_same_library};
use crate::probe::process::Scratch;
use crate::probe::session::Session;
use crate::probe::worker::{LIBCUDA, WorkerCommand};
use crate::snapshot::{Origin, OtherLibcuda};

const LINK_NAME: &str = "libcuda.so";

/// The driver, and each other library that the bare name would reach before it.
fn shadowing_libraries(loader: &Loader) -> Option<(Found, Vec<Found>)> {
    let driver = loader.find(LIBCUDA)?;
    let others =
        loader.find_all(LINK_NAME).take_while(|other| !is_same_library(&other.path, &driver.path));
    let others: Vec<Found> = others.collect();
    (!others.is_empty()).then_some((driver, others))
}

pub fn examine(session: &Session, loader: &Loader) -> Option<OtherLibcuda> {
    let path = shadowing_libraries(loader)?.1.into_iter().next()?.path;
    let command = runner::command(&WorkerCommand::Count(path.as_os_str()), loader);
    let cuda = runner::run(session, command, |_, _| {}).outcome;
    Some(OtherLibcuda { path: files::text(path), cuda })
}

/// Makes the bare name reach the driver in a worker. A folder returned must outlive the worker.
pub fn redirect_to_driver(worker: &mut Command, loader: &Loader) -> Option<Scratch> {
    let (driver, others) = shadowing_libraries(loader)?;
    let removable = |other: &Found| {
        other.origin == Origin::LibraryPath && other.path.parent() != driver.path.parent()
    };
    let mut path = loader.library_path().to_vec();
    let mut link_folder = None;
    if others.iter().all(removable) {
        path.retain(|folder| others.iter().all(|other| other.path.parent() != Some(folder)));
    } else {
        path.insert(0, link_folder.insert(folder_with_link(&driver.path)?).path().to_owned());
    }
    worker.env("LD_LIBRARY_PATH", std::env::join_paths(path).ok()?);
    link_folder
}

fn folder_with_link(driver: &Path) -> Option<Scratch> {
    let folder = Scratch::anywhere().ok()?;
    std::os::unix::fs::symlink(files::real(driver), folder.path().join(LINK_NAME)).ok()?;
    Some(folder)
}
