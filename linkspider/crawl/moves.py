"""Follows links that have moved once more, and reads where they lead."""

from collections.abc import Callable, Iterable

from linkspider.crawl.checking import BaseCrawl
from linkspider.judge.moves import confirm_move
from linkspider.judge.outcome import Outcome
from linkspider.judge.policy import CrawlPolicy
from linkspider.judge.steps import Steps
from linkspider.judge.traps import Referrer


class MoveCheckCrawl(BaseCrawl):
    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], links: Iterable[str]) -> None:
        super().__init__(policy, clock)
        for url in links:
            self.add(url, Referrer())

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        outcome = yield from confirm_move(url, self.policy)
        self.record(url, outcome)
        return outcome
