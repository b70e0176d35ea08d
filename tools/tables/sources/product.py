"""Has the product read binaries, so that the tables say what it would see in an install."""

from __future__ import annotations

import functools
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, TypedDict

from ..compat import ROOT
from . import archive, pypi
from .process import output


class Binaries(TypedDict):
    """`WheelFacts`, in src/probe/software/wheel."""

    row: dict[str, Any]
    has_libraries: bool
    modules: list[str]
    torch_imports: list[str]
    torch_exports: list[str]


@functools.cache
def program() -> str:
    return output(ROOT / "tools/lib/product").strip()


def snapshot(*arguments: str | Path, **variables: str) -> Any:
    return json.loads(output(program(), "snapshot", *arguments, **variables))


@functools.cache
def binaries(file: pypi.File) -> dict[str, Binaries]:
    """What it reads in a wheel, for each platform that can install it."""
    print(f"  reading {file.name} ({file.size >> 20} MB)", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder) / file.name
        archive.download(file, wheel)
        platforms = filter(file.is_for, pypi.PLATFORMS)
        return {
            one: json.loads(output(program(), "__wheel-facts", wheel, one)) for one in platforms
        }
