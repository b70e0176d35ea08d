"""Run by tools/accuracy/frameworks in a real environment: imports the framework named in argv.

Prints what the framework says of itself and what the process has mapped, as one line of JSON.
A framework that opens its libraries only for a GPU is made to open them through its own loader.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import json
import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any

DEEP = Path(__file__).resolve().parents[2] / "src/probe/frameworks/deep.py"

said: dict[str, Any] = {}


def mapped() -> list[str]:
    lines = Path("/proc/self/maps").read_text().splitlines()
    return sorted({line[line.index("/") :] for line in lines if ".so" in line and "/" in line})


def open_linked(library: object) -> None:
    """NVIDIA's stub, named in argv, supplies the symbols that the simulated driver lacks."""
    ctypes.CDLL(sys.argv[2], os.RTLD_GLOBAL)
    ctypes.CDLL(str(library))


def cuda_release(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def torch(torch: Any, folder: Path) -> None:
    said["cuda"] = torch.version.cuda
    said["cudnn"] = ".".join(map(str, torch._C._cudnn.getCompileVersion()))
    said["targets"] = torch._C._cuda_getArchFlags().split()
    torch.backends.cudnn.version()
    # torch opens this at its first run-time compilation.
    open_linked(folder / "lib/libcaffe2_nvrtc.so")


def triton(_: Any, folder: Path) -> None:
    """It declares only its version."""


def tensorflow(tf: Any, folder: Path) -> None:
    info = tf.sysconfig.get_build_info()
    library = ctypes.CDLL(str(folder / "libtensorflow_framework.so.2"))
    for namespace in ("15stream_executor", "3tsl"):
        for name in ("TryDlopenCUDALibraries", "GetNcclDsoHandle", "GetNvrtcDsoHandle"):
            opener = getattr(library, f"_ZN{namespace}8internal9DsoLoader{len(name)}{name}Ev", None)
            if opener is not None:
                # C++ returns the status through a pointer that the caller passes.
                opener(ctypes.create_string_buffer(256))
    # Late releases declare neither. The name that it opened still gives cuDNN's major.
    opened = re.search(r"/libcudnn\.so\.(\d+)", "\n".join(mapped()))
    said["cuda"] = info.get("cuda_version")
    said["cudnn"] = info.get("cudnn_version", opened and opened[1])
    if declared := info.get("cuda_compute_capabilities"):
        # In this list compute_80 stands for the cubin and the PTX.
        said["targets"] = list({*declared, *(one.replace("compute_", "sm_") for one in declared)})
    else:
        said["kernels"] = str(folder / "libtensorflow_cc.so.2")


def jax(_: Any, folder: Path) -> None:
    said["kernels"] = str(folder.with_name("jax_plugins") / "xla_cuda13/xla_cuda_plugin.so")
    importlib.import_module("jax_plugins.xla_cuda13")._load_nvidia_libraries()
    versions = importlib.import_module("jax_cuda13_plugin._versions")
    cudnn = versions.cudnn_build_version()
    said["cuda"] = cuda_release(versions.cuda_runtime_build_version())
    said["cudnn"] = f"{cudnn // 10000}.{cudnn // 100 % 100}.{cudnn % 100}"
    ctypes.CDLL(said["kernels"])


def cupy(cupy: Any, folder: Path) -> None:
    said["cuda"] = cuda_release(cupy.cuda.driver.get_build_version())
    said["kernels"] = str(next(folder.glob("cuda/cub.*.so")))
    with contextlib.suppress(Exception):
        cupy.cuda.cublas.create()
    importlib.import_module("cupy_backends.cuda.libs.nvrtc").getVersion()


def onnxruntime(runtime: Any, folder: Path) -> None:
    said["cuda"] = runtime.cuda_version
    said["cudnn"] = runtime._get_nvidia_dll_paths(False, cuda=False)[-1][-1].rpartition(".")[2]
    said["kernels"] = str(folder / "capi/libonnxruntime_providers_cuda.so")
    session = runtime.InferenceSession

    def on_cpu(model: bytes, providers: list[str]) -> Any:
        made = session(model, providers=["CPUExecutionProvider"])
        made.get_providers = lambda: providers
        return made

    # The script of --deep, unchanged, with the CPU passing for the GPU. It checks its own sums.
    runtime.InferenceSession = on_cpu
    try:
        runpy.run_path(str(DEEP), run_name="__main__")
        said["models"] = "right sums"
    except (Exception, SystemExit) as error:
        said["models"] = repr(error)
    open_linked(said["kernels"])


def main(name: str) -> None:
    try:
        module = importlib.import_module(name)
        said["version"] = str(module.__version__)
        globals()[name](module, Path(str(module.__file__)).parent)
    except Exception as error:
        said["error"] = f"{type(error).__name__}: {error}"
    print("\n" + json.dumps({**said, "mapped": mapped()}), flush=True)
    # Some of NVIDIA's libraries abort as they unload with no GPU.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
