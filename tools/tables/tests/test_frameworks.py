from __future__ import annotations

import pytest
from packaging.requirements import Requirement

from .. import compat
from ..frameworks import needs, offers, readers, table, update
from ..outcome import Options, Outcome, Trouble
from ..sources import fatbin
from .conftest import ARM, LINUX, WINDOWS, Index

TABLE = """\
# About the table.
[release]
"1.0.0" = { versions = "1.0.0 1.0.1", python_from = "3.11", python_to = "3.12" }
"1.2.0" = { versions = "1.2.0", python_from = "3.11", python_to = "3.12" }

[build]
# About a row.
"1.0.0 cuda linux-x86_64" = { default = true, ptxas = "1", not_offered = true }

"1.2.0 cuda linux-x86_64" = { default = true, ptxas = "2" }
"""
TORCH = """\
[release]
"2.0.0" = { versions = "2.0.0", python_from = "3.11", python_to = "3.12" }

[build]
"2.0.0 cpu linux-x86_64" = {}
"2.0.0 cuda linux-x86_64" = { default = true, ptxas = "2" }
"""


@pytest.fixture(autouse=True)
def read(monkeypatch: pytest.MonkeyPatch, index: Index) -> list[str]:
    """The wheels that were read. All have the same build."""
    files = []

    def reader(offer: offers.Offer) -> readers.Build:
        files.append(offer.file.name)
        variant = offer.name.split("-")[1] if offer.plugin_of else "cuda"
        return readers.CPU if offer.name == "jax" else (variant, {"default": True, "ptxas": "2"})

    monkeypatch.setattr(readers, "READERS", dict.fromkeys(offers.FRAMEWORKS, reader))
    for version in ("1.0.0", "1.0.1", "1.2.0"):
        index.publish(f"triton {version}")
    index.publish("torch 2.0.0")
    return files


def refresh(framework: str = "triton", text: str = TABLE) -> tuple[str, Outcome]:
    compat.path(framework).write_text(text)
    outcome = update.update(framework, Options())
    assert outcome.text
    compat.path(framework).write_text(outcome.text)
    second = update.update(framework, Options())
    assert (second.text, second.changes) == (outcome.text, [])
    return outcome.text, outcome


@pytest.mark.parametrize("framework", offers.FRAMEWORKS)
def test_a_real_table_comes_apart_and_goes_together_unchanged(framework: str) -> None:
    found = table.releases(framework, compat.table(framework))
    text = table.text(framework, compat.document(framework), found)
    assert text == compat.path(framework).read_text()


def test_a_current_table_costs_no_download(read: list[str], index: Index) -> None:
    assert refresh()[0] == TABLE
    assert not read and not index.opened


def test_a_new_release_gets_rows_and_like_platforms_share_one(index: Index) -> None:
    index.publish("triton 1.10.0", LINUX, ARM)
    release = '"1.10.0" = { versions = "1.10.0", python_from = "3.11", python_to = "3.12" }\n'
    build = '\n"1.10.0 cuda linux-x86_64,linux-aarch64" = { default = true, ptxas = "2" }\n'
    assert refresh()[0] == TABLE.replace("\n[build]", f"{release}\n[build]") + build


def test_a_patch_with_the_same_builds_joins_its_release(index: Index) -> None:
    index.publish("triton 1.2.1")
    assert refresh()[0] == TABLE.replace('versions = "1.2.0"', 'versions = "1.2.0 1.2.1"')


def test_a_late_release_goes_in_its_place_and_inherits_nothing(index: Index) -> None:
    index.publish("triton 1.0.2")
    row = '"1.0.2 cuda linux-x86_64" = { default = true, ptxas = "2" }'
    assert f'not_offered = true }}\n\n{row}\n\n"1.2.0 cuda' in refresh()[0]


def test_a_late_platform_splits_a_shared_row(index: Index, read: list[str]) -> None:
    index.publish("triton 1.0.1", WINDOWS)
    assert "# About a row.\n" in refresh()[0]
    found = compat.table("triton")
    assert [row["versions"] for row in found["release"].values()] == ["1.0.0", "1.0.1", "1.2.0"]
    assert found["build"]["1.0.1 cuda linux-x86_64"]["not_offered"]
    assert "1.0.1 cuda windows-x86_64" in found["build"]
    assert len(read) == 1


def test_a_comment_outlives_the_row_below_it(index: Index) -> None:
    index.publish("triton 1.2.0", ARM)
    text, _ = refresh(text=TABLE.replace('"1.2.0 cuda', '# Why.\n"1.2.0 cuda'))
    assert '\n\n# Why.\n"1.2.0 cuda linux-x86_64,linux-aarch64"' in text


def test_yanked_early_and_old_releases_get_no_row(index: Index) -> None:
    index.publish("triton 1.3.0", yanked=True)
    index.publish("triton 1.4.0rc1")
    index.publish("triton 0.9.0")
    assert refresh()[0] == TABLE


def test_a_release_that_pypi_has_lost_keeps_its_row(index: Index) -> None:
    index.projects["triton"].popitem()
    text, outcome = refresh()
    assert (text, outcome.notes) == (TABLE, ["PyPI no longer offers every build of 1.2.0"])


def test_an_empty_index_is_an_error(index: Index) -> None:
    index.projects.clear()
    with pytest.raises(Trouble, match="no file of triton"):
        refresh()


def test_again_reads_a_listed_release(read: list[str]) -> None:
    compat.path("triton").write_text(TABLE)
    outcome = update.update("triton", Options(again=[Requirement("triton==1.0.0")]))
    assert len(read) == 1
    assert 'ptxas `"1"` to `"2"`' in outcome.changes[0]


def test_the_builds_on_pytorchs_own_index_are_left_to_a_person(index: Index) -> None:
    index.publish("torch 2.0.1")
    text, outcome = refresh("torch", TORCH)
    assert '"2.0.0 cpu' in text and '"2.0.1 cuda' in text and '"2.0.1 cpu' not in text
    assert "2.0.1 that are only on PyTorch's own index" in outcome.gaps[0]


def test_a_later_python_on_pypi_is_not_claimed_for_other_builds(index: Index) -> None:
    index.publish("torch 2.0.0", pythons="cp313")
    refresh("torch", TORCH)
    found = compat.table("torch")
    assert found["release"]["2.0.0"]["python_to"] == "3.13"
    assert found["build"]["2.0.0 cpu linux-x86_64"] == {"python_to": "3.12"}


def test_jax_waits_for_every_plugin(index: Index) -> None:
    old = TORCH.split('"2.0.0 cuda')[0].replace("{}", "{ default = true }")
    plugins = [f'jax-cuda{cuda}-plugin==2.1.0; extra == "cuda{cuda}"' for cuda in (12, 13)]
    index.publish("jax 2.0.0")
    index.publish("jax 2.1.0", pythons="py3", requires=["jaxlib==2.1.0", *plugins])
    index.publish("jaxlib 2.1.0")
    index.publish("jax-cuda13-plugin 2.1.0")
    text, outcome = refresh("jax", old)
    assert (text, outcome.notes) == (old, ["2.1.0 waits for `jax-cuda12-plugin==2.1.0`"])
    index.publish("jax-cuda12-plugin 2.1.0")
    refresh("jax", old)
    variants = [key.split()[1] for key in compat.table("jax")["build"] if "2.1.0" in key]
    assert variants == ["cuda13", "cuda12", "cpu"]


@pytest.mark.parametrize(
    ("asked", "written"),
    [("~=9.0", ">=9.0,<10"), ("~=9.3.0", ">=9.3.0,<9.4"), ("<10.0,>=9.8", ">=9.8,<10")],
)
def test_ranges_are_spelled_as_in_the_tables(index: Index, asked: str, written: str) -> None:
    index.publish("some 1", requires=[f'nvidia-cudnn-cu13{asked}; extra == "gpu"'])
    [[offer]] = offers.of_framework("some", ["some"]).values()
    assert needs.wheel_extras(offer) == ["gpu"]
    assert needs.range_of(offer, "nvidia-cudnn") == written


def test_the_targets_of_a_few_special_kernels_are_left_out() -> None:
    def container(*entries: tuple[int, int, int]) -> bytes:
        size = fatbin.ENTRY.size
        body = b"".join(fatbin.ENTRY.pack(kind, size, 0, *rest) for kind, *rest in entries)
        return bytes.fromhex("50ed55ba01001000") + len(body).to_bytes(8, "little") + body

    general, special = container((2, 80, 0), (2, 120, fatbin.EXACT)), container((2, 90, 0))
    library = b"code" + container((2, 80, 0), (1, 120, 0)) + 2 * general + 3 * special
    assert fatbin.general_targets(library) == ["sm_120a", "sm_80"]
