"""The state that all parts of the bot share, and its setup: logging in and choosing the wiki's profile."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from linkspider.archives.client import ArchiveClient
from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.outcome import Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import ApiFetcher
from linkspider.errors import SettingsError
from linkspider.store.database import Database
from linkspider.store.pins import load_pins
from linkspider.store.wikis import WikiStore
from linkspider.wiki.api.client import WikiApiClient, WikiApiError
from linkspider.wiki.api.session import WikiSession
from linkspider.wiki.api.siteinfo import SiteInfo, fetch_siteinfo
from linkspider.wiki.bot.settings import choose_profile
from linkspider.wiki.wikitext.article import excludes_bot, parse_article
from linkspider.wiki.wikitext.dialect import WikiDialect, profile_template_names
from linkspider.wiki.wikitext.planner import EditPlanner
from linkspider.wiki.wikitext.profile import BUILTIN_PROFILES, BotOptions, Profile, load_profile
from linkspider.wiki.wikitext.references import Article


@dataclass
class BotContext:
    """The settings, stores and clients that the bot uses for one wiki."""

    config: Config
    policy: CrawlPolicy
    database: Database
    store: WikiStore
    api: WikiApiClient
    session: WikiSession
    site_info: SiteInfo
    archive_client: ArchiveClient
    profile_name: str
    # The dialect and the options are replaced during a run when the stored settings change.
    dialect: WikiDialect
    options: BotOptions = field(default_factory=BotOptions)
    notes: list[str] = field(default_factory=list)  # for the report
    recheck: Callable[[str], Awaitable[None]] | None = None  # checks a URL again at once
    paywall_hosts: set[str] = field(default_factory=set)  # hosts that a reference marks as paywalled
    is_preview: bool = False  # a preview writes nothing to the database

    def reload_pins(self) -> None:
        """Reload the pins (link states that a person has set), and treat paywalled hosts as pinned too."""
        find_pinned_reason = load_pins(self.database, self.config).find_reason
        paywall_hosts = self.paywall_hosts

        def pin_reason(url: str) -> Reason | None:
            if reason := find_pinned_reason(url):
                return reason
            if paywall_hosts and urls.get_host(url) in paywall_hosts:
                return Reason.SUBSCRIPTION
            return None

        self.policy.pin_reason = pin_reason

    def parse_article(self, text: str) -> Article:
        return parse_article(text, self.dialect, self._bot_name)

    def excludes_bot(self, text: str) -> bool:
        """Return True if the wikitext opts out of this bot's edits, with {{nobots}} or {{bots}}."""
        return excludes_bot(text, self.dialect, self._bot_name)

    @property
    def _bot_name(self) -> str:
        return self.config.bot_name or "linkspider"

    def make_planner(self) -> EditPlanner:
        now = datetime.fromtimestamp(time.time(), UTC)
        return EditPlanner(self.dialect, self.options, self._bot_name, now)


async def _connect(api: WikiApiClient, session: WikiSession, config: Config) -> tuple[SiteInfo, bool]:
    """Log in and fetch the site info. Also return whether the wiki can be read without a login."""
    try:
        site = await fetch_siteinfo(api, config.start_url)
    except WikiApiError as error:
        if error.code != "readapidenied":
            raise
        if not config.wiki_password:
            raise SettingsError(
                "only its users may read this wiki: set wiki_user and wiki_password"
            ) from None
        await session.log_in()
        return await fetch_siteinfo(api, config.start_url), False
    await session.log_in()
    return site, True


async def create_bot_context(
    policy: CrawlPolicy,
    database: Database,
    fetch: ApiFetcher,
    is_private: Callable[[str], Awaitable[bool]],
    profile: Profile | None = None,
) -> BotContext:
    """Connect to the wiki and return the context for a run on it.

    Without a `profile`, use the one that the settings name, or else the built-in one that fits the wiki best.
    """
    config = policy.config
    api = WikiApiClient(config, fetch)
    session = WikiSession(api, config)
    site, is_readable = await _connect(api, session, config)
    is_public = is_readable and not (config.logged_in or await is_private(urls.get_host(config.start_url)))
    archive_client = ArchiveClient(config, is_public, fetch, is_private, time.time)
    names = [config.profile] if config.profile else BUILTIN_PROFILES
    profiles = {"": profile} if profile else {name: load_profile(name) for name in names}
    installation = await site.fetch_installation(
        api, set().union(*map(profile_template_names, profiles.values()))
    )
    name = choose_profile(profiles, installation, site.language)
    dialect = WikiDialect(profiles[name], installation, archive_client.url_parser)
    store = WikiStore(database, config.site_name)
    context = BotContext(config, policy, database, store, api, session, site, archive_client, name, dialect)
    context.paywall_hosts |= store.paywalls()
    context.reload_pins()
    if not archive_client.has_archives:
        context.notes.append(
            "There is no archive to ask (see archive), so dead links are neither mended nor tagged."
        )
    return context
