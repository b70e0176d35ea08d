"""Takes a package's rows apart into builds, and merges builds with the same facts into rows."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from packaging.version import Version

from ..compat import Row, inline
from ..sources.pypi import PLATFORMS

# These say which releases a row is for, and are no facts of a build.
LISTS = ("versions", "yanked", "unseen")


class Key(NamedTuple):
    version: Version
    platform: str


class Entry(NamedTuple):
    facts: Row
    is_yanked: bool


def entries(rows: dict[str, Row]) -> dict[Key, Entry]:
    """Without the builds whose binaries were not read."""
    found = {}
    for key, row in rows.items():
        facts = {name: value for name, value in row.items() if name not in LISTS}
        versions, yanked, unseen = (set(row.get(name, "").split()) for name in LISTS)
        for version in versions - unseen:
            for platform in key.split()[1].split(","):
                found[Key(Version(version), platform)] = Entry(facts, version in yanked)
    return found


def lines(builds: dict[Key, Entry]) -> list[str]:
    # Platforms are merged first, and only where they are all yanked or none is.
    alike: dict[tuple[Version, str, bool], list[Key]] = defaultdict(list)
    for key in sorted(builds, key=lambda key: (key.version, PLATFORMS.index(key.platform))):
        alike[key.version, inline(builds[key].facts), builds[key].is_yanked].append(key)
    merged: dict[tuple[str, str], list[Key]] = defaultdict(list)
    for (_, facts, _), keys in alike.items():
        merged[facts, ",".join(key.platform for key in keys)].append(keys[0])
    found = []
    for (_, platforms), keys in merged.items():
        row = {
            "versions": " ".join(str(key.version) for key in keys),
            "yanked": " ".join(str(key.version) for key in keys if builds[key].is_yanked),
            **builds[keys[0]].facts,
        }
        found.append(f'"{keys[0].version} {platforms}" = {inline(row)}')
    return found
