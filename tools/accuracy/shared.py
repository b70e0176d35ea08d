"""The folders that the checks share, and their way to the scripts in tools/lib."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIB = ROOT / "tools/lib"
ENVIRONMENTS = Path(
    os.environ.get("PREFLIGHT_ENVIRONMENTS", ROOT / ".cache/environments")
).resolve()


def run(*words: str | Path, cwd: Path | None = None, **variables: str) -> None:
    """Its output goes to stderr, so that stdout has only a check's results."""
    subprocess.run(words, check=True, cwd=cwd, stdout=sys.stderr, env=os.environ | variables)


@functools.cache
def product(*options: str) -> str:
    found = subprocess.run([LIB / "product", *options], stdout=subprocess.PIPE, text=True)
    if found.returncode != 0:
        sys.exit("there is no cuda-preflight to check")
    return found.stdout.strip()


def simulated_driver(folder: Path, *words: str | Path) -> None:
    run(LIB / "simulated-driver", folder, *words)


def conda_create(prefix: Path, *words: str, **variables: str) -> None:
    run(LIB / "conda-create", prefix, *words, cwd=None, **variables)


def build_environments(*names: str) -> None:
    run(LIB / "build-environments", *names, PREFLIGHT_ENVIRONMENTS=str(ENVIRONMENTS))
