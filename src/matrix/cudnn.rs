use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Unverified;
use crate::snapshot::Os;
use crate::util::units::{Capability, Version};

/// `cudnn.toml`: the CUDA versions and GPUs that each cuDNN supports.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CudnnTable {
    pub date: String,
    pub sources: Vec<String>,
    pub newest: Version,
    pub release: BTreeMap<Version, CudnnRelease>,
}

/// One release, and those after it up to the next row.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CudnnRelease {
    pub cuda: Vec<u32>,
    pub oldest_gpu: Capability,
    pub newest_gpu: Capability,
    pub wheel: Option<Version>,
    pub windows_wheel: Option<Version>,
    #[serde(default)]
    pub unverified: Unverified,
}

impl CudnnRelease {
    pub fn wheel_for(&self, os: Os) -> Option<&Version> {
        if os == Os::Windows { self.windows_wheel.as_ref() } else { self.wheel.as_ref() }
    }
}

impl CudnnTable {
    /// The row that covers a release. The last row also covers newer ones: dropped GPUs never return.
    pub fn row(&self, cudnn: &Version) -> Option<&CudnnRelease> {
        self.release.range(..=cudnn).next_back().map(|(_, row)| row)
    }

    pub fn is_newer_than_known(&self, cudnn: &Version) -> bool {
        self.release.keys().chain([&self.newest]).all(|known| cudnn.release() > *known)
    }

    /// The newest wheel for a CUDA major that contains code for `oldest_gpu`.
    pub fn newest_wheel(
        &self,
        os: Os,
        cuda_major: u32,
        oldest_gpu: Option<Capability>,
        wanted: impl Fn(&Version) -> bool,
    ) -> Option<&Version> {
        self.release
            .values()
            .rev()
            .filter(|row| row.cuda.contains(&cuda_major))
            .filter(|row| oldest_gpu.is_none_or(|gpu| gpu >= row.oldest_gpu))
            .find_map(|row| row.wheel_for(os).filter(|wheel| wanted(wheel)))
    }
}
