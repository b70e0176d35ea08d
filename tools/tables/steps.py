"""Lists the steps, and takes one: only here is a table written."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import compat, documents, pages
from .frameworks import offers
from .frameworks import update as frameworks
from .nvidia import cudnn, driver, errors, ptxas
from .outcome import Options, Outcome, Trouble
from .releases import update as releases


class Step(NamedTuple):
    name: str
    file: Path
    run: Callable[[Options], Outcome]
    is_from_documents: bool = False


class Result(NamedTuple):
    step: Step
    outcome: Outcome
    error: str = ""

    @property
    def is_behind(self) -> bool:
        return bool(self.outcome.changes or self.outcome.gaps)


def written(name: str, run: Callable[[Options], Outcome]) -> Step:
    return Step(name, compat.path(name), run)


ALL = [
    written("ptxas", ptxas.update),
    written("cudnn", cudnn.update),
    # Before any wheel is read: the product is built with this table, and dates functions by it.
    written("driver", driver.update),
    *(written(name, partial(frameworks.update, name)) for name in offers.FRAMEWORKS),
    written("releases", releases.update),
    Step("errors", errors.TABLE, errors.update),
    *(Step(name, compat.path(name), run, True) for name, run in documents.STEPS.items()),
    *(Step(page.file.stem, page.file, page.update) for page in pages.ALL),
]


def save(file: Path, outcome: Outcome) -> None:
    if outcome.text is None:
        return
    text = outcome.text if outcome.gaps else compat.with_date(outcome.text, compat.today())
    if text == file.read_text():
        return
    # A run that is interrupted must not leave half a table.
    whole = file.with_suffix(".new")
    whole.write_text(text)
    whole.replace(file)


def take(step: Step, options: Options) -> Result:
    print(f"refresh: {step.name}", file=sys.stderr)
    try:
        outcome = step.run(options)
        if not options.check:
            save(step.file, outcome)
    # Whatever stopped this step, the others can still be taken.
    except Exception as error:
        told = str(error) if isinstance(error, Trouble) else f"{type(error).__name__}: {error}"
        print(f"refresh: {step.name} failed: {told}", file=sys.stderr)
        return Result(step, Outcome(), told)
    return Result(step, outcome)
