//! Libraries, and the loader's cache.

use std::io::{Cursor, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::probe::binary::{self, Binary, Import, Kernels, Links, MAX_LINKS};
use crate::probe::loader_cache;
use crate::probe::software::strings::GpuSigns;
use crate::snapshot::Os;

/// The answer does not depend on where in its file the section lies.
pub fn fatbin(bytes: &[u8]) -> usize {
    let read = |margin: &[u8]| {
        let (file, start) = ([margin, bytes, margin].concat(), margin.len() as u64);
        binary::fatbin::read(&mut Cursor::new(file), start..start + bytes.len() as u64)
    };
    let kernels = read(&[]);
    assert_eq!(kernels, read(&[2; 64]), "it read outside its section");
    count_targets(kernels)
}

pub fn elf(bytes: &[u8]) -> usize {
    let file = file_of(bytes);
    binary::elf::is_for_another_processor(file.path());
    let Ok(library) = Binary::open_as(file.path(), Os::Linux) else { return 0 };
    let elf = library.as_elf().unwrap();
    count_contents(&library, file.path())
        + elf.needed_versions().map_or(0, |needed| needed.len())
        + elf.defined_versions().map_or(0, |defined| defined.len())
}

pub fn pe(bytes: &[u8]) -> usize {
    let file = file_of(bytes);
    let is_32_bit = binary::pe::is_32_bit(file.path());
    let Ok(library) = Binary::open_as(file.path(), Os::Windows) else { return 0 };
    assert!(!is_32_bit);
    count_contents(&library, file.path()) + binary::pe::full_version(file.path()).iter().count()
}

fn count_contents(library: &Binary, path: &Path) -> usize {
    library.arch();
    GpuSigns::of(library, path);
    count_lacking(library.imports(), |wanted| library.lacking(wanted))
        + usize::from(library.mentions("12.") == Some(true))
        + count_links(&library.links(path))
        + count_targets(library.kernels(path))
        + library.exported_u32("version").iter().count()
        + library.find_constant_text(|text| text.starts_with("12.")).iter().count()
}

/// Cutting a cache short loses entries, and invents none.
pub fn loader_cache(bytes: &[u8]) -> usize {
    let entries = loader_cache::parse(bytes);
    let mut rest = entries.iter();
    for entry in loader_cache::parse(&bytes[..bytes.len() * 7 / 8]) {
        assert!(rest.any(|whole| *whole == entry), "{entry:?}");
    }
    entries.len()
}

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// Only what was asked for can be missing.
fn count_lacking(
    wanted: Vec<Import>,
    lacking: impl Fn(Vec<Import>) -> Option<Vec<Import>>,
) -> usize {
    let missing = lacking(wanted.clone()).unwrap_or_default();
    assert!(missing.len() <= wanted.len());
    missing.len()
}

fn count_links(links: &Links) -> usize {
    assert!(links.needed.len() <= MAX_LINKS);
    links.needed.len()
}

/// Each must come back from a snapshot as it went in.
fn count_targets(kernels: Option<Kernels>) -> usize {
    let kernels = kernels.unwrap_or_default();
    assert!(kernels.common_targets().all(|target| kernels.targets.contains(&target)));
    assert_eq!(kernels.common_targets().next().is_some(), !kernels.targets.is_empty());
    let targets = kernels.targets;
    for target in &targets {
        assert_eq!(target.to_string().parse(), Ok(*target));
    }
    targets.len()
}
