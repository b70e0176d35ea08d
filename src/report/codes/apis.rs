//! Video, graphics and OpenCL.

use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

pub const NO_ENCODER_LIBRARY: Symptom = Symptom::whole("Cannot load libnvidia-encode.so.1");
pub const NO_DECODER_LIBRARY: Symptom = Symptom::whole("Cannot load libnvcuvid.so.1");
pub const NVENC_TOO_OLD: Symptom = Symptom::new(
    "Driver does not support the required nvenc API version",
    "Driver does not support the required nvenc API version. Required: 13.0 Found: 12.1",
)
.with(&[(Placeholder::Needed, "13.0"), (Placeholder::Found, "12.1")]);
pub const NO_ENCODER_DEVICE: Symptom = Symptom::whole("No capable devices found");
pub const UNKNOWN_ENCODER: Symptom =
    Symptom::new("Unknown encoder", "Unknown encoder 'h264_nvenc'")
        .generic()
        .with(&[(Placeholder::Needed, "h264_nvenc")]);
pub const NO_EGL_DEVICE: Symptom = Symptom::new(
    "Cannot initialize a EGL device display",
    "ImportError: Cannot initialize a EGL device display.",
);
pub const NO_VULKAN_DRIVER: Symptom = Symptom::new(
    "ERROR_INCOMPATIBLE_DRIVER",
    "vkCreateInstance failed with ERROR_INCOMPATIBLE_DRIVER",
);
pub const NO_OPENCL_PLATFORM: Symptom =
    Symptom::new("PLATFORM_NOT_FOUND_KHR", "clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR");

codes!(
    pub static VIDEO_UNAVAILABLE: Kind = Kind {
        code: "video-unavailable",
        check: Some(CheckId::Video),
        scope: Scope::Job,
        title: "The GPU cannot encode or decode this video",
        explanation: "NVENC and NVDEC need two libraries of the driver, which a server's driver \
                      or a container may lack. Each build of FFmpeg also needs a certain driver \
                      or a newer one, and it names that driver even when only a library is \
                      missing. The A100, H100 and B200 have no encoder, and older GPUs lack the \
                      newer codecs.",
        symptoms: &[
            NO_ENCODER_LIBRARY,
            NO_DECODER_LIBRARY,
            NVENC_TOO_OLD,
            NO_ENCODER_DEVICE,
            UNKNOWN_ENCODER,
        ],
        fix: GeneralFix::run(
            "Find out which of these it is. In a container, add video to \
             NVIDIA_DRIVER_CAPABILITIES.",
            "cuda-preflight --require nvenc --require nvdec",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static GRAPHICS_UNAVAILABLE: Kind = Kind {
        code: "graphics-unavailable",
        check: Some(CheckId::Graphics),
        scope: Scope::Job,
        title: "EGL, Vulkan or OpenCL does not reach the NVIDIA driver",
        explanation: "Each has a loader, which reads small vendor files to find NVIDIA's library. \
                      If the loader, the file or a library is missing, a program finds no GPU, or \
                      draws on the CPU with no error. CUDA needs none of these, so it can work \
                      all the same.",
        symptoms: &[NO_EGL_DEVICE, NO_VULKAN_DRIVER, NO_OPENCL_PLATFORM],
        fix: GeneralFix::run(
            "Find the missing link; write vulkan or opencl in place of egl for those. In a \
             container, add graphics to NVIDIA_DRIVER_CAPABILITIES.",
            "cuda-preflight --require egl",
        ),
        ruled_out: RuledOut::Never,
    };
);
