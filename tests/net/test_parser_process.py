"""The subprocess that parses the pages of a large site."""

import os
import signal
from pathlib import Path

from support.running import require, wait_until
from support.waiting import process_state, unread_stdin_bytes
from support.web import html
from support.workers import Held


def child_pids(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def has_exited(pid):
    state = Path(f"/proc/{pid}/stat")
    return not state.exists() or state.read_text().split()[2] == "Z"


def start_crawl(site, terminal):
    """Return a running crawl and its parser's PID. The site is a chain that grows until `chain_ends`."""
    require(
        Path("/proc/self/task").exists() and len(os.sched_getaffinity(0)) > 1, "needs Linux and two cores"
    )

    def page(request):
        n = int(request.path[1:] or 0)
        reply = html("words " * 50_000, links=[] if site.chain_ends else [f"/{n + 1}", f"#lost{n}"])
        reply.delay = 0.05
        return reply

    site.chain_ends, site.otherwise = False, page
    site.serve("/robots.txt", 404)
    process = terminal.start_check(site)
    wait_until(lambda: len(site.seen) > 30 and child_pids(process))
    return process, child_pids(process)[0]


def test_no_page_is_lost_when_the_parser_dies(site, terminal):
    process, parser = start_crawl(site, terminal)

    os.kill(parser, signal.SIGKILL)
    wait_until(lambda: len(site.seen) > 40)
    site.chain_ends = True
    report = terminal.finish(process)

    assert report.summary["complete"] and len(report.urls("broken")) == len(site.paths()) - 1


def test_the_parser_exits_when_the_crawl_is_killed(site, terminal):
    process, parser = start_crawl(site, terminal)

    process.kill()
    terminal.finish(process)

    wait_until(lambda: has_exited(parser))


def test_ctrl_c_ends_the_run_while_the_parser_hangs(site, terminal):
    with Held(site, "/35") as page:
        process, parser = start_crawl(site, terminal)
        page.wait_until_requested()
        wait_until(lambda: process_state(parser) == "S")  # it has started up, and waits for a page
        os.kill(parser, signal.SIGSTOP)
        wait_until(lambda: process_state(parser) == "T")
    wait_until(lambda: unread_stdin_bytes(parser))

    process.send_signal(signal.SIGINT)

    assert terminal.finish(process).summary["ending"] == "interrupted" and has_exited(parser)
