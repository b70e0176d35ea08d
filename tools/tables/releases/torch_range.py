"""The releases of torch that a wheel's binaries load with."""

from __future__ import annotations

import bisect
import itertools
import re

from packaging.version import Version

from .. import compat
from ..sources import product, pypi

# Every wheel for an older torch pins it.
OLDEST_MEASURED = Version("2.1")
MEASURED_PLATFORM = "linux-x86_64"


def first_wheels() -> dict[str, pypi.File]:
    """Of each minor, oldest first."""
    found: dict[str, pypi.File] = {}
    for version, files in pypi.releases("torch").items():
        wheels = pypi.wheels_for(files, MEASURED_PLATFORM)
        if wheels and version >= OLDEST_MEASURED:
            found.setdefault(compat.minor(version), pypi.representative(wheels))
    return found


def exports(minor: str) -> list[str]:
    return product.binaries(first_wheels()[minor])[MEASURED_PLATFORM]["torch_exports"]


def is_stable(symbols: set[str]) -> bool:
    return all(symbol.startswith(("aoti_torch_", "torch_")) for symbol in symbols)


def of_release(version: str) -> str | None:
    found = re.match(r"\d+\.\d+", version)
    return f"=={found[0]}.*" if found else None


def measure(symbols: set[str]) -> str | None:
    """Reads as few of torch's wheels as it can, for each is over 500 MB."""

    def fits(minor: str) -> bool:
        return symbols.issubset(exports(minor))

    minors = list(first_wheels())
    if is_stable(symbols):
        # The stable interface only grows.
        first = bisect.bisect_left(minors, True, key=fits)
        return f">={minors[first]}" if first < len(minors) else None
    from_last_fit = itertools.dropwhile(lambda minor: not fits(minor), reversed(minors))
    fitting = list(itertools.takewhile(fits, from_last_fit))
    if not fitting:
        return None
    # What the next release will drop is not known.
    if fitting[0] == minors[-1]:
        return f">={fitting[-1]}"
    if len(fitting) == 1:
        return f"=={fitting[0]}.*"
    return f">={fitting[-1]},<{minors[minors.index(fitting[0]) + 1]}"
