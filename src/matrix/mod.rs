//! The typed view of `compat/`.

mod architectures;
pub mod commands;
mod cuda;
mod cudnn;
mod frameworks;
mod gpus;
pub mod libraries;
mod load;
pub mod packages;
pub mod profiles;
pub mod releases;
mod video;
mod xla;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::snapshot::FrameworkId;

pub use architectures::Support;
pub use cuda::DriverFit;
pub use frameworks::{BuildKey, Published, Wheel};
pub use load::{embed_tables, table_names};
pub use xla::Behaviour;

/// All the compatibility tables.
#[derive(Debug)]
pub struct Matrix {
    pub cuda: cuda::CudaTable,
    pub architectures: architectures::ArchitectureTable,
    pub cudnn: cudnn::CudnnTable,
    pub ptxas: cuda::PtxasTable,
    pub xla: xla::XlaTable,
    gpus: load::Lazy<gpus::GpuTable>,
    packages: load::Lazy<packages::PackageTable>,
    releases: load::Lazy<releases::ReleaseTable>,
    driver: load::Lazy<packages::DriverTable>,
    commands: load::Lazy<commands::CommandTable>,
    video: load::Lazy<video::VideoTable>,
    frameworks: BTreeMap<FrameworkId, load::Lazy<frameworks::FrameworkTable>>,
}

impl Matrix {
    /// Every table under its name, or only one. The others are then not read.
    pub fn as_json(&self, only: Option<&str>) -> Map<String, Value> {
        let mut tables = Map::new();
        let mut add = |name: &str, table: &dyn Fn() -> Value| {
            if only.is_none_or(|only| name.eq_ignore_ascii_case(only)) {
                tables.insert(name.to_owned(), table());
            }
        };
        add("cuda", &|| json!(self.cuda));
        add("architectures", &|| json!(self.architectures));
        add("cudnn", &|| json!(self.cudnn));
        add("ptxas", &|| json!(self.ptxas));
        add("xla", &|| json!(self.xla));
        add("gpus", &|| json!(self.gpus()));
        add("packages", &|| json!(self.packages()));
        add("releases", &|| json!(self.releases()));
        add("driver", &|| json!(self.driver()));
        add("commands", &|| json!(self.commands.get()));
        add("video", &|| json!(self.video()));
        for id in self.frameworks.keys() {
            add(&id.to_string(), &|| json!(self.framework(*id)));
        }
        tables
    }

    pub fn gpus(&self) -> &gpus::GpuTable {
        self.gpus.get()
    }

    pub fn packages(&self) -> &packages::PackageTable {
        self.packages.get()
    }

    /// Whether a table has this package, which then has GPU code or brings a framework.
    pub fn knows_package(&self, name: &str) -> bool {
        self.packages().package.contains_key(name) || self.releases().package.contains_key(name)
    }

    pub fn releases(&self) -> &releases::ReleaseTable {
        self.releases.get()
    }

    /// The date of the oldest table that has been used so far.
    pub fn date(&self) -> &str {
        let always = [&self.cuda.date, &self.architectures.date, &self.cudnn.date];
        let frameworks = self.frameworks.values().filter_map(|table| Some(&table.if_used()?.date));
        let releases = self.releases.if_used().map(|table| &table.date);
        always.into_iter().chain(frameworks).chain(releases).min().map_or("", String::as_str)
    }

    pub fn driver(&self) -> &packages::DriverTable {
        self.driver.get()
    }

    pub fn video(&self) -> &video::VideoTable {
        self.video.get()
    }

    pub fn framework(&self, id: FrameworkId) -> &frameworks::FrameworkTable {
        self.frameworks[&id].get()
    }
}

/// Whether a row could not be confirmed from a source. Such a row never causes a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unverified(pub bool);

#[cfg(test)]
mod tests;
