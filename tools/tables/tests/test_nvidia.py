from __future__ import annotations

import pytest
from packaging.version import Version

from .. import compat, documents
from ..nvidia import cudnn, driver, errors, ptxas
from ..nvidia.error_table import Table
from ..outcome import Options
from ..sources import conda
from .conftest import LINUX, TODAY, WINDOWS, Index

PTXAS = '[wheel]\n"13.0.1" = { package = "nvidia-cuda-nvcc", folder = "nvidia/cu13" }\n'
CUDNN = """\
sources = []
newest = "9.1"

[release]
"9.0" = { cuda = [12, 13], oldest_gpu = "7.5", newest_gpu = "12.1", wheel = "9.1.0" }
"""


@pytest.fixture(autouse=True)
def published(monkeypatch: pytest.MonkeyPatch, index: Index) -> None:
    for release in ("-cu11 11.8.1", "-cu12 12.9.1", " 13.0.1"):
        index.publish(f"nvidia-cuda-nvcc{release}", LINUX, WINDOWS)
    measured = ptxas.Measured("nvidia/cu13", ["8.0", "99.0"], Version("9.9"))
    monkeypatch.setattr(ptxas, "measure", lambda _: measured)
    compat.path("ptxas").write_text(PTXAS)
    compat.path("cudnn").write_text(CUDNN)


def test_ptxas_is_the_newest_that_a_fix_can_pin(index: Index) -> None:
    index.publish("nvidia-cuda-nvcc 13.0.2", LINUX, WINDOWS)
    index.publish("nvidia-cuda-nvcc 13.0.3", LINUX, WINDOWS, yanked=True)
    index.publish("nvidia-cuda-nvcc 13.0.3.post1", LINUX, WINDOWS)
    index.publish("nvidia-cuda-nvcc 13.0.4", LINUX)
    assert ptxas.update(Options()).text == PTXAS.replace("13.0.1", "13.0.2")


def test_a_new_cuda_is_named_and_not_guessed(index: Index) -> None:
    index.publish("nvidia-cuda-nvcc 99.0.1", LINUX, WINDOWS)
    outcome = documents.cuda(Options())
    assert outcome.text == compat.path("cuda").read_text()
    assert "add CUDA 99.0" in outcome.gaps[0] and "[major]" in outcome.gaps[1]
    gaps = "\n".join(documents.architectures(Options()).gaps)
    assert "add compute capability 99.0" in gaps and "give 9.0 a `last_cuda`" in gaps


@pytest.mark.parametrize(
    ("oldest", "rows"),
    [
        ("7.5", CUDNN.replace("9.1", "9.2")),
        (
            "8.0",
            CUDNN.replace('"9.1"', '"9.2"')
            + '"9.2" = { cuda = [12, 13], oldest_gpu = "8.0", newest_gpu = "12.1", '
            + 'wheel = "9.2.0" }\n',
        ),
    ],
)
def test_a_cudnn_starts_a_row_only_if_it_differs(
    monkeypatch: pytest.MonkeyPatch, index: Index, oldest: str, rows: str
) -> None:
    monkeypatch.setattr(cudnn, "capabilities", lambda _: [Version(oldest), Version("12.0")])
    index.publish("nvidia-cudnn-cu12 9.2.0")
    index.publish("nvidia-cudnn-cu13 9.2.0")
    text = cudnn.update(Options()).text
    assert text == rows.replace("[]", f'["{cudnn.SOURCE}"]')
    compat.path("cudnn").write_text(text or "")
    assert not cudnn.update(Options()).changes


def test_a_cudnn_waits_for_its_other_cuda(index: Index) -> None:
    index.publish("nvidia-cudnn-cu13 9.2.0", uploaded=TODAY)
    outcome = cudnn.update(Options())
    assert outcome.text == CUDNN and "waits" in outcome.notes[0]


def test_a_late_stub_takes_its_functions_from_the_next(monkeypatch: pytest.MonkeyPatch) -> None:
    head = 'sources = ["a driver", "stubs"]\n[functions]\n'
    compat.path("driver").write_text(f'{head}"11.4" = "cuA"\n"12.6" = "cuB cuC"\n')
    monkeypatch.setattr(conda, "versions", lambda _: [Version("12.5.1"), Version("12.6.1")])
    monkeypatch.setattr(driver, "exports", {Version("12.5.1"): {"cuA", "cuB"}}.__getitem__)
    rows = '"11.4" = "cuA"\n"12.5" = """\ncuB\n"""\n"12.6" = """\ncuC\n"""\n'
    assert str(driver.update(Options()).text).endswith(rows)


def test_an_error_keeps_its_meaning_and_a_new_one_asks_for_one() -> None:
    old = "# Head\nnccl\t1\tA\told words\tcauses\tMeaning.\nnccl\t3\tGone\t\t\tOld.\n"
    table = Table(old)
    found = errors.enum("typedef enum { Fine = 0, A, /* C, */ B } result;", "result")
    table.learn("nccl", found, lambda number: {1: "new words"}.get(number, "unknown"))
    assert table.text() == old.replace("words", "words|new words").replace(
        "nccl\t3", "nccl\t2\tB\nnccl\t3"
    )
    assert table.unexplained() == ["B"]
