//! conda-forge's names for what the tables know as wheels.

use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Packaging, profile};
use crate::snapshot::FrameworkId;
use crate::util::units::Version;

pub fn name_of(id: FrameworkId) -> &'static str {
    match id {
        FrameworkId::Torch => "pytorch",
        FrameworkId::Triton => "triton",
        FrameworkId::Tensorflow => "tensorflow",
        FrameworkId::Jax => "jaxlib",
        FrameworkId::Cupy => "cupy",
        FrameworkId::Onnxruntime => "onnxruntime",
    }
}

pub fn name_of_library(library: Library) -> String {
    match library {
        Library::Cudart | Library::Cupti | Library::Nvrtc => format!("cuda-{}", library.name()),
        Library::Cudnn | Library::Nccl | Library::CusparseLt => library.name().to_lowercase(),
        Library::CublasLt => name_of_library(Library::Cublas),
        Library::NvToolsExt => "cuda-nvtx".to_owned(),
        Library::Nvshmem => "libnvshmem3".to_owned(),
        _ => format!("lib{}", library.name().to_lowercase()),
    }
}

/// conda-forge's build that is like this wheel. It does not have every patch release.
pub fn like(stack: &Stack, build: &Published) -> Vec<String> {
    let (name, series) = (name_of(build.id), build.version.release());
    let cuda = build.wheel.cuda.as_ref().map(from_cuda);
    // It may have no such build of this release. Asked for the CUDA alone, it moves what it must.
    let needs_only_another_cuda = stack.framework(build.id).is_some_and(|own| {
        let major = |cuda: Option<&Version>| cuda.map(Version::major);
        own.is_installed()
            && own.release().is_some_and(|own| own.release() == series)
            && major(own.cuda())
                .zip(major(build.wheel.cuda.as_ref()))
                .is_some_and(|(old, new)| old != new)
    });
    if needs_only_another_cuda {
        return Vec::from_iter(cuda);
    }
    // CuPy has no build without CUDA, and so does not say it in a build's name.
    let has_cpu_builds =
        build.id != FrameworkId::Cupy && profile(build.id).packaging != Packaging::OneBuild;
    let framework = match has_cpu_builds {
        true => format!("{name}={series}.*=*cuda*"),
        false => format!("{name}={series}"),
    };
    [framework].into_iter().chain(cuda).collect()
}

/// This release, or a later one of its major.
pub fn from_cuda(cuda: &Version) -> String {
    format!("cuda-version>={},<{}", cuda.release(), cuda.major() + 1)
}
