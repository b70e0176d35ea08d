//! Runs a child that shares our terminal and streams, for a limited time.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use super::{KILL_TIMEOUT, group};

/// Its exit code, or else what became of it.
pub fn supervise(command: &mut Command, limit: Duration) -> Result<u8, String> {
    const PAUSES: (Duration, Duration) = (Duration::from_micros(500), Duration::from_millis(50));
    group::allow_waiting();
    let mut child = command.spawn().map_err(|error| format!("could not start: {error}"))?;
    let started = Instant::now();
    while started.elapsed() < limit {
        if let Some(status) = child.try_wait().map_err(|error| format!("was lost: {error}"))? {
            let code = status.code().and_then(|code| u8::try_from(code).ok());
            return code.ok_or(format!("ended with {status}"));
        }
        thread::sleep((started.elapsed() / 64).clamp(PAUSES.0, PAUSES.1));
    }
    // It first gets the chance to kill its own children.
    group::ask_to_end(&child);
    thread::sleep(KILL_TIMEOUT);
    let _ = child.kill();
    thread::sleep(KILL_TIMEOUT);
    let _ = child.try_wait();
    Err(format!("did not end within {} s", limit.as_secs()))
}
