"""Each site's broken links over its runs."""

from collections.abc import Collection

from sqlalchemy import delete, insert, select

from linkspider.history.faults import BrokenLink
from linkspider.store.database import Database
from linkspider.store.schema import faults, told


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
