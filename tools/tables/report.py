"""Says what each step found. The text is also the body of the pull request."""

from __future__ import annotations

from . import compat
from .steps import Result


def state(result: Result, is_check: bool) -> str:
    if result.error:
        return "NOT CHECKED"
    if result.outcome.gaps:
        return "behind, and needs a person"
    if result.outcome.changes:
        return "behind" if is_check else "updated"
    return "no gap seen" if result.step.is_from_documents else "current"


def lines(result: Result, is_check: bool) -> list[str]:
    outcome, file = result.outcome, result.step.file.relative_to(compat.ROOT)
    kind = " (kept from documents)" if result.step.is_from_documents else ""
    details = [
        *([f"**Error:** {' '.join(result.error.split())}"] if result.error else []),
        *outcome.changes,
        *(f"**To do:** {gap}" for gap in outcome.gaps),
        *(f"Note: {note}" for note in outcome.notes),
    ]
    return [f"- `{file}`{kind}: {state(result, is_check)}", *(f"  - {one}" for one in details)]


def text(results: list[Result], is_check: bool) -> str:
    return "\n".join(line for result in results for line in lines(result, is_check))
