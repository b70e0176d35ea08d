"""Takes a framework's rows apart into versions, and puts back those that have changed."""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from packaging.version import Version

from .. import compat
from ..compat import Row
from ..outcome import Trouble
from ..sources.pypi import PLATFORMS


class Slot(NamedTuple):
    variant: str
    name: str
    platform: str


@dataclass
class Release:
    """One version. Each build has its own `python_to`, and no `names`."""

    python_from: str
    builds: dict[Slot, Row] = field(default_factory=dict)

    def python_to(self) -> str | None:
        ends = [row.get("python_to") for row in self.builds.values()]
        return None if None in ends else max(map(str, ends), key=Version)


def releases(framework: str, table: dict[str, Any]) -> dict[Version, Release]:
    found: dict[Version, Release] = {}
    for row in table["release"].values():
        found |= {Version(one): Release(row["python_from"]) for one in row["versions"].split()}
    for key, row in table["build"].items():
        first, variant, platforms = key.split()
        release = table["release"][first]
        fields = {name: value for name, value in row.items() if name != "names"}
        fields["python_to"] = row.get("python_to", release.get("python_to"))
        each = release["versions"].split(), row.get("names", [framework]), platforms.split(",")
        for version, name, platform in itertools.product(*each):
            found[Version(version)].builds[Slot(variant, name, platform)] = dict(fields)
    return found


def build_rows(framework: str, first: Version, release: Release) -> dict[str, Row]:
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    fields: dict[tuple[str, str], Row] = {}
    for (variant, name, platform), row in release.builds.items():
        names[variant, platform].append(name)
        if fields.setdefault((variant, platform), row) != row:
            both = " and ".join(names[variant, platform])
            raise Trouble(f"{both} {first} differ on {platform}, and one row cannot say so")
    alike: list[tuple[str, Row, list[str]]] = []
    for (variant, platform), own in fields.items():
        listed = sorted(names[variant, platform])
        row = {"names": listed if listed != [framework] else None, **own}
        if row["python_to"] == release.python_to():
            del row["python_to"]
        same = next((one for one in alike if one[:2] == (variant, row)), None)
        if same:
            same[2].append(platform)
        else:
            alike.append((variant, row, [platform]))
    return {
        f"{first} {variant} {','.join(sorted(platforms, key=PLATFORMS.index))}": row
        for variant, row, platforms in alike
    }


def runs(listed: dict[str, Row], found: dict[Version, Release]) -> list[list[Version]]:
    """The versions of each row of `[release]`. A row splits if their builds come to differ."""
    row_of = {Version(one): key for key, row in listed.items() for one in row["versions"].split()}
    groups: list[list[Version]] = []

    def belongs_with(version: Version, last: Version) -> bool:
        if version in row_of:
            return row_of[version] == row_of.get(last)
        return compat.minor(version) == compat.minor(last)

    for version in sorted(found):
        last = groups[-1][-1] if groups else None
        if last and found[last] == found[version] and belongs_with(version, last):
            groups[-1].append(version)
        else:
            groups.append([version])
    return groups


def text(framework: str, document: Any, found: dict[Version, Release]) -> str:
    table = document.unwrap()
    before, section = releases(framework, table), document["build"]
    is_spaced = "\n\n" in section.as_string().strip()
    for versions in runs(table["release"], found):
        first, release = versions[0], found[versions[0]]
        listed, names = table["release"].get(str(first)), " ".join(map(str, versions))
        if listed and before[first] == release:
            compat.put(document["release"], {str(first): {**listed, "versions": names}})
            continue
        pythons = {"python_from": release.python_from, "python_to": release.python_to()}
        compat.put(document["release"], {str(first): {"versions": names, **pythons}})
        rows = build_rows(framework, first, release)
        for key in table["build"]:
            if key.split()[0] == str(first) and key not in rows:
                del section[key]
        compat.put(section, rows)
        if is_spaced and not listed:
            section[next(iter(rows))].trivia.indent = "\n"
    return compat.in_order(document, "release", "build")
