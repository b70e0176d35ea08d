"""Runs the program, and returns its JSON."""

from __future__ import annotations

import contextlib
import json
import queue
import subprocess
import sys
import threading
from typing import IO, Any, Mapping, NamedTuple, Sequence

from . import _binary
from ._errors import Error, UsageError
from ._words import printable

READY, NOT_READY, BAD_USAGE = 0, 1, 2
SCHEMA = 1
# How the program starts the lines about --wait, and about options that do nothing.
NEWS = ("cuda-preflight: ", "warning: ")


class Answer(NamedTuple):
    """Whether the program exited with success, its JSON document, and that as text."""

    ok: bool
    data: dict[str, Any]
    texts: dict[str, str]


def ask(
    arguments: Sequence[str], environment: Mapping[str, str], text: str | None = None
) -> Answer:
    program = _binary.find()
    try:
        child = subprocess.Popen(
            [program, *arguments],
            # A kernel sets CLICOLOR_FORCE, which would colour the text of our exceptions.
            env={**environment, "NO_COLOR": "1", "CUDA_PREFLIGHT_COLOR": "never"},
            stdin=subprocess.DEVNULL if text is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise Error(f"cannot run {program}: {error.strerror}") from error
    try:
        _send(child, text or "")
        output, complaint = _listen(child)
        code = child.wait()
    except BaseException:
        _end(child)
        raise

    if code == BAD_USAGE:
        raise UsageError(_cause(complaint))
    first, _, second = output.partition("\n")
    document, texts = _object(first), _object(second)
    if code not in (READY, NOT_READY) or document is None:
        how = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
        said = f": {_cause(complaint)}" if complaint.strip() else ""
        raise Error(f"{program} {how} and gave no report{said}")
    if document.get("schema") != SCHEMA or texts is None:
        raise Error(f"{program} is of another release than this module: reinstall cuda-preflight")
    return Answer(code == READY, document, texts)


def _object(line: str) -> dict[str, Any] | None:
    try:
        value = json.loads(line)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _send(child: subprocess.Popen[bytes], text: str) -> None:
    # A program that refuses its options reads none of it.
    if child.stdin:
        with contextlib.suppress(OSError), child.stdin:
            child.stdin.write(text.encode("utf-8", "replace"))


def _listen(child: subprocess.Popen[bytes]) -> tuple[str, str]:
    """Its stdout and stderr. News is shown as it comes, and from the cell's own thread."""
    lines: queue.Queue[tuple[IO[bytes], str]] = queue.Queue()

    def forward(pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                lines.put((pipe, line.decode("utf-8", "replace")))
        lines.put((pipe, ""))

    heard = {pipe: "" for pipe in (child.stdout, child.stderr) if pipe}
    for pipe in heard:
        threading.Thread(target=forward, args=(pipe,), daemon=True).start()
    still_open = len(heard)
    while still_open:
        try:
            # On Windows nothing interrupts a wait that has no end.
            pipe, line = lines.get(timeout=0.1)
        except queue.Empty:
            continue
        if not line:
            still_open -= 1
        elif pipe is child.stderr and line.startswith(NEWS):
            print(printable(line.rstrip()), file=sys.stderr, flush=True)
        else:
            heard[pipe] += line
    output, complaint = heard.values()
    return output, complaint


def _end(child: subprocess.Popen[bytes]) -> None:
    # Asked first, so that it can end its own probes, which may hang in the driver.
    child.terminate()
    try:
        child.wait(timeout=2)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _cause(complaint: str) -> str:
    """The error on one line, without the command line's advice to try --help."""
    advice = ("Usage:", "For more information")
    words = " ".join(line for line in complaint.split("\n") if not line.startswith(advice)).split()
    return printable(" ".join(words[1:] if words[:1] == ["error:"] else words))
