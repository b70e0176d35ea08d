use std::path::{Path, PathBuf};

/// A missing part fails the test.
#[track_caller]
pub fn part(relative: &str) -> PathBuf {
    let parts = std::env::var_os("PREFLIGHT_PARTS")
        .expect("run tools/test/real or tools/test/windows, which fetch the parts");
    let path = Path::new(&parts).join(relative);
    assert!(path.exists(), "{} is missing: run its tier from tools/", path.display());
    path
}
