"""Brings the compatibility tables and the generated pages up to date, and reports in Markdown.

Exits 2 if a source could not be read. With --check it exits 1 if anything is behind.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from . import report, steps
from .frameworks import offers
from .outcome import Options
from .releases.catalog import PACKAGES


def release(text: str) -> Requirement:
    wanted = Requirement(text)
    if canonicalize_name(wanted.name) not in [*offers.FRAMEWORKS, *PACKAGES]:
        raise argparse.ArgumentTypeError(f"{wanted.name} is no framework, and not in catalog.py")
    return wanted


def main(arguments: list[str]) -> int:
    known = [step.name for step in steps.ALL]
    parser = argparse.ArgumentParser(prog="tools/refresh", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="STEP", help=f"default: all of {', '.join(known)}")
    add("--check", action="store_true", help="change nothing, and say what is behind")
    add(
        "--again",
        action="append",
        default=[],
        type=release,
        metavar="REQUIREMENT",
        help="read these releases although they have rows, as in vllm==0.30.0 or 'jax>=0.11'",
    )
    add("--xids", type=Path, metavar="FILE", help="nverror.h of NVIDIA's open kernel modules")
    parsed = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in parsed.names if name not in known]:
        parser.error(f"no step is named {unknown[0]}: choose from {', '.join(known)}")

    options = Options(parsed.check, parsed.again, parsed.xids)
    chosen = [step for step in steps.ALL if step.name in (parsed.names or known)]
    results = [steps.take(step, options) for step in chosen]
    print(report.text(results, options.check))
    if any(result.error for result in results):
        return 2
    return 1 if options.check and any(result.is_behind for result in results) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
