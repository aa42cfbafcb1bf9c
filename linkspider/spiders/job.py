"""Everything about a site check that can be set up, and can fail, before Scrapy starts."""

import sys
import time
from dataclasses import dataclass, field

from linkspider.config import Config
from linkspider.crawl.memory import Memory
from linkspider.crawl.site import SiteCrawl
from linkspider.errors import CANNOT_DO_JOB, SettingsError
from linkspider.judge.traps import Source
from linkspider.render.folder import require_writable
from linkspider.spiders.base import policy_for
from linkspider.store.database import Database
from linkspider.store.findings import StoredFindings
from linkspider.store.history import History
from linkspider.store.journal import Journal
from linkspider.store.pins import load_pins
from linkspider.store.runs import begin_run, reopen_run
from linkspider.text import printable


@dataclass
class Job:
    config: Config
    crawl: SiteCrawl
    database: Database
    run_id: int
    journal: Journal
    exit_status: int = CANNOT_DO_JOB  # until the report says otherwise
    lookups_left: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        left = f"Archive look-ups left for the next run: {len(self.lookups_left):,}"
        return self.crawl.notes() + [left] * bool(self.lookups_left)


def prepare_job(config: Config) -> Job:
    policy = policy_for(config)
    if config.archive_save and config.archive != "off" and not config.archive_keys:
        raise SettingsError("archive_save needs keys: set LINKSPIDER_ARCHIVE_KEYS to access-key:secret-key")
    require_writable(config.report_folder)
    database = Database(config.db)
    policy.pinned = load_pins(database, config).reason_for
    history = History(database)
    memory = Memory() if database.is_new else Memory(history.recall, history.limited_hosts(config.site_name))
    crawl = SiteCrawl(policy, time.monotonic, memory)
    if database.is_new:
        _say(f"Created the database {config.db}")
    run_id = reopen_run(database, config) if config.resume else None
    if run_id is None:
        _say(f"{'There is no unfinished run to resume. ' * config.resume}Checking {config.url}")
        run_id = begin_run(database, config, time.time())
        crawl.start()
    else:
        _say(f"Resuming the check of {config.url}")
        _resume(crawl, StoredFindings(database, run_id))
    return Job(config, crawl, database, run_id, Journal(database, run_id))


def _resume(crawl: SiteCrawl, stored: StoredFindings) -> None:
    pages = stored.pages()
    crawl.resume(
        stored.outcomes(), ((Source(url, pages[url].depth), links) for url, links in stored.links_by_page())
    )


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
