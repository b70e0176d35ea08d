//! Walks the headers of a `.nv_fatbin` section. Nothing is decompressed.
//!
//! ```text
//! container: 0 u32 magic | 6 u16 header size | 8 u64 size of its entries
//! entry:     0 u16 kind | 4 u32 header size | 8 u64 payload size | 24 u16 minor | 26 u16 major
//!            28 u32 architecture | 40 u64 flags
//! ```
//!
//! The version is that of the PTX, or of a cubin's format. CUDA 12 writes format 1.8 only for
//! Blackwell, and CUDA 13 for every GPU.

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
    ptx_counts: BTreeMap<Capability, usize>,
    /// The architectures of the first container, and of the one that is being read.
    first: BTreeSet<Capability>,
    current: BTreeSet<Capability>,
    /// How many in a row, from the start, have those of the first.
    like_first: usize,
    /// How many of the cubins for GPUs before Blackwell have the old format, and the new one.
    old_cubins: usize,
    new_cubins: usize,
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
            if at == container_end {
                kernels.end_container();
            }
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
    /// The CUDA release that wrote its PTX, or else the major that its cubins show.
    pub fn release(&self, matrix: &Matrix) -> Option<Version> {
        let by_ptx = self.newest_ptx_isa.as_ref().and_then(|isa| matrix.cuda.first_with_ptx(isa));
        by_ptx.or_else(|| (self.new_cubins > self.old_cubins).then(|| Version::new(&[13])))
    }

    /// The targets that a fair share of its kernels have. A statically linked library may bring
    /// kernels for other GPUs, and those do not make the binary run there.
    pub fn common_targets(&self) -> impl Iterator<Item = Target> {
        const ONE_IN: usize = 20;
        let most = self.counts.values().copied().max().unwrap_or(0).min(self.containers);
        let is_common = move |target: &Target| {
            let of_gpu = self.counts.get(&target.capability).copied().unwrap_or(0);
            let of_ptx: usize = self.ptx_counts.range(..=target.capability).map(|(_, n)| n).sum();
            of_gpu * ONE_IN >= most && (!target.ptx || of_ptx * ONE_IN >= most)
        };
        let common = Vec::from_iter(self.targets.iter().copied().filter(is_common));
        let oldest =
            self.oldest_of_own().filter(|own| common.iter().any(|one| one.capability == *own));
        common.into_iter().filter(move |target| Some(target.capability) >= oldest)
    }

    /// A linker puts a project's own sources before its libraries. If many at the start are for
    /// the same families of GPUs, the project was built for no older one.
    fn oldest_of_own(&self) -> Option<Capability> {
        const MANY: usize = 16;
        let (oldest, newest) = self.first.first().zip(self.first.last())?;
        (self.like_first >= MANY && oldest.major < newest.major).then_some(*oldest)
    }

    fn end_container(&mut self) {
        let own = std::mem::take(&mut self.current);
        if self.containers == 1 {
            self.first.clone_from(&own);
        }
        self.like_first += usize::from(self.like_first + 1 == self.containers && own == self.first);
    }

    /// The driver links separately compiled sources again from their PTX, if no cubin fits.
    pub fn add_ptx_of(&mut self, relocatable: Self) {
        let is_linked = |target: &Target| self.counts.contains_key(&target.capability);
        let ptx = relocatable.common_targets().filter(|target| target.ptx && is_linked(target));
        let ptx = Vec::from_iter(ptx);
        for (capability, count) in relocatable.ptx_counts {
            *self.ptx_counts.entry(capability).or_default() += count;
        }
        if !ptx.is_empty() {
            self.newest_ptx_isa = self.newest_ptx_isa.take().max(relocatable.newest_ptx_isa);
        }
        self.targets.extend(ptx);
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
        self.current.insert(capability);
        let version = [number(entry, 26..28) as u32, number(entry, 24..26) as u32];
        match (kind, version) {
            (PTX, isa) => {
                *self.ptx_counts.entry(capability).or_default() += 1;
                self.newest_ptx_isa = self.newest_ptx_isa.take().max(Some(Version::new(&isa)));
            }
            _ if capability.major >= 10 => {}
            (_, [1, minor]) if minor >= 8 => self.new_cubins += 1,
            _ => self.old_cubins += 1,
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
