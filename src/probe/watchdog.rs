//! Ends the program when a step that cannot be interrupted takes too long.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::process;

/// It watches until it is dropped.
pub struct Watchdog {
    /// None if its thread could not start.
    _stop: Option<mpsc::Sender<()>>,
    #[cfg(unix)]
    _blocked: Option<super::system::signals::Blocked>,
}

impl Watchdog {
    /// `expire` says what happened, and gives the exit code.
    pub fn start(limit: Duration, expire: impl FnOnce() -> u8 + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            if stopped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                process::exit(expire());
            }
        };
        Self {
            _stop: thread::Builder::new().spawn(watch).ok().map(|_| stop),
            #[cfg(unix)]
            _blocked: None,
        }
    }

    /// A thread that waits for a hung mount runs no signal handler, so the watchdog's takes the
    /// signals meanwhile. Not for a step that starts a child, which would inherit that.
    pub fn beside_a_read(self) -> Self {
        Self {
            #[cfg(unix)]
            _blocked: self._stop.is_some().then(super::system::signals::Blocked::in_this_thread),
            _stop: self._stop,
        }
    }
}
