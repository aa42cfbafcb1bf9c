"""Gets ready for a pass: logs in, and learns the wiki's conventions."""

import time
from collections.abc import Awaitable, Callable

from linkspider import urls
from linkspider.archives.desk import Desk
from linkspider.config import Config
from linkspider.errors import SettingsError
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Fetch
from linkspider.mediawiki.api import Api, ApiError
from linkspider.mediawiki.session import Session
from linkspider.mediawiki.site import Site, read_site
from linkspider.store.database import Database
from linkspider.store.wikis import WikiStore
from linkspider.wikibot.context import Context
from linkspider.wikibot.settings import best_profile
from linkspider.wikitext.dialect import Dialect, templates_named_in
from linkspider.wikitext.loading import SHIPPED, load_profile
from linkspider.wikitext.profile import Profile


async def _enter(api: Api, session: Session, config: Config) -> tuple[Site, bool]:
    """Also gives whether anyone may read the wiki."""
    try:
        site = await read_site(api, config.start_url)
    except ApiError as error:
        if error.code != "readapidenied":
            raise
        if not config.wiki_password:
            raise SettingsError(
                "only its users may read this wiki: set wiki_user and wiki_password"
            ) from None
        await session.log_in()
        return await read_site(api, config.start_url), False
    await session.log_in()
    return site, True


async def open_context(
    policy: Policy,
    database: Database,
    fetch: Fetch,
    is_private: Callable[[str], Awaitable[bool]],
    profile: Profile | None = None,
) -> Context:
    """Without a `profile`, it takes that of the settings, or the one that fits the wiki."""
    config = policy.config
    api = Api(config, fetch)
    session = Session(api, config)
    site, is_readable = await _enter(api, session, config)
    is_public = is_readable and not (config.logged_in or await is_private(urls.host_of(config.start_url)))
    desk = Desk(config, is_public, fetch, is_private, time.time)
    names = [config.profile] if config.profile else SHIPPED
    profiles = {"": profile} if profile else {name: load_profile(name) for name in names}
    installation = await site.installation(api, set().union(*map(templates_named_in, profiles.values())))
    name = best_profile(profiles, installation, site.language)
    dialect = Dialect(profiles[name], installation, desk.services)
    store = WikiStore(database, config.site_name)
    context = Context(config, policy, database, store, api, session, site, desk, name, dialect)
    context.paywalls |= store.paywalls()
    context.read_pins()
    if not desk.has_archives:
        context.notes.append(
            "There is no archive to ask (see archive), so dead links are neither mended nor tagged."
        )
    return context
