//! What to install. One search serves `recommend` and every fix. It has no rules of its own: it
//! applies each change to the snapshot, and runs the checks again.
//!
//! Take `torch==2.1.2 torchvision==0.16.2 transformers==4.37.2` on an RTX 5070:
//!
//! 1. [`members`] lists the three, with what was asked of each.
//! 2. [`ladder`] says how far each may move. No other build of 2.1.2 has the kernels, and no other
//!    Python helps, so [`search`] reaches the rung where PyTorch may move.
//! 3. [`builds`] offers the nearest releases first. The first that works by itself is 2.7.1+cu128.
//! 4. [`packages`] keeps transformers, and finds the torchvision that goes with it.
//! 5. [`change`] makes that into steps, and [`trial`] applies them and compares the findings.
//! 6. [`choices`] keeps it in step with the changes of other frameworks.
//! 7. [`fixes`] or [`recommend`] puts it into words. Had nothing worked, [`obstacle`] would say why.

mod builds;
mod change;
mod choices;
mod edits;
mod fixes;
mod ladder;
mod members;
mod obstacle;
mod packages;
mod paths;
mod reasons;
mod recommend;
mod removals;
mod search;
#[cfg(test)]
mod tests;
mod trial;
mod widen;

pub use fixes::complete_fixes;
pub use recommend::{Recommendation, recommend};
