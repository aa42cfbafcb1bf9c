"""The first steps of a site's check, whether one process or the first of many takes them."""

import time

from linkspider.config import Config
from linkspider.crawl.memory import Memory
from linkspider.crawl.site import SiteCrawl
from linkspider.extract.document import Links
from linkspider.judge.policy import Policy
from linkspider.judge.traps import Source
from linkspider.spiders.job import open_store, say
from linkspider.store.database import Database
from linkspider.store.earlier import EarlierPages
from linkspider.store.findings import StoredFindings
from linkspider.store.runs import begin_run, last_run


def open_site(config: Config) -> tuple[Policy, Database, Memory]:
    policy, database, memory = open_store(config)
    if config.conditional and not config.folder:
        policy.earlier = EarlierPages(database, config).of
    return policy, database, memory


def begin_or_resume(config: Config, database: Database, crawl: SiteCrawl, reopened: int | None) -> int:
    """Gives the run's id."""
    if reopened is None:
        say(f"{_why_not_resumed(config, database) if config.resume else ''}Checking {config.url}")
        run_id = begin_run(database, config, time.time())
        crawl.start()
        return run_id
    say(f"Resuming the check of {config.url}")
    stored = StoredFindings(database, reopened)
    pages = ((Source(url, depth), Links.from_packed(links)) for url, depth, links in stored.followed_pages())
    crawl.resume(stored.outcomes(), pages)
    return reopened


def _why_not_resumed(config: Config, database: Database) -> str:
    last = last_run(database, config.site_name)
    if last and not last.ending and last.settings["url"] == config.url:
        return "Another process is still at work on the last run, so this is a new one. "
    return "There is no unfinished run to resume. "
