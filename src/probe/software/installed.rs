//! All that is installed, by pip or by conda, and who requires whom.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::convert::identity;
use std::path::{Path, PathBuf};

use super::conda;
use super::distribution::Distribution;
use super::metadata::Requirement;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::python::{interpreter_in, is_conda_base};
use crate::requirements::leading_name;
use crate::snapshot::{Fact, FrameworkId, Python, Snapshot};
use crate::util::graph::reach;

/// A distribution's place in [`Installed::all`].
pub type Place = usize;

pub struct Installed {
    pub all: Vec<Distribution>,
    /// Enough of this machine to decide a requirement's marker.
    pub machine: Snapshot,
    named: Vec<Place>,
    by_name: HashMap<String, Place>,
    by_conda_name: HashMap<String, Place>,
    requirements: Vec<OnceCell<Vec<Requirement>>>,
    required_by_any: OnceCell<HashSet<Place>>,
}

impl Installed {
    /// A package keeps the name by which the user has `named` it, if that is conda's.
    pub fn read(context: &ProbeContext, named: &[String]) -> Self {
        let python = &context.python;
        let mut seen = HashSet::with_capacity(python.others.len());
        // Of two with one name, the first on the import path is imported.
        let packages = python.others.iter().chain(&python.packages);
        let packages = Vec::from_iter(packages.filter(|package| seen.insert(&package.name)));
        let mut all = Distribution::list_all(context, &packages);
        let records =
            conda_prefixes(python).into_iter().flat_map(|prefix| conda::read_all(&prefix));
        let replaced = Vec::from_iter(records.filter_map(|record| add_record(&mut all, record)));
        let (mut by_name, mut by_conda_name) = (HashMap::new(), HashMap::new());
        for (place, one) in all.iter().enumerate() {
            by_name.entry(one.package.name.clone()).or_insert(place);
            by_conda_name.extend(one.conda.as_ref().map(|record| (record.name(), place)));
        }
        for (condas, pips) in replaced {
            by_conda_name.extend(by_name.get(&pips).map(|place| (condas, *place)));
        }
        for name in named.iter().filter(|name| !by_name.contains_key(*name)) {
            if let Some(&place) = by_conda_name.get(name) {
                name.clone_into(&mut all[place].package.name);
            }
        }
        let python = Python { version: python.version.clone(), ..Python::default() };
        let place_of = |name| by_name.get(name).or(by_conda_name.get(name)).copied();
        Self {
            named: named.iter().filter_map(place_of).collect(),
            machine: Snapshot { python: Fact::Known(python), ..Snapshot::unknown() },
            requirements: vec![OnceCell::new(); all.len()],
            required_by_any: OnceCell::new(),
            all,
            by_name,
            by_conda_name,
        }
    }

    pub fn find(&self, name: &str) -> Option<Place> {
        self.by_name.get(name).or(self.by_conda_name.get(name)).copied()
    }

    pub fn provider_of(&self, requirement: &Requirement) -> Option<Place> {
        let by_conda = self.by_conda_name.get(&requirement.name).copied();
        by_conda.filter(|_| requirement.is_for_conda).or_else(|| self.find(&requirement.name))
    }

    /// What it needs on this machine, with the extras that it asks of others, and with its own
    /// extra for CUDA if that is installed.
    pub fn requirements(&self, place: Place) -> &[Requirement] {
        self.requirements[place].get_or_init(|| {
            let own = &self.all[place];
            if let Some(record) = &own.conda {
                return record.depends.iter().map(|name| Requirement::for_conda(name)).collect();
            }
            let mut all = self.with_extras(own.metadata().always(&self.machine));
            for (_, list) in own.metadata().gpu_extras(&self.machine) {
                let mut list = self.with_extras(list);
                list.iter_mut().for_each(|requirement| requirement.is_guess = true);
                all.extend(self.seems_chosen(&list).then_some(list).into_iter().flatten());
            }
            all
        })
    }

    /// An extra may in turn ask for extras.
    fn with_extras(&self, mut all: Vec<Requirement>) -> Vec<Requirement> {
        let (mut seen, mut done) = (HashSet::new(), 0);
        while let Some(requirement) = all.get(done) {
            done += 1;
            let Some(provider) = self.provider_of(requirement) else { continue };
            for extra in
                requirement.extras().into_iter().filter(|own| seen.insert((provider, own.clone())))
            {
                all.extend(self.all[provider].metadata().of_extra(&extra, &self.machine));
            }
        }
        all
    }

    /// An installer does not record the extras. One was chosen if all of it is here, or all but one
    /// of many.
    fn seems_chosen(&self, extra: &[Requirement]) -> bool {
        const MANY: usize = 4;
        let fits = |own: &Requirement| {
            self.provider_of(own).map(|place| own.allows(&self.all[place].package.version))
        };
        let absent = extra.iter().filter(|own| self.provider_of(own).is_none()).count();
        absent <= usize::from(extra.len() >= MANY)
            && extra.iter().all(|own| fits(own) != Some(false))
    }

    /// The installed ones among what it requires directly.
    fn providers(&self, place: Place) -> impl Iterator<Item = Place> {
        self.requirements(place).iter().filter_map(|own| self.provider_of(own))
    }

    /// Itself, and then all that it requires, directly or not. A framework has a reader of its
    /// own, so what it requires is left out.
    pub fn closure(&self, place: Place) -> Vec<Place> {
        reach(place, identity, |one| {
            self.providers(one).filter(move |_| self.all[one].framework().is_none())
        })
    }

    /// The same, with what the frameworks require.
    pub fn whole_closure(&self, place: Place) -> Vec<Place> {
        reach(place, identity, |one| self.providers(one))
    }

    pub fn frameworks_of(&self, place: Place, closure: &[Place]) -> Vec<FrameworkId> {
        let of = |one: Place| {
            self.requirements(one).iter().filter_map(|own| FrameworkId::of_distribution(&own.name))
        };
        let others = closure.iter().filter(|one| self.all[**one].framework().is_none());
        let indirect = others.flat_map(|one| of(*one)).filter(|id| id.stands_alone());
        let mut all = Vec::from_iter(of(place).chain(indirect));
        all.sort();
        all.dedup();
        all
    }

    /// The distributions into which its makers split it, such as libcudf-cu12 for cudf-cu12.
    pub fn parts_of(&self, place: Place) -> Vec<Place> {
        let whole = &self.all[place];
        let is_part = |other: &Place| whole.may_have_part(&self.all[*other]);
        let parts = reach(place, identity, |one| {
            // An installer does not record which extras were chosen.
            let mentioned = self.all[one].metadata().mentioned().filter_map(|own| self.find(&own));
            let for_gpu = mentioned.filter(|other| self.all[*other].has_cuda_in_name());
            self.providers(one).chain(for_gpu).filter(is_part).collect::<Vec<_>>()
        });
        parts[1..].to_vec()
    }

    pub fn is_named(&self, place: Place) -> bool {
        self.named.contains(&place)
    }

    /// Whether the user named it, or no other package requires it. Only such a package is worth
    /// searching for signs of a GPU that its links do not show.
    pub fn is_chosen(&self, place: Place) -> bool {
        let all = || {
            let requirements = (0..self.all.len()).flat_map(|one| {
                // A package with no files, such as conda's faiss-gpu, only chooses a build.
                self.providers(one).filter(move |other| *other != one && self.all[one].has_files())
            });
            requirements.collect()
        };
        self.is_named(place) || !self.required_by_any.get_or_init(all).contains(&place)
    }
}

/// The Python's own, and an activated environment that has no Python to stand for it.
pub fn conda_prefixes(python: &Python) -> Vec<PathBuf> {
    let own = python.conda.map(|_| files::path(&python.prefix));
    let has_python = |prefix: &Path| interpreter_in(prefix).is_some_and(|path| path.exists());
    let active = files::variable_path("CONDA_PREFIX").filter(|prefix| {
        prefix.join("conda-meta").is_dir() && !has_python(prefix) && !is_conda_base(prefix)
    });
    own.into_iter().chain(active).collect()
}

/// To the Python distribution that it installed, or else as a package of its own. If pip has since
/// replaced that distribution, the record is stale, and only conda's name for it is given back.
fn add_record(all: &mut Vec<Distribution>, record: conda::Record) -> Option<(String, String)> {
    let is_its = |one: &&mut Distribution| {
        let mut folders = record.metadata_folders.iter();
        one.conda.is_none() && folders.any(|own| one.package.metadata.ends_with(own))
    };
    match (all.iter_mut().find(is_its), record.metadata_folders.first()) {
        (Some(distribution), _) => distribution.add_record(record),
        (None, Some(folder)) => {
            return Some((record.name(), leading_name(folder.split('-').next()?)));
        }
        (None, None) => all.push(Distribution::of_record(record)),
    }
    None
}
