"""Decides when a sitemap's `lastmod` may stand in for a request, and when it has proved wrong."""

import re
from collections.abc import Callable, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from zlib import crc32

from linkspider.core.checks.conditional import CachedPage
from linkspider.core.checks.outcome import Outcome
from linkspider.core.extract.document import Document, text_checksum_of
from linkspider.core.history.health import DAY, HOUR

WEEK = 7 * DAY
DISTRUST_PERIOD = 90 * DAY
_TIME_ZONE_RANGE = 14 * HOUR
_SECONDS = re.compile(r"\d\d:\d\d:\d\d")
_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ]00:00(?::00(?:\.0+)?)?)?)?)?(?:Z|[+-]\d\d:?\d\d)?")


class DatedPage(NamedTuple):
    """The `lastmod` that a page had when it was read, and the fingerprint of what was read."""

    url: str
    lastmod: str
    fingerprint: int


class WrongLastmod(NamedTuple):
    """A page that changed while its `lastmod` did not, and when that was found."""

    url: str
    at: float


class LastCheck(NamedTuple):
    """The site's last request for a URL. `dated` is set if the page was ever read with a `lastmod`."""

    outcome: Outcome
    at: float
    dated: DatedPage | None


@dataclass(frozen=True)
class EarlierRuns:
    """Read-only access to what a site's earlier runs found."""

    get_last_check: Callable[[str], LastCheck | None]
    get_page: Callable[[str], CachedPage | None]
    wrong_lastmod: WrongLastmod | None
    broken_urls: Set[str]  # with the pages that lack an anchor


def is_weekly_check_due(url: str, checked_at: float, now: float) -> bool:
    """Return True if a URL must be requested although nothing says that it has changed.

    Each URL has its own moment in the week, so that each night gets a seventh of them.
    """
    moment = crc32(url.encode()) % WEEK
    has_passed = (now - moment) // WEEK != (checked_at - moment) // WEEK
    # Half a day early, so that a nightly run that starts at varying times never slips to the eighth night.
    return has_passed or not 0 <= now - checked_at < WEEK - DAY / 2


def vouches_for(lastmod: str, started_at: float, now: float) -> bool:
    """Return True if a page that was read since `started_at` cannot have changed again under this `lastmod`.

    A date without a time says nothing about later changes on that day, in any time zone. Nor does a time
    during the run, since the page may have been read before it.
    """
    period = _parse_period(lastmod)
    return period is not None and (period[1] <= started_at or period[0] > now)


def _parse_period(lastmod: str) -> tuple[float, float] | None:
    """Return the start and the end of the time that a W3C date stands for, or None if it is not one."""
    try:
        # Generators write midnight when they know only the day.
        if date := _DATE.fullmatch(lastmod):
            year, month, day = date.groups()
            start = datetime(int(year), int(month or 1), int(day or 1), tzinfo=UTC).timestamp()
            days = 1 if day else 31 if month else 366
            return start - _TIME_ZONE_RANGE, start + days * DAY + _TIME_ZONE_RANGE
        time = datetime.fromisoformat(lastmod)
        start = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except ValueError:
        return None
    return start, start if _SECONDS.search(lastmod) else start + 60


def has_changed(old: Document, new: Document) -> bool:
    """Return True if a page differs in more than a time, a counter or a nonce in its text or markup."""
    return old.fingerprint != new.fingerprint and _essence(old) != _essence(new)


def _essence(document: Document) -> tuple[object, ...]:
    targets = {(link.url, link.fragment) for link in document.links}
    checksum = text_checksum_of(document.fingerprint)
    return checksum, targets, document.anchors, document.contacts, document.refresh
