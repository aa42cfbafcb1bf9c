"""Scrapy's side of the frontier."""

import asyncio
from collections import deque
from typing import Self

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from linkspider.net.spider_protocol import get_spider

_TIMER_RESOLUTION = 0.001


class Scheduler(BaseScheduler):
    """Makes a request only when it may be sent: a waiting URL is a string, and takes no download slot."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._spider = get_spider(crawler)
        self._due: deque[Request] = deque()
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def has_pending_requests(self) -> bool:
        return bool(self._due) or self._spider.has_work

    def enqueue_request(self, request: Request) -> bool:
        self._due.append(request)
        return True

    def next_request(self) -> Request | None:
        request = self._due.popleft() if self._due else self._spider.next_request()
        if request is None:
            self._set_timer()
        return request

    def close(self, reason: str) -> None:
        if self._timer:
            self._timer.cancel()

    def _set_timer(self) -> None:
        """Left alone, the engine would ask again only after a response or five seconds."""
        self.close("")
        seconds = self._spider.seconds_to_next_request()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(max(seconds, _TIMER_RESOLUTION), self._wake)

    def _wake(self) -> None:
        if (request := self.next_request()) and self._crawler.engine:
            self._crawler.engine.crawl(request)
