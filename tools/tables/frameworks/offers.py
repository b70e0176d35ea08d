"""What PyPI offers of a framework, from the names of its files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from .. import compat
from ..sources import metadata, pypi, tags

FRAMEWORKS = ["torch", "triton", "tensorflow", "jax", "cupy", "onnxruntime"]
JAX_PLUGIN = re.compile(r"jax-cuda\d+-plugin")


@dataclass(frozen=True)
class Offer:
    """One distribution of one release on one platform. A plugin of jax counts as one."""

    name: str
    platform: str
    # The one that is read.
    file: pypi.File
    pythons: list[int]
    plugin_of: Offer | None = None


def by_release(releases: dict[Version, list[pypi.File]]) -> dict[Version, list[pypi.File]]:
    """The tables list a post-release under its release, and no pre-release."""
    found: dict[Version, list[pypi.File]] = defaultdict(list)
    for version, files in releases.items():
        if not version.is_prerelease:
            found[Version(version.base_version)] += files
    return dict(found)


def of_files(name: str, files: list[pypi.File]) -> list[Offer]:
    found = []
    for platform in pypi.PLATFORMS:
        if wheels := pypi.offered(files, platform):
            # pip takes the last post-release.
            last = max(wheels, key=lambda wheel: Version(wheel.name.split("-")[1]))
            own = [one for one in wheels if one.name.split("-")[1] == last.name.split("-")[1]]
            found.append(Offer(name, platform, pypi.representative(own), tags.pythons(wheels)))
    return [offer for offer in found if offer.pythons]


def jax_plugins(jax: Offer) -> dict[str, Requirement]:
    """The plugin that each extra of jax requires."""
    found = {}
    for extra in metadata.extras(jax.file):
        if not extra.startswith("cuda"):
            continue
        for one in metadata.required(jax.file, jax.platform, jax.pythons[0], extra):
            if JAX_PLUGIN.fullmatch(canonicalize_name(one.name)):
                found[extra] = one
    return found


def jax_part(jax: Offer, part: Requirement) -> Offer | None:
    name = canonicalize_name(part.name)
    releases = by_release(pypi.possible_releases(name))
    files = [file for version in part.specifier.filter(releases) for file in releases[version]]
    for offer in of_files(name, files):
        if offer.platform == jax.platform:
            pythons = [one for one in offer.pythons if one in jax.pythons]
            return replace(offer, pythons=pythons, plugin_of=jax)
    return None


def with_jax_parts(jax: Offer) -> list[Offer]:
    """jax itself is pure Python. Its rows describe the jaxlib and the plugins that it requires."""
    required = metadata.required(jax.file, jax.platform, jax.pythons[0])
    plugins = {one.name: one for one in jax_plugins(jax).values()}
    found = [jax_part(jax, plugins[name]) for name in sorted(plugins, reverse=True)]
    jaxlib = next((jax_part(jax, one) for one in required if one.name == "jaxlib"), jax)
    found.append(jaxlib and replace(jax, pythons=jaxlib.pythons))
    return [offer for offer in found if offer and offer.pythons]


def of_framework(framework: str, names: Iterable[str]) -> dict[Version, list[Offer]]:
    """`names` are the distributions that its table has."""
    releases = {name: pypi.releases(name) for name in names}
    if framework == "cupy":
        # Each CUDA major has a distribution of its own.
        newest = f"cupy-cuda{max(map(int, compat.table('cuda')['major']))}x"
        releases[newest] = pypi.possible_releases(newest)
    found: dict[Version, list[Offer]] = defaultdict(list)
    for name, own in releases.items():
        for version, files in by_release(own).items():
            found[version] += of_files(name, files)
    if framework != "jax":
        return dict(sorted(found.items()))
    with ThreadPoolExecutor(pypi.CONNECTIONS) as pool:
        list(pool.map(metadata.lines, {offer.file for own in found.values() for offer in own}))
    return {
        version: [part for jax in own for part in with_jax_parts(jax)]
        for version, own in found.items()
    }
