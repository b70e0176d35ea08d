"""The rows of errors.tsv. None is removed, because old logs still have its name."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import astuple, dataclass

NO_SUCH_ERROR = 12345


@dataclass
class Row:
    library: str
    numbers: str
    name: str
    messages: str = ""
    causes: str = ""
    meaning: str = ""

    @property
    def number(self) -> int:
        """Today's."""
        return int(self.numbers.split(",")[0])


def add(listed: str, item: str, separator: str) -> str:
    return separator.join(dict.fromkeys([*filter(None, listed.split(separator)), item]))


class Table:
    def __init__(self, text: str) -> None:
        lines = text.splitlines()
        self.comments = [line for line in lines if line.startswith("#")]
        rows = (Row(*line.split("\t")) for line in lines if not line.startswith("#"))
        self.rows = {row.name: row for row in rows}

    def learn(self, library: str, errors: dict[str, int], *asks: Callable[[int], str]) -> None:
        """A known error gains a number only if no other error has that."""
        own = [row for row in self.rows.values() if row.library == library]
        taken = {number for row in own for number in row.numbers.split(",")}
        for name, number in errors.items():
            row = self.rows.setdefault(name, Row(library, str(number), name))
            if str(number) not in taken:
                row.numbers = add(row.numbers, str(number), ",")
            for ask in asks:
                # What follows is advice, which not every release prints.
                message = re.split(r" \(run with| - please|\n", ask(number))[0].strip()
                is_default = message == ask(NO_SUCH_ERROR).strip()
                if message and not is_default:
                    row.messages = add(row.messages, message, "|")

    def unexplained(self) -> list[str]:
        rows = self.rows.values()
        # An error of the runtime may share the meaning of the driver's with its number.
        shared = {row.number for row in rows if row.library == "cuda-driver"}
        lacking = [row for row in rows if not row.meaning]
        return [
            row.name for row in lacking if row.library != "cuda-runtime" or row.number not in shared
        ]

    def text(self) -> str:
        order = list(dict.fromkeys(row.library for row in self.rows.values()))

        def place(row: Row) -> tuple[int, int]:
            return order.index(row.library), row.number

        rows = ("\t".join(astuple(row)).rstrip() for row in sorted(self.rows.values(), key=place))
        return "\n".join([*self.comments, *rows]) + "\n"
