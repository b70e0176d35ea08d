//! Turns a finished link map into the snapshot's account of which copy of each library loads.

use std::path::{Path, PathBuf};

use super::{ProbeContext, cudnn_parts};
use crate::matrix::libraries::{self, Library};
use crate::probe::binary;
use crate::probe::link_map::{LinkMap, Request};
use crate::probe::loader::{Found, in_folders};
use crate::probe::{cudnn, files};
use crate::snapshot::{Framework, LibraryFile, LibraryUse, Origin, Os};
use crate::util::units::Version;

/// The framework, package or program that asks for a library.
#[derive(Clone, Copy)]
pub struct Requester<'a> {
    pub cuda: Option<&'a Version>,
    pub folder: Option<&'a str>,
}

impl ProbeContext {
    /// A wheel's copy of the library that `name` is a file of, where `is_match` picks the file.
    pub(super) fn wheel_library(
        &self,
        name: &str,
        cuda: Option<&Version>,
        is_match: impl Fn(&str) -> bool,
    ) -> Option<PathBuf> {
        let folders = libraries::wheel_folders(Os::NATIVE, name, cuda.map(Version::major));
        let folders =
            self.import_path().flat_map(|site| folders.iter().map(move |folder| site.join(folder)));
        folders.flat_map(files::entries).find(|path| is_match(&files::name(path)))
    }

    /// The copies that the search may miss: in wheels, conda, every toolkit and Windows' PATH.
    pub fn copies_elsewhere(&self, name: &str, cuda: Option<&Version>) -> Vec<Found> {
        let wheel = self.wheel_library(name, cuda, |file| file == name);
        let active = files::variable_path("CONDA_PREFIX").map(files::conda_libraries);
        let conda: Vec<PathBuf> = self.conda_folders().into_iter().chain(active).collect();
        let toolkits = self.toolkits.fact();
        let folders = toolkits.items().iter().flat_map(|toolkit| {
            [
                toolkit.libraries.as_ref().map(files::path),
                Some(files::path(&toolkit.root).join("extras/CUPTI/lib64")),
            ]
        });
        let toolkits: Vec<PathBuf> = folders.flatten().collect();
        let wheel = wheel.map(|path| Found { path, origin: Origin::Wheel });
        wheel
            .into_iter()
            .chain(in_folders(&conda, name, Origin::Conda))
            .chain(in_folders(&toolkits, name, Origin::Toolkit))
            .filter(Found::is_candidate)
            .chain(self.loader.find_all(name).filter(|found| found.origin == Origin::Path))
            .collect()
    }

    pub(super) fn record(&self, mut map: LinkMap, framework: &mut Framework) {
        cudnn_parts::follow(&mut map);
        let is_relevant = |request: &&Request| {
            Library::of_file(&request.name).is_some()
                || request.fault.is_some()
                || request.found.is_empty()
        };
        let requests = map.requests.iter().filter(is_relevant);
        let user = Requester { cuda: framework.cuda(), folder: framework.folder() };
        framework.libraries = requests.map(|request| self.library_use(request, user)).collect();
    }

    pub fn library_use(&self, request: &Request, user: Requester) -> LibraryUse {
        let kind = Library::of_file(&request.name);
        let mut copies = request.found.clone();
        copies.extend(self.copies_elsewhere(&request.name, user.cuda));
        files::dedup_by_file(&mut copies, |found| &found.path);
        let mut copies = copies.iter().map(|found| self.library_file(kind, found, user));
        let chosen = if request.found.is_empty() { None } else { copies.next() };
        LibraryUse {
            component: libraries::stem(&request.name).to_owned(),
            name: request.name.clone(),
            need: request.need,
            chosen,
            others: copies.collect(),
            fault: request.fault.clone(),
        }
    }

    fn library_file(&self, kind: Option<Library>, found: &Found, user: Requester) -> LibraryFile {
        let file = files::real(&found.path);
        let site =
            self.import_path().find(|site| file.starts_with(files::real(site.join("nvidia"))));
        let origin = match user.folder {
            _ if site.is_some() => Origin::Wheel,
            Some(folder) if file.starts_with(files::real(files::path(folder))) => Origin::Bundled,
            _ => found.origin,
        };
        let version = match (kind, site) {
            (Some(Library::Cudnn), _) => cudnn::describe(found, None).version.known().cloned(),
            (_, Some(site)) => kind.and_then(|kind| self.wheel_version(kind, &site, &file, user)),
            (Some(Library::Cudart | Library::Nvrtc), _) if origin == Origin::Bundled => {
                user.cuda.cloned()
            }
            _ => binary::full_version(&file),
        };
        LibraryFile { path: files::text(file), origin, version }
    }

    fn wheel_version(
        &self,
        library: Library,
        site: &Path,
        file: &Path,
        user: Requester,
    ) -> Option<Version> {
        let overwrite = self.python.overwrite_of(&files::text(file));
        let winner = overwrite.and_then(|overwrite| overwrite.winner.clone());
        // It may be the copy for another CUDA than its user's.
        let in_name =
            libraries::version_in_name(&files::name(file)).filter(|_| library.has_cuda_major());
        let major =
            in_name.as_ref().filter(|own| own.major() < 100).or(user.cuda).map(Version::major);
        let expected = winner.or_else(|| library.wheel(major?));
        let wheels = self.python.packages.iter().filter(|package| {
            files::path(&package.metadata).parent() == Some(site)
                && library.is_in_wheel(&package.name)
        });
        let wheel = wheels.min_by_key(|package| Some(&package.name) != expected.as_ref())?;
        Version::leading(&wheel.version)
    }
}
