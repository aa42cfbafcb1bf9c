"""What a site's crawl and a wiki's scan share: the history steers them, and they can fail as a whole."""

from collections.abc import Callable, Mapping

from linkspider import urls
from linkspider.crawl.checking import BaseCrawl
from linkspider.crawl.ending import RunFailure
from linkspider.crawl.memory import HistoryLookup, can_reuse_outcome
from linkspider.history.health import queue_sort_key
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import CrawlPolicy
from linkspider.judge.traps import Referrer


class HistoryAwareCrawl(BaseCrawl):
    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], memory: HistoryLookup) -> None:
        super().__init__(policy, clock)
        self.failure: tuple[RunFailure, str, Outcome] | None = None
        self._history = memory

    def finish(self) -> None:
        """Looks back over what was checked."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the user should know of this run, and the records do not show."""
        return []

    def _fail(self, failure: RunFailure, url: str, outcome: Outcome) -> None:
        self.failure = self.failure or (failure, url, outcome)
        self.halted = True

    def _fail_if_network_is_down(self, outcomes: Mapping[str, Outcome]) -> None:
        for url in self._history.find_outage_failures(outcomes, self.policy):
            self._fail(RunFailure.NETWORK_DOWN, url, outcomes[url])
            self.set_outcome(url, outcomes[url]._replace(reason=Reason.NETWORK_DOWN, detail=""))

    def _enqueue(self, url: str, source: Referrer, even_if_not_due: bool = False) -> None:
        onsite = self.policy.scope.is_onsite(url)
        if not onsite and urls.get_host(url) in self._history.rate_limited_hosts:
            self.runner.defer_host(url)
        # The site's own pages are read in any case, and in the order in which they are found.
        is_read = (onsite and self.policy.is_page(url)) or url in self.policy.sitemaps
        remembered = None if is_read else self._history.get_entry(url)
        if remembered and not (onsite or even_if_not_due) and can_reuse_outcome(remembered, self.policy):
            self.set_outcome(url, remembered.outcome._replace(recalled=True))
            return
        if remembered and remembered.health.needs_body:
            self.policy.soft_404_suspects.add(url)
        self.runner.add(url, source, queue_sort_key(remembered.health) if remembered and not onsite else 0)
