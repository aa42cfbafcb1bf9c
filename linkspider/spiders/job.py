"""Everything about a run that can be set up, and can fail, before Scrapy starts."""

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from linkspider.config import Config
from linkspider.crawl.memory import Memory
from linkspider.crawl.remembering import Remembering
from linkspider.errors import CANNOT_DO_JOB, SettingsError
from linkspider.judge.policy import Policy
from linkspider.render.folder import require_writable
from linkspider.spiders.base import policy_for
from linkspider.store.database import Database
from linkspider.store.history import History
from linkspider.store.journal import Journal
from linkspider.store.pins import load_pins
from linkspider.text import printable

if TYPE_CHECKING:
    from linkspider.sharing.team import Team

C = TypeVar("C", bound=Remembering)


@dataclass
class Job(Generic[C]):
    config: Config
    crawl: C
    database: Database
    run_id: int
    journal: Journal
    exit_status: int = CANNOT_DO_JOB  # until the report says otherwise
    more_notes: list[str] = field(default_factory=list)
    team: "Team | None" = None  # if other workers share the run

    def commit(self) -> None:
        """Also stores what was settled since the last item."""
        findings = self.crawl.take_findings()
        self.journal.add_pages(findings.pages)
        self.journal.add_outcomes(findings.outcomes)
        self.journal.add_requests(findings.requests)
        self.journal.flush()


def open_store(config: Config) -> tuple[Policy, Database, Memory]:
    policy = policy_for(config)
    if config.archive_save and config.archive != "off" and not config.archive_keys:
        raise SettingsError("archive_save needs keys: set LINKSPIDER_ARCHIVE_KEYS to access-key:secret-key")
    require_writable(config.report_folder)
    database = Database(config.db)
    if database.is_new:
        say(f"Created the database {config.db}")
    policy.pinned = load_pins(database, config).reason_for
    history = History(database)
    return policy, database, Memory(history.recall, history.limited_hosts(config.site_name))


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)
