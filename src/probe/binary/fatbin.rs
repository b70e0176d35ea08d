//! Walks the headers of a `.nv_fatbin` section. Nothing is decompressed.
//!
//! ```text
//! container: 0 u32 magic | 6 u16 header size | 8 u64 size of its entries
//! entry:     0 u16 kind | 4 u32 header size | 8 u64 payload size | 24 u16 PTX minor | 26 u16 PTX major
//!            28 u32 architecture | 40 u64 flags
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use crate::matrix::Matrix;
use crate::util::units::{Capability, Suffix, Target, Version};

const MAGIC: u64 = 0xBA55_ED50;
const CONTAINER_HEADER: usize = 16;
const ENTRY_HEADER: usize = 48;
const PTX: u64 = 1;
const CUBIN: u64 = 2;
const EXACT: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;
/// The largest real libraries contain some tens of thousands.
const MAX_HEADERS: usize = 1_000_000;

/// The GPU code in a binary.
#[derive(Debug, Default, PartialEq)]
pub struct Kernels {
    pub targets: BTreeSet<Target>,
    pub newest_ptx_isa: Option<Version>,
    /// One for each source file that was compiled.
    containers: usize,
    /// How many of them have code for each architecture.
    counts: BTreeMap<Capability, usize>,
}

/// None when the section is damaged: half a list would be taken for the whole.
pub fn read(file: &mut (impl Read + Seek), section: Range<u64>) -> Option<Kernels> {
    let mut kernels = Kernels::default();
    let (mut at, mut container_end) = (section.start, section.start);
    for _ in 0..MAX_HEADERS {
        if at < container_end {
            let entry = read_at(file, at)?;
            at = entry_end(&entry, at).filter(|end| *end <= container_end)?;
            kernels.add(&entry);
            continue;
        }
        if at.saturating_add(CONTAINER_HEADER as u64) > section.end {
            return Some(kernels);
        }
        let container = read_at(file, at)?;
        // Linkers pad between containers with zeros.
        let padding = container.iter().take_while(|byte| **byte == 0).count();
        if padding > 0 {
            at += padding as u64;
            continue;
        }
        let entries = entries_of(&container, at).filter(|entries| entries.end <= section.end)?;
        (at, container_end) = (entries.start, entries.end);
        kernels.containers += 1;
    }
    None
}

fn entries_of(container: &[u8; CONTAINER_HEADER], at: u64) -> Option<Range<u64>> {
    if number(container, 0..4) != MAGIC {
        return None;
    }
    let start = at.checked_add(number(container, 6..8).max(CONTAINER_HEADER as u64))?;
    Some(start..start.checked_add(number(container, 8..16))?)
}

fn entry_end(entry: &[u8; ENTRY_HEADER], at: u64) -> Option<u64> {
    let header_size = number(entry, 4..8);
    if header_size < ENTRY_HEADER as u64 {
        return None;
    }
    at.checked_add(header_size)?.checked_add(number(entry, 8..16))
}

impl Kernels {
    /// The CUDA release that wrote its PTX.
    pub fn release(&self, matrix: &Matrix) -> Option<Version> {
        let (mut releases, isa) = (matrix.cuda.release.iter(), self.newest_ptx_isa.as_ref()?);
        releases.find(|(_, row)| row.ptx == *isa).map(|(release, _)| release.clone())
    }

    /// The targets that a fair share of its kernels have. A statically linked library may bring a
    /// few kernels for other GPUs, and those do not make the binary run there.
    pub fn common_targets(&self) -> impl Iterator<Item = Target> {
        const ONE_IN: usize = 20;
        let count = |target: &Target| self.counts.get(&target.capability).copied().unwrap_or(0);
        let most = self.counts.values().copied().max().unwrap_or(0).min(self.containers);
        self.targets.iter().copied().filter(move |target| count(target) * ONE_IN >= most)
    }

    fn add(&mut self, entry: &[u8]) {
        let (kind, flags) = (number(entry, 0..2), number(entry, 40..48));
        let (PTX | CUBIN, Ok(architecture @ 10..)) = (kind, u16::try_from(number(entry, 28..32)))
        else {
            return;
        };
        let suffix = match (flags & EXACT, flags & FAMILY) {
            (0, 0) => Suffix::None,
            (0, _) => Suffix::Family,
            _ => Suffix::Exact,
        };
        let capability = Capability::from_sm_number(architecture);
        self.targets.insert(Target { ptx: kind == PTX, capability, suffix });
        *self.counts.entry(capability).or_default() += 1;
        if kind == PTX {
            let isa = Version::new(&[number(entry, 26..28) as u32, number(entry, 24..26) as u32]);
            self.newest_ptx_isa = self.newest_ptx_isa.take().max(Some(isa));
        }
    }
}

fn read_at<const LENGTH: usize>(
    file: &mut (impl Read + Seek),
    offset: u64,
) -> Option<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
    Some(bytes)
}

fn number(bytes: &[u8], place: Range<usize>) -> u64 {
    bytes[place].iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}
