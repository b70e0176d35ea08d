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


def extract(cuobjdump: Path, path: Path, image: str) -> bytes:
    option = "-xptx" if image.endswith(".ptx") else "-xelf"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([cuobjdump, "-all", option, image, path], cwd=folder, capture_output=True)
        return max(Path(folder).iterdir()).read_bytes()


def contents(path: Path) -> dict[str, Any]:
    key = hashlib.sha1(f"{path.name}: {path.stat().st_size}".encode()).hexdigest()
    cache = HOME / "cache/kernels" / key
    if not cache.exists():
        # The newer one stops at the first image for a GPU that CUDA 12 dropped.
        for release in ("13.2.51", "12.9.82"):
            tool = conda_part(f"cuda-cuobjdump={release}", "--no-deps") / "bin/cuobjdump"
            words = [str(tool), "-all", "-lelf", "-lptx", str(path)]
            listed = subprocess.run(words, capture_output=True, text=True)
            if listed.returncode == 0:
                break
        images = re.findall(r"(\S*sm_(\d+)([af]?)\.(cubin|ptx))$", listed.stdout, re.M)
        counts = Counter(f"{kind} {number}{suffix}" for _, number, suffix, kind in images)
        ptx = {number + suffix: name for name, number, suffix, kind in images if kind == "ptx"}
        texts = {
            target: extract(tool, path, name).decode("latin-1") for target, name in ptx.items()
        }
        old = [name for name, number, _, kind in images if kind == "cubin" and int(number) < 100]
        found = {
            "counts": counts,
            "versions": {one: re.findall(r"\.version +([\d.]+)", texts[one])[0] for one in texts},
            # For GPUs before Blackwell, only CUDA 13 writes version 8 of the cubin format.
            "is_cuda_13": bool(old) and extract(tool, path, min(old, key=len))[8] >= 8,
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
