"""What all parts of the bot work with."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from linkspider import urls
from linkspider.archives.desk import Desk
from linkspider.config import Config
from linkspider.judge.outcome import Reason
from linkspider.judge.policy import Policy
from linkspider.mediawiki.api import Api
from linkspider.mediawiki.session import Session
from linkspider.mediawiki.site import Site
from linkspider.store.database import Database
from linkspider.store.pins import load_pins
from linkspider.store.wikis import WikiStore
from linkspider.wikitext.dialect import Dialect
from linkspider.wikitext.planning import Planner
from linkspider.wikitext.profile import Options
from linkspider.wikitext.reading import bars_bot, read_article
from linkspider.wikitext.references import Article


@dataclass
class Context:
    config: Config
    policy: Policy
    database: Database
    store: WikiStore
    api: Api
    session: Session
    site: Site
    desk: Desk
    profile_name: str
    dialect: Dialect  # this and the options are made anew when their stored settings change
    options: Options = field(default_factory=Options)
    notes: list[str] = field(default_factory=list)  # for the report
    scan_again: Callable[[str], Awaitable[None]] | None = None
    paywalls: set[str] = field(default_factory=set)  # hosts
    is_preview: bool = False  # it stores nothing

    def read_pins(self) -> None:
        by_hand, hosts = load_pins(self.database, self.config).reason_for, self.paywalls
        self.policy.pinned = lambda url: (
            by_hand(url) or (Reason.SUBSCRIPTION if hosts and urls.host_of(url) in hosts else None)
        )

    def read(self, text: str) -> Article:
        return read_article(text, self.dialect, self._bot)

    def bars_bot(self, text: str) -> bool:
        return bars_bot(text, self.dialect, self._bot)

    @property
    def _bot(self) -> str:
        return self.config.bot_name or "linkspider"

    def planner(self) -> Planner:
        now = datetime.fromtimestamp(time.time(), UTC)
        return Planner(self.dialect, self.options, self._bot, now)
