//! Where a package that is no framework comes from, if not from PyPI.

use super::{LocalWheel, PackageSpecs, TORCH};
use crate::matrix::Matrix;
use crate::requirements::{Index, Spec};
use crate::snapshot::FrameworkId;
use crate::util::units::Variant;

impl PackageSpecs {
    fn own_spec(&self, name: &str) -> Option<&Spec> {
        self.others().find(|spec| spec.name == name)
    }

    pub fn overrides(&self, name: &str) -> bool {
        self.overridden.iter().any(|own| own == name)
    }

    /// The tag of a PyTorch in a file that does not say where to get it.
    pub fn tag_without_index(&self) -> Option<&Variant> {
        let spec = self.listed.iter().find(|spec| spec.name == TORCH)?;
        let has_source = spec.is_locked
            || spec.is_from_conda
            || !spec.wheels.is_empty()
            || spec.index.is_some()
            || spec.other_index.is_some()
            || !self.indexes.is_empty()
            || !self.other_indexes.is_empty();
        spec.variant.as_ref().filter(|_| !has_source)
    }

    /// Whether a file or a variable sends pip to PyTorch's builds for the CPU.
    pub fn has_cpu_index(&self) -> bool {
        let own = self.all().filter_map(|spec| spec.index.as_ref());
        own.chain(&self.indexes).any(|index| index.variant.is_cpu())
    }

    pub fn wheel_of(&self, name: &str) -> Option<&LocalWheel> {
        self.wheels.iter().find(|wheel| wheel.name == name)
    }

    /// Whether it may come from PyTorch's index, as nothing ties it to another place.
    fn is_free_for_torch_index(&self, name: &str, matrix: &Matrix) -> bool {
        let is_tied =
            |spec: &Spec| spec.is_locked || spec.other_index.is_some() || !spec.wheels.is_empty();
        matrix.packages().on_pytorch_index.iter().any(|listed| listed == name)
            && !self.own_spec(name).is_some_and(is_tied)
    }

    pub(super) fn torch_index_for(&self, name: &str, matrix: &Matrix) -> Option<&Index> {
        let own = self.own_spec(name).and_then(|spec| spec.index.as_ref());
        let shared = self.indexes.iter().filter(|index| index.id == FrameworkId::Torch);
        // pip ranks the greater tag higher.
        let shared = shared.max_by_key(|index| (index.replaces_pypi, &index.variant));
        own.or(shared.filter(|_| self.is_free_for_torch_index(name, matrix)))
    }

    /// `--for torch==2.7.1+cu126` means that the command will name that index.
    pub(super) fn torch_variant_for(&self, name: &str, matrix: &Matrix) -> Option<&Variant> {
        let tagged = self.named.iter().find(|spec| spec.name == TORCH && spec.wheels.is_empty());
        let implied = tagged.filter(|_| self.is_free_for_torch_index(name, matrix));
        let index = self.torch_index_for(name, matrix);
        index.map(|index| &index.variant).or_else(|| implied?.variant.as_ref())
    }

    /// Most other indexes are mirrors. One with the package's name in it has builds of its own.
    pub(super) fn has_own_index(&self, name: &str) -> bool {
        let spec = self.own_spec(name);
        let own = spec.and_then(|spec| spec.other_index.as_ref());
        let shared = self.other_indexes.iter().filter(|_| !spec.is_some_and(|spec| spec.is_locked));
        let project = name.trim_end_matches("-python");
        // PyPI has no wheel with a plain linux tag.
        let is_unpublished = |wheel: &String| wheel.contains("-linux_");
        own.into_iter().chain(shared).any(|address| address.contains(project))
            || spec.is_some_and(|spec| spec.wheels.iter().any(is_unpublished))
    }

    pub(super) fn may_come_from_elsewhere(&self, name: &str, matrix: &Matrix) -> bool {
        let is_tied =
            |spec: &Spec| spec.is_reported || spec.variant.is_some() || !spec.wheels.is_empty();
        self.own_spec(name).is_some_and(is_tied)
            || self.has_own_index(name)
            || self.torch_variant_for(name, matrix).is_some()
    }
}
