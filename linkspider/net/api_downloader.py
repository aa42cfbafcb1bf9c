"""Requests that check no link, such as those to an archive. They pass Scrapy's engine and every guard too."""

import asyncio
from urllib.parse import urlencode

from scrapy.crawler import Crawler

from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.responses import has_public_suffix
from linkspider.core.checks.steps import ApiRequest, Fetch, FetchResult
from linkspider.net.conversion import build_request, parse_response
from linkspider.net.errors import FetchError
from linkspider.net.resolver import has_private_address
from linkspider.net.spider_protocol import get_spider


class ApiDownloader:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._policy = get_spider(crawler).policy
        self._private_hosts: dict[str, bool] = {}

    async def fetch(self, call: ApiRequest) -> FetchResult:
        assert self._crawler.engine
        if urls.is_private_address(urls.get_host(call.url)) and not self._policy.allows_private_address(
            call.url
        ):
            return FetchResult(call.url, error=Reason.PRIVATE_ADDRESS)
        headers, body = dict(call.headers), None
        if call.form is not None:
            headers["Content-Type"], body = "application/x-www-form-urlencoded", urlencode(call.form)
        request = build_request(
            Fetch(call.url, "POST" if body else "GET", call.read), headers=headers, body=body
        )
        try:
            response = await self._crawler.engine.download_async(request)
        except FetchError as error:
            return FetchResult(call.url, error.status, error=error.reason, detail=error.detail)
        response.request = request
        return await parse_response(response, call.url, get_spider(self._crawler).parser)

    async def is_private(self, host: str) -> bool:
        if host not in self._private_hosts:
            is_local_name = host.endswith(".arpa") or not (
                urls.is_ip_address(host) or has_public_suffix(host)
            )
            self._private_hosts[host] = is_local_name or await asyncio.to_thread(has_private_address, host)
        return self._private_hosts[host]
