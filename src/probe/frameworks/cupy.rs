//! CuPy compiles nearly every kernel at run time, with NVRTC. From release 14 it looks in wheels,
//! conda, the loader's path and then the toolkit; before that, only where the loader does.

use std::path::{Path, PathBuf};

use super::{ProbeContext, extension, kernels_in, source};
use crate::matrix::libraries::Library;
use crate::probe::files;
use crate::probe::link_map::{Handle, LinkMap};
use crate::snapshot::{Fact, Failure, Framework, Need, Origin, Os};
use crate::util::units::Version;

/// It opens each when an operation first needs it.
const LIBRARIES: [(Library, Need); 6] = [
    (Library::Nvrtc, Need::Required),
    (Library::Cublas, Need::ForSomeWork),
    (Library::Cufft, Need::Optional),
    (Library::Curand, Need::Optional),
    (Library::Cusolver, Need::Optional),
    (Library::Cusparse, Need::Optional),
];

pub fn read(
    context: &ProbeContext,
    folder: &Path,
    framework: &mut Framework,
) -> Result<(), Failure> {
    let declared = files::read_text(folder.join("_version.py")).unwrap_or_default();
    if let Some(version) = source::assigned_text(&declared, "__version__") {
        version.clone_into(&mut framework.version);
    }
    let wheel = files::read_text(folder.join(".data/_wheel.json")).unwrap_or_default();
    let cuda = source::value_after(&wheel, "\"cuda\":").and_then(Version::leading);
    let libraries = folder.with_file_name("cupy_backends").join("cuda/libs");

    let mut map = context.link_map(&[], &dll_folders(context));
    let environment = files::read_text(folder.join("_environment.py")).unwrap_or_default();
    let uses_pathfinder = environment.contains("load_nvidia_dynamic_lib");
    map.searches_path = uses_pathfinder;
    let opener = extension(&libraries, "nvrtc")
        .and_then(|module| map.open_file(&module, Need::Required))
        .unwrap_or_default();
    if let Some(cuda) = &cuda {
        for (library, need) in LIBRARIES {
            if uses_pathfinder {
                open_with_pathfinder(context, &mut map, library, cuda, need);
            } else {
                map.open_name(&file_name(library, cuda), opener, need);
            }
        }
    }
    let kernels = kernels_in(
        ["cub", "thrust"].iter().filter_map(|module| extension(&folder.join("cuda"), module)),
    );
    framework.build = Fact::Known(context.build_from_kernels(cuda, kernels));
    context.record(map, framework);
    Ok(())
}

fn file_name(library: Library, cuda: &Version) -> String {
    library.file_name(Os::NATIVE, &library.version_in(cuda))
}

/// On Windows it adds the toolkit that CUDA_PATH or nvcc names, and the rest of PATH is not searched.
fn dll_folders(context: &ProbeContext) -> Vec<PathBuf> {
    let by_nvcc = || Some(which::which("nvcc").ok()?.parent()?.to_owned());
    let toolkit = files::variable_path("CUDA_PATH").map(|root| root.join("bin")).or_else(by_nvcc);
    toolkit
        .into_iter()
        .flat_map(|bin| [bin.join("x64"), bin])
        .chain(context.conda_folders())
        .collect()
}

/// As NVIDIA's cuda-pathfinder does.
fn open_with_pathfinder(
    context: &ProbeContext,
    map: &mut LinkMap,
    library: Library,
    cuda: &Version,
    need: Need,
) -> Option<Handle> {
    let copies = |name: &str| context.copies_elsewhere(name, Some(cuda));
    let exists = |name: &str| context.loader.find(name).is_some() || !copies(name).is_empty();
    // It asks for no particular major, and looks into the wheels of the later one first.
    let own = file_name(library, cuda);
    let later = file_name(library, &Version::new(&[cuda.major().saturating_add(1)]));
    let is_in_wheel = copies(&later).iter().any(|copy| copy.origin == Origin::Wheel);
    let name = if is_in_wheel || (!exists(&own) && exists(&later)) { later } else { own };

    let (after_loader, before_loader): (Vec<_>, Vec<_>) = copies(&name)
        .into_iter()
        .partition(|copy| matches!(copy.origin, Origin::Toolkit | Origin::Path));
    if let Some(copy) = before_loader.first() {
        return map.open_file(&copy.path, need);
    }
    match after_loader.first() {
        Some(copy) if context.loader.find(&name).is_none() => map.open_file(&copy.path, need),
        _ => map.open_name(&name, Handle::default(), need),
    }
}
