"""Lists a package's builds, with what their metadata says."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packaging.version import Version

from . import contents, pypi, requirements, sdist, tags
from .catalog import Package


@dataclass(frozen=True, eq=False)
class Build:
    """What pip installs for one version on one platform."""

    version: Version
    platform: str
    # The one that is read.
    file: pypi.File
    pythons: list[int]
    glibc: str | None
    needs: list[requirements.Need]

    def torch_pin(self) -> str | None:
        pins = (need.specifier for need in self.needs if need.name == "torch" and not need.extra)
        return next((pin[2:] for pin in pins if pin.startswith("==")), None)


def installable(package: Package, files: list[pypi.File], platform: str) -> list[pypi.File]:
    # The sdist beside a wheel is for that wheel's platforms, or is not known to build elsewhere.
    if package.has_binaries or any(file.tags for file in files):
        return pypi.wheels_for(files, platform)
    return pypi.usable(files)


def of_version(package: Package, version: Version, files: list[pypi.File]) -> list[Build]:
    builds = []
    for platform in pypi.PLATFORMS:
        own = installable(package, files, platform)
        if not (pythons := tags.pythons(own)):
            continue
        file = pypi.representative(own)
        metadata = contents.metadata(file) if file.tags else sdist.metadata(file)
        needs = requirements.read(metadata, platform, pythons)
        builds.append(Build(version, platform, file, pythons, tags.glibc(own), needs))
    return builds


def has_all_needs(build: Build) -> bool:
    """A new release may be published before a package that it needs."""
    metadata = contents.metadata(build.file) if build.file.tags else sdist.metadata(build.file)
    ranges = requirements.ranges(metadata, build.platform, max(build.pythons))
    return all(any(need.specifier.filter(pypi.releases(need.name))) for need in ranges)


def of_package(package: Package) -> list[Build]:
    """Oldest first."""
    releases = pypi.releases(package.name).items()
    recent = [one for one in releases if min(file.uploaded for file in one[1]) >= package.since]
    # Packages pin release candidates, but not nightly builds.
    recent = [one for one in recent if not one[0].is_devrelease]
    with ThreadPoolExecutor(pypi.CONNECTIONS) as pool:
        found = pool.map(lambda release: of_version(package, *release), recent)
        versions = list(found)
    while versions and not (versions[-1] and all(map(has_all_needs, versions[-1]))):
        versions.pop()
    return [build for builds in versions for build in builds]
