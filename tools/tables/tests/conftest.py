from __future__ import annotations

import datetime
import shutil
from pathlib import Path

import pytest
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from .. import compat
from ..sources import metadata, pypi

LINUX, ARM, WINDOWS = "manylinux_2_17_x86_64", "manylinux_2_17_aarch64", "win_amd64"
TODAY = datetime.date(2030, 6, 1)
LONG_AGO = datetime.date(2030, 1, 1)


class Index:
    """Stands in for PyPI."""

    def __init__(self) -> None:
        self.projects: dict[str, dict[Version, list[pypi.File]]] = {}
        self.requires: dict[pypi.File, list[str]] = {}
        self.opened: set[str] = set()

    def publish(
        self,
        release: str,
        *platforms: str,
        pythons: str = "cp311.cp312",
        requires: list[str] | None = None,
        yanked: bool = False,
        uploaded: datetime.date = LONG_AGO,
    ) -> None:
        name, version = release.split()
        for platform in platforms or [LINUX]:
            whole = f"{name.replace('-', '_')}-{version}-{pythons}-none-{platform}.whl"
            file = pypi.File(whole, "", 1, uploaded, yanked, "", parse_wheel_filename(whole)[3], ())
            self.projects.setdefault(name, {}).setdefault(Version(version), []).append(file)
            self.requires[file] = requires or []

    def listing(self, name: str) -> dict[Version, list[pypi.File]]:
        return dict(sorted(self.projects.get(name, {}).items()))

    def lines(self, file: pypi.File) -> list[str]:
        self.opened.add(file.name)
        return self.requires[file]


@pytest.fixture(autouse=True)
def index(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Index:
    """Every test has an empty index, and its own copy of the tables."""
    made = Index()
    monkeypatch.setattr(pypi, "listing", made.listing)
    monkeypatch.setattr(pypi, "session", None)
    monkeypatch.setattr(metadata, "lines", made.lines)
    monkeypatch.setattr(compat, "FOLDER", shutil.copytree(compat.FOLDER, tmp_path / "compat"))
    monkeypatch.setattr(compat, "ROOT", tmp_path)
    monkeypatch.setattr(compat, "today", lambda: TODAY)
    return made
