"""Matches the pages that a crawl reads with the `lastmod` that its sitemaps give for them."""

from collections.abc import Callable, Iterator, Mapping

from linkspider.core.history.lastmods import DatedPage, vouches_for

# A crawl does not wait for its sitemaps, so its first pages are read before their dates are known.
_MAX_EARLY_PAGES = 5000


class SitemapDates:
    """Holds the `lastmod` of each listed page until the page has been read. `now` returns the time."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.lastmods: dict[str, str] = {}
        self._now = now
        self._started_at = now()
        self._early_pages: dict[str, int] = {}  # their fingerprints

    def add_sitemap(self, lastmods: Mapping[str, str]) -> Iterator[DatedPage]:
        """Take note of a sitemap's dates, and yield those that hold for pages that were already read."""
        for url, lastmod in lastmods.items():
            if fingerprint := self._early_pages.pop(url, 0):
                yield from self._date(url, lastmod, fingerprint)
            else:
                self.lastmods[url] = max(lastmod, self.lastmods.get(url, ""))

    def add_page(self, url: str, fingerprint: int) -> Iterator[DatedPage]:
        """Take note of a page that was just read, and yield it with its date if one holds for it."""
        if lastmod := self.lastmods.pop(url, ""):
            yield from self._date(url, lastmod, fingerprint)
        elif len(self._early_pages) < _MAX_EARLY_PAGES:
            self._early_pages[url] = fingerprint

    def _date(self, url: str, lastmod: str, fingerprint: int) -> Iterator[DatedPage]:
        if vouches_for(lastmod, self._started_at, self._now()):
            yield DatedPage(url, lastmod, fingerprint)
