//! The system calls that need `unsafe`, each behind a safe function.
#![allow(unsafe_code)]

pub mod host;
#[cfg(unix)]
pub mod signals;
pub mod variables;
#[cfg(windows)]
pub mod windows;
