"""What the archives said about each URL."""

from collections.abc import Iterable

from sqlalchemy import delete, select

from linkspider.archives.lookup import ArchiveLookup, LookupStatus
from linkspider.store.database import Database, split_into_batches
from linkspider.store.schema import snapshots


def load_lookups(database: Database, wanted: Iterable[str]) -> dict[str, ArchiveLookup]:
    query = select(snapshots.c.url, *(snapshots.c[name] for name in ArchiveLookup._fields))
    with database.transaction() as connection:
        rows = (
            row
            for some in split_into_batches(wanted)
            for row in connection.execute(query.where(snapshots.c.url.in_(some)))
        )
        return {row.url: ArchiveLookup(LookupStatus(row.result), *row[2:]) for row in rows}


def save_lookup(database: Database, url: str, lookup: ArchiveLookup) -> None:
    with database.transaction() as connection:
        connection.execute(database.upsert(snapshots), {"url": url, **lookup._asdict()})


def delete_lookup(database: Database, url: str) -> bool:
    """Whether there was one."""
    with database.transaction() as connection:
        return connection.execute(delete(snapshots).where(snapshots.c.url == url)).rowcount > 0
