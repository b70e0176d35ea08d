//! Turns `--for` and `-r` into the frameworks and packages that pip would leave installed. These are
//! the same types as those read from files, so they get the same checks.

pub mod catalogue;
mod choose;
mod dependencies;
mod edit;
mod local_wheel;
pub mod pins;
mod plan;
pub mod planned;
mod request;
mod resolve;
mod software;
mod sources;
mod system;
pub mod wheel_tags;
mod wheels;

use crate::matrix::libraries::is_on_top;
use crate::requirements::{Index, Spec, Tool, Unread, UsedSettings, is_relevant};
use crate::snapshot::Snapshot;
pub use choose::Planner;
pub use local_wheel::LocalWheel;
use plan::Plan;
pub use plan::{has_variant, is_installed, is_met_by};
pub use request::Request;
pub use resolve::{owner, satisfies, wheel_of};
pub use software::PlannedPackage;
pub use system::use_system_of;

pub const TORCH: &str = "torch";

/// The packages that the user wants to install on one machine.
#[derive(Clone, Debug, Default)]
pub struct PackageSpecs {
    /// From `--for`.
    pub named: Vec<Spec>,
    /// From files.
    listed: Vec<Spec>,
    /// The packages that are no framework: those of `--for`, and those of files.
    pub other_named: Vec<Spec>,
    pub other_listed: Vec<Spec>,
    pub constraints: Vec<Spec>,
    /// The packages whose pins in other packages do not count.
    overridden: Vec<String>,
    indexes: Vec<Index>,
    other_indexes: Vec<String>,
    wheels: Vec<LocalWheel>,
    /// The files of `-r`, as they were typed.
    pub files: Vec<String>,
    pub unread: Vec<Unread>,
    pub settings: UsedSettings,
    pub tool: Option<Tool>,
    /// The minor releases of Python 3 that the files allow. None if they name none.
    pythons: Option<Vec<u32>>,
    /// Empty until `with_plan`.
    pub plan: Plan,
}

impl PackageSpecs {
    pub fn of(specs: Vec<Spec>) -> Self {
        let (named, other_named) = specs.into_iter().partition(is_of_framework);
        Self { named, other_named, ..Self::default() }
    }

    /// Packages that are installed on another machine. Nothing else comes with them, and only a pin
    /// on a framework can be broken.
    pub fn as_installed(specs: Vec<Spec>) -> Self {
        let is_part = |name: &String| name.starts_with("nvidia-") || name.contains("triton");
        let overridden = specs.iter().map(|spec| spec.name.clone()).filter(is_part).collect();
        let locked = specs.into_iter().map(|spec| Spec { is_locked: true, ..spec });
        let (listed, other_listed) = locked.partition(is_of_framework);
        Self { listed, other_listed, overridden, ..Self::default() }
    }

    pub fn allows_python(&self, minor: u32) -> bool {
        self.pythons.as_ref().is_none_or(|allowed| allowed.contains(&minor))
    }

    /// Those that are no framework.
    pub fn others(&self) -> impl Iterator<Item = &Spec> {
        self.other_named.iter().chain(&self.other_listed)
    }

    /// All that the user names, frameworks first.
    pub fn all(&self) -> impl Iterator<Item = &Spec> {
        self.named.iter().chain(&self.listed).chain(self.others())
    }

    fn wanted<'a>(&'a self, machine: &'a Snapshot) -> impl Iterator<Item = &'a Spec> {
        let own = self.named.iter().chain(&self.listed).filter(|spec| spec.applies_to(machine));
        own.chain(&self.plan.torch)
    }

    /// All that is said of one distribution, as one spec.
    fn merged(&self, name: &str, machine: &Snapshot) -> Option<Spec> {
        let mut specs =
            self.wanted(machine).chain(&self.constraints).filter(|spec| spec.name == name);
        let mut merged = specs.next()?.clone();
        for spec in specs.cloned() {
            merged.extras.extend(spec.extras);
            merged.range.extend(spec.range);
            merged.written.extend(spec.written);
            merged.wheels.extend(spec.wheels);
            merged.variant = merged.variant.or(spec.variant);
            merged.index = merged.index.or(spec.index);
            merged.file = merged.file.or(spec.file);
            merged.from_source |= spec.from_source;
        }
        Some(merged)
    }
}

/// A framework, or a part of the toolkit that one uses.
fn is_of_framework(spec: &Spec) -> bool {
    is_relevant(&spec.name) && !is_on_top(&spec.name)
}
