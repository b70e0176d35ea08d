"""The releases of torch that a wheel's binaries load with."""

from __future__ import annotations

import functools
import re

from packaging.version import Version

from . import contents, pypi

# Every wheel for an older torch pins it.
OLDEST_MEASURED = Version("2.1")
MEASURED_PLATFORM = "linux-x86_64"


@functools.lru_cache(maxsize=None)
def exports() -> dict[tuple[int, int], set[str]]:
    """What the first release of each minor exports, oldest first."""
    found = {}
    for version, files in pypi.releases("torch").items():
        wheels, minor = pypi.wheels_for(files, MEASURED_PLATFORM), (version.major, version.minor)
        if wheels and version >= OLDEST_MEASURED and minor not in found:
            read = contents.binaries(pypi.representative(wheels))[MEASURED_PLATFORM]
            found[minor] = set(read["torch_exports"])
    return found


def is_stable(symbols: set[str]) -> bool:
    return all(symbol.startswith(("aoti_torch_", "torch_")) for symbol in symbols)


def of_release(version: str) -> str | None:
    found = re.match(r"\d+\.\d+", version)
    return f"=={found[0]}.*" if found else None


def measure(symbols: set[str]) -> str | None:
    fitting = [minor for minor, offered in exports().items() if symbols <= offered]
    if not fitting:
        return None
    first, (major, minor) = ".".join(map(str, fitting[0])), fitting[-1]
    # What the next release will drop is not known.
    if is_stable(symbols) or fitting[-1] == max(exports()):
        return f">={first}"
    return f"=={first}.*" if len(fitting) == 1 else f">={first},<{major}.{minor + 1}"
