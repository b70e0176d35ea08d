//! conda's record of each package that it installed, in `conda-meta`.

use std::fmt;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};

use super::distribution::is_library;
use crate::probe::files;
use crate::requirements::leading_name;
use crate::snapshot::CondaBuild;
use crate::util::units::Version;

const MAX_RECORD_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The record's own file.
    pub path: PathBuf,
    pub id: CondaBuild,
    pub version: String,
    /// Normalised names, without conda's virtual packages.
    pub depends: Vec<String>,
    /// The oldest that it accepts.
    pub cuda_major: Option<u32>,
    pub libraries: Vec<PathBuf>,
    /// With scripts.
    pub programs: Vec<PathBuf>,
    /// The names of the dist-info and egg-info folders that it installs.
    pub metadata_folders: Vec<String>,
}

pub fn read_all(prefix: &Path) -> Vec<Record> {
    let read = |path: PathBuf| Record::parse(&path, files::open_unchecked(&path).ok()?);
    files::entries(prefix.join("conda-meta")).into_iter().filter_map(read).collect()
}

/// The package that installed a program.
pub fn owner_of(program: &Path) -> Option<Record> {
    let prefix = program.ancestors().take(4).find(|folder| folder.join("conda-meta").is_dir())?;
    read_all(prefix).into_iter().find(|record| record.programs.iter().any(|own| own == program))
}

impl Record {
    /// `path` is `PREFIX/conda-meta/NAME-VERSION-BUILD.json`. A damaged record keeps what it had
    /// before the damage.
    pub fn parse(path: &Path, contents: impl Read) -> Option<Self> {
        let file_name = files::name(path);
        let mut words = file_name.strip_suffix(".json")?.rsplitn(3, '-').map(str::to_owned);
        let (build, version, name) = (words.next()?, words.next()?, words.next()?);
        let id = CondaBuild { name, build };
        let mut record = Self { path: path.to_owned(), id, version, ..Self::default() };

        let mut lists = Lists::default();
        let reader = BufReader::new(contents.take(MAX_RECORD_BYTES));
        let _ended_early =
            serde_json::Deserializer::from_reader(reader).deserialize_map(&mut lists);
        let names = lists.depends.iter().flatten().filter(|spec| !spec.starts_with("__"));
        record.depends = names.map(|spec| leading_name(spec)).collect();
        let oldest = |spec: &String| Version::leading(spec.strip_prefix("cuda-version >=")?);
        record.cuda_major =
            lists.depends.iter().flatten().filter_map(oldest).max().map(|own| own.major());
        let prefix = path.parent()?.parent()?;
        lists.files.iter().flatten().for_each(|file| record.add_file(prefix, file));
        Some(record)
    }

    pub fn name(&self) -> String {
        leading_name(&self.id.name)
    }

    /// Whether it was built against CUDA, or says that it was not.
    pub fn has_gpu_variants(&self) -> bool {
        let is_cuda = |name: &String| name.starts_with("cuda-") || name == "cudatoolkit";
        self.depends.iter().any(is_cuda) || self.is_cpu_build()
    }

    /// As in `cpu_mkl_h2606d07_1`, `py312h1_cpu` and `cpu126_py312`.
    pub fn is_cpu_build(&self) -> bool {
        self.id.build.split('_').any(|word| word.starts_with("cpu") || word == "nocuda")
    }

    fn add_file(&mut self, prefix: &Path, file: &str) {
        let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
        let last_folder = folder.rsplit('/').next().unwrap_or_default();
        let has_programs = folder.starts_with("bin") || folder.starts_with("libexec");
        // A toolkit's stubs are only for linking.
        if is_library(name) && last_folder != "stubs" {
            self.libraries.push(prefix.join(file));
        } else if has_programs || name.ends_with(".exe") {
            self.programs.push(prefix.join(file));
        } else if let Some((_, inside)) = file.split_once("site-packages/") {
            let is_main = |name| ["", "METADATA", "PKG-INFO"].contains(&name);
            let (top, rest) = inside.split_once('/').unwrap_or((inside, ""));
            self.metadata_folders
                .extend((top.ends_with("-info") && is_main(rest)).then(|| top.to_owned()));
        }
    }
}

#[derive(Default)]
struct Lists {
    depends: Option<Vec<String>>,
    files: Option<Vec<String>>,
}

impl<'de> Visitor<'de> for &mut Lists {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a package's record")
    }

    /// Stops once it has both lists: the checksums after them are most of the file.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "depends" => self.depends = Some(map.next_value()?),
                "files" => self.files = Some(map.next_value()?),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            if self.depends.is_some() && self.files.is_some() {
                return Err(A::Error::custom("the rest is not needed"));
            }
        }
        Ok(())
    }
}
