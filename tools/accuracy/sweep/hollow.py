"""Shrinks a kept environment to what a reader of its files needs. Its code no longer runs."""

from __future__ import annotations

import hashlib
import mmap
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from .entries import HOME

LARGE = 2_000_000
NO_BITS = 8
FAT_BINARIES = (".nv_fatbin", "__nv_relfatbin")
DROPPED = re.compile(
    r"\.(l?text|eh_frame|gcc_except_table|rela\.|symtab|strtab|debug|cask_resource|hip_fatbin)"
)
# The programs that the product runs with their libraries, and text that it may read.
WHOLE = re.compile(
    r"/(python[\d.]*|ptxas[^/]*|nvcc|cicc|cudafe\+\+|nvlink|fatbinary|x86_64-conda-[^/]*|RECORD"
    r"|lib(python|stdc\+\+|gcc_s|cudart_static|cudadevrt)[^/]*|[^/]*\.(py|h|hpp|cuh?))$"
    r"|/(conda-meta|sysroot|lib/gcc|libexec/gcc)/"
)


def sections(path: Path) -> list[tuple[str, int, int]]:
    """The name, offset and size of each section, if it is a 64-bit ELF file."""
    with path.open("rb") as file:
        header = file.read(64)
        if not header.startswith(b"\x7fELF\x02\x01"):
            return []
        start, count, names_at = struct.unpack_from("<Q12xHH", header, 40)
        file.seek(start)
        rows = list(struct.iter_unpack("<II16xQQ24x", file.read(64 * count)))
        if not rows:
            return []
        file.seek(rows[names_at][2])
        names = file.read(rows[names_at][3])
    return [
        (names[at : names.find(0, at)].decode(), offset, size)
        for at, kind, offset, size in rows
        if kind != NO_BITS
    ]


def payloads(data: mmap.mmap, start: int, end: int) -> Iterator[tuple[int, int]]:
    while (start := data.find(b"\x50\xed\x55\xba\x01\x00\x10\x00", start, end)) >= 0:
        last = min(end, start + 16 + struct.unpack_from("<Q", data, start + 8)[0])
        start += 16
        while start + 16 <= last:
            header, payload = struct.unpack_from("<IQ", data, start + 4)
            if not header or start + header + payload > last:
                break
            yield start + header, start + header + payload
            start += header + payload


def kept_ranges(path: Path, data: mmap.mmap) -> Iterator[tuple[int, int]]:
    holes = [] if data[:4] == b"\x7fELF" else [(4096, len(data))]
    for name, offset, size in sections(path):
        # cuFFT and cuBLAS keep packed kernels there.
        if DROPPED.match(name) or (name == ".ldata" and size > 25 * LARGE):
            holes.append((offset, offset + size))
        elif name in FAT_BINARIES:
            holes += payloads(data, offset, offset + size)
    at = 0
    for start, end in [*sorted(holes), (len(data), len(data))]:
        yield at, max(at, start)
        at = max(at, end)


def pooled(path: Path, pool: Path) -> Path:
    """The one copy of what is kept of this file, which every environment shares."""
    facts = path.stat()
    digest = hashlib.sha1(f"{facts.st_mode} {facts.st_size}".encode())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        is_whole = facts.st_size < LARGE or WHOLE.search(str(path))
        ranges = [(0, len(data))] if is_whole else list(kept_ranges(path, data))
        for start, end in ranges:
            digest.update(data[start:end])
        shared = pool / digest.hexdigest()
        if not shared.exists():
            draft = pool / f"draft-{os.getpid()}"
            if is_whole:
                os.link(path, draft)
            else:
                with draft.open("wb") as copy:
                    for start, end in ranges:
                        copy.seek(start)
                        copy.write(data[start:end])
                    copy.truncate(len(data))
                draft.chmod(facts.st_mode)
            draft.replace(shared)
    return shared


def hollow(prefix: Path) -> None:
    pool = HOME / "pool"
    pool.mkdir(exist_ok=True)
    for path in list(prefix.rglob("*")):
        if not path.is_symlink() and path.is_file() and path.stat().st_size:
            shared = pooled(path, pool)
            # Never in place: the file is a hard link into the installer's cache.
            path.unlink()
            os.link(shared, path)
