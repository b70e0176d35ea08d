//! Finds cuDNN and reads its version without loading it: with no driver, loading can abort.
//!
//! The order is the loader's (the newer major first within one place), then the copies that only a
//! program's own search path reaches: wheels, conda, the active toolkit.

use std::path::{Path, PathBuf};

use super::binary::Binary;
use super::files;
use super::loader::{Found, Loader, in_folders};
use super::session::Session;
use crate::matrix::libraries::{self, CudnnPart, Library, ZLIB};
use crate::snapshot::{Cudnn, Fact, Failure, Origin, Os, Python, Toolkit};
use crate::util::units::Version;

const MAJORS: [u32; 4] = [10, 9, 8, 7];

pub fn find_all(
    session: &Session,
    loader: &Loader,
    toolkits: &[Toolkit],
    python: Option<&Python>,
) -> Fact<Vec<Cudnn>> {
    let names = MAJORS.map(|major| Library::Cudnn.file_name(Os::NATIVE, &Version::new(&[major])));
    let mut found: Vec<Found> = names.iter().flat_map(|name| loader.find_all(name)).collect();
    found.sort_by_key(|found| place_in_search(loader, found));
    session.note_searched("cudnn", loader.places());
    for (origin, folders) in other_folders(toolkits, python) {
        session.note_searched("cudnn", &folders);
        let copies = names.iter().flat_map(|name| in_folders(&folders, name, origin));
        found.extend(copies.filter(Found::is_candidate));
    }
    files::dedup_by_file(&mut found, |found| &found.path);
    let examine = |found| Cudnn {
        lacks_zlib: imports_zlib(found) && !finds_zlib(loader, found),
        ..describe(found, python)
    };
    Fact::from_found(found.iter().map(examine).collect())
}

fn place_in_search(loader: &Loader, found: &Found) -> usize {
    let cache = loader.library_path().len();
    if found.origin == Origin::LoaderCache {
        return cache;
    }
    loader
        .places()
        .into_iter()
        .position(|folder| found.path.parent() == Some(folder))
        .unwrap_or(cache)
}

fn other_folders(toolkits: &[Toolkit], python: Option<&Python>) -> [(Origin, Vec<PathBuf>); 3] {
    let sites = python.iter().flat_map(|python| &python.import_path);
    let wheels =
        sites.map(|site| files::path(site).join(Library::Cudnn.own_wheel_folder(Os::NATIVE)));
    let conda = files::variable_path("CONDA_PREFIX").map(files::conda_libraries);
    let active = toolkits.iter().filter(|toolkit| toolkit.active);
    let toolkit = active.filter_map(|toolkit| toolkit.libraries.as_ref());
    [
        (Origin::Wheel, wheels.collect()),
        (Origin::Conda, conda.into_iter().collect()),
        (Origin::Toolkit, toolkit.map(files::path).collect()),
    ]
}

fn finds_zlib(loader: &Loader, cudnn: &Found) -> bool {
    let beside = Found { path: cudnn.path.with_file_name(ZLIB), origin: cudnn.origin };
    let zlib = if beside.is_candidate() { Some(beside) } else { loader.find(ZLIB) };
    zlib.is_some_and(|zlib| Binary::open(&zlib.path).is_ok())
}

pub fn imports_zlib(cudnn: &Found) -> bool {
    if !cfg!(windows) {
        return false;
    }
    let part =
        cudnn.path.with_file_name(CudnnPart::CnnInfer.file_name(Os::NATIVE, major_of(cudnn)));
    let Ok(library) = Binary::open(&part) else { return false };
    library.links(&part).needed.iter().any(|name| name.eq_ignore_ascii_case(ZLIB))
}

pub fn describe(found: &Found, python: Option<&Python>) -> Cudnn {
    let (file, major) = (files::real(&found.path), major_of(found));
    let kind = CudnnPart::with_version(major);
    let part = Binary::open(&file.with_file_name(kind.file_name(Os::NATIVE, major))).ok();
    let exported = part.as_ref().and_then(|part| part.exported_u32(&kind.version_symbol()));
    let mut cuda_major = part.and_then(|part| linked_cublas_major(&part, &file));
    // cuDNN 9 links no cuBLAS, so only its wheel's name tells.
    if cuda_major.is_none() && found.origin == Origin::Wheel {
        cuda_major = python.and_then(|python| wheel_cuda_major(python, &file));
    }
    Cudnn {
        path: files::text(&found.path),
        origin: found.origin,
        version: version(found, &file, exported).into(),
        cuda_major,
        lacks_zlib: false,
    }
}

fn version(found: &Found, file: &Path, exported: Option<u32>) -> Result<Version, Failure> {
    Binary::open(&found.path)?;
    if let Some(packed) = exported {
        return Ok(Version::new(&[packed >> 16, packed >> 8 & 0xff, packed & 0xff]));
    }
    version_in_name(file)
        .filter(|version| version.numbers().len() >= 3)
        .or_else(|| version_in_header(file, major_of(found)))
        .or_else(|| version_in_name(&found.path))
        .ok_or_else(|| {
            Failure::unreadable("reading cuDNN's version", "its files contain no version")
        })
}

fn linked_cublas_major(part: &Binary, file: &Path) -> Option<u32> {
    let needed = part.links(file).needed;
    let cublas = needed.iter().find(|name| Library::of_file(name) == Some(Library::Cublas))?;
    Some(libraries::version_in_name(cublas)?.major())
}

fn wheel_cuda_major(python: &Python, file: &Path) -> Option<u32> {
    let overwrite = python.overwrite_of(&files::text(file));
    let winner = overwrite.and_then(|overwrite| overwrite.winner.as_ref());
    let mut wheels = winner.into_iter().chain(python.packages.iter().map(|package| &package.name));
    libraries::split_wheel_name(wheels.find(|name| Library::Cudnn.is_in_wheel(name))?).1
}

fn major_of(found: &Found) -> u32 {
    version_in_name(&found.path).map_or(0, |version| version.major())
}

fn version_in_name(library: &Path) -> Option<Version> {
    libraries::version_in_name(&files::name(library))
}

fn version_in_header(library: &Path, major: u32) -> Option<Version> {
    let include = library.parent()?.parent()?.join("include");
    let mut headers = ["cudnn_version.h", "cudnn.h"]
        .iter()
        .filter_map(|name| files::read_text(include.join(name)));
    headers
        .find_map(|header| version_defined_in(&header))
        .filter(|version| version.major() == major)
}

pub fn version_defined_in(header: &str) -> Option<Version> {
    let number = |name| files::defined(header, name)?.parse().ok();
    Some(Version::new(&[
        number("CUDNN_MAJOR")?,
        number("CUDNN_MINOR")?,
        number("CUDNN_PATCHLEVEL")?,
    ]))
}
