"""Reads single releases again, and compares them with their rows in the table."""

from __future__ import annotations

import argparse
from typing import Any

import tomllib
from packaging.version import Version

from . import builds, catalog, compat, pypi, rows, sampling, table

Release = tuple[catalog.Package, Version]
# These say which releases a row is for, and are no facts of a build.
LISTS = ("versions", "yanked", "unseen")


def release(text: str) -> Release:
    name, _, version = text.partition("==")
    if name not in catalog.PACKAGES:
        raise argparse.ArgumentTypeError(f"{name} is not in catalog.py")
    if Version(version) not in pypi.releases(name):
        raise argparse.ArgumentTypeError(f"{name} has no release {version}")
    return catalog.PACKAGES[name], Version(version)


def listed_facts(listed: dict[str, Any], build: builds.Build) -> rows.Facts:
    for key, row in listed.items():
        if build.platform in key and str(build.version) in row["versions"].split():
            return {name: value for name, value in row.items() if name not in LISTS}
    return {}


def differences(entry: rows.Entry, listed: rows.Facts) -> list[str]:
    read = tomllib.loads(f"row = {table.toml(entry.facts)}")["row"]
    names = [name for name in {**read, **listed} if read.get(name) != listed.get(name)]
    return [f"  {name}: read {read.get(name)!r}, listed {listed.get(name)!r}" for name in names]


def compare(releases: list[Release]) -> int:
    total, different = 0, 0
    for package, version in releases:
        listed = compat.table("releases")["package"].get(package.name, {})
        found = builds.of_version(package, version, pypi.releases(package.name)[version])
        if package.has_binaries:
            sampling.read(found)
        for entry in rows.entries(package, found, any("targets" in row for row in listed.values())):
            lines = differences(entry, listed_facts(listed, entry.build))
            if lines:
                print(f"{package.name} {version} {entry.build.platform}", *lines, sep="\n")
            total, different = total + 1, different + bool(lines)
    print(f"{total} builds, {different} differ")
    return 1 if different else 0
