"""Tells dead servers from a dead network of our own."""

from collections.abc import Mapping, Set

from linkspider.history.health import Health
from linkspider.judge.outcome import CANNOT_CONNECT, Reason

UNREACHED = CANNOT_CONNECT | {Reason.LOCAL_FAILURE, Reason.PROXY_FAILURE, Reason.UNKNOWN_NAME}
_NEARLY_ALL = 0.9


def weight_of(health: Health) -> int:
    """How much it says about our network that a URL with this past cannot be reached now."""
    if not health.scans:
        return 1
    return 0 if health.scans[-1].reason in UNREACHED else 2


def is_outage(failed: Mapping[str, int], reached: Set[str], enough: int) -> bool:
    """Takes the offsite servers that failed, each with its weight, and those that answered for some URL."""
    weights = [weight for server, weight in failed.items() if server not in reached]
    return 0 < enough <= sum(weights) and len(weights) >= _NEARLY_ALL * (len(weights) + len(reached))
