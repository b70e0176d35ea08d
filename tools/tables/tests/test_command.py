from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from .. import compat, pages, steps
from ..__main__ import main
from ..outcome import Options, Outcome, Trouble
from .conftest import TODAY

OLD = 'date = "2020-01-01"\n'
DATED = f'date = "{TODAY}"\n'


def unreachable() -> Outcome:
    raise ConnectionError("no route")


@pytest.mark.parametrize(
    ("found", "arguments", "status", "text", "said"),
    [
        (lambda: Outcome(OLD), ["--check"], 0, OLD, ": current"),
        (lambda: Outcome(OLD, notes=["waits"]), ["--check"], 0, OLD, "Note: waits"),
        (lambda: Outcome(OLD), [], 0, DATED, ": current"),
        (lambda: Outcome(f"{OLD}a = 1", ["a"]), ["--check"], 1, OLD, ": behind"),
        (lambda: Outcome(f"{OLD}a = 1", ["a"]), [], 0, f"{DATED}a = 1", ": updated"),
        (lambda: Outcome(OLD, gaps=["add it"]), ["--check"], 1, OLD, "**To do:** add it"),
        (lambda: Outcome(OLD, gaps=["add it"]), [], 0, OLD, "needs a person"),
        (unreachable, ["--check"], 2, OLD, "NOT CHECKED"),
        (unreachable, [], 2, OLD, "no route"),
    ],
)
def test_status_text_and_date(
    monkeypatch: pytest.MonkeyPatch,
    capsys: pytest.CaptureFixture[str],
    found: Callable[[], Outcome],
    arguments: list[str],
    status: int,
    text: str,
    said: str,
) -> None:
    compat.path("some").write_text(OLD)
    monkeypatch.setattr(steps, "ALL", [steps.written("some", lambda _: found())])
    assert main(arguments) == status
    assert compat.path("some").read_text() == text
    assert said in capsys.readouterr().out


def test_every_table_has_a_step() -> None:
    assert {file.name for file in compat.FOLDER.iterdir()} <= {one.file.name for one in steps.ALL}


def page_with_cargo(monkeypatch: pytest.MonkeyPatch, folder: Path, script: str) -> pages.Page:
    (folder / "page.md").write_text("old\n")
    (folder / "cargo").write_text(f"#!/bin/sh\ncd '{folder}'\n{script}\n")
    (folder / "cargo").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return pages.Page(folder / "page.md", "its_test")


def test_a_check_does_not_write_a_page(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    stale = '[ "$UPDATE_DOCS" ] || { echo "page.md is stale"; exit 101; }'
    page = page_with_cargo(monkeypatch, tmp_path, f"{stale}; echo new >page.md; echo ok. 1 passed")
    monkeypatch.setenv("UPDATE_DOCS", "1")
    assert page.update(Options(check=True)).changes and page.file.read_text() == "old\n"
    assert page.update(Options()).changes and page.file.read_text() == "new\n"
    assert not page.update(Options()).changes


@pytest.mark.parametrize("script", ["echo could not compile; exit 101", "echo ok. 0 passed"])
def test_a_page_whose_test_did_not_run_is_an_error(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path, script: str
) -> None:
    with pytest.raises(Trouble):
        page_with_cargo(monkeypatch, tmp_path, script).update(Options(check=True))
