"""Writes a run's findings in batches."""

import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Executable, Table, insert
from sqlalchemy.dialects import sqlite

from linkspider.items import PageRead, RequestSent
from linkspider.judge.outcome import Outcome
from linkspider.store import schema
from linkspider.store.database import Database
from linkspider.store.packing import pack


def upsert(table: Table) -> Executable:
    statement = sqlite.insert(table)
    changes = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


class Journal:
    """A batch is one transaction. A page is added before its outcome, so no kill stores only the latter."""

    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id
        self._pages: list[dict[str, Any]] = []
        self._links: list[dict[str, Any]] = []
        self._requests: list[dict[str, Any]] = []

    def add_pages(self, pages: Iterable[PageRead]) -> None:
        self._pages += [{"run_id": self._run_id, **_row_of(page)} for page in pages]

    def add_outcomes(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        self._links += [
            {"run_id": self._run_id, "url": url, "checked_at": time.time(), **outcome._asdict()}
            for url, outcome in outcomes
        ]

    def add_requests(self, requests: Iterable[RequestSent]) -> None:
        self._requests += [{"run_id": self._run_id, **request._asdict()} for request in requests]

    def flush(self) -> None:
        batches = (
            (upsert(schema.pages), self._pages),
            (upsert(schema.links), self._links),
            (insert(schema.requests), self._requests),
        )
        with self._database.transaction() as connection:
            for statement, rows in batches:
                if rows:
                    connection.execute(statement, rows)
        self._pages, self._links, self._requests = [], [], []


def _row_of(page: PageRead) -> dict[str, Any]:
    document = page.document
    return {
        "url": page.url,
        "kind": document.kind,
        "title": document.gist.title,
        "depth": page.depth,
        "followed": page.followed,
        "scripted": document.scripted,
        "refresh": document.refresh,
        "dated": document.dated,
        "contacts": document.contacts,
        "anchors": pack([list(document.anchors), list(document.script_anchors)]),
        "links": pack(document.links if page.followed else []),
    }
