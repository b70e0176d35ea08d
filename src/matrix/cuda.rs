use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Unverified;
use crate::snapshot::Os;
use crate::util::units::Version;

/// `cuda.toml`: the driver that each CUDA release needs.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CudaTable {
    pub date: String,
    pub sources: Vec<String>,
    pub release: BTreeMap<Version, Release>,
    pub major: BTreeMap<Version, Floor>,
}

/// One CUDA release, with the driver that came with it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub linux_driver: Version,
    pub windows_driver: Option<Version>,
    pub ptx: Version,
    /// Drivers report this version, but no toolkit has it.
    #[serde(default)]
    pub driver_only: bool,
    #[serde(default)]
    pub unverified: Unverified,
}

/// The minimum driver for minor version compatibility within one major.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Floor {
    pub linux_driver: Version,
    pub windows_driver: Option<Version>,
    #[serde(default)]
    pub unverified: Unverified,
}

/// How well a driver serves code from one CUDA release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverFit {
    Full,
    /// Compiled kernels run, but the driver cannot compile that release's PTX.
    WithoutJit,
    TooOld(Unverified),
    Unknown,
}

/// WSL uses the Windows driver. Where the table has no number for Windows, the Linux branch serves.
fn for_os(os: Os, linux: &Version, windows: Option<&Version>) -> Version {
    match os {
        Os::Linux => linux.clone(),
        Os::Windows | Os::Wsl => windows.cloned().unwrap_or_else(|| Version::new(&[linux.major()])),
    }
}

impl CudaTable {
    /// The releases that exist as toolkits, oldest first.
    pub fn toolkits(&self) -> impl DoubleEndedIterator<Item = &Version> {
        self.release.iter().filter(|(_, row)| !row.driver_only).map(|(version, _)| version)
    }

    /// The first release that writes this version of PTX.
    pub fn first_with_ptx(&self, isa: &Version) -> Option<Version> {
        self.release.iter().find(|(_, row)| row.ptx == *isa).map(|(release, _)| release.clone())
    }

    pub fn is_newer_than_known(&self, cuda: &Version) -> bool {
        self.release.keys().next_back().is_none_or(|newest| cuda.release() > *newest)
    }

    /// The CUDA version of a driver's branch, for when the driver itself cannot be asked.
    pub fn supported_by(&self, driver: &Version) -> Option<(&Version, Unverified)> {
        // Windows numbers run up to four above their branch's.
        const BRANCH_WIDTH: u32 = 5;
        let newest = self.release.values().next_back()?.linux_driver.major();
        if driver.major() >= newest.saturating_add(BRANCH_WIDTH) {
            return None;
        }
        let mut releases = self.release.iter().rev();
        let (cuda, row) = releases.find(|(_, row)| row.linux_driver.major() <= driver.major())?;
        Some((cuda, row.unverified))
    }

    /// The branch of a driver: 580 for Windows' 581.57.
    pub fn branch_of(&self, driver: &Version) -> u32 {
        let row = self.supported_by(driver).and_then(|(cuda, _)| self.release.get(cuda));
        row.map_or(driver.major(), |row| row.linux_driver.major())
    }

    /// The oldest driver that can also compile this release's PTX.
    pub fn paired_driver(&self, cuda: &Version, os: Os) -> Option<Version> {
        let row = self.release.get(&cuda.release())?;
        Some(for_os(os, &row.linux_driver, row.windows_driver.as_ref()))
    }

    /// The oldest driver that runs this release at all.
    pub fn minimum_driver(&self, cuda: &Version, os: Os) -> Option<Version> {
        let floor =
            self.floor(cuda).map(|row| for_os(os, &row.linux_driver, row.windows_driver.as_ref()));
        floor.into_iter().chain(self.paired_driver(cuda, os)).min()
    }

    fn floor(&self, cuda: &Version) -> Option<&Floor> {
        self.major.get(&Version::new(&[cuda.major()]))
    }

    /// `reported` is the CUDA version that the driver gave. It is trusted over the driver's number.
    pub fn fit(
        &self,
        cuda: &Version,
        driver: Option<&Version>,
        reported: Option<&Version>,
        os: Os,
    ) -> DriverFit {
        let reported = reported.map(|version| (version, Unverified(false)));
        let Some((supported, unverified)) = reported.or_else(|| self.supported_by(driver?)) else {
            let predates_table =
                driver.zip(self.minimum_driver(cuda, os)).is_some_and(|(have, need)| *have < need);
            return if predates_table {
                DriverFit::TooOld(Unverified(false))
            } else {
                DriverFit::Unknown
            };
        };
        if cuda.release() <= supported.release() {
            return DriverFit::Full;
        }
        if cuda.major() > supported.major() {
            // That major's minimum driver decides, whichever release this driver came with.
            let floor = self.floor(cuda).map(|floor| floor.unverified);
            return DriverFit::TooOld(Unverified(unverified.0 && floor.is_none_or(|own| own.0)));
        }
        match self.floor(cuda) {
            Some(floor) if driver.is_some_and(|driver| self.is_below(floor, driver, cuda, os)) => {
                DriverFit::TooOld(floor.unverified)
            }
            None if !self.is_newer_than_known(cuda) => DriverFit::TooOld(unverified),
            _ => DriverFit::WithoutJit,
        }
    }

    fn is_below(&self, floor: &Floor, driver: &Version, cuda: &Version, os: Os) -> bool {
        // A floor applies only where it came later than the major itself (CUDA 11). Elsewhere
        // drivers just below the documented number run the whole major.
        let floor_driver = for_os(os, &floor.linux_driver, floor.windows_driver.as_ref());
        let first_driver = self.paired_driver(&Version::new(&[cuda.major()]), os);
        first_driver.is_some_and(|first| first < floor_driver) && *driver < floor_driver
    }
}

/// `ptxas.toml`: NVIDIA's wheels that contain a ptxas.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PtxasTable {
    pub date: String,
    pub sources: Vec<String>,
    pub wheel: BTreeMap<Version, PtxasWheel>,
}

/// One such wheel, and where in site-packages it installs.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PtxasWheel {
    pub package: String,
    pub folder: String,
}
