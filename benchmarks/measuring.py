"""Time and memory of a command, with all the processes that it starts."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SECONDS_PER_SAMPLE = 0.1


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    was_cut_off: bool


def measure(command: Sequence[object], folder: Path, cap: float | None = None) -> Cost:
    """Memory is the most that its processes held together, with their libraries counted once."""
    own = {name: value for name, value in os.environ.items() if not _steers(name)}
    ended, samples = threading.Event(), [0]
    started = time.monotonic()
    with (folder / "output.txt").open("w") as output:
        process = psutil.Popen(
            # Linux counts this process's memory towards the peak of its child, but not of a grandchild.
            ["/usr/bin/time", "-qo", "peak.txt", "-f", "%M", *map(str, command)],
            cwd=folder,
            env=own,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def watch() -> None:
        while not ended.wait(_SECONDS_PER_SAMPLE):
            with suppress(psutil.Error):
                family = process.children(recursive=True)
                if len(family) > 1:
                    first, *others = (each.memory_info() for each in family)
                    samples.append(first.rss + sum(each.rss - each.shared for each in others))
                for each in family if cap and time.monotonic() - started > cap else ():
                    each.kill()

    threading.Thread(target=watch, daemon=True).start()
    _, _, usage = os.wait4(process.pid, 0)
    wall = time.monotonic() - started
    ended.set()
    peak = max(*samples, int((folder / "peak.txt").read_text()) * 1024)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak / 1e6, bool(cap and wall > cap))


def _steers(name: str) -> bool:
    return name.lower().endswith("_proxy") or name.startswith(("LINKSPIDER_", "PYTHONDONTWRITE"))
