"""Writes a run's findings in batches."""

import time
from collections.abc import Iterable

from sqlalchemy import Insert, Table, insert
from sqlalchemy.dialects import sqlite

from linkspider.items import PageRead, RequestSent
from linkspider.judge.outcome import Outcome
from linkspider.packing import pack
from linkspider.store import schema
from linkspider.store.database import Database
from linkspider.store.direct import Direct, as_json


def upsert(table: Table) -> Insert:
    statement = sqlite.insert(table)
    changes = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


_PAGES, _LINKS = Direct(upsert(schema.pages)), Direct(upsert(schema.links))
_REQUESTS = Direct(insert(schema.requests))


class Journal:
    """A batch is one transaction. A page is added before its outcome, so no kill stores only the latter."""

    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id
        self._rows: dict[Direct, list[tuple[object, ...]]] = {_PAGES: [], _LINKS: [], _REQUESTS: []}

    def add_pages(self, pages: Iterable[PageRead]) -> None:
        self._rows[_PAGES] += [(self._run_id, *_row_of(page)) for page in pages]

    def add_outcomes(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        self._rows[_LINKS] += [(self._run_id, url, *outcome, time.time()) for url, outcome in outcomes]

    def add_requests(self, requests: Iterable[RequestSent]) -> None:
        self._rows[_REQUESTS] += [(self._run_id, *request) for request in requests]

    def flush(self) -> None:
        with self._database.transaction() as connection:
            for statement, rows in self._rows.items():
                statement.write(connection, rows)
        self._rows = {statement: [] for statement in self._rows}


def _row_of(page: PageRead) -> tuple[object, ...]:
    document = page.document
    return (
        *(page.url, document.kind, document.gist.title, page.depth, page.followed, document.scripted),
        *(document.refresh, as_json(document.contacts)),
        pack([list(document.anchors), list(document.script_anchors)]),
        document.links.packed if page.followed or page.validators else pack([]),
        *(document.dated, document.fingerprint, *(page.validators or (None, None))),
    )
