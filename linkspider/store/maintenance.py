"""Copies all that one database holds into an empty one.

Keeps a database that is used every night from growing without end.
"""

from sqlalchemy import delete, insert, select

from linkspider.archives.lookup import LookupStatus
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.history.health import DAY
from linkspider.errors import LinkspiderError
from linkspider.store import schema
from linkspider.store.database import Database
from linkspider.store.schema import history, letters, runs, snapshots

_COPY_BATCH_SIZE = 2000


def copy_database(source: Database, target: Database) -> dict[str, int]:
    """All or nothing, as the source stood at the start. Gives the number of rows in each table."""
    tables, counts = schema.metadata.sorted_tables, dict.fromkeys(schema.metadata.tables, 0)
    with source.transaction() as reading, target.exclusive_transaction() as writing:
        if used := [table.name for table in tables if writing.execute(select(table).limit(1)).first()]:
            raise LinkspiderError(
                f"db: {target.location} is not empty (it has {', '.join(used)}), and histories cannot be merged"
            )
        reading.exec_driver_sql("BEGIN")  # or SQLite would read each table at another time
        for table in tables:
            for rows in reading.execute(select(table)).mappings().partitions(_COPY_BATCH_SIZE):
                writing.execute(insert(table), list(map(dict, rows)))
                counts[table.name] += len(rows)
            if "id" in table.c:
                target.backend.sync_id_sequence(table)
        target.backend.analyze(tables)
    return counts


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
