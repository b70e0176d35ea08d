//! Finds the installed packages that have GPU code or are tied to a framework, and reads them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::distribution::Distribution;
use super::installed::{Installed, Place};
use super::package_files::{self, LARGEST};
use super::python_process::{Owner, PythonProcess};
use super::survey::Survey;
use super::unmet::{self, UnmetFinder};
use super::variants::{self, LoadState};
use super::{avcodec, cpu_build, file, metadata, python_code, run_time};
use crate::matrix::libraries::split_wheel_name;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::snapshot::{Avcodec, CpuSign, Framework, FrameworkId, LoadFault, Pin, Python, Software};
use crate::util::units::Version;

/// A package with more GPU files than this has one for each kernel, and they open nothing.
const MAX_SEARCHED: usize = 16;

/// Whether this Python has a framework, or a package with GPU code.
pub fn has_gpu_software(context: &ProbeContext, python: &Python) -> bool {
    let context = &ProbeContext { python: Arc::new(python.clone()), ..context.clone() };
    if FrameworkId::ALL.into_iter().any(|id| context.has_framework(id)) {
        return true;
    }
    read_all(context, Vec::new, &[]).iter().any(Software::uses_gpu_or_framework)
}

/// The packages in `named` are listed even if they have nothing to check. `frameworks` is called
/// as late as can be, because reading those waits for ptxas.
pub fn read_all(
    context: &ProbeContext,
    frameworks: impl FnOnce() -> Vec<Framework>,
    named: &[String],
) -> Vec<Software> {
    let installed = &Installed::read(context, named);
    let places = (0..installed.all.len()).filter(|place| is_in_scope(installed, *place));
    let survey = |place: Place| Survey::of(&installed.all[place], context.python.version.as_ref());
    let mut surveys = Vec::from_iter(places.map(|place| (place, survey(place))));

    let frameworks = frameworks();
    let process = PythonProcess::new(context, &frameworks, installed);
    let mut reader = Reader { context, installed, process, read: BTreeMap::new() };
    surveys.retain(|(place, survey)| reader.shows_any_sign(*place, survey));
    // The chosen ones come first, because their parts are then read as closely as they are.
    surveys.sort_by_key(|(place, _)| !installed.is_chosen(*place));
    for (place, survey) in surveys {
        reader.add(place, Some(survey), installed.is_chosen(place));
    }
    reader.add_wholes();
    reader.add_conflicting();
    reader.finish()
}

/// What conda has apart from Python is mostly libraries, which count for those that use them.
fn is_in_scope(installed: &Installed, place: Place) -> bool {
    let own = &installed.all[place];
    own.is_on_top()
        && (own.is_python()
            || installed.is_named(place)
            || (own.has_conda_variants() && installed.is_chosen(place)))
}

struct Reader<'a> {
    context: &'a ProbeContext,
    installed: &'a Installed,
    process: PythonProcess<'a>,
    /// None for one that has turned out to have nothing to do with GPUs, or is being read.
    read: BTreeMap<Place, Option<Software>>,
}

impl Reader<'_> {
    /// Whether a first look shows any reason to read it.
    fn shows_any_sign(&self, place: Place, survey: &Survey) -> bool {
        let own = &self.installed.all[place];
        let may_have_gpu_build = own.has_conda_variants()
            || cpu_build::by_names(&self.context.matrix, own).is_some()
            || (!own.libraries.is_empty() && own.mentions_gpu());
        self.installed.is_named(place)
            || survey.uses_gpu()
            || !survey.is_whole()
            || self.context.matrix.packages().package.contains_key(&own.package.name)
            || own.is_tagged_cpu()
            || own.has_many_cuda_sources()
            || (self.context.reads_video && self.may_have_video(place))
            || self.is_tied_to_framework(place)
            || (may_have_gpu_build && self.installed.is_chosen(place))
    }

    /// conda's packages share one libavcodec, which the package ffmpeg has.
    fn may_have_video(&self, place: Place) -> bool {
        let own = &self.installed.all[place];
        let has_own = |one: &Distribution| avcodec::find(one.video_files()).is_some();
        let required =
            || self.installed.closure(place).into_iter().map(|one| &self.installed.all[one]);
        has_own(own)
            || (!own.libraries.is_empty() && required().any(|one| !one.is_python() && has_own(one)))
    }

    fn requires_framework(&self, place: Place) -> bool {
        !self.installed.frameworks_of(place, &[]).is_empty()
    }

    fn is_tied_to_framework(&self, place: Place) -> bool {
        let frameworks = self.process.frameworks;
        if frameworks.is_empty() {
            return false;
        }
        let pins = self.installed.all[place].metadata().pins(&self.installed.machine);
        pins.iter().any(|pin| is_tight(pin, frameworks))
            || self.installed.frameworks_of(place, &[]).contains(&FrameworkId::Triton)
    }

    /// Reads a package and those that it runs on. True if it is listed.
    fn add(&mut self, place: Place, survey: Option<Survey>, is_chosen: bool) -> bool {
        let own = &self.installed.all[place];
        if let Some(known) = self.read.get(&place) {
            return known.is_some();
        }
        self.read.insert(place, None);
        if !own.is_on_top() {
            return false;
        }
        let survey =
            survey.unwrap_or_else(|| Survey::of(own, self.context.python.version.as_ref()));
        let is_whole = survey.is_whole();
        let software = self.read_one(place, survey, is_chosen);
        let is_listed = self.installed.is_named(place)
            || software.uses_gpu_or_framework()
            || software.is_cpu_build
            || software.avcodec.as_ref().is_some_and(Avcodec::uses_gpu)
            || !software.runs_on.is_empty()
            || self.context.matrix.packages().package.contains_key(&software.name)
            || self.is_tied_to_framework(place)
            || (!is_whole && (own.has_cuda_in_name() || self.requires_framework(place)));
        self.read.insert(place, is_listed.then_some(software));
        is_listed
    }

    fn read_one(&mut self, place: Place, mut survey: Survey, is_chosen: bool) -> Software {
        let (installed, table) = (self.installed, self.context.matrix.packages());
        let own = &installed.all[place];
        let closure = installed.closure(place);
        let frameworks = installed.frameworks_of(place, &closure);
        survey.drop_plugins_of_other_frameworks(&frameworks);
        let needs = &table.package.get(&own.package.name).cloned().unwrap_or_default();
        let reads_plugins =
            is_chosen && survey.files.iter().filter(|one| one.uses_gpu).count() <= MAX_SEARCHED;
        let mentioned = &Vec::from_iter(own.metadata().mentioned());
        let owner = Owner {
            distribution: own,
            needs,
            closure: &closure,
            mentioned,
            is_chosen,
            reads_plugins,
        };
        let mut read = package_files::read(&mut self.process, &owner, &survey);
        read.files.extend(survey.damaged.iter().filter_map(|path| file::damaged(path)));

        let pins = own.metadata().pins(&installed.machine);
        let is_on_index = table.on_pytorch_index.contains(&own.package.name);
        let mut software = Software {
            name: own.package.name.clone(),
            version: own.version(),
            location: own.package.metadata.clone(),
            source: metadata::source(
                &files::path(&own.package.metadata),
                is_on_index,
                !pins.is_empty(),
            ),
            declared_cuda: own.declared_cuda(),
            conda: own.conda.as_ref().map(|record| record.id.clone()),
            modules: own.modules.clone(),
            scripts: own.scripts.clone(),
            runs_on: self.add_providers(place, &read.loaded, is_chosen),
            files: read.files,
            unmet: unmet::undeclared(installed, place, needs),
            frameworks,
            pins,
            ..Software::default()
        };
        if self.context.reads_video || installed.is_named(place) {
            let path = avcodec::find(own.video_files().chain(&read.loaded));
            software.avcodec = path.and_then(|path| avcodec::read(&self.context.matrix, path));
        }
        self.add_cpu_build(place, &mut software, &survey, is_chosen);
        if !software.is_cpu_build {
            self.add_from_python(place, &mut software, is_chosen);
        }
        if is_chosen && !software.does_gpu_work() {
            let required = Vec::from_iter(closure.iter().map(|one| &installed.all[*one]));
            software.files.extend(run_time::required_nvrtc(self.context, &required));
        }
        software
    }

    fn add_cpu_build(
        &self,
        place: Place,
        software: &mut Software,
        survey: &Survey,
        is_chosen: bool,
    ) {
        let own = &self.installed.all[place];
        let is_broken = |file| variants::state(file) == LoadState::Broken && survey.uses_gpu();
        let may_have_gpu_code = software.has_gpu_code()
            || !software.runs_on.is_empty()
            || !survey.is_whole()
            || software.files.iter().any(is_broken);
        if may_have_gpu_code {
            return;
        }
        let needs = self.context.matrix.packages().package.get(&software.name);
        let has_kernels = needs.is_some_and(|needs| needs.has_kernels);
        let is_known = !own.libraries.is_empty() && (has_kernels || own.is_tagged_cpu());
        if !is_known && !needs.is_some_and(|needs| needs.cpu_build_is_common) {
            software.cpu_sign = self.cpu_sign(place, software, survey, is_chosen);
        }
        software.is_cpu_build = is_known || software.cpu_sign.is_some();
    }

    fn add_from_python(&self, place: Place, software: &mut Software, is_chosen: bool) {
        let (own, frameworks) = (&self.installed.all[place], self.process.frameworks);
        if let Some(file) =
            software.files.iter_mut().find(|file| file.has_gpu_code() && !file.is_plugin)
        {
            file.unfound_by_name.extend(python_code::absent_link_name(self.context, own));
        }
        let needs = self.context.matrix.packages().package.get(&software.name);
        if needs.is_none_or(|needs| needs.nvcc.is_none()) {
            software.runs_nvcc = python_code::runs_nvcc(own, software, is_chosen);
        }
        if is_chosen && software.frameworks.is_empty() {
            software.frameworks = python_code::undeclared_frameworks(own, frameworks);
        }
        if !software.does_gpu_work() && self.installed.is_named(place) {
            software.frameworks.extend(python_code::optional_framework(own, frameworks));
        }
    }

    /// Reads its own parts and the packages whose GPU libraries it loads, and gives their names.
    fn add_providers(&mut self, place: Place, loaded: &[PathBuf], is_chosen: bool) -> Vec<String> {
        let installed = self.installed;
        let mut providers = installed.parts_of(place);
        providers.extend(self.process.owners_of_gpu_files(loaded));
        providers.sort_unstable();
        providers.dedup();
        providers.retain(|other| *other != place && self.add(*other, None, is_chosen));
        let mut all = Vec::from_iter(providers.iter().filter_map(|one| self.read[one].as_ref()));
        all.retain(|one| one.has_gpu_code() || one.is_cpu_build || !one.runs_on.is_empty());
        // A build for the CPU may be installed beside the one for CUDA, as a fallback.
        if all.iter().any(|one| one.has_gpu_code()) {
            all.retain(|one| !one.is_cpu_build);
        }
        one_for_each_cuda(all.iter().map(|one| one.name.as_str()), self.process.frameworks)
    }

    fn cpu_sign(
        &self,
        place: Place,
        software: &Software,
        survey: &Survey,
        is_chosen: bool,
    ) -> Option<CpuSign> {
        let own = &self.installed.all[place];
        let linked = software.files.iter().filter(|file| file.framework.is_some());
        let extensions = Vec::from_iter(linked.map(|file| file.name()));
        let of_extensions = cpu_build::by_extensions(own, &extensions);
        // What another package brings, it has chosen for the CPU.
        if of_extensions.is_some() || (!is_chosen && extensions.is_empty()) {
            return of_extensions;
        }
        let by_names = cpu_build::by_names(&self.context.matrix, own);
        // A package that requires a framework may well leave the GPU work to that.
        if by_names.is_some() || (!software.frameworks.is_empty() && extensions.is_empty()) {
            return by_names;
        }
        let largest = survey.files.iter().take(LARGEST).map(|one| one.path.as_path());
        cpu_build::by_extras(self.installed, place)
            .or_else(|| cpu_build::by_sibling(own))
            .or_else(|| cpu_build::by_words(&Vec::from_iter(largest)))
    }

    /// Lists openmm too, when all its GPU code is in openmm-cuda-12.
    fn add_wholes(&mut self) {
        let installed = self.installed;
        let listed =
            self.read.iter().filter(|(_, one)| one.as_ref().is_some_and(Software::has_gpu_code));
        let parts = Vec::from_iter(listed.map(|(place, _)| &installed.all[*place]));
        for (place, own) in installed.all.iter().enumerate() {
            if own.is_python() && parts.iter().any(|part| own.may_have_part(part)) {
                self.add(place, None, installed.is_chosen(place));
            }
        }
    }

    /// Lists a chosen package with no GPU code if it refuses the release of one that has some.
    fn add_conflicting(&mut self) {
        let (installed, gpu_software) = (self.installed, self.gpu_software());
        for place in (0..installed.all.len()).filter(|_| !gpu_software.is_empty()) {
            let is_unlisted = self.read.get(&place).is_none_or(Option::is_none);
            let is_candidate =
                is_unlisted && installed.all[place].is_on_top() && installed.is_chosen(place);
            if is_candidate && !unmet::broken_ranges(installed, place, &gpu_software).is_empty() {
                let software = self.read_one(place, Survey::default(), false);
                self.read.insert(place, Some(software));
            }
        }
    }

    fn gpu_software(&self) -> Vec<Place> {
        let uses_gpu = |(place, own): &(Place, &Distribution)| match self.read.get(place) {
            Some(Some(one)) => one.has_gpu_code() || !one.runs_on.is_empty(),
            _ => own.is_on_top() && own.declared_cuda().is_some(),
        };
        self.installed.all.iter().enumerate().filter(uses_gpu).map(|(place, _)| place).collect()
    }

    /// Adds what concerns several packages. Only listed ones are named as users, because a
    /// snapshot must not name packages that have nothing to do with GPUs.
    fn finish(self) -> Vec<Software> {
        let (installed, gpu_software) = (self.installed, self.gpu_software());
        let listed = self.read.into_iter().filter_map(|(place, one)| Some((place, one?)));
        let mut listed = BTreeMap::from_iter(listed);
        let places = Vec::from_iter(listed.keys().copied());
        let mut finder = UnmetFinder::new(self.context, installed, &self.process);
        for place in places {
            let closure = installed.closure(place);
            for other in &closure[1..] {
                let Some(needed) = listed.get_mut(other) else { continue };
                needed.needed_by.push(installed.all[place].package.name.clone());
            }
            let Some(software) = listed.get_mut(&place) else { continue };
            let is_chosen = installed.is_chosen(place);
            let gaps = finder.of(place, software, is_chosen);
            software.unmet.extend(gaps);
            software.unmet.extend(unmet::broken_ranges(installed, place, &gpu_software));
        }
        let mut all = Vec::from_iter(self.process.framework_built_for_numpy_1());
        all.extend(listed.into_values());
        let refuses = |own: &Distribution| own.metadata().refuses_numpy_1(&installed.machine);
        for fault in all.iter_mut().flat_map(|one| &mut one.files).flat_map(|file| &mut file.faults)
        {
            if let LoadFault::BuiltForNumpy1 { has_rival } = fault {
                *has_rival = installed.all.iter().filter(|own| own.is_on_top()).any(refuses);
            }
        }
        all
    }
}

/// Whether a pin refuses the installed framework or has an upper limit. Nearly every package has
/// a lower limit, which is not worth recording while it is met.
fn is_tight(pin: &Pin, frameworks: &[Framework]) -> bool {
    let installed = frameworks.iter().find(|framework| framework.id == pin.framework);
    let Some(release) = installed.and_then(Framework::release) else { return false };
    !pin.allows(&release) || !pin.allows(&Version::new(&[release.major() + 1]))
}

/// Of nixl-cu12 and nixl-cu13 only one is used: that for the framework's CUDA, or else the older.
fn one_for_each_cuda<'a>(
    names: impl Iterator<Item = &'a str>,
    frameworks: &[Framework],
) -> Vec<String> {
    let own = frameworks.iter().find_map(Framework::cuda).map(Version::major);
    let mut names = Vec::from_iter(names.map(|name| (split_wheel_name(name), name)));
    names.sort_by_key(|((family, major), _)| (*family, major.is_some(), *major != own, *major));
    names.dedup_by_key(|((family, major), _)| (*family, major.is_some()));
    names.into_iter().map(|(_, name)| name.to_owned()).collect()
}
