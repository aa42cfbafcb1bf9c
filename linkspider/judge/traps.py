"""Parts of a site that never end."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from linkspider import urls
from linkspider.config import Config
from linkspider.extract.document import Document
from linkspider.judge.outcome import Reason

# A year that is followed by a month or a week, or that a parameter calls one.
_DATED = re.compile(
    r"(?<!\d)([12]\d{3})(?:[-/_.]W?\d\d?|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)(?!\d)"
    r"|(?:year|yr|jahr|\by)[=/]([12]\d{3})(?!\d)|(?:cal\w*|events?|agenda)/([12]\d{3})(?!\d)",
    re.IGNORECASE,
)
# An item's number can look like "1950-1"; one of two months in a row has two digits, or a word beside it.
_SURELY_DATED = re.compile(
    r"[12]\d{3}[-/_.]?(W\d|[0-5]\d)|year|yr|jahr|\by[=/]|cal|event|agenda", re.IGNORECASE
)
_YEARS_BEYOND_A_CALENDAR = 100
_COPIES_THAT_MAKE_A_TRAP = 2


class Source(NamedTuple):
    """The page on which a URL was first found."""

    url: str = ""
    depth: int = -1
    fingerprint: int = 0
    copies: int = 0  # how many pages above it, each a folder higher, are the same byte for byte

    def leading_to(self, url: str, document: Document) -> "Source":
        is_copy = document.fingerprint == self.fingerprint != 0 and url.count("/") > self.url.count("/")
        # What a sitemap lists stands beside the start page, not below it.
        depth = self.depth + (document.kind == "html")
        return Source(url, depth, document.fingerprint, self.copies + 1 if is_copy else 0)


class Traps:
    def __init__(self, config: Config, this_year: int) -> None:
        self._config = config
        self._years = range(this_year - config.calendar_past, this_year + config.calendar_future + 1)
        self._variants: Counter[str] = Counter()
        self.count_variant: Callable[[str, str], bool] = self._count_variant  # False if it is one too many

    def admit(self, url: str, source: Source) -> Reason | None:
        """Why a new onsite page is not requested. One that is counts towards `max_variants`."""
        if source.depth >= self._config.max_depth:
            return Reason.TOO_DEEP
        parsed = urls.parts(url)
        repeats = max(_repeats(parsed.pathname[1:].split("/")), _repeats(parsed.search[1:].split("&")))
        is_below_copies = source.copies >= _COPIES_THAT_MAKE_A_TRAP and url.count("/") > source.url.count("/")
        if repeats > self._config.max_repeats or is_below_copies:
            return Reason.REPEATING_PATH
        if self._leafs_too_far(url, source.url):
            return Reason.ENDLESS_CALENDAR
        if parsed.search and not self.count_variant(parsed.origin + parsed.pathname, url):
            return Reason.TOO_MANY_VARIANTS
        return None

    def _count_variant(self, page: str, url: str) -> bool:
        self._variants[page] += 1
        return self._variants[page] <= self._config.max_variants

    def _leafs_too_far(self, url: str, source_url: str) -> bool:
        """An old archive is reached from its index; only the step from one year's sheet to another's ends."""
        year = _year_in(url)
        if year is None or year in self._years:
            return False
        nearest = min(max(year, self._years[0]), self._years[-1])
        if abs(year - nearest) > _YEARS_BEYOND_A_CALENDAR or not _SURELY_DATED.search(
            f"{_after_host(url)} {_after_host(source_url)}"
        ):
            return False
        return _year_in(source_url) not in (None, year) and _shape(url) == _shape(source_url)


def _repeats(parts: list[str]) -> int:
    return len(parts) - len(set(parts))


def _after_host(url: str) -> str:
    return url[url.find("/", len("https://")) :]


def _year_in(url: str) -> int | None:
    found = _DATED.search(_after_host(url))
    return int(found[1] or found[2] or found[3]) if found else None


def _shape(url: str) -> str:
    return re.sub(r"\d+", "0", url)
