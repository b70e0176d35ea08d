//! PE, the format of Windows.

use std::ffi::CStr;
use std::ops::Range;
use std::path::Path;

use object::pe::{self, ImageDosHeader, ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{DataDirectories, ImageNtHeaders, SectionTable};
use object::{LittleEndian as Le, Pod, ReadCache, ReadRef};

use super::{Binary, Bytes, INCOMPLETE, Import, Links, MAX_LINKS, read_table};
use crate::probe::files;
use crate::snapshot::Os;
use crate::util::units::Version;

/// Nearly all names are short, but those of C++ templates are not.
const NAME_BYTES: [u64; 2] = [256, 4096];
const MAX_IMPORTS: usize = 50_000;

/// A 64-bit DLL. Its tables are read entry by entry, for the sections that contain them can be huge.
pub struct Pe {
    pub(super) data: ReadCache<Bytes>,
}

impl Pe {
    pub(super) fn read(data: ReadCache<Bytes>) -> Result<Self, &'static str> {
        let library = Self { data };
        let (_, sections) = library.tables().ok_or("it is not a 64-bit DLL")?;
        if sections.max_section_file_offset() > (&library.data).len().unwrap_or(0) {
            return Err(INCOMPLETE);
        }
        Ok(library)
    }

    pub(super) fn arch(&self) -> Option<&'static str> {
        let mut offset = ImageDosHeader::parse(&self.data).ok()?.nt_headers_offset().into();
        let (headers, _) = ImageNtHeaders64::parse(&self.data, &mut offset).ok()?;
        match headers.file_header().machine.get(Le) {
            pe::IMAGE_FILE_MACHINE_AMD64 => Some("x86_64"),
            pe::IMAGE_FILE_MACHINE_ARM64 => Some("aarch64"),
            _ => None,
        }
    }

    fn tables(&self) -> Option<(DataDirectories<'_>, SectionTable<'_>)> {
        let mut offset = ImageDosHeader::parse(&self.data).ok()?.nt_headers_offset().into();
        let (headers, directories) = ImageNtHeaders64::parse(&self.data, &mut offset).ok()?;
        Some((directories, headers.sections(&self.data, offset).ok()?))
    }

    /// The file offset of an address, and how many bytes of its section follow.
    fn locate(&self, address: u32) -> Option<(u64, u64)> {
        let (offset, size) = self.tables()?.1.pe_file_range_at(address)?;
        Some((offset.into(), size.into()))
    }

    /// Element `index` of the array at an address.
    fn element<T: Pod>(&self, address: u32, index: usize) -> Option<&T> {
        self.data.read_at(self.locate(address)?.0 + (index * size_of::<T>()) as u64).ok()
    }

    fn text_at(&self, address: u32) -> Option<&str> {
        let (offset, size) = self.locate(address)?;
        NAME_BYTES.into_iter().find_map(|length| {
            let bytes = self.data.read_bytes_at(offset, size.min(length)).ok()?;
            CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()
        })
    }

    fn directory(&self, which: usize) -> Option<u32> {
        Some(self.tables()?.0.get(which)?.virtual_address.get(Le))
    }

    /// Python, and the frameworks' own loaders, have Windows look beside a DLL for its imports.
    pub fn links(&self, path: &Path) -> Links {
        Links {
            needed: self.imported_files().map(|(name, _)| name.to_owned()).collect(),
            rpath: path.parent().map(Path::to_owned).into_iter().collect(),
            ..Links::default()
        }
    }

    fn imported_files(&self) -> impl Iterator<Item = (&str, &pe::ImageImportDescriptor)> {
        (0..MAX_LINKS).map_while(|index| {
            let table = self.directory(pe::IMAGE_DIRECTORY_ENTRY_IMPORT)?;
            let entry: &pe::ImageImportDescriptor = self.element(table, index)?;
            Some((self.text_at(entry.name.get(Le))?, entry))
        })
    }

    /// Imports by ordinal are left out, because they have no name to report.
    pub fn imports(&self) -> Vec<Import> {
        const HINT_BYTES: u32 = 2;
        let slots = self.imported_files().flat_map(|(file, entry)| {
            let slot = |index| self.element(entry.original_first_thunk.get(Le), index).copied();
            let slots = (0..).map_while(slot).map(u64::from_le_bytes).take_while(|slot| *slot != 0);
            slots.map(move |slot| (file, slot))
        });
        let import = |(file, slot): (&str, u64)| {
            let symbol = self.text_at(u32::try_from(slot).ok()?.checked_add(HINT_BYTES)?)?;
            Some(Import { symbol: symbol.to_owned(), file: Some(file.to_owned()), version: None })
        };
        slots.take(MAX_IMPORTS).filter_map(import).collect()
    }

    /// Those of `wanted` that it does not export. None when its table cannot be read.
    pub fn lacking(&self, wanted: Vec<Import>) -> Option<Vec<Import>> {
        let mut missing = Vec::new();
        for import in wanted {
            if self.export_number(&import.symbol)?.is_none() {
                missing.push(import);
            }
        }
        Some(missing)
    }

    pub(super) fn section_range(&self, name: &str) -> Option<Range<u64>> {
        let (_, sections) = self.tables()?;
        let section = sections.iter().find(|section| section.raw_name() == name.as_bytes())?;
        let (start, size) = section.pe_file_range();
        Some(start.into()..u64::from(start) + u64::from(size))
    }

    /// The value of an exported 4-byte variable.
    pub fn exported_u32(&self, name: &str) -> Option<u32> {
        let exports = self.exports()?;
        let ordinals = exports.address_of_name_ordinals.get(Le);
        let ordinal = u16::from_le_bytes(*self.element(ordinals, self.export_number(name)??)?);
        self.number(self.number(exports.address_of_functions.get(Le), ordinal.into())?, 0)
    }

    fn exports(&self) -> Option<&pe::ImageExportDirectory> {
        self.element(self.directory(pe::IMAGE_DIRECTORY_ENTRY_EXPORT)?, 0)
    }

    fn number(&self, table: u32, index: usize) -> Option<u32> {
        self.element(table, index).copied().map(u32::from_le_bytes)
    }

    /// A name's place among the sorted exports, if it is there. None when they cannot be read.
    fn export_number(&self, name: &str) -> Option<Option<usize>> {
        let exports = self.exports()?;
        let mut range = 0..exports.number_of_names.get(Le) as usize;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match self.text_at(self.number(exports.address_of_names.get(Le), middle)?)?.cmp(name) {
                std::cmp::Ordering::Less => range.start = middle + 1,
                std::cmp::Ordering::Greater => range.end = middle,
                std::cmp::Ordering::Equal => return Some(Some(middle)),
            }
        }
        Some(None)
    }
}

/// From a description such as "NVIDIA CUDA Runtime, Version 11.8.89". The numeric file version of
/// these DLLs is 6.14.11.11080.
pub fn full_version(file: &Path) -> Option<Version> {
    let Ok(Binary::Pe(library)) = Binary::open_as(file, Os::Windows) else { return None };
    let section = read_table(&library.data, library.section_range(".rsrc")?)?;
    let units: Vec<u16> = section.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    let resources = String::from_utf16_lossy(&units);
    let description =
        resources.split_once("FileDescription")?.1.split('\0').find(|text| !text.is_empty())?;
    Version::leading(description.split_once(", Version ")?.1)
}

pub fn is_32_bit(path: &Path) -> bool {
    let parse = || {
        let data = ReadCache::new(files::open(path).ok()?);
        let mut offset = ImageDosHeader::parse(&data).ok()?.nt_headers_offset().into();
        ImageNtHeaders32::parse(&data, &mut offset).ok().map(drop)
    };
    parse().is_some()
}
