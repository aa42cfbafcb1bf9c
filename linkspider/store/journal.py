"""Writes a run's findings in batches."""

import time
from collections.abc import Callable, Iterable
from operator import itemgetter

from sqlalchemy import Boolean, insert, literal_column

from linkspider.items import PageRead, RequestSent
from linkspider.judge.outcome import TRAPS, Outcome
from linkspider.packing import pack
from linkspider.store import schema
from linkspider.store.backend import Row
from linkspider.store.database import Database
from linkspider.store.direct import Direct, as_json, upsert

# One worker may take a URL for a trap that another has reached by a better way, and checked.
_IS_BETTER = literal_column(
    f"(links.method IS NULL OR excluded.reason NOT IN {tuple(sorted(each.value for each in TRAPS))})", Boolean
)
_PAGES = Direct(lambda backend: upsert(backend, schema.pages))
_LINKS = Direct(lambda backend: upsert(backend, schema.links, only_if=_IS_BETTER))
_REQUESTS = Direct(lambda _: insert(schema.requests))


class Journal:
    """A batch is one transaction. A page is added before its outcome, so no kill stores only the latter."""

    def __init__(
        self, database: Database, run_id: int, on_stored: Callable[[list[str]], None] | None = None
    ) -> None:
        """`on_stored` is given the URLs whose outcomes are now safe."""
        self._on_stored = on_stored
        self._database = database
        self._run_id = run_id
        self._rows: dict[Direct, list[Row]] = {_PAGES: [], _LINKS: [], _REQUESTS: []}

    def add_pages(self, pages: Iterable[PageRead]) -> None:
        self._rows[_PAGES] += [(self._run_id, *_row_of(page)) for page in pages]

    def add_outcomes(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        self._rows[_LINKS] += [(self._run_id, url, *outcome, time.time()) for url, outcome in outcomes]

    def add_requests(self, requests: Iterable[RequestSent]) -> None:
        self._rows[_REQUESTS] += [(self._run_id, *request) for request in requests]

    def flush(self) -> None:
        if not any(self._rows.values()):
            return
        with self._database.transaction():
            for statement, rows in self._rows.items():
                # Workers that write the same rows in different orders would deadlock.
                self._database.write(statement, sorted(rows, key=itemgetter(1)))
        if self._on_stored:
            self._on_stored([url for _, url, reason, *_ in self._rows[_LINKS] if reason not in TRAPS])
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
