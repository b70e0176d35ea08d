//! Binds a framework to the system's CUDA where no files can be followed: for a planned framework,
//! or an assumed toolkit. What the snapshot does not know is left out, and so is never missing.

use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Compiler, Search, profile};
use crate::matrix::{Behaviour, Matrix};
use crate::snapshot::{
    Build, Fact, FactKey, Framework, LibraryFile, LibraryUse, Need, Origin, Os, Ptxas, PtxasSearch,
    Snapshot, Toolkit,
};
use crate::util::units::Version;

/// Replaces what an installed framework takes from these parts of the system with `machine`'s.
pub fn use_system_of(
    framework: &mut Framework,
    machine: &Snapshot,
    matrix: &Matrix,
    replaces: impl Fn(FactKey) -> bool,
) {
    bind_libraries(framework, machine, |library| part_of_system(library).is_some_and(&replaces));
    if !profile(framework.id).compiler.is_xla() || framework.build.known().is_none() {
        return;
    }
    if replaces(FactKey::Cuda) || replaces(FactKey::Ptxas) {
        let candidates = framework.ptxas.drain(..).flat_map(|search| search.candidates);
        let own = candidates.filter(|ptxas| ptxas.origin.is_own()).collect();
        search_ptxas(framework, own, machine, matrix);
    }
    let has_own_libdevice =
        framework.libdevice.known().is_some_and(|file| file.contains("site-packages"));
    if replaces(FactKey::Cuda) && !has_own_libdevice {
        framework.libdevice = libdevice(framework, machine, matrix);
    }
}

fn part_of_system(library: &LibraryUse) -> Option<FactKey> {
    let kind = library.kind()?;
    let is_own = library.chosen.as_ref().is_some_and(|file| file.origin.is_own());
    let key = if kind == Library::Cudnn { FactKey::Cudnn } else { FactKey::Cuda };
    (library.need > Need::Optional && !is_own).then_some(key)
}

pub fn bind_libraries(
    framework: &mut Framework,
    machine: &Snapshot,
    is_from_system: impl Fn(&LibraryUse) -> bool,
) {
    let Some(build) = framework.build.known().cloned() else { return };
    let search = profile(framework.id).libraries.search;
    let is_found = |file: &LibraryFile| match search {
        Search::Loader => file.origin.on_loader_path(),
        Search::Toolkit { .. } => true,
    };
    framework.libraries.retain_mut(|library| {
        if !is_from_system(library) {
            return true;
        }
        let Some(mut copies) = copies(machine, &build, library) else { return false };
        library.chosen = copies.iter().position(is_found).map(|place| copies.remove(place));
        (library.others, library.fault) = (copies, None);
        true
    });
}

/// The system's copies of a library. None if that part of the system is unknown.
pub fn copies(machine: &Snapshot, build: &Build, library: &LibraryUse) -> Option<Vec<LibraryFile>> {
    if library.is(Library::Cudnn) {
        return cudnns(machine, build.cudnn.as_ref()?);
    }
    toolkit_libraries(machine, build.cuda.as_ref()?, library)
}

fn cudnns(machine: &Snapshot, built_with: &Version) -> Option<Vec<LibraryFile>> {
    let same_major = machine.cudnn.items().iter().filter(|cudnn| {
        cudnn.version.known().is_some_and(|version| version.major() == built_with.major())
    });
    let files = same_major.map(|cudnn| LibraryFile {
        path: cudnn.path.clone(),
        origin: cudnn.origin,
        version: cudnn.version.known().cloned(),
    });
    machine.cudnn.is_settled().then(|| files.collect())
}

/// The runtime stands for all of a toolkit's libraries.
fn toolkit_libraries(
    machine: &Snapshot,
    cuda: &Version,
    library: &LibraryUse,
) -> Option<Vec<LibraryFile>> {
    let serves = |file: &LibraryFile| {
        file.version.as_ref().is_some_and(|version| library.is_in_toolkit(version, cuda))
    };
    let in_toolkits = machine.toolkits.items().iter().filter_map(|toolkit| {
        let origin =
            if toolkit.origin == Origin::Assumed { Origin::Assumed } else { Origin::Toolkit };
        Some(LibraryFile {
            path: machine.host.os.join(toolkit.libraries.as_ref()?, &library.name),
            origin,
            version: toolkit.version.clone(),
        })
    });
    machine
        .toolkits
        .is_settled()
        .then(|| machine.runtimes.iter().cloned().chain(in_toolkits).filter(serves).collect())
}

/// The toolkits that XLA looks into by itself.
fn xla_roots<'a>(
    framework: &'a Framework,
    machine: &'a Snapshot,
    matrix: &'a Matrix,
) -> impl Iterator<Item = &'a Toolkit> {
    machine.toolkits.items().iter().filter(|toolkit| {
        toolkit.origin == Origin::Assumed
            || toolkit.root.starts_with("/usr/local/cuda")
            || machine.host.os == Os::Windows
            || (toolkit.origin == Origin::CudaHome
                && matrix.xla.has(framework, Behaviour::ReadsCudaHome))
            || (toolkit.origin == Origin::Conda
                && matrix.xla.has(framework, Behaviour::SearchesConda))
    })
}

pub fn search_ptxas(
    framework: &mut Framework,
    own: Vec<Ptxas>,
    machine: &Snapshot,
    matrix: &Matrix,
) {
    if own.is_empty() && !machine.ptxas.is_settled() {
        return;
    }
    let is_found = |ptxas: &&Ptxas| {
        ptxas.origin != Origin::Toolkit
            || xla_roots(framework, machine, matrix)
                .any(|root| root.ptxas.as_ref() == Some(&ptxas.path))
    };
    let systems: Vec<Ptxas> = machine.ptxas.items().iter().filter(is_found).cloned().collect();
    let own_first = profile(framework.id).compiler == Compiler::XlaForAll
        && matrix.xla.has(framework, Behaviour::FiltersPtxas);
    let candidates = if own_first { [own, systems].concat() } else { [systems, own].concat() };
    framework.ptxas = vec![PtxasSearch { candidates, ..PtxasSearch::default() }];
}

pub fn libdevice(framework: &Framework, machine: &Snapshot, matrix: &Matrix) -> Fact<String> {
    let is_overridden =
        machine.variable("XLA_FLAGS").is_some_and(|flags| flags.contains("cuda_data_dir"))
            || machine.variable("CUDA_ROOT").is_some();
    let mut files = xla_roots(framework, machine, matrix).filter_map(|root| root.libdevice.clone());
    match files.find(|file| file.contains("nvvm")) {
        Some(file) => Fact::Known(file),
        None if is_overridden || !machine.toolkits.is_settled() => Fact::Skipped,
        None => Fact::Absent,
    }
}
