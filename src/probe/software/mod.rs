//! Reads packages and programs from their files: will each load, and which GPUs has it code for?

mod distribution;
mod file;
mod metadata;
pub mod packages;
pub mod programs;
mod python_process;
mod symbols;
mod variants;
pub mod wheel;
