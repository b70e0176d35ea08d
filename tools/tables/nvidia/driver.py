"""driver.toml: the functions that each CUDA release's link stub of libcuda adds."""

from __future__ import annotations

import re
import tempfile
import textwrap
from pathlib import Path

import tomlkit
from packaging.version import Version

from .. import compat
from ..outcome import Options, Outcome, Trouble
from ..sources import conda
from ..sources.process import output

PACKAGE = "cuda-driver-dev_linux-64"
STUBS = "the exports of the libcuda stubs of CUDA "


def exports(version: Version) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        [stub] = conda.unpack(PACKAGE, version, Path(folder)).glob("targets/*/lib/stubs/libcuda.so")
        listed = output("nm", "-D", "--defined-only", stub)
    if names := re.findall(r" (cu[A-Z]\w+)", listed):
        return {re.sub(r"_pt(sz|ds)$", "", name) for name in names}
    raise Trouble(f"the stub of CUDA {version} exports no function")


def learn(rows: dict[str, set[str]], release: str, names: set[str]) -> None:
    """A release that comes late takes its functions from the rows after it."""
    earlier = [known for key, known in rows.items() if Version(key) < Version(release)]
    new = names.difference(*earlier)
    for known in rows.values():
        known -= new
    rows[release] = new


def update(_: Options) -> Outcome:
    document, outcome = compat.document("driver"), Outcome()
    section = document["functions"]
    rows = {release: set(names.split()) for release, names in section.items()}
    stubs = {compat.minor(version): version for version in conda.versions(PACKAGE)}
    for release, version in stubs.items():
        if release not in rows:
            learn(rows, release, exports(version))
            outcome.changes.append(f"CUDA {release}: {len(rows[release])} functions")
    for release, names in rows.items():
        if release not in section or set(section[release].split()) != names:
            lines = textwrap.wrap(" ".join(sorted(names)), 100)
            section[release] = tomlkit.value("\n".join(['"""', *lines, '"""']))
    # The first row is from a real driver.
    read = sorted(rows, key=Version)[1:]
    document["sources"][-1] = STUBS + ", ".join(read)
    if later := [
        one for one in compat.table("cuda")["release"] if Version(one) > Version(read[-1])
    ]:
        outcome.notes.append(f"conda-forge has no stub of CUDA {', '.join(later)}")
    outcome.text = compat.in_order(document, "functions")
    return outcome
