"""When a failure is worth a person's time."""

from linkspider.history.health import DAY, HOUR, Health, has_passed
from linkspider.judge.outcome import NO_NAME_SERVER, Outcome, Reason, Verdict, may_pass

_LONGER_THAN_ONE_NIGHT = 6 * HOUR  # two scans on either side of midnight have seen one outage


def often_passes(outcome: Outcome) -> bool:
    """A name that does not exist is seldom back the next day."""
    return (
        outcome.detail == NO_NAME_SERVER if outcome.reason == Reason.DNS_FAILURE else may_pass(outcome.reason)
    )


def failed_on_two_days(health: Health) -> bool:
    first = health.first_failure
    last = max((scan.at for scan in health.scans if scan.verdict is Verdict.BROKEN), default=first)
    on_another_date = last // DAY > first // DAY and last - first >= _LONGER_THAN_ONE_NIGHT
    return health.failures > 0 and (on_another_date or has_passed(DAY, first, last))


def is_time_to_tell(told_at: float | None, remind_days: float, now: float) -> bool:
    return told_at is None or has_passed(remind_days * DAY, told_at, now)
