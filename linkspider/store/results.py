"""Reads the stored results of one run."""

from collections.abc import Callable, Collection, Iterable, Iterator, Set
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from sqlalchemy import Integer, bindparam, literal_column, select

from linkspider.core.checks.anchors import PageAnchors
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.crawl.results import RequestLogEntry
from linkspider.core.packing import unpack, unpack_rows
from linkspider.store.backend import RawStatement
from linkspider.store.database import Database, split_into_batches, stream_rows
from linkspider.store.schema import links, pages, requests
from linkspider.store.shared_rows import in_run, outcome_columns

_PAGES_PER_QUERY = 200
_MAX_LINK_TEXTS = 3


class StoredPage(NamedTuple):
    """A row of the `pages` table, without its packed links and anchors."""

    url: str
    kind: str
    title: str
    depth: int
    followed: bool
    scripted: bool
    refresh: str | None
    language: str | None
    contacts: tuple[str, ...]


class ResultReader:
    """Reads the outcomes, pages and requests that one run has stored."""

    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id
        self._prefetched_anchors: dict[str, bytes] = {}
        of_run = in_run(pages, literal_column(str(run_id), Integer))
        self._select_anchors = RawStatement(
            lambda _: select(pages.c.anchors).where(of_run, pages.c.url == bindparam("url"))
        )

    def outcomes(self, since: float = 0) -> dict[str, Outcome]:
        return dict(self.iter_outcomes(since))

    def iter_outcomes(self, since: float = 0) -> Iterator[tuple[str, Outcome]]:
        """Yield each URL and its outcome, in URL order. With `since`, only those stored from that time on."""
        query = select(links.c.url, *outcome_columns(self._run_id)).where(in_run(links, self._run_id))
        if since:
            query = query.where((links.c.checked_at >= since) | (links.c.run_id != self._run_id))
        # Most URLs have one of a few outcomes, so sharing the objects saves memory.
        make_outcome = lru_cache(256)(Outcome._make)
        with self._database.transaction() as connection:
            for row in stream_rows(connection, query.order_by(links.c.url)):
                yield row[0], make_outcome(row[1:])

    def already_requested(self, urls: Iterable[str]) -> set[str]:
        """Return those of the URLs that this run has requested and need not request again."""
        query = select(links.c.url).where(
            in_run(links, self._run_id), links.c.method.is_not(None), links.c.reason != Reason.NETWORK_DOWN
        )
        with self._database.transaction() as connection:
            return {
                url
                for batch in split_into_batches(urls)
                for url in connection.scalars(query.where(links.c.url.in_(batch)))
            }

    def pages(self) -> dict[str, StoredPage]:
        return {page.url: page for page in self.iter_pages()}

    def iter_pages(self) -> Iterator[StoredPage]:
        """Yield the run's pages in URL order."""
        query = select(*(pages.c[name] for name in StoredPage._fields)).where(in_run(pages, self._run_id))
        with self._database.transaction() as connection:
            for url, kind, *rest, contacts in stream_rows(connection, query.order_by(pages.c.url)):
                yield StoredPage._make((url, intern(kind), *rest, tuple(contacts)))

    def followed_pages(self) -> Iterator[tuple[str, int, bytes]]:
        """Yield the URL, depth and packed links of each followed page, in URL order.

        Only a few pages are in memory at a time.
        """
        query = select(pages.c.url, pages.c.depth, pages.c.links).where(
            in_run(pages, self._run_id), pages.c.followed
        )
        last_url = ""
        while True:
            with self._database.transaction() as connection:
                rows = connection.execute(
                    query.where(pages.c.url > last_url).order_by(pages.c.url).limit(_PAGES_PER_QUERY)
                ).all()
            if not rows:
                return
            for last_url, depth, packed in rows:
                yield last_url, depth, packed

    def links_of(self, page_urls: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the URL and the packed links of these pages, in URL order."""
        query = select(pages.c.url, pages.c.links).where(in_run(pages, self._run_id))
        for batch in split_into_batches(sorted(page_urls), _PAGES_PER_QUERY):
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(pages.c.url.in_(batch))).all()
            yield from sorted((url, packed) for url, packed in rows)

    def fingerprints(self) -> dict[str, int]:
        """Return the checksum of each page's body by URL, for the pages that have one."""
        query = select(pages.c.url, pages.c.fingerprint).where(
            in_run(pages, self._run_id), pages.c.fingerprint != 0
        )
        with self._database.transaction() as connection:
            return {intern(url): fingerprint for url, fingerprint in stream_rows(connection, query)}

    def latest_parent_dates(self, urls: Set[str]) -> dict[str, float]:
        """Return, for each URL, the latest date that any page linking to it gives for itself."""
        if not urls:
            return {}
        query = select(pages.c.dated, pages.c.links).where(
            in_run(pages, self._run_id), pages.c.followed, pages.c.dated > 0
        )
        dates: dict[str, float] = {}
        with self._database.transaction() as connection:
            for dated, packed in stream_rows(connection, query):
                for url, *_ in unpack_rows(packed, urls):
                    dates[url] = max(dated, dates.get(url, 0))
        return dates

    def link_texts(self, urls: Collection[str]) -> dict[str, list[str]]:
        """Return a few of the different texts of the links to each URL."""
        texts: dict[str, list[str]] = {url: [] for url in urls}
        if not texts:
            return {}
        for _, _, packed in self.followed_pages():
            for url, _, text, *_ in unpack_rows(packed, texts):
                if text and text not in texts[url] and len(texts[url]) < _MAX_LINK_TEXTS:
                    texts[url].append(text)
        return texts

    def prefetch_anchors(self, urls: Iterable[str], get_page_url: Callable[[str], str]) -> Iterator[str]:
        """Yield the URLs unchanged, loading their pages' anchors in batches for `anchors` to use.

        Otherwise each page would cost a round trip to the database.
        """
        query = select(pages.c.url, pages.c.anchors).where(in_run(pages, self._run_id))
        for batch in split_into_batches(urls, _PAGES_PER_QUERY):
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(pages.c.url.in_(list(map(get_page_url, batch)))))
                self._prefetched_anchors = dict(rows.all())
            yield from batch

    def anchors(self, page: StoredPage) -> PageAnchors:
        packed = self._prefetched_anchors.get(page.url)
        if packed is None:
            [packed] = self._database.fetch_one(self._select_anchors, page.url) or ()
        names, script_names = unpack(packed)
        return PageAnchors(frozenset(names), frozenset(script_names), page.scripted, page.refresh)

    def requests(self) -> Iterator[RequestLogEntry]:
        """Yield the run's request log in time order."""
        query = select(*(requests.c[name] for name in RequestLogEntry._fields)).where(
            requests.c.run_id == self._run_id
        )
        with self._database.transaction() as connection:
            yield from map(RequestLogEntry._make, stream_rows(connection, query.order_by(requests.c.at)))
