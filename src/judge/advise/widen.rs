//! Changes that reach beyond one framework: into a new environment, or several joined into one.

use super::change::{Change, as_asked, installs};
use super::trial::Trial;
use crate::report::{Install, Installable, Step};
use crate::requirements::Spec;
use crate::snapshot::FrameworkId;
use crate::util::units::Version;

impl Change<'_> {
    /// Whether it changes what the fixes for other frameworks rest on.
    pub fn reaches_others(&self) -> bool {
        self.python.is_some() || self.builds.len() > 1
    }

    /// Adds a change that starts where this one ends. Where both pin one package, its pin holds.
    pub fn join(&mut self, mut next: Self) {
        let is_in = |item: &Installable, others: &[Installable]| {
            let mut names = others.iter().filter_map(Installable::name);
            item.name().is_some_and(|name| names.any(|other| is_same_package(name, other)))
        };
        let stays = |item: &Installable| !is_in(item, &next.requirements);
        // What the next one only keeps was still moved by this one.
        self.moved.retain(|item| {
            stays(item) || next.requirements.contains(item) && !is_in(item, &next.moved)
        });
        self.requirements.retain(stays);
        installs(&mut self.steps).for_each(|install| install.items.retain(stays));
        if let Some(python) = next.python.take() {
            // A new environment repeats all that is asked for, but without its indexes.
            let is_new = |item: &Installable| !is_in(item, &self.requirements);
            installs(&mut next.steps).for_each(|install| install.items.retain(is_new));
            installs(&mut self.steps).for_each(|install| install.removals.clear());
            for steps in [&mut self.steps, &mut next.steps] {
                steps.retain(|step| !matches!(step, Step::NewEnvironment(_)));
            }
            self.steps.insert(0, Step::NewEnvironment(python.clone()));
            self.python = Some(python);
        }
        self.builds.retain(|own| next.builds.iter().all(|new| new.id != own.id));
        self.builds.extend(next.builds);
        self.packages.extend(next.packages);
        self.requirements.extend(next.requirements);
        self.moved.extend(next.moved);
        self.tied.extend(next.tied);
        self.stuck.extend(next.stuck);
        self.steps.extend(next.steps);
        self.numpy = next.numpy.or(self.numpy.take());
        self.leaves_files_out |= next.leaves_files_out;
    }

    /// Makes it a change into a new environment, where `fresh` is what was asked for.
    pub fn move_to(&mut self, python: Version, fresh: &Trial) {
        let (machine, packages) = (&fresh.environment.machine, &fresh.environment.packages);
        let typed: Vec<&Spec> = packages.named.iter().chain(&packages.other_named).collect();
        let is_as_asked = self.moved.is_empty() && typed.is_empty();
        if is_as_asked && machine.uv_project.is_some() {
            self.steps =
                Vec::from_iter(self.numpy.clone().map(|one| Step::Install(Install::of([one]))));
        } else if let Some(files) = packages.files_for_pip().filter(|_| is_as_asked) {
            let files = files.iter().cloned().map(Installable::RequirementsFile);
            self.steps = vec![Step::Install(Install::of(files.chain(self.numpy.clone())))];
        } else {
            self.leaves_files_out = !packages.files.is_empty() && machine.uv_project.is_none();
        }
        let is_named = |spec: &&Spec| {
            let mut names = self.requirements.iter().filter_map(Installable::name);
            names.any(|name| is_same_package(name, &spec.name))
        };
        let rest: Vec<&Spec> = typed.into_iter().filter(|spec| !is_named(spec)).collect();
        self.steps.extend(rest.first().map(|_| Step::Install(as_asked(&fresh.stack(), &rest))));
        self.steps.insert(0, Step::NewEnvironment(python.clone()));
        self.python = Some(python);
    }
}

/// The distributions of one framework take each other's place. Its libraries do not.
fn is_same_package(one: &str, other: &str) -> bool {
    let framework = FrameworkId::of_distribution;
    one == other || framework(one).is_some_and(|id| framework(other) == Some(id))
}
