"""Parts of a site that never end."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.extract.document import Document

# A year that is followed by a month or a week, or that a parameter calls one.
_DATE_IN_URL = re.compile(
    r"(?<!\d)([12]\d{3})(?:[-/_.]W?\d\d?|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)(?!\d)"
    r"|(?:year|yr|jahr|\by)[=/]([12]\d{3})(?!\d)|(?:cal\w*|events?|agenda)/([12]\d{3})(?!\d)",
    re.IGNORECASE,
)
# An item's number can look like "1950-1"; one of two months in a row has two digits, or a word beside it.
_CALENDAR_HINT = re.compile(
    r"[12]\d{3}[-/_.]?(W\d|[0-5]\d)|year|yr|jahr|\by[=/]|cal|event|agenda", re.IGNORECASE
)
_MAX_CALENDAR_YEAR_DISTANCE = 100
_MIN_COPIES_FOR_TRAP = 2


class Referrer(NamedTuple):
    """The page on which a URL was first found."""

    url: str = ""
    depth: int = -1
    fingerprint: int = 0
    copies: int = 0  # how many pages above it, each a folder higher, are the same byte for byte

    def descend(self, url: str, document: Document) -> "Referrer":
        is_copy = document.fingerprint == self.fingerprint != 0 and url.count("/") > self.url.count("/")
        # What a sitemap lists stands beside the start page, not below it.
        depth = self.depth + (document.kind == "html")
        return Referrer(url, depth, document.fingerprint, self.copies + 1 if is_copy else 0)


class TrapDetector:
    def __init__(self, config: Config, this_year: int) -> None:
        self._config = config
        self._years = range(this_year - config.calendar_past, this_year + config.calendar_future + 1)
        self._variants: Counter[str] = Counter()
        self.count_variant: Callable[[str, str], bool] = self._count_variant  # False if it is one too many

    def detect(self, url: str, source: Referrer) -> Reason | None:
        """Why a new onsite page is not requested. One that is counts towards `max_variants`."""
        if source.depth >= self._config.max_depth:
            return Reason.TOO_DEEP
        parsed = urls.parse(url)
        repeats = max(
            _count_repeats(parsed.pathname[1:].split("/")), _count_repeats(parsed.search[1:].split("&"))
        )
        is_below_copies = source.copies >= _MIN_COPIES_FOR_TRAP and url.count("/") > source.url.count("/")
        if repeats > self._config.max_repeats or is_below_copies:
            return Reason.REPEATING_PATH
        if self._is_endless_calendar(url, source.url):
            return Reason.ENDLESS_CALENDAR
        if parsed.search and not self.count_variant(parsed.origin + parsed.pathname, url):
            return Reason.TOO_MANY_VARIANTS
        return None

    def _count_variant(self, page: str, url: str) -> bool:
        self._variants[page] += 1
        return self._variants[page] <= self._config.max_variants

    def _is_endless_calendar(self, url: str, source_url: str) -> bool:
        """An old archive is reached from its index; only the step from one year's sheet to another's ends."""
        year = _find_year(url)
        if year is None or year in self._years:
            return False
        nearest = min(max(year, self._years[0]), self._years[-1])
        if abs(year - nearest) > _MAX_CALENDAR_YEAR_DISTANCE or not _CALENDAR_HINT.search(
            f"{_path_and_query(url)} {_path_and_query(source_url)}"
        ):
            return False
        return _find_year(source_url) not in (None, year) and _mask_digits(url) == _mask_digits(source_url)


def _count_repeats(parts: list[str]) -> int:
    return len(parts) - len(set(parts))


def _path_and_query(url: str) -> str:
    return url[url.find("/", len("https://")) :]


def _find_year(url: str) -> int | None:
    found = _DATE_IN_URL.search(_path_and_query(url))
    return int(found[1] or found[2] or found[3]) if found else None


def _mask_digits(url: str) -> str:
    return re.sub(r"\d+", "0", url)
