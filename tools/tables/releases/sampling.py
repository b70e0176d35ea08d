"""Chooses the wheels whose binaries are read, and a stand-in for each of the others."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from . import contents, pypi
from .builds import Build

SMALL = 50_000_000
# Each has a wheel on disk and a whole library in memory, which may be 2 GB.
READERS = 4


def read(builds: list[Build]) -> None:
    def read_one(file: pypi.File) -> None:
        print(f"reading {file.name} ({file.size >> 20} MB)", file=sys.stderr)
        contents.binaries(file)

    files = dict.fromkeys(build.file for build in reversed(builds))
    with ThreadPoolExecutor(READERS) as pool:
        list(pool.map(read_one, [file for file in files if not contents.is_seen(file)]))


def runs(builds: list[Build]) -> list[list[Build]]:
    """Neighbouring versions on one platform with like metadata."""

    def likeness(build: Build) -> object:
        return build.platform, build.torch_pin(), build.glibc, build.pythons

    ordered = sorted(builds, key=lambda build: (build.platform, build.version))
    return [list(run) for _, run in itertools.groupby(ordered, likeness)]


def sample(builds: list[Build], facts: Callable[[Build], object]) -> None:
    """Reads the small wheels and the ends of each run, and bisects where neighbours differ."""
    every = runs(builds)
    wanted = [build for build in builds if build.file.size < SMALL]
    wanted += [end for run in every for end in (run[0], run[-1])]
    while wanted:
        read(wanted)
        wanted = []
        for run in every:
            seen = [at for at, build in enumerate(run) if contents.is_seen(build.file)]
            gaps = [(low, high) for low, high in zip(seen, seen[1:]) if high > low + 1]
            wanted += [run[(a + b) // 2] for a, b in gaps if facts(run[a]) != facts(run[b])]


def stand_ins(builds: list[Build]) -> dict[Build, Build]:
    """For each build the nearest of its run that was read, which may be itself."""
    found = {}
    for run in runs(builds):
        seen = [at for at, build in enumerate(run) if contents.is_seen(build.file)]
        for at, build in enumerate(run if seen else []):
            found[build] = run[min((abs(other - at), other) for other in seen)[1]]
    return found
