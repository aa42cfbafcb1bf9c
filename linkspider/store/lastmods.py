"""Stores the `lastmod` under which each page was read, and looks up what `changed_only` needs."""

from sqlalchemy import and_, bindparam, delete, select

from linkspider.config import Config
from linkspider.core.checks.outcome import Outcome
from linkspider.core.history.lastmods import DatedPage, EarlierRuns, LastCheck, WrongLastmod
from linkspider.store.backend import DatabaseBackend, Insert, RawStatement, build_upsert
from linkspider.store.database import Database
from linkspider.store.page_cache import PageCache
from linkspider.store.schema import faults, lastmods, links, pages, runs, wrong_lastmods


def _build_upsert(backend: DatabaseBackend) -> Insert:
    new = backend.insert(lastmods).excluded
    differs = (lastmods.c.lastmod != new.lastmod) | (lastmods.c.fingerprint != new.fingerprint)
    return build_upsert(backend, lastmods, only_if=differs)


# The values of each are the site and the fields of a `DatedPage`, or of a `WrongLastmod`.
UPSERT_LASTMODS = RawStatement(_build_upsert)
UPSERT_WRONG_LASTMOD = RawStatement(lambda backend: build_upsert(backend, wrong_lastmods))
_SELECT_LAST_CHECK = RawStatement(
    lambda _: (
        select(
            links.c.run_id,
            links.c.checked_at,
            *lastmods.c["lastmod", "fingerprint"],
            *links.c[Outcome._fields],
        )
        .outerjoin(lastmods, and_(lastmods.c.site == links.c.site, lastmods.c.url == links.c.url))
        .where(links.c.site == bindparam("site"), links.c.url == bindparam("url"))
        .order_by(links.c.run_id.desc())
    )
)


def open_earlier_runs(database: Database, config: Config) -> EarlierRuns:
    site = config.site_name

    def get_last_check(url: str) -> LastCheck | None:
        row = database.fetch_one(_SELECT_LAST_CHECK, site, url)
        if row is None:
            return None
        run_id, checked_at, lastmod, fingerprint, *fields = row
        if run_id not in runs_with_same_login:
            return None  # this login may be shown something else
        outcome = Outcome._make(fields).decoded()
        if outcome.recalled or not checked_at:
            return None  # the row does not say when the URL was requested
        return LastCheck(outcome, checked_at, DatedPage(url, lastmod, fingerprint) if lastmod else None)

    with database.transaction() as connection:
        wrong = connection.execute(
            select(*wrong_lastmods.c[WrongLastmod._fields]).filter_by(site=site)
        ).first()
        same_login = select(runs.c.id).filter_by(site=site, login_digest=config.login_digest)
        runs_with_same_login = set(connection.scalars(same_login))
        broken = connection.scalars(select(faults.c.url).filter_by(site=site, mended_run=None))
        broken_urls = {url.partition("#")[0] for url in broken}
    wrong_lastmod = WrongLastmod._make(wrong) if wrong else None
    return EarlierRuns(get_last_check, PageCache(database, config).find, wrong_lastmod, broken_urls)


def prune_lastmods(database: Database, site: str) -> None:
    """Delete the dates of the site's pages that are no longer stored."""
    is_stored = select(pages.c.url).where(pages.c.site == site, pages.c.url == lastmods.c.url).exists()
    with database.transaction() as connection:
        connection.execute(delete(lastmods).where(lastmods.c.site == site, ~is_stored))
