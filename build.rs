//! Embeds the compatibility tables as JSON, which is read three times as fast as their TOML.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    embed("compat", "tables.rs")?;
    if env::var_os("CARGO_FEATURE_FROZEN_PROGRAM").is_some() {
        embed("tests/frozen/tables", "frozen_tables.rs")?;
    }
    Ok(())
}

/// Writes an expression of the type `Tables`.
fn embed(folder: &str, output: &str) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<Result<Vec<PathBuf>, std::io::Error>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    let mut rows = String::new();
    for file in files {
        let table = fs::read_to_string(&file)?.parse::<toml::Table>();
        let table = table.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        writeln!(rows, "({name:?}, {:?}),", serde_json::to_string(&table)?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(output), format!("&[{rows}]"))?)
}
