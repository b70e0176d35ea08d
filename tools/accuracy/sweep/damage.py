"""Breaks one thing in an environment, in a way that can be undone and done again."""

from __future__ import annotations

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from .entries import Entry
from .environments import normal
from .starts import dynamic

SEED = "sweep 1"
FRAMEWORKS = re.compile(r"nvidia|cuda|cu1\d|^(torch|triton|jaxlib|tensorflow|onnxruntime)$")


class Damage(TypedDict):
    what: str
    # Relative to the environment.
    paths: list[str]
    has_link: bool


def libraries(
    entry: Entry, files: set[Path], kernels: list[Path], packages: dict[str, set[Path]]
) -> set[Path]:
    """What the software, its kernels' packages and CUDA's loaded, and all that those link.

    Other packages' Python modules are left out: a broken Pillow is no fault of GPU software.
    """
    marks = {*kernels, *entry.glob(*filter(None, [entry.program]))}
    own: set[Path] = set()
    found: set[Path] = set()
    for name, held in packages.items():
        is_named = any(path.name.lower().startswith(metadata(entry)) for path in parents(held))
        if name == normal(entry.package) or is_named or held & marks:
            own |= held & files
        elif FRAMEWORKS.search(name):
            found |= {path for path in held & files if path.name.startswith(("lib", "ptxas", "nv"))}
    by_name = {name: path for path in files for name in [path.name, *dynamic(path, "SONAME")]}
    found |= own
    waiting = list(found)
    while waiting:
        needed = {by_name[name] for name in dynamic(waiting.pop(), "NEEDED") if name in by_name}
        waiting += needed - found
        found |= needed
    return found - packages.get("python", set()) - set(entry.glob(entry.program or "bin/python"))


def metadata(entry: Entry) -> str:
    return normal(entry.package).replace("-", "_") + "-"


def parents(files: set[Path]) -> Iterator[Path]:
    return (path.parent for path in files if path.name == "METADATA")


def fewest_paths(folder: Path, files: set[Path], folders: set[Path]) -> list[Path]:
    """Whole folders where nothing else is left in them, as after a real uninstall."""
    children = [path for path in folder.iterdir() if path.name != "__pycache__"]
    found = [path for path in children if path in files and path not in folders]
    for path in children:
        if path in folders and not path.is_symlink():
            found += fewest_paths(path, files, folders)
    return [folder] if set(found) == set(children) else found


def draw(
    entry: Entry, candidates: set[Path], packages: dict[str, set[Path]], opens_link: bool
) -> Damage | None:
    """First the kind of damage, then its victim."""
    chance = random.Random(f"{SEED} {entry.id}")
    program = set(entry.glob(*filter(None, [entry.program])))
    others = [
        name
        for name, held in sorted(packages.items())
        if held & candidates and not held & program and name != normal(entry.package)
        if not any(path.name.lower().startswith(metadata(entry)) for path in parents(held))
    ]
    applies = {"uninstall": bool(others), "delete": bool(candidates), "link": opens_link}
    kinds = [kind for kind in applies if applies[kind]]
    if not kinds:
        return None
    kind = chance.choice(kinds)
    if kind == "link":
        return {"what": "no libcuda.so", "paths": [], "has_link": False}
    if kind == "delete":
        paths = [chance.choice(sorted(candidates))]
        what = f"{paths[0].name} deleted"
    else:
        name = chance.choice(others)
        folders = {folder for path in packages[name] for folder in path.parents}
        paths, what = fewest_paths(entry.prefix, packages[name], folders), f"{name} uninstalled"
    relative = [str(path.relative_to(entry.prefix)) for path in paths]
    return {"what": what, "paths": relative, "has_link": True}


def mend(entry: Entry, damage: Damage) -> None:
    for number, path in enumerate(damage["paths"]):
        if os.path.lexists(away := entry.beside("away") / str(number)):
            away.rename(entry.prefix / path)


@contextmanager
def damaged(entry: Entry, damage: Damage) -> Iterator[None]:
    entry.beside("away").mkdir(exist_ok=True)
    try:
        for number, path in enumerate(damage["paths"]):
            (entry.prefix / path).rename(entry.beside("away") / str(number))
        yield
    finally:
        mend(entry, damage)
        entry.beside("away").rmdir()
