"""Tells dead servers from a dead network of our own.

What earlier runs know, and how it steers this one.

What a site's crawl and a wiki's scan share: the history steers them, and they can fail as a whole.
"""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from linkspider.core import urls
from linkspider.core.checks.outcome import CONNECT_ERRORS, Outcome, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.base import BaseCrawl
from linkspider.core.crawl.finish_reasons import RunFailure
from linkspider.core.history.health import HistoryEntry, LinkHealth, is_due, queue_sort_key

UNREACHABLE_REASONS = CONNECT_ERRORS | {Reason.LOCAL_FAILURE, Reason.PROXY_FAILURE, Reason.UNKNOWN_NAME}
_MIN_FAILED_RATIO = 0.9
_PREVIOUSLY_REACHABLE_WEIGHT = 2


def outage_weight(health: LinkHealth, is_fair_sample: bool) -> int:
    """How much it says about our network that a URL with this past cannot be reached now.

    Where the healthy links were not due, the new ones are no fair sample.
    """
    if not health.scans:
        return int(is_fair_sample)
    return 0 if health.scans[-1].reason in UNREACHABLE_REASONS else _PREVIOUSLY_REACHABLE_WEIGHT


def is_network_outage(failed: Mapping[str, int], reached: Set[str], enough: int) -> bool:
    """Takes the offsite servers that failed, each with its weight, and those that answered for some URL."""
    weights = [weight for server, weight in failed.items() if server not in reached]
    # One that answers may be in our own building.
    all_but_one = len(reached) == 1 and weights.count(_PREVIOUSLY_REACHABLE_WEIGHT) >= enough
    nearly_all = all_but_one or len(weights) >= _MIN_FAILED_RATIO * (len(weights) + len(reached))
    return 0 < enough <= sum(weights) and nearly_all


@dataclass(frozen=True)
class HistoryLookup:
    get_entry: Callable[[str], HistoryEntry | None] = lambda url: None
    rate_limited_hosts: Set[str] = frozenset()  # their rate limit left links unchecked in the site's last run

    def get_health(self, url: str) -> LinkHealth:
        remembered = self.get_entry(url)
        return remembered.health if remembered else LinkHealth()

    def find_outage_failures(self, outcomes: Mapping[str, Outcome], policy: CrawlPolicy) -> list[str]:
        """The URLs that failed because our own network is down, if it is."""
        lost, failed, reached = [], dict[str, int](), set()
        is_fair_sample = not any(outcome.recalled for outcome in outcomes.values())
        for url, outcome in outcomes.items():
            end = outcome.final_url or url
            if outcome.recalled or not outcome.method or not urls.is_web_url(end):
                continue
            if policy.scope.is_onsite(end) or (outcome.final_url and policy.skip_reason(end)):
                continue
            server = urls.get_server(end)
            if outcome.reason not in UNREACHABLE_REASONS:
                reached.add(server)
                continue
            lost.append(url)
            failed[server] = max(failed.get(server, 0), outage_weight(self.get_health(url), is_fair_sample))
        return lost if is_network_outage(failed, reached, policy.config.outage_hosts) else []


def can_reuse_outcome(remembered: HistoryEntry, policy: CrawlPolicy) -> bool:
    """Whether an offsite URL keeps its last verdict without a request."""
    destination = remembered.outcome.final_url
    # A redirect into the site leads the crawl on, and one to a pinned URL follows the pin.
    if destination and (policy.scope.is_onsite(destination) or policy.pin_reason(destination)):
        return False
    return policy.config.due_only and not is_due(remembered.health, policy.now())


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
