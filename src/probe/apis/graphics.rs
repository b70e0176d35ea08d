//! Follows EGL, Vulkan and OpenCL from their loaders, over the vendor files, to NVIDIA's libraries.
//!
//! For example, `libEGL.so.1` reads `10_nvidia.json`, which names `libEGL_nvidia.so.0`. That links
//! `libnvidia-glsi` and opens `libnvidia-eglcore`, both of exactly its own version.

use std::path::{Path, PathBuf};

use super::search::ApiLoader;
use super::{follow, vendor_file};
use crate::probe::loader::Loader;
use crate::probe::{binary, files};
use crate::snapshot::{Api, DriverPart, Fact, Failure, VendorChain};
use crate::util::units::Version;

/// Real machines have about ten.
const MAX_FILES: usize = 64;

/// One vendor file, and the library that it names or why the loader refuses it.
struct Vendor {
    path: PathBuf,
    library: Result<String, String>,
    is_nvidias: bool,
}

pub fn chains(loader: &Loader) -> Vec<VendorChain> {
    Api::GRAPHICS.into_iter().map(|api| chain(api, loader)).collect()
}

fn chain(api: Api, loader: &Loader) -> VendorChain {
    // The programs of a conda environment find its libraries first.
    let name = api.library(false);
    let conda =
        files::variable_path("CONDA_PREFIX").filter(|own| own.join("lib").join(name).is_file());
    let of_conda = conda.as_ref().map(|prefix| prefix.join("lib").join(name));
    let file = of_conda.or_else(|| Some(loader.find(name)?.path));
    let own = ApiLoader { api, file: file.as_deref(), conda: conda.as_deref() };
    let search = own.search();
    let (mut nvidias, others): (Vec<_>, Vec<_>) =
        read_all(&own, search.files).partition(|vendor| vendor.is_nvidias);
    let named = search.libraries.into_iter().filter(|path| files::name(path).contains("nvidia"));
    nvidias.extend(named.map(|path| Vendor {
        library: Ok(files::text(&path)),
        path,
        is_nvidias: true,
    }));

    let follow = |name: &str| follow_from(loader, own.file, name);
    let ends =
        nvidias.iter().filter_map(|one| Some((&one.path, follow(one.library.as_ref().ok()?))));
    // A file for 32-bit programs may stand beside the right one.
    let best =
        ends.min_by_key(|(_, part)| (part.library.known().is_none(), !part.lacks.is_empty()));

    let (vendor_file, part, unread) = match best {
        Some((path, part)) => (Fact::Known(files::text(path)), part, None),
        None => {
            let unread = read_all(&own, own.files_anywhere())
                .find(|one| one.is_nvidias && one.library.is_ok());
            let named = unread.as_ref().and_then(|one| one.library.as_deref().ok());
            (refusal(&nvidias), follow(named.unwrap_or(api.nvidias_library())), unread)
        }
    };
    VendorChain {
        api,
        loader: file.as_ref().map(files::text),
        loader_lacks: file
            .as_ref()
            .map(|own| follow_from(loader, None, &files::text(own)).lacks)
            .unwrap_or_default(),
        is_condas: conda.is_some(),
        variable: search.variable.map(str::to_owned),
        vendor_file,
        part,
        unread_file: unread.map(|one| files::text(one.path)),
        other_vendors: others.iter().map(|one| files::name(&one.path)).collect(),
    }
}

/// For when the loader takes none of NVIDIA's vendor files: why it refuses the first, if there is one.
fn refusal(nvidias: &[Vendor]) -> Fact<String> {
    match nvidias.first() {
        Some(Vendor { path, library: Err(reason), .. }) => {
            Fact::Failed(Failure::unreadable(files::text(path), reason))
        }
        _ => Fact::Absent,
    }
}

fn follow_from(loader: &Loader, opener: Option<&Path>, name: &str) -> DriverPart {
    let is_egl = files::name(Path::new(name)).starts_with("libEGL_nvidia");
    let core = |version: &Version| {
        Vec::from_iter(is_egl.then(|| format!("libnvidia-eglcore.so.{version}")))
    };
    follow(loader, opener, name, core)
}

fn read_all(loader: &ApiLoader, paths: Vec<PathBuf>) -> impl Iterator<Item = Vendor> {
    // A dead link, or a name in a variable, may lead nowhere.
    paths.into_iter().filter(|path| path.exists()).take(MAX_FILES).map(|path| read(loader, path))
}

fn read(loader: &ApiLoader, path: PathBuf) -> Vendor {
    let bytes = files::read_start(&path, vendor_file::MAX_BYTES).map_err(|error| error.to_string());
    let library = bytes
        .and_then(|bytes| Ok(vendor_file::library_in(loader.api, is_before_1_4(loader), &bytes)?));
    // A relative path starts at the file's folder, except in OpenCL.
    let library = library.map(|name| match name.contains('/') && loader.api != Api::Opencl {
        true if loader.api == Api::Egl => files::text(files::real(&path).with_file_name(name)),
        true => files::text(path.with_file_name(name)),
        false => name,
    });
    let name = files::name(library.as_ref().map_or(&path, |name| Path::new(name)));
    Vendor { is_nvidias: name.to_lowercase().contains("nvidia"), library, path }
}

fn is_before_1_4(loader: &ApiLoader) -> bool {
    let version = loader.file.and_then(|file| binary::full_version(&files::real(file)));
    version.is_some_and(|own| own < Version::new(&[1, 4]))
}
