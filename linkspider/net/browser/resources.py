"""Downloads the scripts, style sheets and data that a page in the browser requests."""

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
_HEADERS_SET_BY_CRAWLER = frozenset({"user-agent", "cookie", "host", "content-length", "accept-encoding"})


class ResourceFetcher:
    """Sends the browser's requests through Scrapy's downloader, and caches scripts and style sheets."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._spider = get_spider(crawler)
        self._policy = self._spider.policy
        self._cache: dict[str, asyncio.Task[Response | None]] = {}
        self._slots = asyncio.Semaphore(self._policy.config.site_concurrency)

    async def fetch(self, request: BrowserRequest) -> Response | None:
        """Return the response to a browser request, after redirects, or None if it is blocked or fails."""
        if request.resource_type not in _CACHED_TYPES:
            return await self._follow_redirects(request)
        # Removing and reinserting the entry keeps the dict in least recently used order.
        task = self._cache.pop(request.url, None) or asyncio.create_task(self._follow_redirects(request))
        self._cache[request.url] = task
        if len(self._cache) > _CACHE_SIZE:
            del self._cache[next(iter(self._cache))]
        return await asyncio.shield(task)

    async def _follow_redirects(self, request: BrowserRequest) -> Response | None:
        # Apps also load data with POST, but in a logged-in crawl a POST could change something.
        is_allowed_post = request.method == "POST" and not self._policy.config.logged_in
        if request.method not in ("GET", "HEAD") and not is_allowed_post:
            return None
        url, method, body = request.url.partition("#")[0], request.method, request.post_data_buffer
        headers = {
            name: value for name, value in request.headers.items() if name not in _HEADERS_SET_BY_CRAWLER
        }
        for _ in range(self._policy.config.max_redirects + 1):
            if folder := self._policy.scope.folder:
                url = folder.from_public_url(url)
            response = await self._download(Fetch(url, method, ReadMode.BYTES), headers, body)
            if response is None or response.status not in REDIRECT_STATUSES:
                return response
            location = decode_headers(response).get("location")
            target = urls.resolve(url, location) if location else None
            if target is None:
                return response
            url, method, body, headers = target.partition("#")[0], "GET", None, {}
        return None

    async def _download(self, fetch: Fetch, headers: dict[str, str], body: bytes | None) -> Response | None:
        async with self._slots:
            if self._policy.skip_reason(fetch.url) or not (self._spider.has_work and self._crawler.engine):
                return None
            try:
                return await self._crawler.engine.download_async(
                    build_request(fetch, headers=headers, body=body)
                )
            except FetchError:
                return None
