"""The other tables in compat/."""

from __future__ import annotations

import functools
from typing import Any

import tomllib

from .cache import ROOT

FOLDER = ROOT / "compat"


@functools.lru_cache(maxsize=None)
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text())
