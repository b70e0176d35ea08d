"""Really starts an entry, with the real loader and a real driver that finds no GPU."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .entries import LISTS, Entry
from .environments import on_machine
from .kernels import EMPTY_KERNEL
from .machines import MACHINES, Driver, Machine, real_driver

PROGRAM = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"


@dataclass
class Start:
    output: str
    # The output, if `use` or `command` did not end well.
    error: str
    # What the witness wrote down.
    seen: dict[str, Any]
    # The files of the environment that were loaded or run.
    files: set[Path]
    opens_link: bool


def dynamic(path: Path, tags: str) -> list[str]:
    listed = subprocess.run(["readelf", "-d", path], capture_output=True, text=True).stdout
    return re.findall(rf"\((?:{tags})\).*\[(.*)\]", listed)


def search_path(files: list[Path]) -> list[str]:
    paths = ((file, path) for file in files for path in dynamic(file, "RPATH|RUNPATH"))
    expanded = (re.sub(r"\$\{?ORIGIN\}?", str(file.parent), path) for file, path in paths)
    return [folder for path in expanded for folder in path.split(":")]


def sandboxed(words: list[Any], variables: dict[str, str], scratch: Path) -> tuple[bool, str]:
    """With no network, and a private /dev in which a real cuInit may make its nodes."""
    box = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
    box += ["--proc", "/proc", "--bind", str(scratch), str(scratch), "--chdir", str(scratch)]
    private = {"TMPDIR": scratch, "PYTHONPYCACHEPREFIX": scratch / "bytecode"}
    private |= {"LD_DEBUG_OUTPUT": scratch / "loader"}
    settings = [f"{name}={value}" for name, value in (variables | private).items()]
    result = subprocess.run(
        [*box, "timeout", "600", "env", "-i", *settings, "LD_DEBUG=files", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return result.returncode == 0, result.stdout.decode(errors="replace")


def compile_with_program(
    entry: Entry, machine: Machine, variables: dict[str, str], scratch: Path
) -> dict[str, Any]:
    if entry.compiles == "triton":
        names = ["ptxas-blackwell", "ptxas"] if machine.capability >= 100 else ["ptxas"]
        tools = [tool for name in names for tool in entry.glob(f"triton/**/bin/{name}")]
        source, text = scratch / "k.ptx", EMPTY_KERNEL.format("6.0", 30)
    else:
        home = [
            f"{variables[name]}/bin" for name in ("CUDA_HOME", "CUDA_PATH") if name in variables
        ]
        found = shutil.which("nvcc", path=":".join([*home, variables["PATH"]]))
        tools = entry.glob(entry.nvcc) if entry.nvcc else [Path(found)] if found else []
        source, text = scratch / "k.cu", PROGRAM
    if not tools:
        return {"tool": entry.compiles, "error": "its compiler is not found"}
    source.write_text(text)
    release = re.search(r"release (\d+)\.\d+", sandboxed([tools[0], "-V"], variables, scratch)[1])
    words = [tools[0], f"-arch=sm_{machine.capability}", source, "-o", "k.out"]
    words += ["-cubin"] if entry.compiles == "nvcc-cubin" else []
    is_compiled, output = sandboxed(words, variables, scratch)
    return {
        "tool": f"{tools[0].name} {release[0] if release else ''}",
        "path": str(tools[0].resolve()),
        "major": int(release[1]) if release else 0,
        "error": "" if is_compiled else output or "it fails",
    }


def start(
    entry: Entry, driver: Driver, has_link: bool, activated: dict[str, str], scratch: Path
) -> Start:
    variables = on_machine(activated, real_driver(driver, has_link), scratch)
    machines = [machine for machine in MACHINES if machine.driver == driver]
    output, error, traces = "", "", ""
    if entry.command:
        first, *rest = entry.command
        program = str(entry.prefix / first) if "/" in first else first
        has_ended_well, output = sandboxed([program, *rest], variables, scratch)
        error = "" if has_ended_well else output or "it ends with an error"
        traces = take_traces(scratch)
    openers = entry.openers or [*filter(None, [entry.program]), *(entry.kernels or [])]
    globbed = ((entry.glob(one) if "/" in one else []) or [Path(one)] for one in entry.opens)
    # A program cannot be asked, so the witness loads the same runtime.
    runtimes = [path for path in loaded(traces) if path.name.startswith("libcudart")]
    task = {
        "use": entry.use,
        "opens": [*map(str, runtimes), *(str(one) for found in globbed for one in found)],
        "folders": search_path(entry.glob(*openers)),
        "compiles": entry.compiles,
        "gpus": [machine.capability for machine in machines],
    }
    (scratch / "task").write_text(json.dumps(task))
    (scratch / "seen").write_text("{}")
    python = entry.prefix / "bin/python" if entry.use else Path(sys.executable)
    output += sandboxed([python, LISTS / "witness.py", "task", "seen"], variables, scratch)[1]
    seen = json.loads((scratch / "seen").read_text())
    error += seen["error"] if seen else output or "it crashes"
    output += seen.get("error", "")
    traces += take_traces(scratch)
    files = loaded(traces)
    if entry.compiles.startswith(("nvcc", "triton")):
        results = {one: compile_with_program(entry, one, variables, scratch) for one in machines}
        seen["compiled"] = {str(one.capability): result for one, result in results.items()}
        files |= {Path(result["path"]) for result in results.values() if "path" in result}
        take_traces(scratch)
    own = {path for path in files if entry.prefix in path.parents}
    return Start(output, error, seen, own, "file=libcuda.so [" in traces)


def take_traces(scratch: Path) -> str:
    traces = []
    for path in list(scratch.glob("loader.*")):
        traces.append(path.read_text(errors="replace"))
        path.unlink()
    return "".join(traces)


def loaded(traces: str) -> set[Path]:
    paths = set(re.findall(r"(?:calling init|initialize program): (/.*)", traces))
    return {Path(path).resolve() for path in paths}
