"""Reduces a release's requirements to those that decide its torch and CUDA on one platform."""

from __future__ import annotations

import functools
import itertools
import re
import sys
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..sources import metadata
from ..sources.pypi import File
from .catalog import PACKAGES, SERVERS

# Words in the names of extras: for development, for other accelerators, and for one notebook
# service, GPU family or build of torch, whose wheels do not come from PyPI.
UNWANTED_EXTRA = re.compile(
    r"\b(dev|tests?|testing|docs?|quality|benchmark|examples"
    r"|amd|cpu|hip|hpu|intel\w*|mps|musa|npu|rocm\w*|tpu|xpu"
    r"|colab|conda|kaggle|ampere|blackwell|cu\d+only\w*|torch\d+)\b"
)
FLOOR = re.compile(r">=?[^,]+")


class Need(NamedTuple):
    name: str
    extras: frozenset[str]
    specifier: str
    # When it applies.
    extra: str
    pythons: tuple[int, ...]


@functools.lru_cache(maxsize=None)
def parse(line: str, platform: str, pythons: tuple[int, ...]) -> list[Need]:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        print(f"skipped a requirement that pip refuses: {line}", file=sys.stderr)
        return []
    name, marker = canonicalize_name(requirement.name), str(requirement.marker or "")
    if requirement.url or not (name in PACKAGES or name == "torch" or name.startswith("nvidia-")):
        return []
    extras = frozenset(map(canonicalize_name, requirement.extras))
    needs = []
    for extra in re.findall(r'extra == "([^"]+)"', marker) or [""]:
        extra = canonicalize_name(extra)
        if UNWANTED_EXTRA.search(extra):
            continue
        when = tuple(m for m in pythons if not marker or metadata.holds(marker, platform, m, extra))
        if when:
            needs.append(Need(name, extras, str(requirement.specifier), extra, when))
    return needs


def read(file: File, platform: str, pythons: list[int]) -> list[Need]:
    return [need for line in metadata.lines(file) for need in parse(line, platform, tuple(pythons))]


def unconditional(needs: list[Need], pythons: list[int]) -> list[Need]:
    return [need for need in needs if not need.extra and list(need.pythons) == pythons]


def decides(package: str, need: Need, with_torch: set[str]) -> bool:
    """`with_torch` are the extras under which the package requires torch, with "" for always."""
    if need.name in ("torch", package):
        return True
    if need.name not in PACKAGES:
        return False
    if not PACKAGES[package].is_lenient:
        return not (PACKAGES[need.name].is_lenient and with_torch)
    # Lenient packages have many releases and extras, so of those only a way to a torch is kept.
    if need.extra:
        return need.name in SERVERS
    return "" not in with_torch or not PACKAGES[need.name].is_lenient


def without_floor(need: Need) -> Need:
    package = PACKAGES.get(need.name)
    is_loose = package and (package.is_lenient or package.is_companion)
    return need._replace(specifier="") if is_loose and FLOOR.fullmatch(need.specifier) else need


def deciding(package: str, needs: list[Need]) -> list[Need]:
    with_torch = {need.extra for need in needs if need.name == "torch"}
    kept = [without_floor(need) for need in needs if decides(package, need, with_torch)]
    kept = [need for need in kept if not need.extra or need._replace(extra="") not in kept]
    return without_empty_extras(package, kept)


def without_empty_extras(package: str, needs: list[Need]) -> list[Need]:
    """Drops its references to those of its own extras of which nothing is left."""
    left = {need.extra for need in needs}
    kept = [need for need in needs if need.name != package or need.extras & left]
    return needs if kept == needs else without_empty_extras(package, kept)


def python_conditions(when: tuple[int, ...], pythons: list[int]) -> list[list[str]]:
    """The bounds of each unbroken run of Pythons, where they are not the release's own."""
    conditions = []
    for applies, group in itertools.groupby(pythons, lambda minor: minor in when):
        run = list(group)
        lower = [f"python_version >= '3.{run[0]}'"] if run[0] != pythons[0] else []
        upper = [f"python_version < '3.{run[-1] + 1}'"] if run[-1] != pythons[-1] else []
        if applies:
            conditions.append(lower + upper)
    return conditions


def spell(needs: list[Need], pythons: list[int]) -> list[str]:
    lines = set()
    for need in needs:
        extras = f"[{','.join(sorted(need.extras))}]" if need.extras else ""
        for terms in python_conditions(need.pythons, pythons):
            marker = " and ".join([*terms, f"extra == '{need.extra}'"] if need.extra else terms)
            text = f"{need.name}{extras}{need.specifier}" + (f"; {marker}" if marker else "")
            lines.add((need.extra, need.name != "torch", text))
    return [text for _, _, text in sorted(lines)]
