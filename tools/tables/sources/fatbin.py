"""Counts the targets of a library's fat binaries. src/probe/binary/fatbin.rs has the format."""

from __future__ import annotations

import re
import struct
from collections import Counter

# The magic number, version 1, the header's size, and then the size of its entries.
CONTAINER = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00(.{8})", re.DOTALL)
# Its kind, the sizes of its header and its code, its architecture, and its flags.
ENTRY = struct.Struct("<H2xIQ12xI8xQ")
KINDS = {1: "compute", 2: "sm"}
EXACT, FAMILY = 0x10_0000, 0x20_0000


def targets_of(library: bytes, at: int, end: int) -> set[str]:
    found = set()
    while at < end:
        kind, header, size, number, flags = ENTRY.unpack_from(library, at)
        if kind in KINDS:
            suffix = "a" if flags & EXACT else "f" if flags & FAMILY else ""
            found.add(f"{KINDS[kind]}_{number}{suffix}")
        at += max(header, ENTRY.size) + size
    return found


def general_targets(library: bytes) -> list[str]:
    """The commonest list of several. The product also counts the targets of special kernels."""
    each = [
        targets_of(library, found.end(), found.end() + int.from_bytes(found[1], "little"))
        for found in CONTAINER.finditer(library)
    ]
    counts = Counter(frozenset(targets) for targets in each if len(targets) > 1)
    return sorted(max(counts, key=counts.__getitem__, default=frozenset()))
