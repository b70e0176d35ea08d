//! What a file needs after it is loaded: the libraries that it opens by name, and NVRTC.

use std::path::PathBuf;

use super::distribution::Distribution;
use super::file;
use super::strings::{DRIVER_LINK_NAME, GpuSigns};
use crate::matrix::libraries::{
    Library, is_in_wheel, is_nvidias, is_spare_wheel, stem, version_in_name,
};
use crate::probe::binary::{Binary, Import, Links};
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::frameworks::libraries::Requester;
use crate::probe::link_map::{Handle, LinkMap, Request};
use crate::probe::loader::Found;
use crate::probe::worker::LIBCUDA;
use crate::snapshot::{DriverUse, LibraryUse, NativeFile, Need, Origin, Os};
use crate::util::units::Version;

/// The libraries that only watch or annotate the work.
const FOR_TOOLS: [&str; 4] = ["nvidia-ml", "nvml", "nvToolsExt", "cupti"];

/// A file in a process that has loaded it.
pub struct InProcess<'a> {
    pub context: &'a ProbeContext,
    pub map: &'a LinkMap<'a>,
    pub handle: Handle,
    /// Whether the software is likely to load this copy itself, though the loader would miss it.
    pub may_preload: &'a dyn Fn(&LibraryUse) -> bool,
    /// The names in its package's requirements, extras included.
    pub mentioned: &'a [String],
}

/// None for a file with kernels, or with no link to CUDA.
pub fn driver_use(binary: &Binary, links: &Links, imports: &[Import]) -> Option<DriverUse> {
    let is_for_work = |name: &String| is_nvidias(name) && !FOR_TOOLS.contains(&stem(name));
    if binary.has_kernels() || !links.needed.iter().any(is_for_work) {
        return None;
    }
    let calls = |start: &str| imports.iter().any(|import| import.symbol.starts_with(start));
    Some(if calls("nvrtcGetCUBIN") {
        DriverUse::CompilesCubins
    } else if calls("nvrtcGetPTX") {
        DriverUse::CompilesPtx
    } else if calls("cuModuleLoad") || calls("cuLibraryLoad") {
        DriverUse::Unknown
    } else {
        DriverUse::Calls
    })
}

/// `libcuda.so`, if only `libcuda.so.1` is found.
pub fn absent_link_name(context: &ProbeContext) -> Option<LibraryUse> {
    let look_for = |name: &str| required_use(context, name, context.loader.find(name), None);
    if !cfg!(unix) || context.loader.find(DRIVER_LINK_NAME).is_some() {
        return None;
    }
    Some(LibraryUse { others: vec![look_for(LIBCUDA).chosen?], ..look_for(DRIVER_LINK_NAME) })
}

/// For a package with no GPU code that requires NVRTC: that library stands for it.
pub fn required_nvrtc(context: &ProbeContext, required: &[&Distribution]) -> Option<NativeFile> {
    let is_it = |path: &&PathBuf| {
        let name = files::name(path);
        Library::of_file(&name) == Some(Library::Nvrtc) && !name.contains(".alt.") && path.exists()
    };
    let path = required.iter().flat_map(|one| &one.libraries).find(is_it)?;
    let (name, cuda) = (files::name(path), file::cuda_major(&files::name(path)));
    let found = Found { path: path.clone(), origin: Origin::OwnPath };
    let loaded = vec![required_use(context, &name, Some(found), cuda.as_ref())];
    let driver_use = Some(DriverUse::CompilesCubins);
    Some(NativeFile { path: files::text(path), cuda, loaded, driver_use, ..NativeFile::default() })
}

/// A library that software for this CUDA must have, with the copy that the loader has `found`.
fn required_use(
    context: &ProbeContext,
    name: &str,
    found: Option<Found>,
    cuda: Option<&Version>,
) -> LibraryUse {
    let found = Vec::from_iter(found);
    let request = Request { name: name.to_owned(), need: Need::Required, found, fault: None };
    context.library_use(&request, Requester { cuda, folder: None })
}

impl InProcess<'_> {
    /// Records the cuDNN and the NVRTC that the file links.
    pub fn add_linked(&self, native: &mut NativeFile, links: &Links) {
        let decides = |name: &&String| match Library::of_file(name) {
            Some(Library::Nvrtc) => native.driver_use >= Some(DriverUse::CompilesCubins),
            Some(Library::Cudnn) => native.framework.is_none(),
            _ => false,
        };
        let names = Vec::from_iter(links.needed.iter().filter(decides));
        for name in names {
            let library = self.look_for(name, native);
            native.loaded.extend(library.chosen.is_some().then_some(library));
        }
    }

    /// Adds what its strings show. A file that does not call `dlopen` can still hold PTX.
    pub fn add_strings(&self, native: &mut NativeFile, binary: &Binary, imports: &[Import]) {
        let opens = file::calls_dlopen(binary, imports);
        let has_kernels = binary.has_kernels();
        if !opens && native.driver_use != Some(DriverUse::Unknown) {
            return;
        }
        let signs = GpuSigns::of(binary, &files::path(&native.path));
        if !has_kernels && !signs.opens_driver() && native.driver_use.is_none() {
            return;
        }
        if !has_kernels {
            self.add_ptx(native, &signs);
        }
        if !opens {
            return;
        }
        let mut libraries = vec![Library::Cudart, Library::Cublas, Library::Cudnn];
        // Beside kernels, NVRTC serves only some features.
        libraries.extend((!has_kernels).then_some(Library::Nvrtc));
        for library in libraries {
            let by_function = !has_kernels && signs.by_function.contains(&library);
            self.open_any(native, &names_for(library, &signs, by_function, native.cuda.as_ref()));
        }
        self.open_declared(native, &signs);
        // The runtime that is linked into a file with kernels has the right name for itself.
        let has_right_name =
            signs.tries_both_names || (!has_kernels && signs.names.contains(LIBCUDA));
        if signs.names.contains(DRIVER_LINK_NAME) && !has_right_name {
            let is_near = self.map.get_or_locate(DRIVER_LINK_NAME, self.handle).is_some();
            native.unfound_by_name.extend(absent_link_name(self.context).filter(|_| !is_near));
        }
    }

    /// Any other library counts if the package also names its wheel. Without that, it may serve
    /// some rare feature.
    fn open_declared(&self, native: &mut NativeFile, signs: &GpuSigns) {
        let is_declared = |name: &&String| {
            let mut wheels = self.mentioned.iter().filter(|wheel| !is_spare_wheel(wheel));
            wheels.any(|wheel| is_in_wheel(name, wheel))
                && native.unfound_by_name.iter().all(|known| known.component != stem(name))
        };
        let names = Vec::from_iter(signs.names.iter().filter(is_declared).cloned());
        for alike in names.chunk_by(|one, other| stem(one) == stem(other)) {
            self.open_any(native, alike);
        }
    }

    fn add_ptx(&self, native: &mut NativeFile, signs: &GpuSigns) {
        // With NVRTC, PTX in its strings is only a piece of what it will compile.
        if native.driver_use > Some(DriverUse::Unknown) {
            return;
        }
        if signs.ptx.is_empty() {
            let own = if signs.loads_modules { DriverUse::Unknown } else { DriverUse::Opens };
            native.driver_use = native.driver_use.max(Some(own));
            return;
        }
        native.targets = signs.ptx.iter().copied().collect();
        native.driver_use = None;
        let isa = signs.newest_ptx_isa.as_ref();
        let release = isa.and_then(|isa| self.context.matrix.cuda.first_with_ptx(isa));
        native.cuda = file::more_exact(native.cuda.take(), release);
    }

    /// One of these names is enough.
    fn open_any(&self, native: &mut NativeFile, names: &[String]) {
        let is_loaded = |name: &String| self.map.has_loaded(stem(name));
        let all = Vec::from_iter(names.iter().map(|name| self.look_for(name, native)));
        if let Some(found) = all.iter().find(|one| one.chosen.is_some() || (self.may_preload)(one))
        {
            let is_news = found.is(Library::Cudnn)
                && native.framework.is_none()
                && !native.loaded.contains(found);
            native.loaded.extend(is_news.then(|| found.clone()));
        } else if !names.iter().any(is_loaded) {
            let elsewhere = all.iter().find(|library| !library.others.is_empty());
            native.unfound_by_name.extend(elsewhere.or(all.first()).cloned());
        }
    }

    fn look_for(&self, name: &str, native: &NativeFile) -> LibraryUse {
        let found = self.map.get_or_locate(name, self.handle);
        let cuda = file::cuda_major(name).or(native.cuda.clone());
        let mut library = required_use(self.context, name, found, cuda.as_ref());
        if library.chosen.is_none() && !library.others.is_empty() && (self.may_preload)(&library) {
            library.chosen = Some(library.others.remove(0));
        }
        library
    }
}

/// The names under which a file may open a library, the likeliest first. Where its strings have no
/// version, any will do.
fn names_for(
    library: Library,
    signs: &GpuSigns,
    by_function: bool,
    cuda: Option<&Version>,
) -> Vec<String> {
    let written = Vec::from_iter(signs.names.iter().filter(|name| stem(name) == library.name()));
    let versioned = written.iter().rev().filter(|name| version_in_name(name).is_some());
    let mut names = Vec::from_iter(versioned.map(|name| (*name).clone()));
    if !names.is_empty() && names.len() == written.len() || (written.is_empty() && !by_function) {
        return names;
    }
    let majors: &[u32] = if library == Library::Cudnn { &[9, 8, 7] } else { &[12, 13, 11] };
    let own = cuda.filter(|_| library.has_cuda_major()).map(Version::major);
    let versions = own.iter().chain(majors).map(|major| Version::new(&[*major]));
    names.push(format!("lib{}.so", library.name()));
    names.extend(versions.map(|version| library.file_name(Os::Linux, &version)));
    names
}
