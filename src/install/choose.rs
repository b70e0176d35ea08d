//! Which published build pip would install for a spec.

use super::{PackageSpecs, dependencies};
use crate::matrix::profiles::{Packaging, profile};
use crate::matrix::{Matrix, Published, Wheel};
use crate::requirements::{Index, Spec};
use crate::snapshot::{Fact, Framework, FrameworkId, Listing, Snapshot};
use crate::util::text;
use crate::util::units::{Variant, Version};

/// All that decides the result of an install.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub packages: &'a PackageSpecs,
    pub machine: &'a Snapshot,
    pub matrix: &'a Matrix,
}

/// The builds of each version, the newest first. It is lazy, as a plan mostly needs only the first.
trait ByVersion<'a>: Iterator<Item = Vec<Published<'a>>> + Clone {}

impl<'a, T: Iterator<Item = Vec<Published<'a>>> + Clone> ByVersion<'a> for T {}

impl<'a> Planner<'a> {
    /// The framework, and the companion that it installs.
    pub fn plan(self, id: FrameworkId, spec: &Spec) -> (Framework, Option<Framework>) {
        let (mut framework, companion) = self.plan_by_table(id, spec);
        if let Some(wheel) = self.packages.wheel_of(&spec.name) {
            wheel.correct(&mut framework);
        }
        (framework, companion)
    }

    fn plan_by_table(self, id: FrameworkId, spec: &Spec) -> (Framework, Option<Framework>) {
        let (name, anywhere) = self.published(id, spec);
        if let Some(build) = self.picks(self.for_this_platform(anywhere.clone()), spec).next() {
            return (self.listed(build, name, spec), self.companion(build));
        }
        let mut framework = self.unlisted(id, spec);
        let is_from_anywhere = !spec.wheels.is_empty() || spec.other_index.is_some();
        if spec.pinned().is_some_and(|pinned| !spec.allows(&pinned)) {
            framework = Framework::new(id, spec.name.clone(), spec.range_text());
            framework.listing = Listing::Contradictory;
        } else if !is_from_anywhere && self.picks(anywhere, spec).next().is_some() {
            framework.listing = Listing::NotForPlatform;
            framework.build = Fact::Skipped;
        }
        (framework, None)
    }

    /// The name that a spec stands for, and its builds on every platform.
    fn published(self, id: FrameworkId, spec: &Spec) -> (String, impl ByVersion<'a>) {
        let (table, pinned) = (self.matrix.framework(id), spec.pinned());
        let mut versions = table.versions();
        versions.retain(|own| pinned.as_ref().is_none_or(|pin| pin == *own));
        let allowed = versions.into_iter().filter(|version| spec.allows(version));
        let builds = allowed.map(move |version| table.published(id, |own| own == version));
        let name = published_name(id, &spec.name, builds.clone());
        (name.clone(), only(builds, move |build| !spec.from_source && build.is_named(&name)))
    }

    fn for_this_platform(self, builds: impl ByVersion<'a>) -> impl ByVersion<'a> {
        let platform = self.machine.host.platform();
        only(builds, move |build| build.is_for(&platform))
    }

    /// The releases that a spec can give here, the newest first.
    pub fn installable(self, id: FrameworkId, spec: &Spec) -> Vec<Version> {
        let builds = self.for_this_platform(self.published(id, spec).1);
        self.picks(builds, spec).map(|build| build.version.clone()).collect()
    }

    /// One build of each version, the newest first: those for this Python or, if none is, for any.
    fn picks(self, builds: impl ByVersion<'a>, spec: &Spec) -> impl Iterator<Item = Published<'a>> {
        let picks = builds.filter_map(move |builds| self.pick(&builds, spec));
        let suits = move |build: &Published| build.suits_python(self.machine.python_version());
        let any_suits = picks.clone().any(|build| suits(&build));
        picks.filter(move |build| !any_suits || suits(build))
    }

    fn listed(self, build: Published, name: String, spec: &Spec) -> Framework {
        let version = match profile(build.id).packaging {
            Packaging::LocalTag => format!("{}+{}", build.version, build.key.variant),
            Packaging::NameOrExtra | Packaging::Plugin | Packaging::OneBuild => {
                build.version.to_string()
            }
        };
        let mut framework = Framework::new(build.id, name, version);
        dependencies::add(&mut framework, build.wheel, spec, self);
        framework.listing = if build.suits_python(self.machine.python_version()) {
            Listing::Listed
        } else {
            Listing::NotForPython {
                from: build.release.python_from.clone(),
                to: build.newest_python().cloned(),
            }
        };
        framework
    }

    fn companion(self, build: Published) -> Option<Framework> {
        let release = build.wheel.triton.as_ref()?;
        let id =
            FrameworkId::ALL.into_iter().find(|id| profile(*id).companion_of == Some(build.id))?;
        let (mut companion, _) = self.plan(id, &format!("{id}=={release}.*").parse().ok()?);
        if companion.listing != Listing::Listed {
            return None;
        }
        // torch.compile prefers PyTorch's own ptxas to Triton's first.
        if let (Some(search), Some(own)) = (companion.ptxas.first_mut(), &build.wheel.ptxas) {
            search.candidates.insert(0, dependencies::bundled_ptxas(own));
        }
        Some(companion)
    }

    /// A spec's own source comes before the shared ones. In a lock, no source means PyPI.
    fn indexes<'s>(self, id: FrameworkId, spec: &'s Spec) -> impl Iterator<Item = &'s Index>
    where
        'a: 's,
    {
        let is_tied = spec.index.is_some() || spec.is_locked || !spec.wheels.is_empty();
        let shared = self.packages.indexes.iter().filter(move |_| !is_tied);
        spec.index.iter().chain(shared).filter(move |index| index.id == id)
    }

    /// The build of one version that the spec's tag, its extras or an index selects.
    fn pick(self, builds: &[Published<'a>], spec: &Spec) -> Option<Published<'a>> {
        let id = builds.first()?.id;
        match profile(id).packaging {
            Packaging::LocalTag => self.pick_by_tag(id, builds, spec),
            Packaging::NameOrExtra | Packaging::Plugin | Packaging::OneBuild => {
                self.pick_by_extra(id, builds, spec)
            }
        }
    }

    fn pick_by_tag(
        self,
        id: FrameworkId,
        builds: &[Published<'a>],
        spec: &Spec,
    ) -> Option<Published<'a>> {
        let variant =
            |name: &Variant| builds.iter().find(|build| build.key.variant == *name).copied();
        if let Some(tag) = &spec.variant {
            return variant(tag);
        }
        // pip ranks a version with a local tag above the same version without.
        let indexed = self.indexes(id, spec).filter_map(|index| variant(&index.variant));
        if let Some(build) = indexed.max_by_key(|build| &build.key.variant) {
            return Some(build);
        }
        if self.indexes(id, spec).any(|index| index.replaces_pypi) {
            return None;
        }
        default_build(builds)
    }

    fn pick_by_extra(
        self,
        id: FrameworkId,
        builds: &[Published<'a>],
        spec: &Spec,
    ) -> Option<Published<'a>> {
        let by_extra = builds.iter().copied().find(|build| {
            let mut extras = build.wheel.extras.iter().chain(&build.wheel.wheel_extras);
            extras.any(|extra| spec.extras.contains(extra))
        });
        let mut tag = spec.variant.as_ref();
        if tag.is_none() && !is_cpu_distribution(&spec.name) {
            tag = self.indexes(id, spec).next().map(|index| &index.variant);
        }
        let Some(tag) = tag.filter(|tag| tag.cuda().is_some()) else {
            // pip only warns of an extra that a release lacks.
            return by_extra.or_else(|| default_build(builds));
        };
        by_extra.iter().chain(builds).find(|build| matches_tag(build.wheel, tag)).copied()
    }

    /// A release or variant that the tables lack, with what its tag or name implies.
    fn unlisted(self, id: FrameworkId, spec: &Spec) -> Framework {
        let indexed = self.indexes(id, spec).next().map(|index| &index.variant);
        let tag = spec.variant.as_ref().or(indexed);
        let mut framework = Framework::new(id, spec.name.clone(), unlisted_version(spec, tag));
        framework.listing = Listing::Unlisted;

        let Some(cuda) = tag.and_then(Variant::cuda).or_else(|| spec.cuda_hints().next()) else {
            if tag.is_some_and(Variant::rules_out_cuda) || is_cpu_distribution(&spec.name) {
                framework.build = Fact::Absent;
            }
            return framework;
        };
        let self_contained = profile(id).libraries.pins_wheels
            || spec.extras.iter().any(|extra| !extra.ends_with("local"));
        let wheel = Wheel { cuda: Some(cuda), self_contained, ..Wheel::default() };
        dependencies::add(&mut framework, &wheel, spec, self);
        // What it compiles with is unknown, and so must not be reported as missing.
        Framework { ptxas: Vec::new(), libdevice: Fact::Skipped, ..framework }
    }
}

fn only<'a>(
    builds: impl ByVersion<'a>,
    wanted: impl Fn(&Published) -> bool + Clone,
) -> impl ByVersion<'a> {
    builds.map(move |builds| builds.into_iter().filter(&wanted).collect())
}

/// Nightlies and repackagings count as the distribution that they lead to.
fn published_name<'a>(id: FrameworkId, name: &str, builds: impl ByVersion<'a>) -> String {
    match profile(id).packaging {
        Packaging::NameOrExtra | Packaging::Plugin => {
            name.replace("tf-nightly", "tensorflow").replace("ort-nightly", "onnxruntime")
        }
        _ if builds.flatten().any(|build| build.is_named(name)) => name.to_owned(),
        Packaging::LocalTag | Packaging::OneBuild => id.to_string(),
    }
}

fn default_build<'a>(builds: &[Published<'a>]) -> Option<Published<'a>> {
    builds.iter().find(|build| build.wheel.default).copied()
}

fn matches_tag(wheel: &Wheel, tag: &Variant) -> bool {
    let (Some(own), Some(wanted)) = (&wheel.cuda, tag.cuda()) else { return false };
    if !own.numbers().starts_with(wanted.numbers()) {
        return false;
    }
    // jaxlib's `cuda11.cudnn82` names a cuDNN too.
    let Some(digits) = tag.as_str().split_once(".cudnn").and_then(|(_, rest)| rest.get(..2)) else {
        return true;
    };
    wheel.cudnn.as_ref().is_some_and(|own| format!("{}{}", own.major(), own.minor()) == digits)
}

fn is_cpu_distribution(name: &str) -> bool {
    name.ends_with("-cpu") || name == "onnxruntime"
}

fn unlisted_version(spec: &Spec, tag: Option<&Variant>) -> String {
    let release = spec.pinned().map_or_else(|| spec.range_text(), |pin| pin.to_string());
    let version = text::join([release.as_str()].into_iter().chain(tag.map(Variant::as_str)), "+");
    if version.is_empty() { "(any version)".to_owned() } else { version }
}

/// Where an installed build gives only the major of its cuDNN, the tables give the rest.
pub fn complete_cudnn_version(installed: &mut Framework, machine: &Snapshot, matrix: &Matrix) {
    let (id, release) = (installed.id, installed.release());
    let Fact::Known(build) = &mut installed.build else { return };
    let has_major_only = build.cudnn.as_ref().is_some_and(|cudnn| !cudnn.has_minor());
    if !profile(id).libraries.omits_cudnn_minor || !has_major_only {
        return;
    }
    let same = |a: &Option<Version>, b: &Option<Version>, places| {
        a.iter().zip(b).any(|(a, b)| a.numbers().get(..places) == b.numbers().get(..places))
    };
    let is_same_build = |row: &Published| {
        row.is_for(&machine.host.platform())
            && !row.wheel.unverified.0
            && same(&row.wheel.cuda, &build.cuda, 2)
            && same(&row.wheel.cudnn, &build.cudnn, 1)
    };
    let rows = matrix.framework(id).published(id, |version| Some(version) == release.as_ref());
    if let Some(row) = rows.into_iter().find(is_same_build) {
        build.cudnn.clone_from(&row.wheel.cudnn);
    }
}
