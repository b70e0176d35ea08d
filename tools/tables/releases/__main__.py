"""Rewrites compat/releases.toml from the metadata and binaries of the wheels on PyPI."""

from __future__ import annotations

import argparse
import sys

from . import audit, builds, catalog, compat, recheck, rows, sampling, table

# The table is embedded in the binary.
MAX_BYTES = 250_000


def read(package: catalog.Package, binaries: str) -> list[rows.Entry]:
    found = builds.of_package(package)
    if package.has_binaries and binaries == "all":
        sampling.read(found)
    if package.has_binaries and binaries == "sample":
        sampling.sample(found, rows.gpu_fields)
    entries = rows.entries(package, found)
    unseen = sum(entry.is_unseen for entry in entries)
    print(f"{package.name}: {len(entries)} builds, {unseen} unseen", file=sys.stderr)
    return entries


def refresh(binaries: str) -> int:
    text = table.text({name: read(one, binaries) for name, one in catalog.PACKAGES.items()})
    (compat.FOLDER / "releases.toml").write_text(text)
    print(f"wrote compat/releases.toml: {len(text)} bytes")
    if len(text) > MAX_BYTES:
        print(f"that is over {MAX_BYTES}: move `since` on in catalog.py", file=sys.stderr)
        return 1
    return 0


def audit_frameworks() -> int:
    differences = list(audit.differences())
    for one in differences:
        print(f"{'fault' if one.is_fault else 'note'}: {one.text}")
    faults = sum(one.is_fault for one in differences)
    print(f"{faults} faults, {len(differences) - faults} notes")
    return 1 if faults else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/tables/release-rows", description=__doc__)
    parser.add_argument(
        "--binaries",
        choices=["sample", "all", "cached"],
        default="sample",
        help="which wheels' binaries to read [default: sample]",
    )
    parser.add_argument(
        "--audit", action="store_true", help="compare the framework tables with PyPI instead"
    )
    parser.add_argument(
        "--compare",
        nargs="+",
        type=recheck.release,
        metavar="NAME==VERSION",
        help="read only these releases, and print where their rows differ from the table",
    )
    options = parser.parse_args()
    if options.compare:
        return recheck.compare(options.compare)
    return audit_frameworks() if options.audit else refresh(options.binaries)


if __name__ == "__main__":
    sys.exit(main())
