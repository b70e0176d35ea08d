//! The one catalogue of NVIDIA's libraries, with the names of their files.
//!
//! For example, `libcudart.so.12`, `cudart64_12.dll` and a wheel's own `libcudart-d0da41ae.so.12` all
//! have the stem `cudart`, which is `Library::Cudart`.

mod wheels;

use crate::snapshot::{Framework, LibraryUse, Os};
use crate::util::units::Version;
pub use wheels::*;

/// cuDNN 8.3 to 8.9 for Windows imports it, and does not ship it.
pub const ZLIB: &str = "zlibwapi.dll";
/// What a snapshot calls the driver's own library, which no wheel contains.
pub const DRIVER: &str = "cuda";

/// What is known of one library, whatever its release.
struct Descriptor {
    /// As in its file's name, and in a snapshot.
    name: &'static str,
    /// The wheel that contains it, without `nvidia-` and any `-cu12`.
    wheel: &'static str,
    numbering: Numbering,
}

/// What a library's version follows.
#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    /// It has the toolkit's major.
    Cuda,
    /// It is part of the toolkit, with numbers of its own.
    OwnInToolkit,
    /// It is released apart, so its wheel keeps its suffix and folder from CUDA 13 on.
    Standalone,
}

macro_rules! libraries {
    ($($library:ident: $name:literal, $wheel:literal, $numbering:ident;)*) => {
        /// A library of NVIDIA's that the checks look for and the fixes install.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Library { $($library),* }

        impl Library {
            const ALL: &[Self] = &[$(Self::$library),*];

            fn descriptor(self) -> Descriptor {
                match self {
                    $(Self::$library => {
                        Descriptor { name: $name, wheel: $wheel, numbering: Numbering::$numbering }
                    })*
                }
            }
        }
    };
}

libraries! {
    Cublas: "cublas", "cublas", Cuda;
    CublasLt: "cublasLt", "cublas", Cuda;
    Cudart: "cudart", "cuda-runtime", Cuda;
    Cudnn: "cudnn", "cudnn", Standalone;
    Cufft: "cufft", "cufft", OwnInToolkit;
    Cufile: "cufile", "cufile", OwnInToolkit;
    Cupti: "cupti", "cuda-cupti", Cuda;
    Curand: "curand", "curand", OwnInToolkit;
    Cusolver: "cusolver", "cusolver", OwnInToolkit;
    Cusparse: "cusparse", "cusparse", OwnInToolkit;
    CusparseLt: "cusparseLt", "cusparselt", Standalone;
    Nccl: "nccl", "nccl", Standalone;
    NvJitLink: "nvJitLink", "nvjitlink", Cuda;
    NvToolsExt: "nvToolsExt", "nvtx", OwnInToolkit;
    Nvrtc: "nvrtc", "cuda-nvrtc", Cuda;
    Nvshmem: "nvshmem_host", "nvshmem", Standalone;
}

/// The libraries that are only recognised, by the start of their stem. The first match counts.
const OTHERS: &[(&str, Option<(&str, Numbering)>)] = &[
    ("cudnn_", Some(("cudnn", Numbering::Standalone))),
    ("npp", Some(("npp", Numbering::OwnInToolkit))),
    ("nvblas", Some(("cublas", Numbering::Cuda))),
    ("nvfatbin", Some(("nvfatbin", Numbering::Cuda))),
    ("nvjpeg2k", None),
    ("nvjpeg", Some(("nvjpeg", Numbering::OwnInToolkit))),
    ("nvrtc-builtins", Some(("cuda-nvrtc", Numbering::Cuda))),
    ("cutensor", None),
    ("nvcomp", None),
    ("nvinfer", None),
    ("nvshmem", None),
    ("nvvm", None),
];

/// Those of them that are built for GPUs of their own choice, and so are read like any package.
const ON_TOP: [&str; 4] = ["cutensor", "nvcomp", "nvinfer", "nvjpeg2k"];

/// The stems of the driver's libraries, apart from those that start with `nvidia-`.
const OF_DRIVER: [&str; 4] = [DRIVER, "nvcuda", "nvcuvid", "nvml"];

/// Whether a file comes with the driver, and so is in no wheel, toolkit or image.
pub fn is_of_driver(file_name: &str) -> bool {
    let stem = stem(file_name);
    stem.starts_with("nvidia-") || OF_DRIVER.contains(&stem)
}

/// Whether a file is one of NVIDIA's libraries, the driver's included.
pub fn is_nvidias(file_name: &str) -> bool {
    let stem = stem(file_name);
    // A Python module, such as `cublas.cpython-312.so`, has no `lib` before its name.
    if stem == file_name {
        return false;
    }
    // A longer name is a part, such as `cufftw`. NCCL's plugins are written by other vendors.
    let is_or_has_it = |library: &Library| match library {
        Library::Nccl => stem == library.name(),
        _ => stem.starts_with(library.name()),
    };
    is_of_driver(file_name)
        || Library::ALL.iter().any(is_or_has_it)
        || OTHERS.iter().any(|(start, _)| stem.starts_with(start))
}

/// Whether it is NVIDIA's, and no product on top of the toolkit, as TensorRT and cuTENSOR are.
pub fn is_of_toolkit(file_name: &str) -> bool {
    let stem = stem(file_name);
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| stem.starts_with(start));
    // Packages name their own plugins after the library that they use, as in `nvjpeg_ext`.
    let is_plugin = stem.contains('_') && !starts_with_any(&["cudnn_", "cufile_", "nvshmem_"]);
    is_nvidias(file_name) && !is_plugin && !starts_with_any(&ON_TOP)
}

impl Library {
    pub fn name(self) -> &'static str {
        self.descriptor().name
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|library| library.name() == name)
    }

    pub fn of_file(file_name: &str) -> Option<Self> {
        Self::named(stem(file_name))
    }

    /// Whether its major is that of the CUDA that it comes with.
    pub fn has_cuda_major(self) -> bool {
        self.descriptor().numbering == Numbering::Cuda
    }

    /// The file that a program built with this CUDA asks for. For cuDNN, the version is its own.
    pub fn file_name(self, os: Os, version: &Version) -> String {
        let (name, major, minor) = (self.name(), version.major(), version.minor());
        if os != Os::Windows {
            return format!("lib{name}.so.{}", self.soname_number(version));
        }
        match (self, major) {
            (Self::Cudart, ..11) => format!("cudart64_{major}{minor}.dll"),
            (Self::Cudart, 11) => "cudart64_110.dll".to_owned(),
            (Self::Nvrtc, ..12) => format!("nvrtc64_{major}{}_0.dll", minor.min(2)),
            (Self::Nvrtc, _) => format!("nvrtc64_{major}0_0.dll"),
            (Self::NvJitLink, _) => format!("nvJitLink_{major}0_0.dll"),
            _ => format!("{name}64_{major}.dll"),
        }
    }

    /// The version that is in the file's name in a CUDA release. Some have numbers of their own.
    pub fn version_in(self, cuda: &Version) -> Version {
        let major = match (self, cuda.major(), cuda.minor()) {
            (Self::Curand, ..) | (Self::Cufft, ..12, _) | (Self::Cusolver, ..11, _) => 10,
            (Self::Cusolver, 11, 0) if cuda.has_minor() => 10,
            (Self::Cufft, 12, _) | (Self::Cusolver, 11 | 12, _) => 11,
            (Self::Cufft | Self::Cusolver | Self::Cusparse, 13.., _) => 12,
            _ => return cuda.clone(),
        };
        Version::new(&[major])
    }

    fn soname_number(self, cuda: &Version) -> String {
        match (self, cuda.major()) {
            (Self::Cudart, 11) => "11.0".to_owned(),
            (Self::Nvrtc, 11) if !cuda.has_minor() || cuda.minor() >= 2 => "11.2".to_owned(),
            (Self::Cudart, ..11) | (Self::Nvrtc | Self::Cupti, ..12) => cuda.release().to_string(),
            (_, major) => major.to_string(),
        }
    }
}

/// From cuDNN 8 on, the main library only forwards its calls to these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CudnnPart {
    OpsInfer,
    CnnInfer,
    Graph,
    Ops,
    Cnn,
}

impl CudnnPart {
    /// The parts that a convolution needs.
    pub fn required(major: u32) -> &'static [Self] {
        match major {
            ..8 => &[],
            8 => &[Self::OpsInfer, Self::CnnInfer],
            9.. => &[Self::Graph, Self::Ops, Self::Cnn],
        }
    }

    /// The part that reports cuDNN's version.
    pub fn with_version(major: u32) -> Self {
        if major >= 9 { Self::Graph } else { Self::OpsInfer }
    }

    fn name(self) -> &'static str {
        match self {
            Self::OpsInfer => "cudnn_ops_infer",
            Self::CnnInfer => "cudnn_cnn_infer",
            Self::Graph => "cudnn_graph",
            Self::Ops => "cudnn_ops",
            Self::Cnn => "cudnn_cnn",
        }
    }

    pub fn version_symbol(self) -> String {
        format!("{}_version", self.name())
    }

    pub fn file_name(self, os: Os, major: u32) -> String {
        match os {
            Os::Windows => format!("{}64_{major}.dll", self.name()),
            Os::Linux | Os::Wsl => format!("lib{}.so.{major}", self.name()),
        }
    }
}

impl LibraryUse {
    /// None for a library that is not one of NVIDIA's.
    pub fn kind(&self) -> Option<Library> {
        Library::named(&self.component)
    }

    pub fn is(&self, library: Library) -> bool {
        self.component == library.name()
    }

    /// Whether the toolkit `installed` has the file that a program built with `built_with` asks for.
    pub fn is_in_toolkit(&self, installed: &Version, built_with: &Version) -> bool {
        // NVRTC alone changed its name within a major. The runtime stands for all the others.
        let library = if self.is(Library::Nvrtc) { Library::Nvrtc } else { Library::Cudart };
        library.soname_number(installed) == library.soname_number(built_with)
    }
}

impl Framework {
    pub fn use_of(&self, library: Library) -> Option<&LibraryUse> {
        self.libraries.iter().find(|used| used.is(library))
    }
}

/// `cudart` for `libcudart.so.12`, `cudart64_12.dll`, and a wheel's `libcudart-d0da41ae.so.11.0`.
pub fn stem(file_name: &str) -> &str {
    if let Some(name) = file_name.strip_suffix(".dll") {
        return split_dll(name).0;
    }
    let Some(name) = file_name.strip_prefix("lib").and_then(|rest| rest.split('.').next()) else {
        return file_name;
    };
    let is_hash = |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match name.rsplit_once('-') {
        Some((plain, hash)) if is_hash(hash) => plain,
        _ => name,
    }
}

/// `nvrtc64_112_0` is `nvrtc` and `112`. nvJitLink's name has no 64.
fn split_dll(name: &str) -> (&str, &str) {
    let linker = || Some((Library::NvJitLink.name(), name.strip_prefix("nvJitLink_")?));
    let (stem, numbers) = name.split_once("64_").or_else(linker).unwrap_or((name, ""));
    (stem, numbers.split('_').next().unwrap_or_default())
}

/// The version in a file's name.
pub fn version_in_name(file_name: &str) -> Option<Version> {
    match file_name.strip_suffix(".dll") {
        Some(name) => version_without_dots(split_dll(name).1),
        None => Version::leading(file_name.split_once(".so.")?.1),
    }
}

/// As Windows' names write it: 112 is 11.2 and 92 is 9.2, but 12 and 8 are majors.
pub fn version_without_dots(digits: &str) -> Option<Version> {
    match digits.parse().ok()? {
        major @ ..80 => Some(Version::new(&[major])),
        number => Some(Version::new(&[number / 10, number % 10])),
    }
}

#[cfg(test)]
mod tests {
    use super::Library::*;
    use super::*;

    #[test]
    fn file_names_follow_the_rules_of_each_major() {
        for (library, cuda, name) in [
            (Cudart, "10.1", "libcudart.so.10.1"),
            (Cudart, "11.8", "libcudart.so.11.0"),
            (Cudart, "12.4", "libcudart.so.12"),
            (Nvrtc, "11.1", "libnvrtc.so.11.1"),
            (Nvrtc, "11.7", "libnvrtc.so.11.2"),
            (Cublas, "11.2", "libcublas.so.11"),
        ] {
            assert_eq!(library.file_name(Os::Linux, &cuda.parse().unwrap()), name);
            assert_eq!(Library::of_file(name), Some(library));
        }
        assert_eq!(Library::of_file("libnvrtc-672ee683.so.11.2"), Some(Nvrtc));
        assert_eq!(stem("libnvrtc-builtins.so.12.1"), "nvrtc-builtins");
    }

    #[test]
    fn dll_names_give_back_their_library_and_version() {
        for (library, version, name) in [
            (Cudart, "9.2", "cudart64_92.dll"),
            (Cudart, "11.0", "cudart64_110.dll"),
            (Cudart, "12", "cudart64_12.dll"),
            (Nvrtc, "11.2", "nvrtc64_112_0.dll"),
            (NvJitLink, "12.0", "nvJitLink_120_0.dll"),
        ] {
            assert_eq!(library.file_name(Os::Windows, &version.parse().unwrap()), name);
            assert_eq!(Library::of_file(name), Some(library));
            assert_eq!(version_in_name(name), version.parse().ok());
        }
    }

    #[test]
    fn cudnn_9_moved_its_version_to_another_part() {
        assert_eq!(CudnnPart::with_version(8).file_name(Os::Windows, 8), "cudnn_ops_infer64_8.dll");
        assert_eq!(CudnnPart::with_version(9).file_name(Os::Linux, 9), "libcudnn_graph.so.9");
    }

    #[test]
    fn nvidias_files_are_told_from_those_that_only_look_alike() {
        let own = "libcufftw.so.11 libnccl.so.2 nppc64_12.dll libnvshmem_bootstrap_uid.so.3 \
                   nvcuda.dll libnvidia-ml.so.1 libcudnn-1a2b3c4d.so.9.1.0";
        for name in own.split(' ') {
            assert!(is_nvidias(name), "{name}");
        }
        for name in ["libnccl-net.so", "cublas.cpython-312.so", "cudart.pyd", "libcurl.so.4"] {
            assert!(!is_nvidias(name), "{name}");
        }
    }
}
