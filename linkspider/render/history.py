"""A link's past in plain words, for the report, the mails and the terminal."""

from datetime import UTC, datetime

from linkspider.archives.lookup import Lookup, Result
from linkspider.history.faults import Fault
from linkspider.history.health import FAILURES_UNTIL_DEAD, Health, State, earliest_death
from linkspider.history.pins import Pin, Reach
from linkspider.report.model import Background, Record
from linkspider.text import counted


def day(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d")


def minute(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def standing_of(record: Record) -> str:
    """Its state, and since when. Empty if there is nothing to say."""
    background = record.background
    if background is None:
        return ""
    if background.pin:
        return pin_sentence(background.pin)
    if record.state is None:
        return f"First found on {day(background.fault.first_seen)}." if background.fault else ""
    return health_sentence(background.health) if background.health.scans else ""


def past_in_short(record: Record, is_reminder: bool) -> str:
    """For a mail, whose reader needs no count of failures."""
    background = record.background or Background()
    health, sentences = background.health, ["This is a reminder."] * is_reminder
    if background.pin:
        sentences.append(pin_sentence(background.pin))
    elif health.failures and day(health.first_failure) != day(health.scans[-1].at):
        sentences.append(f"It has failed since {day(health.first_failure)}.")
    if health.last_good and not background.pin:
        sentences.append(f"It last worked on {day(health.last_good)}.")
    return " ".join(sentences)


def health_sentence(health: Health) -> str:
    good = f" It last worked on {day(health.last_good)}." if health.last_good else ""
    if health.since is None:
        return "Unknown: no scan has told whether it works."
    if health.state is State.ALIVE:
        return f"Alive since {day(health.since)}.{good}"
    if health.state is State.DEAD:
        return f"Dead since {day(health.since)}; failing since {day(health.first_failure)}.{good}"
    count = min(health.failures, FAILURES_UNTIL_DEAD)
    return (
        f"Dying since {day(health.since)}, with {count} of {counted(FAILURES_UNTIL_DEAD, 'failure')} counted;"
        f" dead on {day(earliest_death(health) or 0)} at the earliest.{good}"
    )


def mending_of(fault: Fault) -> str:
    how = "It works again." if fault.works else "It was corrected, removed or pinned."
    return f"{how} It was first found broken on {day(fault.first_seen)}."


def pin_sentence(pin: Pin) -> str:
    reach = "" if pin.reach is Reach.URL else f" (all of {pin.target})"
    source = "in the settings" if pin.at is None else f"by {pin.who} on {day(pin.at)}"
    return f"Pinned {pin.state}{reach} {source}{f': {pin.why}' if pin.why else '.'}"


def lookup_sentence(lookup: Lookup) -> str:
    match lookup.result:
        case Result.FOUND:
            return f"Archive copy from {day(lookup.captured_at or 0)}"
        case Result.NONE:
            detail = f" ({lookup.detail})" if lookup.detail else ""
            return f"The archives had no good copy on {day(lookup.asked_at)}{detail}."
        case Result.WITHHELD:
            return "No archive was asked, since the address is private or holds a secret."
    return f"The archives could not be asked ({lookup.detail}); the next run tries again."
