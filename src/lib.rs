//! Tells you whether GPU work will run on this machine and, if not, why and what to type.
//!
//! The interface is the command line and its JSON. Data moves one way:
//!
//! ```text
//! options -> probe -> Snapshot -> Stack -> checks -> Report -> render
//! ```

mod cli;
mod command;
mod facts;
mod install;
mod judge;
mod logs;
mod matrix;
mod probe;
mod render;
mod report;
mod requirements;
mod snapshot;
mod summary;
#[cfg(any(fuzzing, test))]
mod testing;
mod util;

pub use cli::main;
pub use matrix::embed_tables;
#[cfg(all(unix, any(fuzzing, test)))]
pub use testing::fuzzing;
