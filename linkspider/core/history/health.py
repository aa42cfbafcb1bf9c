"""One URL's health: what each scan does to it, and when the next is due."""

from enum import StrEnum
from typing import NamedTuple

from linkspider.core.checks.outcome import PINNED_REASONS, Outcome, Reason, Verdict, verdict_of

HOUR = 3600
DAY = 24 * HOUR
SCHEDULE_TOLERANCE = HOUR  # a nightly job that starts a little early must not slip a day
FAILURES_UNTIL_DEAD = 3
TIME_UNTIL_DEAD = 9 * DAY
_FAILURE_INTERVAL = 3 * DAY
_SCAN_INTERVAL = 7 * DAY
_MAX_SCANS_KEPT = 12
_CONTENT_BASED_REASONS = frozenset({Reason.PARKED, Reason.SOFT_404})
# These tell about us, not about the link.
_INCONCLUSIVE_REASONS = frozenset({Reason.RATE_LIMITED, Reason.LOCAL_FAILURE, Reason.PROXY_FAILURE})


class HealthState(StrEnum):
    UNKNOWN = "unknown"
    ALIVE = "alive"
    DYING = "dying"
    DEAD = "dead"
    PERMALIVE = "permalive"
    PERMADEAD = "permadead"
    SUBSCRIPTION = "subscription"


class ScanRecord(NamedTuple):
    at: float  # all times are seconds since 1970
    reason: str
    method: str = "GET"

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.reason)


class LinkHealth(NamedTuple):
    state: HealthState = HealthState.UNKNOWN  # never a pinned one
    since: float | None = None  # in this state
    last_good: float | None = None
    failures: int = 0  # counted, in a row
    first_failure: float = 0
    last_counted: float = 0
    needs_body: bool = False  # its status says nothing: it has answered 200 while it was gone
    scans: tuple[ScanRecord, ...] = ()  # the recent ones, oldest first


class HistoryEntry(NamedTuple):
    health: LinkHealth
    outcome: Outcome  # of its last scan


def counts_as_scan(outcome: Outcome) -> bool:
    """Whether a request of its own told something about the URL."""
    was_not_asked = (
        outcome.recalled
        or not outcome.method
        or (outcome.reason == Reason.RATE_LIMITED and not outcome.status)
    )
    is_judged = outcome.verdict in (Verdict.OK, Verdict.BROKEN, Verdict.UNSURE)
    return is_judged and not was_not_asked and outcome.reason not in (Reason.NETWORK_DOWN, *PINNED_REASONS)


def has_elapsed(interval: float, start: float, now: float) -> bool:
    return now - start >= interval - SCHEDULE_TOLERANCE


def apply_scan(health: LinkHealth, scan: ScanRecord) -> LinkHealth:
    if scan.verdict is Verdict.BROKEN:
        health = _apply_failure(health, scan)
    elif scan.verdict is Verdict.OK and not (health.needs_body and scan.method == "HEAD"):
        since = health.since if health.state is HealthState.ALIVE else scan.at
        health = LinkHealth(HealthState.ALIVE, since, last_good=scan.at, scans=health.scans)
    return health._replace(scans=(*health.scans, scan)[-_MAX_SCANS_KEPT:])


def _apply_failure(health: LinkHealth, scan: ScanRecord) -> LinkHealth:
    if not health.failures:
        health = health._replace(state=HealthState.DYING, since=scan.at, first_failure=scan.at)
    if not health.failures or has_elapsed(_FAILURE_INTERVAL, health.last_counted, scan.at):
        health = health._replace(failures=health.failures + 1, last_counted=scan.at)
    if (
        health.state is HealthState.DYING
        and health.failures >= FAILURES_UNTIL_DEAD
        and has_elapsed(TIME_UNTIL_DEAD, health.first_failure, scan.at)
    ):
        health = health._replace(state=HealthState.DEAD, since=scan.at)
    return health._replace(needs_body=health.needs_body or scan.reason in _CONTENT_BASED_REASONS)


def is_new_scan(health: LinkHealth, scan: ScanRecord, now: float) -> bool:
    """A resumed run offers its scans again, and a run on another site may have brought a later one."""
    return not health.scans or not scan.at <= health.scans[-1].at <= now


def next_scan_time(health: LinkHealth) -> float | None:
    """When it is due, or None if it is due at any time."""
    if not health.scans or health.scans[-1].reason in _INCONCLUSIVE_REASONS:
        return None
    return health.scans[-1].at + (_FAILURE_INTERVAL if health.state is HealthState.DYING else _SCAN_INTERVAL)


def is_due(health: LinkHealth, now: float) -> bool:
    due = next_scan_time(health)
    # A scan from the future was made under a wrong clock.
    return due is None or now >= due - SCHEDULE_TOLERANCE or health.scans[-1].at > now


def earliest_dead_time(health: LinkHealth) -> float | None:
    """When a dying URL is dead if it is scanned often and fails each time."""
    if health.state is not HealthState.DYING:
        return None
    lacking = max(0, FAILURES_UNTIL_DEAD - health.failures)
    return max(health.first_failure + TIME_UNTIL_DEAD, health.last_counted + lacking * _FAILURE_INTERVAL)


def queue_sort_key(health: LinkHealth) -> float:
    """Its place in its host's queue. One that was turned away keeps its place, but only once."""
    scans = health.scans
    if scans and scans[-1].reason in _INCONCLUSIVE_REASONS:
        turned_away_twice = len(scans) > 1 and scans[-2].reason in _INCONCLUSIVE_REASONS
        scans = scans if turned_away_twice else scans[:-1]
    return scans[-1].at if scans else 0
