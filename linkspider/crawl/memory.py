"""What earlier runs know, and how it steers this one."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from linkspider import urls
from linkspider.history.health import HistoryEntry, LinkHealth, is_due
from linkspider.history.outage import UNREACHABLE_REASONS, is_network_outage, outage_weight
from linkspider.judge.outcome import Outcome
from linkspider.judge.policy import CrawlPolicy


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
