"""What the commands return. Every verdict in it is the program's."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Sequence, overload

from . import _html, _notebook


@dataclass(frozen=True)
class Fix:
    """One way to fix it. `command` has one shell command on each line, or is None."""

    text: str
    command: str | None


@dataclass(frozen=True)
class Finding:
    """Something wrong, or worth knowing. Match on `code`, never on `message`.

    `severity` is "fail", "warn" or "note". `fix` lists alternatives, the best first.
    `subject` is the package, program or model that it is about, or None.
    """

    code: str
    severity: str
    message: str
    fix: list[Fix]
    subject: str | None = None


class Report:
    """The result of `check()`. It shows itself as text, and in a notebook as a table.

    Attributes:
        ok: Whether the machine is ready, warnings allowed. Also the report's truth value.
        findings: The most severe first.
        data: The whole JSON report.
    """

    def __init__(self, ok: bool, data: dict[str, Any], texts: dict[str, str]) -> None:
        self.ok = ok
        self.data = data
        self._texts = texts
        self.findings = [
            Finding(
                finding["code"],
                finding["severity"],
                finding["message"],
                [Fix(fix["text"], fix["command"]) for fix in finding["fix"]],
                finding["subject"],
            )
            for finding in data["findings"]
        ]

    def raise_for_status(self) -> None:
        """Raises NotReadyError, with the findings and their fixes, unless `ok`."""
        if not self.ok:
            raise _notebook.not_ready(self, self._texts["refusal"].rstrip("\n"))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._texts["text"].rstrip("\n")

    def _repr_html_(self) -> str:
        return _html.report(self.data, self._texts)


@dataclass(frozen=True)
class Recommendation:
    """The builds to install. When none works, there are no requirements and no command.

    `pyproject` has the index lines for a project's pyproject.toml, if it needs any.
    """

    package: str
    requirements: list[str]
    command: str | None
    reason: str
    pyproject: str | None = None


class Recommendations(Sequence[Recommendation]):
    """The result of `recommend()`: one item a framework. It shows itself as a report does.

    Attributes:
        ok: Whether every named package, or any if none was named, has a build that works.
            Also the truth value.
        data: The whole JSON document.
    """

    def __init__(self, ok: bool, data: dict[str, Any], texts: dict[str, str]) -> None:
        self.ok = ok
        self.data = data
        self._texts = texts
        self._items = [
            Recommendation(*(item[field.name] for field in fields(Recommendation)))
            for item in data["recommendations"]
        ]

    def raise_for_status(self) -> None:
        """Raises NotReadyError, with the reasons, unless `ok`."""
        if not self.ok:
            raise _notebook.not_ready(self, str(self))

    @overload
    def __getitem__(self, index: int) -> Recommendation: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Recommendation]: ...
    def __getitem__(self, index: int | slice) -> Recommendation | Sequence[Recommendation]:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._texts["text"].rstrip("\n")

    def _repr_html_(self) -> str:
        return _html.recommendations(self.data)
