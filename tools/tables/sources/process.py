"""Runs another program."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from ..outcome import Trouble


def output(*words: str | Path, **variables: str) -> str:
    ended = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if ended.returncode != 0:
        said = (ended.stderr or ended.stdout)[-1000:]
        raise Trouble(f"{Path(words[0]).name} ended with {ended.returncode}: {said}")
    return ended.stdout
