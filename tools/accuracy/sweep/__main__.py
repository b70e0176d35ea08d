"""Compares the product with what real GPU software does. Its home is $PREFLIGHT_SWEEP."""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

from shared import product

from . import damage, entries, environments, score, truth
from .entries import HOME, Entry
from .hollow import hollow
from .machines import MACHINES, Machine, locked, simulated_driver

Record = dict[str, Any]


def kept_record(entry: Entry) -> Record | None:
    if not entry.beside("json").exists():
        return None
    record: Record = json.loads(entry.beside("json").read_text())
    return record if record["digest"] == entry.digest else None


def new_record(entry: Entry, is_kept: bool) -> Record:
    print(f"installing {entry.id}", file=sys.stderr)
    environments.install(entry)
    record = truth.take(entry)
    if is_kept:
        hollow(entry.prefix)
        entry.beside("json").write_text(json.dumps(record, indent=1))
    return record


def state_name(record: Record, state: str) -> str:
    return state if state == "healthy" else f"broken ({record['damage']['what']})"


def print_truth(entry: Entry, record: Record) -> None:
    print(f"{entry.id}: kernels in {', '.join(record['kernels']) or 'no file'}")
    for state, machines in record["truth"].items():
        print(f"  {state_name(record, state)}")
        for machine, faults in machines.items():
            print(f"    {machine}: {score.in_words(faults)}", flush=True)


def ask_product(
    entry: Entry, record: Record, machine: Machine, state: str, words: list[str], is_shown: bool
) -> str:
    empty = HOME / "empty"
    empty.mkdir(exist_ok=True)
    driver = simulated_driver(machine, state == "healthy" or record["damage"]["has_link"])
    variables = environments.on_machine(record["variables"], driver, HOME / "home")
    (HOME / "home").mkdir(exist_ok=True)
    words = [*words, "--skip=host"]
    if entry.package:
        words += [f"--for={name}" for name in (entry.package, *entry.also)]
        words += [f"--python={entry.prefix}/bin/python"]
    else:
        words += [f"--program={entry.prefix / entry.program}"]
    if is_shown:
        settings = [f"{name}={value}" for name, value in variables.items()]
        print(f"cd {empty} && env -i {shlex.join([*settings, *words])}\n")
    result = subprocess.run(words, env=variables, cwd=empty, capture_output=True, text=True)
    return result.stdout + (result.stderr if is_shown or not result.stdout else "")


def replay(entry: Entry, record: Record) -> list[score.Case]:
    cases = []
    for state, faults in record["truth"].items():
        with damage.damaged(entry, record["damage"]) if state == "broken" else nullcontext():
            for machine in MACHINES:
                text = ask_product(entry, record, machine, state, [product(), "--json"], False)
                if not text.startswith("{"):
                    sys.exit(f"no report for {entry.id} on {machine.name}, {state}: {text}")
                name, report = state_name(record, state), json.loads(text)
                cases.append(score.Case(entry, machine.name, name, faults[machine.name], report))
    return cases


def show(entry: Entry, gpu: str, state: str = "healthy", *more: str) -> None:
    [machine] = [one for one in MACHINES if gpu.lower() in one.name.lower()]
    with locked(entry.beside("lock")):
        record = kept_record(entry) or sys.exit(f"{entry.id} is not kept")
        faults = record["truth"][state][machine.name]
        print(f"{state_name(record, state)}, truth {score.in_words(faults)}\n")
        with damage.damaged(entry, record["damage"]) if state == "broken" else nullcontext():
            print(ask_product(entry, record, machine, state, [product(), *more], True))


def check(entry: Entry, options: argparse.Namespace) -> list[score.Case] | None:
    with locked(entry.beside("lock")):
        kept = None if options.again else kept_record(entry)
        if kept and kept["damage"]:
            # An earlier run may have been killed.
            damage.mend(entry, kept["damage"])
        try:
            record = kept or new_record(entry, options.keep)
            if options.truth_only:
                print_truth(entry, record)
                return []
            return replay(entry, record)
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            print(f"NOT CHECKED | {entry.id} | {error}", flush=True)
            return None
        finally:
            if not kept and not options.keep:
                environments.remove(entry)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/accuracy/packages", description=__doc__)
    add = parser.add_argument
    add("ids", nargs="*", metavar="ID", help="the entries to check (default: all)")
    add("--set-aside", action="store_true", help="the entries that no rule was designed on")
    add("--keep", action="store_true", help="keep each environment, hollowed, for later runs")
    add("--kept", action="store_true", help="only the entries that are kept already")
    add("--again", action="store_true", help="install and take the truth even if it is kept")
    add("--truth-only", action="store_true", help="print the truth, and do not run the product")
    add("--show", nargs=argparse.REMAINDER, help="ID GPU [healthy|broken [OPTION...]]: one report")
    options = parser.parse_args()
    listed = {entry.id: entry for entry in entries.load(options.set_aside)}
    names = options.show[:1] if options.show else options.ids or list(listed)
    if unknown := set(names) - set(listed):
        parser.error(f"no such entry: {', '.join(sorted(unknown))}")
    chosen = [listed[name] for name in names]
    if options.show:
        show(chosen[0], *options.show[1:])
        return 0
    kept = [entry for entry in chosen if kept_record(entry)]
    chosen = kept if options.kept else chosen
    # Installs go one at a time, to spare the disk.
    is_replay = chosen == kept and not options.again and not options.truth_only
    with ThreadPoolExecutor(3) as pool:
        results = list((pool.map if is_replay else map)(lambda one: check(one, options), chosen))
    cases = [case for result in results for case in result or []]
    score.print_mistakes(cases)
    is_met = options.truth_only or score.print_totals(cases)
    return 0 if is_met and None not in results else 1


if __name__ == "__main__":
    sys.exit(main())
