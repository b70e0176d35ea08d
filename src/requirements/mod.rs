//! What the user wrote: requirements, their markers and sources, and one reader for each format.

mod files;
mod index;
mod location;
pub mod project;
mod source_code;
mod spec;
mod validate;

pub use files::{
    Action, Effect, Files, InstallCommand, Load, PlanFor, Tool, UnfollowedSetting, Unread,
    UsedSettings,
};
pub use index::Index;
pub use project::Project;
pub use source_code::{CudaBuild, CudaSources, SourceCode};
pub use spec::{Replaces, Spec, in_range, is_relevant, leading_name, pinned_version};
