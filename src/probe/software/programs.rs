//! Reads a native program and the libraries that it loads.

use std::path::{Path, PathBuf};

use super::distribution::is_library;
use super::file;
use super::symbols::{Interface, Providers};
use crate::matrix::libraries::is_nvidias;
use crate::probe::binary::{self, Binary};
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::frameworks::libraries::Requester;
use crate::probe::link_map::{Handle, LinkMap};
use crate::snapshot::{Failure, LoadFault, NativeFile, Need, Software};

/// A program to read.
#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    /// If not, it is only the command of `run`, which may have nothing to do with GPUs.
    pub is_named: bool,
}

pub fn read_all(context: &ProbeContext, programs: &[Program]) -> Vec<Software> {
    programs.iter().filter_map(|program| read(context, program)).collect()
}

fn read(context: &ProbeContext, program: &Program) -> Option<Software> {
    let path = files::real(&program.path);
    let mut software = Software {
        name: files::name(&program.path),
        location: files::text(&path),
        ..Software::default()
    };
    let binary = match open(&path) {
        Ok(binary) => binary,
        Err(failure) => {
            let fault = match damage(&path, &failure) {
                Some(reason) => LoadFault::Damaged { reason: reason.to_owned() },
                None => LoadFault::Unreadable { failure },
            };
            let faults = vec![fault];
            software.files.push(NativeFile {
                path: files::text(&path),
                faults,
                ..NativeFile::default()
            });
            return (program.is_named || file::is_cut_short(&path)).then_some(software);
        }
    };
    let links = binary.links(&path);
    let before = LinkMap::new(&context.loader, &path, &[], &[]).exploring(&[]);
    let mut map = before.clone();
    for name in &links.needed {
        map.open_name(name, Handle::default(), Need::Required);
    }
    let lacks_plugin = open_plugins(context, &mut map, &before, &path);

    let mut providers = Providers::default();
    let mut uses_gpu = false;
    for (place, (path, links)) in
        [(path.as_path(), &links)].into_iter().chain(map.files_since(&before)).enumerate()
    {
        let binary =
            Binary::open(path).ok().filter(|_| place == 0 || !is_nvidias(&files::name(path)));
        let Some(binary) = binary else { continue };
        let mut native = file::describe(context, path, &binary, links);
        native.faults.extend(file::system_fault(&map, &mut providers, &binary));
        let is_gpu_file = file::uses_gpu_or_framework(&binary, links);
        if is_gpu_file {
            native.faults.extend(file::driver_fault(
                context,
                &mut providers,
                links,
                &binary.imports(),
            ));
        }
        uses_gpu |= is_gpu_file;
        if place == 0 || is_gpu_file || !native.faults.is_empty() {
            software.files.push(native);
        }
    }
    software.is_cpu_build = lacks_plugin && !uses_gpu;
    let cuda = software.cuda().cloned();
    let own: &mut NativeFile = software.files.first_mut()?;
    own.libraries =
        file::broken_libraries(context, &map, Requester { cuda: cuda.as_ref(), folder: None });
    (program.is_named || uses_gpu || software.is_cpu_build).then_some(software)
}

fn open(path: &Path) -> Result<Binary, Failure> {
    let refuse = |reason| Err(Failure::unreadable(format!("reading {}", path.display()), reason));
    if binary::is_for_another_processor(path) {
        return refuse("it is for another kind of processor");
    }
    let binary = Binary::open(path)?;
    let links_framework =
        binary.links(path).needed.iter().any(|name| Interface::of_library(name).is_some());
    if links_framework && is_library(&files::name(path)) {
        return refuse("it loads only inside a framework; name its package with --for");
    }
    Ok(binary)
}

/// Why a file that does not open is certainly broken. None if it may still run, as a script or
/// under an emulator.
fn damage(path: &Path, failure: &Failure) -> Option<&'static str> {
    const SMALLEST_HEADER: usize = 52;
    let start = files::read_start(path, 256).ok()?;
    let text = String::from_utf8_lossy(&start);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let lacks_header = start.len() < SMALLEST_HEADER && file::is_cut_short(path);
    if lacks_header || failure.detail == binary::INCOMPLETE {
        return Some("It is cut short.");
    }
    if text.starts_with('<') || text.starts_with("{\"") {
        return Some("It is a web page or a server's message, and no program.");
    }
    text.starts_with(files::LFS_POINTER).then_some("It is only a Git LFS pointer.")
}

/// Opens the GPU back ends that lie beside the program. True if it has back ends, but none for a GPU.
fn open_plugins(
    context: &ProbeContext,
    map: &mut LinkMap,
    before: &LinkMap,
    program: &Path,
) -> bool {
    let mut lacks_one = false;
    for (library, plugins) in &context.matrix.packages().plugins {
        let stem_of = |path: &Path| crate::matrix::libraries::stem(&files::name(path)).to_owned();
        let loaded: Vec<PathBuf> =
            map.files_since(before).map(|(path, _)| path.to_owned()).collect();
        let Some(host) = loaded.iter().find(|path| stem_of(path) == *library) else { continue };
        if loaded.iter().any(|path| stem_of(path) == plugins.cuda) {
            continue;
        }
        let folders = [program, host].into_iter().filter_map(Path::parent);
        let beside: Vec<PathBuf> = folders.flat_map(files::entries).collect();
        if let Some(plugin) = beside.iter().find(|path| stem_of(path) == plugins.cuda) {
            map.open_file(plugin, Need::Required);
            continue;
        }
        // Without its CPU back end in sight, it keeps its back ends somewhere else.
        let has = |test: &dyn Fn(&str) -> bool| {
            loaded.iter().chain(&beside).any(|path| test(&stem_of(path)))
        };
        lacks_one |= has(&|stem| stem.starts_with(&plugins.cpu))
            && !has(&|stem| plugins.other_gpus.iter().any(|other| other == stem));
    }
    lacks_one
}
