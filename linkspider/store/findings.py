"""Reads back what a run found."""

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from sqlalchemy import select

from linkspider.extract.document import Link
from linkspider.items import RequestSent
from linkspider.judge.anchors import Anchors
from linkspider.judge.outcome import Outcome, Reason
from linkspider.store.database import Database, in_batches
from linkspider.store.packing import unpack
from linkspider.store.schema import links, pages, requests

_PAGES_PER_QUERY = 200


class StoredPage(NamedTuple):
    url: str
    kind: str
    title: str
    depth: int
    followed: bool
    scripted: bool
    refresh: str | None
    contacts: list[str]


class StoredFindings:
    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id

    def outcomes(self) -> dict[str, Outcome]:
        query = select(links.c.url, *(links.c[name] for name in Outcome._fields)).where(
            links.c.run_id == self._run_id
        )
        distinct: dict[Outcome, Outcome] = {}  # most URLs have one of a few outcomes
        with self._database.transaction() as connection:
            rows = ((row[0], Outcome._make(row[1:])) for row in connection.execute(query))
            return {url: distinct.setdefault(outcome, outcome) for url, outcome in rows}

    def requested(self, wanted: Iterable[str]) -> set[str]:
        """Those of these URLs that need no second check in this run."""
        query = select(links.c.url).where(
            links.c.run_id == self._run_id, links.c.method.is_not(None), links.c.reason != Reason.NETWORK_DOWN
        )
        with self._database.transaction() as connection:
            return {
                url
                for some in in_batches(wanted)
                for url in connection.scalars(query.where(links.c.url.in_(some)))
            }

    def pages(self) -> dict[str, StoredPage]:
        query = select(*(pages.c[name] for name in StoredPage._fields)).where(pages.c.run_id == self._run_id)
        with self._database.transaction() as connection:
            return {row.url: StoredPage._make(row) for row in connection.execute(query)}

    def links_by_page(self) -> Iterator[tuple[str, list[Link]]]:
        """In the order of the pages' URLs, a few in memory at a time."""
        query = select(pages.c.url, pages.c.links).where(pages.c.run_id == self._run_id, pages.c.followed)
        last = ""
        while True:
            with self._database.transaction() as connection:
                rows = connection.execute(
                    query.where(pages.c.url > last).order_by(pages.c.url).limit(_PAGES_PER_QUERY)
                ).all()
            if not rows:
                return
            for last, packed in rows:
                yield last, list(map(Link._make, unpack(packed)))

    def dates_of_parents(self, wanted: Set[str]) -> dict[str, float]:
        """For each of these URLs, the latest date that a page which holds it gives for itself."""
        query = select(pages.c.dated, pages.c.links).where(pages.c.run_id == self._run_id, pages.c.dated > 0)
        dates: dict[str, float] = {}
        with self._database.transaction() as connection:
            for dated, packed in connection.execute(query) if wanted else ():
                dates |= {url: max(dated, dates.get(url, 0)) for url, *_ in unpack(packed) if url in wanted}
        return dates

    def anchors(self, page: StoredPage) -> Anchors:
        query = select(pages.c.anchors).where(pages.c.run_id == self._run_id, pages.c.url == page.url)
        with self._database.transaction() as connection:
            names, script_names = unpack(connection.execute(query).scalar_one())
        return Anchors(frozenset(names), frozenset(script_names), page.scripted, page.refresh)

    def requests(self) -> Iterator[RequestSent]:
        query = select(*(requests.c[name] for name in RequestSent._fields)).where(
            requests.c.run_id == self._run_id
        )
        with self._database.transaction() as connection:
            yield from map(RequestSent._make, connection.execute(query.order_by(requests.c.at)))
