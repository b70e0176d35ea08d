//! What is read of a package or a program beside its links.

use std::path::Path;

use crate::probe::binary::visit_pieces;
use crate::probe::software::conda::Record;
use crate::probe::software::metadata::Metadata;
use crate::probe::software::strings::{GpuSigns, no_cuda_in};
use crate::probe::software::wrapper::started_by;
use crate::snapshot::Snapshot;

/// Reading in pieces loses no byte, and each target comes back from a snapshot as it went in.
pub fn strings(bytes: &[u8]) -> usize {
    let mut again = Vec::new();
    visit_pieces(bytes, 32, |piece| again.extend_from_slice(piece));
    assert_eq!(again, bytes);
    let mut signs = GpuSigns::default();
    signs.add(bytes);
    for target in &signs.ptx {
        assert_eq!(target.to_string().parse(), Ok(*target));
    }
    signs.names.len() + signs.ptx.len() + no_cuda_in(bytes).iter().count()
}

pub fn conda_record(bytes: &[u8]) -> usize {
    let record = Record::parse(Path::new("/env/conda-meta/lib-x-1.0-cpu_0.json"), bytes).unwrap();
    assert!(record.is_cpu_build() && record.name() == "lib-x");
    let Record { depends, libraries, programs, metadata_folders, .. } = record;
    depends.len() + libraries.len() + programs.len() + metadata_folders.len()
}

/// Variables that refer to one another cannot make a word of any length.
pub fn wrapper(bytes: &[u8]) -> usize {
    let programs = started_by(&String::from_utf8_lossy(bytes), "/bin/app");
    assert!(programs.iter().all(|program| program.len() <= 4096));
    programs.len()
}

pub fn metadata(bytes: &[u8]) -> usize {
    let (metadata, machine) = (Metadata::parse(bytes), &Snapshot::unknown());
    let mut all = metadata.always(machine);
    all.extend(metadata.gpu_extras(machine).into_iter().flat_map(|(_, list)| list));
    all.extend(metadata.ranges_for("rmm", machine));
    for requirement in &all {
        assert!(requirement.allows("26.10.0") || !requirement.range().is_empty());
        requirement.extras();
    }
    all.len()
}
