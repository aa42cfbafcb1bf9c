"""Caches the result of looking up each URL in the web archives."""

from collections.abc import Iterable

from sqlalchemy import delete, select

from linkspider.archives.lookup import ArchiveLookup, LookupStatus
from linkspider.store.database import Database, split_into_batches
from linkspider.store.schema import snapshots


def load_lookups(database: Database, urls: Iterable[str]) -> dict[str, ArchiveLookup]:
    """Return the stored lookups of those URLs that have one."""
    query = select(snapshots.c.url, *(snapshots.c[name] for name in ArchiveLookup._fields))
    with database.transaction() as connection:
        rows = (
            row
            for batch in split_into_batches(urls)
            for row in connection.execute(query.where(snapshots.c.url.in_(batch)))
        )
        return {row.url: ArchiveLookup(LookupStatus(row.result), *row[2:]) for row in rows}


def save_lookup(database: Database, url: str, lookup: ArchiveLookup) -> None:
    with database.transaction() as connection:
        connection.execute(database.upsert(snapshots), {"url": url, **lookup._asdict()})


def delete_lookup(database: Database, url: str) -> bool:
    """Delete a URL's stored lookup, and return True if there was one."""
    with database.transaction() as connection:
        return connection.execute(delete(snapshots).where(snapshots.c.url == url)).rowcount > 0
