//! cuDNN's main library opens its parts by name, and so may get those of another copy.

use std::path::Path;

use crate::matrix::libraries::{CudnnPart, Library, ZLIB, version_in_name};
use crate::probe::binary::Binary;
use crate::probe::link_map::{Handle, LinkMap, Request};
use crate::probe::loader::Found;
use crate::probe::{cudnn, files};
use crate::snapshot::{Failure, LinkFault, Need, Os};
use crate::util::units::Version;

/// Corrects the request for cuDNN with what happens when it opens its parts.
pub fn follow(map: &mut LinkMap) -> Option<()> {
    let place = map
        .requests
        .iter()
        .position(|request| Library::of_file(&request.name) == Some(Library::Cudnn))?;
    let request = map.requests[place].clone();
    let (main, handle) = (request.found.first()?, map.find_loaded(&request.name)?);
    let version = cudnn::describe(main, None).version.known()?.clone();
    if cudnn::imports_zlib(main) {
        map.open_name(ZLIB, handle, request.need);
    }
    let folder = |found: &Found| files::real(&found.path).parent().map(Path::to_owned);
    for &part in CudnnPart::required(version.major()) {
        let name = part.file_name(Os::NATIVE, version.major());
        let found = locate(map, handle, &name, &version);
        let request = &mut map.requests[place];
        if let Some(reason) = defect(main, &name, found.as_ref()) {
            let failure = Failure::unreadable("loading cuDNN", reason);
            request.fault = Some(LinkFault::Damaged { failure });
        }
        if let Some(found) = found
            && part == CudnnPart::with_version(version.major())
            && folder(&found) != folder(main)
        {
            request.found.insert(0, found);
        }
    }
    Some(())
}

fn locate(map: &LinkMap, from: Handle, name: &str, version: &Version) -> Option<Found> {
    // On Linux, cuDNN 9 first asks for its parts by their full version.
    let longest = if cfg!(unix) && version.major() >= 9 { version.numbers().len() } else { 1 };
    let with_numbers =
        |count| format!("{}.{}", without_major(name), Version::new(&version.numbers()[..count]));
    let mut names = (2..=longest).rev().map(with_numbers).chain([name.to_owned()]);
    names.find_map(|name| map.locate(&name, from))
}

/// Why a part cannot be loaded. A missing one counts only if the main library names it.
fn defect(main: &Found, name: &str, found: Option<&Found>) -> Option<String> {
    if let Some(found) = found {
        let failure = Binary::open(&found.path).err()?;
        return Some(format!("{}: {}", files::name(&found.path), failure.detail));
    }
    let is_its_name = |text: &str| text.starts_with(without_major(name));
    Binary::open(&main.path).ok()?.find_constant_text(is_its_name)?;
    Some(format!("it needs {name}, which is missing"))
}

fn without_major(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.')
}

/// A package that brings only cuDNN's main library needs its parts from somewhere else.
pub fn open_for_own_copy(map: &mut LinkMap) -> Option<()> {
    let is_main = |request: &&Request| {
        request.need == Need::Required && Library::of_file(&request.name) == Some(Library::Cudnn)
    };
    let name = map.requests.iter().rev().find(is_main)?.name.clone();
    let (handle, major) = (map.find_loaded(&name)?, version_in_name(&name)?.major());
    let part = CudnnPart::required(major).first()?.file_name(Os::NATIVE, major);
    let whole = Library::Cudnn.file_name(Os::NATIVE, &Version::new(&[major]));
    // If a whole cuDNN is already loaded, the parts are found beside it.
    let has_other_copy = whole != name && map.find_loaded(&whole).is_some();
    if !has_other_copy && map.locate(&part, handle).is_none() {
        let missing = Request { name: whole, need: Need::Required, found: Vec::new(), fault: None };
        map.requests.push(missing);
    }
    Some(())
}
