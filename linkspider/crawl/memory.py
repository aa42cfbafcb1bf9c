"""What earlier runs know, and how it steers this one."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from linkspider import urls
from linkspider.history.health import Health, Remembered, is_due
from linkspider.history.outage import UNREACHED, is_outage, weight_of
from linkspider.judge.outcome import Outcome
from linkspider.judge.policy import Policy


@dataclass(frozen=True)
class Memory:
    recall: Callable[[str], Remembered | None] = lambda url: None
    limited_hosts: Set[str] = frozenset()  # their rate limit left links unchecked in the site's last run

    def health_of(self, url: str) -> Health:
        remembered = self.recall(url)
        return remembered.health if remembered else Health()

    def cut_off_by_outage(self, outcomes: Mapping[str, Outcome], policy: Policy) -> list[str]:
        """The URLs that failed because our own network is down, if it is."""
        lost, failed, reached = [], dict[str, int](), set()
        is_fair_sample = not any(outcome.recalled for outcome in outcomes.values())
        for url, outcome in outcomes.items():
            end = outcome.final_url or url
            if outcome.recalled or not outcome.method or not urls.is_web_url(end):
                continue
            if policy.scope.is_onsite(end) or (outcome.final_url and policy.refusal(end)):
                continue
            server = urls.server_of(end)
            if outcome.reason not in UNREACHED:
                reached.add(server)
                continue
            lost.append(url)
            failed[server] = max(failed.get(server, 0), weight_of(self.health_of(url), is_fair_sample))
        return lost if is_outage(failed, reached, policy.config.outage_hosts) else []


def can_stand_in(remembered: Remembered, policy: Policy) -> bool:
    """Whether an offsite URL keeps its last verdict without a request."""
    destination = remembered.outcome.final_url
    # A redirect into the site leads the crawl on, and one to a pinned URL follows the pin.
    if destination and (policy.scope.is_onsite(destination) or policy.pinned(destination)):
        return False
    return policy.config.due_only and not is_due(remembered.health, policy.now())
