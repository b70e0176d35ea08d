//! What the user wrote: requirements, their markers and sources, and one reader for each format.

mod files;
mod index;
mod location;
mod spec;
mod validate;

pub use files::{Effect, Files, Load, PlanFor, Tool, UnfollowedSetting, Unread, UsedSettings};
pub use index::Index;
pub use spec::{Spec, in_range, is_relevant, leading_name, pinned_version};
