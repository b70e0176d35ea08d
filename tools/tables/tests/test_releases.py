from __future__ import annotations

from collections.abc import Callable

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from .. import compat
from ..outcome import Options, Outcome
from ..releases import catalog, rows, source, table, torch_range, update
from ..sources import product, pypi
from .conftest import Index

TABLE = """\
# The head, with the first torch wheel of each minor from 2.1 to 2.2.

[package.vllm]
"1.0 linux-x86_64" = { versions = "1.0", python_from = "3.11", python_to = "3.12", \
torch = ">=2.1", targets = "sm_80" }
"""


@pytest.fixture(autouse=True)
def read(monkeypatch: pytest.MonkeyPatch, index: Index) -> list[str]:
    """The wheels whose binaries were read."""
    files = []

    def binaries(file: pypi.File) -> dict[str, product.Binaries]:
        files.append(file.name)
        row = {**dict.fromkeys([*rows.GPU_FIELDS, "brings"], ""), "targets": "sm_90"}
        facts = product.Binaries(
            row=row, has_libraries=True, modules=[], torch_imports=[], torch_exports=[]
        )
        return {"linux-x86_64": facts}

    monkeypatch.setattr(product, "binaries", binaries)
    monkeypatch.setattr(source, "recorded", lambda _: {})
    monkeypatch.setattr(catalog, "PACKAGES", {"vllm": catalog.PACKAGES["vllm"]})
    for release in ("torch 2.1.0", "torch 2.2.0", "vllm 1.0"):
        index.publish(release)
    return files


def refresh(*again: str) -> tuple[str, Outcome]:
    compat.path("releases").write_text(TABLE)
    outcome = update.update(Options(again=list(map(Requirement, again))))
    assert outcome.text
    compat.path("releases").write_text(outcome.text)
    second = update.update(Options())
    assert (second.text, second.changes) == (outcome.text, [])
    return outcome.text, outcome


def test_the_real_table_comes_apart_and_goes_together_unchanged() -> None:
    listed = compat.table("releases")["package"].values()
    lines = [line for own in listed for line in table.lines(table.entries(own))]
    assert lines == [
        one for one in compat.path("releases").read_text().split("\n") if one[:1] == '"'
    ]


def test_a_current_table_costs_no_download(index: Index, read: list[str]) -> None:
    assert refresh()[0] == TABLE
    assert not read and not index.opened


def test_only_a_new_release_is_read(index: Index, read: list[str]) -> None:
    index.publish("vllm 1.1", requires=["torch==2.2.0"])
    text, outcome = refresh()
    assert text.startswith(TABLE)
    assert text.endswith('requires = ["torch==2.2.0"], targets = "sm_90" }\n')
    assert outcome.changes == ["vllm 1.1 for linux-x86_64: new"]
    assert all("1.1" in name for name in [*read, *index.opened])


def test_a_later_python_keeps_what_was_measured(index: Index, read: list[str]) -> None:
    index.publish("vllm 1.0", pythons="cp313")
    assert refresh()[0] == TABLE.replace("3.12", "3.13")
    assert not read


def test_a_yank_is_followed(index: Index) -> None:
    del index.projects["vllm"]
    index.publish("vllm 1.0", yanked=True)
    assert refresh()[0] == TABLE.replace('"1.0", ', '"1.0", yanked = "1.0", ')


def test_a_release_waits_for_what_it_needs(index: Index) -> None:
    index.publish("vllm 1.1", requires=["kernels==2"])
    text, outcome = refresh()
    assert (text, outcome.notes) == (TABLE, ["vllm 1.1 waits for `kernels==2`"])


def test_only_a_person_drops_a_lost_release(index: Index) -> None:
    del index.projects["vllm"]
    index.publish("vllm 1.1")
    assert refresh()[0].startswith(TABLE)
    assert '"1.0' not in refresh("vllm==1.0")[0]


def test_a_new_torch_has_open_ranges_measured_again(index: Index, read: list[str]) -> None:
    index.publish("torch 2.3.0")
    assert "from 2.1 to 2.3.\n" in refresh()[0]
    assert read


def test_a_new_package_is_looked_for_in_the_others_needs(index: Index, read: list[str]) -> None:
    catalog.PACKAGES["whisperx"] = catalog.Package("whisperx")
    index.publish("whisperx 1")
    index.requires[index.projects["vllm"][Version("1.0")][0]] = ["whisperx"]
    assert 'requires = ["whisperx"], torch = ">=2.1", targets = "sm_80"' in refresh()[0]
    assert not read


@pytest.mark.parametrize(
    ("symbol", "has_it", "expected"),
    [
        ("torch_a", lambda minor: minor >= 4, ">=2.4"),
        ("torch_a", lambda _: False, None),
        ("_ZN", lambda minor: minor >= 7, ">=2.7"),
        ("_ZN", lambda minor: minor == 5, "==2.5.*"),
        ("_ZN", lambda minor: 3 <= minor <= 5, ">=2.3,<2.6"),
    ],
)
def test_the_range_of_torch(
    monkeypatch: pytest.MonkeyPatch,
    index: Index,
    symbol: str,
    has_it: Callable[[int], bool],
    expected: str | None,
) -> None:
    for minor in range(3, 10):
        index.publish(f"torch 2.{minor}.0")
    monkeypatch.setattr(torch_range, "exports", lambda one: [symbol] * has_it(Version(one).minor))
    assert torch_range.measure({symbol}) == expected
