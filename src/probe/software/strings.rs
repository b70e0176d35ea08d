//! What a file's string constants show: libraries that it opens by name, PTX, or that it has no CUDA.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::matrix::libraries::Library;
use crate::probe::binary::Binary;
use crate::util::list::push_once;
use crate::util::units::{Target, Version};

/// The driver under the name that only a development package provides.
pub const DRIVER_LINK_NAME: &str = "libcuda.so";
/// A damaged file could have any number of different ones.
const MAX_KEPT: usize = 64;

/// A short name ends up without `.so`, where the compiler copies it in two pieces.
const GPU_SIGNS: &str = r"(?sx-u)
    (?<both> libcuda\.so\x00 .{0,48} libcuda\.so\.1 | libcuda\.so\.1\x00 .{0,48} libcuda\.so\x00 )
    | lib (?:cuda|cudart|cublas|cudnn|nvrtc) (?: \.so (?:\.\d{1,3}){0,3} | \x00 )
    | lib (?:cu|nv|npp) [a-zA-Z]{2,12} \.so\.\d{1,3}
    | cublasCreate_v2 | cudnnCreate | nvrtcCreateProgram | cuModuleLoadData
    | \.version\x20 (?<isa>\d{1,2}\.\d) \s{1,4} \.target\x20sm_ (?<target>\d{2,3}[af]?)";
/// `GPU` stands for CUDA too.
const NO_CUDA: [&str; 7] = [
    "(not|n't) (been )?(compiled|built|configured) (with|for) GPU( support)?",
    "(compiled|built) without GPU( support)?",
    "without GPU support",
    "GPU[a-z ]{1,32} not (enabled|included|compiled|available|supported) in this (build|binary)",
    "GPU (support )?(is |was )?not (enabled|compiled|built)",
    r"(compile|build) with -D\w{0,32}GPU\w{0,16}=(on|1)",
    "in (a |the |this )?cpu[- ]only (build|version)",
];

/// The signs of GPU work in one file.
#[derive(Debug, Default, PartialEq)]
pub struct GpuSigns {
    /// As they are written: `libcublas.so.12`, `libcuda.so` or `libcudnn`.
    pub names: BTreeSet<String>,
    /// Rust and Go put a library's name together while they run, but its functions' names show.
    pub by_function: Vec<Library>,
    /// Whether it names the driver's function that loads GPU code.
    pub loads_modules: bool,
    /// Whether the driver's two names stand side by side.
    pub tries_both_names: bool,
    pub ptx: BTreeSet<Target>,
    pub newest_ptx_isa: Option<Version>,
}

impl GpuSigns {
    pub fn of(binary: &Binary, path: &Path) -> Self {
        let mut signs = Self::default();
        binary.visit_constants(path, |bytes| signs.add(bytes));
        signs
    }

    pub fn add(&mut self, bytes: &[u8]) {
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(GPU_SIGNS).expect("the pattern is valid"));
        for found in PATTERN.captures_iter(bytes) {
            let text =
                |group| found.name(group).and_then(|own| str::from_utf8(own.as_bytes()).ok());
            if found.name("both").is_some() {
                self.tries_both_names = true;
                continue;
            }
            if let Some((isa, number)) = text("isa").zip(text("target")) {
                self.add_ptx(isa, number);
                continue;
            }
            match str::from_utf8(&found[0]).unwrap_or_default().trim_end_matches('\0') {
                "cublasCreate_v2" => push_once(&mut self.by_function, Library::Cublas),
                "cudnnCreate" => push_once(&mut self.by_function, Library::Cudnn),
                "nvrtcCreateProgram" => push_once(&mut self.by_function, Library::Nvrtc),
                "cuModuleLoadData" => self.loads_modules = true,
                name if self.names.len() < MAX_KEPT => drop(self.names.insert(name.to_owned())),
                _ => {}
            }
        }
    }

    fn add_ptx(&mut self, isa: &str, number: &str) {
        let Ok(target) = format!("compute_{number}").parse() else { return };
        if self.ptx.len() < MAX_KEPT {
            self.ptx.insert(target);
        }
        self.newest_ptx_isa = self.newest_ptx_isa.take().max(isa.parse().ok());
    }

    pub fn opens_driver(&self) -> bool {
        self.loads_modules
            || self.tries_both_names
            || self.names.iter().any(|name| name.starts_with(DRIVER_LINK_NAME))
    }
}

/// Its own words, such as "not compiled with GPU support". A GPU build may contain them too.
pub fn says_it_lacks_cuda(binary: &Binary, path: &Path) -> Option<String> {
    let mut words = None;
    binary.visit_constants(path, |bytes| words = words.take().or_else(|| no_cuda_in(bytes)));
    words
}

pub fn no_cuda_in(bytes: &[u8]) -> Option<String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let any = NO_CUDA.join("|").replace("GPU", "(?:nvidia )?(?:cuda|gpu)");
        Regex::new(&format!("(?i-u){any}")).expect("the phrases are valid")
    });
    Some(String::from_utf8_lossy(PATTERN.find(bytes)?.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_count_with_or_without_an_ending() {
        let mut signs = GpuSigns::default();
        signs
            .add(b"libcudnn\0/opt/libcublas.so.12\0libcudf.so\0libcublasLt.so\0libcudnn is absent");
        assert_eq!(Vec::from_iter(&signs.names), ["libcublas.so.12", "libcudnn"]);
        assert!(!signs.opens_driver());
    }

    #[test]
    fn the_words_of_real_cpu_builds() {
        for text in [
            "XGBoost version not compiled with GPU support.",
            "CUDA Tree Learner was not enabled in this build.",
            "CUDA not enabled. Requested context GPU(",
            "Please compile with -DSHERPA_ONNX_ENABLE_GPU=ON.",
            "CUDAPlace is not supported when not compiled with CUDA",
        ] {
            assert!(no_cuda_in(text.as_bytes()).is_some(), "{text}");
        }
        for text in ["The `exact` tree method is not supported on GPU.", "CUDA is not available"] {
            assert_eq!(no_cuda_in(text.as_bytes()), None);
        }
    }
}
