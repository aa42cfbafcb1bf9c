"""One URL's health: what each scan does to it, and when the next is due."""

from enum import StrEnum
from typing import NamedTuple

from linkspider.judge.outcome import PINNED, Outcome, Reason, Verdict, verdict_of

HOUR = 3600
DAY = 24 * HOUR
SLACK = HOUR  # a nightly job that starts a little early must not slip a day
FAILURES_UNTIL_DEAD = 3
TIME_UNTIL_DEAD = 9 * DAY
_BETWEEN_FAILURES = 3 * DAY
_BETWEEN_SCANS = 7 * DAY
_SCANS_KEPT = 12
_SHOWN_BY_THE_BODY = frozenset({Reason.PARKED, Reason.SOFT_404})
# These tell about us, not about the link.
_INCONCLUSIVE = frozenset({Reason.RATE_LIMITED, Reason.LOCAL_FAILURE, Reason.PROXY_FAILURE})


class State(StrEnum):
    UNKNOWN = "unknown"
    ALIVE = "alive"
    DYING = "dying"
    DEAD = "dead"
    PERMALIVE = "permalive"
    PERMADEAD = "permadead"
    SUBSCRIPTION = "subscription"


class Scan(NamedTuple):
    at: float  # all times are seconds since 1970
    reason: str
    method: str = "GET"

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.reason)


class Health(NamedTuple):
    state: State = State.UNKNOWN  # never a pinned one
    since: float | None = None  # in this state
    last_good: float | None = None
    failures: int = 0  # counted, in a row
    first_failure: float = 0
    last_counted: float = 0
    needs_body: bool = False  # its status says nothing: it has answered 200 while it was gone
    scans: tuple[Scan, ...] = ()  # the recent ones, oldest first


class Remembered(NamedTuple):
    health: Health
    outcome: Outcome  # of its last scan


def is_scan(outcome: Outcome) -> bool:
    """Whether a request of its own told something about the URL."""
    was_not_asked = (
        outcome.recalled
        or not outcome.method
        or (outcome.reason == Reason.RATE_LIMITED and not outcome.status)
    )
    is_judged = outcome.verdict in (Verdict.OK, Verdict.BROKEN, Verdict.UNSURE)
    return is_judged and not was_not_asked and outcome.reason not in (Reason.NETWORK_DOWN, *PINNED)


def has_passed(interval: float, start: float, now: float) -> bool:
    return now - start >= interval - SLACK


def after(health: Health, scan: Scan) -> Health:
    if scan.verdict is Verdict.BROKEN:
        health = _after_failure(health, scan)
    elif scan.verdict is Verdict.OK and not (health.needs_body and scan.method == "HEAD"):
        since = health.since if health.state is State.ALIVE else scan.at
        health = Health(State.ALIVE, since, last_good=scan.at, scans=health.scans)
    return health._replace(scans=(*health.scans, scan)[-_SCANS_KEPT:])


def _after_failure(health: Health, scan: Scan) -> Health:
    if not health.failures:
        health = health._replace(state=State.DYING, since=scan.at, first_failure=scan.at)
    if not health.failures or has_passed(_BETWEEN_FAILURES, health.last_counted, scan.at):
        health = health._replace(failures=health.failures + 1, last_counted=scan.at)
    if (
        health.state is State.DYING
        and health.failures >= FAILURES_UNTIL_DEAD
        and has_passed(TIME_UNTIL_DEAD, health.first_failure, scan.at)
    ):
        health = health._replace(state=State.DEAD, since=scan.at)
    return health._replace(needs_body=health.needs_body or scan.reason in _SHOWN_BY_THE_BODY)


def is_news(health: Health, scan: Scan, now: float) -> bool:
    """A resumed run offers its scans again, and a run on another site may have brought a later one."""
    return not health.scans or not scan.at <= health.scans[-1].at <= now


def next_scan(health: Health) -> float | None:
    """When it is due, or None if it is due at any time."""
    if not health.scans or health.scans[-1].reason in _INCONCLUSIVE:
        return None
    return health.scans[-1].at + (_BETWEEN_FAILURES if health.state is State.DYING else _BETWEEN_SCANS)


def is_due(health: Health, now: float) -> bool:
    due = next_scan(health)
    # A scan from the future was made under a wrong clock.
    return due is None or now >= due - SLACK or health.scans[-1].at > now


def earliest_death(health: Health) -> float | None:
    """When a dying URL is dead if it is scanned often and fails each time."""
    if health.state is not State.DYING:
        return None
    lacking = max(0, FAILURES_UNTIL_DEAD - health.failures)
    return max(health.first_failure + TIME_UNTIL_DEAD, health.last_counted + lacking * _BETWEEN_FAILURES)


def last_turn(health: Health) -> float:
    """Its place in its host's queue. One that was turned away keeps its place, but only once."""
    scans = health.scans
    if scans and scans[-1].reason in _INCONCLUSIVE:
        turned_away_twice = len(scans) > 1 and scans[-2].reason in _INCONCLUSIVE
        scans = scans if turned_away_twice else scans[:-1]
    return scans[-1].at if scans else 0
