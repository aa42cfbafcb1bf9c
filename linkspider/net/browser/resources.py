"""Fetches the scripts, styles and data that a page in the browser asks for."""

import asyncio

from playwright.async_api import Request as BrowserRequest
from scrapy.crawler import Crawler
from scrapy.http import Response

from linkspider.core import urls
from linkspider.core.checks.responses import REDIRECT_STATUSES
from linkspider.core.checks.steps import Fetch, ReadMode
from linkspider.net.conversion import build_request, decode_headers
from linkspider.net.errors import FetchError
from linkspider.net.spider_protocol import get_spider

_CACHED_TYPES = frozenset({"script", "stylesheet"})
_CACHE_SIZE = 200
_OUR_HEADERS = frozenset({"user-agent", "cookie", "host", "content-length", "accept-encoding"})


class ResourceFetcher:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._spider = get_spider(crawler)
        self._policy = self._spider.policy
        self._cache: dict[str, asyncio.Task[Response | None]] = {}
        self._slots = asyncio.Semaphore(self._policy.config.site_concurrency)

    async def fetch(self, request: BrowserRequest) -> Response | None:
        """None if it is not allowed, or fails."""
        if request.resource_type not in _CACHED_TYPES:
            return await self._follow(request)
        task = self._cache.pop(request.url, None) or asyncio.create_task(self._follow(request))
        self._cache[request.url] = task
        if len(self._cache) > _CACHE_SIZE:
            del self._cache[next(iter(self._cache))]
        return await asyncio.shield(task)

    async def _follow(self, request: BrowserRequest) -> Response | None:
        # Apps load their data with POST too, but a logged-in crawl must not act.
        if request.method not in ("GET", "HEAD") and (
            request.method != "POST" or self._policy.config.logged_in
        ):
            return None
        url, method, body = request.url.partition("#")[0], request.method, request.post_data_buffer
        headers = {name: value for name, value in request.headers.items() if name not in _OUR_HEADERS}
        for _ in range(self._policy.config.max_redirects + 1):
            url = folder.from_public_url(url) if (folder := self._policy.scope.folder) else url
            response = await self._download(Fetch(url, method, ReadMode.BYTES), headers, body)
            location = (
                decode_headers(response).get("location")
                if response and response.status in REDIRECT_STATUSES
                else None
            )
            target = urls.resolve(url, location) if location else None
            if target is None:
                return response
            url, method, body, headers = target.partition("#")[0], "GET", None, {}
        return None

    async def _download(self, ask: Fetch, headers: dict[str, str], body: bytes | None) -> Response | None:
        async with self._slots:
            if self._policy.skip_reason(ask.url) or not (self._spider.has_work and self._crawler.engine):
                return None
            try:
                return await self._crawler.engine.download_async(
                    build_request(ask, headers=headers, body=body)
                )
            except FetchError:
                return None
