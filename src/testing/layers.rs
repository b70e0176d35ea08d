//! Imports go one way.

use std::fs;
use std::path::{Path, PathBuf};

/// A module imports only those before it.
const ORDER: &str = "util snapshot matrix report requirements install probe facts judge/job judge/stack judge/age \
                     judge/fixes judge/checks judge/advise judge command logs summary render cli testing";

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn imports_go_one_way() {
    let rank = |path: &str| ORDER.split(' ').position(|layer| path.starts_with(layer));
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files(&src).iter().filter(|file| file.parent() != Some(&src)) {
        let name = file.strip_prefix(&src).unwrap().to_str().unwrap().replace('\\', "/");
        let own = rank(&name).unwrap_or_else(|| panic!("{name} is in no layer"));
        for rest in fs::read_to_string(file).unwrap().split("crate::").skip(1) {
            let import = rest.lines().next().unwrap_or_default().replace("::", "/");
            let is_below = rank(&import).is_some_and(|rank| rank <= own);
            assert!(is_below || name.starts_with("testing"), "{name} imports {import}");
        }
    }
}
