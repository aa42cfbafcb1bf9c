"""What all parts of the bot work with."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from linkspider import urls
from linkspider.archives.desk import ArchiveClient
from linkspider.config import Config
from linkspider.judge.outcome import Reason
from linkspider.judge.policy import CrawlPolicy
from linkspider.mediawiki.api import WikiApiClient
from linkspider.mediawiki.session import WikiSession
from linkspider.mediawiki.site import SiteInfo
from linkspider.store.database import Database
from linkspider.store.pins import load_pins
from linkspider.store.wikis import WikiStore
from linkspider.wikitext.dialect import WikiDialect
from linkspider.wikitext.planning import EditPlanner
from linkspider.wikitext.profile import BotOptions
from linkspider.wikitext.reading import excludes_bot, parse_article
from linkspider.wikitext.references import Article


@dataclass
class BotContext:
    config: Config
    policy: CrawlPolicy
    database: Database
    store: WikiStore
    api: WikiApiClient
    session: WikiSession
    site: SiteInfo
    archive_client: ArchiveClient
    profile_name: str
    dialect: WikiDialect  # this and the options are made anew when their stored settings change
    options: BotOptions = field(default_factory=BotOptions)
    notes: list[str] = field(default_factory=list)  # for the report
    recheck: Callable[[str], Awaitable[None]] | None = None
    paywall_hosts: set[str] = field(default_factory=set)  # hosts
    is_preview: bool = False  # it stores nothing

    def reload_pins(self) -> None:
        by_hand, hosts = load_pins(self.database, self.config).find_reason, self.paywall_hosts
        self.policy.pin_reason = lambda url: (
            by_hand(url) or (Reason.SUBSCRIPTION if hosts and urls.get_host(url) in hosts else None)
        )

    def parse_article(self, text: str) -> Article:
        return parse_article(text, self.dialect, self._bot_name)

    def excludes_bot(self, text: str) -> bool:
        return excludes_bot(text, self.dialect, self._bot_name)

    @property
    def _bot_name(self) -> str:
        return self.config.bot_name or "linkspider"

    def make_planner(self) -> EditPlanner:
        now = datetime.fromtimestamp(time.time(), UTC)
        return EditPlanner(self.dialect, self.options, self._bot_name, now)
