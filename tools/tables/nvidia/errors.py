"""errors.tsv: numbers and names from NVIDIA's newest headers, and messages from its libraries."""

from __future__ import annotations

import ctypes
import re
import tempfile
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

from .. import compat
from ..outcome import Options, Outcome, Trouble
from ..sources import conda, pypi
from ..sources.archive import Wheel
from .error_table import Table

TABLE = compat.ROOT / "src/report/codes/errors.tsv"


def enum(header: str, last_word: str) -> dict[str, int]:
    """The errors of `typedef enum { ... } last_word` or `enum last_word { ... }`."""
    code = re.sub(r"/\*.*?\*/|//[^\n]*", "", header, flags=re.S)
    pattern = rf"enum\b[\w ]*\s*\{{([^{{}}]*)\}}\s*{last_word}\b|\b{last_word}\s*\{{([^{{}}]*)\}}"
    found = re.search(pattern, code)
    if not found:
        raise Trouble(f"NVIDIA's header has no enum {last_word}")
    numbers: dict[str, int] = {}
    number = -1
    for name, value in re.findall(r"(\w+)[\w ]*(?:=\s*(\w+))?\s*(?:,|$)", found[1] or found[2]):
        number = number + 1 if not value else numbers.get(value) or int(value, 0)
        numbers[name] = number
    # 0 is success, and NCCL ends its list with a count.
    return {name: own for name, own in numbers.items() if own and name != "ncclNumResults"}


def xids(header: Path) -> dict[str, int]:
    defined = re.findall(r"#define\s+(\w+)\s+\((\d+)\)", header.read_text())
    others = re.compile("LAST_ERROR|RECOVERY_LEVEL")
    return {name: int(number) for name, number in defined if not others.search(name)}


def asker(library: Path, function: str) -> Callable[[int], str]:
    call = ctypes.CDLL(str(library))[function]

    def by_pointer(number: int) -> str:
        text = ctypes.c_char_p()
        call(number, ctypes.byref(text))
        return (text.value or b"").decode()

    if function == "cuGetErrorString":
        return by_pointer
    call.restype = ctypes.c_char_p
    return lambda number: (call(number) or b"").decode()


def newest_wheel(name: str) -> Wheel:
    finals = [files for version, files in pypi.releases(name).items() if not version.is_prerelease]
    wheels = [pypi.offered(files, "linux-x86_64") for files in finals]
    return Wheel(pypi.representative([one for one in wheels if one][-1]))


def errors_in(wheel: Wheel, header: str, last_word: str) -> dict[str, int]:
    return enum(wheel.text(wheel.name(f".*/include/{header}")), last_word)


def learn_all(table: Table, folder: Path) -> None:
    def library(wheel: Wheel, stem: str) -> Path:
        return wheel.unpack(wheel.name(rf".*/{stem}\.so\.\d+"), folder)

    def from_conda(package: str, file: str) -> Path:
        return next(conda.unpack(package, conda.versions(package)[-1], folder).rglob(file))

    major = max(map(int, compat.table("cuda")["major"]))
    runtime = newest_wheel("nvidia-cuda-runtime")
    ask = asker(from_conda("cuda-compat-impl", "libcuda.so.1"), "cuGetErrorString")
    table.learn("cuda-driver", errors_in(runtime, "cuda.h", "CUresult"), ask)
    ask = asker(library(runtime, "libcudart"), "cudaGetErrorString")
    table.learn("cuda-runtime", errors_in(runtime, "driver_types.h", "cudaError"), ask)

    cublas = newest_wheel("nvidia-cublas")
    # libcublas links it.
    library(cublas, "libcublasLt")
    ask = asker(library(cublas, "libcublas"), "cublasGetStatusString")
    table.learn("cublas", errors_in(cublas, "cublas_api.h", "cublasStatus_t"), ask)
    nccl = newest_wheel(f"nvidia-nccl-cu{major}")
    ask = asker(library(nccl, "libnccl"), "ncclGetErrorString")
    table.learn("nccl", errors_in(nccl, "nccl.h", "ncclResult_t"), ask)

    # The messages of these are their names, or are only in a library of the installed driver.
    for name, package, header, last_word in [
        ("cudnn", f"nvidia-cudnn-cu{major}", "cudnn_graph.h", "cudnnStatus_t"),
        ("nvml", "nvidia-nvml-dev", "nvml.h", "nvmlReturn_t"),
        ("nvrtc", "nvidia-cuda-nvrtc", "nvrtc.h", "nvrtcResult"),
    ]:
        table.learn(name, errors_in(newest_wheel(package), header, last_word))
    nvenc = from_conda("ffnvcodec-headers", "nvEncodeAPI.h").read_text(errors="replace")
    table.learn("nvenc", enum(nvenc, "NVENCSTATUS"))


def update(options: Options) -> Outcome:
    table = Table(TABLE.read_text())
    before = {name: astuple(row) for name, row in table.rows.items()}
    if options.xids:
        table.learn("xid", xids(options.xids))
    with tempfile.TemporaryDirectory() as folder:
        learn_all(table, Path(folder))
    changed = [row for name, row in table.rows.items() if astuple(row) != before.get(name)]
    changes = [f"`{row.name}` ({row.numbers}) {row.messages}".strip() for row in changed]
    return Outcome(
        table.text(), changes, [f"give `{name}` a meaning" for name in table.unexplained()]
    )
