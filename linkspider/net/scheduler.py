"""The Scrapy scheduler, which takes its requests from the crawl's queue."""

import asyncio
from collections import deque
from typing import Self

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from linkspider.net.spider_protocol import get_spider

_TIMER_RESOLUTION = 0.001


class Scheduler(BaseScheduler):
    """Hands the engine only those requests that may be sent at once.

    Queued URLs become Scrapy requests only when they can be sent, so a URL that waits for a slow host takes
    little memory and no download slot. Requests from other components are sent first, in their order.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._spider = get_spider(crawler)
        self._ready: deque[Request] = deque()
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def has_pending_requests(self) -> bool:
        return bool(self._ready) or self._spider.has_work

    def enqueue_request(self, request: Request) -> bool:
        self._ready.append(request)
        return True

    def next_request(self) -> Request | None:
        self.poll()
        return self._ready.popleft() if self._ready else None

    def poll(self) -> None:
        """Schedule the crawl's next request if one may be sent, or else set a timer for when one may.

        Without the timer, the engine would look again only after a response or after five seconds.
        """
        while not self._ready:
            request = self._spider.next_request()
            if request is None:
                self._restart_timer()
                return
            # This sends the signal request_scheduled, calls enqueue_request, and wakes the engine.
            self._crawler.engine.crawl(request)
            if not self._ready:
                self._spider.drop_request(request)

    def close(self, reason: str) -> None:
        self._cancel_timer()

    def _restart_timer(self) -> None:
        self._cancel_timer()
        seconds = self._spider.seconds_to_next_request()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(max(seconds, _TIMER_RESOLUTION), self.poll)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
