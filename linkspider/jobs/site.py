"""The first steps of a site's check, whether one process or the first of many takes them."""

import logging
import time

from linkspider.config import Config
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.history_aware import HistoryLookup
from linkspider.core.crawl.site import SiteCrawl
from linkspider.core.extract.document import PackedLinks
from linkspider.jobs.job import open_store
from linkspider.store.database import Database
from linkspider.store.results import PageCache, ResultReader
from linkspider.store.runs import create_run, find_last_run

logger = logging.getLogger(__name__)


def open_site_store(config: Config) -> tuple[CrawlPolicy, Database, HistoryLookup]:
    policy, database, memory = open_store(config)
    if config.conditional and not config.folder:
        policy.get_cached_page = PageCache(database, config).get
    return policy, database, memory


def start_or_resume_run(config: Config, database: Database, crawl: SiteCrawl, reopened: int | None) -> int:
    """Gives the run's id."""
    if reopened is None:
        logger.info(f"{_why_not_resumed(config, database) if config.resume else ''}Checking {config.url}")
        run_id = create_run(database, config, time.time())
        crawl.start()
        return run_id
    logger.info(f"Resuming the check of {config.url}")
    stored = ResultReader(database, reopened)
    pages = (
        (Referrer(url, depth), PackedLinks.from_packed(links))
        for url, depth, links in stored.followed_pages()
    )
    crawl.resume(stored.outcomes(), pages)
    return reopened


def _why_not_resumed(config: Config, database: Database) -> str:
    last = find_last_run(database, config.site_name)
    if last and not last.ending and last.settings["url"] == config.url:
        return "Another process is still at work on the last run, so this is a new one. "
    return "There is no unfinished run to resume. "
