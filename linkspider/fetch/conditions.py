"""Asks for a page that an earlier run has read only if it has changed."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from linkspider.fetch.wiring import spider_of
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Read


class ConditionsMiddleware:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(spider_of(crawler).policy)

    def process_request(self, request: Request) -> None:
        if request.meta["read"] is Read.DOCUMENT and (earlier := self._policy.earlier(request.url)):
            request.meta["earlier"] = earlier
            request.headers.update(earlier.validators.as_conditions())
