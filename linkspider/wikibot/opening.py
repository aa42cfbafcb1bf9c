"""Gets ready for a pass: logs in, and learns the wiki's conventions."""

import time
from collections.abc import Awaitable, Callable

from linkspider import urls
from linkspider.archives.desk import ArchiveClient
from linkspider.config import Config
from linkspider.errors import SettingsError
from linkspider.judge.policy import CrawlPolicy
from linkspider.judge.steps import ApiFetcher
from linkspider.mediawiki.api import WikiApiClient, WikiApiError
from linkspider.mediawiki.session import WikiSession
from linkspider.mediawiki.site import SiteInfo, fetch_siteinfo
from linkspider.store.database import Database
from linkspider.store.wikis import WikiStore
from linkspider.wikibot.context import BotContext
from linkspider.wikibot.settings import choose_profile
from linkspider.wikitext.dialect import WikiDialect, profile_template_names
from linkspider.wikitext.loading import BUILTIN_PROFILES, load_profile
from linkspider.wikitext.profile import Profile


async def _connect(api: WikiApiClient, session: WikiSession, config: Config) -> tuple[SiteInfo, bool]:
    """Also gives whether anyone may read the wiki."""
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
    """Without a `profile`, it takes that of the settings, or the one that fits the wiki."""
    config = policy.config
    api = WikiApiClient(config, fetch)
    session = WikiSession(api, config)
    site, is_readable = await _connect(api, session, config)
    is_public = is_readable and not (config.logged_in or await is_private(urls.get_host(config.start_url)))
    desk = ArchiveClient(config, is_public, fetch, is_private, time.time)
    names = [config.profile] if config.profile else BUILTIN_PROFILES
    profiles = {"": profile} if profile else {name: load_profile(name) for name in names}
    installation = await site.fetch_installation(
        api, set().union(*map(profile_template_names, profiles.values()))
    )
    name = choose_profile(profiles, installation, site.language)
    dialect = WikiDialect(profiles[name], installation, desk.url_parser)
    store = WikiStore(database, config.site_name)
    context = BotContext(config, policy, database, store, api, session, site, desk, name, dialect)
    context.paywall_hosts |= store.paywalls()
    context.reload_pins()
    if not desk.has_archives:
        context.notes.append(
            "There is no archive to ask (see archive), so dead links are neither mended nor tagged."
        )
    return context
