"""When a failure is worth a person's time."""

from linkspider.core.checks.outcome import NO_NAME_SERVER, Outcome, Reason, Verdict, is_transient
from linkspider.core.history.health import DAY, HOUR, LinkHealth, has_elapsed

_MIN_FAILURE_SPAN = 6 * HOUR  # two scans on either side of midnight have seen one outage


def is_transient_outcome(outcome: Outcome) -> bool:
    """A name that does not exist is seldom back the next day."""
    return (
        outcome.detail == NO_NAME_SERVER
        if outcome.reason == Reason.DNS_FAILURE
        else is_transient(outcome.reason)
    )


def failed_on_two_days(health: LinkHealth) -> bool:
    first = health.first_failure
    last = max((scan.at for scan in health.scans if scan.verdict is Verdict.BROKEN), default=first)
    on_another_date = last // DAY > first // DAY and last - first >= _MIN_FAILURE_SPAN
    return health.failures > 0 and (on_another_date or has_elapsed(DAY, first, last))


def is_notification_due(told_at: float | None, remind_days: float, now: float) -> bool:
    return told_at is None or has_elapsed(remind_days * DAY, told_at, now)
