"""Compares the product's reports with the truth."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from .entries import Entry
from .environments import normal
from .truth import Faults

# The codes that name each cause.
CODES = {
    "cpu-only": "cpu-only-build",
    "load": "library-missing library-shadowed package-mismatch wheel-conflict cuda-mismatch"
    " cudnn-missing cudnn-mismatch glibc-too-old program-damaged driver-off-path",
    "driver": "driver-too-old toolkit-newer-than-driver",
    "kernels": "no-kernels-for-gpu toolkit-dropped-gpu cudnn-dropped-gpu feature-unsupported",
    "compile": "nvcc-missing nvcc-too-old nvcc-mismatch nvrtc-too-old ptxas-missing ptxas-too-old"
    " ptxas-broken libdevice-missing host-compiler-unsupported c-compiler-missing build-failed"
    " cuda-home-invalid toolkit-dropped-gpu toolkit-newer-than-driver",
}
# More codes for a compiler's fault, by words in its evidence.
COMPILER_CODES = {
    "JIT refuses": "driver-too-old no-kernels-for-gpu",
    "Triton needs": "no-kernels-for-gpu feature-unsupported",
    "builtins": "library-missing",
    "Error": "package-mismatch wheel-conflict",
}


@dataclass
class Case:
    entry: Entry
    machine: str
    state: str
    faults: Faults
    report: dict[str, Any]

    @property
    def result(self) -> str:
        software = self.report["software"]
        if self.entry.package:
            own = [one for one in software if normal(one["name"]) == normal(self.entry.package)]
        else:
            own = [one for one in software if one["kind"] == "program"]
        return str(own[0]["result"]) if own else "absent"

    @property
    def alarms(self) -> list[dict[str, Any]]:
        return [one for one in self.report["findings"] if one["severity"] != "note"]

    def mistakes(self) -> list[str]:
        if "undecided" in self.faults:
            return []
        codes = {one["code"] for one in self.alarms}
        if self.faults:
            fitting = [CODES[cause] for cause in self.faults]
            evidence = self.faults.get("compile", "")
            fitting += [more for words, more in COMPILER_CODES.items() if words in evidence]
            codes |= {"cpu-only-build"} if self.result == "cpu-only" else set()
            found = {
                "false works": self.result == "works",
                "not named": not codes & set(" ".join(fitting).split()),
            }
        else:
            fails = any(one["severity"] == "fail" for one in self.alarms)
            warns = {one["code"] for one in self.alarms if one["severity"] == "warn"}
            found = {
                "false failure": fails or self.result in ("fails", "cpu-only"),
                "false warning": bool(warns - {"not-checked"}),
                "unknown": self.result in ("unknown", "absent"),
            }
        return [name for name in found if found[name]]


def in_words(faults: Faults) -> str:
    return "; ".join(f"{cause}: {evidence}" for cause, evidence in faults.items()) or "works"


def print_mistakes(cases: list[Case]) -> None:
    merged = defaultdict(list)
    for case in cases:
        if mistakes := case.mistakes():
            codes = ", ".join(sorted({f"{one['severity']} {one['code']}" for one in case.alarms}))
            headline = (case.alarms or [case.report])[0]["headline"]
            said = f"{case.result} [{codes}] {headline}"
            what = f"{case.state} | truth {in_words(case.faults)} | product {said}"
            merged[", ".join(mistakes).upper(), case.entry.id, what].append(case.machine)
    for (mistake, name, what), machines in merged.items():
        print(f"{mistake} | {name} | {', '.join(machines)} | {what}")


def print_totals(cases: list[Case]) -> bool:
    """Whether every target is met."""
    working = [case for case in cases if not case.faults]
    faulty = [case for case in cases if case.faults and "undecided" not in case.faults]
    undecided = len(cases) - len(working) - len(faulty)
    print(f"\n{count_entries(cases)} entries, {len(cases)} cases: ", end="")
    print(f"{len(working)} work, {len(faulty)} do not, {undecided} undecided")
    limits = [
        ("false failure", working, 0.0),
        ("false warning", working, 1.0),
        ("false works", faulty, 0.0),
        ("not named", faulty, 0.15 * len(faulty)),
        ("unknown", working, 0.15 * len(working)),
    ]
    is_met = True
    for name, among, limit in limits:
        wrong = [case for case in among if name in case.mistakes()]
        is_met &= len(wrong) <= limit
        print(
            f"{name}: {len(wrong)} of {len(among)} cases ({len(wrong) / max(len(among), 1):.0%}),"
            f" in {count_entries(wrong)} of {count_entries(among)} entries; at most {int(limit)}"
        )
    # Where the healthy install fails too, the damage need not be seen for a fault to be named.
    sound = {(case.entry.id, case.machine) for case in working if case.state == "healthy"}
    damaged = [case for case in faulty if (case.entry.id, case.machine) in sound]
    missed = sum("not named" in case.mistakes() for case in damaged)
    print(f"not named, where the damage is the only fault: {missed} of {len(damaged)} cases")
    return is_met


def count_entries(cases: list[Case]) -> int:
    return len({case.entry.id for case in cases})
