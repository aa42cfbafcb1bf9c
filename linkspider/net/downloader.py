"""The Scrapy downloader, which runs each request through the downloader middlewares."""

import logging

from scrapy import Request, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from linkspider.core.checks.outcome import Reason
from linkspider.core.urls import get_origin
from linkspider.errors import LinkspiderError
from linkspider.net.conversion import is_own_request
from linkspider.net.errors import FetchError
from linkspider.net.open_files import max_requests
from linkspider.net.spider_protocol import get_spider

logger = logging.getLogger(__name__)

_MAX_REPLACEMENTS = 100  # of one request by the middlewares


class Downloader(downloader.Downloader):
    """Scrapy's downloader without its per-host slots, since the crawl's queue has already set the pace.

    A check waits for each of its requests. So whatever a user's middleware does with one of linkspider's
    requests, the result here is a response to that request or a `FetchError`.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.total_concurrency = min(get_spider(crawler).policy.config.concurrency, max_requests())

    def fetch(self, request: Request) -> Deferred[Response | Request]:  # type: ignore[override]
        self.active.add(request)
        return deferred_from_coro(self._fetch(request))

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            if is_own_request(request):
                return await self._fetch_own(request)
            return await self.middleware.download_async(self._send, request)
        finally:
            self.active.remove(request)

    async def _fetch_own(self, request: Request) -> Response:
        try:
            return await self._follow_replacements(request)
        except (FetchError, LinkspiderError):
            raise
        except Exception as error:
            raise middleware_error(error, request) from None

    async def _follow_replacements(self, request: Request) -> Response:
        """Download a request, or the one that a middleware returns in its place."""
        current = request
        for _ in range(_MAX_REPLACEMENTS):
            result = await self.middleware.download_async(self._send, current)
            if isinstance(result, Response):
                request.meta.update(current.meta)
                if current is not request and get_origin(current.url) != get_origin(request.url):
                    # A mirror or a proxy has answered for the site, so relative links lead to the site.
                    result = result.replace(url=request.url)
                result.request = request
                return result
            result.meta.update(request.meta | result.meta)
            current = result
        raise RuntimeError(f"the request was replaced {_MAX_REPLACEMENTS} times")

    async def _send(self, request: Request) -> Response:
        """Pass a request to the download handler, with the signals and stats of Scrapy's downloader."""
        stats, spider = self.crawler.stats, self.crawler.spider
        stats.inc_value("downloader/request_count")
        self.signals.send_catch_log(signals.request_reached_downloader, request=request, spider=spider)
        try:
            response = await self.handlers.download_request_async(request)
        except Exception:
            stats.inc_value("downloader/exception_count")
            raise
        else:
            stats.inc_value("downloader/response_count")
            stats.inc_value(f"downloader/response_status_count/{response.status}")
            self.signals.send_catch_log(
                signals.response_downloaded, response=response, request=request, spider=spider
            )
            return response
        finally:
            self.signals.send_catch_log(signals.request_left_downloader, request=request, spider=spider)


def middleware_error(error: BaseException, request: Request) -> FetchError:
    """Return the result of a request for which a user's middleware has raised an exception."""
    if isinstance(error, IgnoreRequest):
        return FetchError(Reason.IGNORED_BY_MIDDLEWARE)
    logger.warning("A middleware failed on %s", request.url, exc_info=error)
    return FetchError(Reason.MIDDLEWARE_ERROR, type(error).__name__)
