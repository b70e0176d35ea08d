//! The program with a frozen copy of the compatibility tables, so that a refresh disturbs no test.
//!
//! The copies are dated far ahead, or one day every report would remark on their age.

fn main() -> std::process::ExitCode {
    cuda_preflight::embed_tables(include!(concat!(env!("OUT_DIR"), "/frozen_tables.rs")));
    cuda_preflight::main()
}
