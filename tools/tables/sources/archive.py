"""Fetches a wheel from PyPI: whole, or single files by range requests, as pip and uv do."""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path

import requests

from ..outcome import Trouble
from . import pypi

CHUNK = 1 << 20
READ_AHEAD = 1 << 16


def request(file: pypi.File, start: int, end: int) -> requests.Response:
    headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    response = pypi.session.get(file.url, headers=headers, stream=True, timeout=pypi.TIMEOUT)
    response.raise_for_status()
    if response.status_code != 206 and end - start < file.size:
        raise OSError(f"{file.name}: the server ignores ranges")
    return response


class RemoteFile(io.RawIOBase):
    """Holds one block. The first is the end, where the directory and often METADATA are."""

    def __init__(self, file: pypi.File) -> None:
        self.file, self.position = file, 0
        self.fetch(max(0, file.size - READ_AHEAD), file.size)

    def fetch(self, start: int, end: int) -> None:
        self.start, self.block = start, request(self.file, start, end).content

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.file.size)[whence]
        return self.position

    def read(self, size: int | None = -1) -> bytes:
        start, length = self.position, self.file.size
        end = length if size is None or size < 0 else min(length, start + size)
        if start >= end:
            return b""
        if start < self.start or end > self.start + len(self.block):
            self.fetch(start, min(length, end + READ_AHEAD))
        self.position = end
        return self.block[start - self.start : end - self.start]


class Wheel:
    def __init__(self, file: pypi.File) -> None:
        self.file, self.zip = file, zipfile.ZipFile(RemoteFile(file))

    def names(self, pattern: str) -> list[str]:
        return [name for name in self.zip.namelist() if re.fullmatch(pattern, name)]

    def name(self, pattern: str) -> str:
        if found := self.names(pattern):
            return found[0]
        raise Trouble(f"{self.file.name} has no file like {pattern}")

    def text(self, name: str) -> str:
        return self.zip.read(name).decode(errors="replace")

    def unpack(self, name: str, folder: Path) -> Path:
        target = folder / name
        if not target.resolve().is_relative_to(folder.resolve()):
            raise Trouble(f"{self.file.name} has a file outside itself: {name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        # zipfile's own way would make a request for each small block.
        target.write_bytes(self.zip.read(name))
        target.chmod(0o755)
        return target


def download(file: pypi.File, target: Path) -> None:
    with target.open("wb") as saved:
        saved.writelines(request(file, 0, file.size).iter_content(CHUNK))
