"""What came of asking the archives for a URL, and how long that holds."""

from enum import StrEnum
from typing import NamedTuple

from linkspider.core.history.health import DAY, has_elapsed

MANUAL_SOURCE = "person"  # as the `sources` of a copy that somebody has set
_NOT_FOUND_TTL = 30 * DAY


class LookupStatus(StrEnum):
    FOUND = "found"
    NONE = "none"
    COULD_NOT_ASK = "could-not-ask"
    WITHHELD = "withheld"  # the URL is not for a public archive's eyes


class Snapshot(NamedTuple):
    url: str
    time: float


class ArchiveLookup(NamedTuple):
    result: LookupStatus
    asked_at: float
    sources: str  # who was asked: "none" says nothing about an archive that was added since
    archive_url: str | None = None
    captured_at: float | None = None
    detail: str = ""  # why an archive could not be asked, or did not save the page


def needs_lookup(last: ArchiveLookup | None, sources: str, now: float) -> bool:
    if last is None or last.result not in (LookupStatus.FOUND, LookupStatus.NONE):
        return True
    is_stale = not set(sources.split()) <= set(last.sources.split()) or has_elapsed(
        _NOT_FOUND_TTL, last.asked_at, now
    )
    return last.result is LookupStatus.NONE and is_stale
