"""The wording of the HTML. It follows the program's own, in src/render."""

from __future__ import annotations

import re
from itertools import groupby
from typing import Any, Mapping

Json = Mapping[str, Any]

IN_PYPROJECT = "In pyproject.toml:"
NO_BUILD = "no build works"

_STATUS = {"pass": "ok", "warn": "WARN", "fail": "FAIL"}
_PART_NAMES = {"overhead": "engine, about"}
# Controls, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_SHORT_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out."""
    return _CONTROLS.sub(
        lambda found: _SHORT_ESCAPES.get(found[0], f"\\u{{{ord(found[0]):x}}}"), text
    )


def status(name: str) -> str:
    return _STATUS.get(name, name)


def rows(check: Json) -> list[tuple[str, str, str]]:
    """Name, status and summary: a row for each GPU, with neighbours that read the same folded."""
    runs = groupby(check.get("gpus", []), lambda gpu: (gpu["status"], gpu["summary"]))
    found = [(row_name(check, list(run)), *same) for same, run in runs]
    return found or [(check["id"], check["status"], check["summary"])]


def row_name(check: Json, gpus: list[Json]) -> str:
    last = f"-{gpus[-1]['index']}" if len(gpus) > 1 else ""
    return f"{check['id']} {gpus[0]['index']}{last}"


def level(finding: Json) -> str:
    return "ignored" if finding["ignored"] else str(finding["severity"])


def details(finding: Json) -> list[str]:
    return [] if finding["ignored"] else list(finding["details"])


def typical_error(finding: Json) -> str | None:
    error: str | None = finding["typical_error"]
    return None if finding["severity"] == "note" else error


def fixes(finding: Json) -> list[tuple[str, str, list[str]]]:
    """Label, text and command lines of each alternative."""
    return [
        (
            "Or" if place else "Fix",
            fix["text"],
            fix["command"].split("\n") if fix["command"] else [],
        )
        for place, fix in enumerate([] if finding["ignored"] else finding["fix"])
    ]


def model_memory(report: Json) -> Json | None:
    memory: Json | None = (report["model"] or {}).get("memory")
    return memory


def memory_parts(memory: Json) -> list[tuple[str, str, int]]:
    """Kind, name and bytes of those that are large enough to show."""
    return [
        (part["kind"], _PART_NAMES.get(part["kind"], part["kind"]), part["bytes"])
        for part in memory["parts"]
        if part["bytes"] >= 1 << 20
    ]


def shared_reason(document: Json) -> str | None:
    """The one reason that rules out several packages, so that it is said once."""
    items = document["recommendations"]
    same = all(not item["command"] and item["reason"] == items[0]["reason"] for item in items)
    return str(items[0]["reason"]) if same and len(items) > 1 else None


def size(count: int) -> str:
    if count < 1 << 30:
        return f"{count >> 20} MiB"
    return f"{count / (1 << 30):.2f}".rstrip("0").rstrip(".") + " GiB"
