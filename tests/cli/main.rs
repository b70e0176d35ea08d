//! The built binary, end to end, on the simulated driver.

mod assumed_machines;
mod command_line;
mod explain;
mod followed_fixes;
mod frameworks;
mod gallery;
mod golden;
mod host_services;
mod input_limits;
mod job;
mod machine;
mod many_gpus;
mod models;
mod notebooks;
mod options_of_commands;
mod output;
mod own_tables;
mod packages;
mod pasted_machines;
mod planned_packages;
mod programs;
mod project_files;
mod recommend;
mod released_formats;
mod run;
#[path = "../support/seeded.rs"]
mod seeded;
mod since;
mod smallest_fix;
mod snapshots;
mod summarize;
#[path = "../support/mod.rs"]
mod support;
mod temporary_files;
