"""Compares the framework tables' rows for PyPI with the files that PyPI has."""

from __future__ import annotations

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from . import compat, contents, pypi, sdist, tags

FRAMEWORKS = ["torch", "triton", "tensorflow", "jax", "cupy", "onnxruntime"]
# jax itself is pure Python. Its rows describe these, which it requires.
JAX_PART = re.compile(r"jaxlib|jax-cuda\d+-plugin")
JAX_EXTRAS = ["cuda12", "cuda13"]


class Difference(NamedTuple):
    text: str
    # If not, no change to the table would be more true.
    is_fault: bool


class Listed(NamedTuple):
    """One thing that a row says pip can install."""

    framework: str
    key: str
    name: str
    version: Version
    platform: str
    extra: str
    python_from: str
    python_to: str | None


@functools.lru_cache(maxsize=None)
def published(name: str) -> dict[Version, list[pypi.File]]:
    """The tables list a post-release under its release, and no pre-release."""
    found: dict[Version, list[pypi.File]] = defaultdict(list)
    for version, files in pypi.releases(name).items():
        if not version.is_prerelease:
            found[Version(version.base_version)] += files
    return dict(found)


def wheel_pythons(name: str, version: Version, platform: str) -> set[int]:
    files = published(name).get(version, [])
    return set(tags.pythons([file for file in files if file.is_for(platform)]))


def jax_parts(version: Version, extra: str) -> list[Requirement]:
    file = pypi.representative(published("jax")[version])
    metadata = contents.metadata(file) if file.tags else sdist.metadata(file)
    required = map(Requirement, re.findall(r"^Requires-Dist: *(.+)", metadata, re.MULTILINE))
    parts = [one for one in required if JAX_PART.fullmatch(canonicalize_name(one.name))]
    return [one for one in parts if not one.marker or one.marker.evaluate({"extra": extra})]


def pythons(listed: Listed) -> set[int]:
    if listed.name != "jax" or listed.version not in published("jax"):
        return wheel_pythons(listed.name, listed.version, listed.platform)
    found = set(tags.pythons(published("jax")[listed.version]))
    for part in jax_parts(listed.version, listed.extra):
        name = canonicalize_name(part.name)
        versions = part.specifier.filter(published(name))
        found &= {minor for one in versions for minor in wheel_pythons(name, one, listed.platform)}
    return found


def is_on_pypi(framework: str, row: dict[str, Any]) -> bool:
    if "index" in row or "find_links" in row:
        return False
    return framework != "torch" or "default" in row


def all_listed(framework: str) -> Iterator[Listed]:
    table = compat.table(framework)
    for key, row in table["build"].items():
        if not is_on_pypi(framework, row):
            continue
        first, _, platforms = key.split()
        release = table["release"][first]
        extra = next(iter(row.get("wheel_extras", []) + row.get("extras", [])), "")
        limits = release["python_from"], row.get("python_to", release.get("python_to"))
        names, versions = row.get("names", [framework]), release["versions"].split()
        for name, version, platform in itertools.product(names, versions, platforms.split(",")):
            yield Listed(framework, key, name, Version(version), platform, extra, *limits)


def python_difference(listed: Listed, minors: list[int]) -> Difference | None:
    real = tags.python_fields(minors)
    first, last = real["python_from"], real.get("python_to")
    text = f"Python {first} to {last or 'any'}, not {listed.python_from} to {listed.python_to}"
    # Pure Python has no last Python, so any that the row gives will do.
    if last not in (None, listed.python_to) or Version(first) < Version(listed.python_from):
        return Difference(text, is_fault=True)
    if first == listed.python_from:
        return None
    # A release has one first Python, which is right if any of its builds has it.
    own = [one for one in all_listed(listed.framework) if one.version == listed.version]
    minor = Version(listed.python_from).minor
    return Difference(text, is_fault=not any(minor in pythons(one) for one in own))


def difference(listed: Listed) -> Difference | None:
    minors = sorted(pythons(listed))
    return python_difference(listed, minors) if minors else Difference("no such wheel", True)


def lacks_plugins(name: str, version: Version) -> bool:
    """For jax[cuda] pip passes over such a release, but the product would choose its CPU row."""
    if name != "jax":
        return False
    parts = [part for extra in JAX_EXTRAS for part in jax_parts(version, extra)]
    plugins = [part for part in parts if part.name != "jaxlib"]
    return not any(list(part.specifier.filter(published(part.name))) for part in plugins)


def unlisted(listed: list[Listed]) -> Iterator[Difference]:
    known = {(one.name, one.version, one.platform) for one in listed}
    oldest = min(one.version for one in listed)
    for name in sorted({one.name for one in listed}):
        for version, files in published(name).items():
            wheels = [file for file in files if not file.yanked]
            have = [one for one in pypi.PLATFORMS if any(wheel.is_for(one) for wheel in wheels)]
            lacking = ",".join(one for one in have if (name, version, one) not in known)
            if version < oldest or not lacking:
                continue
            if lacks_plugins(name, version):
                yield Difference(f"{name} {version}: no row, and no CUDA plugin yet", False)
            else:
                yield Difference(f"{name} {version} {lacking}: no row", True)


def differences() -> Iterator[Difference]:
    for framework in FRAMEWORKS:
        listed = list(all_listed(framework))
        for one in listed:
            if found := difference(one):
                where = f'"{one.key}": {one.name} {one.version} {one.platform}'
                yield found._replace(text=f"{where}: {found.text}")
        yield from unlisted(listed)
