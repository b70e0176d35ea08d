"""The Pythons and the glibc that a release's files are for."""

from __future__ import annotations

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag

from .pypi import File, platforms_of

# Minors of Python 3. The last stands for all that are yet to come.
MINORS = range(31)
USUAL_GLIBC = 17


def takes(tag: Tag, minor: int) -> bool:
    own = int(tag.interpreter[3:] or 0)
    if tag.abi == "abi3" or tag.interpreter.startswith("py"):
        return minor >= own
    # A free-threaded wheel does not install in the usual Python.
    return minor == own and not tag.abi.endswith("t")


def allows(requires_python: str, minor: int) -> bool:
    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        # pip ignores it too.
        return True
    return any(allowed.contains(f"3.{minor}.{patch}") for patch in (0, 99))


def pythons(files: list[File]) -> list[int]:
    def fits(file: File, minor: int) -> bool:
        is_tagged = not file.tags or any(takes(t, minor) for t in file.tags if platforms_of(t))
        return is_tagged and allows(file.requires_python, minor)

    return [minor for minor in MINORS if any(fits(file, minor) for file in files)]


def python_fields(minors: list[int]) -> dict[str, str]:
    fields = {"python_from": f"3.{minors[0]}" if minors[0] else "3"}
    return fields if minors[-1] == MINORS[-1] else {**fields, "python_to": f"3.{minors[-1]}"}


def glibc(files: list[File]) -> str | None:
    def minor(tag: Tag) -> int:
        found = re.match(r"manylinux_2_(\d+)", tag.platform)
        return int(found[1]) if found else USUAL_GLIBC

    lowest = min((minor(tag) for file in files for tag in file.tags), default=USUAL_GLIBC)
    return f"2.{lowest}" if lowest > USUAL_GLIBC else None
