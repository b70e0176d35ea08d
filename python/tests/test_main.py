"""python -m cuda_preflight"""

import json
import subprocess
import sys

import pytest

MODULE = [sys.executable, "-m", "cuda_preflight"]


def run(*words):
    return subprocess.run([*MODULE, *words], capture_output=True, text=True)


def checked_python(*words):
    done = run("--json", *words)
    return json.loads(done.stdout or done.stderr)["machine"]["python"]["value"]["executable"]


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ([], 0, "The GPU works"),
        (["--min-vram", "80GiB"], 1, "vram-low"),
        (["--min-vram", "lots"], 2, "not a size"),
        (["explain", "no-gpu"], 0, "no-gpu"),
        (["--version"], 0, "cuda-preflight "),
        (["run", "--", "sh", "-c", "echo started; exit 7"], 7, "started"),
        (["run", "--gpus", "2", "--", "true"], 125, "was not started"),
    ],
)
def test_it_is_the_program(words, code, said):
    done = run(*words)
    assert done.returncode == code
    assert said in done.stdout + done.stderr


def test_this_python_is_only_the_default(other_python, monkeypatch):
    monkeypatch.setenv("PATH", f"{other_python.parent}:/usr/bin:/bin")
    assert checked_python() == sys.executable
    assert checked_python("run", "--", "true") == sys.executable
    assert checked_python("check", "--python", other_python) == str(other_python)
    monkeypatch.setenv("CUDA_PREFLIGHT_PYTHON", str(other_python))
    assert checked_python() == str(other_python)


def test_run_checks_the_python_of_its_command(other_python, tmp_path):
    script = tmp_path / "train"
    script.write_text(f"#!{other_python}\n")
    script.chmod(0o755)
    assert checked_python("run", "--", other_python, "-c", "") == str(other_python)
    assert checked_python("run", "--gpus", "1", script) == str(other_python)


def test_run_becomes_the_command_and_leaves_it_nothing_of_ours():
    script = "echo $$; grep SigIgn /proc/$$/status; env | grep CUDA_PREFLIGHT"
    direct = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    with subprocess.Popen(
        [*MODULE, "run", "--", "sh", "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        pid, *rest = child.stdout.read().splitlines()
    assert int(pid) == child.pid
    assert rest == direct.splitlines()[1:]
