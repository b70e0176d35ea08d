"""cudnn.toml: a new release goes on in the last row, or starts one if its CUDAs or GPUs differ."""

from __future__ import annotations

import datetime
import tempfile
from collections import defaultdict
from pathlib import Path

from packaging.version import Version

from .. import compat
from ..outcome import Options, Outcome, Trouble
from ..sources import archive, product, pypi, targets

# The wheels of one release come days apart. After this long, one that is lacking is not to come.
PATIENCE = datetime.timedelta(days=30)
SOURCE = "NVIDIA's later wheels: the fat binaries of libcudnn_ops, read by tools/refresh"
# The files of a release, for each CUDA major.
Release = dict[int, list[pypi.File]]


def published(majors: list[int]) -> dict[Version, Release]:
    found: dict[Version, Release] = defaultdict(dict)
    for major in majors:
        for version, files in pypi.possible_releases(f"nvidia-cudnn-cu{major}").items():
            if str(version) == version.base_version and pypi.offered(files, "linux-x86_64"):
                found[version][major] = files
    if not found:
        raise Trouble("PyPI lists no cuDNN")
    return dict(sorted(found.items()))


def capabilities(files: list[pypi.File]) -> list[Version]:
    wheel = archive.Wheel(pypi.representative(pypi.offered(files, "linux-x86_64")))
    with tempfile.TemporaryDirectory() as folder:
        library = wheel.unpack(wheel.name(r".*/libcudnn_ops\.so\.\d+"), Path(folder))
        [program] = product.snapshot("--program", library)["programs"]["value"]
    return [Version(targets.capability(one)) for one in program["files"][0]["targets"]]


def is_awaited(release: Release, last: compat.Row) -> bool:
    first = min(file.uploaded for files in release.values() for file in files)
    return not set(last["cuda"]) <= set(release) and compat.today() - first < PATIENCE


def measured_row(release: Release, last: compat.Row) -> compat.Row:
    each = [capabilities(files) for files in release.values()]
    # Code for 12.0 also runs on 12.1, which only NVIDIA's documents say.
    newest = max(Version(last["newest_gpu"]), min(map(max, each)))
    return {
        "cuda": list(release),
        "oldest_gpu": str(max(map(min, each))),
        "newest_gpu": str(newest),
    }


def last_key(rows: dict[str, compat.Row]) -> str:
    return max(rows, key=Version)


def start_row_if_different(rows: dict[str, compat.Row], version: Version, release: Release) -> None:
    last = rows[last_key(rows)]
    row = measured_row(release, last)
    if any(last[name] != value for name, value in row.items()):
        rows[compat.minor(version) + (f".{version.micro}" if version.micro else "")] = row


def name_wheels(row: compat.Row, version: Version, release: Release) -> None:
    for field, platform in (("wheel", "linux-x86_64"), ("windows_wheel", "windows-x86_64")):
        is_whole = all(pypi.offered(release.get(major, []), platform) for major in row["cuda"])
        if is_whole and version > Version(row.get(field, "0")):
            row[field] = str(version)


def update(_: Options) -> Outcome:
    document, outcome = compat.document("cudnn"), Outcome()
    old, rows = document["release"].unwrap(), document["release"].unwrap()
    known = Version(old[last_key(old)].get("wheel", last_key(old)))
    for version, release in published(list(map(int, compat.table("cuda")["major"]))).items():
        if version > known and is_awaited(release, rows[last_key(rows)]):
            outcome.notes.append(f"{version} waits for its wheels for every CUDA")
            break
        if version > known:
            start_row_if_different(rows, version, release)
            document["newest"] = max(document["newest"], compat.minor(version), key=Version)
            if SOURCE not in document["sources"]:
                document["sources"].append(SOURCE)
        # The wheel for Windows may come later.
        if version >= known:
            name_wheels(rows[last_key(rows)], version, release)
    told = {key: compat.differences(old.get(key, {}), row) for key, row in rows.items()}
    outcome.changes = [f"{key}: {text}" for key, text in told.items() if text]
    compat.put(document["release"], rows)
    outcome.text = compat.in_order(document, "release")
    return outcome
