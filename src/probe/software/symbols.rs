//! Does each library export what a file asks of it?
//!
//! Only the symbols of a framework, of the driver and of another package's own namespace are judged.
//! Any other may come from a library that the package loads first.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::distribution::is_library;
use crate::probe::binary::{Binary, Import};
use crate::probe::files;
use crate::snapshot::{Framework, FrameworkId, LoadFault};

/// How other code links a framework.
pub struct Interface {
    pub id: FrameworkId,
    /// Its libraries, without `lib` and any ending.
    stems: &'static [&'static str],
    /// As C++ encodes them.
    namespaces: &'static [&'static str],
    c_prefixes: &'static [&'static str],
}

const INTERFACES: [Interface; 2] = [
    Interface {
        id: FrameworkId::Torch,
        stems: &[
            "c10",
            "c10_cuda",
            "torch",
            "torch_cpu",
            "torch_cuda",
            "torch_cuda_cpp",
            "torch_cuda_cu",
            "torch_python",
        ],
        namespaces: &[
            "3c10",
            "4c10d",
            "2at",
            "5torch",
            "6caffe2",
            "8pybind116detail11type_casterIN2at",
        ],
        c_prefixes: &["aoti_torch_", "torch_"],
    },
    Interface {
        id: FrameworkId::Tensorflow,
        stems: &["tensorflow_framework", "tensorflow_cc"],
        namespaces: &["10tensorflow", "3tsl"],
        c_prefixes: &[],
    },
];

/// Nearly every extension imports it, and its last argument is a C++ string.
const TORCH_CHECK: &str = "_ZN3c106detail14torchCheckFailEPKcS2_jRK";

impl Interface {
    pub fn of_library(name: &str) -> Option<&'static Self> {
        let stem = crate::matrix::libraries::stem(name);
        INTERFACES.iter().find(|interface| interface.stems.contains(&stem))
    }

    pub fn provides(&self, import: &Import) -> bool {
        if let Some(file) = &import.file {
            return Self::of_library(file).is_some_and(|owner| owner.id == self.id);
        }
        self.has_name_like(&import.symbol)
    }

    fn has_name_like(&self, symbol: &str) -> bool {
        let Some(name) = without_marks(symbol) else {
            return self.c_prefixes.iter().any(|prefix| symbol.starts_with(prefix));
        };
        self.namespaces.iter().any(|namespace| name.starts_with(namespace))
    }
}

/// Before a C++ symbol's namespace stand marks for a nested name, a const method, or a class's tables.
fn without_marks(symbol: &str) -> Option<&str> {
    Some(symbol.strip_prefix("_Z")?.trim_start_matches(|c: char| c.is_ascii_uppercase()))
}

pub fn is_in_namespace_of(symbol: &str, library: &str) -> bool {
    let stem = crate::matrix::libraries::stem(library);
    let rest =
        without_marks(symbol).map(|name| name.trim_start_matches(|c: char| c.is_ascii_digit()));
    rest.and_then(|rest| rest.strip_prefix(stem))
        .is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

/// The libraries that were asked so far. Many files ask the same few, whose tables are large.
#[derive(Default)]
pub struct Providers {
    open: HashMap<PathBuf, Option<Binary>>,
    versions: HashMap<PathBuf, Option<BTreeSet<String>>>,
}

impl Providers {
    fn get(&mut self, path: &Path) -> Option<&Binary> {
        const MAX_OPEN: usize = 24;
        if self.open.len() >= MAX_OPEN && !self.open.contains_key(path) {
            self.open.clear();
        }
        self.open.entry(path.to_owned()).or_insert_with(|| Binary::open(path).ok()).as_ref()
    }

    /// The versions of symbols that a library defines, such as `GLIBC_2.34`.
    pub fn versions_of(&mut self, path: &Path) -> Option<&BTreeSet<String>> {
        let read = || Binary::open(path).ok()?.as_elf()?.defined_versions();
        self.versions.entry(path.to_owned()).or_insert_with(read).as_ref()
    }

    /// Those that none of the libraries exports. None if one of them cannot be read.
    pub fn lacking<'a>(
        &mut self,
        libraries: impl IntoIterator<Item = &'a Path>,
        mut wanted: Vec<Import>,
    ) -> Option<Vec<Import>> {
        for library in libraries {
            if wanted.is_empty() {
                break;
            }
            wanted = self.get(library)?.lacking(wanted)?;
        }
        Some(wanted)
    }
}

/// What a package's own libraries define under a framework's names. Any may be loaded first.
pub fn defined_by(libraries: impl Iterator<Item = Binary>) -> HashSet<String> {
    let is_frameworks = |symbol: &String| INTERFACES.iter().any(|one| one.has_name_like(symbol));
    libraries.flat_map(|library| library.global_exports()).filter(is_frameworks).collect()
}

pub fn framework_fault(missing: &[Import]) -> Option<LoadFault> {
    Some(LoadFault::FrameworkLacksSymbols {
        first: missing.first()?.symbol.clone(),
        count: missing.len(),
        other_abi: missing.iter().any(|import| import.symbol.starts_with(TORCH_CHECK)),
    })
}

/// `cuInit`, and not `cudaMalloc` or `cublasCreate`.
pub fn is_driver_function(import: &Import) -> bool {
    import.symbol.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// The libraries in a framework's own folder. Conda keeps PyTorch's with all the others.
pub fn own_libraries(framework: &Framework, conda: &[PathBuf]) -> Vec<(FrameworkId, PathBuf)> {
    let Some(folder) = framework.folder().map(files::path) else { return Vec::new() };
    let folder = match framework.id {
        FrameworkId::Torch => folder.join("lib"),
        FrameworkId::Tensorflow => folder,
        _ => return Vec::new(),
    };
    let is_its = |path: &PathBuf| {
        Interface::of_library(&files::name(path)).is_some_and(|one| one.id == framework.id)
    };
    let mut found = files::entries(folder);
    found.retain(|path| is_library(&files::name(path)));
    let has_core = found.iter().any(|path| is_its(path) && !files::name(path).contains("python"));
    if !has_core {
        found.extend(conda.iter().flat_map(files::entries).filter(is_its));
    }
    found.into_iter().map(|path| (framework.id, path)).collect()
}
