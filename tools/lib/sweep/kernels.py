"""Asks cuobjdump what a file holds, and the driver's real JIT whether it takes the PTX."""

from __future__ import annotations

import ctypes
import hashlib
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from .entries import HOME
from .hollow import FAT_BINARIES, sections
from .machines import JIT, Machine, conda_part, real_driver
from .witness import text_of

EMPTY_KERNEL = ".version {}\n.target sm_{}\n.address_size 64\n.visible .entry k() {{ ret; }}\n"
# Of the images for the best served GPU: up to the first share are strays, from the second support.
STRAYS, SUPPORT = 0.1, 0.25


def kernel_bytes(path: Path) -> int:
    return sum(size for name, _, size in sections(path) if name in FAT_BINARIES)


def ptx_version(cuobjdump: Path, path: Path, target: str) -> str:
    words = [str(cuobjdump), "--dump-ptx", f"-arch=sm_{target}", str(path)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        lines = (line.split()[1] for line in process.stdout or [] if line.startswith(b".version"))
        version = next(lines, b"").decode()
        process.kill()
    return version


def is_cuda_13(cuobjdump: Path, path: Path, cubin: str) -> bool:
    """For GPUs before Blackwell, only CUDA 13 writes version 8 of the cubin format."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([cuobjdump, "-xelf", cubin, path], cwd=folder, capture_output=True)
        return any(one.read_bytes()[8] >= 8 for one in Path(folder).iterdir())


def contents(path: Path) -> dict[str, Any]:
    key = hashlib.sha1(f"{path.name} {path.stat().st_size}".encode()).hexdigest()
    cache = HOME / "cache/kernels" / key
    if not cache.exists():
        tool = conda_part("cuda-cuobjdump=13.2.51", "--no-deps") / "bin/cuobjdump"
        listed = subprocess.run([tool, "-lelf", "-lptx", path], capture_output=True, text=True)
        images = re.findall(r"(\S*sm_(\d+)([af]?)\.(cubin|ptx))$", listed.stdout, re.M)
        counts = Counter(f"{kind} {number}{suffix}" for _, number, suffix, kind in images)
        targets = [image.split()[1] for image in counts if image.startswith("ptx")]
        old = [name for name, number, _, kind in images if kind == "cubin" and int(number) < 100]
        found = {
            "counts": counts,
            "versions": {target: ptx_version(tool, path, target) for target in targets},
            "is_cuda_13": bool(old) and is_cuda_13(tool, path, old[0]),
        }
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps(found))
    return dict(json.loads(cache.read_text()))


def jit_error(ptx: str, machine: Machine) -> str:
    jit = ctypes.CDLL(str((real_driver(machine.driver, True) / JIT).resolve()))
    compiler, source = ctypes.c_void_p(), ptx.encode()
    jit.nvPTXCompilerCreate(ctypes.byref(compiler), ctypes.c_size_t(len(source)), source)
    options = (ctypes.c_char_p * 1)(f"--gpu-name=sm_{machine.capability}".encode())
    if not jit.nvPTXCompilerCompile(compiler, 1, options):
        return ""
    log = text_of(jit, "nvPTXCompilerGetErrorLog", compiler)
    return f"the JIT refuses its PTX: {log.partition(chr(10))[0].rpartition(': ')[2]}"


def fits(image: str, capability: int) -> bool:
    kind, target = image.split()
    number = int(target.rstrip("af"))
    if target.endswith("a"):
        return number == capability
    is_family = number // 10 == capability // 10
    return number <= capability and (is_family or (kind == "ptx" and not target.endswith("f")))


def judge(path: Path, machine: Machine) -> dict[str, str]:
    """What stands against this file on the machine, by cause."""
    found = contents(path)
    counts: dict[str, int] = found["counts"]
    if not counts:
        return {"undecided": f"cuobjdump finds nothing in {path.name}"}
    faults = {}
    if found["is_cuda_13"] and machine.driver.cuda[0] < 13:
        faults["driver"] = f"the cubins of {path.name} are from CUDA 13"
    fitting = [image for image in counts if fits(image, machine.capability)]
    most = max(counts.values())
    share = sum(counts[image] for image in fitting if image.startswith("cubin")) / most
    refusal = ""
    for image in fitting:
        kind, target = image.split()
        if kind == "ptx" and share < SUPPORT:
            ptx = EMPTY_KERNEL.format(found["versions"][target], target.rstrip("af"))
            error = jit_error(ptx, machine)
            share += 0 if error else counts[image] / most
            refusal = error if counts[image] / most > STRAYS else refusal
    held = f"{path.name} has {', '.join(f'{image} x{count}' for image, count in counts.items())}"
    if share <= STRAYS:
        return faults | {"kernels": held} | ({"compile": refusal} if refusal else {})
    return faults | ({"undecided": held} if share < SUPPORT else {})
