"""What conda-forge has."""

from __future__ import annotations

import functools
import json
import tempfile
from pathlib import Path

from packaging.version import Version

from ..outcome import Trouble
from .process import output


@functools.cache
def downloads() -> tempfile.TemporaryDirectory[str]:
    """Of this run alone, because a list that was kept from another would hide a failure."""
    return tempfile.TemporaryDirectory()


def micromamba(*words: str) -> str:
    channel = ["--override-channels", "--channel=conda-forge"]
    return output("micromamba", *words, *channel, CONDA_PKGS_DIRS=downloads().name)


@functools.cache
def addresses(name: str) -> dict[Version, str]:
    """Of the last build of each version."""
    found = json.loads(micromamba("search", "--json", name))["result"]["pkgs"]
    if not found:
        raise Trouble(f"conda-forge lists no {name}, or could not be reached")
    found.sort(key=lambda package: package["build_number"])
    return {Version(package["version"]): package["url"] for package in found}


def versions(name: str) -> list[Version]:
    return sorted(addresses(name))


def unpack(name: str, version: Version, folder: Path) -> Path:
    """By its address, because even with --no-deps a name has its dependencies solved."""
    prefix = folder / f"{name}-{version}"
    micromamba("create", "--yes", f"--prefix={prefix}", addresses(name)[version])
    return prefix
