"""Pages as the site's earlier runs read them."""

import orjson
from sqlalchemy import bindparam, select

from linkspider.config import Config
from linkspider.extract.document import Document, PackedLinks, PageText
from linkspider.judge.freshness import CachedPage, CacheValidators
from linkspider.packing import unpack
from linkspider.store.database import Database
from linkspider.store.direct import RawStatement, cast_json_to_text
from linkspider.store.runs import extraction_settings_key
from linkspider.store.schema import pages, runs

_MAX_RUNS_SEARCHED = 3
_CACHED_PAGE_COLUMNS = (
    *("etag", "last_modified", "kind", "links", "title", "anchors", "scripted", "contacts", "refresh"),
    *("fingerprint", "dated"),
)
_SELECT_CACHED_PAGE = RawStatement(
    lambda _: select(*(cast_json_to_text(pages.c[name]) for name in _CACHED_PAGE_COLUMNS)).where(
        pages.c.run_id == bindparam("run"), pages.c.url == bindparam("url")
    )
)


class PageCache:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        has_pages = select(pages.c.run_id).where(pages.c.run_id == runs.c.id).exists()
        alike = (
            select(runs.c.id)
            .filter_by(site=config.site_name, reading=extraction_settings_key(config))
            .where(has_pages)
        )
        with database.transaction() as connection:
            self._run_ids = connection.scalars(
                alike.order_by(runs.c.id.desc()).limit(_MAX_RUNS_SEARCHED)
            ).all()

    def get(self, url: str) -> CachedPage | None:
        row = next(
            filter(None, (self._database.fetch_one(_SELECT_CACHED_PAGE, run, url) for run in self._run_ids)),
            None,
        )
        if row is None or not any(row[:2]):
            return None
        kind, links, title, anchors, scripted, contacts, refresh, fingerprint, dated = row[2:]
        names, script_names = map(frozenset, unpack(anchors))
        document = Document(
            *(kind, PackedLinks.from_packed(links), PageText(title), names, script_names, bool(scripted)),
            *(tuple(orjson.loads(contacts)), refresh, fingerprint, dated),
        )
        return CachedPage(CacheValidators(*row[:2]), document)
