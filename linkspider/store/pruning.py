"""Keeps a database that is used every night from growing without end."""

from sqlalchemy import delete, select

from linkspider.archives.lookup import Result
from linkspider.crawl.ending import Ending
from linkspider.history.health import DAY
from linkspider.store import schema
from linkspider.store.database import Database
from linkspider.store.schema import history, letters, runs, snapshots

_RUNS_KEPT = 365
_UNTIL_FORGOTTEN = 400 * DAY  # so that a yearly check keeps its history
_LETTERS_KEPT = 90 * DAY
_MAY_STILL_RUN = 2 * DAY


def prune(database: Database, site: str, run_id: int, now: float) -> None:
    """Of the site's earlier runs, only the last finished one keeps its pages, links and requests."""
    query = select(runs.c.id, runs.c.ending, runs.c.started_at).where(runs.c.site == site, runs.c.id < run_id)
    with database.exclusively() as connection:
        earlier = connection.execute(query.order_by(runs.c.id.desc())).all()
        last_finished = next((run.id for run in earlier if run.ending == Ending.FINISHED), None)
        over = (
            run.id
            for run in earlier
            if run.ending or (run.started_at < now - _MAY_STILL_RUN and _is_abandoned(database, run.id))
        )
        outdated = [each for each in over if each != last_finished]
        for table in (schema.pages, schema.links, schema.requests, schema.edits):
            connection.execute(delete(table).where(table.c.run_id.in_(outdated)))
        connection.execute(delete(runs).where(runs.c.id.in_(outdated[_RUNS_KEPT:])))
        connection.execute(delete(letters).where(letters.c.written_at < now - _LETTERS_KEPT))
        long_ago = now - _UNTIL_FORGOTTEN
        connection.execute(delete(history).where(history.c.scanned_at < long_ago))
        connection.execute(
            delete(snapshots).where(snapshots.c.result != Result.FOUND, snapshots.c.asked_at < long_ago)
        )


def _is_abandoned(database: Database, run_id: int) -> bool:
    is_free = database.claim_run(run_id)
    database.release_run(run_id)
    return is_free
