"""Under Scrapyd, all that a run prints belongs in its job's log, which would otherwise stay empty."""

import os
import sys
import time
from pathlib import Path

import linkspider
from linkspider.report.wording.overview import format_iso_time


def begin_job_log(path: str) -> None:
    with Path(path).open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(log.fileno(), stream.fileno())
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    origin = Path(linkspider.__file__).parents[1]
    note(f"linkspider {linkspider.__version__}, from {origin}")
    if origin.suffix != ".egg" and any(entry.endswith(".egg") for entry in sys.path):
        note("That is not the deployed egg. To have the egg run, pip uninstall linkspider on this node.")


def note(line: str) -> None:
    print(f"{format_iso_time(time.time())} {line}")
