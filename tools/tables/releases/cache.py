"""Keeps what was read of a published file, which never changes."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[3]
FOLDER = ROOT / ".cache/release-rows"
T = TypeVar("T")


def has(kind: str, key: str) -> bool:
    return (FOLDER / kind / f"{key}.json").exists()


def get(kind: str, key: str, read: Callable[[], T]) -> T:
    path = FOLDER / kind / f"{key}.json"
    if path.exists():
        kept: T = json.loads(path.read_text())
        return kept
    value = read()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A run that is interrupted must not leave half an entry.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump(value, file)
    Path(file.name).replace(path)
    return value
