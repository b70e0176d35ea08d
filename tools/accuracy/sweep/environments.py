"""Installs an entry, activates it, and says which package owns each of its files."""

from __future__ import annotations

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from string import Template

from shared import ROOT, run

from .entries import HOME, Entry
from .machines import conda_create, conda_part, part

ROOM_FOR_AN_INSTALL = 15 << 30


def install(entry: Entry) -> None:
    remove(entry)
    if shutil.disk_usage(HOME).free < ROOM_FOR_AN_INSTALL:
        for installer in ("uv", "conda"):
            shutil.rmtree(HOME / "cache" / installer, ignore_errors=True)
    if entry.conda:
        conda_create(entry.prefix, *entry.conda)
    else:
        python = conda_part(f"python={entry.python}") / "bin/python"
        run(python, "-m", "venv", "--without-pip", entry.prefix)
    for requirements in filter(None, (entry.pip, entry.then_pip)):
        tools = part("uv", lambda to: run("pip", "install", "-q", f"--target={to}", "uv==0.14.0"))
        words = ["pip", "install", "--quiet", "--no-config", f"--python={entry.prefix}/bin/python"]
        cache = str(HOME / "cache/uv")
        run(tools / "bin/uv", *words, *requirements, cwd=ROOT, UV_CACHE_DIR=cache)


def remove(entry: Entry) -> None:
    entry.beside("json").unlink(missing_ok=True)
    for folder in (entry.prefix, entry.beside("away")):
        shutil.rmtree(folder, ignore_errors=True)


def activate(entry: Entry) -> dict[str, str]:
    variables = {"PATH": f"{entry.prefix}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
    if entry.conda:
        variables |= {"CONDA_PREFIX": str(entry.prefix), "CONDA_DEFAULT_ENV": entry.id}
        script = 'for f in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$f"; done >&2; env -0'
        result = subprocess.run(["/bin/bash", "-c", script], env=variables, capture_output=True)
        pairs = (pair.partition("=") for pair in result.stdout.decode().split("\0") if pair)
        variables = {name: value for name, _, value in pairs if name not in ("PWD", "SHLVL", "_")}
    else:
        variables["VIRTUAL_ENV"] = str(entry.prefix)
    known = variables | {"ENV": str(entry.prefix), "SITE": str(entry.site)}
    return variables | {k: Template(v).substitute(known) for k, v in entry.variables.items()}


def on_machine(variables: dict[str, str], driver: Path, home: Path) -> dict[str, str]:
    folders = filter(None, [variables.get("LD_LIBRARY_PATH"), str(driver)])
    return variables | {"LD_LIBRARY_PATH": ":".join(folders), "HOME": str(home)}


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def packages(entry: Entry) -> dict[str, set[Path]]:
    """The files of each installed package, its metadata among them."""
    found: dict[str, set[Path]] = {}
    site = entry.site
    for record in site.glob("*.dist-info/RECORD"):
        rows = csv.reader(record.read_text().splitlines())
        files = {Path(os.path.normpath(site / row[0])) for row in rows if row}
        found[normal(record.parent.name.split("-")[0])] = files
    for record in entry.prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        files = {record, *(entry.prefix / name for name in package["files"])}
        for name in [name for name, own in found.items() if any(map(is_metadata, own & files))]:
            files |= found.pop(name)
        found[normal(package["name"])] = files
    return found


def is_metadata(path: Path) -> bool:
    return path.name == "METADATA"
