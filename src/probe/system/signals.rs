//! Dies by a signal only after killing the probes, and leaves a command the signals that we were given.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, mpsc};

use libc::{
    SIG_BLOCK, SIG_DFL, SIG_IGN, SIG_SETMASK, SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM,
    c_int,
};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};

const FATAL: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// A bit for each signal.
static IGNORED_AT_START: AtomicU32 = AtomicU32::new(0);
/// Until a thread watches for signals, there is nothing to clean up.
static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

/// Runs before `main`, where Rust's runtime starts to ignore SIGPIPE.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = {
    extern "C" fn note_ignored() {
        for signal in changed_by_us() {
            // SAFETY: zero is a valid sigaction, and with a null action the call only reads.
            let is_ignored = unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                    && action.sa_sigaction == SIG_IGN
            };
            IGNORED_AT_START.fetch_or(u32::from(is_ignored) << signal, Ordering::Relaxed);
        }
    }
    note_ignored
};

fn changed_by_us() -> impl Iterator<Item = c_int> {
    FATAL.into_iter().chain([SIGPIPE, SIGCHLD])
}

fn was_ignored(signal: c_int) -> bool {
    IGNORED_AT_START.load(Ordering::Relaxed) >> signal & 1 == 1
}

fn set_ignored(signal: c_int, ignored: bool) {
    // SAFETY: neither action runs any code of ours.
    unsafe { libc::signal(signal, if ignored { SIG_IGN } else { SIG_DFL }) };
}

/// One that our parent chose to ignore, as nohup does, stays ignored.
fn fatal() -> impl Iterator<Item = c_int> {
    FATAL.into_iter().filter(|signal| !was_ignored(*signal))
}

/// While SIGCHLD is ignored, no child's status can be had.
pub fn allow_waiting() {
    set_ignored(SIGCHLD, false);
}

/// The kernel gives PID 1 no default action to die by.
pub fn obey_as_init() {
    for signal in fatal().filter(|_| rustix::process::getpid().is_init()) {
        let _ =
            flag::register_conditional_shutdown(signal, 128 + signal, Arc::clone(&ENDS_AT_ONCE));
    }
}

/// What `clean_up` returns, such as a lock, is kept until the process dies.
pub fn watch<T: 'static>(clean_up: fn() -> T) {
    allow_waiting();
    // The thread comes first: a handler with no thread behind it would swallow the signal.
    let (sender, watched) = mpsc::channel::<Signals>();
    let thread = std::thread::Builder::new().spawn(move || {
        if let Some(signal) = watched.recv().ok().and_then(|mut all| all.forever().next()) {
            let _held = clean_up();
            die_by(signal);
        }
    });
    if let Ok(signals) = thread.and_then(|_| Signals::new(fatal())) {
        ENDS_AT_ONCE.store(sender.send(signals).is_err(), Ordering::SeqCst);
    }
}

/// Leaves the fatal signals to other threads, until it is dropped.
pub struct Blocked(libc::sigset_t);

impl Blocked {
    pub fn in_this_thread() -> Self {
        // SAFETY: zero is a valid set, and the calls write only to these two.
        unsafe {
            let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigemptyset(&mut blocked);
            fatal().for_each(|signal| _ = libc::sigaddset(&mut blocked, signal));
            libc::pthread_sigmask(SIG_BLOCK, &blocked, &mut before);
            Self(before)
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is one that the system filled in.
        unsafe { libc::pthread_sigmask(SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

fn die_by(signal: c_int) -> ! {
    if !rustix::process::getpid().is_init() {
        let _ = low_level::emulate_default_handler(signal);
    }
    low_level::exit(128 + signal)
}

/// Returns only if the command could not be started.
pub fn become_command(command: &mut Command) -> io::Error {
    // Our handlers stay until `exec` drops them, because its search of PATH can hang too.
    let restore = || {
        [SIGPIPE, SIGCHLD].into_iter().for_each(|signal| set_ignored(signal, was_ignored(signal)));
        Ok(())
    };
    // SAFETY: `exec` does not fork, so the closure runs in this process as any other code does.
    unsafe { command.pre_exec(restore) }.exec()
}
