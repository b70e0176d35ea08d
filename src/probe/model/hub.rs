//! The local cache of Hugging Face's libraries.

use std::env;
use std::path::PathBuf;

use super::entries;
use crate::probe::files::{self, variable_path};

/// The folder of `org/name`, or with `org/name:Q4_K_M` the GGUF file of that kind.
pub fn find(given: &str) -> Option<PathBuf> {
    let (name, kind) =
        given.split_once(':').map_or((given, None), |(name, kind)| (name, Some(kind)));
    let repository = root()?.join(format!("models--{}", name.replace(['/', '\\'], "--")));
    let snapshots = entries(&repository.join("snapshots"));
    let main = files::read_text(repository.join("refs/main")).unwrap_or_default();
    let newest =
        || snapshots.iter().max_by_key(|one| one.metadata().and_then(|own| own.modified()).ok());
    let snapshot = snapshots.iter().find(|one| files::name(one) == main.trim()).or_else(newest)?;
    let Some(kind) = kind.map(str::to_lowercase) else { return Some(snapshot.clone()) };
    entries(snapshot).into_iter().find(|entry| {
        let name = files::name(entry).to_lowercase();
        !name.starts_with("mmproj") && name.split(['-', '.']).any(|word| word == kind)
    })
}

fn root() -> Option<PathBuf> {
    if let Some(folder) =
        variable_path("HF_HUB_CACHE").or_else(|| variable_path("HUGGINGFACE_HUB_CACHE"))
    {
        return Some(folder);
    }
    let caches =
        || variable_path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(variable_path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))?.join("hub"))
}
