"""The names of GPU code, such as sm_90a and compute_120."""

from __future__ import annotations

import re


def in_order(targets: list[str]) -> str:
    """Cubins before PTX, each from the oldest GPU on."""

    def rank(target: str) -> tuple[bool, int, int]:
        kind, _, number = target.partition("_")
        return kind == "compute", int(number.rstrip("af")), "fa".find(number[-1])

    return " ".join(sorted(set(targets), key=rank))


def capability(target: str) -> str:
    """12.0 for sm_120f."""
    digits = re.sub(r"\D", "", target)
    return f"{digits[:-1]}.{digits[-1]}"
