//! Runs a child that may hang, crash, flood its output or leave children of its own.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod group;
mod scratch;
mod supervise;

use std::io::Write;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::snapshot::{Cause, Failure};
use crate::util::used_files;
pub use group::{
    become_command, end_with_parent, exit, kill_children_on_signal, obey_signals_as_init,
    open_files_limit,
};
pub use scratch::Scratch;
pub use supervise::supervise;

/// More output than this is a flood.
const MAX_OUTPUT: usize = 8 << 20;
/// A longer line is cut.
const MAX_LINE_BYTES: usize = 256 << 10;
const KEPT_OUTPUT: usize = 16 << 10;
/// How long a killed child gets to die. One stuck in the kernel never does.
const KILL_TIMEOUT: Duration = Duration::from_millis(100);

/// How a child ended, and the last of what it printed.
pub struct Ended {
    /// None for a clean exit.
    pub cause: Option<Cause>,
    pub output: String,
}

impl Ended {
    /// The output of a clean exit.
    pub fn into_result(self, stage: &str) -> Result<String, Failure> {
        match self.cause {
            None => Ok(self.output),
            Some(Cause::Flood) => Err(Failure::new(stage, Cause::Flood)),
            Some(cause) => Err(Failure::new(stage, cause).with_detail(self.output)),
        }
    }
}

/// Spares NVIDIA's compilers thousands of page faults, a seventh of their time.
pub fn use_huge_pages(command: &mut Command) {
    if std::env::var_os("GLIBC_TUNABLES").is_none() {
        command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216");
    }
}

/// Runs a command to its end, with no input.
pub fn run(command: &mut Command, deadline: Instant) -> Ended {
    run_streaming(command, "", deadline, |_| false)
}

/// The same with a little input, offering each line to `claim` as it comes.
pub fn run_streaming(
    command: &mut Command,
    input: &str,
    deadline: Instant,
    claim: impl FnMut(&str) -> bool,
) -> Ended {
    debug_assert!(input.len() <= 4096, "more could fill the pipe, and block");
    if Instant::now() >= deadline {
        return Ended { cause: Some(Cause::OutOfTime), output: String::new() };
    }
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    let mut running = match Running::start(command) {
        Ok(running) => running,
        Err(not_started) => return not_started,
    };
    if let Some(mut pipe) = running.take_stdin() {
        let _ = pipe.write_all(input.as_bytes());
    }
    running.finish(deadline, claim)
}

/// A child whose output is being read.
pub struct Running {
    child: Child,
    chunks: Receiver<(usize, Vec<u8>)>,
    has_ended: Arc<AtomicBool>,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self, Ended> {
        let not_started = |error: std::io::Error| Ended {
            cause: Some(group::why_not_started(&error)),
            output: error.to_string(),
        };
        used_files::note(command.get_program().as_ref());
        let mut child = group::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
            .map_err(not_started)?;
        let (sender, chunks) = mpsc::sync_channel(16);
        let has_ended = Arc::default();
        let reading = forward(child.stdout.take(), 0, sender.clone(), &has_ended)
            .and_then(|()| forward(child.stderr.take(), 1, sender, &has_ended));
        if let Err(error) = reading {
            group::kill(&mut child);
            return Err(not_started(error));
        }
        Ok(Self { child, chunks, has_ended })
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin.take()
    }

    /// Offers each line to `claim` as it comes. The lines that it leaves are the child's output.
    pub fn finish(mut self, deadline: Instant, claim: impl FnMut(&str) -> bool) -> Ended {
        let mut lines = Lines { partial: Default::default(), kept: String::new(), total: 0, claim };
        let cause = loop {
            if lines.total > MAX_OUTPUT {
                break Some(Cause::Flood);
            }
            if let Ok(Some(status)) = self.child.try_wait() {
                break cause_of(status);
            }
            if Instant::now() >= deadline {
                break Some(Cause::Timeout);
            }
            match self.chunks.recv_timeout(Duration::from_millis(10)) {
                Ok((pipe, bytes)) => lines.push(pipe, &bytes),
                Err(RecvTimeoutError::Timeout) => {}
                // Both pipes closed: the exit is a moment away.
                Err(RecvTimeoutError::Disconnected) => thread::sleep(Duration::from_micros(200)),
            }
        };
        group::kill(&mut self.child);
        self.has_ended.store(true, Ordering::SeqCst);
        let give_up = Instant::now() + KILL_TIMEOUT;
        // On a busy host the readers can be far behind a child that has ended.
        while lines.total <= MAX_OUTPUT
            && let Some(time) = deadline.max(give_up).checked_duration_since(Instant::now())
            && let Ok((pipe, bytes)) = self.chunks.recv_timeout(time)
        {
            lines.push(pipe, &bytes);
        }
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < give_up {
            thread::sleep(Duration::from_millis(1));
        }
        Ended { cause, output: lines.into_output() }
    }
}

fn forward(
    pipe: Option<impl group::Pipe + Send + 'static>,
    number: usize,
    chunks: SyncSender<(usize, Vec<u8>)>,
    has_ended: &Arc<AtomicBool>,
) -> std::io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let has_ended = Arc::clone(has_ended);
    let reader = move || {
        let mut buffer = [0; 16 << 10];
        while pipe.may_have_more(&has_ended)
            && let Ok(length @ 1..) = pipe.read(&mut buffer)
            && chunks.send((number, buffer[..length].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(reader).map(drop)
}

fn cause_of(status: ExitStatus) -> Option<Cause> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Some(Cause::Signal(signal));
    }
    (!status.success()).then(|| Cause::Exit(status.code().unwrap_or(-1)))
}

/// Cuts the two pipes into lines, in bounded memory.
struct Lines<F> {
    partial: [Vec<u8>; 2],
    kept: String,
    total: usize,
    claim: F,
}

impl<F: FnMut(&str) -> bool> Lines<F> {
    fn push(&mut self, pipe: usize, bytes: &[u8]) {
        self.total += bytes.len();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial[pipe].extend(piece);
            if piece.ends_with(b"\n") || self.partial[pipe].len() > MAX_LINE_BYTES {
                self.end_line(pipe);
            }
        }
    }

    fn end_line(&mut self, pipe: usize) {
        let line = String::from_utf8_lossy(&self.partial[pipe]);
        let line = line.trim_end_matches(['\r', '\n']);
        if !line.is_empty() && !(self.claim)(line) {
            self.kept.push_str(line);
            self.kept.push('\n');
        }
        self.partial[pipe].clear();
        if self.kept.len() > 2 * KEPT_OUTPUT {
            let start =
                (self.kept.len() - KEPT_OUTPUT..).find(|at| self.kept.is_char_boundary(*at));
            self.kept.drain(..start.unwrap_or(0));
        }
    }

    fn into_output(mut self) -> String {
        self.end_line(0);
        self.end_line(1);
        self.kept
    }
}
