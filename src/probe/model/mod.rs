//! Reads a model's headers, and nothing else. No file is ever unpickled.

mod config;
mod folder;
pub mod gguf;
pub mod safetensors;
mod shards;

use std::env;
use std::path::{Path, PathBuf};

use super::files::{self, variable_path};
use crate::snapshot::{Attention, Model};
use crate::util::input::{self, BadInput};
use crate::util::units::Size;
use crate::util::walk::Listing;
pub use config::Config;

/// Real models have some hundreds at most.
const MAX_LAYERS: u64 = 4096;

/// A file or a folder, else a name in the Hugging Face cache.
pub fn locate(given: &Path) -> Option<PathBuf> {
    if given.exists() { Some(given.to_owned()) } else { find_in_hub_cache(given.to_str()?) }
}

pub fn read(given: &Path) -> Result<Model, BadInput> {
    let missing = "no such file or folder, and no such model in the Hugging Face cache. \
                   cuda-preflight downloads nothing: first get the model's *.json files";
    let path = locate(given).ok_or_else(|| BadInput::in_file(given, missing))?;
    let model = if path.is_dir() { folder::read(&path) } else { folder::read_file(&path) }?;
    let own =
        std::path::absolute(given).map_or_else(|_| files::text(given), |path| files::name(&path));
    let name = if given.exists() { own } else { given.display().to_string() };
    Ok(Model { name, path: files::text(path), ..model })
}

/// Whether the folder has the config of a model. A project's own config.json is none.
pub fn is_described_in(folder: &Path) -> bool {
    let config = files::read_text(folder.join("config.json")).unwrap_or_default();
    ["\"model_type\"", "\"architectures\""].iter().any(|key| config.contains(key))
        || ["model_index.json", "adapter_config.json"].iter().any(|own| folder.join(own).is_file())
}

pub fn has_weights(folder: &Path) -> bool {
    let listing = Listing::of(folder.to_owned(), 0);
    let mut names = listing.files.iter().chain(&listing.folders);
    names.any(|name| {
        name.contains(".safetensors")
            || name.ends_with(".gguf")
            || name.starts_with("pytorch_model")
    })
}

/// `start` is the start of the file. Ollama's files have no ending.
pub fn is_file_of_one(path: &Path, start: &[u8]) -> bool {
    let name = files::name(path);
    let endings = ["safetensors", "gguf", "safetensors.index.json", "pt", "pth", "ckpt"];
    start.starts_with(b"GGUF")
        || endings.iter().any(|ending| name.ends_with(&format!(".{ending}")))
        || (name.ends_with(".bin") && start.starts_with(b"PK"))
        || (name == "config.json" && path.parent().is_some_and(is_described_in))
}

/// A config or a shard index.
fn read_json(path: &Path, limit: Size) -> Result<String, BadInput> {
    // A FIFO would block.
    files::open(path).map_err(|error| BadInput::in_file(path, error))?;
    input::read_text_up_to(path, limit)
}

/// Without hidden files. macOS puts a `._NAME` beside each file that it copies to another system.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries = files::entries(folder);
    entries.retain(|path| !files::name(path).starts_with('.'));
    entries
}

/// Counts the layers that are alike.
fn grouped(layers: impl IntoIterator<Item = Attention>) -> Vec<Attention> {
    let mut groups: Vec<Attention> = Vec::new();
    for layer in layers.into_iter().filter(|layer| layer.kv_heads > 0) {
        match groups.iter_mut().find(|group| Attention { layers: 1, ..**group } == layer) {
            Some(group) => group.layers += 1,
            None => groups.push(layer),
        }
    }
    groups
}

/// Every Nth layer sees the whole context. This is N for models whose files do not state it.
fn usual_sliding_period(architecture: &str) -> Option<u64> {
    match architecture.trim_end_matches("_text") {
        "gemma2" | "gpt-oss" | "gpt_oss" => Some(2),
        "cohere2" | "exaone4" | "llama4" | "olmo2" | "olmo3" => Some(4),
        "gemma3n" => Some(5),
        "gemma3" => Some(6),
        _ => None,
    }
}

/// Hugging Face's folder for `org/name`, or with `org/name:Q4_K_M` the GGUF file of that kind.
fn find_in_hub_cache(given: &str) -> Option<PathBuf> {
    let (name, kind) =
        given.split_once(':').map_or((given, None), |(name, kind)| (name, Some(kind)));
    let repository = hub_cache()?.join(format!("models--{}", name.replace(['/', '\\'], "--")));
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

fn hub_cache() -> Option<PathBuf> {
    if let Some(folder) =
        variable_path("HF_HUB_CACHE").or_else(|| variable_path("HUGGINGFACE_HUB_CACHE"))
    {
        return Some(folder);
    }
    let caches =
        || variable_path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(variable_path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))?.join("hub"))
}
