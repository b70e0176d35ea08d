//! Which of a package's files are to be examined.

use std::path::{Path, PathBuf};

use crate::matrix::libraries::is_nvidias;
use crate::probe::binary::Binary;
use crate::probe::files;
use crate::probe::frameworks::ProbeContext;
use crate::probe::software::distribution::Distribution;
use crate::probe::software::file;
use crate::probe::software::metadata::Metadata;
use crate::probe::software::symbols::Interface;
use crate::snapshot::FrameworkId;

/// Those that use the GPU or a framework, or may do so and cannot be read. If the package
/// `is_named` and has none, all its files.
pub fn of(context: &ProbeContext, distribution: &Distribution, is_named: bool) -> Vec<PathBuf> {
    let (mut wanted, mut plain, mut damaged) = (Vec::new(), Vec::new(), Vec::new());
    for path in &distribution.libraries {
        let name = files::name(path);
        if is_nvidias(&name) || Interface::of_library(&name).is_some() {
            continue;
        }
        match Binary::open(path) {
            Ok(binary) if file::uses_gpu_or_framework(&binary, &binary.links(path)) => &mut wanted,
            Ok(_) => &mut plain,
            Err(_) if !path.exists() || file::is_cut_short(path) => &mut damaged,
            Err(_) => continue,
        }
        .push(path.clone());
    }
    if wanted.is_empty() && is_named {
        wanted = plain;
    }
    let uses_framework = || {
        let metadata = Metadata::read(&files::path(&distribution.package.metadata));
        metadata.required().any(|name| FrameworkId::of_distribution(&name).is_some())
    };
    if !damaged.is_empty() && (!wanted.is_empty() || is_named || uses_framework()) {
        wanted.append(&mut damaged);
    }
    // Some wheels carry a stray module for another Python, which is never imported.
    if wanted.iter().any(|path| !is_for_another_python(context, path)) {
        wanted.retain(|path| !is_for_another_python(context, path));
    }
    wanted
}

fn is_for_another_python(context: &ProbeContext, path: &Path) -> bool {
    let name = files::name(path);
    let tag = name.split_once(".cpython-").or_else(|| name.split_once(".cp"));
    let Some(((_, tag), python)) = tag.zip(context.python.version.as_ref()) else { return false };
    tag.starts_with('3') && !tag.starts_with(&format!("3{}", python.minor()))
}
