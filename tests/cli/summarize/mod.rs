//! `summarize`.

mod expected_hosts;
mod reports;
