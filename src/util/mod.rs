//! Text, small values and the reading of files.

pub mod graph;
pub mod input;
pub mod json;
pub mod list;
pub mod pattern;
pub mod privacy;
pub mod secrets;
pub mod text;
pub mod units;
pub mod used_files;
pub mod walk;
pub mod yaml;
