"""Lets Scrapy carry the requests of a `BaseCrawl`, and hands its findings to the pipelines."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure

from linkspider.core.checks.steps import FetchResult
from linkspider.core.crawl.base import BaseCrawl
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.crawl.results import RequestLogEntry, ResultBatch
from linkspider.core.gc_tuning import tune_gc
from linkspider.errors import LinkspiderError
from linkspider.net.browser.launch import launch_options
from linkspider.net.conversion import build_request, parse_response
from linkspider.net.errors import FetchError
from linkspider.net.parser import PageParser
from linkspider.net.spider_protocol import crawl_halted
from linkspider.report.progress import Progress

_TICK_SECONDS = _SECONDS_PER_ITEM = 0.1


class BaseSpider(Spider):
    def __init__(self, checking: BaseCrawl) -> None:
        super().__init__()
        self.crawl = checking
        self.policy = checking.policy
        self.parser = PageParser(self.policy.config.ignore_selectors)
        self.stopped_by: FinishReason | None = None
        self.error = ""  # why it failed, if the cause is not the site
        self.started = time.monotonic()
        self.progress = Progress(checking)
        self.final_task: Callable[[], Awaitable[None]] | None = None  # is run once all links are checked
        self._next_item_at = 0.0
        self._is_gathering = False
        self._errand: asyncio.Task[None] | None = None
        self._tasks: list[asyncio.Task[None]] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if spider.policy.config.render != "never":
            crawler.settings.set("PLAYWRIGHT_LAUNCH_OPTIONS", launch_options(spider.policy.config), "spider")
        crawler.signals.connect(spider._begin_ticking, signals.spider_opened)
        crawler.signals.connect(spider._on_idle, signals.spider_idle)
        # Scrapy only logs these, and a run that lost findings must not look clean.
        crawler.signals.connect(spider._on_error, signals.spider_error)
        crawler.signals.connect(spider._on_error, signals.item_error)
        return spider

    async def start(self) -> AsyncIterator[ResultBatch]:
        """Requests come from the scheduler. What was settled without one is the first item."""
        yield self.crawl.take_results()

    @property
    def has_work(self) -> bool:
        return self.crawl.has_work

    def next_request(self) -> Request | None:
        try:
            ticket = self.crawl.next_request()
        except LinkspiderError as error:
            self.fail(str(error))
            return None
        except Exception:
            self._on_error(Failure())  # type: ignore[no-untyped-call]
            return None
        if ticket is None:
            return None
        request = build_request(ticket.request.fetch, callback=self._on_response, errback=self._on_failure)
        request.meta["ticket"] = ticket
        return request

    def seconds_to_next_request(self) -> float | None:
        wake = self.crawl.next_wake()
        return None if wake is None or self.crawl.halted else wake - time.monotonic()

    def log_request(self, request: Request, sent_at: float, outcome: str) -> None:
        self.crawl.record_request(RequestLogEntry(sent_at, request.method, request.url, outcome))

    async def _on_response(self, response: Response) -> list[ResultBatch]:
        url = response.meta["ticket"].request.fetch.url
        return await self._deliver(response.meta, await parse_response(response, url, self.parser))

    async def _on_failure(self, failure: Failure) -> list[ResultBatch]:
        error, request = failure.value, failure.request  # type: ignore[attr-defined]
        if isinstance(error, LinkspiderError):
            self.fail(str(error))
            return []
        if not isinstance(error, FetchError):
            failure.raiseException()
        return await self._deliver(
            request.meta, FetchResult(request.url, error.status, error=error.reason, detail=error.detail)
        )

    async def _deliver(self, meta: dict[str, Any], answer: FetchResult) -> list[ResultBatch]:
        try:
            self.crawl.handle_response(meta["ticket"], answer, meta.get("download_latency", 0))
        except LinkspiderError as error:
            self.fail(str(error))
        return await self._items()

    async def _items(self) -> list[ResultBatch]:
        """An item for each response would cost more than its request, so one callback carries many."""
        if self._is_gathering:
            return []
        engine, seconds = self.crawler.engine, self._next_item_at - time.monotonic()
        if seconds > 0 and engine.downloader.active and not self.crawl.halted:
            # The engine would ask for the next request only once this callback has ended.
            if request := self.next_request():
                engine.crawl(request)
            self._is_gathering = True
            await asyncio.sleep(seconds)
            self._is_gathering = False
        self._next_item_at = time.monotonic() + _SECONDS_PER_ITEM
        return [self.crawl.take_results()]

    def _on_idle(self) -> None:
        if self.final_task and self.stopped_by is None:
            self._begin_errand()
            raise DontCloseSpider

    def _begin_errand(self) -> None:
        if self.final_task and not self._errand:
            self._errand = asyncio.create_task(self._run_errand(self.final_task))

    async def _run_errand(self, errand: Callable[[], Awaitable[None]]) -> None:
        try:
            await errand()
        except LinkspiderError as error:
            self.fail(str(error))
        except Exception:
            self._on_error(Failure())  # type: ignore[no-untyped-call]
        self._stop(FinishReason.FINISHED)

    def _on_error(self, failure: Failure) -> None:
        self.fail(f"a fault in linkspider itself: {failure.value!r}")

    def fail(self, message: str) -> None:
        self.error = self.error or message
        self._stop(FinishReason.FAILED)

    def _stop(self, ending: FinishReason) -> None:
        if self.stopped_by is None:
            self.stopped_by = ending
            self.crawl.halted = True
            self.parser.close()
            if self._errand and self._errand is not asyncio.current_task():
                self._errand.cancel()
            self.crawler.signals.send_catch_log(crawl_halted)
            if ending is not FinishReason.INTERRUPTED and self.crawler.engine:
                self._tasks.append(asyncio.create_task(self._close(ending)))

    async def _close(self, ending: FinishReason) -> None:
        if self.crawler.engine and self.crawler.engine.spider:
            await self.crawler.engine.close_spider_async(reason=ending)

    def _begin_ticking(self) -> None:
        tune_gc()
        self._tasks.append(asyncio.create_task(self._tick()))

    async def _tick(self) -> None:
        max_time = self.policy.config.max_time or float("inf")
        while self.stopped_by is None:
            await asyncio.sleep(_TICK_SECONDS)
            self._on_tick()
            if self.crawl.halted:
                self._stop(FinishReason.FAILED)
            # After Ctrl-C, Scrapy would wait for every request in flight.
            elif not self.crawler.crawling:
                self._stop(FinishReason.INTERRUPTED)
            elif time.monotonic() - self.started >= max_time:
                self._stop(FinishReason.MAX_TIME)
            # With no request to wake it, the engine would notice that only after five seconds.
            elif self.crawler.engine and self.crawler.engine.spider_is_idle():
                self._begin_errand()

    def _on_tick(self) -> None:
        self.progress.update(time.monotonic())

    def closed(self, reason: str) -> None:
        self._tasks[0].cancel()
        self.progress.close()
        if self.stopped_by is None and reason != "finished":
            self.stopped_by = FinishReason.INTERRUPTED
        self.parser.close()
