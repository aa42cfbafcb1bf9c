"""Decides when a failure is worth notifying a person about."""

from linkspider.core.checks.outcome import NO_NAME_SERVER, Outcome, Reason, Verdict, is_transient
from linkspider.core.history.health import DAY, HOUR, LinkHealth, has_elapsed

_MIN_FAILURE_SPAN = 6 * HOUR  # two scans just before and after midnight may have seen the same outage


def is_transient_outcome(outcome: Outcome) -> bool:
    """Return True if the failure is often over by the next day.

    A DNS failure is transient only if no name server responded. A name that does not exist seldom comes back.
    """
    if outcome.reason == Reason.DNS_FAILURE:
        return outcome.detail == NO_NAME_SERVER
    return is_transient(outcome.reason)


def failed_on_two_days(health: LinkHealth) -> bool:
    """Return True if the URL has failed on two different days since it last worked."""
    first = health.first_failure
    last = max((scan.at for scan in health.scans if scan.verdict is Verdict.BROKEN), default=first)
    on_another_date = last // DAY > first // DAY and last - first >= _MIN_FAILURE_SPAN
    return health.failures > 0 and (on_another_date or has_elapsed(DAY, first, last))


def is_notification_due(notified_at: float | None, remind_days: float, now: float) -> bool:
    """Return True if nobody has been notified yet, or it is time for a reminder."""
    return notified_at is None or has_elapsed(remind_days * DAY, notified_at, now)
