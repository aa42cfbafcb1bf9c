"""Pages as the site's earlier runs read them."""

import orjson
from sqlalchemy import bindparam, select

from linkspider.config import Config
from linkspider.extract.document import Document, Gist, Links
from linkspider.judge.freshness import Earlier, Validators
from linkspider.packing import unpack
from linkspider.store.database import Database
from linkspider.store.direct import Direct, unparsed
from linkspider.store.runs import reading_of
from linkspider.store.schema import pages, runs

_RUNS_SEARCHED = 3
_WANTED = "etag last_modified kind links title anchors scripted contacts refresh fingerprint dated".split()  # noqa: SIM905
_PAGE = Direct(
    lambda _: select(*(unparsed(pages.c[name]) for name in _WANTED)).where(
        pages.c.run_id == bindparam("run"), pages.c.url == bindparam("url")
    )
)


class EarlierPages:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        has_pages = select(pages.c.run_id).where(pages.c.run_id == runs.c.id).exists()
        alike = (
            select(runs.c.id).filter_by(site=config.site_name, reading=reading_of(config)).where(has_pages)
        )
        with database.transaction() as connection:
            self._runs = connection.scalars(alike.order_by(runs.c.id.desc()).limit(_RUNS_SEARCHED)).all()

    def of(self, url: str) -> Earlier | None:
        row = next(filter(None, (self._database.fetch_one(_PAGE, run, url) for run in self._runs)), None)
        if row is None or not any(row[:2]):
            return None
        kind, links, title, anchors, scripted, contacts, refresh, fingerprint, dated = row[2:]
        names, script_names = map(frozenset, unpack(anchors))
        document = Document(
            *(kind, Links.from_packed(links), Gist(title), names, script_names, bool(scripted)),
            *(tuple(orjson.loads(contacts)), refresh, fingerprint, dated),
        )
        return Earlier(Validators(*row[:2]), document)
