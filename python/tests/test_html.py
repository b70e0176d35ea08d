import copy
import re
from xml.etree import ElementTree

import pytest
from cuda_preflight import Recommendations, Report, check, recommend
from simulation import RTX_4090

MARKUP = "<script>alert(1)</script>\"'><img src=x onerror=y>&amp;\x1b\u202e"
NO_SHARED_LINE = {"shared_checks": "", "shared_line": ""}


def parse(result):
    """Strictly: a tag that is left open, or a bare `&`, is an error."""
    return ElementTree.fromstring(result._repr_html_())


def text(element):
    return "".join(element.itertext())


def bars(page):
    """For each bar, its segments' widths in percent."""
    return [
        [float(re.search(r"width:([\d.]+)%", part.get("style"))[1]) for part in bar]
        for bar in page.iterfind(".//*[@role='img']")
    ]


def shape(page):
    return [(element.tag, sorted(element.attrib)) for element in page.iter()]


def with_markup(value, key=None):
    """`value` with MARKUP after each of its strings, but those that pick a layout."""
    if isinstance(value, dict):
        return {key: with_markup(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [with_markup(item) for item in value]
    picks_layout = key in ("id", "status", "severity", "verdict", "shared_checks")
    is_text = isinstance(value, str) and not picks_layout
    return value + MARKUP if is_text else value


def test_the_table_has_a_row_for_each_check():
    page = parse(check())
    rows = {text(name): (text(status), text(found)) for name, status, found in page.iter("tr")}
    assert rows["driver"] == ("ok", "535.129.03 (CUDA 12.2)")
    assert "toolkit" not in rows
    assert "Not installed: toolkit" in text(page)
    assert text(page).startswith("The GPU works")


def test_bars_are_in_proportion_and_equal_ones_are_merged(driver, monkeypatch):
    driver.install("A:8.9:16000:12000", "B:8.9:16000:12000", "C:8.9:16000:4000")
    assert bars(parse(check())) == [[25], [75]]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,0")
    assert bars(parse(check())) == [[75], [25]]


def test_unknown_memory_has_no_bar():
    page = parse(check(no_probe=True, assume={"gpu": "8.9"}))
    assert "Unknown: driver, vram" in text(page)
    assert bars(page) == []


@pytest.mark.parametrize(
    ("mine", "widths", "legend"),
    [
        (
            4096,
            [25, 12.5, 12.5],
            ["this notebook's kernel: 4 GiB", "other notebooks' kernels: 2 GiB"],
        ),
        (None, [12.5, 37.5], ["other notebooks' kernels: 2 GiB", "the rest: 6 GiB"]),
        (99999, [50], ["this notebook's kernel: 8 GiB"]),
    ],
)
def test_the_bar_shows_what_kernels_hold(driver, mine, widths, legend):
    driver.install("A:8.9:16384:8192")
    driver.hold(4_000_001, mine)
    driver.hold(4_000_002, 2048)
    data = copy.deepcopy(check().data)
    this, other = sorted(data["machine"]["gpus"]["value"][0]["processes"], key=lambda p: p["pid"])
    this["kernel"], other["kernel"] = "this", "other"
    page = parse(Report(True, data, NO_SHARED_LINE))
    assert bars(page) == [widths]
    assert all(entry in text(page) for entry in legend)


def test_commands_can_be_copied_as_they_are():
    report = check(assume={"cuda": "11.2"})
    commands = [fix.command for finding in report.findings for fix in finding.fix if fix.command]
    assert any("\n" in command for command in commands)
    assert [text(block) for block in parse(report).iter("pre")] == commands
    result = recommend("torch")
    assert [text(block) for block in parse(result).iter("pre")] == [result[0].command]


def test_a_gpus_name_is_shown_and_not_obeyed(driver):
    driver.install("<b>A&B</b>\x1b:8.9:24564")
    page = parse(check())
    assert r"<b>A&B</b>\u{1b}" in text(page)
    assert page.find(".//b") is None


def test_no_string_can_add_markup(driver):
    driver.install(f"{RTX_4090}:1000")
    for kind, result in [
        (Report, check(min_vram="8g", assume={"cuda": "11.2"})),
        (Recommendations, recommend("torch", "tensorflow<1")),
        (Recommendations, recommend(assume="gpu=none")),
    ]:
        page = parse(kind(result.ok, with_markup(result.data), with_markup(result._texts)))
        assert shape(page) == shape(parse(result))
        assert "<script>alert(1)</script>" in text(page)
        assert "\u202e" not in text(page)
        assert not {"script", "style"} & {element.tag for element in page.iter()}


def test_gpus_that_are_alike_share_a_row(driver):
    driver.install(RTX_4090, RTX_4090, RTX_4090)
    driver.hold(4_000_001, 2000, gpu=2)
    names = [text(name) for name, *_ in parse(check()).iter("tr")]
    assert [name for name in names if " " in name] == ["gpu 0-2", "vram 0-1", "vram 2"]
