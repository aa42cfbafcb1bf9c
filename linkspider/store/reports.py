"""Each site's last report: where it lies, and the parents of its links."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, func, select

from linkspider.core.packing import pack, unpack
from linkspider.store.database import Database
from linkspider.store.schema import links, parents, reports, runs
from linkspider.store.search import MAX_CHAR

_MAX_PARENTS = 1000
_SORTABLE_PREFIX_LENGTH = 140  # PostgreSQL keeps only the start of a long key
_BLOCKS_PER_COMMIT = 100
_URLS_PER_BLOCK = 2000  # links and parents together


class StoredReport(NamedTuple):
    site: str
    run_id: int
    folder: str


class ParentPages(NamedTuple):
    site: str
    total: int
    pages: list[str]


def save_report(
    database: Database, site: str, run_id: int, folder: Path, linked: Iterable[tuple[str, Sequence[str]]]
) -> None:
    """`linked` has each URL with its parents, in the order of the URLs."""
    with database.transaction() as connection:
        connection.execute(delete(parents).where(parents.c.site == site))
    rows = (
        {"site": site, "first_url": min(block), "block": pack(block)} for block in _split_into_blocks(linked)
    )
    # A large site's take long to pack, and must not keep other writers waiting.
    while some := list(islice(rows, _BLOCKS_PER_COMMIT)):
        with database.transaction() as connection:
            connection.execute(database.upsert(parents), some)
    with database.transaction() as connection:
        connection.execute(
            database.upsert(reports), StoredReport(site, run_id, str(folder.resolve()))._asdict()
        )


def _split_into_blocks(linked: Iterable[tuple[str, Sequence[str]]]) -> Iterator[dict[str, object]]:
    block: dict[str, object] = {}
    size = 0
    for url, pages in linked:
        block[url] = len(pages), pages[:_MAX_PARENTS]
        size += 1 + min(len(pages), _MAX_PARENTS)
        if size >= _URLS_PER_BLOCK:
            yield block
            block, size = {}, 0
    if block:
        yield block


def find_report(database: Database, **wanted: object) -> StoredReport | None:
    with database.transaction() as connection:
        row = connection.execute(select(reports).filter_by(**wanted)).first()
    return StoredReport._make(row) if row else None


def find_linking_sites(database: Database, url: str) -> list[str]:
    has_it = select(links.c.url).where(links.c.run_id == reports.c.run_id, links.c.url == url).exists()
    with database.transaction() as connection:
        return list(connection.scalars(select(reports.c.site).where(has_it).order_by(reports.c.site)))


def load_parents(database: Database, site: str, url: str) -> ParentPages:
    first_url, of_site = parents.c.first_url, parents.c.site == site
    start = url[:_SORTABLE_PREFIX_LENGTH]
    with database.transaction() as connection:
        last = select(first_url).where(of_site, first_url <= start).order_by(first_url.desc()).limit(1)
        firsts = list(connection.scalars(last))
        if start != url:
            firsts += connection.scalars(
                select(first_url).where(of_site, first_url.between(start, start + MAX_CHAR))
            )
        first = max((each for each in firsts if each <= url), default="")
        block = connection.scalar(select(parents.c.block).where(of_site, first_url == first))
    return ParentPages(site, *(unpack(block) if block else {}).get(url, (0, [])))


def find_runs_with_unindexed_reports(database: Database) -> list[int]:
    """Those that a linkspider without this table has written."""
    query = select(func.max(runs.c.id)).where(runs.c.site.not_in(select(reports.c.site)))
    with database.transaction() as connection:
        return list(connection.scalars(query.where(runs.c.broken.is_not(None)).group_by(runs.c.site)))
