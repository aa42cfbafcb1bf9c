"""Measures the time and memory that a command uses, including its child processes."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SAMPLE_INTERVAL = 0.1


class Cost(NamedTuple):
    """The resources that one run of a command used."""

    wall: float  # elapsed seconds
    cpu: float  # user and system seconds
    megabytes: float  # peak memory
    was_cut_off: bool  # it was killed at the time limit


def measure(command: Sequence[object], folder: Path, cap: float | None = None) -> Cost:
    """Run a command in `folder`, with its output in output.txt, and kill it after `cap` seconds.

    The peak memory is that of all its processes together, with shared libraries counted once.
    """
    environment = {name: value for name, value in os.environ.items() if not _affects_the_run(name)}
    ended, samples = threading.Event(), [0]
    started = time.monotonic()
    with (folder / "output.txt").open("w") as output:
        process = psutil.Popen(
            # Linux counts this process's memory towards the peak of its child, but not of a grandchild.
            ["/usr/bin/time", "-qo", "peak.txt", "-f", "%M", *map(str, command)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def monitor() -> None:
        while not ended.wait(_SAMPLE_INTERVAL):
            with suppress(psutil.Error):
                children = process.children(recursive=True)
                if len(children) > 1:
                    first, *others = (child.memory_info() for child in children)
                    samples.append(first.rss + sum(child.rss - child.shared for child in others))
                if cap and time.monotonic() - started > cap:
                    for child in children:
                        child.kill()

    threading.Thread(target=monitor, daemon=True).start()
    _, _, usage = os.wait4(process.pid, 0)
    wall = time.monotonic() - started
    ended.set()
    peak = max(*samples, int((folder / "peak.txt").read_text()) * 1024)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak / 1e6, bool(cap and wall > cap))


def _affects_the_run(name: str) -> bool:
    """Return True for an environment variable that would distort the measurement."""
    return name.lower().endswith("_proxy") or name.startswith(("LINKSPIDER_", "PYTHONDONTWRITE"))
