"""Reads back what a run found.

Pages as the site's earlier runs read them.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from sys import intern
from typing import NamedTuple

import orjson
from sqlalchemy import bindparam, select

from linkspider.config import Config
from linkspider.core.checks.anchors import PageAnchors
from linkspider.core.checks.conditional import CachedPage, CacheValidators
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.crawl.results import RequestLogEntry
from linkspider.core.extract.document import Document, PackedLinks, PageText
from linkspider.core.packing import unpack
from linkspider.store.backend import RawStatement, cast_json_to_text
from linkspider.store.database import Database, split_into_batches, stream_rows
from linkspider.store.runs import extraction_settings_key
from linkspider.store.schema import links, pages, requests, runs

_PAGES_PER_QUERY = 200
_SELECT_ANCHORS = RawStatement(
    lambda _: select(pages.c.anchors).where(
        pages.c.run_id == bindparam("run"), pages.c.url == bindparam("url")
    )
)


class StoredPage(NamedTuple):
    url: str
    kind: str
    title: str
    depth: int
    followed: bool
    scripted: bool
    refresh: str | None
    contacts: tuple[str, ...]


class ResultReader:
    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id
        self._prefetched_anchors: dict[str, bytes] = {}

    def outcomes(self, since: float = 0) -> dict[str, Outcome]:
        query = select(links.c.url, *(links.c[name] for name in Outcome._fields)).where(
            links.c.run_id == self._run_id
        )
        query = query.where(links.c.checked_at >= since) if since else query
        distinct: dict[Outcome, Outcome] = {}  # most URLs have one of a few outcomes
        with self._database.transaction() as connection:
            rows = (
                (row[0], Outcome._make(row[1:]))
                for row in stream_rows(connection, query.order_by(links.c.url))
            )
            return {intern(url): distinct.setdefault(outcome, outcome) for url, outcome in rows}

    def already_requested(self, wanted: Iterable[str]) -> set[str]:
        """Those of these URLs that need no second check in this run."""
        query = select(links.c.url).where(
            links.c.run_id == self._run_id, links.c.method.is_not(None), links.c.reason != Reason.NETWORK_DOWN
        )
        with self._database.transaction() as connection:
            return {
                url
                for some in split_into_batches(wanted)
                for url in connection.scalars(query.where(links.c.url.in_(some)))
            }

    def pages(self) -> dict[str, StoredPage]:
        query = select(*(pages.c[name] for name in StoredPage._fields)).where(pages.c.run_id == self._run_id)
        with self._database.transaction() as connection:
            read = (
                StoredPage._make((intern(url), intern(kind), *rest, tuple(contacts)))
                for url, kind, *rest, contacts in stream_rows(connection, query.order_by(pages.c.url))
            )
            return {page.url: page for page in read}

    def followed_pages(self) -> Iterator[tuple[str, int, bytes]]:
        """Each with its depth and its packed links. In the order of their URLs, a few in memory at a time."""
        query = select(pages.c.url, pages.c.depth, pages.c.links).where(
            pages.c.run_id == self._run_id, pages.c.followed
        )
        last = ""
        while True:
            with self._database.transaction() as connection:
                rows = connection.execute(
                    query.where(pages.c.url > last).order_by(pages.c.url).limit(_PAGES_PER_QUERY)
                ).all()
            if not rows:
                return
            for last, depth, packed in rows:
                yield last, depth, packed

    def latest_parent_dates(self, wanted: Set[str]) -> dict[str, float]:
        """For each of these URLs, the latest date that a page which holds it gives for itself."""
        query = select(pages.c.dated, pages.c.links).where(
            pages.c.run_id == self._run_id, pages.c.followed, pages.c.dated > 0
        )
        dates: dict[str, float] = {}
        with self._database.transaction() as connection:
            for dated, packed in stream_rows(connection, query) if wanted else ():
                dates |= {url: max(dated, dates.get(url, 0)) for url, *_ in unpack(packed) if url in wanted}
        return dates

    def prefetch_anchors(self, urls: Iterable[str], page_of: Callable[[str], str]) -> Iterator[str]:
        """The same URLs. Their pages' anchors are read ahead: a query for each would wait on the network."""
        query = select(pages.c.url, pages.c.anchors).where(pages.c.run_id == self._run_id)
        for some in split_into_batches(urls, _PAGES_PER_QUERY):
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(pages.c.url.in_(list(map(page_of, some)))))
                self._prefetched_anchors = dict(rows.tuples().all())
            yield from some

    def anchors(self, page: StoredPage) -> PageAnchors:
        if (packed := self._prefetched_anchors.get(page.url)) is None:
            [packed] = self._database.fetch_one(_SELECT_ANCHORS, self._run_id, page.url) or ()
        names, script_names = unpack(packed)
        return PageAnchors(frozenset(names), frozenset(script_names), page.scripted, page.refresh)

    def requests(self) -> Iterator[RequestLogEntry]:
        query = select(*(requests.c[name] for name in RequestLogEntry._fields)).where(
            requests.c.run_id == self._run_id
        )
        with self._database.transaction() as connection:
            yield from map(RequestLogEntry._make, stream_rows(connection, query.order_by(requests.c.at)))


_MAX_RUNS_SEARCHED = 3
_CACHED_PAGE_COLUMNS = (
    *("etag", "last_modified", "kind", "links", "title", "anchors", "scripted", "contacts", "refresh"),
    *("fingerprint", "dated"),
)
_SELECT_CACHED_PAGE = RawStatement(
    lambda _: select(*(cast_json_to_text(pages.c[name]) for name in _CACHED_PAGE_COLUMNS)).where(
        pages.c.run_id == bindparam("run"), pages.c.url == bindparam("url")
    )
)


class PageCache:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        has_pages = select(pages.c.run_id).where(pages.c.run_id == runs.c.id).exists()
        alike = (
            select(runs.c.id)
            .filter_by(site=config.site_name, reading=extraction_settings_key(config))
            .where(has_pages)
        )
        with database.transaction() as connection:
            self._run_ids = connection.scalars(
                alike.order_by(runs.c.id.desc()).limit(_MAX_RUNS_SEARCHED)
            ).all()

    def get(self, url: str) -> CachedPage | None:
        row = next(
            filter(None, (self._database.fetch_one(_SELECT_CACHED_PAGE, run, url) for run in self._run_ids)),
            None,
        )
        if row is None or not any(row[:2]):
            return None
        kind, links, title, anchors, scripted, contacts, refresh, fingerprint, dated = row[2:]
        names, script_names = map(frozenset, unpack(anchors))
        document = Document(
            *(kind, PackedLinks.from_packed(links), PageText(title), names, script_names, bool(scripted)),
            *(tuple(orjson.loads(contacts)), refresh, fingerprint, dated),
        )
        return CachedPage(CacheValidators(*row[:2]), document)
