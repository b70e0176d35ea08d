"""The tables that a person keeps from documents. Their steps write no row."""

from __future__ import annotations

import datetime
from collections.abc import Iterable

from packaging.version import Version

from . import compat
from .nvidia import ptxas
from .outcome import Options, Outcome
from .releases.catalog import PACKAGES
from .sources import conda, pypi


def dated_if_whole(name: str, gaps: list[str]) -> Outcome:
    """With its text, a table that has no gap gets today's date."""
    return Outcome(compat.path(name).read_text(), gaps=gaps)


def cuda(_: Options) -> Outcome:
    table, gaps = compat.table("cuda"), []
    for release, wheel in ptxas.newest_of_each_release().items():
        if release not in table["release"]:
            gaps.append(
                f"add CUDA {release}, with its driver from NVIDIA's release notes. "
                f"Its ptxas knows PTX {ptxas.measure(wheel).newest_ptx}."
            )
    major = str(ptxas.newest().version.major)
    if major not in table["major"]:
        gaps.append(f"add the oldest drivers that run CUDA {major} to `[major]`")
    return dated_if_whole("cuda", gaps)


def architectures(_: Options) -> Outcome:
    listed, wheel = compat.table("architectures")["capability"], ptxas.newest()
    known, gaps = ptxas.measure(wheel).capabilities, []
    for capability in known:
        if capability not in listed:
            gaps.append(f"add compute capability {capability}, which ptxas {wheel.version} knows")
    for capability, row in listed.items():
        is_due = Version(row["first_cuda"]) <= wheel.version and "last_cuda" not in row
        if is_due and capability not in known:
            gaps.append(f"give {capability} a `last_cuda`: ptxas {wheel.version} has dropped it")
    return dated_if_whole("architectures", gaps)


def gpus(_: Options) -> Outcome:
    named = {family["capability"] for family in compat.table("gpus")["family"].values()}
    known = ptxas.measure(ptxas.newest()).capabilities
    return Outcome(notes=[f"no GPU is named for {one}" for one in known if one not in named])


def video(_: Options) -> Outcome:
    table = compat.table("video")
    headers = max(conda.versions("ffnvcodec-headers"))
    known = ptxas.measure(ptxas.newest()).capabilities
    outcome = Outcome()
    if Version(compat.minor(headers)) > max(map(Version, table["nvenc"])):
        outcome.gaps.append(f"add the oldest drivers for NVENC API {compat.minor(headers)}")
    if unknown := [one for one in known if one not in table["capability"]]:
        outcome.notes.append(f"no codecs are listed for {', '.join(unknown)}")
    return outcome


def released_since(name: str, packages: Iterable[str]) -> Outcome:
    date, found = datetime.date.fromisoformat(compat.table(name)["date"]), []
    for package in packages:
        version, files = max(one for one in pypi.releases(package).items() if is_final(*one))
        if min(file.uploaded for file in files) > date:
            found.append(f"{package} {version}")
    return Outcome(notes=[f"released since it was checked: {', '.join(found)}"] if found else [])


def is_final(version: Version, files: list[pypi.File]) -> bool:
    return not version.is_prerelease and not all(file.yanked for file in files)


def xla(_: Options) -> Outcome:
    return released_since("xla", ["jax", "tensorflow"])


def commands(_: Options) -> Outcome:
    listed = compat.table("commands")["command"]
    return released_since("commands", ["torch", *(name for name in listed if name in PACKAGES)])


def packages(_: Options) -> Outcome:
    listed = compat.table("packages")["package"]
    return released_since("packages", [name for name in listed if name in PACKAGES])


STEPS = {run.__name__: run for run in (cuda, architectures, gpus, video, xla, commands, packages)}
