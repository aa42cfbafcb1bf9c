"""The crawl that the wiki bot uses to check external links in batches."""

from collections.abc import Callable, Iterable

from linkspider.core.checks.link_check import check_link
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import Steps
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.history_aware import HistoryAwareCrawl, HistoryLookup
from linkspider.core.crawl.runner import CheckRunner


class BatchScan(HistoryAwareCrawl):
    """Checks one batch of links after another, without following links.

    Starting a batch discards the state of the previous one, so memory use does not grow with the wiki.
    """

    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], history: HistoryLookup) -> None:
        super().__init__(policy, clock, history)
        self._clock = clock

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        outcome = (yield from check_link(url, self.policy, hops)).outcome
        self.record(url, outcome)
        return outcome

    def start_batch(self, links: Iterable[str], scan: bool) -> None:
        """Queue a new batch of links. If `scan` is False, use their stored outcomes and request nothing.

        The batch gets a new runner, so a server that was given up on in an earlier batch is tried again. The
        `max_links` budget carries over.
        """
        budget = self.runner.budget
        self.runner = CheckRunner(self.policy, self.check, self._clock)
        self.runner.budget = budget
        self.policy.soft_404_suspects.clear()
        for url in links:
            if reason := self.policy.skip_reason(url):
                self.set_outcome(url, Outcome(reason))
            elif scan:
                self._enqueue(url, Referrer())
            elif entry := self._history.get_entry(url):
                self.set_outcome(url, entry.outcome._replace(recalled=True))
            else:
                self.set_outcome(url, Outcome(Reason.NOT_SCANNED))

    def recheck(self, url: str) -> None:
        """Queue a URL again, even if it is done or not due, unless the policy skips it."""
        if self.policy.skip_reason(url) is None:
            self.runner.done.pop(url, None)
            self._enqueue(url, Referrer(), even_if_not_due=True)

    def finish(self) -> None:
        if not self.failure:
            self._fail_if_network_is_down(dict(self.runner.done))
