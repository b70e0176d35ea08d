//! `run`.

mod failing_check;
mod shell_lines;
mod started_process;
mod which_python;
