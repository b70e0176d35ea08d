"""In a real kernel."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import psutil
from simulation import RTX_4090, eventually, has_ended

EXAMPLE = nbformat.read(Path(__file__).parents[2] / "examples/first-cell.ipynb", as_version=4)
CODE = [cell for cell in EXAMPLE.cells if cell.cell_type == "code"]
INSTALL, *SOURCES = [cell.source for cell in CODE]


def test_the_example_is_saved_without_outputs():
    nbformat.validate(EXAMPLE)
    assert [(cell.outputs, cell.execution_count) for cell in CODE] == [([], None)] * 4
    assert INSTALL.startswith("%pip install")


def test_the_example_on_a_healthy_machine(run_cells):
    report, recommendation, _, checked = run_cells(
        [*SOURCES, "print(report.data['machine']['python']['value']['executable'])"]
    )
    assert "RTX 4090" in report.value["text/html"]
    assert report.value["text/plain"].endswith("was found. Tested on GPU 0.")
    assert "pip install" in recommendation.value["text/html"]
    assert checked.printed.strip() == sys.executable


def test_the_example_stops_on_a_full_gpu(driver, run_cells):
    driver.install(f"{RTX_4090}:2000")
    report, _, stop = run_cells(SOURCES, allow_errors=True)
    assert "vram-low" in report.shown[0]["text/html"]
    assert stop.error.ename == "NotReadyError"
    assert "vram-low" in stop.error.evalue


def test_a_failure_is_shown_at_once_and_only_once(driver, run_cells):
    middle, last, again, ready = run_cells(
        [
            "from cuda_preflight import check\ncheck(gpus=9)\nimport os",
            "report = check(gpus=9)\nreport",
            "report",
            "check()\nimport os",
        ]
    )
    for cell in (middle, last):
        assert (len(cell.shown), cell.value, cell.printed) == (1, {}, "")
        page = cell.shown[0]["text/html"]
        assert page.index("too-few-gpus") < page.index("<table")
    assert (again.shown, again.value["text/html"]) == ([], last.shown[0]["text/html"])
    assert (ready.shown, ready.value) == ([], {})


def test_a_refusal_does_not_repeat_what_the_cell_has_shown(driver, start_kernel):
    stopped, later, none_works = start_kernel().run(
        [
            "import cuda_preflight as p\nreport = p.check(gpus=9)\nreport.raise_for_status()",
            "report.raise_for_status()",
            "p.recommend('torch', assume={'gpu': '3.0'})\nimport os",
        ],
        allow_errors=True,
    )
    assert len(stopped.shown) == 1
    assert "too-few-gpus" in stopped.error.evalue
    assert "too-few-gpus" not in "".join(stopped.error.traceback)
    assert "too-few-gpus" in "".join(later.error.traceback)
    assert len(none_works.shown) == 1


def test_the_kernel_outlives_a_driver_that_crashes(driver, run_cells):
    driver.fault("cuInit", "Segfault")
    codes, loaded = run_cells(
        [
            "import cuda_preflight\n[each.code for each in cuda_preflight.check().findings]",
            "'libcuda' in open('/proc/self/maps').read()",
        ]
    )
    assert codes.value["text/plain"] == "['driver-crashed']"
    assert loaded.value["text/plain"] == "False"


def test_an_interrupt_ends_the_program_and_its_probes(driver, start_kernel):
    driver.fault("cuInit", "Hang")
    kernel = start_kernel()

    def interrupt():
        hung = eventually(lambda: driver.callers("cuInit"))
        started = psutil.Process(kernel.pid).children(recursive=True)
        # To the kernel alone, as on Windows: Jupyter on Linux also signals the program.
        os.kill(kernel.pid, signal.SIGINT)
        assert hung[0] in [process.pid for process in started]
        return started

    with ThreadPoolExecutor() as pool:
        interrupting = pool.submit(interrupt)
        source = "import cuda_preflight\ncuda_preflight.check(timeout=50)"
        [cell] = kernel.run([source], allow_errors=True)
    assert cell.error.ename == "KeyboardInterrupt"
    started = interrupting.result()
    assert eventually(lambda: all(map(has_ended, started)), seconds=5)
    assert kernel.run(["1 + 1"])[0].value["text/plain"] == "2"


def test_two_kernels_can_run_at_once(start_kernel):
    kernels = [start_kernel(), start_kernel()]
    pids = [int(kernel.run(["import os; print(os.getpid())"])[0].printed) for kernel in kernels]
    assert pids == [kernel.pid for kernel in kernels]
    assert pids[0] != pids[1]


def test_the_bare_program_prints_into_the_cell(binary, run_cells):
    # The kernel forwards a child's output from another thread, which may lag behind the cell.
    plain = f"import subprocess, time\nsubprocess.run([{str(binary)!r}])\ntime.sleep(1)"
    for cell in run_cells([f"!{binary}", plain]):
        assert "RTX 4090" in cell.printed
        assert "The GPU works" in cell.printed


def test_the_bare_program_checks_the_kernels_python(binary, other_python, monkeypatch, run_cells):
    monkeypatch.setenv("PATH", f"{other_python.parent}:/usr/bin:/bin")
    checked = "['machine']['python']['value']['executable']"
    cells = run_cells(
        [
            f"import json, subprocess\nout = !{binary} --json\nprint(json.loads(out[0]){checked})",
            f"print(json.loads(subprocess.check_output([{str(binary)!r}, '--json'])){checked})",
        ]
    )
    assert [cell.printed.strip() for cell in cells] == [sys.executable] * 2


def test_memory_held_by_kernels_is_said_to_be(driver, start_kernel):
    this, other = start_kernel(), start_kernel()
    driver.hold(this.pid, 12000)
    driver.hold(other.pid, 11000)
    [cell] = this.run(["import cuda_preflight as c\nprint(c.check().findings[0].message)"])
    assert f"this notebook's kernel (pid {this.pid}," in cell.printed
    assert f"another notebook's kernel (pid {other.pid}," in cell.printed
