"""Shows the progress of a run: one live line on a terminal, or else a log message every ten seconds."""

import logging
import time
from typing import TYPE_CHECKING

from linkspider.core.checks.outcome import Verdict
from linkspider.core.crawl.base import BaseCrawl
from linkspider.core.text import make_printable
from linkspider.log import shows_messages_on_terminal

if TYPE_CHECKING:
    from rich.status import Status

logger = logging.getLogger(__name__)

_FIRST_MESSAGE_DELAY = 2
_MESSAGE_INTERVAL = 10
_REFRESH_INTERVAL = 0.25


class Progress:
    """The counts of a crawl, and what it is waiting for."""

    def __init__(self, crawl: BaseCrawl) -> None:
        self.activity = ""  # what the run is doing other than checking links, such as querying an archive
        self._crawl = crawl
        self._status = _create_status_line() if shows_messages_on_terminal() else None
        self._next_update_at = time.monotonic() + (0 if self._status else _FIRST_MESSAGE_DELAY)

    def update(self, now: float) -> None:
        """Show the current progress, if that is due."""
        if now < self._next_update_at:
            return
        if self._status:
            from rich.text import Text

            self._status.update(Text(self._describe(now), no_wrap=True, overflow="ellipsis"))
            self._status.start()
            self._next_update_at = now + _REFRESH_INTERVAL
        else:
            logger.info("%s", self._describe(now))
            self._next_update_at = now + _MESSAGE_INTERVAL

    def close(self) -> None:
        """Remove the live line."""
        if self._status:
            self._status.stop()

    def _describe(self, now: float) -> str:
        counts = self._crawl.totals
        done = counts[Verdict.OK] + counts[Verdict.BROKEN] + counts[Verdict.UNSURE]
        line = f"{done:,} done, {self._crawl.pending:,} pending, {counts[Verdict.BROKEN]:,} broken"
        if self.activity:
            return f"{line}; {self.activity}" if done else self.activity
        if queue := self._crawl.runner.rate_limiter.slowest_queue():
            line += f"; waiting for {queue.name}"
            # A wait that is longer than the host's usual delay comes from a Retry-After header.
            if (wait := queue.next_send_at - now) > queue.delay + 1:
                line += f" ({wait:.0f} s, as it asked)"
        return make_printable(line)


def _create_status_line() -> "Status | None":
    from rich.console import Console

    console = Console(stderr=True)
    return console.status("", refresh_per_second=8) if console.is_interactive else None
