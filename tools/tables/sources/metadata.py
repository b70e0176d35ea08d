"""What a release requires."""

from __future__ import annotations

import functools
import re

from packaging.markers import Marker
from packaging.requirements import Requirement

from . import sdist
from .archive import Wheel
from .pypi import File

LINUX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}
ENVIRONMENTS = {
    "linux-x86_64": {**LINUX, "platform_machine": "x86_64"},
    "linux-aarch64": {**LINUX, "platform_machine": "aarch64"},
    "windows-x86_64": {**WINDOWS, "platform_machine": "AMD64"},
}


@functools.cache
def lines(file: File) -> list[str]:
    if file.tags:
        wheel = Wheel(file)
        text = wheel.text(wheel.name(r"[^/]+\.dist-info/METADATA"))
    else:
        text = sdist.metadata(file)
    headers = text.replace("\r\n", "\n").partition("\n\n")[0]
    return re.findall(r"^Requires-Dist: *(.+)", headers, re.MULTILINE)


def extras(file: File) -> list[str]:
    return list(dict.fromkeys(re.findall(r"""extra == ["']([^"']+)""", " ".join(lines(file)))))


@functools.lru_cache(maxsize=None)
def holds(marker: str, platform: str, minor: int, extra: str) -> bool:
    python = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.99"}
    return Marker(marker).evaluate({**ENVIRONMENTS[platform], **python, "extra": extra})


def required(file: File, platform: str, minor: int, extra: str = "") -> list[Requirement]:
    """What pip installs with it, in Python 3.`minor`."""
    every = map(Requirement, lines(file))
    return [
        one for one in every if not one.marker or holds(str(one.marker), platform, minor, extra)
    ]
