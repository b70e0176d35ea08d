//! A package that is not installed yet, and the build of it that would be.

use super::TORCH;
use super::catalogue::{Obstacle, Release};
use super::choose::Planner;
use super::pins::{Choices, Undecided};
use super::plan::has_variant;
use crate::matrix::Matrix;
use crate::matrix::libraries::Library;
use crate::matrix::releases::Row;
use crate::snapshot::Os;
use crate::util::units::{SpacedList, Variant, Version};

#[derive(Clone, Debug)]
pub struct ChosenRelease {
    pub name: String,
    /// With its local tag.
    pub version: String,
    pub row: Row,
    pub obstacle: Option<Obstacle>,
    pub role: Role,
    pub evidence: Evidence,
    /// The packages that bring it.
    pub users: Vec<String>,
}

/// How much the job depends on a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A package with kernels of its own installs it, for some GPUs or features.
    Part,
    Dependency,
    Named,
}

/// How much of the row was read from this very build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Only its requirements are known, as for a build from an index of its own.
    Unknown,
    /// The facts are those of the releases before and after it.
    Neighbours,
    /// Its tag tells its CUDA. The GPUs are those of PyPI's build.
    Cuda,
    All,
}

impl ChosenRelease {
    /// PyPI's build.
    pub fn new(choices: &Choices, package: &Undecided, release: &Release, matrix: &Matrix) -> Self {
        let row = &release.group.row;
        let evidence = match row.unseen.0.contains(&release.version) {
            true if row.has_binaries() => Evidence::Neighbours,
            true => Evidence::Unknown,
            false => Evidence::All,
        };
        Self {
            name: package.name.clone(),
            version: release.version.to_string(),
            row: Row::clone(row),
            obstacle: release.group.obstacle,
            role: role(choices, package, matrix),
            evidence,
            users: package.users.clone(),
        }
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version)
    }

    /// The build that a tag, a file or an index selects in place of PyPI's.
    pub(super) fn with_its_source(self, planner: Planner, release: &Release) -> Self {
        let Planner { packages, machine, matrix } = planner;
        let own = packages.others().find(|spec| spec.name == self.name);
        let tag = own.and_then(|spec| spec.variant.as_ref());
        if packages.wheel_of(&self.name).is_some() {
            let version = crate::util::text::join(
                [self.version.as_str()].into_iter().chain(tag.map(Variant::as_str)),
                "+",
            );
            return Self { version, ..self };
        }
        let indexed = packages.torch_variant_for(&self.name, matrix);
        let indexed = indexed.filter(|variant| has_variant(planner, release, variant));
        match tag.or(indexed) {
            Some(tag) => self.with_tag(tag, machine.host.os, matrix),
            None if packages.has_own_index(&self.name) => self.of_unknown_build(),
            None => self,
        }
    }

    fn of_unknown_build(self) -> Self {
        if !self.row.has_binaries() {
            return self;
        }
        let row = Row { requires: self.row.requires, ..Row::default() };
        Self { row, evidence: Evidence::Unknown, ..self }
    }

    /// The build with a tag such as `cu126`, `cpu` or `cu12torch2.5cxx11abiFALSE`.
    pub fn with_tag(mut self, tag: &Variant, os: Os, matrix: &Matrix) -> Self {
        self.version = format!("{}+{tag}", self.version);
        let cuda = tag.cuda();
        let is_for_cpu = tag.rules_out_cuda();
        if cuda.is_none() && !is_for_cpu {
            return self.of_unknown_build();
        }
        let old = std::mem::take(&mut self.row);
        if cuda.is_some() && cuda == old.cuda {
            return Self { row: old, ..self };
        }
        let needs = matrix.packages().package.get(&self.name);
        let torch = torch_in_tag(tag).or(old.torch);
        // One that compares the CUDA majors itself has its own copy of the runtime.
        let links_runtime = torch.is_some() && !needs.is_some_and(|own| own.checks_cuda_major);
        let runtime =
            cuda.iter().filter(|_| links_runtime).map(|cuda| Library::Cudart.file_name(os, cuda));
        let has_own_gpus = cuda.is_some() && !needs.is_some_and(|own| own.gpus_of_torch);
        self.row = Row {
            libraries: SpacedList(runtime.collect()),
            targets: if has_own_gpus { old.targets } else { SpacedList::default() },
            accepts: old.accepts,
            cpu: is_for_cpu,
            torch,
            cuda,
            ..Row::default()
        };
        Self { evidence: Evidence::Cuda, ..self }
    }
}

/// Wheels that are built for each PyTorch say so in their tag: `torch2.5`, or `pt25`.
pub fn torch_in_tag(tag: &Variant) -> Option<pep440_rs::VersionSpecifiers> {
    let tag = tag.as_str();
    let (_, rest) = tag.split_once(TORCH).or_else(|| tag.split_once("pt"))?;
    let written = Version::leading(rest)?;
    let release = match written.numbers() {
        [number @ 10..100] => Version::new(&[number / 10, number % 10]),
        [_] => return None,
        _ => written.release(),
    };
    format!("=={release}.*").parse().ok()
}

pub fn role(choices: &Choices, package: &Undecided, matrix: &Matrix) -> Role {
    let runs_on_it = |other: &Undecided| {
        let needs = matrix.packages().package.get(&other.name);
        other.is_named && needs.is_some_and(|needs| needs.runs_on.contains(&package.name))
    };
    // A lock lists every package, so there its list does not tell what is a part.
    let is_locked = choices.pins_on(&package.name).any(|pin| pin.spec.is_locked);
    let is_its_engine = |other: &Undecided| {
        other.left.first().is_some_and(|release| {
            let group = &release.group;
            !group.row.targets.0.is_empty()
                && group.requirements().iter().any(|spec| spec.name == package.name)
        })
    };
    if choices.packages.iter().any(runs_on_it) || (package.is_named && !is_locked) {
        Role::Named
    } else if choices.packages.iter().any(is_its_engine) {
        Role::Part
    } else if package.is_named {
        Role::Named
    } else {
        Role::Dependency
    }
}
