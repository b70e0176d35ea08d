//! Where XLA looks for ptxas, libdevice and its optional libraries.
//!
//! ptxas: the data folder, PATH, then each root (PATH comes first in old releases). libdevice:
//! `nvvm/libdevice` under the data folder and each root, never PATH, and last the current folder.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

use super::{ProbeContext, PtxasPath};
use crate::matrix::Behaviour;
use crate::matrix::libraries::Library;
use crate::probe::files;
use crate::probe::link_map::{Handle, LinkMap};
use crate::snapshot::{Fact, Framework, Need, Origin, Os, PtxasSearch};
use crate::util::units::Version;

impl ProbeContext {
    /// `data_folder` is the framework's own choice, which overrides `XLA_FLAGS`.
    pub(super) fn follow_xla(
        &self,
        framework: &mut Framework,
        data_folder: Option<PtxasPath>,
        built_in: Option<&str>,
    ) {
        let data_folder = data_folder
            .or_else(flagged_data_folder)
            .unwrap_or(("./cuda_sdk_lib".into(), Origin::OwnPath));
        let roots = self.roots(framework, built_in);
        let places = self.ptxas_places(framework, &data_folder, &roots);
        let search = self.search_ptxas(framework, PtxasSearch::default(), places);
        framework.ptxas.extend(search);
        framework.libdevice = self.libdevice(framework, &data_folder, &roots);
    }

    fn ptxas_places(
        &self,
        framework: &Framework,
        data_folder: &PtxasPath,
        roots: &[PtxasPath],
    ) -> Vec<PtxasPath> {
        let in_bin = |(root, origin): &PtxasPath| {
            (root.join("bin").join(format!("ptxas{EXE_SUFFIX}")), *origin)
        };
        let on_path =
            which::which_all("ptxas").into_iter().flatten().map(|path| (path, Origin::Path));
        let mut places: Vec<PtxasPath> = if self.matrix.xla.has(framework, Behaviour::FiltersPtxas)
        {
            [in_bin(data_folder)].into_iter().chain(on_path).collect()
        } else {
            on_path.take(1).chain([in_bin(data_folder)]).collect()
        };
        places.extend(roots.iter().map(in_bin));
        places
    }

    fn libdevice(
        &self,
        framework: &Framework,
        data_folder: &PtxasPath,
        roots: &[PtxasPath],
    ) -> Fact<String> {
        let places = [data_folder].into_iter().chain(roots);
        let folders: Vec<PathBuf> = places.map(|(root, _)| root.join("nvvm/libdevice")).collect();
        self.session.note_searched(&format!("libdevice by {}", framework.id), &folders);
        // The first folder that exists wins, even if it is empty.
        let folder = folders.into_iter().find(|folder| folder.is_dir());
        let file = folder.unwrap_or_else(|| ".".into()).join("libdevice.10.bc");
        if file.is_file() { Fact::Known(files::text(file)) } else { Fact::Absent }
    }

    fn roots(&self, framework: &Framework, built_in: Option<&str>) -> Vec<PtxasPath> {
        let has = |behaviour| self.matrix.xla.has(framework, behaviour);
        let mut roots = Vec::new();
        if has(Behaviour::ReadsCudaHome) {
            roots.extend(files::variable_path("CUDA_HOME").map(|root| (root, Origin::CudaHome)));
        }
        if let Some(root) = built_in.filter(|root| !root.is_empty()) {
            roots.push((root.into(), Origin::DefaultFolder));
        }
        roots.push(("/usr/local/cuda".into(), Origin::DefaultFolder));
        if has(Behaviour::SearchesOptCuda) {
            roots.push(("/opt/cuda".into(), Origin::DefaultFolder));
        }
        let Some(package) = framework.folder().map(files::path) else { return roots };
        if has(Behaviour::SearchesWheels) {
            roots.push((package.with_file_name(compiler_wheel_folder(framework)), Origin::Wheel));
        }
        if has(Behaviour::SearchesConda) {
            roots.extend(package.ancestors().nth(4).map(|prefix| (prefix.into(), Origin::Conda)));
        }
        roots
    }
}

fn compiler_wheel_folder(framework: &Framework) -> String {
    match framework.cuda().map(Version::major) {
        Some(major @ 13..) => format!("nvidia/cu{major}"),
        _ => "nvidia/cuda_nvcc".to_owned(),
    }
}

/// The libraries that XLA uses if they are there.
pub fn open_optional_libraries(map: &mut LinkMap, opener: Handle, cuda: &Version) {
    for name in [
        Library::Nccl.file_name(Os::Linux, &Version::new(&[2])),
        Library::NvJitLink.file_name(Os::NATIVE, cuda),
        Library::Nvrtc.file_name(Os::NATIVE, cuda),
    ] {
        map.attempt(|map| map.open_name(&name, opener, Need::Optional));
    }
}

fn flagged_data_folder() -> Option<PtxasPath> {
    let flags = std::env::var("XLA_FLAGS").ok()?;
    let value = flags.rsplit_once("--xla_gpu_cuda_data_dir=")?.1;
    let folder = match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split(quote).next()?,
        _ => value.split_whitespace().next()?,
    };
    Some((folder.into(), Origin::Variable))
}
