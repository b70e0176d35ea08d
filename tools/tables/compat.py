"""Reads and edits the tables in compat/, keeping their comments and their layout."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
import tomllib
from packaging.version import Version
from tomlkit.items import Null

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "compat"
Row = dict[str, Any]


def path(name: str) -> Path:
    return FOLDER / f"{name}.toml"


def table(name: str) -> dict[str, Any]:
    return tomllib.loads(path(name).read_text())


def document(name: str) -> Any:
    return tomlkit.parse(path(name).read_text())


def today() -> datetime.date:
    return datetime.datetime.now(datetime.timezone.utc).date()


def with_date(text: str, date: datetime.date) -> str:
    return re.sub(r'(?m)^date = ".*"$', f'date = "{date}"', text, count=1)


def minor(version: Version) -> str:
    return f"{version.major}.{version.minor}"


def inline(value: object) -> str:
    """As the tables write a row: on one line, and without its empty fields."""
    if not isinstance(value, dict):
        return json.dumps(value)
    keys = [key if re.fullmatch(r"[\w-]+", key) else json.dumps(key) for key in value]
    pairs = [f"{key} = {inline(item)}" for key, item in zip(keys, value.values()) if item]
    return f"{{ {', '.join(pairs)} }}" if pairs else "{}"


def differences(old: Row, new: Row) -> str:
    def spell(row: Row, name: str) -> str:
        return f"`{inline(row[name])}`" if row.get(name) else "none"

    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return "; ".join(f"{name} {spell(old, name)} to {spell(new, name)}" for name in names)


def put(section: Any, rows: Mapping[str, Row]) -> None:
    """A row that is already so keeps its spelling."""
    for key, row in rows.items():
        if section.get(key) != tomllib.loads(f"row = {inline(row)}")["row"]:
            section[key] = tomlkit.value(inline(row))


def in_order(edited: Any, *sections: str) -> str:
    """The text, with each section in the order of the versions that start its keys."""
    for name in sections:
        body = edited[name].value.body
        # A row takes along the comments and empty lines above it.
        groups, above = [], []
        for key, item in body:
            if not isinstance(item, Null):
                above.append((key, item))
            if key:
                groups.append((Version(key.key.split()[0]), above))
                above = []
        groups.sort(key=lambda group: group[0])
        body[:] = [line for _, lines in groups for line in lines] + above
    return re.sub(r"\n+\Z", "\n", tomlkit.dumps(edited))
