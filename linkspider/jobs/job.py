"""Everything about a run that can be set up, and can fail, before Scrapy starts."""

import logging
import secrets
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from linkspider.config import Config
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.crawl.history_aware import HistoryAwareCrawl, HistoryLookup
from linkspider.errors import EXIT_ERROR, SettingsError
from linkspider.net.browser.launch import launch_options
from linkspider.net.resolver import is_private_host
from linkspider.net.tls import tls_context
from linkspider.report.folder import require_writable
from linkspider.store.database import Database
from linkspider.store.history import HistoryStore
from linkspider.store.pins import load_pins
from linkspider.store.writer import BatchWriter

if TYPE_CHECKING:
    from linkspider.net.distributed.workers import WorkerGroup

logger = logging.getLogger(__name__)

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


def build_policy(config: Config) -> CrawlPolicy:
    """Also finds out, before any request, whether the browser and the certificates are usable."""
    if config.render != "never":
        launch_options(config)
    if config.ca_file:
        tls_context(config.ca_file)
    allow_private = config.allow_private
    if allow_private is None:
        # A folder with no offsite links to check needs no network at all.
        host = config.public_host if config.offsite or not config.folder else None
        allow_private = host is not None and is_private_host(host)
    return CrawlPolicy(config, allow_private, nonce=secrets.randbits(64), now=time.time)


def open_store(config: Config) -> tuple[CrawlPolicy, Database, HistoryLookup]:
    policy = build_policy(config)
    if config.archive_save and config.archive != "off" and not config.archive_keys:
        raise SettingsError("archive_save needs keys: set LINKSPIDER_ARCHIVE_KEYS to access-key:secret-key")
    require_writable(config.report_folder)
    database = Database(config.db)
    if database.is_new:
        logger.info(f"Created the database {config.db}")
    policy.pin_reason = load_pins(database, config).find_reason
    history = HistoryStore(database)
    return policy, database, HistoryLookup(history.get, history.rate_limited_hosts(config.site_name))
