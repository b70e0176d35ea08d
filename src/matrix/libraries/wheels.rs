//! Which wheel has one of NVIDIA's libraries, and in which folder.
//!
//! For CUDA 12, `Library::Cudart` is in the wheel `nvidia-cuda-runtime-cu12`, under
//! `nvidia/cuda_runtime/lib`. For CUDA 13 it is in `nvidia-cuda-runtime`, under `nvidia/cu13/lib`.

use super::{Descriptor, Library, Numbering, OTHERS, stem};
use crate::snapshot::Os;

/// From this CUDA major on, the toolkit's wheels share one folder and have no suffix like `-cu12`.
const SHARED_LAYOUT_FROM: u32 = 13;

impl Numbering {
    fn is_in_shared_layout(self, cuda_major: u32) -> bool {
        cuda_major >= SHARED_LAYOUT_FROM && self != Self::Standalone
    }

    /// None before CUDA 11, for which NVIDIA published no wheels.
    fn wheel_name(self, wheel: &str, cuda_major: u32) -> Option<String> {
        if cuda_major < 11 {
            return None;
        }
        if self.is_in_shared_layout(cuda_major) {
            return Some(format!("nvidia-{wheel}"));
        }
        Some(format!("nvidia-{wheel}-cu{cuda_major}"))
    }
}

impl Library {
    /// The first of those in a wheel.
    pub fn of_wheel(wheel: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|library| library.is_in_wheel(wheel))
    }

    /// The wheel that contains it for a CUDA major. None are published before CUDA 11.
    pub fn wheel(self, cuda_major: u32) -> Option<String> {
        let Descriptor { wheel, numbering, .. } = self.descriptor();
        numbering.wheel_name(wheel, cuda_major)
    }

    /// Whether a wheel of this name contains it, for any CUDA.
    pub fn is_in_wheel(self, wheel: &str) -> bool {
        split_wheel_name(wheel).0.strip_prefix("nvidia-") == Some(self.descriptor().wheel)
    }

    /// Where in site-packages its wheel for this CUDA major puts it.
    pub fn wheel_folder(self, os: Os, cuda_major: u32) -> String {
        if self.descriptor().numbering.is_in_shared_layout(cuda_major) {
            return shared_wheel_folder(os, cuda_major);
        }
        self.own_wheel_folder(os)
    }

    /// The same for a wheel with a folder of its own, as all have before CUDA 13.
    pub fn own_wheel_folder(self, os: Os) -> String {
        format!("nvidia/{}/{}", self.descriptor().wheel.replace('-', "_"), os.library_folder())
    }
}

/// The wheel of NVIDIA's that provides a file for a CUDA major, if one is known.
pub fn wheel_with(file_name: &str, cuda_major: u32) -> Option<String> {
    if let Some(library) = Library::of_file(file_name) {
        return library.wheel(cuda_major);
    }
    let (_, wheel) = OTHERS.iter().find(|(start, _)| stem(file_name).starts_with(start))?;
    let (wheel, numbering) = (*wheel)?;
    numbering.wheel_name(wheel, cuda_major)
}

/// Whether a wheel of this name provides a file, for any CUDA.
pub fn is_in_wheel(file_name: &str, wheel: &str) -> bool {
    let cuda_major = split_wheel_name(wheel).1.unwrap_or(SHARED_LAYOUT_FROM);
    wheel_with(file_name, cuda_major).is_some_and(|own| own == wheel)
}

/// Whether one of NVIDIA's wheels uses the toolkit, as DALI does, rather than being part of it.
pub fn is_on_top(wheel: &str) -> bool {
    let is_of_toolkit = wheel.starts_with("nvidia-cuda-")
        || wheel == "nvidia-nvvm"
        || Library::of_wheel(wheel).is_some();
    wheel.starts_with("nvidia-") && !is_of_toolkit
}

/// Whether one of NVIDIA's wheels serves only tools, or work on several GPUs.
pub fn is_spare_wheel(wheel: &str) -> bool {
    ["cufile", "cupti", "ml-py", "nccl", "nvshmem", "nvtx"].iter().any(|word| wheel.contains(word))
}

/// Where the toolkit's wheels put their libraries from CUDA 13 on.
pub fn shared_wheel_folder(os: Os, cuda_major: u32) -> String {
    let processor = if os == Os::Windows { "/x86_64" } else { "" };
    format!("nvidia/cu{cuda_major}/{}{processor}", os.library_folder())
}

/// Where in site-packages the wheels of any CUDA major may put a file.
pub fn wheel_folders(os: Os, file_name: &str, cuda_major: Option<u32>) -> Vec<String> {
    let own = Library::of_file(file_name).map(|library| library.own_wheel_folder(os));
    let shared = shared_wheel_folder(os, cuda_major.unwrap_or(0).max(SHARED_LAYOUT_FROM));
    own.into_iter().chain([shared]).collect()
}

/// A wheel's name without its `-cu12`, and that major.
pub fn split_wheel_name(name: &str) -> (&str, Option<u32>) {
    let Some((family, suffix)) = name.rsplit_once("-cu") else { return (name, None) };
    match suffix.parse() {
        Ok(major) => (family, Some(major)),
        Err(_) => (name, None),
    }
}

#[cfg(test)]
mod tests {
    use super::Library::*;
    use super::*;

    #[test]
    fn a_file_leads_to_its_wheel() {
        for (file, cuda, wheel) in [
            ("cublasLt64_12.dll", 12, "nvidia-cublas-cu12"),
            ("libcudnn_ops.so.9", 13, "nvidia-cudnn-cu13"),
            ("libnppicc.so.12", 12, "nvidia-npp-cu12"),
            ("libnppicc.so.13", 13, "nvidia-npp"),
        ] {
            assert_eq!(wheel_with(file, cuda).as_deref(), Some(wheel));
            assert!(is_in_wheel(file, wheel) && !is_in_wheel(file, "nvidia-nccl-cu12"));
        }
        for file in ["libcuda.so.1", "libnvjpeg2k.so.0", "libcublasmp.so.0", "libz.so.1"] {
            assert_eq!(wheel_with(file, 12), None, "{file}");
        }
    }

    #[test]
    fn cuda_13_dropped_the_suffix_of_toolkit_wheels() {
        assert_eq!(Cudart.wheel(12).unwrap(), "nvidia-cuda-runtime-cu12");
        assert_eq!(Cudart.wheel(13).unwrap(), "nvidia-cuda-runtime");
        assert_eq!(Cudnn.wheel(13).unwrap(), "nvidia-cudnn-cu13");
        assert_eq!(split_wheel_name("nvidia-cublas"), ("nvidia-cublas", None));
    }
}
