"""Reads the lists of software. Globs are relative to the environment or to its site-packages."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import tomllib
from shared import ROOT

LISTS = Path(__file__).resolve().parent
HOME = Path(os.environ.get("PREFLIGHT_SWEEP", ROOT / ".cache/sweep")).resolve()


@dataclass
class Entry:
    id: str
    area: str
    group: str
    # Changes with the entry's text, so that a stale record is taken again.
    digest: str
    rank: int | None = None
    # The install as its makers document it, and a second one on top of it.
    pip: list[str] = field(default_factory=list)
    conda: list[str] = field(default_factory=list)
    then_pip: list[str] = field(default_factory=list)
    python: str = "3.12"
    # What the product is asked about, and what is named beside it.
    package: str = ""
    program: str = ""
    also: list[str] = field(default_factory=list)
    # Python code or a command, which goes as far towards the GPU as is possible with none.
    use: str = ""
    command: list[str] = field(default_factory=list)
    # The files with the kernels of its ordinary work. By default, the largest that each package
    # loaded, apart from NVIDIA's libraries. PyTorch's own count whenever they are loaded.
    kernels: list[str] | None = None
    # What its ordinary work opens later: names, or globs with a slash. The names are also looked
    # for in the search paths of `openers`, which are by default the program and `kernels`.
    opens: list[str] = field(default_factory=list)
    openers: list[str] = field(default_factory=list)
    # nvrtc-ptx, nvrtc-cubin, nvrtc (a cubin if it knows the GPU, else PTX), nvvm, triton,
    # nvcc-cubin, or nvcc (which must also link).
    compiles: str = ""
    # The nvcc that it finds, if that is neither under CUDA_HOME nor on PATH.
    nvcc: str = ""
    # Its own words for a build without CUDA, for a machine without a GPU, and for faults by cause.
    cpu_only: str = ""
    no_device: str = ""
    faults: dict[str, str] = field(default_factory=dict)
    # The lowest compute capability that its own code accepts.
    oldest_gpu: str = ""
    # The lowest driver branch that its own code accepts.
    oldest_driver: int = 0
    # Why a machine's truth cannot be told without a GPU, by the GPU's name or "broken".
    undecided: dict[str, str] = field(default_factory=dict)
    # Only what its makers tell users to set. $ENV and $SITE are the two folders.
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def prefix(self) -> Path:
        return HOME / self.group / self.id

    @property
    def site(self) -> Path:
        return next(self.prefix.glob("lib/python3.[0-9]*/site-packages"), self.prefix).resolve()

    def beside(self, suffix: str) -> Path:
        return self.prefix.with_name(f"{self.id}.{suffix}")

    def glob(self, *patterns: str) -> list[Path]:
        roots = (self.prefix, self.site)
        found = (path for root in roots for one in patterns for path in root.glob(one))
        return sorted({path.resolve() for path in found if path.is_file()})


def load(is_set_aside: bool) -> list[Entry]:
    group, suffix = ("set-aside", "-set-aside") if is_set_aside else ("tuning", "")
    lists = [LISTS / f"{source}{suffix}.toml" for source in ("pypi", "conda", "second")]
    return [
        Entry(group=group, digest=hashlib.sha1(repr(row).encode()).hexdigest(), **row)
        for path in lists
        if path.exists()
        for row in tomllib.loads(path.read_text())["entry"]
    ]
