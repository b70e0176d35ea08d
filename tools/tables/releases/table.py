"""Merges builds with the same facts into rows, and writes them as TOML."""

from __future__ import annotations

import datetime
import json
import re
from collections import defaultdict

from packaging.version import Version

from .rows import Entry

HEAD = """\
# The releases of packages that decide which torch and CUDA are installed.
# Written by tools/tables/release-rows.
date = "{date}"
sources = [
  "https://pypi.org/simple/: each package's files",
  "their wheels: METADATA, the binaries, cpp_lib.json, version.py and xformers' flash.py",
  "their sdists, where there is no wheel: PKG-INFO, requires.txt and setup.py",
  "the exports of the first torch wheel of each minor from 2.1 on",
]
"""


def toml(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value)
    keys = [key if re.fullmatch(r"[\w-]+", key) else json.dumps(key) for key in value]
    pairs = [f"{key} = {toml(item)}" for key, item in zip(keys, value.values()) if item]
    return f"{{ {', '.join(pairs)} }}"


def versions(entries: list[Entry]) -> str:
    return " ".join(dict.fromkeys(str(entry.build.version) for entry in entries))


def rows(entries: list[Entry]) -> list[str]:
    # Platforms are merged first, and only where the version's own marks agree too.
    alike: dict[tuple[Version, str, bool, bool], list[Entry]] = defaultdict(list)
    for entry in entries:
        build = entry.build
        alike[build.version, toml(entry.facts), build.file.yanked, entry.is_unseen].append(entry)
    merged: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for (_, facts, _, _), group in alike.items():
        merged[facts, ",".join(entry.build.platform for entry in group)] += group
    lines = []
    for (_, platforms), group in merged.items():
        row = {
            "versions": versions(group),
            "yanked": versions([entry for entry in group if entry.build.file.yanked]),
            **group[0].facts,
            "unseen": versions([entry for entry in group if entry.is_unseen]),
        }
        lines.append(f'"{group[0].build.version} {platforms}" = {toml(row)}')
    return lines


def text(packages: dict[str, list[Entry]]) -> str:
    lines = [HEAD.format(date=datetime.date.today())]
    for name, entries in packages.items():
        lines += [f"[package.{name}]", *rows(entries), ""]
    return "\n".join(lines)
