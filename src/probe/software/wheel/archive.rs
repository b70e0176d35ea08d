//! Reads a wheel's members in memory, one at a time.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use crate::probe::binary::{self, Binary};
use crate::probe::files;
use crate::probe::software::distribution::is_library_of;
use crate::probe::software::metadata::Metadata;
use crate::snapshot::{Failure, Os};
use crate::util::units::Size;

/// Above the largest library of PyTorch.
const MAX_LIBRARY_SIZE: Size = Size::mib(2048);
const MAX_TOTAL_SIZE: Size = Size::mib(16 << 10);
const MAX_LIBRARIES: usize = 10_000;

pub struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = files::open(path).map_err(|error| error.to_string())?;
        let archive = ZipArchive::new(BufReader::new(file));
        archive
            .map(Self)
            .map_err(|error| format!("not a complete wheel ({error}); download it again"))
    }

    pub fn metadata(&mut self) -> Result<Metadata, String> {
        let is_it =
            |name: &&str| name.ends_with(".dist-info/METADATA") && name.matches('/').count() == 1;
        let name = self.0.file_names().find(is_it).map(str::to_owned);
        let name = name.ok_or("not a wheel, because it has no METADATA file")?;
        self.0.by_name(&name).map(Metadata::parse).map_err(|error| format!("{name}: {error}"))
    }

    /// The paths of the libraries of any system.
    pub fn libraries(&mut self) -> Result<Vec<String>, String> {
        let is_library = |name| is_library_of(Os::Linux, name) || is_library_of(Os::Windows, name);
        let names: Vec<String> =
            self.0.file_names().filter(|name| is_library(name)).map(str::to_owned).collect();
        let mut size = |name: &String| self.0.by_name(name).map_or(0, |member| member.size());
        if names.len() > MAX_LIBRARIES
            || names.iter().map(&mut size).fold(0, u64::saturating_add) > MAX_TOTAL_SIZE.0
        {
            return Err(format!(
                "it has more than the limit of {MAX_LIBRARIES} libraries or {MAX_TOTAL_SIZE} of them"
            ));
        }
        Ok(names)
    }

    /// None for a file that is only named like a library, such as a linker script.
    pub fn binary(&mut self, name: &str) -> Result<Option<Binary>, Failure> {
        let unreadable =
            |reason: &dyn std::fmt::Display| binary::unreadable(Path::new(name), reason);
        let member = self.0.by_name(name).map_err(|error| unreadable(&error))?;
        let (size, mut bytes) = (member.size(), Vec::new());
        if size > MAX_LIBRARY_SIZE.0 {
            return Err(unreadable(&format!("it is larger than the limit of {MAX_LIBRARY_SIZE}")));
        }
        bytes.try_reserve_exact(size as usize + 1).map_err(|error| unreadable(&error))?;
        // One more, so that the reader comes to the end and compares its checksum.
        member.take(size + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
        Binary::from_bytes(bytes).transpose().map_err(|reason| unreadable(&reason))
    }
}
