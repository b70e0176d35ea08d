//! The releases of a package that pip could install on this machine.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use pep440_rs::Version as Exact;

use super::choose::Planner;
use crate::matrix::Matrix;
use crate::matrix::releases::Row;
use crate::requirements::Spec;
use crate::util::units::Version;

/// One version of a package, on one platform.
#[derive(Clone)]
pub struct Release {
    pub version: Exact,
    pub group: Rc<Group>,
}

/// What the releases of one row have in common.
pub struct Group {
    pub name: String,
    pub row: Arc<Row>,
    pub obstacle: Option<Obstacle>,
    requirements: OnceCell<Vec<Spec>>,
}

/// Why pip cannot install a release here. The nearest to working comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Glibc,
    Python,
    Platform,
}

impl Group {
    pub fn new(name: &str, row: Arc<Row>, obstacle: Option<Obstacle>) -> Rc<Self> {
        Rc::new(Self { name: name.to_owned(), row, obstacle, requirements: OnceCell::new() })
    }

    pub fn requirements(&self) -> &[Spec] {
        self.requirements.get_or_init(|| parsed(&self.row.requires))
    }
}

/// Each trial of a fix asks for the same few hundred again.
pub fn parsed(requirements: &[String]) -> Vec<Spec> {
    thread_local!(static KNOWN: RefCell<HashMap<String, Option<Spec>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        let spec = |text: &String| {
            known.entry(text.clone()).or_insert_with(|| Spec::of_any_package(text).ok()).clone()
        };
        requirements.iter().filter_map(spec).collect()
    })
}

impl Release {
    pub fn label(&self) -> String {
        format!("{} {}", self.group.name, self.version)
    }

    pub fn is_in(&self, group: &Rc<Group>) -> bool {
        Rc::ptr_eq(&self.group, group)
    }

    pub fn meets(&self, spec: &Spec) -> bool {
        spec.written.iter().all(|specifier| specifier.contains(&self.version))
    }
}

/// The table's releases, and the wheels that the user brings.
pub struct Catalogue<'a> {
    pub planner: Planner<'a>,
    known: RefCell<BTreeMap<String, Vec<Release>>>,
}

impl<'a> Catalogue<'a> {
    pub fn new(planner: Planner<'a>) -> Self {
        Self { planner, known: RefCell::default() }
    }

    /// The newest first, with those that cannot be installed here.
    pub fn releases(&self, name: &str) -> Vec<Release> {
        let mut known = self.known.borrow_mut();
        known.entry(name.to_owned()).or_insert_with(|| self.look_up(name)).clone()
    }

    fn look_up(&self, name: &str) -> Vec<Release> {
        let Planner { packages, machine, matrix } = self.planner;
        if let Some(wheel) = packages.wheel_of(name) {
            let group = Group::new(name, wheel.row.clone().into(), None);
            return vec![Release { version: wheel.version.clone(), group }];
        }
        // Before anything that searches the user's list, which may name thousands of others.
        let Some(rows) = matrix.releases().package.get(name) else { return Vec::new() };
        let (host, mut all) = (&machine.host, Vec::new());
        let platform = host.platform();
        // The table describes PyPI. Builds from elsewhere may be for any system.
        let is_from_pypi = !packages.may_come_from_elsewhere(name, matrix);
        for (key, row) in rows {
            let obstacles = [
                (Obstacle::Platform, !key.platforms.contains(&platform)),
                (Obstacle::Python, !row.suits_python(machine.python_version())),
                (Obstacle::Glibc, host.glibc.is_some() && row.glibc > host.glibc),
            ];
            let obstacle =
                obstacles.into_iter().find_map(|(kind, is_there)| is_there.then_some(kind));
            let group = Group::new(
                name,
                with_oldest_torch(name, row, matrix),
                obstacle.filter(|_| is_from_pypi),
            );
            let release =
                |version: &Exact| Release { version: version.clone(), group: group.clone() };
            all.extend(row.versions.0.iter().map(|version| (release(version), obstacle)));
        }
        all.sort_by(|(a, of_a), (b, of_b)| b.version.cmp(&a.version).then(of_a.cmp(of_b)));
        all.dedup_by(|(later, _), (first, _)| later.version == first.version);
        all.into_iter().map(|(release, _)| release).collect()
    }
}

fn with_oldest_torch(name: &str, row: &Arc<Row>, matrix: &Matrix) -> Arc<Row> {
    let oldest = || {
        let limits = &matrix.packages().package.get(name)?.oldest_torch;
        let first = Version::leading(&row.versions.0.first()?.to_string())?;
        limits.range(..=first).next_back().map(|(_, oldest)| format!("torch>={oldest}"))
    };
    let mut row = Arc::clone(row);
    if let Some(oldest) = oldest() {
        Arc::make_mut(&mut row).accepts.push(oldest);
    }
    row
}
