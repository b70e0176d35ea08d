"""Lists a package's builds, from the names of its files."""

from __future__ import annotations

from dataclasses import dataclass

from packaging.version import Version

from ..sources import metadata, pypi, tags
from . import requirements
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

    def needs(self) -> list[requirements.Need]:
        return requirements.read(self.file, self.platform, self.pythons)

    def torch_pin(self) -> str | None:
        pins = (need.specifier for need in self.needs() if need.name == "torch" and not need.extra)
        return next((pin[2:] for pin in pins if pin.startswith("==")), None)

    def lacks(self) -> list[str]:
        """A new release may be published before a package that it needs."""
        required = metadata.required(self.file, self.platform, max(self.pythons))
        unmet = [one for one in required if one.specifier and not pypi.can_meet(one)]
        return [f"{one.name}{one.specifier}" for one in unmet]


def installable(package: Package, files: list[pypi.File], platform: str) -> list[pypi.File]:
    # The sdist beside a wheel is for that wheel's platforms, or is not known to build elsewhere.
    if package.has_binaries or any(file.tags for file in files):
        return pypi.wheels_for(files, platform)
    return pypi.usable(files)


def of_version(package: Package, version: Version, files: list[pypi.File]) -> list[Build]:
    builds = []
    for platform in pypi.PLATFORMS:
        own = installable(package, files, platform)
        if pythons := tags.pythons(own):
            builds.append(
                Build(version, platform, pypi.representative(own), pythons, tags.glibc(own))
            )
    return builds


def of_package(package: Package) -> list[Build]:
    """Oldest first."""
    releases = pypi.releases(package.name).items()
    recent = [one for one in releases if min(file.uploaded for file in one[1]) >= package.since]
    # Packages pin release candidates, but not nightly builds.
    recent = [one for one in recent if not one[0].is_devrelease]
    return [build for release in recent for build in of_version(package, *release)]
