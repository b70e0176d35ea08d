"""What PyPI lists for a package."""

from __future__ import annotations

import datetime
import functools
from collections import defaultdict
from dataclasses import dataclass

import requests
from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import BuildTag, InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from pypi_simple import ACCEPT_JSON_ONLY, DistributionPackage, NoSuchProjectError, PyPISimple
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from ..outcome import Trouble

PLATFORMS = ["linux-x86_64", "linux-aarch64", "windows-x86_64"]
TIMEOUT = 180
CONNECTIONS = 12

session = requests.Session()
retry = Retry(total=5, connect=3, backoff_factor=1, status_forcelist=[429, 500, 502, 503, 504])
session.mount("https://", HTTPAdapter(pool_maxsize=CONNECTIONS, max_retries=retry))


@dataclass(frozen=True)
class File:
    name: str
    url: str
    size: int
    uploaded: datetime.date
    yanked: bool
    requires_python: str
    # An sdist has none.
    tags: frozenset[Tag]
    build: BuildTag

    def is_for(self, platform: str) -> bool:
        return any(platform in platforms_of(tag) for tag in self.tags)


def platforms_of(tag: Tag) -> list[str]:
    if not tag.interpreter.startswith(("cp3", "py3")):
        return []
    if tag.platform == "any":
        return PLATFORMS
    if tag.platform == "win_amd64":
        return ["windows-x86_64"]
    if not tag.platform.startswith("manylinux"):
        return []
    return [f"linux-{arch}" for arch in ("x86_64", "aarch64") if tag.platform.endswith(arch)]


def file_of(listed: DistributionPackage) -> File:
    if listed.size is None or listed.upload_time is None:
        raise ValueError(f"the index gives no size or date for {listed.filename}")
    build: BuildTag = ()
    tags: frozenset[Tag] = frozenset()
    if listed.package_type == "wheel":
        _, _, build, tags = parse_wheel_filename(listed.filename)
    return File(
        name=listed.filename,
        url=listed.url,
        size=listed.size,
        uploaded=listed.upload_time.date(),
        yanked=listed.is_yanked,
        requires_python=listed.requires_python or "",
        tags=tags,
        build=build,
    )


@functools.cache
def listing(name: str) -> dict[Version, list[File]]:
    """The wheels and sdists of each version, oldest version first."""
    client = PyPISimple(session=session, accept=ACCEPT_JSON_ONLY)
    try:
        page = client.get_project_page(name, timeout=TIMEOUT)
    except requests.RequestException as error:
        raise Trouble(f"could not ask PyPI for {name}: {error}") from error
    found = defaultdict(list)
    for listed in page.packages:
        if listed.package_type not in ("wheel", "sdist"):
            continue
        try:
            version, file = Version(listed.version or ""), file_of(listed)
        except (InvalidVersion, InvalidWheelFilename):
            continue
        found[version].append(file)
    return dict(sorted(found.items()))


def releases(name: str) -> dict[Version, list[File]]:
    """Of a project that a table has. An empty answer must not pass for "nothing new"."""
    if found := listing(name):
        return found
    raise Trouble(f"PyPI lists no file of {name}")


def possible_releases(name: str) -> dict[Version, list[File]]:
    """Of a project that may not exist yet."""
    try:
        return listing(name)
    except NoSuchProjectError:
        return {}


def can_meet(requirement: Requirement) -> bool:
    return any(requirement.specifier.filter(possible_releases(canonicalize_name(requirement.name))))


def offered(files: list[File], platform: str) -> list[File]:
    return [file for file in files if file.is_for(platform) and not file.yanked]


def usable(files: list[File]) -> list[File]:
    """pip takes a yanked file only when there is no other."""
    return [file for file in files if not file.yanked] or files


def wheels_for(files: list[File], platform: str) -> list[File]:
    return usable([file for file in files if file.is_for(platform)])


def representative(wheels: list[File]) -> File:
    """One of a platform's wheels, which differ only in their Python."""

    def rank(wheel: File) -> tuple[bool, BuildTag, str]:
        return any(tag.platform != "any" for tag in wheel.tags), wheel.build, wheel.name

    return max(wheels, key=rank)
