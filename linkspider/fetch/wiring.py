"""What the components in this package need of a spider."""

from typing import Protocol, cast

from scrapy import Request
from scrapy.crawler import Crawler

from linkspider.fetch.parsing import Parser
from linkspider.judge.policy import Policy

# A signal: requests in flight are no longer wanted.
halting = object()


class CheckingSpider(Protocol):
    policy: Policy
    parser: Parser

    @property
    def has_work(self) -> bool: ...

    def next_request(self) -> Request | None:
        """One that may be sent now."""

    def seconds_to_next_request(self) -> float | None:
        """None if the next one waits for an answer, not for the clock."""

    def note_request(self, request: Request, sent_at: float, outcome: str) -> None: ...


def spider_of(crawler: Crawler) -> CheckingSpider:
    return cast(CheckingSpider, crawler.spider)
