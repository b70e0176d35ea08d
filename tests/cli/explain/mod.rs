//! `explain`.

mod any_program;
pub mod causes;
mod damaged_logs;
mod fixes;
mod memory_phases;
mod out_of_memory;
