"""Reads the files of an sdist that say what it requires and what it builds."""

from __future__ import annotations

import functools
import gzip
import re
import tarfile

from . import pypi

WANTED = re.compile(r"[^/]+/(PKG-INFO|setup\.py|(?:src/)?[^/]+\.egg-info/requires\.txt)")


@functools.cache
def texts(file: pypi.File) -> dict[str, str]:
    """By their last name. A tar file has no directory, so all of it is fetched."""
    response = pypi.session.get(file.url, stream=True, timeout=pypi.TIMEOUT)
    response.raise_for_status()
    found = {}
    with gzip.open(response.raw) as data, tarfile.open(fileobj=data, mode="r|") as archive:
        for member in archive:
            if WANTED.fullmatch(member.name) and (opened := archive.extractfile(member)):
                found[member.name.rpartition("/")[2]] = opened.read().decode(errors="replace")
    return found


def metadata(file: pypi.File) -> str:
    found = texts(file)
    headers = found["PKG-INFO"].replace("\r\n", "\n").partition("\n\n")[0]
    if "\nRequires-Dist:" in headers:
        return headers
    # An older setuptools writes the requirements apart, under headings like [extra:marker].
    lines, marker = [headers], ""
    for line in filter(None, found.get("requires.txt", "").splitlines()):
        if not line.startswith("["):
            lines.append(f"Requires-Dist: {line}{marker}")
            continue
        extra, _, condition = line.strip("[]").partition(":")
        terms = [condition and f"({condition})", extra and f'extra == "{extra}"']
        marker = " ; " + " and ".join(filter(None, terms))
    return "\n".join(lines)
