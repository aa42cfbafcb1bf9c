"""A large site's pages are read by a second process."""

import os
import signal
import time
from pathlib import Path

import pytest

from support.running import require, wait_until
from support.web import html


def children_of(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def has_ended(pid):
    state = Path(f"/proc/{pid}/stat")
    return not state.exists() or state.read_text().split()[2] == "Z"


@pytest.fixture
def run_with_worker(site, terminal):
    """The site is a chain, which grows until the test lets it end."""
    require(
        Path("/proc/self/task").exists() and len(os.sched_getaffinity(0)) > 1, "needs Linux and two cores"
    )

    def page(request):
        n = int(request.path[1:] or 0)
        reply = html("words " * 50_000, links=[] if site.is_at_its_end else [f"/{n + 1}", f"#lost{n}"])
        reply.delay = 0.05
        return reply

    site.is_at_its_end, site.otherwise = False, page
    site.serve("/robots.txt", 404)
    process = terminal.start_check(site)
    wait_until(lambda: len(site.seen) > 30 and children_of(process))
    return process, children_of(process)[0]


def test_no_page_is_lost_when_it_dies(run_with_worker, site, terminal):
    process, worker = run_with_worker

    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: len(site.seen) > 40)
    site.is_at_its_end = True
    report = terminal.finish(process)

    assert report.summary["complete"] and len(report.urls("broken")) == len(site.paths()) - 1


def test_it_does_not_outlive_a_killed_run(run_with_worker, terminal):
    process, worker = run_with_worker

    process.kill()
    terminal.finish(process)

    wait_until(lambda: has_ended(worker))


def test_ctrl_c_ends_the_run_though_it_hangs(run_with_worker, terminal):
    process, worker = run_with_worker
    os.kill(worker, signal.SIGSTOP)
    time.sleep(0.3)

    process.send_signal(signal.SIGINT)

    assert terminal.finish(process).summary["ending"] == "interrupted" and has_ended(worker)
