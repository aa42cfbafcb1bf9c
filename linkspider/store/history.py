"""Each URL's health, shared by all sites.

Each site's broken links over its runs.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from sys import intern
from typing import Any

import orjson
from sqlalchemy import bindparam, delete, insert, select

from linkspider.core import urls
from linkspider.core.checks.outcome import Outcome, Reason, Verdict
from linkspider.core.history.broken_links import BrokenLink
from linkspider.core.history.health import (
    HealthState,
    HistoryEntry,
    LinkHealth,
    ScanRecord,
    apply_scan,
    counts_as_scan,
    is_new_scan,
)
from linkspider.store.backend import RawStatement, build_upsert, cast_json_to_text, to_json
from linkspider.store.database import Database, split_into_batches, stream_rows
from linkspider.store.schema import faults, history, links, pages, runs, told

_LARGE_RUN_LINKS = 5000  # links
_SELECT_ONE = RawStatement(
    lambda _: select(*map(cast_json_to_text, history.c)).where(history.c.url == bindparam("url"))
)
_UPSERT_HISTORY = RawStatement(lambda backend: build_upsert(backend, history))
_SELECT_MANY = select(history).where(history.c.url.in_(bindparam("urls", expanding=True)))


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, url: str) -> HistoryEntry | None:
        if (row := self._database.fetch_one(_SELECT_ONE, url)) is None:
            return None
        *start, scans, scanned_at, outcome = row
        return _from_row((*start, orjson.loads(scans), scanned_at, orjson.loads(outcome)))

    def load_health(self, wanted: Iterable[str]) -> dict[str, LinkHealth]:
        with self._database.transaction() as connection:
            rows = (
                row
                for some in split_into_batches(wanted)
                for row in connection.execute(_SELECT_MANY, {"urls": some})
            )
            return {row.url: _from_row(row).health for row in rows}

    def load_run_states(self, run_id: int) -> dict[str, HealthState]:
        query = select(history.c.url, history.c.state).join(links, links.c.url == history.c.url)
        with self._database.transaction() as connection:
            rows = stream_rows(
                connection, query.where(links.c.run_id == run_id, history.c.state != HealthState.UNKNOWN)
            )
            return {intern(url): HealthState(state) for url, state in rows}

    def rate_limited_hosts(self, site: str) -> set[str]:
        """Those that limited our rate in the site's runs that are still on record."""
        query = (
            select(links.c.url).join(runs).where(runs.c.site == site, links.c.reason == Reason.RATE_LIMITED)
        )
        with self._database.transaction() as connection:
            return set(map(urls.get_host, connection.scalars(query)))

    def record_run(
        self, run_id: int, now: float, count_failures: bool, only: Iterable[str] | None = None
    ) -> None:
        """Adding a run twice changes nothing."""
        for checked in self._iter_checked_batches(run_id, only):
            scans = {
                url: (ScanRecord(at, outcome.reason, outcome.method or ""), outcome)
                for url, at, outcome in checked
                if counts_as_scan(outcome) and (count_failures or outcome.verdict is Verdict.OK)
            }
            with self._database.exclusive_transaction() as connection:
                known = {
                    row.url: _from_row(row).health
                    for row in connection.execute(_SELECT_MANY, {"urls": [*scans]})
                }
                rows = [
                    _to_row(url, apply_scan(health, scan), outcome)
                    for url, (scan, outcome) in scans.items()
                    if is_new_scan(health := known.get(url, LinkHealth()), scan, now)
                ]
                self._database.write(_UPSERT_HISTORY, rows)

    def record_scan(self, url: str, outcome: Outcome, now: float) -> None:
        with self._database.transaction():
            health = self.load_health([url]).get(url, LinkHealth())
            scan = ScanRecord(now, outcome.reason, outcome.method or "")
            self._database.write(_UPSERT_HISTORY, [_to_row(url, apply_scan(health, scan), outcome)])

    def delete(self, url: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(history).where(history.c.url == url))

    def _iter_checked_batches(
        self, run_id: int, only: Iterable[str] | None
    ) -> Iterator[list[tuple[str, float, Outcome]]]:
        this_run = (links.c.run_id == run_id, links.c.checked_at.is_not(None))
        if only is None:
            with self._database.transaction() as connection:
                only = connection.scalars(select(links.c.url).where(*this_run)).all()
                if len(only) > _LARGE_RUN_LINKS:
                    self._database.backend.analyze([links, pages])
        query = select(links.c.url, links.c.checked_at, *(links.c[name] for name in Outcome._fields))
        for some in split_into_batches(only):
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(*this_run, links.c.url.in_(some))).all()
            yield [(row[0], row[1], Outcome._make(row[2:])) for row in rows]


def _from_row(row: Sequence[Any]) -> HistoryEntry:
    _, state, *numbers, needs_body, scans, _, outcome = row
    health = LinkHealth._make(
        (HealthState(state), *numbers, bool(needs_body), tuple(map(ScanRecord._make, scans)))
    )
    return HistoryEntry(health, Outcome(**outcome))


def _to_row(url: str, health: LinkHealth, outcome: Outcome) -> tuple[object, ...]:
    return (url, *health[:-1], to_json(health.scans), health.scans[-1].at, _serialize_outcome(outcome))


@lru_cache(64)
def _serialize_outcome(outcome: Outcome) -> str:
    defaults = Outcome._field_defaults
    return to_json({name: value for name, value in outcome._asdict().items() if value != defaults.get(name)})


def load_broken_links(database: Database, site: str) -> list[BrokenLink]:
    query = select(*(faults.c[name] for name in BrokenLink._fields)).where(faults.c.site == site)
    with database.transaction() as connection:
        return list(map(BrokenLink._make, connection.execute(query.order_by(faults.c.url))))


def replace_broken_links(database: Database, site: str, current: Collection[BrokenLink]) -> None:
    """A link that was mended and breaks again is news, so who was told of it is forgotten."""
    unmended = select(faults.c.url).where(faults.c.site == site, faults.c.mended_run.is_(None))
    with database.transaction() as connection:
        connection.execute(delete(faults).where(faults.c.site == site))
        if current:
            connection.execute(insert(faults), [{"site": site, **fault._asdict()} for fault in current])
        connection.execute(delete(told).where(told.c.site == site, told.c.url.not_in(unmended)))
