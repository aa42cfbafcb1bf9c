"""The part of a spider that the scheduler, the middlewares and the download handler use."""

from typing import Protocol, cast

from scrapy import Request
from scrapy.crawler import Crawler

from linkspider.core.checks.policy import CrawlPolicy
from linkspider.net.parser import PageParser


class SpiderProtocol(Protocol):
    """`spiders.base.BaseSpider` implements this. The protocol keeps `net` from importing the spiders."""

    policy: CrawlPolicy
    parser: PageParser

    @property
    def has_work(self) -> bool:
        """Return True while links remain to be checked."""

    def next_request(self) -> Request | None:
        """Return a request that may be sent now, if there is one."""

    def drop_request(self, request: Request) -> None:
        """Tell the crawl that a handler of the signal request_scheduled has ignored this request."""

    def seconds_to_next_request(self) -> float | None:
        """Return the time until a delay ends, or None if the next request waits only for a response."""

    def log_request(self, request: Request, sent_at: float, outcome: str) -> None:
        """Add a finished request to the run's request log."""


def get_spider(crawler: Crawler) -> SpiderProtocol:
    return cast(SpiderProtocol, crawler.spider)
