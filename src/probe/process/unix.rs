//! Each child leads a process group, so that killing it also kills what it started.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getpid, getrlimit, kill_process,
    kill_process_group, set_parent_process_death_signal, setrlimit, wait,
};

use super::scratch;
use crate::probe::session::lock;
use crate::probe::system::signals;
use crate::snapshot::Cause;
pub use signals::{allow_waiting, obey_as_init as obey_signals_as_init};

static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// A child's output.
pub trait Pipe: Read + AsFd {
    /// Waits for something to read. A daemon that the child started can keep the pipe open for
    /// ever, so once the child has ended, an empty pipe is a finished one.
    fn may_have_more(&self, has_ended: &AtomicBool) -> bool {
        const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        loop {
            let had_ended = has_ended.load(Ordering::SeqCst);
            match poll(&mut [PollFd::new(&self.as_fd(), PollFlags::IN)], Some(&PAUSE)) {
                Ok(0) if had_ended => return false,
                Ok(0) | Err(Errno::INTR) => {}
                Ok(_) | Err(_) => return true,
            }
        }
    }
}

impl<T: Read + AsFd> Pipe for T {}

pub fn open_files_limit() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

pub fn why_not_started(error: &io::Error) -> Cause {
    match Errno::from_io_error(error) {
        Some(Errno::MFILE | Errno::NFILE | Errno::AGAIN | Errno::NOMEM) => Cause::NoResources,
        _ => Cause::NotStarted,
    }
}

/// Children inherit the limit, so one that crashes leaves no file behind.
fn forbid_core_files() {
    let limit = getrlimit(Resource::Core);
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), ..limit });
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    forbid_core_files();
    // Locked across the start, so that a signal cannot miss a child.
    let mut running = lock(&RUNNING);
    let child = command.process_group(0).spawn()?;
    running.push(Pid::from_child(&child));
    Ok(child)
}

pub fn kill(child: &mut Child) {
    let leader = Pid::from_child(child);
    kill_group(leader);
    let _ = child.kill();
    lock(&RUNNING).retain(|other| *other != leader);
}

fn kill_group(leader: Pid) {
    let _ = kill_process_group(leader, Signal::KILL);
}

/// Also removes their folders. No child can start while the result lives.
fn kill_all() -> impl Sized {
    let mut running = lock(&RUNNING);
    running.drain(..).for_each(kill_group);
    (running, scratch::remove_all())
}

/// Ctrl-C no longer reaches children in groups of their own, so we pass it on.
pub fn kill_children_on_signal() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| signals::watch(kill_all));
}

pub fn exit(code: u8) -> ! {
    let _no_more_children = kill_all();
    std::process::exit(code.into())
}

/// For the child of `run`, whose parent passes on no signal.
pub fn end_with_parent() {
    forbid_core_files();
    let _ = set_parent_process_death_signal(Some(Signal::TERM));
}

pub fn ask_to_end(child: &Child) {
    let _ = kill_process(Pid::from_child(child), Signal::TERM);
}

/// Returns only if the command could not be started.
pub fn become_command(command: &mut Command) -> io::Error {
    // As PID 1 we inherit the probes' orphans, which the command would never reap.
    while getpid().is_init() && matches!(wait(WaitOptions::NOHANG), Ok(Some(_))) {}
    signals::become_command(command)
}
