"""Checks links one batch after another, and follows none. Nothing of a batch is kept past the next."""

from collections.abc import Callable, Iterable

from linkspider.core.checks.link_check import check_link
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.history_aware import HistoryAwareCrawl, HistoryLookup
from linkspider.core.crawl.runner import CheckRunner


class BatchScan(HistoryAwareCrawl):
    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], memory: HistoryLookup) -> None:
        super().__init__(policy, clock, memory)
        self._clock = clock

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        outcome = (yield from check_link(url, self.policy, hops)).outcome
        self.record(url, outcome)
        return outcome

    def start_batch(self, links: Iterable[str], scan: bool) -> None:
        """A server that was given up in one batch gets another chance in the next."""
        budget, self.runner = self.runner.budget, CheckRunner(self.policy, self.check, self._clock)
        self.runner.budget = budget
        self.policy.soft_404_suspects.clear()
        for url in links:
            if reason := self.policy.skip_reason(url):
                self.set_outcome(url, Outcome(reason))
            elif scan:
                self._enqueue(url, Referrer())
            else:
                known = self._history.get_entry(url)
                self.set_outcome(
                    url, known.outcome._replace(recalled=True) if known else Outcome(Reason.NOT_SCANNED)
                )

    def recheck(self, url: str) -> None:
        if self.policy.skip_reason(url) is None:
            self.runner.done.pop(url, None)
            self._enqueue(url, Referrer(), even_if_not_due=True)

    def finish(self) -> None:
        if not self.failure:
            self._fail_if_network_is_down(dict(self.runner.done))
