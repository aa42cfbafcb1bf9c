"""Writes a run's findings in batches."""

import time
from collections.abc import Callable, Iterable
from operator import itemgetter

from sqlalchemy import Boolean, insert, literal_column

from linkspider.core.checks.outcome import TRAP_REASONS, Outcome
from linkspider.core.crawl.results import CrawledPage, RequestLogEntry
from linkspider.core.packing import pack
from linkspider.store import schema
from linkspider.store.backend import RawStatement, Row, build_upsert, to_json
from linkspider.store.database import Database

# One worker may take a URL for a trap that another has reached by a better way, and checked.
_IS_BETTER_OUTCOME = literal_column(
    f"(links.method IS NULL OR excluded.reason NOT IN {tuple(sorted(each.value for each in TRAP_REASONS))})",
    Boolean,
)
_UPSERT_PAGES = RawStatement(lambda backend: build_upsert(backend, schema.pages))
_UPSERT_LINKS = RawStatement(lambda backend: build_upsert(backend, schema.links, only_if=_IS_BETTER_OUTCOME))
_INSERT_REQUESTS = RawStatement(lambda _: insert(schema.requests))


class BatchWriter:
    """A batch is one transaction. A page is added before its outcome, so no kill stores only the latter."""

    def __init__(
        self, database: Database, run_id: int, on_stored: Callable[[list[str]], None] | None = None
    ) -> None:
        """`on_stored` is given the URLs whose outcomes are now safe."""
        self._on_stored = on_stored
        self._database = database
        self._run_id = run_id
        self._rows: dict[RawStatement, list[Row]] = {
            _UPSERT_PAGES: [],
            _UPSERT_LINKS: [],
            _INSERT_REQUESTS: [],
        }

    def add_pages(self, pages: Iterable[CrawledPage]) -> None:
        self._rows[_UPSERT_PAGES] += [(self._run_id, *_page_to_row(page)) for page in pages]

    def add_outcomes(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        self._rows[_UPSERT_LINKS] += [(self._run_id, url, *outcome, time.time()) for url, outcome in outcomes]

    def add_requests(self, requests: Iterable[RequestLogEntry]) -> None:
        self._rows[_INSERT_REQUESTS] += [(self._run_id, *request) for request in requests]

    def flush(self) -> None:
        if not any(self._rows.values()):
            return
        with self._database.transaction():
            for statement, rows in self._rows.items():
                # Workers that write the same rows in different orders would deadlock.
                self._database.write(statement, sorted(rows, key=itemgetter(1)))
        if self._on_stored:
            self._on_stored(
                [url for _, url, reason, *_ in self._rows[_UPSERT_LINKS] if reason not in TRAP_REASONS]
            )
        self._rows = {statement: [] for statement in self._rows}


def _page_to_row(page: CrawledPage) -> tuple[object, ...]:
    document = page.document
    return (
        *(page.url, document.kind, document.page_text.title, page.depth, page.followed, document.scripted),
        *(document.refresh, to_json(document.contacts)),
        pack([list(document.anchors), list(document.script_anchors)]),
        document.links.packed if page.followed or page.validators else pack([]),
        *(document.dated, document.fingerprint, *(page.validators or (None, None))),
    )
