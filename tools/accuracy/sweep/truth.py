"""Decides what an entry really does on each machine. Nothing here comes from the product."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

from . import damage, environments, kernels
from .entries import Entry
from .machines import MACHINES, Driver, Machine
from .starts import Start, start

NO_DEVICE = r"(?i)no CUDA-capable device|NO_DEVICE|NoDevice|No CUDA GPUs are available"
OLD_DRIVER = (
    r"(?i)driver version is insufficient|Insufficient_?Driver|driver on your system is too old"
    r"|undefined symbol: (?-i:cu[A-Z])"
)
NOT_LOADED = r"cannot open shared|undefined symbol|version `\S+' not found|ImportError|No module"
NVIDIA_LIBRARY = re.compile(
    r"lib(cu(blas|dnn|fft|rand|solver|sparse|file|pti|tensor|dart)|nccl|npp|nv(shmem|rtc|jpeg|Jit))"
)
INSUFFICIENT_DRIVER = 35

# Evidence by cause: load, driver, kernels, compile, cpu-only or undecided. Empty if it works.
Faults = dict[str, str]


def line_with(pattern: str, text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if pattern and re.search(pattern, line)]
    return re.sub(r"/\S*/", "", lines[-1])[:200] if lines else ""


def main_kernels(entry: Entry, files: set[Path], packages: dict[str, set[Path]]) -> list[Path]:
    framework = {path for path in files if re.fullmatch(r"libtorch_cuda(_cu)?\.so", path.name)}
    if entry.kernels is not None:
        found = framework | set(entry.glob(*entry.kernels))
    else:
        own = {path for path in files if not NVIDIA_LIBRARY.match(path.name)}
        groups = (held & own for held in packages.values() if held & own)
        found = {max(sorted(group), key=kernels.kernel_bytes) for group in groups}
    return sorted(path for path in found if kernels.kernel_bytes(path) or entry.kernels)


def faults_of_start(entry: Entry, now: Start, healthy: Start | None) -> Faults:
    patterns = {"cpu-only": entry.cpu_only, "driver": OLD_DRIVER} | entry.faults
    faults = {cause: line_with(pattern, now.output) for cause, pattern in patterns.items()}
    faults = {cause: line for cause, line in faults.items() if line}
    last = "\n".join(now.error.strip().splitlines()[-(4 if entry.use else 200) :])
    is_expected = any(line_with(one, last) for one in (NO_DEVICE, entry.no_device))
    is_explained = any(line_with(pattern, now.error) for pattern in patterns.values())
    if now.error and not is_expected and not is_explained:
        unloaded = line_with(NOT_LOADED, now.error)
        cause = "load" if unloaded or healthy else "undecided"
        faults[cause] = unloaded or line_with(r"\w", now.error)
    for error in now.seen.get("unopened", []):
        faults.setdefault(
            "driver" if re.search(OLD_DRIVER, error) else "load", line_with(".", error)
        )
    for path, code in now.seen.get("runtimes", {}).items():
        if code == INSUFFICIENT_DRIVER:
            faults.setdefault("driver", f"{Path(path).name} gives error {code}")
    if entry.cpu_only and not faults:
        faults["undecided"] = "it does not say that it has no CUDA"
    return faults


def faults_of_compiler(entry: Entry, machine: Machine, now: Start) -> Faults:
    result = now.seen.get("compiled", {}).get(str(machine.capability))
    if not result:
        return {}
    faults = {}
    if result.get("error"):
        error = line_with("error|fatal", result["error"]) or line_with(r"\w", result["error"])
        faults[result.get("cause", "compile")] = f"{result['tool']}: {error}"
    elif result.get("ptx") and (refusal := kernels.jit_error(result["ptx"], machine)):
        faults["compile"] = f"{result['tool']}: {refusal}"
    if result.get("major", 0) > machine.driver.cuda[0]:
        faults["driver"] = f"{result['tool']} is of a later CUDA than the driver"
    if entry.compiles == "triton" and machine.capability < 70:
        faults["compile"] = "Triton needs 7.0"
    return faults


def faults_on(
    entry: Entry, machine: Machine, now: Start, healthy: Start | None, files: list[Path]
) -> Faults:
    faults: Faults = {}
    for path in files:
        if not path.exists() or (healthy and path in healthy.files - now.files):
            faults["load"] = f"{path.name} no longer loads"
        if path.exists():
            faults = kernels.judge(path, machine) | faults
    if entry.oldest_gpu and machine.capability < round(float(entry.oldest_gpu) * 10):
        faults.setdefault("kernels", f"its own code asks for {entry.oldest_gpu}")
    if int(machine.driver.version.split(".")[0]) < entry.oldest_driver:
        faults.setdefault("driver", f"its own code asks for driver {entry.oldest_driver}")
    if machine.capability < 75 and any("libcudart.so.13" in one.name for one in now.files):
        faults.setdefault("kernels", "CUDA 13 starts at 7.5")
    faults |= faults_of_compiler(entry, machine, now)
    if faults.keys() - {"undecided"}:
        faults.pop("undecided", None)
    faults |= faults_of_start(entry, now, healthy)
    for key in [machine.name, *(["broken"] if healthy else [])]:
        if key in entry.undecided and not faults:
            faults["undecided"] = entry.undecided[key]
    return faults


def take(entry: Entry) -> dict[str, Any]:
    variables, packages = environments.activate(entry), environments.packages(entry)
    drivers = sorted({machine.driver for machine in MACHINES})
    if missing := [one for one in entry.kernels or [] if not entry.glob(one)]:
        raise FileNotFoundError(f"no file matches {missing}")
    with tempfile.TemporaryDirectory() as folder:

        def start_all(has_link: bool) -> dict[Driver, Start]:
            return {one: start(entry, one, has_link, variables, Path(folder)) for one in drivers}

        def cases(now: dict[Driver, Start], before: dict[Driver, Start]) -> dict[str, Faults]:
            return {
                one.name: faults_on(entry, one, now[one.driver], before.get(one.driver), main)
                for one in MACHINES
            }

        starts = {"healthy": (healthy := start_all(True))}
        files = {path for one in healthy.values() for path in one.files}
        main = main_kernels(entry, files, packages)
        truth = {"healthy": cases(healthy, {})}
        held = {path.name: kernels.contents(path) for path in main}
        candidates = damage.libraries(entry, files, main, packages)
        opens_link = any(one.opens_link for one in healthy.values())
        if drawn := damage.draw(entry, candidates, packages, opens_link):
            with damage.damaged(entry, drawn):
                starts["broken"] = start_all(drawn["has_link"])
                truth["broken"] = cases(starts["broken"], healthy)
    installed = [*entry.site.glob("*.dist-info"), *entry.prefix.glob("conda-meta/*.json")]
    return {
        "digest": entry.digest,
        "variables": variables,
        "damage": drawn,
        "truth": truth,
        # The rest is for a person who checks the truth.
        "kernels": held,
        "output": {
            f"{state} {driver.version}": one.output[-3000:]
            for state in starts
            for driver, one in starts[state].items()
        },
        "loaded": sorted(str(path.relative_to(entry.prefix)) for path in files),
        "installed": sorted(path.stem for path in installed),
    }
