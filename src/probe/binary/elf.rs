//! ELF, the format of Linux.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use object::elf::{self, FileHeader64};
use object::read::elf::{
    Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym, Version,
};
use object::{LittleEndian as Le, ReadCache, ReadRef};

use super::{Bytes, INCOMPLETE, Import, Links, MAX_LINKS, MAX_TABLE_BYTES};
use crate::probe::files;

const MAX_SEARCH_PATH_BYTES: u64 = 128 << 10;

type Sections<'a> = SectionTable<'a, FileHeader64<Le>, &'a ReadCache<Bytes>>;

/// A 64-bit little-endian ELF library, as on every processor that CUDA runs on.
pub struct Elf {
    pub(super) data: ReadCache<Bytes>,
}

impl Elf {
    /// Refuses only what the loader would refuse, or die on.
    pub(super) fn read(data: ReadCache<Bytes>) -> Result<Self, &'static str> {
        let length = (&data).len().unwrap_or(0);
        let header =
            FileHeader64::<Le>::parse(&data).map_err(|_| "it is not a 64-bit ELF library")?;
        let segments = header.program_headers(Le, &data).map_err(|_| INCOMPLETE)?;
        let whole = segments
            .iter()
            .all(|segment| segment.p_offset(Le).saturating_add(segment.p_filesz(Le)) <= length);
        if whole { Ok(Self { data }) } else { Err(INCOMPLETE) }
    }

    pub(super) fn arch(&self) -> Option<&'static str> {
        match FileHeader64::<Le>::parse(&self.data).ok()?.e_machine(Le) {
            elf::EM_X86_64 => Some("x86_64"),
            elf::EM_AARCH64 => Some("aarch64"),
            _ => None,
        }
    }

    fn sections(&self) -> Option<Sections<'_>> {
        // A count of zero means one kept elsewhere, with no upper bound.
        let header =
            FileHeader64::<Le>::parse(&self.data).ok().filter(|header| header.e_shnum(Le) > 0)?;
        let sections = header.section_headers(Le, &self.data).ok()?;
        let names = sections.get(header.shstrndx(Le, &self.data).ok()? as usize)?;
        let mut read_whole = sections
            .iter()
            .filter(|section| section.sh_type(Le) == elf::SHT_DYNAMIC)
            .chain([names]);
        if read_whole.any(|table| table.sh_size(Le) > MAX_TABLE_BYTES) {
            return None;
        }
        header.sections(Le, &self.data).ok()
    }

    /// The sections, if the symbol tables are small enough to keep in memory.
    fn sections_with_symbols(&self) -> Option<Sections<'_>> {
        let sections = self.sections()?;
        let kinds = [
            elf::SHT_DYNSYM,
            elf::SHT_GNU_VERSYM,
            elf::SHT_GNU_VERDEF,
            elf::SHT_GNU_VERNEED,
            elf::SHT_GNU_HASH,
        ];
        let tables = sections.iter().filter(|section| kinds.contains(&section.sh_type(Le)));
        let mut with_links =
            tables.flat_map(|table| [Some(table), sections.section(table.link(Le)).ok()]).flatten();
        with_links.all(|table| table.sh_size(Le) <= MAX_TABLE_BYTES).then_some(sections)
    }

    /// `path` is where the loader found it, which is what `$ORIGIN` stands for.
    pub fn links(&self, path: &Path) -> Links {
        let mut links = Links::default();
        let origin = files::text(path.parent().unwrap_or(path));
        let folders = |list: String| {
            list.replace("${ORIGIN}", &origin)
                .replace("$ORIGIN", &origin)
                .split(':')
                .map(files::path)
                .collect()
        };
        for (tag, text) in self.dynamic_texts().unwrap_or_default() {
            match tag {
                elf::DT_NEEDED => links.needed.push(text),
                elf::DT_SONAME => links.soname = Some(text),
                elf::DT_RPATH => links.rpath = folders(text),
                _ => links.runpath = Some(folders(text)),
            }
        }
        links
    }

    /// Reads these few strings one by one: the table that contains them can be many megabytes.
    fn dynamic_texts(&self) -> Option<Vec<(elf::DynamicTag, String)>> {
        let sections = self.sections()?;
        let (entries, strings) = sections.dynamic(Le, &self.data).ok()??;
        let (start, size) = sections.section(strings).ok()?.file_range(Le)?;
        let text_within = |offset: u64, length: u64| {
            let length = size.checked_sub(offset)?.min(length);
            let bytes = self.data.read_bytes_at(start.checked_add(offset)?, length).ok()?;
            Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned())
        };
        // Nearly all are short, but TensorFlow's RUNPATH is over 20 KiB.
        let text = |offset| {
            text_within(offset, 256).or_else(|| text_within(offset, MAX_SEARCH_PATH_BYTES))
        };
        let tags = [elf::DT_NEEDED, elf::DT_SONAME, elf::DT_RPATH, elf::DT_RUNPATH];
        let wanted = entries.iter().filter(|entry| tags.contains(&entry.d_tag(Le))).take(MAX_LINKS);
        Some(wanted.filter_map(|entry| Some((entry.d_tag(Le), text(entry.d_val(Le))?))).collect())
    }

    /// Shows each dynamic symbol with its name and version.
    fn visit_symbols<'a>(
        &'a self,
        undefined: bool,
        mut visit: impl FnMut(&str, Option<&Version<'a>>),
    ) -> Option<()> {
        let sections = self.sections_with_symbols()?;
        let symbols = sections
            .symbols(Le, &self.data, elf::SHT_DYNSYM)
            .ok()
            .filter(|symbols| !symbols.is_empty())?;
        let versions = sections.versions(Le, &self.data).ok()?.unwrap_or_default();
        // A weak import need not be there.
        let wanted = symbols.enumerate().filter(|(_, symbol)| {
            symbol.is_undefined(Le) == undefined && !(undefined && symbol.is_weak())
        });
        for (index, symbol) in wanted {
            if let Ok(Ok(name)) = symbols.symbol_name(Le, symbol).map(str::from_utf8) {
                visit(
                    name,
                    versions.version(versions.version_index(Le, index).index()).ok().flatten(),
                );
            }
        }
        Some(())
    }

    pub fn imports(&self) -> Vec<Import> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut imports = Vec::new();
        self.visit_symbols(true, |symbol, version| {
            imports.push(Import {
                symbol: symbol.to_owned(),
                file: version.and_then(Version::file).map(text),
                version: version.map(|version| text(version.name())),
            });
        });
        imports
    }

    pub fn exports(&self) -> Vec<String> {
        let mut exports = Vec::new();
        self.visit_symbols(false, |symbol, _| exports.push(symbol.to_owned()));
        exports
    }

    /// Those of `wanted` that it does not export. None when its table cannot be read.
    pub fn lacking(&self, mut wanted: Vec<Import>) -> Option<Vec<Import>> {
        let sections = self.sections_with_symbols()?;
        let symbols = sections.symbols(Le, &self.data, elf::SHT_DYNSYM).ok()?;
        let versions = sections.versions(Le, &self.data).ok()?.unwrap_or_default();
        let Some((hashes, _)) = sections.gnu_hash(Le, &self.data).ok()? else {
            return self.lacking_by_search(wanted);
        };
        wanted.retain(|import| {
            let name = import.symbol.as_bytes();
            let found = hashes.find(Le, name, elf::gnu_hash(name), None, &symbols, &versions);
            let Some((index, _)) = found else { return true };
            let version = versions.version(versions.version_index(Le, index).index());
            !is_match(import, version.ok().flatten())
        });
        // The hash gives only a symbol's default version.
        if wanted.iter().any(|import| import.version.is_some()) {
            return self.lacking_by_search(wanted);
        }
        Some(wanted)
    }

    fn lacking_by_search(&self, wanted: Vec<Import>) -> Option<Vec<Import>> {
        let mut missing: BTreeMap<String, Import> =
            wanted.into_iter().map(|import| (import.symbol.clone(), import)).collect();
        self.visit_symbols(false, |symbol, version| {
            if missing.get(symbol).is_some_and(|import| is_match(import, version)) {
                missing.remove(symbol);
            }
        })?;
        Some(missing.into_values().collect())
    }

    /// Each library that it needs a symbol version of, and that version: `libc.so.6`, `GLIBC_2.34`.
    pub fn needed_versions(&self) -> Option<Vec<(String, String)>> {
        let sections = self.sections_with_symbols()?;
        let (needs, link) = sections.gnu_verneed(Le, &self.data).ok()??;
        let strings = sections.strings(Le, &self.data, link).ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut needed = Vec::new();
        for (need, versions) in needs.map_while(Result::ok).take(MAX_LINKS) {
            let file = text(need.file(Le, strings).ok()?);
            for version in versions.map_while(Result::ok).take(MAX_LINKS) {
                if !version.vna_flags.get(Le).contains(elf::VER_FLG_WEAK) {
                    needed.push((file.clone(), text(version.name(Le, strings).ok()?)));
                }
            }
        }
        Some(needed)
    }

    pub fn defined_versions(&self) -> Option<BTreeSet<String>> {
        let sections = self.sections_with_symbols()?;
        let (definitions, link) = sections.gnu_verdef(Le, &self.data).ok()??;
        let strings = sections.strings(Le, &self.data, link).ok()?;
        let mut defined = BTreeSet::new();
        for (_, mut names) in definitions.map_while(Result::ok).take(MAX_LINKS) {
            let name = names.next().ok()??.name(Le, strings).ok()?;
            defined.insert(String::from_utf8_lossy(name).into_owned());
        }
        Some(defined)
    }

    pub(super) fn section_range(&self, name: &str) -> Option<Range<u64>> {
        let (start, size) =
            self.sections()?.section_by_name(Le, name.as_bytes())?.1.file_range(Le)?;
        Some(start..start.checked_add(size)?)
    }

    /// `.rodata`, with the sections such as `.rodata.str1.1` that some linkers leave after it.
    pub(super) fn constants_range(&self) -> Option<Range<u64>> {
        let sections = self.sections()?;
        let is_constant = |one: &&_| {
            sections.section_name(Le, one).is_ok_and(|name| name.starts_with(b".rodata"))
        };
        let ranges = || sections.iter().filter(is_constant).filter_map(|one| one.file_range(Le));
        let end = ranges().filter_map(|(start, size)| start.checked_add(size)).max()?;
        Some(ranges().map(|(start, _)| start).min()?..end)
    }

    /// The value of an exported 4-byte variable.
    pub fn exported_u32(&self, name: &str) -> Option<u32> {
        let symbols =
            self.sections_with_symbols()?.symbols(Le, &self.data, elf::SHT_DYNSYM).ok()?;
        let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined(Le));
        let address = defined
            .find(|symbol| symbols.symbol_name(Le, symbol) == Ok(name.as_bytes()))?
            .st_value(Le);
        let segments =
            FileHeader64::<Le>::parse(&self.data).ok()?.program_headers(Le, &self.data).ok()?;
        let offset = segments
            .iter()
            .filter(|segment| segment.p_type(Le) == elf::PT_LOAD)
            .find_map(|segment| {
                let within = address
                    .checked_sub(segment.p_vaddr(Le))
                    .filter(|within| *within < segment.p_filesz(Le))?;
                segment.p_offset(Le).checked_add(within)
            })?;
        Some(u32::from_le_bytes(*self.data.read_bytes_at(offset, 4).ok()?.first_chunk()?))
    }
}

/// An export without a version matches any.
fn is_match(import: &Import, exported: Option<&Version>) -> bool {
    let versions = import.version.as_ref().zip(exported);
    versions.is_none_or(|(wanted, have)| wanted.as_bytes() == have.name())
}

/// From a name such as `libcudart.so.11.8.89`. A soname's one or two numbers name only a line.
pub fn full_version(file: &Path) -> Option<crate::util::units::Version> {
    crate::util::units::Version::leading(files::name(file).split_once(".so.")?.1)
        .filter(|version| version.numbers().len() >= 3 || version.major() >= 100)
}

pub fn is_for_another_processor(path: &Path) -> bool {
    const CLASS_64: u8 = 2;
    let ours: u16 = match std::env::consts::ARCH {
        "x86_64" => 62,
        "aarch64" => 183,
        _ => return false,
    };
    let mut header = [0; 20];
    files::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header.starts_with(b"\x7fELF")
        && (header[4] != CLASS_64 || u16::from_le_bytes([header[18], header[19]]) != ours)
}
