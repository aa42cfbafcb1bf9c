"""What the components in this package need of a spider."""

from typing import Protocol, cast

from scrapy import Request
from scrapy.crawler import Crawler

from linkspider.core.checks.policy import CrawlPolicy
from linkspider.net.parser import PageParser

# A signal: requests in flight are no longer wanted.
crawl_halted = object()


class SpiderProtocol(Protocol):
    policy: CrawlPolicy
    parser: PageParser

    @property
    def has_work(self) -> bool: ...

    def next_request(self) -> Request | None:
        """One that may be sent now."""

    def seconds_to_next_request(self) -> float | None:
        """None if the next one waits for an answer, not for the clock."""

    def log_request(self, request: Request, sent_at: float, outcome: str) -> None: ...


def get_spider(crawler: Crawler) -> SpiderProtocol:
    return cast(SpiderProtocol, crawler.spider)
