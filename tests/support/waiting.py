"""Conditions that a test can wait for, so that it need not sleep."""

import shutil
import subprocess
from pathlib import Path

from support.running import require, wait_until


def reply_when(condition, reply):
    """Return a server route that sends `reply` only once `condition()` is true."""

    def respond(_):
        wait_until(condition)
        return reply

    return respond


def process_state(pid):
    """Return the process's state letter, such as S (sleeping), T (stopped) or Z (zombie)."""
    return _proc(f"{pid}/stat").read_text().rpartition(")")[2].split()[0]


def unread_stdin_bytes(pid):
    """Return the number of bytes queued on the Unix socket that is the process's standard input."""
    ss = require(shutil.which("ss"), "install ss: apt install iproute2")
    inode = _proc(f"{pid}/fd/0").stat().st_ino
    table = subprocess.check_output([ss, "--unix", "--numeric", "--no-header"], text=True)
    # The first columns are type, state, receive queue, send queue, address and inode.
    rows = (line.split() for line in table.splitlines())
    [queued] = [int(row[2]) for row in rows if row[5] == str(inode)]
    return queued


def is_waiting_for_flock(process):
    """Return True if the process is blocked in flock(). /proc/locks marks a waiter with an arrow."""
    locks = (line.split() for line in _proc("locks").read_text().splitlines())
    return any(fields[1:3] == ["->", "FLOCK"] and fields[5] == str(process.pid) for fields in locks)


def count_database_lock_waiters(terminal, processes):
    """Return how many of the running checks are waiting for a named lock of the terminal's database."""
    if isinstance(terminal.db, Path):
        # SQLite's named locks are files that a waiter polls, so /proc/locks does not list it.
        # It sleeps between attempts, whereas a crawl otherwise waits in its event loop.
        return sum("nanosleep" in _proc(f"{each.pid}/wchan").read_text() for each in processes)
    [(count,)] = terminal.query(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
    )
    return count


def _proc(path):
    require(Path("/proc/self/task").exists(), "needs Linux")
    return Path("/proc", path)
