//! Each child has a job object, so that killing it also kills what it started.

use std::collections::BTreeMap;
use std::io;
use std::os::windows::io::OwnedHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, Once};

use windows_sys::Win32::System::Threading::CREATE_DEFAULT_ERROR_MODE;

use super::scratch;
use crate::probe::session::lock;
use crate::probe::system::windows::processes;
use crate::snapshot::Cause;

static JOBS: Mutex<BTreeMap<u32, OwnedHandle>> = Mutex::new(BTreeMap::new());

/// A child's output.
pub trait Pipe: io::Read {
    /// The job object kills all that could keep the pipe open, so reading it will end.
    fn may_have_more(&self, _has_ended: &AtomicBool) -> bool {
        true
    }
}

impl<T: io::Read> Pipe for T {}

pub fn open_files_limit() -> Option<u64> {
    None
}

pub fn why_not_started(error: &io::Error) -> Cause {
    if error.kind() == io::ErrorKind::OutOfMemory { Cause::NoResources } else { Cause::NotStarted }
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    processes::suppress_error_boxes();
    let child = command.spawn()?;
    lock(&JOBS).extend(processes::confine(&child).map(|job| (child.id(), job)));
    Ok(child)
}

pub fn kill(child: &mut Child) {
    let _ = child.kill();
    lock(&JOBS).remove(&child.id());
}

/// The job objects kill them however we die, but their folders would stay.
pub fn kill_children_on_signal() {
    extern "system" fn clean_up(_event: u32) -> i32 {
        lock(&JOBS).clear();
        drop(scratch::remove_all());
        0
    }
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| processes::on_interrupt(clean_up));
}

pub fn obey_signals_as_init() {}

pub fn allow_waiting() {}

/// Ctrl-C reaches every process of the console.
pub fn end_with_parent() {}

pub fn ask_to_end(_child: &Child) {}

pub fn exit(code: u8) -> ! {
    lock(&JOBS).clear();
    drop(scratch::remove_all());
    std::process::exit(code.into())
}

/// Windows cannot replace a process, so we wait and pass the code on. Returns only if the command
/// could not be started.
pub fn become_command(command: &mut Command) -> io::Error {
    processes::leave_interrupts_to_children();
    // Rust adds only .exe to a name, and leaves out the current folder, where cmd looks first.
    let name = command.get_program();
    let here = which::which(std::path::Path::new(".").join(name));
    let program = here.or_else(|_| which::which(name)).unwrap_or_else(|_| name.into());
    match Command::new(program)
        .args(command.get_args())
        .creation_flags(CREATE_DEFAULT_ERROR_MODE)
        .status()
    {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}
