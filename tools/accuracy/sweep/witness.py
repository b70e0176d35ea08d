"""Runs in the software's own Python, on the real driver, and writes down what happened there."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import traceback
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

KERNEL = b'extern "C" __global__ void k(float *x) { x[threadIdx.x] += 1; }'
NVVM_KERNEL = """target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
define void @k() { ret void }
!nvvm.annotations = !{!0}
!0 = !{void ()* @k, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 %d, i32 %d}
"""


def mapped(start: str) -> list[str]:
    paths = {line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    return sorted(path for path in paths if Path(path).name.startswith(start))


def open_library(name: str, folders: list[str]) -> None:
    try:
        ctypes.CDLL(name, os.RTLD_LAZY)
    except OSError:
        found = [Path(folder, name) for folder in folders if Path(folder, name).exists()]
        if not found:
            raise
        ctypes.CDLL(str(found[0]), os.RTLD_LAZY)


def text_of(library: ctypes.CDLL, getter: str, program: c_void_p) -> str:
    size = c_size_t()
    library[f"{getter}Size"](program, byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    library[getter](program, text)
    return text.value.decode(errors="replace")


def nvrtc(library: ctypes.CDLL, how: str, capability: int) -> dict[str, Any]:
    major, minor, count, program = c_int(), c_int(), c_int(), c_void_p()
    library.nvrtcVersion(byref(major), byref(minor))
    known = (c_int * 64)()
    library.nvrtcGetNumSupportedArchs(byref(count))
    library.nvrtcGetSupportedArchs(known)
    is_ptx = how == "nvrtc-ptx" or (how == "nvrtc" and capability not in known)
    nearest = max((one for one in known if 0 < one <= capability), default=capability)
    option = f"-arch=compute_{nearest}" if is_ptx else f"-arch=sm_{capability}"
    library.nvrtcCreateProgram(byref(program), KERNEL, b"k.cu", 0, None, None)
    result: dict[str, Any] = {"tool": f"NVRTC {major.value}.{minor.value}", "major": major.value}
    if library.nvrtcCompileProgram(program, 1, (c_char_p * 1)(option.encode())):
        return {**result, "error": text_of(library, "nvrtcGetProgramLog", program) or option}
    return {**result, "ptx": text_of(library, "nvrtcGetPTX", program) if is_ptx else ""}


def nvvm(library: ctypes.CDLL, capability: int) -> dict[str, Any]:
    versions, program = [c_int() for _ in range(4)], c_void_p()
    library.nvvmIRVersion(*map(byref, versions))
    source = (NVVM_KERNEL % (versions[0].value, versions[1].value)).encode()
    library.nvvmCreateProgram(byref(program))
    library.nvvmAddModuleToProgram(program, source, c_size_t(len(source)), b"k")
    option = f"-arch=compute_{capability}"
    if library.nvvmCompileProgram(program, 1, (c_char_p * 1)(option.encode())):
        return {"tool": "NVVM", "error": text_of(library, "nvvmGetProgramLog", program) or option}
    for path in mapped("libnvJitLink"):
        # This makes the cubin, so the driver never sees the PTX.
        ctypes.CDLL(path).nvJitLinkVersion(byref(versions[0]), byref(versions[1]))
        return {"tool": "nvJitLink", "major": versions[0].value}
    return {"tool": "NVVM", "ptx": text_of(library, "nvvmGetCompiledResult", program)}


def compile_for(how: str, capability: int) -> dict[str, Any]:
    paths = [path for path in mapped(f"lib{how.split('-')[0]}") if "builtins" not in path]
    if not paths:
        return {"tool": how, "error": "its library was not loaded", "cause": "load"}
    library = ctypes.CDLL(paths[0])
    return nvvm(library, capability) if how == "nvvm" else nvrtc(library, how, capability)


def main() -> None:
    task, answer = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    del sys.argv[1:], sys.path[0]
    seen: dict[str, Any] = {"error": "", "unopened": []}
    try:
        # From a file, because compilers of Python kernels read their source.
        Path("use.py").write_text(task["use"])
        exec(compile(task["use"], str(Path("use.py").resolve()), "exec"), {"__name__": "use"})
    except BaseException:
        seen["error"] = traceback.format_exc()
    for name in task["opens"]:
        try:
            open_library(name, task["folders"])
        except OSError as error:
            seen["unopened"].append(str(error))
    runtimes = mapped("libcudart")
    seen["runtimes"] = {
        one: ctypes.CDLL(one).cudaGetDeviceCount(byref(c_int())) for one in runtimes
    }
    if task["compiles"].startswith(("nvrtc", "nvvm")):
        seen["compiled"] = {one: compile_for(task["compiles"], one) for one in task["gpus"]}
    answer.write_text(json.dumps(seen))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
