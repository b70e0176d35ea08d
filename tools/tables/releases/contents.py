"""The parts of a wheel that the table is made from, each read once."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, TypedDict

from . import archive, cache, pypi
from .archive import Wheel
from .pypi import File

CARGO_RUN = ["cargo", "run", "--quiet", "--manifest-path", str(cache.ROOT / "Cargo.toml"), "--"]


class Binaries(TypedDict):
    """`WheelFacts`, in src/probe/software/wheel."""

    row: dict[str, Any]
    has_libraries: bool
    modules: list[str]
    torch_imports: list[str]
    torch_exports: list[str]


def metadata(file: File) -> str:
    def read() -> str:
        wheel = Wheel(file)
        name = next(n for n in wheel.names() if re.fullmatch(r"[^/]+\.dist-info/METADATA", n))
        return wheel.text(name).replace("\r\n", "\n").partition("\n\n")[0]

    return cache.get("metadata", file.name, read)


def texts(file: File, kind: str, pattern: str) -> dict[str, str]:
    def read() -> dict[str, str]:
        wheel = Wheel(file)
        return {name: wheel.text(name) for name in wheel.names() if re.fullmatch(pattern, name)}

    return cache.get(kind, file.name, read)


def is_seen(file: File) -> bool:
    return cache.has("wheel-facts", file.name)


def ask_product(wheel: Path, platform: str) -> Binaries:
    built = os.environ.get("PREFLIGHT_BINARY")
    command = [*([built] if built else CARGO_RUN), "__wheel-facts", str(wheel), platform]
    found: Binaries = json.loads(subprocess.check_output(command))
    return found


def binaries(file: File) -> dict[str, Binaries]:
    """What the product reads in a wheel, for each platform that can install it."""

    def read() -> dict[str, Binaries]:
        with tempfile.TemporaryDirectory() as folder:
            wheel = Path(folder) / file.name
            archive.download(file, wheel)
            return {one: ask_product(wheel, one) for one in pypi.PLATFORMS if file.is_for(one)}

    return cache.get("wheel-facts", file.name, read)
