//! Finds the weights in a folder. Many hold them twice, in two formats, and one copy counts.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::safetensors::{self, Sums};
use super::shards::{self, MAX_SHARDS};
use super::{Config, entries, gguf, read_json};
use crate::probe::files;
use crate::snapshot::{FileFault, FileFaultKind, Model, Weights};
use crate::util::input::BadInput;
use crate::util::text;
use crate::util::units::Size;

const PICKLES: [&str; 4] = ["bin", "pt", "pth", "ckpt"];
/// Files beside a model that are not its weights.
const OTHERS: [&str; 6] =
    ["adapter_", "mmproj", "optimizer", "rng_state", "scheduler", "training_args"];

#[derive(Deserialize)]
struct ShardIndex {
    #[serde(default)]
    metadata: serde_json::Value,
    #[serde(deserialize_with = "distinct_values")]
    weight_map: BTreeSet<String>,
}

pub fn read_file(path: &Path) -> Result<Model, BadInput> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    match extension(path).as_str() {
        "json" => read(folder),
        other if other == "safetensors" || PICKLES.contains(&other) => {
            of_shards(&shards::with_siblings(path)?, &Config::in_folder(folder)?)
        }
        // Ollama's and other caches' files have no ending.
        _ => gguf::read(path),
    }
}

pub fn read(folder: &Path) -> Result<Model, BadInput> {
    let config = Config::in_folder(folder)?;
    if folder.join("model_index.json").exists() {
        let problem =
            "this is a pipeline of several models, which are not added up. Name the folder of one";
        return Err(BadInput::in_file(folder, problem));
    }
    let mut entries = entries(folder);
    entries.retain(|path| !OTHERS.iter().any(|start| files::name(path).starts_with(start)));
    // By name, as transformers does: a folder of mode 711 cannot be listed.
    let find = |name: &str| Some(folder.join(name)).filter(|path| path.symlink_metadata().is_ok());
    let with = |kinds: &[&str]| -> Vec<&PathBuf> {
        entries.iter().filter(|path| kinds.contains(&extension(path).as_str())).collect()
    };
    // In the order in which transformers looks.
    let mut absent = None;
    for (usual, kinds) in
        [("model.safetensors", &["safetensors"][..]), ("pytorch_model.bin", &PICKLES)]
    {
        if let Some(file) = find(usual) {
            return of_shards(&[file], &config);
        }
        if let Some(index) = find(&format!("{usual}.index.json")) {
            let model = of_index(&index, &config)?;
            if !model.awaits_download {
                return Ok(model);
            }
            absent.get_or_insert(model);
        }
        let paths = distinct_sets(&with(kinds))?;
        if paths.is_empty() {
            continue;
        }
        // Beside an index, a much smaller file is something else, such as a tokenizer.
        let least = absent.as_ref().map_or(0, |absent: &Model| absent.weights.bytes.0 / 4);
        let length = |path: &PathBuf| path.metadata().map_or(0, |own| own.len());
        if paths.iter().map(length).fold(0, u64::saturating_add) >= least {
            return of_shards(&paths, &config);
        }
    }
    if let Some(model) = only_gguf(folder, &with(&["gguf"]))?.or(absent) {
        return Ok(model);
    }
    if let Err(error) = std::fs::read_dir(folder) {
        let problem =
            format!("this folder cannot be listed: {error}. Name the file of the weights");
        return Err(BadInput::in_file(folder, problem));
    }
    if folder.join("adapter_config.json").exists() {
        return Err(BadInput::in_file(folder, "this is only an adapter. Name its base model"));
    }
    if config.is_empty() {
        let problem = "this folder has no config.json, safetensors or GGUF file. If it has several \
                       models in folders of their own, name one of those";
        return Err(BadInput::in_file(folder, problem));
    }
    let fault = FileFault { file: "model.safetensors".into(), kind: FileFaultKind::Missing };
    Ok(Model { faults: vec![fault], ..config.describe(Weights::default()) })
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A numbered set is the whole model. Else all files together are, but for other precisions.
fn distinct_sets(paths: &[&PathBuf]) -> Result<Vec<PathBuf>, BadInput> {
    if let Some(part) = paths.iter().find(|path| files::name(path).contains("-of-")) {
        return shards::with_siblings(part);
    }
    // `model.fp16.safetensors` is another copy of `model.safetensors`.
    let original = |path: &PathBuf| {
        let stem = path.with_extension("");
        let is_variant =
            ["bf16", "fp16", "fp32", "fp8", "non_ema"].contains(&extension(&stem).as_str());
        if is_variant { stem.with_extension("") } else { stem }
    };
    let mut shortest_first = paths.to_vec();
    shortest_first.sort_by_key(|path| path.as_os_str().len());
    let mut seen = BTreeSet::new();
    Ok(shortest_first.into_iter().filter(|path| seen.insert(original(path))).cloned().collect())
}

fn only_gguf(folder: &Path, paths: &[&PathBuf]) -> Result<Option<Model>, BadInput> {
    let mut firsts = BTreeSet::new();
    for path in paths {
        firsts.extend(shards::with_siblings(path)?.into_iter().next());
    }
    if firsts.len() > 1 {
        let names = text::list(firsts.iter().take(4).map(|path| files::name(path)));
        return Err(BadInput::in_file(
            folder,
            format!("it has several models, such as {names}; name one"),
        ));
    }
    firsts.first().map(|path| gguf::read(path)).transpose()
}

fn of_index(path: &Path, config: &Config) -> Result<Model, BadInput> {
    const MAX_INDEX: Size = Size::mib(64);
    let text = read_json(path, MAX_INDEX)?;
    if text.starts_with(files::LFS_POINTER) {
        let fault = FileFault { file: files::name(path), kind: FileFaultKind::LfsPointer };
        return Ok(Model { faults: vec![fault], ..config.describe(Weights::default()) });
    }
    let index: ShardIndex = serde_json::from_str(&text).map_err(|error| {
        BadInput::in_file(path, format!("this shard index is damaged: {error}"))
    })?;
    if index.weight_map.is_empty() {
        return Err(BadInput::in_file(path, "this shard index names no file"));
    }
    let paths: Vec<PathBuf> =
        index.weight_map.iter().map(|name| path.with_file_name(name)).collect();
    let mut model = of_shards(&paths, config)?;
    if model.faults.is_empty() {
        return Ok(model);
    }
    let stated = index.metadata["total_size"].as_f64().map(|bytes| Size(bytes as u64));
    let missing = model.faults.iter().filter(|fault| fault.kind == FileFaultKind::Missing);
    model.awaits_download = missing.count() == paths.len() && stated.is_some();
    model.weights = stated.map_or(model.weights, |bytes| config.weights(bytes));
    model.faults.retain(|_| !model.awaits_download);
    Ok(model)
}

fn of_shards(paths: &[PathBuf], config: &Config) -> Result<Model, BadInput> {
    let (mut sums, mut faults, mut unread) = (Sums::default(), Vec::new(), Size(0));
    for path in paths {
        let is_pickle = extension(path) != "safetensors";
        let shard = shards::read(path, |file, length| match is_pickle {
            true => of_pickle(file, length, &mut unread),
            false => safetensors::read(file, length, config.layers()),
        })?;
        sums.add(&shard.header.unwrap_or_default());
        unread = unread.plus(Size(shard.bytes));
        faults.extend(shard.fault);
    }
    let read = sums.weights(config);
    let weights = if unread.0 == 0 { read } else { config.weights(read.bytes.plus(unread)) };
    Ok(Model { faults, ..config.describe(weights) })
}

/// Only a pickle's size is used. PyTorch writes a zip file, whose end shows that it is whole.
fn of_pickle(
    mut file: std::fs::File,
    length: u64,
    total: &mut Size,
) -> Result<(Sums, u64), shards::Problem> {
    const END_RECORD: i64 = 22;
    let (mut start, mut end) = ([0; 4], [0; 4]);
    file.read_exact(&mut start)?;
    if start.starts_with(b"<") {
        return Err(shards::Problem::Damaged(
            "this is a web page, not weights. Download it again".into(),
        ));
    }
    *total = total.plus(Size(length));
    let has_end = file.seek(SeekFrom::End(-END_RECORD)).is_ok()
        && file.read_exact(&mut end).is_ok()
        && end == *b"PK\x05\x06";
    let is_cut = start == *b"PK\x03\x04" && !has_end;
    Ok((Sums::default(), length + u64::from(is_cut)))
}

/// The files of a table that names one for each tensor.
fn distinct_values<'de, D: Deserializer<'de>>(table: D) -> Result<BTreeSet<String>, D::Error> {
    struct Files;
    impl<'de> Visitor<'de> for Files {
        type Value = BTreeSet<String>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a table of tensors and their files")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut files = BTreeSet::new();
            while let Some((IgnoredAny, file)) = map.next_entry::<_, String>()? {
                files.insert(file);
                if files.len() > MAX_SHARDS {
                    let problem = format!("more than the limit of {MAX_SHARDS} shards");
                    return Err(serde::de::Error::custom(problem));
                }
            }
            Ok(files)
        }
    }
    table.deserialize_map(Files)
}
