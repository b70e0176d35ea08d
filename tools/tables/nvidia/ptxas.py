"""ptxas.toml: for each CUDA release, the newest wheel with a ptxas."""

from __future__ import annotations

import functools
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from .. import compat
from ..outcome import Options, Outcome, Trouble
from ..sources import archive, pypi, targets
from ..sources.process import output

# From CUDA 13 on the name has no suffix.
PACKAGES = ["nvidia-cuda-nvcc-cu11", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-nvcc"]
PATH = "/bin/ptxas"


class Wheel(NamedTuple):
    version: Version
    package: str
    file: pypi.File


class Measured(NamedTuple):
    folder: str
    capabilities: list[str]
    newest_ptx: Version


def version_in(text: bytes) -> str:
    """From what ptxas prints, or from the program itself."""
    if found := re.search(rb"release \d+\.\d+, V(\d+(\.\d+)+)", text):
        return found[1].decode()
    raise Trouble("a ptxas does not say its version")


def newest_of_each_release() -> dict[str, Wheel]:
    """A fix pins the version in plain numbers, and on Windows too."""
    found = {}
    for package in PACKAGES:
        for version, files in pypi.releases(package).items():
            linux = pypi.offered(files, "linux-x86_64")
            is_plain = str(version) == version.base_version
            if is_plain and linux and pypi.offered(files, "windows-x86_64"):
                found[compat.minor(version)] = Wheel(version, package, pypi.representative(linux))
    return found


def newest() -> Wheel:
    return max(newest_of_each_release().values())


@functools.cache
def measure(wheel: Wheel) -> Measured:
    opened = archive.Wheel(wheel.file)
    name = opened.name(f".+{PATH}")
    with tempfile.TemporaryDirectory() as folder:
        program = opened.unpack(name, Path(folder))
        said = version_in(output(program, "--version").encode())
        known = re.findall(r"'(sm_\d+)'", output(program, "--help"))
        isas = output(program, "--list-version").split()
    if said != str(wheel.version):
        raise Trouble(f"the ptxas in {wheel.file.name} says that it is {said}")
    capabilities = sorted(set(map(targets.capability, known)), key=Version)
    return Measured(name.removesuffix(PATH), capabilities, max(map(Version, isas)))


def update(_: Options) -> Outcome:
    document, changes = compat.document("ptxas"), []
    rows = document["wheel"]
    listed = {compat.minor(Version(key)): key for key in rows}
    for release, wheel in newest_of_each_release().items():
        key, old = str(wheel.version), listed.get(release)
        if key == old or Version(release) < min(map(Version, listed)):
            continue
        compat.put(rows, {key: {"package": wheel.package, "folder": measure(wheel).folder}})
        changes.append(f"{wheel.package} {key}" + (f", in place of {old}" if old else ""))
        if old:
            del rows[old]
    return Outcome(compat.in_order(document, "wheel"), changes)
