"""Everything about a run that can be set up, and can fail, before Scrapy starts."""

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from linkspider.config import Config
from linkspider.crawl.memory import HistoryLookup
from linkspider.crawl.remembering import HistoryAwareCrawl
from linkspider.errors import EXIT_ERROR, SettingsError
from linkspider.judge.policy import CrawlPolicy
from linkspider.render.folder import require_writable
from linkspider.spiders.base import build_policy
from linkspider.store.database import Database
from linkspider.store.history import HistoryStore
from linkspider.store.journal import BatchWriter
from linkspider.store.pins import load_pins
from linkspider.text import make_printable

if TYPE_CHECKING:
    from linkspider.sharing.team import WorkerGroup

C = TypeVar("C", bound=HistoryAwareCrawl)


@dataclass
class Job(Generic[C]):
    config: Config
    crawl: C
    database: Database
    run_id: int
    writer: BatchWriter
    exit_status: int = EXIT_ERROR  # until the report says otherwise
    extra_notes: list[str] = field(default_factory=list)
    group: "WorkerGroup | None" = None  # if other workers share the run

    def commit(self) -> None:
        """Also stores what was settled since the last item."""
        findings = self.crawl.take_results()
        self.writer.add_pages(findings.pages)
        self.writer.add_outcomes(findings.outcomes)
        self.writer.add_requests(findings.requests)
        self.writer.flush()


def open_store(config: Config) -> tuple[CrawlPolicy, Database, HistoryLookup]:
    policy = build_policy(config)
    if config.archive_save and config.archive != "off" and not config.archive_keys:
        raise SettingsError("archive_save needs keys: set LINKSPIDER_ARCHIVE_KEYS to access-key:secret-key")
    require_writable(config.report_folder)
    database = Database(config.db)
    if database.is_new:
        say(f"Created the database {config.db}")
    policy.pin_reason = load_pins(database, config).find_reason
    history = HistoryStore(database)
    return policy, database, HistoryLookup(history.get, history.rate_limited_hosts(config.site_name))


def say(line: str) -> None:
    print(make_printable(line), file=sys.stderr)
