"""The machines: each has a real driver for the truth, and a simulated one for the product."""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import shared
from shared import run

from .entries import HOME

JIT = "libnvidia-ptxjitcompiler.so.1"
# The driver's libraries that are not simulated. Only Debian's branch of the video ones can be had.
VIDEO = ["libnvcuvid.so.1", "libnvidia-encode.so.1", "libnvidia-opticalflow.so.1"]
DEBIAN = ["libcuda1", "libnvidia-ml1", "libnvidia-ptxjitcompiler1"]
DEBIAN += ["libnvcuvid1", "libnvidia-encode1", "libnvidia-opticalflow1"]


class Driver(NamedTuple):
    version: str
    cuda: tuple[int, int]


class Machine(NamedTuple):
    name: str
    capability: int
    mebibytes: int
    driver: Driver


OLDEST = Driver("535.309.01", (12, 2))
MACHINES = [
    Machine("GTX 1080", 61, 8192, OLDEST),
    Machine("A100", 80, 81920, OLDEST),
    Machine("H100", 90, 81559, Driver("575.57.08", (12, 9))),
    # The nearest to 580 whose real libraries can be had.
    Machine("RTX 5090", 120, 32607, Driver("590.48.01", (13, 1))),
]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def part(name: str, make: Callable[[Path], None]) -> Path:
    """A folder that is made once."""
    folder = HOME / "parts" / name
    with locked(HOME / "parts" / f".{name}.lock"):
        if not (folder / ".whole").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".whole").touch()
    return folder


def conda_create(prefix: Path, *words: str) -> None:
    variables = {"CONDA_PKGS_DIRS": str(HOME / "cache/conda"), "CONDA_OVERRIDE_CUDA": "13.9"}
    variables = {name: os.environ.get(name, value) for name, value in variables.items()}
    shared.conda_create(prefix, *words, **variables)


def conda_part(requirement: str, *options: str) -> Path:
    name = requirement.replace("=", "-")
    return part(name, lambda folder: conda_create(folder, requirement, *options))


def unpack_debian(folder: Path) -> None:
    """From non-free on the machine's own Debian mirrors, leaving its apt state as it is."""
    (folder / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}", "-qq"]
    run(*apt, "update")
    asked = [*apt, "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian"]
    mirrors = set(subprocess.check_output(asked, text=True).splitlines())
    key = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    (folder / "non-free.list").write_text("".join(f"deb {key} {one} non-free\n" for one in mirrors))
    apt += [f"-oDir::Etc::SourceList={folder}/non-free.list", "-oDir::Etc::SourceParts=/dev/null"]
    run(*apt, "update")
    run(*apt, "download", *DEBIAN, cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)


def link(folder: Path, source: Path, names: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    for name in names:
        [file, *_] = sorted(source.rglob(f"{name.split('.so')[0]}.so.[0-9][0-9][0-9].*"))
        (folder / name).symlink_to(file)


def real_driver(driver: Driver, has_link: bool) -> Path:
    def make(folder: Path) -> None:
        source = debian = part("debian", unpack_debian)
        if driver != OLDEST:
            source = conda_part(f"cuda-compat-impl={driver.version}", "--no-deps")
        link(folder, source, ["libcuda.so.1", JIT, *(["libcuda.so"] if has_link else [])])
        link(folder, debian, [*VIDEO, "libnvidia-ml.so.1", "libnvidia-ml.so"])

    return part(f"real-{driver.version}{'' if has_link else '-no-link'}", make)


def simulated_driver(machine: Machine, has_link: bool) -> Path:
    def make(folder: Path) -> None:
        driver, real = machine.driver, real_driver(machine.driver, True)
        gpu = f"NVIDIA {machine.name}:{machine.capability / 10}:{machine.mebibytes}"
        cuda = ".".join(map(str, driver.cuda))
        shared.simulated_driver(folder, driver.version, cuda, "--jit", real / JIT, gpu)
        for name in [*VIDEO, JIT]:
            (folder / name).symlink_to((real / name).resolve())
        if not has_link:
            (folder / "libcuda.so").unlink()

    return part(f"simulated-{machine.capability}{'' if has_link else '-no-link'}", make)
