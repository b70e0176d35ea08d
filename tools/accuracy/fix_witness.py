"""Run by tools/accuracy/fixes in a real environment: tries one thing, and raises if it fails.

Arguments: the probe, the GPU's compute capability, and the driver's CUDA. There is no GPU, so
those two are compared with what the real libraries and compilers say of themselves.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.metadata
import os
import pkgutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

PROBE, _, SUBJECT = sys.argv[1].partition(":")
ARCH = int(sys.argv[2].replace(".", ""))
DRIVER_CUDA = int(sys.argv[3].partition(".")[0])
KERNEL = 'extern "C" __global__ void fill(float *x) { x[threadIdx.x] = 1; }'


def load(name: str) -> Any:
    return importlib.import_module(name)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise RuntimeError(otherwise)


def fits_driver(major: int, part: object = "the build") -> None:
    require(major <= DRIVER_CUDA, f"{part}: CUDA {major} does not run on this driver")


def compiles(program: str | Path, name: str, source: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source)
        words = [str(program), f"-arch=sm_{ARCH}", *options, name]
        ended = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    require(ended.returncode == 0, " ".join(ended.stderr.split()))
    said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    fits_driver(int(said.partition("release ")[2].partition(".")[0]), Path(program).name)


def imports() -> None:
    load(SUBJECT)


def has() -> None:
    name, _, wanted = SUBJECT.partition("==")
    version = importlib.metadata.version(name)
    require(version.partition("+")[0] == wanted, f"{name} is {version}")


def torch() -> None:
    torch = load("torch")
    require(torch.version.cuda, "a CPU build")
    fits_driver(int(torch.version.cuda.partition(".")[0]))
    flags = torch._C._cuda_getArchFlags()
    targets = [(kind, int(arch)) for kind, arch in (flag.split("_") for flag in flags.split())]
    runs = any(
        arch <= ARCH and (kind == "compute" or arch // 10 == ARCH // 10) for kind, arch in targets
    )
    require(runs, f"no code for sm_{ARCH} in {flags}")
    require(torch.backends.cudnn.version(), "no cuDNN")


def torch_numpy() -> None:
    load("torch").ones(1).numpy()


def torchvision() -> None:
    torch = load("torch")
    load("torchvision").ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)
    require(torch.ops.torchvision._cuda_version() > 0, "a CPU build")


def torchaudio() -> None:
    torch = load("torch")
    load("torchaudio").functional.lfilter(torch.ones(4), torch.ones(2), torch.ones(2))


def transformers() -> None:
    """The Trainer is where transformers calls accelerate."""
    require(load("transformers").Trainer, "no Trainer")


def jax() -> None:
    load("jax")
    found = pkgutil.iter_modules(load("jax_plugins").__path__)
    plugins = [load(f"jax_plugins.{one.name}") for one in found]
    require(plugins, "no plugin")
    # JAX's own check needs a GPU. What it asks of the libraries is asked below.
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*not compatible with the installed jaxlib")
        for plugin in plugins:
            plugin.initialize()
        versions = load("jaxlib.plugin_support").import_from_plugin("cuda", "_versions")
    major = versions.cuda_runtime_build_version() // 1000
    fits_driver(major)
    for library in (f"cudart.so.{major}", f"cublas.so.{major}", "cusparse.so.12", "cudnn.so.9"):
        ctypes.CDLL(f"lib{library}")
    cudnn, built = ctypes.CDLL("libcudnn.so.9").cudnnGetVersion(), versions.cudnn_build_version()
    require(cudnn // 100 >= built // 100, f"cuDNN {cudnn} is older than JAX's {built}")
    require(ARCH >= 75 or cudnn < 91100, f"cuDNN {cudnn} has dropped sm_{ARCH}")
    # JAX prefers CUDA 13's wheel whichever its plugin is. XLA then looks beside the plugin.
    ptxas = Path(str(load("jax._src.lib").cuda_path), "bin/ptxas")
    if not ptxas.exists():
        folder = "cuda_nvcc" if major == 12 else f"cu{major}"
        ptxas = Path(next(iter(load("nvidia").__path__)), folder, "bin/ptxas")
    compiles(ptxas, "empty.ptx", ".version 6.0\n.target sm_30\n.address_size 64\n")


def cupy() -> None:
    fits_driver(load("cupy").cuda.driver.get_build_version() // 1000)
    nvrtc = load("cupy_backends.cuda.libs.nvrtc")
    fits_driver(nvrtc.getVersion()[0], "the NVRTC that it loads")
    program = nvrtc.createProgram(KERNEL, "fill.cu", (), ())
    # From 12.9 its cache uses the driver, and crashes on the simulated one.
    options = ["--no-cache"] if nvrtc.getVersion() >= (12, 9) else []
    try:
        nvrtc.compileProgram(program, [f"-arch=sm_{ARCH}", *options])
    except nvrtc.NVRTCError as error:
        raise RuntimeError(" ".join(nvrtc.getProgramLog(program).split())) from error


def cupy_library() -> None:
    """Through CuPy's own modules, which find a library as a program's first use of it does."""
    cuda = load("cupy").cuda
    if SUBJECT == "cufft":
        load("cupy.fft")
        getattr(cuda, "cufft", None)
        load("cupy.cuda.cufft").getVersion()
    else:
        getattr(cuda, SUBJECT)


def onnxruntime() -> None:
    runtime = load("onnxruntime")
    providers = runtime.get_available_providers()
    require("CUDAExecutionProvider" in providers, f"only {providers}")
    fits_driver(int(runtime.cuda_version.partition(".")[0]))
    # As its documentation says to do with NVIDIA's wheels.
    runtime.preload_dlls()
    provider = Path(runtime.__file__).with_name("capi") / "libonnxruntime_providers_cuda.so"
    # Loading it outside a session crashes, so the loader is asked what it links.
    linked = subprocess.run(["ldd", provider], capture_output=True, text=True, check=True).stdout
    for line in linked.splitlines():
        if "not found" in line and "onnxruntime" not in line:
            ctypes.CDLL(line.split()[0])


def nvcc() -> None:
    compiles("nvcc", "fill.cu", KERNEL, "-c")


if __name__ == "__main__":
    status = 0
    try:
        globals()[PROBE]()
    except Exception as error:
        print(f"\n{type(error).__name__}: {' '.join(str(error).split())}", flush=True)
        status = 1
    # Some of NVIDIA's libraries abort as they unload with no GPU.
    os._exit(status)
