"""Keeps a database that is used every night from growing without end."""

from sqlalchemy import delete, select

from linkspider.archives.lookup import LookupStatus
from linkspider.crawl.ending import FinishReason
from linkspider.history.health import DAY
from linkspider.store import schema
from linkspider.store.database import Database
from linkspider.store.schema import history, letters, runs, snapshots

_MAX_RUNS_KEPT = 365
_HISTORY_RETENTION = 400 * DAY  # so that a yearly check keeps its history
_PENDING_MAIL_RETENTION = 90 * DAY
_MIN_ABANDONED_RUN_AGE = 2 * DAY


def prune_old_data(database: Database, site: str, run_id: int, now: float) -> None:
    """Of the site's earlier runs, only the last finished one keeps its pages, links and requests."""
    query = select(runs.c.id, runs.c.ending, runs.c.started_at).where(runs.c.site == site, runs.c.id < run_id)
    with database.exclusive_transaction() as connection:
        earlier = connection.execute(query.order_by(runs.c.id.desc())).all()
        last_finished = next((run.id for run in earlier if run.ending == FinishReason.FINISHED), None)
        over = (
            run.id
            for run in earlier
            if run.ending
            or (run.started_at < now - _MIN_ABANDONED_RUN_AGE and _is_abandoned(database, run.id))
        )
        outdated = [each for each in over if each != last_finished]
        for table in (schema.pages, schema.links, schema.requests, schema.edits):
            connection.execute(delete(table).where(table.c.run_id.in_(outdated)))
        connection.execute(delete(runs).where(runs.c.id.in_(outdated[_MAX_RUNS_KEPT:])))
        connection.execute(delete(letters).where(letters.c.written_at < now - _PENDING_MAIL_RETENTION))
        long_ago = now - _HISTORY_RETENTION
        connection.execute(delete(history).where(history.c.scanned_at < long_ago))
        connection.execute(
            delete(snapshots).where(snapshots.c.result != LookupStatus.FOUND, snapshots.c.asked_at < long_ago)
        )


def _is_abandoned(database: Database, run_id: int) -> bool:
    is_free = database.try_lock_run(run_id)
    database.unlock_run(run_id)
    return is_free
