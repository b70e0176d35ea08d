"""The text form is the program's own, with Python's keywords for its options."""

import subprocess
import sys

import pytest
from cuda_preflight import check, recommend
from simulation import RTX_4090


@pytest.fixture
def printed(binary):
    def run(*words):
        command = [binary, *words, f"--python={sys.executable}"]
        text = subprocess.run(command, capture_output=True, text=True).stdout.rstrip("\n")
        return text.replace("--deep", "deep=True").replace("--gpus", "the argument gpus")

    return run


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, []),
        ({"gpus": 3}, ["--gpus=3"]),
        ({"gpus": 3, "strict": True}, ["--gpus=3", "--strict"]),
        ({"gpus": 3, "ignore": "vram-low"}, ["--gpus=3", "--ignore=vram-low"]),
        ({"gpus": 3, "min_vram": "8g"}, ["--gpus=3", "--min-vram=8g"]),
        ({"assume": "cuda=11.2"}, ["--assume=cuda=11.2"]),
        ({"for_": "torch==99"}, ["--for=torch==99"]),
        ({"no_probe": True}, ["--no-probe"]),
    ],
)
def test_a_report(options, words, driver, printed):
    driver.install(RTX_4090, RTX_4090, RTX_4090)
    driver.hold(4_000_001, 20_000, gpu=2)
    report = check(**options)
    assert str(report) == printed(*words)
    assert repr(report) == str(report)


def test_the_layout_is_the_programs(printed):
    assert str(check(no_probe=True, gpus=2)) == printed("--no-probe", "--gpus=2")


def test_control_characters_are_spelled_out(driver, printed):
    driver.install("a\x1b[2J\nb\u202e\x9b:8.9:24564")
    text = str(check())
    assert r"a\u{1b}[2J\nb\u{202e}\u{9b}" in text
    assert text == printed()


@pytest.mark.parametrize("assume", ["gpu=4090", "gpu=K80"])
def test_recommendations(assume, printed):
    assert str(recommend(assume=assume)) == printed("recommend", f"--assume={assume}")


def test_without_a_gpu_recommend_names_the_calls_to_make():
    text = str(recommend(assume="gpu=none"))
    assert "Run check() to see why." in text
    assert 'assume={"gpu": "H100", ' in text


def test_a_variable_does_not_shorten_the_text(printed, monkeypatch):
    whole = printed("--no-probe")
    monkeypatch.setenv("CUDA_PREFLIGHT_QUIET", "1")
    report = check(no_probe=True)
    assert str(report) == whole
    assert "text" not in report.data
