"""Scrapy's downloader without its slots: the frontier has done the pacing, and a second queue only costs."""

from scrapy import Request
from scrapy.core import downloader
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred


class Downloader(downloader.Downloader):
    def fetch(self, request: Request) -> Deferred[Response | Request]:  # type: ignore[override]
        self.active.add(request)
        return deferred_from_coro(self._through_middlewares(request))

    async def _through_middlewares(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(self.handlers.download_request_async, request)
        finally:
            self.active.remove(request)
