//! Anything that contains GPU code or loads NVIDIA's libraries, and which GPUs its code runs on.

use super::Stack;
use crate::matrix::DriverFit;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Kernels, Libraries, Search, profile};
use crate::report::Fix;
use crate::snapshot::{Build, Framework, FrameworkId, LibraryUse, Os};
use crate::util::units::{Capability, Suffix, Target, Version};

/// All that the rules for kernels and libraries know of what they check.
pub struct Binary<'a> {
    /// "torch 2.3.1+cu121".
    pub label: String,
    /// None for a package or a program.
    pub framework: Option<FrameworkId>,
    pub release: Option<Version>,
    pub is_installed: bool,
    pub is_from_conda: bool,
    /// The one feature that needs it, if the job can run without it.
    pub needed_only_for: Option<&'static str>,
    pub build: &'a Build,
    pub kernels: Kernels,
    pub libraries: &'a [LibraryUse],
    pub loading: Libraries,
    pub another_build: Fix,
    pub reinstall: Fix,
}

impl<'a> Binary<'a> {
    pub fn of_framework(stack: &Stack, framework: &'a Framework, build: &'a Build) -> Self {
        let profile = profile(framework.id);
        Self {
            label: framework.label(),
            framework: Some(framework.id),
            release: framework.release(),
            is_installed: framework.is_installed(),
            is_from_conda: framework.is_installed()
                && stack.machine.is_from_conda(&framework.distribution),
            needed_only_for: stack.only_feature_of(framework),
            build,
            kernels: profile.kernels,
            libraries: &framework.libraries,
            loading: profile.libraries,
            another_build: Fix::another_build(framework.id),
            reinstall: Fix::reinstall(framework.id),
        }
    }

    pub fn cuda(&self) -> Option<&'a Version> {
        self.build.cuda.as_ref()
    }

    pub fn use_of(&self, library: Library) -> Option<&'a LibraryUse> {
        self.libraries.iter().find(|used| used.is(library))
    }

    /// What is not installed yet is cheap to swap.
    pub fn another_build_if_planned(&self) -> Option<Fix> {
        (!self.is_installed).then(|| self.another_build.clone())
    }

    /// Whether it looks in NVIDIA's wheels by itself.
    pub fn searches_wheels(&self) -> bool {
        let Search::Toolkit { wheels_from } = self.loading.search else { return false };
        self.release.as_ref().is_some_and(|release| release.major() >= wheels_from)
    }

    /// Whether it finds libraries only through `CUDA_PATH`.
    pub fn ignores_library_path(&self, os: Os) -> bool {
        os == Os::Windows && self.loading.search != Search::Loader && !self.searches_wheels()
    }
}

/// The best that a build has for one GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Nothing,
    /// The driver must compile it first.
    Ptx,
    Cubin,
}

/// Thor was numbered 10.1 before CUDA 13 and 11.0 since.
const THOR: [Capability; 2] = [Capability::new(10, 1), Capability::new(11, 0)];
/// From CUDA 13.2 Orin runs the kernels of other Ampere cards.
const ORIN: Capability = Capability::new(8, 7);

impl Stack<'_> {
    pub fn coverage(&self, build: &Build, gpu: Capability) -> Coverage {
        let usable = build.targets.iter().filter(|target| self.runs_on(build, target, gpu));
        let coverage = |target: &Target| if target.ptx { Coverage::Ptx } else { Coverage::Cubin };
        usable.map(coverage).max().unwrap_or(Coverage::Nothing)
    }

    fn runs_on(&self, build: &Build, target: &Target, gpu: Capability) -> bool {
        let built_for = target.capability;
        if built_for == gpu || (THOR.contains(&built_for) && THOR.contains(&gpu)) {
            return true;
        }
        if target.suffix == Suffix::Exact || built_for > gpu {
            return false;
        }
        if target.suffix == Suffix::None && target.ptx {
            return true;
        }
        let is_tegra =
            |capability| self.matrix.architectures.get(capability).is_some_and(|row| row.tegra);
        let is_ordinary_orin =
            gpu == ORIN && build.cuda.as_ref().is_some_and(|cuda| *cuda >= Version::new(&[13, 2]));
        built_for.major == gpu.major && !is_tegra(built_for) && (!is_tegra(gpu) || is_ordinary_orin)
    }

    /// Whether the driver is known to refuse the PTX of this release.
    pub fn refuses_ptx_of(&self, cuda: &Version) -> bool {
        let isa =
            |cuda: &Version| self.matrix.cuda.release.get(&cuda.release()).map(|row| &row.ptx);
        self.driver_fit(cuda) == DriverFit::WithoutJit
            && (isa(cuda).is_none() || isa(cuda) > self.driver_cuda().and_then(isa))
    }
}
