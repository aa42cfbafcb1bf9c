"""Tells dead servers from a dead network of our own."""

from collections.abc import Mapping, Set

from linkspider.history.health import LinkHealth
from linkspider.judge.outcome import CONNECT_ERRORS, Reason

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
