"""What a step is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version


class Trouble(Exception):
    """A source could not be read, so nothing is known of the table."""


@dataclass
class Options:
    check: bool = False
    again: list[Requirement] = field(default_factory=list)
    xids: Path | None = None

    def is_read_again(self, name: str, version: Version) -> bool:
        named = (one for one in self.again if canonicalize_name(one.name) == name)
        return any(one.specifier.contains(version, prereleases=True) for one in named)


@dataclass
class Outcome:
    # The whole file, if the step writes it.
    text: str | None = None
    changes: list[str] = field(default_factory=list)
    # What the table surely lacks, and only a person can add.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
