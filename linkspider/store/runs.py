"""Creates, resumes, finishes and looks up runs. A run is one check of one site."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

from sqlalchemy import ColumnElement, func, insert, select, update

from linkspider import __version__
from linkspider.config import Config
from linkspider.config.model import PROCESS_KEYS
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.i18n.coded_text import code_of
from linkspider.store.database import Database
from linkspider.store.extractor_version import extractor_version
from linkspider.store.schema import runs

# Two finished runs that differ only in these settings checked the same links and notify the same people.
_RATE_AND_LIMIT_KEYS = {
    "host_delay",
    "min_delay",
    "timeout",
    "retries",
    "max_wait",
    "conditional",
    "changed_only",
    "max_links",
    "max_time",
}
_KEYS_NOT_COMPARED = _RATE_AND_LIMIT_KEYS | PROCESS_KEYS


@dataclass(frozen=True)
class Run:
    """A row of the `runs` table. The fields are explained in `schema`."""

    id: int
    site: str
    settings: dict[str, Any]
    started_at: float
    finished_at: float | None
    seconds: float
    ending: str | None
    message: str
    notes: list[str]
    broken: int | None
    reading: str | None
    login_digest: str | None = None

    @property
    def was_switched_off(self) -> bool:
        """True if it ended because a person switched the wiki bot off. Its `ending` is FAILED."""
        return code_of(self.message) == "bot-disabled"

    @property
    def was_logged_in(self) -> bool:
        """True if the run used a login, or if that is unknown.

        A login is a secret and is not in the stored settings, so this is read from the extraction settings
        key.
        """
        return self.reading is None or bool(json.loads(self.reading)[1])


class TrendPoint(NamedTuple):
    """One run in the chart of a site's broken links over time."""

    started_at: float
    broken: int
    complete: bool


def extraction_settings_key(config: Config) -> str:
    """Return a key for everything that affects which links are extracted from a page.

    A stored page is reused only by a run with the same key. `Run.was_logged_in` relies on the order of its
    parts.
    """
    settings = (config.ignore_selectors, config.render, config.user_agent, config.max_page_size)
    documents = config.documents and config.max_document_size
    return json.dumps([__version__, config.logged_in, *settings, documents, extractor_version()])


def checksum_of_key(key: str | None) -> int | None:
    """Return the short form of an `extraction_settings_key` that is stored with each page."""
    return None if key is None else crc32(key.encode())


def create_run(database: Database, config: Config, now: float) -> int:
    """Insert a new run, lock it for this process, and return its id."""
    values = {"settings": config.without_secrets(), "seconds": 0, "message": "", "notes": []}
    keys = {"reading": extraction_settings_key(config), "login_digest": config.login_digest}
    with database.transaction() as connection:
        statement = insert(runs).values(site=config.site_name, started_at=now, **keys, **values)
        run_id: int = connection.execute(statement.returning(runs.c.id)).scalar_one()
        database.try_lock_run(run_id)
    return run_id


def reopen_run(database: Database, config: Config, expected_id: int | None = None) -> int | None:
    """Reopen and lock the site's last run, and return its id. Return None if it cannot be resumed.

    The run must be unfinished or lack its report, have the same start URL, and not be locked by another
    process. If `expected_id` is given, it must also have that id.
    """
    with database.transaction() as connection:
        last = connection.execute(
            select(runs).where(runs.c.site == config.site_name).order_by(runs.c.id.desc())
        ).first()
        if last is None or expected_id not in (None, last.id):
            return None
        extraction_key = last.reading if last.reading == extraction_settings_key(config) else None
        # The count of broken links is stored after the report. The key rules out runs older than that column.
        lacks_report = last.broken is None and extraction_key is not None and not config.api
        if (
            (last.ending == FinishReason.FINISHED and not lacks_report)
            or last.settings["url"] != config.url
            or not database.try_lock_run(last.id)
        ):
            return None
        values = {
            "settings": config.without_secrets(),
            "ending": None,
            "finished_at": None,
            "reading": extraction_key,
            "login_digest": last.login_digest if last.login_digest == config.login_digest else None,
        }
        connection.execute(update(runs).where(runs.c.id == last.id).values(values))
    return int(last.id)


def finish_run(
    database: Database,
    run_id: int,
    reason: FinishReason,
    message: str,
    notes: list[str],
    seconds: float,
    now: float,
) -> None:
    """Record how a run ended, and add this session's `seconds` to its total."""
    values: dict[str, object] = {"ending": reason, "message": message, "notes": notes, "finished_at": now}
    if reason is FinishReason.FINISHED:
        values["broken"] = None  # an earlier session's report is out of date; see `reopen_run`
    with database.transaction() as connection:
        connection.execute(
            update(runs).where(runs.c.id == run_id).values(seconds=runs.c.seconds + seconds, **values)
        )


def record_run_message(database: Database, run_id: int, message: str) -> None:
    """Store a message for a run that has ended without one."""
    with database.transaction() as connection:
        connection.execute(
            update(runs).where(runs.c.id == run_id, runs.c.message == "").values(message=message)
        )


def find_run(database: Database, run_id: int) -> Run | None:
    with database.transaction() as connection:
        row = connection.execute(select(runs).where(runs.c.id == run_id)).mappings().first()
    return Run(**row) if row else None


def load_run(database: Database, run_id: int) -> Run:
    """Return a run that is known to exist."""
    run = find_run(database, run_id)
    assert run
    return run


def find_run_by_name(database: Database, site: str, name: str) -> Run | None:
    """Return the site's run whose `run_id` setting is `name`, or None."""
    with database.transaction() as connection:
        rows = connection.execute(select(runs).where(runs.c.site == site)).mappings().all()
    return next((Run(**row) for row in rows if row["settings"].get("run_id") == name), None)


def find_last_run(database: Database, site: str) -> Run | None:
    with database.transaction() as connection:
        run_id = connection.scalar(select(func.max(runs.c.id)).where(runs.c.site == site))
        return load_run(database, run_id) if run_id else None


def is_superseded(database: Database, run: Run) -> bool:
    """Return True if a later run has checked the same links and has already finished."""
    later = select(runs.c.settings).where(
        runs.c.site == run.site,
        runs.c.id > run.id,
        runs.c.ending == FinishReason.FINISHED,
        runs.c.broken.is_not(None),
        runs.c.reading == (run.reading or ""),
    )
    with database.transaction() as connection:
        others = connection.scalars(later).all()
    keys = run.settings.keys() - _KEYS_NOT_COMPARED
    return any(all(other.get(key) == run.settings[key] for key in keys) for other in others)


def list_sites(database: Database, after: str = "", limit: int | None = None) -> list[str]:
    """Return the names of the sites that have had a run and sort after `after`, up to `limit` of them."""
    query = select(runs.c.site).where(runs.c.site > after).distinct().order_by(runs.c.site).limit(limit)
    with database.transaction() as connection:
        return list(connection.scalars(query))


def list_last_runs(database: Database, *conditions: ColumnElement[bool]) -> list[Run]:
    """Return each site's last run among those that meet the conditions, sorted by site."""
    last_ids = select(func.max(runs.c.id)).where(*conditions).group_by(runs.c.site)
    query = select(runs).where(runs.c.id.in_(last_ids)).order_by(runs.c.site)
    with database.transaction() as connection:
        return [Run(**row) for row in connection.execute(query).mappings()]


def list_configured_archives(database: Database) -> set[str]:
    """Return the values of the `archive` setting in each site's last run."""
    return {run.settings["archive"] for run in list_last_runs(database) if run.settings.get("archive")}


def record_broken_count(database: Database, run_id: int, broken: int) -> None:
    with database.transaction() as connection:
        connection.execute(update(runs).where(runs.c.id == run_id).values(broken=broken))


def load_earlier_runs(database: Database, run: Run) -> list[Run]:
    """Return the site's runs before `run` that wrote a report and did not fail, newest first."""
    query = select(runs).where(runs.c.site == run.site, runs.c.id < run.id, runs.c.broken.is_not(None))
    with database.transaction() as connection:
        return [Run(**row) for row in connection.execute(query.order_by(runs.c.id.desc())).mappings()]


def load_trend(database: Database, run: Run, limit: int) -> list[TrendPoint]:
    """Return the broken-link counts of up to `limit` runs of the site before `run`, oldest first."""
    query = select(runs.c.started_at, runs.c.broken, runs.c.ending == FinishReason.FINISHED).where(
        runs.c.site == run.site, runs.c.id < run.id, runs.c.broken.is_not(None)
    )
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(runs.c.id.desc()).limit(limit)).all()
    return [TrendPoint._make(row) for row in reversed(rows)]
