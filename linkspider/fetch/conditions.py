"""Asks for a page that an earlier run has read only if it has changed."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from linkspider.fetch.wiring import get_spider
from linkspider.judge.policy import CrawlPolicy
from linkspider.judge.steps import ReadMode


class ConditionalRequestMiddleware:
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(get_spider(crawler).policy)

    def process_request(self, request: Request) -> None:
        if request.meta["read"] is ReadMode.DOCUMENT and (
            earlier := self._policy.get_cached_page(request.url)
        ):
            request.meta["earlier"] = earlier
            request.headers.update(earlier.validators.to_request_headers())
