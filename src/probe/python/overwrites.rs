//! pip lets two wheels write one file, and the later wins silently. Their RECORDs tell which.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::matrix::libraries;
use crate::probe::files;
use crate::snapshot::{FrameworkId, Overwrite, Package, folder_of};

pub fn find(packages: &[Package]) -> Vec<Overwrite> {
    let mut families: BTreeMap<(&str, String), Vec<&Package>> = BTreeMap::new();
    for package in packages {
        let family = FrameworkId::of_distribution(&package.name).map_or_else(
            || libraries::split_wheel_name(&package.name).0.to_owned(),
            |id| id.to_string(),
        );
        families.entry((folder_of(&package.metadata), family)).or_default().push(package);
    }
    let several = families
        .into_iter()
        .filter(|(_, packages)| packages.iter().any(|package| package.name != packages[0].name));
    several.flat_map(|((site, _), packages)| conflicts(&files::path(site), &packages)).collect()
}

fn conflicts(site: &Path, packages: &[&Package]) -> Vec<Overwrite> {
    let mut claims: BTreeMap<String, Vec<(&Package, u64)>> = BTreeMap::new();
    for package in packages {
        let record =
            files::read_text(files::path(&package.metadata).join("RECORD")).unwrap_or_default();
        for (file, size) in record.lines().filter_map(library_and_size) {
            claims.entry(file.to_owned()).or_default().push((package, size));
        }
    }
    let differing = claims
        .into_iter()
        .filter(|(_, claims)| claims.iter().any(|(_, size)| *size != claims[0].1));
    let overwrite = |(file, claims): (String, Vec<(&Package, u64)>)| {
        let path = site.join(file);
        let on_disk = fs::metadata(&path).ok().map(|file| file.len());
        Overwrite {
            path: files::text(files::real(path)),
            winner: claims
                .iter()
                .find(|(_, size)| Some(*size) == on_disk)
                .map(|(package, _)| package.name.clone()),
            claimed_by: claims.iter().map(|(package, _)| package.name.clone()).collect(),
        }
    };
    differing.map(overwrite).collect()
}

/// A RECORD line is `path,hash,size`.
fn library_and_size(line: &str) -> Option<(&str, u64)> {
    let (rest, size) = line.rsplit_once(',')?;
    let (path, _) = rest.rsplit_once(',')?;
    let is_library =
        path.contains(".so.") || [".so", ".dll", ".pyd"].iter().any(|end| path.ends_with(end));
    is_library.then_some((path, size.trim().parse().ok()?))
}
