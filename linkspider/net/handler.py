"""Scrapy's download handler: one deadline per request, and a named cause for every failure."""

import asyncio
import time
from typing import TYPE_CHECKING, Self, cast
from weakref import WeakKeyDictionary

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from linkspider.core.checks.outcome import Reason
from linkspider.net.client import HttpClient
from linkspider.net.errors import FetchError, classify_error
from linkspider.net.spider_protocol import crawl_halted, get_spider

if TYPE_CHECKING:
    from linkspider.net.browser.renderer import BrowserRenderer
    from linkspider.net.folder.server import FileServer

_handlers: "WeakKeyDictionary[Crawler, DownloadHandler]" = WeakKeyDictionary()


class DownloadHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._spider = get_spider(crawler)
        self._config = self._spider.policy.config
        self._client = HttpClient(self._spider.policy)
        self._deadlines: set[asyncio.Timeout] = set()
        self._halted = False
        self._browser: BrowserRenderer | None = None
        if self._config.render != "never":
            from linkspider.net.browser import renderer

            self._browser = renderer.BrowserRenderer(crawler, self._client.site_cookies)
        self._files: FileServer | None = None
        if folder := self._config.folder:
            from linkspider.net.folder import server

            self._files = server.FileServer(folder, self._config.max_page_size)
        crawler.signals.connect(self._abort_requests, crawl_halted)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Scrapy asks once per scheme; http and https share cookies and the browser."""
        if crawler not in _handlers:
            _handlers[crawler] = cls(crawler)
        return cast(Self, _handlers[crawler])

    async def download_request(self, request: Request) -> Response:
        if self._halted:
            raise FetchError(Reason.NOT_CHECKED)
        rendering = self._browser is not None and "rendering" in request.meta
        deadline = asyncio.timeout(None if rendering else self._config.timeout)
        try:
            async with deadline:
                self._deadlines.add(deadline)
                return await (
                    self._browser.render(request) if self._browser and rendering else self._fetch(request)
                )
        except TimeoutError:
            raise FetchError(Reason.NOT_CHECKED if self._halted else Reason.TIMEOUT) from None
        finally:
            self._deadlines.discard(deadline)

    async def _fetch(self, request: Request) -> Response:
        sent_at, started = time.time(), time.monotonic()
        outcome = ""
        try:
            if self._files and self._spider.policy.scope.is_onsite(request.url):
                response = self._files.fetch(request)
            else:
                response = await self._client.fetch(request)
            outcome = str(response.status)
            return response
        except FetchError as error:
            outcome = error.reason
            raise
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            reason, detail = classify_error(error)
            outcome = reason
            raise FetchError(reason, detail) from None
        finally:
            request.meta["download_latency"] = time.monotonic() - started
            if outcome != Reason.PRIVATE_ADDRESS:
                self._spider.log_request(
                    request, sent_at, outcome or ("cut-off" if self._halted else Reason.TIMEOUT)
                )

    def _abort_requests(self) -> None:
        self._halted = True
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(0)

    async def close(self) -> None:
        _handlers.pop(self.crawler, None)
        await self._client.close()
        browser, self._browser = self._browser, None
        if browser:
            await browser.close()
