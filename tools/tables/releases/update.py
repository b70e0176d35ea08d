"""Decides which builds must be read. The table itself remembers all the others."""

from __future__ import annotations

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packaging.version import Version

from .. import compat
from ..outcome import Options, Outcome
from ..sources import metadata, pypi
from . import builds, catalog, rows, table, torch_range
from .builds import Build
from .table import Entry, Key

# The table is embedded in the binary.
MAX_BYTES = 250_000
NEWEST_TORCH = re.compile(r"(?<=torch wheel of each minor from 2\.1 to )\d+\.\d+")


@dataclass
class Reader:
    package: catalog.Package
    known: dict[Key, Entry]
    options: Options
    # `requires` names only the catalog's packages.
    has_catalog_changed: bool
    has_new_torch: bool

    def remembered(self, build: Build) -> compat.Row | None:
        entry = self.known.get(Key(build.version, build.platform))
        is_asked = self.options.is_read_again(self.package.name, build.version)
        return entry.facts if entry and not is_asked else None

    def has_stale_metadata(self, build: Build) -> bool:
        old = self.remembered(build)
        if old is None or self.has_catalog_changed:
            return True
        # Wheels for another Python may come later.
        return any(old.get(name) != value for name, value in rows.tag_fields(build).items())

    def has_stale_binaries(self, build: Build) -> bool:
        old = self.remembered(build)
        if old is None:
            return True
        # The next torch may close an open range. One beside a pin is of the stable interface.
        is_open = re.fullmatch(r">=[\d.]+", old.get("torch", ""))
        is_pinned = any(need.startswith("torch==") for need in old.get("requires", []))
        return self.has_new_torch and bool(is_open) and not is_pinned

    def facts(self, build: Build, twin: Build | None) -> compat.Row:
        facts = old = self.remembered(build) or {}
        if self.has_stale_metadata(build):
            facts = rows.metadata_fields(self.package, build)
        if not self.package.has_binaries:
            return facts
        measured = (
            rows.binary_fields(self.package, build, twin) if self.has_stale_binaries(build) else old
        )
        return {**facts, **{name: measured.get(name) for name in rows.BINARY_FIELDS}}

    def without_awaited(self, found: list[Build], notes: list[str]) -> list[Build]:
        """Leaves out the newest releases while pip cannot install them."""
        listed = {key.version for key in self.known}
        while found and (version := found[-1].version) not in listed:
            lacking = {one for build in found if build.version == version for one in build.lacks()}
            if not lacking:
                break
            notes.append(f"{self.package.name} {version} waits for `{' '.join(sorted(lacking))}`")
            found = [build for build in found if build.version != version]
        return found

    def entries(self, notes: list[str]) -> dict[Key, Entry]:
        found = self.without_awaited(builds.of_package(self.package), notes)
        with ThreadPoolExecutor(pypi.CONNECTIONS) as pool:
            list(
                pool.map(
                    metadata.lines, {one.file for one in found if self.has_stale_metadata(one)}
                )
            )
        twins = {one.version: one for one in found if one.platform == torch_range.MEASURED_PLATFORM}
        entries = {}
        for build in found:
            facts = self.facts(build, twins.get(build.version))
            kept = {name: value for name, value in facts.items() if value}
            entries[Key(build.version, build.platform)] = Entry(kept, build.file.yanked)
        entries |= self.vanished(entries, notes)
        # Only a package that has GPU builds can be said to have a CPU build.
        if not any(entry.facts.keys() & rows.GPU_FIELDS for entry in entries.values()):
            for entry in entries.values():
                entry.facts.pop("cpu", None)
        return entries

    def vanished(self, found: dict[Key, Entry], notes: list[str]) -> dict[Key, Entry]:
        """An index may lack a release for a while, so only a person takes its row away."""
        name, published = self.package.name, pypi.releases(self.package.name)
        gone = [key for key in self.known if key not in found]
        gone = [key for key in gone if not self.options.is_read_again(name, key.version)]
        gone = [key for key in gone if not is_too_old(self.package, published.get(key.version, []))]
        for version in sorted({key.version for key in gone}):
            notes.append(f"PyPI has lost files of {name} {version}; `--again` drops their rows")
        return {key: self.known[key] for key in gone}


def is_too_old(package: catalog.Package, files: list[pypi.File]) -> bool:
    return any(file.uploaded < package.since for file in files)


def difference(old: Entry | None, new: Entry | None) -> str:
    if old is None or new is None:
        return "new" if new else "dropped"
    before, after = ({**entry.facts, "yanked": entry.is_yanked} for entry in (old, new))
    return compat.differences(before, after)


def changes(name: str, old: dict[Key, Entry], new: dict[Key, Entry]) -> list[str]:
    platforms: dict[tuple[Version, str], list[str]] = defaultdict(list)
    for key in sorted(old.keys() | new.keys()):
        if told := difference(old.get(key), new.get(key)):
            platforms[key.version, told].append(key.platform)
    return [
        f"{name} {version} for {', '.join(own)}: {told}"
        for (version, told), own in platforms.items()
    ]


def update(options: Options) -> Outcome:
    listed, outcome = compat.table("releases")["package"], Outcome()
    old_head = compat.path("releases").read_text().partition("\n[package.")[0]
    head = NEWEST_TORCH.sub(list(torch_range.first_wheels())[-1], old_head)
    if head != old_head:
        outcome.changes.append("the ranges of torch, measured against its new release")
    lines = [head]
    for name, package in catalog.PACKAGES.items():
        known = table.entries(listed.get(name, {}))
        has_catalog_changed = listed.keys() != catalog.PACKAGES.keys()
        entries = Reader(package, known, options, has_catalog_changed, head != old_head).entries(
            outcome.notes
        )
        outcome.changes += changes(name, known, entries)
        lines += [f"[package.{name}]", *table.lines(entries), ""]
    outcome.changes += [f"{name}: dropped" for name in listed if name not in catalog.PACKAGES]
    outcome.text = "\n".join(lines)
    if len(outcome.text) > MAX_BYTES:
        outcome.notes.append(f"it is over {MAX_BYTES} bytes: move `since` on in catalog.py")
    return outcome
