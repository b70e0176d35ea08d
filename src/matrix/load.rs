//! Reads the embedded tables, and lays a user's `--compat` folder over them field by field.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Matrix;
use super::commands::CommandTable;
use crate::snapshot::FrameworkId;
use crate::util::input::{self, BadInput};
use crate::util::list::push_once;
use crate::util::{json, text};

/// Each table's name, and its JSON. `build.rs` makes them.
type Tables = &'static [(&'static str, &'static str)];

static EMBEDDED: OnceLock<Tables> = OnceLock::new();

/// Builds the program on other tables than those of `compat/`. It must come before `main`.
pub fn embed_tables(tables: Tables) {
    EMBEDDED.get_or_init(|| tables);
}

fn embedded() -> Tables {
    EMBEDDED.get_or_init(|| include!(concat!(env!("OUT_DIR"), "/tables.rs")))
}

pub fn table_names() -> impl Iterator<Item = &'static str> {
    embedded().iter().map(|(name, _)| *name)
}

impl Matrix {
    pub fn load(compat: Option<&Path>) -> Result<Self, BadInput> {
        let overlays = compat.map(Overlays::find).transpose()?.unwrap_or_default();
        Ok(Self {
            cuda: overlays.table("cuda")?,
            architectures: overlays.table("architectures")?,
            cudnn: overlays.table("cudnn")?,
            ptxas: overlays.table("ptxas")?,
            xla: overlays.table("xla")?,
            gpus: overlays.lazy("gpus")?,
            packages: overlays.lazy("packages")?,
            releases: overlays.lazy("releases")?,
            driver: overlays.lazy("driver")?,
            commands: overlays.lazy("commands")?,
            video: overlays.lazy("video")?,
            frameworks: FrameworkId::ALL
                .into_iter()
                .map(|id| Ok((id, overlays.lazy(&id.to_string())?)))
                .collect::<Result<_, BadInput>>()?,
        })
    }
}

impl CommandTable {
    /// `run` needs it before the other tables.
    pub fn load(compat: Option<&Path>) -> Result<Self, BadInput> {
        compat.map(Overlays::find).transpose()?.unwrap_or_default().table("commands")
    }
}

/// A large table that most runs never need, and so parse only on first use.
#[derive(Debug)]
pub struct Lazy<T> {
    name: String,
    table: OnceLock<T>,
}

impl<T: DeserializeOwned> Lazy<T> {
    pub fn get(&self) -> &T {
        self.table.get_or_init(|| {
            Overlays::default().table(&self.name).expect("a test parses every built-in table")
        })
    }

    pub fn if_used(&self) -> Option<&T> {
        self.table.get()
    }
}

/// The user's file for each table.
#[derive(Default)]
struct Overlays(BTreeMap<String, PathBuf>);

impl Overlays {
    fn find(folder: &Path) -> Result<Self, BadInput> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).map_err(|error| BadInput::in_file(folder, error))? {
            let path = entry.map_err(|error| BadInput::in_file(folder, error))?.path();
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let Some(name) = file_name.strip_suffix(".toml").filter(|name| !name.starts_with('.'))
            else {
                continue;
            };
            if !table_names().any(|known| known == name) {
                let problem = format!(
                    "no compatibility table has this name; the tables are {}",
                    text::list(table_names())
                );
                return Err(BadInput::in_file(&path, problem));
            }
            files.insert(name.to_owned(), path);
        }
        if files.is_empty() {
            return Err(BadInput::in_file(folder, "this folder contains no .toml file"));
        }
        Ok(Self(files))
    }

    /// A user's table is read at once, so that its errors are reported.
    fn lazy<T: DeserializeOwned>(&self, name: &str) -> Result<Lazy<T>, BadInput> {
        let table = if self.0.contains_key(name) {
            OnceLock::from(self.table::<T>(name)?)
        } else {
            OnceLock::new()
        };
        Ok(Lazy { name: name.to_owned(), table })
    }

    fn table<T: DeserializeOwned>(&self, name: &str) -> Result<T, BadInput> {
        let built_in = embedded().iter().find(|(known, _)| *known == name).map_or("", |own| own.1);
        let Some(path) = self.0.get(name) else {
            return json::from_text(built_in)
                .map_err(|error| BadInput::in_file(name.as_ref(), error));
        };
        let text = input::read_text(path)?;
        let overlay = text.parse().map_err(|error| syntax_error(path, &text, &error))?;
        let mut table = serde_json::from_str(built_in).unwrap_or_default();
        merge(&mut table, overlay);
        json::from_text(&Value::Object(table).to_string())
            .map_err(|error| BadInput::in_file(path, error))
    }
}

fn syntax_error(path: &Path, text: &str, error: &toml::de::Error) -> BadInput {
    let line = input::toml_error_line(text, error);
    BadInput::in_file(path, format!("line {line}: {}", error.message()))
}

fn merge(base: &mut Map<String, Value>, overlay: toml::Table) {
    for (key, value) in overlay {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(old)), toml::Value::Table(new)) => merge(old, new),
            (Some(Value::Array(old)), toml::Value::Array(new)) if key == "sources" => {
                for source in new {
                    push_once(old, json!(source));
                }
            }
            // TOML lets people leave the quotes off a date.
            (_, toml::Value::Datetime(date)) => drop(base.insert(key, date.to_string().into())),
            (_, value) => drop(base.insert(key, json!(value))),
        }
    }
}
