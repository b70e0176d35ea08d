"""The generated pages. Each has a test that compares it, and writes it under UPDATE_DOCS."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from .compat import ROOT
from .outcome import Options, Outcome, Trouble


class Page(NamedTuple):
    file: Path
    test: str

    def update(self, options: Options) -> Outcome:
        variables = {name: value for name, value in os.environ.items() if name != "UPDATE_DOCS"}
        if not options.check:
            variables["UPDATE_DOCS"] = "1"
        before = self.file.read_text()
        command = ["cargo", "test", *self.test.split()]
        ended = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
        said = ended.stdout + ended.stderr
        is_stale = options.check and f"{self.file.name} is stale" in said
        # cargo also succeeds when no test has the name.
        if not is_stale and "ok. 1 passed" not in said:
            raise Trouble(f"`{' '.join(command)}` did not pass its test: {said[-1000:]}")
        has_changed = is_stale or self.file.read_text() != before
        return Outcome(changes=["The program's text has changed"] if has_changed else [])


ALL = [
    Page(ROOT / "docs/findings.md", "--test cli the_findings_page_is_current"),
    Page(ROOT / "docs/schema.json", "--lib the_json_schema_is_current"),
]
