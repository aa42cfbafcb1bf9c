"""What a site's crawl and a wiki's scan share: the history steers them, and they can fail as a whole."""

from collections.abc import Callable, Mapping

from linkspider import urls
from linkspider.crawl.checking import Checking
from linkspider.crawl.ending import Failure
from linkspider.crawl.memory import Memory, can_stand_in
from linkspider.history.health import last_turn
from linkspider.judge.outcome import Outcome, Reason
from linkspider.judge.policy import Policy
from linkspider.judge.traps import Source


class Remembering(Checking):
    def __init__(self, policy: Policy, clock: Callable[[], float], memory: Memory) -> None:
        super().__init__(policy, clock)
        self.failure: tuple[Failure, str, Outcome] | None = None
        self._memory = memory

    def finish(self) -> None:
        """Looks back over what was checked."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the user should know of this run, and the records do not show."""
        return []

    def _fail(self, failure: Failure, url: str, outcome: Outcome) -> None:
        self.failure = self.failure or (failure, url, outcome)
        self.halted = True

    def _fail_if_network_is_down(self, outcomes: Mapping[str, Outcome]) -> None:
        for url in self._memory.cut_off_by_outage(outcomes, self.policy):
            self._fail(Failure.NETWORK_DOWN, url, outcomes[url])
            self.settle(url, outcomes[url]._replace(reason=Reason.NETWORK_DOWN, detail=""))

    def _queue(self, url: str, source: Source, even_if_not_due: bool = False) -> None:
        onsite = self.policy.scope.is_onsite(url)
        if not onsite and urls.host_of(url) in self._memory.limited_hosts:
            self.runner.hold_back(url)
        # The site's own pages are read in any case, and in the order in which they are found.
        is_read = (onsite and self.policy.is_page(url)) or url in self.policy.sitemaps
        remembered = None if is_read else self._memory.recall(url)
        if remembered and not (onsite or even_if_not_due) and can_stand_in(remembered, self.policy):
            self.settle(url, remembered.outcome._replace(recalled=True))
            return
        if remembered and remembered.health.needs_body:
            self.policy.suspects.add(url)
        self.runner.add(url, source, last_turn(remembered.health) if remembered and not onsite else 0)
