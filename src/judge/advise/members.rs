//! The framework and the packages that one search chooses together, and what is asked of each.

use pep440_rs::Version as Exact;

use super::ladder::{Move, Order, Rung};
use super::trial::{Trial, specs_of};
use crate::install::catalogue::{Release, parsed};
use crate::install::planned::torch_in_tag;
use crate::install::{TORCH, is_installed};
use crate::judge::stack::Stack;
use crate::report::{Finding, Installable};
use crate::requirements::Spec;
use crate::snapshot::{Framework, FrameworkId, Software};
use crate::util::units::{Variant, Version};

pub struct Members {
    pub id: FrameworkId,
    /// What the user asks of the framework, apart from what packages require.
    pub asked: Option<Spec>,
    /// The one that the job gets now, installed or planned.
    pub current: Option<Framework>,
    pub packages: Vec<Member>,
    /// Installed packages whose releases the tables do not have.
    pub unlisted: Vec<Software>,
    /// The packages that the findings are about.
    pub subjects: Vec<String>,
}

/// A package on top of PyTorch.
pub struct Member {
    pub name: String,
    pub asked: Option<Spec>,
    /// Only if it is what was asked for.
    pub installed: Option<Exact>,
    role: Role,
}

/// How a package moves.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It gives way to the framework.
    Follower,
    /// It pins one release of the framework, which gives way to it.
    Leader,
    /// A build of which the tables know nothing, such as a wheel by its address. It leads too.
    OwnBuild,
    /// A release that the tables lack. It goes only with a framework that moves.
    Unlisted,
}

impl Members {
    pub fn of(now: &Trial, id: FrameworkId, goal: &[Finding]) -> Self {
        let stack = &now.stack();
        let about_packages = goal.iter().filter(|finding| finding.framework.is_none());
        let subjects: Vec<String> = about_packages.filter_map(Finding::subject).collect();
        let asked = now.environment.packages.asked_of(id, stack.machine);
        let packages = match id {
            FrameworkId::Torch => packages_on_torch(stack, &subjects),
            _ => Vec::new(),
        };
        let is_member = |package: &&Software| packages.iter().any(|one| one.name == package.name);
        let unlisted = stack.packages().filter(|package| !is_member(package)).cloned().collect();
        Self { id, asked, current: now.framework(id).cloned(), packages, unlisted, subjects }
    }

    pub fn has_framework(&self) -> bool {
        self.current.is_some() || self.asked.is_some()
    }

    pub fn installed(&self) -> Option<&Framework> {
        self.current.as_ref().filter(|framework| framework.is_installed())
    }

    /// Whether the user has chosen the framework's release, by installing or pinning it.
    pub fn is_anchored(&self) -> bool {
        self.installed().is_some() || self.asked.as_ref().is_some_and(|own| own.pinned().is_some())
    }

    /// Whether the framework may have this release.
    pub fn allows(&self, stack: &Stack, rung: &Rung, release: &Version) -> bool {
        let is_asked = self.asked.as_ref().is_none_or(|spec| spec.allows(release));
        let is_free = match (rung.framework, self.installed()) {
            (Move::No, Some(installed)) => installed.release().as_ref() == Some(release),
            (Move::No | Move::InRange, _) => is_asked,
            (Move::Freely, _) => true,
        };
        let leads = |package: &&Software| {
            let follows = stack.follows_torch(&package.name) || rung.leaders != Move::No;
            !follows || self.subjects.contains(&package.name)
        };
        let mut pins = self.unlisted.iter().filter(leads).filter_map(|one| one.pin(self.id));
        let is_current = self.installed().and_then(Framework::release).as_ref() == Some(release);
        is_free && (is_current || pins.all(|pin| pin.allows(release)))
    }

    /// What the search asks of the packages. A build of their own says which PyTorch it needs.
    pub fn wanted(&self, rung: &Rung) -> Vec<Spec> {
        self.packages.iter().filter_map(|member| member.wanted(rung)).collect()
    }

    /// For a new environment: the installed framework, if the findings are about it.
    pub fn installed_to_take_along(&self, goal: &[Finding]) -> Vec<Spec> {
        let is_meant = |own: &&Framework| {
            self.asked.is_none() && goal.iter().any(|finding| finding.framework == Some(own.id))
        };
        let Some(framework) = self.installed().filter(is_meant) else { return Vec::new() };
        let pin = |release| Installable::exactly(&framework.distribution, release);
        let mut pins = Vec::from_iter(framework.release().map(pin));
        for member in self.packages.iter().filter(|member| member.asked.is_none()) {
            pins.extend(
                member.installed.as_ref().map(|own| Installable::exactly(&member.name, own)),
            );
        }
        specs_of(&pins)
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.packages.iter().find(|member| member.name == name)
    }
}

impl Member {
    fn wanted(&self, rung: &Rung) -> Option<Spec> {
        let freedom = match self.role {
            Role::Follower => rung.packages,
            Role::Leader | Role::OwnBuild => rung.leaders,
            Role::Unlisted if rung.framework == Move::Freely => Move::Freely,
            Role::Unlisted => return None,
        };
        let any = || specs_of(&[Installable::new(&self.name, "")]).pop();
        let asked = self.asked.clone().or_else(any)?;
        match (freedom, &self.installed) {
            (Move::Freely, _) => Some(asked.in_any_release()),
            _ if asked.file.is_some() => Some(asked),
            _ if self.role == Role::OwnBuild => torch_for(&asked),
            (Move::No, Some(installed)) => {
                Spec::of_any_package(&format!("{}=={installed}", asked.name_with_extras())).ok()
            }
            (Move::No | Move::InRange, _) => Some(asked.in_any_build()),
        }
    }

    /// Puts its releases, which come the newest first, into the order in which to try them.
    pub fn sort(&self, releases: &mut Vec<Release>, order: Order) {
        let is_asked = |one: &Release| self.asked.as_ref().is_none_or(|spec| one.meets(spec));
        let is_installed = |one: &Release| Some(&one.version) == self.installed.as_ref();
        if order == Order::Newest {
            return releases.sort_by_key(|one| self.asked.is_some() || !is_installed(one));
        }
        let anchor = releases.iter().position(is_installed);
        // A pin that is older than the tables is nearest to their oldest.
        let anchor = anchor.or(releases.iter().position(is_asked)).unwrap_or(releases.len());
        let mut numbered: Vec<_> = releases.drain(..).enumerate().collect();
        numbered.sort_by_key(|(place, one)| (!is_asked(one), place.abs_diff(anchor)));
        releases.extend(numbered.into_iter().map(|(_, release)| release));
    }
}

/// From a name such as `flash_attn-2.8.3+cu12torch2.5`.
fn torch_for(wheel: &Spec) -> Option<Spec> {
    let range = torch_in_tag(wheel.variant.as_ref()?)?;
    format!("{TORCH}{range}").parse().ok()
}

/// Those that the user asks for, and the installed ones that another PyTorch could break.
fn packages_on_torch(stack: &Stack, subjects: &[String]) -> Vec<Member> {
    let mut members: Vec<Member> = Vec::new();
    for spec in stack.job.packages.others() {
        if members.iter().all(|member| member.name != spec.name) {
            members.extend(asked_member(stack, spec, subjects));
        }
    }
    for package in stack.packages().filter(|package| stack.has_releases_of(package)) {
        let name = &package.name;
        let is_tied = package.links(FrameworkId::Torch)
            || package.pin(FrameworkId::Torch).is_some()
            || stack.runtime_needs(package).is_some_and(|needs| !needs.oldest_torch.is_empty());
        if (is_tied || subjects.contains(name)) && members.iter().all(|one| one.name != *name) {
            let installed = Variant::strip_from(&package.version).parse().ok();
            let role = role_of(stack, name, |version| Some(version) == installed.as_ref());
            members.push(Member { name: name.clone(), asked: None, installed, role });
        }
    }
    members
}

fn asked_member(stack: &Stack, spec: &Spec, subjects: &[String]) -> Option<Member> {
    let name = &spec.name;
    let is_read = stack.job.packages.wheel_of(name).is_some();
    let rows = stack.matrix.releases().package.get(name);
    if (rows.is_none() && !is_read) || spec.from_source {
        return None;
    }
    let software = stack.packages().find(|package| package.name == *name);
    if software.is_some_and(|package| !stack.has_releases_of(package)) {
        return None;
    }
    let installed =
        stack.machine.installed_version(name).filter(|_| is_installed(spec, stack.machine));
    let installed: Option<Exact> = installed.and_then(|own| Variant::strip_from(own).parse().ok());
    let is_meant = |version: &Exact| match &installed {
        Some(installed) => version == installed,
        None => spec.written.iter().all(|one| one.contains(version)),
    };
    let has_own_source = spec.variant.is_some() || spec.other_index.is_some();
    let is_own_build = has_own_source
        && !stack.follows_torch(name)
        && (torch_for(spec).is_some() || !subjects.contains(name));
    let role =
        if is_read || is_own_build { Role::OwnBuild } else { role_of(stack, name, is_meant) };
    // Nothing says that such a release is tied to PyTorch, so it is left alone.
    let links_torch = rows.is_some_and(|rows| rows.values().any(|row| row.torch.is_some()));
    if role == Role::Unlisted && !links_torch {
        return None;
    }
    Some(Member { name: name.clone(), asked: Some(spec.clone()), installed, role })
}

/// Whether these requirements allow only one release of PyTorch.
pub fn pins_torch(requires: &[String]) -> bool {
    parsed(requires).iter().any(|spec| spec.name == TORCH && spec.pinned().is_some())
}

fn role_of(stack: &Stack, name: &str, is_meant: impl Fn(&Exact) -> bool) -> Role {
    let rows = stack.matrix.releases().package.get(name).into_iter().flat_map(|rows| rows.values());
    let meant: Vec<_> = rows.filter(|row| row.versions.0.iter().any(&is_meant)).collect();

    if meant.is_empty() {
        return Role::Unlisted;
    }
    if !stack.follows_torch(name) && meant.iter().all(|row| pins_torch(&row.requires)) {
        return Role::Leader;
    }
    Role::Follower
}
