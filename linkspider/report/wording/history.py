"""A link's past in plain words, for the report, the mails and the terminal."""

from datetime import UTC, datetime

from linkspider.archives.lookup import ArchiveLookup, LookupStatus
from linkspider.core.history.broken_links import BrokenLink
from linkspider.core.history.health import FAILURES_UNTIL_DEAD, HealthState, LinkHealth, earliest_dead_time
from linkspider.core.history.pins import Pin, PinScope
from linkspider.core.text import pluralize
from linkspider.report.model import LinkRecord, RecordHistory


def format_date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d")


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def describe_state(record: LinkRecord) -> str:
    """Its state, and since when. Empty if there is nothing to say."""
    background = record.history
    if background is None:
        return ""
    if background.pin:
        return describe_pin(background.pin)
    if record.state is None:
        return (
            f"First found on {format_date(background.broken_link.first_seen)}."
            if background.broken_link
            else ""
        )
    return describe_health(background.health) if background.health.scans else ""


def summarize_history(record: LinkRecord, is_reminder: bool) -> str:
    """For a mail, whose reader needs no count of failures."""
    background = record.history or RecordHistory()
    health, sentences = background.health, ["This is a reminder."] * is_reminder
    if background.pin:
        sentences.append(describe_pin(background.pin))
    elif health.failures and format_date(health.first_failure) != format_date(health.scans[-1].at):
        sentences.append(f"It has failed since {format_date(health.first_failure)}.")
    if health.last_good and not background.pin:
        sentences.append(f"It last worked on {format_date(health.last_good)}.")
    return " ".join(sentences)


def describe_health(health: LinkHealth) -> str:
    good = f" It last worked on {format_date(health.last_good)}." if health.last_good else ""
    if health.since is None:
        return "Unknown: no scan has told whether it works."
    if health.state is HealthState.ALIVE:
        return f"Alive since {format_date(health.since)}.{good}"
    if health.state is HealthState.DEAD:
        return f"Dead since {format_date(health.since)}; failing since {format_date(health.first_failure)}.{good}"
    count = min(health.failures, FAILURES_UNTIL_DEAD)
    return (
        f"Dying since {format_date(health.since)}, with {count} of {pluralize(FAILURES_UNTIL_DEAD, 'failure')} counted;"
        f" dead on {format_date(earliest_dead_time(health) or 0)} at the earliest.{good}"
    )


def describe_fix(fault: BrokenLink) -> str:
    how = "It works again." if fault.works else "It was corrected, removed or pinned."
    return f"{how} It was first found broken on {format_date(fault.first_seen)}."


def describe_pin(pin: Pin) -> str:
    reach = "" if pin.reach is PinScope.URL else f" (all of {pin.target})"
    source = "in the settings" if pin.at is None else f"by {pin.who} on {format_date(pin.at)}"
    return f"Pinned {pin.state}{reach} {source}{f': {pin.why}' if pin.why else '.'}"


def describe_lookup(lookup: ArchiveLookup) -> str:
    match lookup.result:
        case LookupStatus.FOUND:
            return f"Archive copy from {format_date(lookup.captured_at or 0)}"
        case LookupStatus.NONE:
            detail = f" ({lookup.detail})" if lookup.detail else ""
            return f"The archives had no good copy on {format_date(lookup.asked_at)}{detail}."
        case LookupStatus.WITHHELD:
            return "No archive was asked, since the address is private or holds a secret."
    return f"The archives could not be asked ({lookup.detail}); the next run tries again."
