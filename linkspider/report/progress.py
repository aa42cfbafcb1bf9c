"""Shows how far a run is: one live line on a terminal, else a plain line now and then."""

import logging
import sys
import time
from typing import TYPE_CHECKING

from linkspider.core.checks.outcome import Verdict
from linkspider.core.crawl.base import BaseCrawl
from linkspider.core.text import make_printable

if TYPE_CHECKING:
    from rich.status import Status

_FIRST_LINE_AFTER = 2
_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.25


class Progress:
    def __init__(self, checking: BaseCrawl) -> None:
        self.errand = ""  # what the run does once all links are checked
        self._checking = checking
        self._status = _live_status() if sys.stderr.isatty() else None
        self._due = time.monotonic() + (0 if self._status else _FIRST_LINE_AFTER)

    def update(self, now: float) -> None:
        if now < self._due:
            return
        if self._status:
            from rich.text import Text

            self._status.update(Text(self._line(now), no_wrap=True, overflow="ellipsis"))
            self._status.start()
        else:
            logging.getLogger(__name__).info(self._line(now))
        self._due = now + (_SECONDS_BETWEEN_FRAMES if self._status else _SECONDS_BETWEEN_LINES)

    def close(self) -> None:
        if self._status:
            self._status.stop()

    def _line(self, now: float) -> str:
        counts = self._checking.totals
        done = counts[Verdict.OK] + counts[Verdict.BROKEN] + counts[Verdict.UNSURE]
        line = f"{done:,} done, {self._checking.pending:,} pending, {counts[Verdict.BROKEN]:,} broken"
        if self.errand:
            return f"{line}; {self.errand}" if done else self.errand
        if lane := self._checking.runner.rate_limiter.slowest_queue():
            pause = lane.next_send_at - now
            line += f"; waiting for {lane.name}"
            line += f" ({pause:.0f} s, as it asked)" if pause > lane.delay + 1 else ""
        return make_printable(line)


def _live_status() -> "Status | None":
    from rich.console import Console

    console = Console(stderr=True)
    return console.status("", refresh_per_second=8) if console.is_interactive else None
