"""Each URL's health, shared by all sites."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from sys import intern
from typing import Any

import orjson
from sqlalchemy import bindparam, delete, select

from linkspider import urls
from linkspider.history.health import Health, Remembered, Scan, State, after, is_news, is_scan
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.store.database import Database, in_batches, streamed
from linkspider.store.direct import Direct, as_json, unparsed, upsert
from linkspider.store.schema import history, links, pages, runs

_LARGE_RUN = 5000  # links
_ONE = Direct(lambda _: select(*map(unparsed, history.c)).where(history.c.url == bindparam("url")))
_WRITE = Direct(lambda backend: upsert(backend, history))
_SOME = select(history).where(history.c.url.in_(bindparam("urls", expanding=True)))


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def recall(self, url: str) -> Remembered | None:
        if (row := self._database.fetch_one(_ONE, url)) is None:
            return None
        *start, scans, scanned_at, outcome = row
        return _remembered((*start, orjson.loads(scans), scanned_at, orjson.loads(outcome)))

    def health_of(self, wanted: Iterable[str]) -> dict[str, Health]:
        with self._database.transaction() as connection:
            rows = (row for some in in_batches(wanted) for row in connection.execute(_SOME, {"urls": some}))
            return {row.url: _remembered(row).health for row in rows}

    def states_in_run(self, run_id: int) -> dict[str, State]:
        query = select(history.c.url, history.c.state).join(links, links.c.url == history.c.url)
        with self._database.transaction() as connection:
            rows = streamed(
                connection, query.where(links.c.run_id == run_id, history.c.state != State.UNKNOWN)
            )
            return {intern(url): State(state) for url, state in rows}

    def limited_hosts(self, site: str) -> set[str]:
        """Those that limited our rate in the site's runs that are still on record."""
        query = (
            select(links.c.url).join(runs).where(runs.c.site == site, links.c.reason == Reason.RATE_LIMITED)
        )
        with self._database.transaction() as connection:
            return set(map(urls.host_of, connection.scalars(query)))

    def add_run(
        self, run_id: int, now: float, count_failures: bool, only: Iterable[str] | None = None
    ) -> None:
        """Adding a run twice changes nothing."""
        for checked in self._checked_in(run_id, only):
            scans = {
                url: (Scan(at, outcome.reason, outcome.method or ""), outcome)
                for url, at, outcome in checked
                if is_scan(outcome) and (count_failures or outcome.verdict is Verdict.OK)
            }
            with self._database.exclusively() as connection:
                known = {
                    row.url: _remembered(row).health for row in connection.execute(_SOME, {"urls": [*scans]})
                }
                rows = [
                    _row(url, after(health, scan), outcome)
                    for url, (scan, outcome) in scans.items()
                    if is_news(health := known.get(url, Health()), scan, now)
                ]
                self._database.write(_WRITE, rows)

    def add_scan(self, url: str, outcome: Outcome, now: float) -> None:
        with self._database.transaction():
            health = self.health_of([url]).get(url, Health())
            scan = Scan(now, outcome.reason, outcome.method or "")
            self._database.write(_WRITE, [_row(url, after(health, scan), outcome)])

    def forget(self, url: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(history).where(history.c.url == url))

    def _checked_in(
        self, run_id: int, only: Iterable[str] | None
    ) -> Iterator[list[tuple[str, float, Outcome]]]:
        this_run = (links.c.run_id == run_id, links.c.checked_at.is_not(None))
        if only is None:
            with self._database.transaction() as connection:
                only = connection.scalars(select(links.c.url).where(*this_run)).all()
                if len(only) > _LARGE_RUN:
                    self._database.backend.note_growth([links, pages])
        query = select(links.c.url, links.c.checked_at, *(links.c[name] for name in Outcome._fields))
        for some in in_batches(only):
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(*this_run, links.c.url.in_(some))).all()
            yield [(row[0], row[1], Outcome._make(row[2:])) for row in rows]


def _remembered(row: Sequence[Any]) -> Remembered:
    _, state, *numbers, needs_body, scans, _, outcome = row
    health = Health._make((State(state), *numbers, bool(needs_body), tuple(map(Scan._make, scans))))
    return Remembered(health, Outcome(**outcome))


def _row(url: str, health: Health, outcome: Outcome) -> tuple[object, ...]:
    return (url, *health[:-1], as_json(health.scans), health.scans[-1].at, _as_stored(outcome))


@lru_cache(64)
def _as_stored(outcome: Outcome) -> str:
    defaults = Outcome._field_defaults
    return as_json({name: value for name, value in outcome._asdict().items() if value != defaults.get(name)})
