//! Every finding code, with its symptoms. `explain` and docs/findings.md are made from these.

/// Declares codes and lists them, so that none can be raised and yet be unknown to `--ignore`.
/// Call it with parentheses: rustfmt leaves a macro in braces alone.
macro_rules! codes {
    ($(pub static $name:ident: Kind = $kind:expr;)*) => {
        $(pub static $name: Kind = $kind;)*
        pub(super) static ALL: &[&Kind] = &[$(&$name),*];
    };
}

mod apis;
mod binaries;
mod building;
mod container_host;
mod cudnn;
mod driver;
mod frameworks;
mod general;
mod gpu;
mod gpu_tests;
mod host;
mod logs;
mod models;
mod packages;
mod toolkit;

use super::Kind;
use crate::util::text;
pub use apis::*;
pub use binaries::*;
pub use building::*;
pub use container_host::*;
pub use cudnn::*;
pub use driver::*;
pub use frameworks::*;
pub use general::*;
pub use gpu::*;
pub use gpu_tests::*;
pub use host::*;
pub use models::*;
pub use packages::*;
pub use toolkit::*;

// What `explain` knows besides the symptoms and NVIDIA's errors. Each file starts with its format.
pub const PATTERNS: &str = concat!(
    include_str!("context.toml"),
    include_str!("patterns.toml"),
    include_str!("remedies.toml")
);
pub const SENTENCES: &str = include_str!("sentences.toml");
pub const FIXES: &str = include_str!("fixes.toml");

/// In the order of the report.
pub fn all() -> impl Iterator<Item = &'static Kind> {
    [
        driver::ALL,
        gpu::ALL,
        toolkit::ALL,
        cudnn::ALL,
        gpu_tests::ALL,
        host::ALL,
        container_host::ALL,
        apis::ALL,
        binaries::ALL,
        frameworks::ALL,
        packages::ALL,
        building::ALL,
        models::ALL,
        logs::ALL,
        general::ALL,
    ]
    .into_iter()
    .flatten()
    .copied()
}

pub fn find(code: &str) -> Result<&'static Kind, String> {
    let typed = code.trim().to_ascii_lowercase().replace('_', "-");
    all().find(|kind| kind.code == typed).ok_or_else(|| {
        format!(
            "'{code}' is not a known code{}",
            text::suggestion(&typed, all().map(|kind| kind.code))
        )
    })
}
