"""Requests that check no link, such as those to an archive. They pass Scrapy's engine and every guard too."""

import asyncio
from urllib.parse import urlencode

from scrapy.crawler import Crawler

from linkspider import urls
from linkspider.fetch.faults import FetchError
from linkspider.fetch.messages import answer_of, request_for
from linkspider.fetch.resolver import has_private_address
from linkspider.fetch.wiring import spider_of
from linkspider.judge.answers import has_public_suffix
from linkspider.judge.outcome import Reason
from linkspider.judge.steps import Answer, Ask, Errand


class Errands:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._policy = spider_of(crawler).policy
        self._private_hosts: dict[str, bool] = {}

    async def fetch(self, call: Errand) -> Answer:
        assert self._crawler.engine
        if urls.is_private_address(urls.host_of(call.url)) and not self._policy.may_be_private(call.url):
            return Answer(call.url, fault=Reason.PRIVATE_ADDRESS)
        headers, body = dict(call.headers), None
        if call.form is not None:
            headers["Content-Type"], body = "application/x-www-form-urlencoded", urlencode(call.form)
        request = request_for(Ask(call.url, "POST" if body else "GET", call.read), headers=headers, body=body)
        try:
            response = await self._crawler.engine.download_async(request)
        except FetchError as error:
            return Answer(call.url, error.status, fault=error.reason, detail=error.detail)
        response.request = request
        return await answer_of(response, call.url, spider_of(self._crawler).parser)

    async def is_private(self, host: str) -> bool:
        if host not in self._private_hosts:
            is_local_name = host.endswith(".arpa") or not (urls.is_address(host) or has_public_suffix(host))
            self._private_hosts[host] = is_local_name or await asyncio.to_thread(has_private_address, host)
        return self._private_hosts[host]
